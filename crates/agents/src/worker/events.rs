//! What an executor's events mean for its turn.

use triwire_core::stream_response::Payload;
use triwire_core::{
    Message, StreamResponse, Struct, Task, TaskArtifactUpdateEvent, TaskState, TaskStatus, TaskStatusUpdateEvent,
};
use triwire_server::{AgentError, Outcome, Turn};

use super::replies;
use crate::outcome;

/// A state that ends the turn, or will once the executor has returned.
#[derive(Clone)]
pub(super) struct Settled {
    pub(super) state: TaskState,
    pub(super) message: Option<Message>,
}

impl Settled {
    pub(super) fn into_outcome(self) -> Outcome {
        match (self.state, self.message) {
            (TaskState::Canceled, None) => Outcome::failed("The agent gave up."),
            (state, message) => outcome::like_theirs(state, message),
        }
    }
}

/// Reports an event, and gives the state that it settles the task in, if any.
pub(super) async fn report(turn: &Turn, event: StreamResponse, is_first: bool) -> Result<Option<Settled>, AgentError> {
    match event.payload.ok_or("the worker sent an event of no known kind")? {
        Payload::ArtifactUpdate(update) => turn.emit_artifact_update(update).await.map(|()| None),
        Payload::StatusUpdate(TaskStatusUpdateEvent { status, metadata, .. }) => {
            report_status(turn, status.unwrap_or_default(), metadata).await
        }
        Payload::Message(mut message) => {
            if is_first && turn.is_first() {
                replies::mark(&mut message);
            }
            Ok(Some(Settled { state: TaskState::Completed, message: with_content(Some(message)) }))
        }
        Payload::Task(task) => report_task(turn, task, is_first).await,
        _ => Ok(None),
    }
}

async fn report_status(
    turn: &Turn,
    status: TaskStatus,
    metadata: Option<Struct>,
) -> Result<Option<Settled>, AgentError> {
    let state = status.state();
    let message = with_content(status.message);
    let metadata = metadata.filter(|fields| !fields.is_empty());
    if state.is_settled() {
        if let Some(fields) = metadata {
            turn.emit_progress(None, Some(fields)).await?;
        }
        return Ok(Some(Settled { state, message }));
    }
    // That the task works has been said already.
    if message.is_some() || metadata.is_some() {
        turn.emit_progress(message, metadata).await?;
    }
    Ok(None)
}

/// An executor begins with the task that it was given, or a new one. Only what it has changed is news.
async fn report_task(turn: &Turn, task: Task, is_first: bool) -> Result<Option<Settled>, AgentError> {
    let before = turn.task();
    let mut status = task.status.unwrap_or_default();
    if is_first && !turn.is_first() && status.state().is_paused() {
        status = TaskStatus::default();
    }
    for artifact in task.artifacts.into_iter().filter(|artifact| !before.artifacts.contains(artifact)) {
        turn.emit_artifact_update(TaskArtifactUpdateEvent::default().with_artifact(artifact).with_last_chunk(true))
            .await?;
    }
    report_status(turn, status, task.metadata.filter(|fields| Some(fields) != before.metadata.as_ref())).await
}

/// Frameworks send messages without parts, which the protocol does not allow.
fn with_content(message: Option<Message>) -> Option<Message> {
    message.filter(|message| !message.parts.is_empty())
}
