//! The entries that an agent has emitted and its run has yet to store.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::sync::Notify;
use triwire_core::Message;
use triwire_core::log::{Checkpoint, Entry};

use super::allowance::Allowance;
use crate::AgentError;

/// An agent waits for the store once this much is queued.
const QUEUED_BYTES: usize = 256 * 1024;
/// The agent shares a tokio task with the code that stores its entries, so one that never waits must yield this often.
const LONGEST_HOLD: Duration = Duration::from_millis(1);

const OVER: &str = "the turn is over";

pub(crate) struct Outbox {
    queue: Mutex<Queue>,
    filled: Notify,
    /// Entries were taken, or stored.
    emptied: Notify,
}

#[derive(Default)]
struct Queue {
    entries: Vec<Entry>,
    bytes: usize,
    held_since: Option<Instant>,
    allowance: Allowance,
    last_progress: Option<Message>,
    checkpoints: BTreeMap<String, Arc<Checkpoint>>,
    pushed: usize,
    #[cfg(feature = "steps")]
    whole_reports: usize,
    stored: usize,
    closed: bool,
    abandoned: bool,
    handed_over: bool,
}

impl Queue {
    fn push(&mut self, mut entry: Entry) -> Result<(), AgentError> {
        if self.closed {
            return Err(OVER.into());
        }
        // Other clients drop a chunk that appends to nothing.
        if let Entry::Artifact(change) = &mut entry {
            change.append &= self.allowance.has_artifact(&change.artifact.artifact_id);
        }
        let size = entry.size();
        self.allowance.take(&entry, size)?;
        match &entry {
            Entry::Status(change) if !change.status.state().is_settled() => {
                self.last_progress.clone_from(&change.status.message);
            }
            Entry::Checkpoint(saved) => {
                self.checkpoints.insert(saved.key.clone(), saved.clone());
            }
            Entry::HandedOver => self.handed_over = true,
            _ => {}
        }
        #[cfg(feature = "steps")]
        if is_whole_report(&entry) {
            self.whole_reports += 1;
        }
        self.pushed += 1;
        self.bytes += size;
        self.entries.push(entry);
        Ok(())
    }

    fn must_yield(&mut self) -> bool {
        let now = Instant::now();
        self.held_since.get_or_insert(now);
        self.held_since.take_if(|since| now - *since > LONGEST_HOLD).is_some()
    }
}

impl Outbox {
    pub(super) fn new(allowance: Allowance) -> Self {
        let queue = Queue { allowance, ..Queue::default() };
        Self { queue: Mutex::new(queue), filled: Notify::new(), emptied: Notify::new() }
    }

    pub(crate) async fn push(&self, entry: Entry) -> Result<(), AgentError> {
        let (full, must_yield) = {
            let mut queue = self.queue.lock();
            queue.push(entry)?;
            if queue.entries.len() == 1 {
                self.filled.notify_one();
            }
            ((queue.bytes >= QUEUED_BYTES).then(|| self.emptied.notified()), queue.must_yield())
        };
        match full {
            Some(emptied) => emptied.await,
            None if must_yield => tokio::task::yield_now().await,
            None => {}
        }
        Ok(())
    }

    /// Queues the entries that end the turn, or else `instead`, which no limit stops.
    pub(crate) fn finish(&self, entries: impl IntoIterator<Item = Entry>, instead: impl FnOnce(AgentError) -> Entry) {
        let mut queue = self.queue.lock();
        if queue.closed {
            return;
        }
        if let Err(error) = entries.into_iter().try_for_each(|entry| queue.push(entry)) {
            queue.entries.push(instead(error));
        }
        queue.closed = true;
        self.filled.notify_one();
    }

    /// Refuses all further entries and drops those that are queued, since none can be stored any more.
    pub(crate) fn abandon(&self) {
        let mut queue = self.queue.lock();
        queue.entries = Vec::new();
        queue.closed = true;
        queue.abandoned = true;
        self.emptied.notify_waiters();
    }

    /// Waits for entries and takes them all. `None` once the last have been taken.
    pub(crate) async fn take(&self) -> Option<Vec<Entry>> {
        loop {
            {
                let mut queue = self.queue.lock();
                if !queue.entries.is_empty() {
                    queue.bytes = 0;
                    queue.held_since = None;
                    self.emptied.notify_waiters();
                    return Some(std::mem::take(&mut queue.entries));
                }
                if queue.closed {
                    return None;
                }
            }
            self.filled.notified().await;
        }
    }

    /// Counts entries that were taken as stored.
    pub(crate) fn confirm(&self, count: usize) {
        self.queue.lock().stored += count;
        self.emptied.notify_waiters();
    }

    /// Waits until everything so far is stored.
    pub(crate) async fn stored(&self) -> Result<(), AgentError> {
        let pushed = self.queue.lock().pushed;
        self.stored_through(pushed).await
    }

    /// Waits until the first this many entries are stored.
    pub(crate) async fn stored_through(&self, pushed: usize) -> Result<(), AgentError> {
        loop {
            let changed = match &*self.queue.lock() {
                queue if queue.stored >= pushed => return Ok(()),
                queue if queue.abandoned => return Err(OVER.into()),
                _ => self.emptied.notified(),
            };
            changed.await;
        }
    }

    pub(crate) fn checkpoint(&self, key: &str) -> Option<Arc<Checkpoint>> {
        self.queue.lock().checkpoints.get(key).cloned()
    }

    pub(crate) fn is_handed_over(&self) -> bool {
        self.queue.lock().handed_over
    }

    pub(crate) fn last_progress(&self) -> Option<Message> {
        self.queue.lock().last_progress.clone()
    }
}

#[cfg(feature = "steps")]
impl Outbox {
    /// Queues entries for one append, however full the queue is. Gives the count of all entries so far.
    pub(crate) fn push_now(&self, entries: impl IntoIterator<Item = Entry>) -> Result<usize, AgentError> {
        let mut queue = self.queue.lock();
        if queue.entries.is_empty() {
            self.filled.notify_one();
        }
        entries.into_iter().try_for_each(|entry| queue.push(entry))?;
        Ok(queue.pushed)
    }

    /// The same, but it waits as [`Outbox::push`] does when the store falls behind.
    pub(crate) async fn push_together(&self, entries: Vec<Entry>) -> Result<(), AgentError> {
        let pushed = self.push_now(entries)?;
        let is_full = self.queue.lock().bytes >= QUEUED_BYTES;
        if is_full { self.stored_through(pushed).await } else { Ok(()) }
    }

    /// Keeps the next push from yielding for the sake of those before it.
    #[cfg(feature = "skills")]
    pub(crate) fn restart_hold(&self) {
        self.queue.lock().held_since = None;
    }

    pub(crate) fn has_stored(&self, pushed: usize) -> bool {
        self.queue.lock().stored >= pushed
    }

    pub(crate) fn is_drained(&self) -> bool {
        let queue = self.queue.lock();
        queue.stored >= queue.pushed
    }

    pub(crate) fn is_closed(&self) -> bool {
        self.queue.lock().closed
    }

    /// How many [whole reports](is_whole_report) it has taken.
    pub(crate) fn whole_reports(&self) -> usize {
        self.queue.lock().whole_reports
    }
}

/// Whether callers see this entry, and it is no chunk that more will follow.
#[cfg(feature = "steps")]
pub(super) fn is_whole_report(entry: &Entry) -> bool {
    matches!(entry, Entry::Status(_)) || matches!(entry, Entry::Artifact(change) if change.last_chunk)
}
