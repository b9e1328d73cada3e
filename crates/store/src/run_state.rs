//! What the private entries of a log add up to.

use std::collections::BTreeMap;
use std::sync::Arc;

use triwire_core::Task;
use triwire_core::log::{Checkpoint, Entry, Origin, Resumption, Wait};

/// What ended a wait.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Wake {
    /// A signal, as from `Handler::signal`, with its value.
    Signal(serde_json::Value),
    /// The deadline.
    Deadline,
}

/// What a run needs to know of its task beyond the [`Task`] itself: the fold of the log's private entries.
/// [`Snapshot::fold`](crate::Snapshot::fold) makes it, and a store need not look inside.
///
/// All but the checkpoints and the inbox is about the latest turn.
#[doc(hidden)] // Only the handler looks inside.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct RunState {
    /// The latest checkpoint under each key, from any turn.
    pub checkpoints: BTreeMap<String, Arc<Checkpoint>>,
    /// The messages that came while the task worked or waited, in order.
    pub inbox: Vec<Arc<Checkpoint>>,
    /// The index in the task's history of the message that began the turn.
    pub message_index: usize,
    /// What came beside that message, if it was stored.
    pub origin: Option<Arc<Origin>>,
    /// The latest wait, which may have ended.
    pub wait: Option<Box<Wait>>,
    /// How many waits it has had that were not of steps.
    pub waits: u32,
    /// What ended the latest wait that was not one of steps.
    pub wake: Option<Wake>,
    /// Why the latest run began, unless it is the turn's first.
    pub resumed: Option<Resumption>,
    /// A stopping server has handed the task over, and no run has taken it yet.
    pub handed_over: bool,
    /// How many runs were resumed after a crash since the latest wait, or the latest step that finished.
    pub crashes: u32,
    /// The turn is still in its agent's queue.
    pub queued: bool,
}

impl RunState {
    /// The key of the checkpoint that holds [`RunState::queued`].
    pub const QUEUED_KEY: &str = "triwire/queued";

    /// The entry that sets [`RunState::queued`].
    pub fn queued_entry(queued: bool) -> Entry {
        Entry::Checkpoint(Arc::new(Checkpoint::new(Self::QUEUED_KEY, queued)))
    }

    /// About how many bytes of memory its checkpoints take.
    pub fn size(&self) -> usize {
        self.checkpoints.values().chain(&self.inbox).map(|saved| Entry::Checkpoint(saved.clone()).size()).sum()
    }

    /// Applies the next entry. `task` is as that entry left it.
    pub(crate) fn apply(&mut self, entry: &Entry, task: &Task) {
        match entry {
            Entry::Received(_) => {
                let checkpoints = std::mem::take(&mut self.checkpoints);
                let inbox = std::mem::take(&mut self.inbox);
                *self = Self { checkpoints, inbox, message_index: task.history.len() - 1, ..Self::default() };
            }
            Entry::Checkpoint(saved) if saved.key == Self::QUEUED_KEY => {
                self.queued = saved.value.as_bool() == Some(true)
            }
            Entry::Checkpoint(saved) if saved.key == Checkpoint::INBOX => self.inbox.push(saved.clone()),
            Entry::Checkpoint(saved) => {
                if saved.step_order().is_some() {
                    self.crashes = 0;
                }
                self.checkpoints.insert(saved.key.clone(), saved.clone());
            }
            Entry::Origin(origin) => self.origin = Some(origin.clone()),
            Entry::Waiting(wait) => {
                // Mail that wakes nothing is followed by the same wait again.
                self.waits += u32::from(!wait.is_of_steps() && self.wait.as_ref() != Some(wait));
                self.wait = Some(wait.clone());
                self.set_wake(None);
                self.crashes = 0;
            }
            Entry::Signal(value) => self.set_wake(Some(Wake::Signal(value.0.clone()))),
            Entry::HandedOver => self.handed_over = true,
            Entry::Resumed(why) => {
                self.resumed = Some(*why);
                self.handed_over = false;
                self.crashes += u32::from(*why == Resumption::Crash);
                if *why == Resumption::Deadline {
                    self.set_wake(Some(Wake::Deadline));
                }
            }
            _ => {}
        }
    }

    /// Whether the latest wait is one that steps began.
    pub fn waits_for_steps(&self) -> bool {
        self.wait.as_ref().is_some_and(|wait| wait.is_of_steps())
    }

    /// A run that steps have suspended begins again from the top, and must find the wake that it found before.
    fn set_wake(&mut self, wake: Option<Wake>) {
        if !self.waits_for_steps() {
            self.wake = wake;
        }
    }
}
