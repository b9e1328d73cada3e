use std::fmt;
use std::pin::pin;
use std::sync::Arc;

use futures_util::{Stream, StreamExt};
use tokio_util::sync::CancellationToken;
use triwire_core::log::Entry;
use triwire_core::{
    Artifact, Caller, Message, SendMessageConfiguration, ServiceParameters, Struct, Task, TaskArtifactUpdateEvent,
    TaskState,
};

use super::RunContext;
use super::incoming::request_accessors;
use crate::{AgentError, Chunks};

/// One turn of a task: the message to act on, what came before it, and the ways to report.
///
/// Clones are cheap and share the turn. The methods that report return as soon as the event is queued, wait only when
/// the store falls behind, and fail once the task is canceled, so `?` stops an agent that nobody needs any more.
///
/// ```
/// use triwire_server::{AgentError, Outcome, Turn};
///
/// async fn count(turn: Turn) -> Result<Outcome, AgentError> {
///     turn.progress("Counting").await?;
///     turn.artifact(format!("{} words", turn.text().split_whitespace().count())).await?;
///     // A reply in the final status, which a caller reads as `task.status_message()`.
///     Ok(Outcome::completed().with_message("That is all."))
/// }
/// ```
#[derive(Clone)]
pub struct Turn(pub(crate) Arc<RunContext>);

impl Turn {
    /// The message that began this turn.
    pub fn message(&self) -> &Message {
        self.0.message()
    }

    /// The text parts of the message, one to a line.
    pub fn text(&self) -> String {
        self.message().text()
    }

    /// The message's JSON, as [`Message::data`] reads it. The caller may read the error, which names the field.
    pub fn data<'a, T: serde::Deserialize<'a>>(&'a self) -> Result<T, AgentError> {
        self.message().data().map_err(|error| AgentError::public(error.message()))
    }

    /// The task as it stood when this run began, with [`Turn::message`] in its history.
    pub fn task(&self) -> &Task {
        &self.0.task
    }

    /// Whether the message began the task, instead of answering a question.
    pub fn is_first(&self) -> bool {
        self.0.run_state.message_index == 0
    }

    request_accessors!(0.details);

    /// Says how the work is going. This is the task's status message until the next, and never part of its history.
    pub async fn progress(&self, message: impl Into<Message>) -> Result<(), AgentError> {
        self.0.emit(Entry::status(TaskState::Working, Some(message.into()))).await
    }

    /// Merges these fields into the task's metadata, with a status update that repeats the last progress.
    pub async fn merge_metadata(&self, fields: impl Into<Struct>) -> Result<(), AgentError> {
        self.emit_progress(self.0.outbox.last_progress(), Some(fields.into())).await
    }

    /// Adds a whole result. An artifact with the id of an earlier one replaces it.
    pub async fn artifact(&self, artifact: impl Into<Artifact>) -> Result<(), AgentError> {
        self.emit_artifact(artifact.into(), false, true).await
    }

    /// Begins an artifact that is written in pieces. `name` is also its id.
    pub fn chunks(&self, name: impl Into<String>) -> Chunks {
        Chunks::new(self.clone(), name.into(), false)
    }

    /// Goes on with the pieces of an artifact that an earlier run began, or else begins it.
    pub fn more_chunks(&self, name: impl Into<String>) -> Chunks {
        let name = name.into();
        let begun = self.task().artifacts.iter().any(|artifact| artifact.artifact_id == name);
        Chunks::new(self.clone(), name, begun)
    }

    /// Streams text into the artifact `name`, each piece as it comes.
    pub async fn stream_text(
        &self,
        name: impl Into<String>,
        pieces: impl Stream<Item = impl Into<String>>,
    ) -> Result<(), AgentError> {
        self.try_stream_text(name, pieces.map(Ok::<_, AgentError>)).await
    }

    /// The same for a stream that can fail, as a model's does. It stops at the first error.
    pub async fn try_stream_text(
        &self,
        name: impl Into<String>,
        pieces: impl Stream<Item = Result<impl Into<String>, impl Into<AgentError>>>,
    ) -> Result<(), AgentError> {
        let mut pieces = pin!(pieces.map(|piece| piece.map(Into::into).map_err(Into::into)));
        let mut chunks = self.chunks(name);
        while let Some(piece) = pieces.next().await {
            chunks.send(piece?).await?;
        }
        // To mark the last piece of text instead, each would have to wait for the next.
        chunks.finish("").await
    }

    /// Resolves when the task is canceled, or its server stops. The run then has a short time to clean up, and is
    /// dropped.
    pub async fn canceled(&self) {
        #[cfg(feature = "steps")]
        self.0.canceled().await;
        #[cfg(not(feature = "steps"))]
        self.0.cancel.cancelled().await;
    }

    /// Whether [`Turn::canceled`] has resolved.
    pub fn is_canceled(&self) -> bool {
        self.0.cancel.is_cancelled()
    }

    /// A token that is canceled with the task, for libraries that take one.
    pub fn cancellation(&self) -> CancellationToken {
        self.0.cancel.child_token()
    }

    /// Emits an artifact update exactly so, as when relaying one from another agent. With `append` it adds to the
    /// artifact with its id, from this turn or an earlier one, or else begins it.
    ///
    /// ```
    /// use triwire_core::Artifact;
    /// use triwire_server::{AgentError, Turn};
    ///
    /// async fn report(turn: Turn) -> Result<(), AgentError> {
    ///     turn.emit_artifact(Artifact::named("report", "It begins, "), false, false).await?;
    ///     turn.emit_artifact(Artifact::named("report", "and it ends."), true, true).await
    /// }
    /// ```
    pub async fn emit_artifact(&self, artifact: Artifact, append: bool, last: bool) -> Result<(), AgentError> {
        self.0.emit(Entry::artifact(artifact, append, last)).await
    }

    /// The same for a whole update, with its metadata. Its ids of a task and a context are not read.
    pub async fn emit_artifact_update(&self, update: TaskArtifactUpdateEvent) -> Result<(), AgentError> {
        let entry = Entry::artifact(update.artifact.unwrap_or_default(), update.append, update.last_chunk);
        self.0.emit(with_metadata(entry, update.metadata)).await
    }

    /// Emits a working status with exactly this message and this metadata, which merges into the task's.
    pub async fn emit_progress(&self, message: Option<Message>, metadata: Option<Struct>) -> Result<(), AgentError> {
        self.0.emit(with_metadata(Entry::status(TaskState::Working, message), metadata)).await
    }
}

fn with_metadata(mut entry: Entry, fields: Option<Struct>) -> Entry {
    if let Some(metadata) = entry.metadata_mut() {
        *metadata = fields;
    }
    entry
}

impl fmt::Debug for Turn {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Turn").field("task_id", &self.task().id).finish_non_exhaustive()
    }
}
