//! The peer agent on the official Rust SDK.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use a2a::*;
use a2a_pb::proto::a2a_service_server::A2aServiceServer;
use a2a_server::{
    AgentExecutor, DefaultRequestHandler, ExecutorContext, HttpPushSender, HttpPushSenderConfig,
    InMemoryPushConfigStore, InMemoryTaskStore, RequestHandler, ServiceParams, StaticAgentCard,
};
use axum::http::{HeaderMap, StatusCode};
use axum::middleware::{Next, from_fn};
use axum::response::IntoResponse;
use futures::future::BoxFuture;
use futures::stream::{self, BoxStream, StreamExt};
use peers::Command;
use tokio::sync::oneshot;

type Events = BoxStream<'static, Result<StreamResponse, A2AError>>;

fn status(turn: &ExecutorContext, state: TaskState, message: Option<Message>) -> StreamResponse {
    let ((task_id, context_id), status) = (turn.task_info(), TaskStatus { state, message, timestamp: None });
    StreamResponse::StatusUpdate(TaskStatusUpdateEvent { task_id, context_id, status, metadata: None })
}

fn artifact(turn: &ExecutorContext, parts: Vec<Part>, append: bool, last: bool) -> StreamResponse {
    let ((task_id, context_id), append, last_chunk) = (turn.task_info(), Some(append), Some(last));
    let artifact =
        Artifact { artifact_id: "out".into(), name: None, description: None, parts, metadata: None, extensions: None };
    StreamResponse::ArtifactUpdate(TaskArtifactUpdateEvent {
        task_id,
        context_id,
        artifact,
        append,
        last_chunk,
        metadata: None,
    })
}

#[derive(Default)]
struct Agent {
    /// Dropping a sender stops the task that it belongs to. Only tasks that pause have one.
    running: Arc<Mutex<HashMap<TaskId, oneshot::Sender<()>>>>,
}

impl AgentExecutor for Agent {
    fn execute(&self, turn: ExecutorContext) -> Events {
        let ((stop, stopped), running) = (oneshot::channel(), self.running.clone());
        let events = async_stream::stream! {
            let message = turn.message.clone().expect("a turn has a message");
            let say = |text: &str| Message::new(Role::Agent, vec![Part::text(text)]);
            let is_answer = turn.stored_task.as_ref().is_some_and(|task| task.status.state == TaskState::InputRequired);
            let command = Command::read(message.text().filter(|_| !is_answer).unwrap_or_default());
            let pauses = matches!(command, Command::Stream(_, pause) | Command::Echo(pause) if !pause.is_zero());
            if pauses {
                running.lock().unwrap().insert(turn.task_id.clone(), stop);
            }
            if !is_answer && !matches!(command, Command::Reply(_)) {
                let ((id, context_id), history) = (turn.task_info(), Some(vec![message.clone()]));
                let status = TaskStatus { state: TaskState::Submitted, message: None, timestamp: None };
                yield StreamResponse::Task(Task { id, context_id, status, artifacts: None, history, metadata: None });
            }
            match command {
                Command::Reply(text) => yield StreamResponse::Message(say(&text)),
                Command::Ask => yield status(&turn, TaskState::InputRequired, Some(say("What should I echo?"))),
                Command::Stream(count, pause) => {
                    yield status(&turn, TaskState::Working, None);
                    for i in 0..count {
                        yield artifact(&turn, vec![Part::text(format!("{i:016}"))], i > 0, i + 1 == count);
                        if !pause.is_zero() {
                            tokio::time::sleep(pause).await;
                        } else if i % 8 == 0 && peers::is_benchmark() {
                            // The SDK drops a reader that is 32 events behind.
                            tokio::task::yield_now().await;
                        }
                    }
                    yield status(&turn, TaskState::Completed, None);
                }
                Command::Echo(pause) => {
                    yield status(&turn, TaskState::Working, None);
                    if !pause.is_zero() {
                        tokio::time::sleep(pause).await;
                    }
                    yield artifact(&turn, message.parts, false, true);
                    yield status(&turn, TaskState::Completed, None);
                }
            }
            if pauses {
                running.lock().unwrap().remove(&turn.task_id);
            }
        };
        events.take_until(stopped).map(Ok).boxed()
    }

    fn cancel(&self, turn: ExecutorContext) -> Events {
        self.running.lock().unwrap().remove(&turn.task_id);
        stream::iter([Ok(status(&turn, TaskState::Canceled, None))]).boxed()
    }
}

/// Raises the errors that ids name, under the handler trait of either version of the server.
struct Handler(DefaultRequestHandler);

macro_rules! handler {
    (impl $trait:path) => {
        impl $trait for Handler {
            handler! {
                get_task(request: GetTaskRequest) -> Task, peers::error_code(&request.id);
                send_message(request: SendMessageRequest) -> SendMessageResponse, None;
                send_streaming_message(request: SendMessageRequest) -> Events, None;
                list_tasks(request: ListTasksRequest) -> ListTasksResponse, None;
                cancel_task(request: CancelTaskRequest) -> Task, None;
                subscribe_to_task(request: SubscribeToTaskRequest) -> Events, None;
                create_push_config(request: TaskPushNotificationConfig) -> TaskPushNotificationConfig, None;
                get_push_config(request: GetTaskPushNotificationConfigRequest) -> TaskPushNotificationConfig, None;
                list_push_configs(request: ListTaskPushNotificationConfigsRequest) -> ListTaskPushNotificationConfigsResponse, None;
                delete_push_config(request: DeleteTaskPushNotificationConfigRequest) -> (), None;
                get_extended_agent_card(request: GetExtendedAgentCardRequest) -> AgentCard, None;
            }
        }
    };
    ($($method:ident($request:ident: $type:ty) -> $response:ty, $error:expr;)*) => {$(
        fn $method<'s: 'f, 'p: 'f, 'f>(&'s self, params: &'p ServiceParams, $request: $type) -> BoxFuture<'f, Result<$response, A2AError>>
        where
            Self: 'f,
        {
            match $error {
                Some(code) => Box::pin(async move { Err(A2AError::new(code, "Raised as asked")) }),
                None => self.0.$method(params, $request),
            }
        }
    )*};
}
handler!(impl RequestHandler);
handler!(impl a2a_server_05::RequestHandler);

fn is_known(headers: &HeaderMap) -> bool {
    peers::token()
        .is_none_or(|token| headers.get("authorization").is_some_and(|sent| *sent == format!("Bearer {token}")))
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let (http, grpc) = (peers::listen("--port").await?, peers::listen("--grpc-port").await?);
    let url = format!("http://{}", http.local_addr()?);
    let card: AgentCard = peers::card("Peer", &url, &grpc)?;
    let sender = HttpPushSender::new(Some(HttpPushSenderConfig { validate_urls: false, ..Default::default() }));
    let handler = DefaultRequestHandler::new(Agent::default(), InMemoryTaskStore::new())
        .with_capabilities(card.capabilities.clone())
        .with_extended_agent_card(peers::card("Extended", &url, &grpc)?);
    let handler = Arc::new(Handler(match peers::is_benchmark() {
        true => handler.with_push_config_store(InMemoryPushConfigStore::new()),
        false => handler.with_push_notifications(InMemoryPushConfigStore::new(), sender),
    }));
    let service =
        A2aServiceServer::with_interceptor(a2a_grpc::GrpcHandler::new(handler.clone()), |call: tonic::Request<()>| {
            is_known(call.metadata().as_ref())
                .then_some(call)
                .ok_or_else(|| tonic::Status::unauthenticated("a token is needed"))
        });
    let incoming = tonic::transport::server::TcpIncoming::from(grpc).with_nodelay(Some(true));
    match peers::token() {
        Some(_) => tokio::spawn(tonic::transport::Server::builder().serve_with_incoming(service, incoming)),
        None => {
            let service = A2aServiceServer::new(a2a_grpc::GrpcHandler::new(handler.clone()));
            tokio::spawn(tonic::transport::Server::builder().serve_with_incoming(service, incoming))
        }
    };
    let guard = from_fn(async |request: axum::extract::Request, next: Next| {
        if is_known(request.headers()) { next.run(request).await } else { StatusCode::UNAUTHORIZED.into_response() }
    });
    let app = a2a_server::jsonrpc::jsonrpc_router(handler.clone()).merge(a2a_server::rest::rest_router(handler));
    let app = if peers::token().is_some() { app.layer(guard) } else { app };
    let app = app.merge(a2a_server::agent_card::agent_card_router(Arc::new(StaticAgentCard::new(card))));
    println!("{url}");
    Ok(axum::serve(http, app).await?)
}
