use std::sync::LazyLock;

use prost::Message;
use prost_reflect::{DescriptorPool, DeserializeOptions, DynamicMessage, MessageDescriptor};
use serde_json::Value;
use triwire_core::{Error, ErrorKind, Operation, Result, restore_integers};
use triwire_grpc::Dialect;

use crate::codec::{Encoding, Translation};
use crate::shape::{Form, Shape};

/// The gRPC service's full name in 0.3.
pub const SERVICE_NAME: &str = "a2a.v1.A2AService";

/// gRPC as 0.3 has it.
pub static GRPC: Dialect = Dialect { codec: &Translation(Protobuf), service: SERVICE_NAME, method, status };

const UNIMPLEMENTED: i32 = 12;

fn method(operation: Operation) -> Option<&'static str> {
    match operation {
        Operation::ListTasks => None,
        Operation::SubscribeToTask => Some("TaskSubscription"),
        Operation::ListTaskPushNotificationConfigs => Some("ListTaskPushNotificationConfig"),
        Operation::GetExtendedAgentCard => Some("GetAgentCard"),
        same => Some(same.name()),
    }
}

/// 0.3 has no error details, so its clients go by the code, or by the error's name before the message.
fn status(error: &Error) -> (i32, String) {
    let code = match error.kind() {
        ErrorKind::UnsupportedOperation | ErrorKind::PushNotificationNotSupported => UNIMPLEMENTED,
        kind => kind.grpc_code(),
    };
    (code, format!("{}: {error}", error.kind().name()))
}

#[derive(Debug)]
struct Protobuf;

impl Encoding for Protobuf {
    const FORM: Form = Form::Proto;

    fn encode(buffer: &mut Vec<u8>, shape: &Shape, value: Value) -> Result<()> {
        // A card also has fields for the other bindings.
        let options = DeserializeOptions::new().deny_unknown_fields(false);
        let message = DynamicMessage::deserialize_with_options(descriptor(shape), value, &options);
        message.map_err(|cause| protobuf_error(ErrorKind::InvalidParams, &cause))?.encode_raw(buffer);
        Ok(())
    }

    fn decode(bytes: &[u8], shape: &Shape) -> Result<Value> {
        let message = DynamicMessage::decode(descriptor(shape), bytes)
            .map_err(|cause| protobuf_error(ErrorKind::Parse, &cause))?;
        let mut value =
            serde_json::to_value(message).map_err(|cause| protobuf_error(ErrorKind::InvalidParams, &cause))?;
        restore_integers(&mut value);
        Ok(value)
    }
}

/// prost stops at 100 nested messages, and says so only in its text.
fn protobuf_error(kind: ErrorKind, cause: &dyn std::error::Error) -> Error {
    match cause.to_string() {
        text if text.contains("recursion limit reached") => {
            Error::new(ErrorKind::InvalidParams, "data or metadata is past the limit on nesting")
        }
        text => Error::caused_by(kind, text, cause),
    }
}

fn descriptor(shape: &Shape) -> MessageDescriptor {
    static POOL: LazyLock<DescriptorPool> = LazyLock::new(|| {
        let encoded = include_bytes!("generated/descriptor.binpb");
        DescriptorPool::decode(&encoded[..]).expect("the generated descriptor is valid")
    });
    POOL.get_message_by_name(&format!("a2a.v1.{}", shape.name)).expect("each shape names a message")
}
