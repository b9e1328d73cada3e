//! A write to a log, and the rule that decides whether it may happen.

use std::sync::Arc;

use triwire_core::log::{Entry, Position};
use triwire_core::{TaskPushNotificationConfig, TaskState};

use super::{MessageKey, StoreError, StoreResult, TaskKey};

/// Where a log stands. The default is that of a task that does not exist.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Head {
    /// The position of the last entry.
    pub position: Position,
    /// The task's state.
    pub state: TaskState,
    /// Counts the writes from outside a run. Only a run that began in this epoch may write.
    pub epoch: u64,
    /// The sum of [`Entry::size`] over the log.
    pub size: usize,
}

impl Head {
    /// A head as a store kept it.
    pub fn new(position: Position, state: TaskState, epoch: u64, size: usize) -> Self {
        Self { position, state, epoch, size }
    }
}

/// Who writes, and so what the write may follow.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Writer {
    /// Makes the task.
    Creator,
    /// The task's run, which last saw this head.
    Run(Head),
    /// A caller that answers a paused task, having seen this head. It begins a new epoch.
    Answerer(Head),
    /// A caller that ends the task from whatever state. It begins a new epoch, so the run can write no more.
    Canceler,
}

/// Entries for one log, with what must be stored in the same step.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Append {
    /// The task.
    pub key: TaskKey,
    /// Who writes.
    pub writer: Writer,
    /// What to add.
    pub entries: Arc<[Entry]>,
    /// The sum of [`Entry::size`] over the entries.
    pub size: usize,
    /// The key of the message among the entries, to be claimed for this task.
    pub message: Option<MessageKey>,
    /// A webhook whose first entry is the first of these, and the most webhooks that the task may have.
    pub webhook: Option<(TaskPushNotificationConfig, usize)>,
}

/// What became of an [`Append`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Appended {
    /// The entries are stored, and this is the head after them.
    Stored(Head),
    /// The entries may not follow this head. Nothing was stored.
    Refused(Head),
    /// The message already belongs to the task with this id. Nothing was stored.
    Repeat(Arc<str>),
}

/// What a store must do with an [`Append`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Admission {
    /// Store it, with this as the new head.
    Write(Head),
    /// Store nothing, and return this.
    Answer(Appended),
}

impl Append {
    /// Entries with no message key and no webhook.
    pub fn new(key: TaskKey, writer: Writer, entries: impl Into<Arc<[Entry]>>) -> Self {
        let entries = entries.into();
        let size = entries.iter().map(Entry::size).sum();
        Self { key, writer, entries, size, message: None, webhook: None }
    }

    /// Decides this append, given the task's head if the scope has such a task.
    pub fn admit(&self, head: Option<Head>) -> StoreResult<Admission> {
        let creates = self.writer == Writer::Creator;
        let head = head.or(creates.then(Head::default)).ok_or(StoreError::NotFound)?;
        let count = self.entries.len() as Position;
        let epoch = match self.writer {
            Writer::Creator | Writer::Canceler => Some(head.epoch + 1),
            Writer::Answerer(seen) => (seen == head).then_some(head.epoch + 1),
            // A run that never heard how its write ended sends it again.
            Writer::Run(seen) if (head.epoch, head.position) == (seen.epoch, seen.position + count) => {
                return Ok(Admission::Answer(Appended::Stored(head)));
            }
            Writer::Run(seen) => (seen == head && !head.state.is_settled()).then_some(head.epoch),
        };
        let state = self.entries.iter().try_fold(head.state, |state, entry| entry.follow(state));
        Ok(match (epoch, state) {
            (Some(epoch), Ok(state)) => {
                Admission::Write(Head::new(head.position + count, state, epoch, head.size + self.size))
            }
            _ => Admission::Answer(Appended::Refused(head)),
        })
    }

    /// The context of the task that this append creates.
    pub fn context_id(&self) -> Option<&str> {
        if let Some(Entry::Created(task)) = self.entries.first() { Some(&task.context_id) } else { None }
    }

    /// When the last status among the entries began, in Unix milliseconds. It moves the task in the list.
    pub fn status_time(&self) -> Option<i64> {
        let status = self.entries.iter().rev().find_map(Entry::new_status)?;
        Some(status.timestamp.unwrap_or_default().unix_millis())
    }

    /// Whether this does nothing but end the task. Even a full store takes such an append.
    pub fn only_ends(&self) -> bool {
        matches!(&*self.entries, [Entry::Status(change)] if change.status.state().is_terminal())
    }
}
