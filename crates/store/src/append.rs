//! A write to a log, and the rule that decides whether it may happen.

use std::sync::Arc;

use triwire_core::TaskState;
use triwire_core::log::{Checkpoint, Entry, Position, Wait};

use super::{MessageKey, StoreError, StoreResult, TaskKey, Webhook};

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
    /// Whether the task has a run, or needs one.
    pub activity: Activity,
}

impl Head {
    /// A head as a store kept it.
    pub fn new(position: Position, state: TaskState, epoch: u64, size: usize, activity: Activity) -> Self {
        Self { position, state, epoch, size, activity }
    }
}

/// Whether a task has a run, or needs one. Stores keep these numbers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[expect(clippy::exhaustive_enums, reason = "a store must know each")]
pub enum Activity {
    /// It has ended, or only its caller can make it go on.
    #[default]
    Idle = 0,
    /// The handler that last wrote to it is running it, or cleaning up after its end, unless that has died.
    Running = 1,
    /// It waits for a signal or a deadline.
    Waiting = 2,
    /// It needs a run now.
    Due = 3,
}

impl Activity {
    /// The activity with this number.
    pub fn from_number(number: u8) -> Option<Self> {
        [Self::Idle, Self::Running, Self::Waiting, Self::Due].get(usize::from(number)).copied()
    }

    fn after(self, entry: &Entry) -> Option<Self> {
        match entry {
            // A signal came before this answer, and the next run is for the signal.
            Entry::Received(_) if self == Self::Due => None,
            Entry::Signal(_) if self != Self::Waiting => None,
            Entry::Created(_) | Entry::Received(_) | Entry::Resumed(_) => Some(Self::Running),
            Entry::Status(change) if change.status.state().is_settled() => Some(Self::Idle),
            Entry::Waiting(_) => Some(Self::Waiting),
            Entry::Checkpoint(saved) if saved.key == Checkpoint::STILL_RUNNING => Some(Self::Running),
            Entry::Checkpoint(saved) if saved.key == Checkpoint::NOW_IDLE => Some(Self::Idle),
            Entry::Signal(_) | Entry::HandedOver => Some(Self::Due),
            _ => Some(self),
        }
    }
}

/// Who writes, and so what the write may follow. All but a run begin a new epoch, in which no earlier run can write
/// unless the append [keeps the run](Append::keeps_run).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Writer {
    /// Makes the task.
    Creator,
    /// The task's run, which last saw this head.
    Run(Head),
    /// Answers, resumes or expires the task, or takes on its clean-up, having seen this head.
    Successor(Head),
    /// Cancels or signals the task at whatever position, while this is its activity.
    Outsider(Activity),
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
    /// A webhook whose first entry is the first of these.
    pub webhook: Option<Box<NewWebhook>>,
    /// If this ends the task, it stays [`Activity::Running`] for its clean-up. [`Append::admit`] sees to that.
    pub owes_clean_up: bool,
    /// This brings mail to a task that is [`Activity::Running`]. Its run will read that and go on in the new epoch, so
    /// the task keeps its holder, and any offer that is due.
    pub keeps_run: bool,
}

/// The webhook of an [`Append`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct NewWebhook {
    /// What to keep.
    pub webhook: Webhook,
    /// The most webhooks that the task may have.
    pub limit: usize,
}

impl NewWebhook {
    /// This webhook, for a task that may have `limit` in all.
    pub fn new(webhook: Webhook, limit: usize) -> Self {
        Self { webhook, limit }
    }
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
#[expect(clippy::exhaustive_enums, reason = "a store must know each")]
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
        Self { key, writer, entries, size, message: None, webhook: None, owes_clean_up: false, keeps_run: false }
    }

    /// Decides this append, given the task's head if the scope has such a task.
    ///
    /// # Errors
    /// [`StoreError::NotFound`] if there is no such task, and this append does not create it.
    pub fn admit(&self, head: Option<Head>) -> StoreResult<Admission> {
        let creates = self.writer == Writer::Creator;
        let head = head.or(creates.then(Head::default)).ok_or(StoreError::NotFound)?;
        let count = self.entries.len() as Position;
        let epoch = match self.writer {
            Writer::Creator => Some(head.epoch + 1),
            Writer::Outsider(activity) => (activity == head.activity).then_some(head.epoch + 1),
            Writer::Successor(seen) => (seen == head).then_some(head.epoch + 1),
            // A run that never heard how its write ended sends it again.
            Writer::Run(seen) if (head.epoch, head.position) == (seen.epoch, seen.position + count) => {
                return Ok(Admission::Answer(Appended::Stored(head)));
            }
            Writer::Run(seen) => (seen == head && head.activity == Activity::Running).then_some(head.epoch),
        };
        let is_closed = head.state.is_terminal() && head.activity == Activity::Idle;
        let epoch = epoch.filter(|_| count == 0 || !is_closed);
        let after = self.entries.iter().try_fold((head.state, head.activity), |(state, activity), entry| {
            entry.follow(state).ok().zip(activity.after(entry))
        });
        Ok(match epoch.zip(after) {
            Some((epoch, (state, mut activity))) => {
                if state.is_terminal() {
                    activity = if self.owes_clean_up { Activity::Running } else { Activity::Idle };
                }
                Admission::Write(Head::new(head.position + count, state, epoch, head.size + self.size, activity))
            }
            None => Admission::Answer(Appended::Refused(head)),
        })
    }

    /// The append by which a store gives a waiting task its [`Entry::Signal`].
    pub fn signal(key: TaskKey, signal: Entry) -> Self {
        Self::new(key, Writer::Outsider(Activity::Waiting), [signal])
    }

    /// The wait that this append begins.
    pub fn wait(&self) -> Option<&Wait> {
        if let Some(Entry::Waiting(wait)) = self.entries.last() { Some(wait) } else { None }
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

    /// Whether this brings a caller's message, and so new work: a turn, or a message for an inbox.
    pub(crate) fn begins_turn(&self) -> bool {
        match self.entries.first() {
            Some(Entry::Checkpoint(saved)) => saved.key == Checkpoint::INBOX,
            first => matches!(first, Some(Entry::Created(_) | Entry::Received(_))),
        }
    }

    /// Whether this only ends the task or its clean-up, or passes it from one run to the next. Even a full store takes
    /// such an append.
    pub fn is_essential(&self) -> bool {
        match &*self.entries {
            [Entry::Status(change)] => change.status.state().is_terminal(),
            entries => matches!(entries, [] | [Entry::HandedOver] | [Entry::Resumed(_), ..]),
        }
    }
}
