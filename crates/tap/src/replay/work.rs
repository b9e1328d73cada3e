//! From the events and snapshots of one task to the acts of its turns.

use triwire_core::log::Fold;
use triwire_core::stream_response::Payload;
use triwire_core::{Artifact, Part, Role, StreamResponse, Task, TaskState, TaskStatus};

use super::script::{Act, End, Work};

#[derive(Default)]
pub(super) struct WorkRecorder {
    /// The task as the acts of all its turns leave it.
    task: Fold,
    work: Work,
    progress: Vec<Part>,
    expects_cancel: bool,
}

impl WorkRecorder {
    /// Gives the present turn's work, and begins the next turn's.
    pub(super) fn take_work(&mut self) -> Work {
        self.progress.clear();
        std::mem::take(&mut self.work)
    }

    pub(super) fn expect_cancel(&mut self) {
        self.expects_cancel = true;
    }

    pub(super) fn end_unless_seen(&mut self, status: TaskStatus) {
        if matches!(self.work.end, End::Unseen) {
            self.status(status);
        }
    }

    pub(super) fn looked(&mut self) {
        // However often the caller polled and saw nothing new, once is enough.
        if matches!(self.work.end, End::Unseen) && !matches!(self.work.acts.last(), Some(Act::Looked)) {
            self.work.acts.push(Act::Looked);
        }
    }

    pub(super) fn observe(&mut self, event: &StreamResponse) {
        let metadata = match &event.payload {
            Some(Payload::Task(task)) => {
                self.snapshot(task);
                &task.metadata
            }
            Some(Payload::StatusUpdate(update)) => {
                self.status(update.status.clone().unwrap_or_default());
                &update.metadata
            }
            Some(Payload::ArtifactUpdate(update)) => {
                return self.artifact(update.artifact.clone().unwrap_or_default(), update.append, update.last_chunk);
            }
            // A task that answers with a bare message is still waiting for the caller.
            Some(Payload::Message(message)) => {
                return self.status(TaskStatus::new(TaskState::InputRequired).with_message(message.clone()));
            }
            _ => return,
        };
        if let Some(metadata) = metadata.clone().filter(|metadata| !metadata.is_empty()) {
            self.work.metadata.get_or_insert_default().extend(metadata.0);
        }
    }

    fn snapshot(&mut self, task: &Task) {
        let has_ended = self.has_ended();
        for artifact in &task.artifacts {
            let is_new = match self.task.artifact(&artifact.artifact_id) {
                // An agent may keep less of an artifact than it has streamed.
                Some(known) => !has_ended && !has_same_content(known, artifact),
                None => true,
            };
            if is_new {
                self.artifact(artifact.clone(), false, task.state().is_settled());
            }
        }
        let mut status = task.status.clone().unwrap_or_default();
        // Each snapshot shows the latest progress again.
        status.message.take_if(|message| !task.state().is_settled() && message.parts == self.progress);
        // Some agents leave their answer only in the history.
        if task.state().is_settled() && status.message.is_none() && self.task.task().artifacts.is_empty() {
            status.message = task.history.last().filter(|message| message.role() == Role::Agent).cloned();
        }
        self.status(status);
    }

    fn artifact(&mut self, mut artifact: Artifact, append: bool, last: bool) {
        // Our server refuses an artifact with no parts, which others send to end their chunks.
        if artifact.parts.is_empty() {
            artifact.parts.push(Part::text(""));
        }
        self.task.add_joining(&artifact, append);
        self.work.acts.push(Act::Artifact { artifact, append, last });
    }

    fn status(&mut self, mut status: TaskStatus) {
        let state = status.state();
        let is_cancel = state == TaskState::Canceled && self.expects_cancel;
        // A cancel of a paused task comes after its turn.
        if self.has_ended() || is_cancel && matches!(self.work.end, End::Settled(_)) {
            return;
        }
        status.message.take_if(|message| message.parts.is_empty());
        self.work.end = if is_cancel {
            End::CanceledByCaller
        } else if state.is_settled() {
            End::Settled(Box::new(Task::default().with_status(status)))
        } else {
            if let Some(message) = status.message {
                self.progress.clone_from(&message.parts);
                self.work.acts.push(Act::Progress(message));
            }
            End::Unseen
        };
    }

    fn has_ended(&self) -> bool {
        match &self.work.end {
            End::Unseen => false,
            End::CanceledByCaller => true,
            End::Settled(task) => task.state().is_terminal(),
        }
    }
}

/// One agent joins an artifact's chunks of text, and another keeps each as a part.
fn has_same_content(a: &Artifact, b: &Artifact) -> bool {
    let text = |artifact: &Artifact| artifact.parts.iter().filter_map(Part::as_text).collect::<String>();
    let is_other = |part: &&Part| part.as_text().is_none();
    text(a) == text(b) && a.parts.iter().filter(is_other).eq(b.parts.iter().filter(is_other))
}
