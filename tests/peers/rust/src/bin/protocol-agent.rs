//! The peer agent on the `a2a-protocol` crates.

use std::sync::Arc;

use a2a_protocol_server::{
    BearerTokenAuthInterceptor, CallContext, CombinedDispatcher, EventEmitter, GrpcConfig, GrpcDispatcher,
    HandlerLimits, HttpPushSender, RequestHandlerBuilder, Server, ServerInterceptor, TaskStoreConfig, agent_executor,
};
use a2a_protocol_types::error::{A2aError, A2aResult, ErrorCode};
use a2a_protocol_types::{ContextId, Message, Part, StreamResponse, TaskState, TaskStatus, TaskStatusUpdateEvent};
use futures::FutureExt;
use futures::future::{BoxFuture, ready};
use peers::Command;

struct Agent;

agent_executor!(Agent, |turn, queue| async {
    let emit = EventEmitter::new(turn, queue);
    let say = |text: &str| Message::agent_text(format!("said-{}", turn.task_id), text);
    let canceled_within = |pause| tokio::time::timeout(pause, turn.cancellation_token.cancelled());
    let is_answer = turn
        .stored_task
        .as_ref()
        .is_some_and(|task| task.id == turn.task_id && task.status.state == TaskState::InputRequired);
    match Command::read(turn.message.text().filter(|_| !is_answer).unwrap_or_default()) {
        Command::Reply(text) => return queue.write(StreamResponse::Message(say(&text))).await,
        Command::Ask => {
            let mut status = TaskStatus::new(TaskState::InputRequired);
            status.message = Some(say("What should I echo?"));
            let (task_id, context_id) = (turn.task_id.clone(), ContextId::new(turn.context_id.clone()));
            let update = TaskStatusUpdateEvent { task_id, context_id, status, metadata: None };
            return queue.write(StreamResponse::StatusUpdate(update)).await;
        }
        Command::Stream(count, pause) => {
            emit.status(TaskState::Working).await?;
            for i in 0..count {
                emit.artifact("out", vec![Part::text(format!("{i:016}"))], Some(i > 0), Some(i + 1 == count)).await?;
                if !pause.is_zero() && canceled_within(pause).await.is_ok() {
                    return Ok(());
                }
            }
        }
        Command::Echo(pause) => {
            emit.status(TaskState::Working).await?;
            if !pause.is_zero() && canceled_within(pause).await.is_ok() {
                return Ok(());
            }
            emit.artifact("out", turn.message.parts.clone(), None, Some(true)).await?;
        }
    }
    emit.status(TaskState::Completed).await
});

struct Raise;

impl ServerInterceptor for Raise {
    fn before<'a>(&'a self, call: &'a CallContext) -> BoxFuture<'a, A2aResult<()>> {
        let code = call.task_id().and_then(peers::error_code).and_then(|code| ErrorCode::try_from(code).ok());
        ready(code.map_or(Ok(()), |code| Err(A2aError::new(code, "Raised as asked")))).boxed()
    }

    fn after<'a>(&'a self, _: &'a CallContext) -> BoxFuture<'a, A2aResult<()>> {
        ready(Ok(())).boxed()
    }
}

/// By default it takes 1,024 streams and 10,000 parts, keeps 10,000 tasks, and loses events past a queue of 256.
fn roomy(builder: RequestHandlerBuilder) -> RequestHandlerBuilder {
    let setting = |name: &str| std::env::var(name).ok()?.parse::<usize>().ok();
    let limits = HandlerLimits::default().with_max_parts_per_artifact(1_000_000);
    let mut builder = builder.with_max_concurrent_streams(100_000).with_handler_limits(limits);
    if let Some(tasks) = setting("PEER_MAX_TASKS") {
        builder = builder.with_task_store_config(TaskStoreConfig::default().with_max_capacity(Some(tasks)));
    }
    setting("PEER_QUEUE").into_iter().fold(builder, RequestHandlerBuilder::with_event_queue_capacity)
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let (http, grpc) = (Server::bind(("127.0.0.1", peers::port("--port"))).await?, peers::listen("--grpc-port").await?);
    let url = format!("http://{}", http.local_addr()?);
    let builder = RequestHandlerBuilder::new(Agent)
        .with_agent_card(peers::card("Peer", &url, &grpc)?)
        .with_extended_agent_card(peers::card("Extended", &url, &grpc)?)
        .with_push_sender(HttpPushSender::new().allow_private_urls());
    let builder = if peers::is_benchmark() { roomy(builder) } else { builder.with_interceptor(Raise) };
    let builder = match peers::token() {
        Some(token) => builder.with_interceptor(BearerTokenAuthInterceptor::new([token])),
        None => builder.allow_unauthenticated_extended_card(),
    };
    let handler = Arc::new(builder.build()?);
    GrpcDispatcher::new(handler.clone(), GrpcConfig::default()).serve_with_listener(grpc)?;
    println!("{url}");
    http.serve_with_shutdown(CombinedDispatcher::new(handler), std::future::pending()).await;
    Ok(())
}
