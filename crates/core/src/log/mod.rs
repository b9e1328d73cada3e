//! A task is an ordered log of [`Entry`]s. Server, stores and client all turn one into a [`Task`] with [`Fold`].

#[doc(hidden)] // Only for the memory store.
pub mod binary;
mod fold;
mod labels;
mod private;
mod size;
mod steps;

use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub use fold::{Fold, Refusal};
pub use private::{Checkpoint, Origin, Resumption, Wait};

use crate::stream_response::Payload;
use crate::{
    Artifact, Message, ProtoValue, StreamResponse, Struct, Task, TaskArtifactUpdateEvent, TaskState, TaskStatus,
    TaskStatusUpdateEvent, Timestamp,
};

/// A place in a log: the number of entries up to and including the one meant. The first entry is at 1.
pub type Position = u64;

/// One thing that happened to a task. Stores keep its JSON, so that form never changes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub enum Entry {
    /// The task began, with its first message as its history.
    Created(Arc<Task>),
    /// The caller sent a further message.
    Received(Box<Message>),
    /// The task has a new status.
    Status(StatusChange),
    /// The task has an artifact, or more of one.
    Artifact(ArtifactChange),
    /// The agent saved a value. This and the entries below are never shown to callers.
    Checkpoint(Arc<Checkpoint>),
    /// What a later run of this turn needs to know of its request.
    Origin(Arc<Origin>),
    /// The run ended, and the task waits.
    Waiting(Box<Wait>),
    /// The wait was signaled with this value.
    Signal(Arc<ProtoValue>),
    /// The run ended because its server stopped, and another should go on.
    HandedOver,
    /// Another run began.
    Resumed(Resumption),
}

/// A [`TaskStatusUpdateEvent`] without the ids that its log implies.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct StatusChange {
    /// The status from now on.
    pub status: Box<TaskStatus>,
    /// Merged into the task's metadata.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub metadata: Option<Struct>,
}

/// A [`TaskArtifactUpdateEvent`] without the ids that its log implies.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ArtifactChange {
    /// The artifact, or the next chunk of it.
    pub artifact: Artifact,
    /// Adds to the artifact with this id, instead of replacing it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub append: bool,
    /// No more of this artifact will come.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub last_chunk: bool,
    /// Belongs to the event alone.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub metadata: Option<Struct>,
}

impl Entry {
    /// A status that begins now.
    pub fn status(state: TaskState, message: Option<Message>) -> Self {
        let status = TaskStatus { state: state.into(), message, timestamp: Some(Timestamp::now()) };
        Self::Status(StatusChange { status: Box::new(status), metadata: None })
    }

    /// An artifact or a chunk.
    pub fn artifact(artifact: Artifact, append: bool, last_chunk: bool) -> Self {
        Self::Artifact(ArtifactChange { artifact, append, last_chunk, metadata: None })
    }

    /// The status that this entry gives its task.
    pub fn new_status(&self) -> Option<&TaskStatus> {
        match self {
            Self::Created(task) => task.status.as_ref(),
            Self::Status(change) => Some(&change.status),
            _ => None,
        }
    }

    /// The metadata of the status or artifact update that shows this entry.
    pub fn metadata_mut(&mut self) -> Option<&mut Option<Struct>> {
        match self {
            Self::Status(StatusChange { metadata, .. }) | Self::Artifact(ArtifactChange { metadata, .. }) => {
                Some(metadata)
            }
            _ => None,
        }
    }

    /// The event that shows this entry to a stream or a webhook, if it has one.
    pub fn into_event(self, task_id: &str, context_id: &str) -> Option<StreamResponse> {
        let task_id = task_id.to_owned();
        let context_id = context_id.to_owned();
        let payload = match self {
            Self::Created(task) => Payload::Task(Arc::unwrap_or_clone(task)),
            Self::Status(StatusChange { status, metadata }) => {
                Payload::StatusUpdate(TaskStatusUpdateEvent { task_id, context_id, status: Some(*status), metadata })
            }
            Self::Artifact(ArtifactChange { artifact, append, last_chunk, metadata }) => {
                let artifact = Some(artifact);
                Payload::ArtifactUpdate(TaskArtifactUpdateEvent {
                    task_id,
                    context_id,
                    artifact,
                    append,
                    last_chunk,
                    metadata,
                })
            }
            _ => return None,
        };
        Some(StreamResponse { payload: Some(payload) })
    }
}
