//! The task state machine.

use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;

use super::Entry;
use crate::part::Content;
use crate::stream_response::Payload;
use crate::{Artifact, Part, StreamResponse, Struct, Task, TaskState, TaskStatus};

/// Up to this many artifacts, looking through them is cheaper than an index.
const FEW_ARTIFACTS: usize = 8;

/// Why an entry cannot follow a state.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Refusal {
    /// A log begins with [`Entry::Created`], and has only one.
    OutOfOrder,
    /// Nothing follows a terminal state, but the record of a step that ran on past it.
    Ended,
    /// Only a paused task takes another message.
    NotPaused,
    /// A status must name a state.
    NoState,
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::OutOfOrder => "a task is created once, before anything else",
            Self::Ended => "the task has ended",
            Self::NotPaused => "the task is not waiting for a message",
            Self::NoState => "the status has no state",
        })
    }
}

impl std::error::Error for Refusal {}

impl Entry {
    /// The state after this entry. A task that does not exist yet is [`TaskState::Unspecified`].
    pub fn follow(&self, state: TaskState) -> Result<TaskState, Refusal> {
        let next = self.new_status().map_or(state, TaskStatus::state);
        match self {
            _ if state.is_terminal() && !self.is_step() => Err(Refusal::Ended),
            _ if matches!(self, Self::Created(_)) != (state == TaskState::Unspecified) => Err(Refusal::OutOfOrder),
            _ if next == TaskState::Unspecified => Err(Refusal::NoState),
            Self::Received(_) if !state.is_paused() => Err(Refusal::NotPaused),
            _ => Ok(next),
        }
    }
}

/// A task, built up from its log or from a stream. Each step costs the size of what it adds.
#[derive(Clone, Debug, Default)]
pub struct Fold {
    task: Task,
    /// Places in `task.artifacts` by id, once there are more than a few.
    index: HashMap<String, usize>,
}

impl From<Task> for Fold {
    fn from(task: Task) -> Self {
        Self { task, index: HashMap::new() }
    }
}

impl Fold {
    /// The task so far.
    pub fn task(&self) -> &Task {
        &self.task
    }

    /// The task so far.
    pub fn into_task(self) -> Task {
        self.task
    }

    /// Applies the next entry of a log, or refuses it and changes nothing.
    pub fn apply(&mut self, entry: &Entry) -> Result<(), Refusal> {
        entry.follow(self.task.state())?;
        match entry {
            Entry::Created(task) => *self = Task::clone(task).into(),
            Entry::Received(message) => self.task.history.push((**message).clone()),
            Entry::Status(change) => self.set_status(&change.status, change.metadata.as_ref()),
            Entry::Artifact(change) => self.add_artifact(&change.artifact, change.append, join_alike),
            Entry::Checkpoint(saved) => self.task.history.extend(saved.message()),
            _ => {}
        }
        Ok(())
    }

    /// The same for an entry that is not needed afterwards, whose task or new artifact is then moved and not copied.
    pub fn apply_owned(&mut self, entry: Entry) -> Result<(), Refusal> {
        entry.follow(self.task.state())?;
        match entry {
            Entry::Created(task) => *self = Arc::unwrap_or_clone(task).into(),
            Entry::Artifact(change) if self.find(&change.artifact.artifact_id).is_none() => self.push(change.artifact),
            _ => self.apply(&entry)?,
        }
        Ok(())
    }

    /// Applies an event from a stream. It refuses nothing, since the server has the last word on its own task;
    /// a whole task replaces what came before.
    pub fn observe(&mut self, event: &StreamResponse) {
        let (task_id, context_id) = match &event.payload {
            Some(Payload::Task(task)) => {
                *self = task.clone().into();
                return;
            }
            Some(Payload::StatusUpdate(update)) => {
                if let Some(status) = &update.status {
                    self.set_status(status, update.metadata.as_ref());
                }
                (&update.task_id, &update.context_id)
            }
            Some(Payload::ArtifactUpdate(update)) => {
                if let Some(artifact) = &update.artifact {
                    self.add_artifact(artifact, update.append, join_alike);
                }
                (&update.task_id, &update.context_id)
            }
            Some(Payload::Message(_)) | None => return,
        };
        if self.task.id.is_empty() {
            self.task.id.clone_from(task_id);
            self.task.context_id.clone_from(context_id);
        }
    }

    /// Adds an artifact or a chunk as a reader wants it. [`Fold::observe`] joins only texts with the same metadata, so
    /// that nothing is lost; this joins any text, and the chunks of a named file.
    pub fn add_joining(&mut self, artifact: &Artifact, append: bool) {
        self.add_artifact(artifact, append, |last, next| {
            let continues = last.may_continue_in(next);
            if continues {
                last.add_chunk(next);
            }
            continues
        });
    }

    /// The artifact with this id, as it stands.
    pub fn artifact(&mut self, id: &str) -> Option<&Artifact> {
        self.find(id).map(|place| &self.task.artifacts[place])
    }

    fn set_status(&mut self, status: &TaskStatus, metadata: Option<&Struct>) {
        // What ends a turn is part of the conversation; progress is not.
        if status.state().is_settled() {
            self.task.history.extend(status.message.clone());
        }
        self.task.status = Some(status.clone());
        merge(&mut self.task.metadata, metadata);
    }

    fn add_artifact(&mut self, artifact: &Artifact, append: bool, join: impl Fn(&mut Part, &Part) -> bool) {
        match self.find(&artifact.artifact_id) {
            Some(place) if append => extend(&mut self.task.artifacts[place], artifact, join),
            Some(place) => self.task.artifacts[place].clone_from(artifact),
            None => self.push(artifact.clone()),
        }
    }

    fn push(&mut self, artifact: Artifact) {
        if !self.index.is_empty() {
            self.index.insert(artifact.artifact_id.clone(), self.task.artifacts.len());
        }
        self.task.artifacts.push(artifact);
    }

    fn find(&mut self, id: &str) -> Option<usize> {
        let artifacts = &self.task.artifacts;
        if artifacts.len() <= FEW_ARTIFACTS {
            return artifacts.iter().rposition(|artifact| artifact.artifact_id == id);
        }
        if self.index.is_empty() {
            self.index = artifacts.iter().map(|artifact| artifact.artifact_id.clone()).zip(0..).collect();
        }
        self.index.get(id).copied()
    }
}

fn extend(artifact: &mut Artifact, chunk: &Artifact, join: impl Fn(&mut Part, &Part) -> bool) {
    for (label, newer) in [(&mut artifact.name, &chunk.name), (&mut artifact.description, &chunk.description)] {
        if !newer.is_empty() {
            label.clone_from(newer);
        }
    }
    merge(&mut artifact.metadata, chunk.metadata.as_ref());
    for extension in &chunk.extensions {
        if !artifact.extensions.contains(extension) {
            artifact.extensions.push(extension.clone());
        }
    }
    // Only a chunk's first part may join the part before it. Parts that came in one chunk stay apart.
    let joined = artifact.parts.last_mut().zip(chunk.parts.first()).is_some_and(|(last, first)| join(last, first));
    artifact.parts.extend_from_slice(&chunk.parts[usize::from(joined)..]);
}

fn join_alike(last: &mut Part, next: &Part) -> bool {
    let alike = last.has_labels_of(next);
    match (&mut last.content, next.as_text()) {
        (Some(Content::Text(text)), Some(more)) if alike => {
            text.push_str(more);
            true
        }
        _ => false,
    }
}

fn merge(metadata: &mut Option<Struct>, newer: Option<&Struct>) {
    if let Some(newer) = newer {
        metadata.get_or_insert_default().extend(newer.0.clone());
    }
}
