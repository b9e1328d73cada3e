//! The eleven operations. One table gives their requests, responses, encodings and typed methods.

use std::fmt;
use std::pin::Pin;
use std::task::{Context, Poll};

use bytes::{Buf, BufMut};
use futures_core::Stream;
use prost::{DecodeError, Message as _};
use serde::de::DeserializeSeed;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{CallContext, Service};
use crate::log::Position;
use crate::{
    AgentCard, CancelTaskRequest, DeleteTaskPushNotificationConfigRequest, Error, ErrorKind,
    GetExtendedAgentCardRequest, GetTaskPushNotificationConfigRequest, GetTaskRequest,
    ListTaskPushNotificationConfigsRequest, ListTaskPushNotificationConfigsResponse, ListTasksRequest,
    ListTasksResponse, Result, SendMessageRequest, SendMessageResponse, StreamResponse, SubscribeToTaskRequest, Task,
    TaskPushNotificationConfig, WriteJson, from_json, read_json,
};

/// One item of a stream.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Event {
    /// What happened.
    pub response: StreamResponse,
    /// How far into the task's log this event reaches, where that is known.
    pub position: Option<Position>,
}

impl Event {
    /// An event at this position.
    pub fn new(response: StreamResponse, position: Option<Position>) -> Self {
        Self { response, position }
    }
}

/// The events of a streaming call. An error is the last item.
pub struct EventStream(Pin<Box<dyn Stream<Item = Result<Event>> + Send>>);

impl EventStream {
    /// Wraps any stream of events.
    pub fn new(events: impl Stream<Item = Result<Event>> + Send + 'static) -> Self {
        Self(Box::pin(events))
    }
}

impl Stream for EventStream {
    type Item = Result<Event>;

    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        self.0.as_mut().poll_next(cx)
    }
}

impl fmt::Debug for EventStream {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("EventStream")
    }
}

macro_rules! responses {
    ($($(#[$doc:meta])* $variant:ident($message:ty);)*) => {
        /// The result of an operation. It serializes as the message inside; a stream cannot be serialized.
        #[derive(Debug)]
        #[non_exhaustive]
        pub enum Response {
            $($(#[$doc])* $variant($message),)*
            /// Events, from a streaming send or a subscription.
            Stream(EventStream),
            /// Nothing, from a deletion.
            Empty(()),
        }

        impl Response {
            /// The size of the protobuf encoding.
            pub fn protobuf_len(&self) -> usize {
                match self {
                    $(Self::$variant(message) => message.encoded_len(),)*
                    Self::Stream(_) | Self::Empty(()) => 0,
                }
            }

            /// Writes the protobuf encoding. A stream has none of its own.
            pub fn write_protobuf(&self, buf: &mut impl BufMut) {
                match self {
                    $(Self::$variant(message) => message.encode_raw(buf),)*
                    Self::Stream(_) | Self::Empty(()) => {}
                }
            }
        }

        /// A stream has no JSON of its own.
        impl WriteJson for Response {
            fn write_json(&self, buffer: &mut Vec<u8>) {
                match self {
                    $(Self::$variant(message) => message.write_json(buffer),)*
                    Self::Stream(_) | Self::Empty(()) => crate::Struct::default().write_json(buffer),
                }
            }
        }

        impl Serialize for Response {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                match self {
                    $(Self::$variant(message) => message.serialize(serializer),)*
                    Self::Stream(_) => Err(serde::ser::Error::custom("a stream is serialized one event at a time")),
                    Self::Empty(()) => crate::Struct::default().serialize(serializer),
                }
            }
        }

        $(impl Decode for $message {
            fn from_json(json: &[u8]) -> Result<Self> {
                from_json(json)
            }

            fn from_protobuf(buf: impl Buf) -> Result<Self> {
                Self::decode(buf).map_err(unreadable)
            }
        })*

        responses!(@convert $($variant($message))* Stream(EventStream) Empty(()));
    };
    (@convert $($variant:ident($message:ty))*) => {$(
        impl From<$message> for Response {
            fn from(message: $message) -> Self {
                Self::$variant(message)
            }
        }

        impl TryFrom<Response> for $message {
            type Error = Error;

            fn try_from(response: Response) -> Result<Self> {
                if let Response::$variant(message) = response { Ok(message) } else { Err(wrong_response()) }
            }
        }
    )*};
}

responses! {
    /// A task or a message, from a send.
    Sent(SendMessageResponse);
    /// One task.
    Task(Task);
    /// A page of tasks.
    Tasks(ListTasksResponse);
    /// One webhook.
    PushConfig(TaskPushNotificationConfig);
    /// A page of webhooks.
    PushConfigs(ListTaskPushNotificationConfigsResponse);
    /// The extended card.
    Card(AgentCard);
}

/// A response that a client reads whole.
trait Decode: Sized {
    fn from_json(json: &[u8]) -> Result<Self>;
    fn from_protobuf(buf: impl Buf) -> Result<Self>;
}

impl Decode for () {
    fn from_json(_: &[u8]) -> Result<Self> {
        Ok(())
    }

    fn from_protobuf(_: impl Buf) -> Result<Self> {
        Ok(())
    }
}

impl Decode for EventStream {
    fn from_json(_: &[u8]) -> Result<Self> {
        Err(wrong_response())
    }

    fn from_protobuf(_: impl Buf) -> Result<Self> {
        Err(wrong_response())
    }
}

fn wrong_response() -> Error {
    Error::new(ErrorKind::InvalidAgentResponse, "the response does not belong to this operation")
}

fn unreadable(error: DecodeError) -> Error {
    match error.to_string() {
        text if text.ends_with("recursion limit reached") => {
            Error::new(ErrorKind::InvalidParams, "data or metadata is past the limit on nesting")
        }
        text => Error::new(ErrorKind::Parse, text),
    }
}

macro_rules! operations {
    ($($(#[$doc:meta])* $name:ident, $method:ident($request:ty) -> $response:ty;)*) => {
        /// An operation, named as JSON-RPC and gRPC name it.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Operation {
            $($(#[$doc])* $name,)*
        }

        /// An operation with its input. It serializes as the message inside.
        #[derive(Clone, Debug, PartialEq, Serialize)]
        #[serde(untagged)]
        #[non_exhaustive]
        pub enum Request {
            $($(#[$doc])* $name($request),)*
        }

        impl Operation {
            /// Every operation.
            pub const ALL: &[Self] = &[$(Self::$name),*];

            /// The method's name, such as `SendMessage`.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$name => stringify!($name),)*
                }
            }

            /// The operation with this method name.
            pub fn from_name(name: &str) -> Option<Self> {
                match name {
                    $(stringify!($name) => Some(Self::$name),)*
                    _ => None,
                }
            }

            /// Reads this operation's request from a JSON document.
            pub fn request_from_json(self, json: &[u8]) -> Result<Request> {
                match self {
                    $(Self::$name => from_json(json).map(Request::$name),)*
                }
            }

            /// Reads this operation's request from any source of ProtoJSON fields, such as a query string.
            pub fn request_from_fields<'de>(self, fields: impl Deserializer<'de>) -> Result<Request> {
                match self {
                    $(Self::$name => read_json(fields).map(Request::$name),)*
                }
            }

            /// Reads this operation's request from protobuf.
            pub fn request_from_protobuf(self, buf: impl Buf) -> Result<Request> {
                match self {
                    $(Self::$name => <$request>::decode(buf).map(Request::$name).map_err(unreadable),)*
                }
            }

            /// Reads this operation's response from a JSON document.
            pub fn response_from_json(self, json: &[u8]) -> Result<Response> {
                match self {
                    $(Self::$name => <$response as Decode>::from_json(json).map(Response::from),)*
                }
            }

            /// Reads this operation's response from protobuf.
            pub fn response_from_protobuf(self, buf: impl Buf) -> Result<Response> {
                match self {
                    $(Self::$name => <$response as Decode>::from_protobuf(buf).map(Response::from),)*
                }
            }
        }

        /// Reads the operation's request in the midst of a larger document. An error names no field.
        impl<'de> DeserializeSeed<'de> for Operation {
            type Value = Request;

            fn deserialize<D: Deserializer<'de>>(self, source: D) -> Result<Request, D::Error> {
                match self {
                    $(Self::$name => Deserialize::deserialize(source).map(Request::$name),)*
                }
            }
        }

        impl Request {
            /// Which operation this is.
            pub fn operation(&self) -> Operation {
                match self {
                    $(Self::$name(_) => Operation::$name,)*
                }
            }

            /// The tenant that the request is for.
            pub fn tenant(&self) -> &str {
                match self {
                    $(Self::$name(request) => &request.tenant,)*
                }
            }

            /// Sets the tenant that the request is for.
            pub fn set_tenant(&mut self, tenant: impl Into<String>) {
                match self {
                    $(Self::$name(request) => request.tenant = tenant.into(),)*
                }
            }

            /// The size of the protobuf encoding.
            pub fn protobuf_len(&self) -> usize {
                match self {
                    $(Self::$name(request) => request.encoded_len(),)*
                }
            }

            /// Writes the protobuf encoding.
            pub fn write_protobuf(&self, buf: &mut impl BufMut) {
                match self {
                    $(Self::$name(request) => request.encode_raw(buf),)*
                }
            }
        }

        impl WriteJson for Request {
            fn write_json(&self, buffer: &mut Vec<u8>) {
                match self {
                    $(Self::$name(request) => request.write_json(buffer),)*
                }
            }
        }

        /// A typed method for each operation, on any [`Service`]. Each call has the default [`CallContext`].
        pub trait ServiceExt: Service {
            $(
                $(#[$doc])*
                fn $method(&self, request: impl Into<$request>) -> impl Future<Output = Result<$response>> + Send {
                    let reply = self.call(CallContext::default(), Request::$name(request.into()));
                    async { reply.await?.response.try_into() }
                }
            )*
        }
    };
}

operations! {
    /// Sends a message, and by default waits until its task ends or pauses.
    SendMessage, send_message(SendMessageRequest) -> SendMessageResponse;
    /// Sends a message, and streams its task's events until it ends or pauses.
    SendStreamingMessage, send_streaming_message(SendMessageRequest) -> EventStream;
    /// Gets a task as it stands.
    GetTask, get_task(GetTaskRequest) -> Task;
    /// Lists a page of the caller's tasks.
    ListTasks, list_tasks(ListTasksRequest) -> ListTasksResponse;
    /// Cancels a task.
    CancelTask, cancel_task(CancelTaskRequest) -> Task;
    /// Streams a task as it stands, and then its events until it ends.
    SubscribeToTask, subscribe_to_task(SubscribeToTaskRequest) -> EventStream;
    /// Adds a webhook to a task.
    CreateTaskPushNotificationConfig, create_push_config(TaskPushNotificationConfig) -> TaskPushNotificationConfig;
    /// Gets one of a task's webhooks.
    GetTaskPushNotificationConfig, get_push_config(GetTaskPushNotificationConfigRequest) -> TaskPushNotificationConfig;
    /// Lists a task's webhooks.
    ListTaskPushNotificationConfigs,
        list_push_configs(ListTaskPushNotificationConfigsRequest) -> ListTaskPushNotificationConfigsResponse;
    /// Removes a webhook from a task.
    DeleteTaskPushNotificationConfig, delete_push_config(DeleteTaskPushNotificationConfigRequest) -> ();
    /// Gets the card that authenticated callers see.
    GetExtendedAgentCard, get_extended_card(GetExtendedAgentCardRequest) -> AgentCard;
}

impl<S: Service + ?Sized> ServiceExt for S {}

impl Operation {
    /// Whether the response is a stream.
    pub fn is_streaming(self) -> bool {
        matches!(self, Self::SendStreamingMessage | Self::SubscribeToTask)
    }
}

impl Request {
    /// The task that it names, if it names one.
    pub fn task_id(&self) -> Option<&str> {
        let id = match self {
            Self::SendMessage(send) | Self::SendStreamingMessage(send) => &send.message.as_ref()?.task_id,
            Self::GetTask(get) => &get.id,
            Self::CancelTask(cancel) => &cancel.id,
            Self::SubscribeToTask(subscribe) => &subscribe.id,
            Self::CreateTaskPushNotificationConfig(create) => &create.task_id,
            Self::GetTaskPushNotificationConfig(get) => &get.task_id,
            Self::ListTaskPushNotificationConfigs(list) => &list.task_id,
            Self::DeleteTaskPushNotificationConfig(delete) => &delete.task_id,
            _ => return None,
        };
        Some(id.as_str()).filter(|id| !id.is_empty())
    }
}
