//! Waking the readers of a log. The log is the truth; this only says that it has grown.

use std::sync::{Arc, Weak};

use foldhash::HashMap;
use parking_lot::{Mutex, MutexGuard};
use tokio::sync::Notify;
use triwire_core::TaskState;
use triwire_core::log::{Entry, Position};

use super::{Activity, Head};

/// The tasks that this process watches. A store holds one, and publishes each new head to it after the commit.
#[derive(Clone, Debug, Default)]
pub struct Watchers(Arc<[Shard; SHARDS]>);

/// Each send comes here five times, so calls on different cores should seldom need the same lock.
const SHARDS: usize = 32;

/// Aligned so that no two share a line of the processor's cache.
#[derive(Debug, Default)]
#[repr(align(64))]
struct Shard(Mutex<Channels>);

type Channels = HashMap<Arc<str>, Weak<Channel>>;

/// Hears of appends to one task. It holds only the latest, so a watcher that never looks costs nothing.
#[derive(Clone, Debug)]
pub struct Watch(Arc<Channel>);

/// Used in place of tokio's `watch` channel, whose eight lists of waiters cost too much for a task with two watchers.
#[derive(Debug)]
struct Channel {
    id: Arc<str>,
    latest: Mutex<Latest>,
    changed: Notify,
    watchers: Watchers,
}

/// The entries of one append. A reader that keeps up finds here all that it needs, and never asks the store.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Tail {
    /// The position of the last entry.
    pub end: Position,
    /// The entries that lead up to it, or as many as are at hand.
    pub entries: Arc<[Entry]>,
}

impl Tail {
    /// These entries, of which the last is at `end`.
    #[inline]
    pub fn new(end: Position, entries: Arc<[Entry]>) -> Self {
        Self { end, entries }
    }

    /// The entries from a position to the end; `None` unless this has them all, and there are some.
    #[inline]
    pub fn after(&self, position: Position) -> Option<&[Entry]> {
        let wanted = usize::try_from(self.end.checked_sub(position)?).ok().filter(|&wanted| wanted > 0)?;
        self.entries.get(self.entries.len().checked_sub(wanted)?..)
    }
}

#[derive(Debug, Default)]
struct Latest {
    head: Head,
    entries: Arc<[Entry]>,
    /// The task's run cannot get its entries stored.
    stalled: bool,
}

impl Watchers {
    /// Starts to watch a task.
    pub fn watch(&self, id: &Arc<str>) -> Watch {
        let mut channels = self.channels(id);
        let slot = channels.entry(id.clone()).or_default();
        Watch(slot.upgrade().unwrap_or_else(|| {
            let channel = Arc::new(Channel {
                id: id.clone(),
                latest: Mutex::default(),
                changed: Notify::new(),
                watchers: self.clone(),
            });
            *slot = Arc::downgrade(&channel);
            channel
        }))
    }

    /// Tells a task's watchers of its head, and of as many of the entries just before it as are at hand. A head that is
    /// older than the last is ignored.
    pub fn publish(&self, id: &str, head: Head, entries: Arc<[Entry]>) {
        let channel = self.channels(id).get(id).and_then(Weak::upgrade);
        let Some(channel) = channel else { return };
        let mut latest = channel.latest.lock();
        if (head.position, head.epoch) > (latest.head.position, latest.head.epoch) {
            *latest = Latest { head, entries, stalled: false };
            drop(latest);
            channel.changed.notify_waiters();
        }
    }

    /// Tells a task's watchers that it is gone.
    pub fn publish_deletion(&self, id: &str) {
        self.publish(id, Head::new(Position::MAX, TaskState::Canceled, u64::MAX, 0, Activity::Idle), Arc::default());
    }

    /// Whether this task is being watched.
    pub fn is_watched(&self, id: &str) -> bool {
        self.channels(id).contains_key(id)
    }

    /// The ids of the tasks that are being watched.
    pub fn watched(&self) -> Vec<Arc<str>> {
        self.0.iter().flat_map(|shard| Vec::from_iter(shard.0.lock().keys().cloned())).collect()
    }

    /// Locks the shard of this task. The handler's ids end in random digits.
    fn channels(&self, id: &str) -> MutexGuard<'_, Channels> {
        let end = id.bytes().rev().take(2).fold(0, |sum, byte| sum * 7 + usize::from(byte));
        self.0[end % SHARDS].0.lock()
    }
}

impl Drop for Channel {
    fn drop(&mut self) {
        let mut channels = self.watchers.channels(&self.id);
        // A new watcher may have put its own channel here already.
        if channels.get(&self.id).is_some_and(|channel| channel.strong_count() == 0) {
            channels.remove(&self.id);
        }
    }
}

impl Watch {
    /// Waits for a published head that is wanted.
    pub async fn until(&self, wanted: impl Fn(&Head) -> bool) -> Head {
        self.wait_for(|latest| wanted(&latest.head)).await
    }

    /// The same, but gives `None` once the task's run reports that the store keeps failing.
    pub async fn until_unless_stalled(&self, wanted: impl Fn(&Head) -> bool) -> Option<Head> {
        let head = self.wait_for(|latest| latest.stalled || wanted(&latest.head)).await;
        wanted(&head).then_some(head)
    }

    /// The entries that were published last.
    #[inline]
    pub fn tail(&self) -> Tail {
        let latest = self.0.latest.lock();
        Tail { end: latest.head.position, entries: latest.entries.clone() }
    }

    /// Tells the task's watchers that its run cannot get its entries stored. The next head that is published ends this.
    pub fn report_stall(&self) {
        self.0.latest.lock().stalled = true;
        self.0.changed.notify_waiters();
    }

    async fn wait_for(&self, wanted: impl Fn(&Latest) -> bool) -> Head {
        // A reader that always finds a new head must still let other tasks run.
        tokio::task::coop::consume_budget().await;
        loop {
            // Made under the lock, so that no change falls between the look and the wait.
            let changed = match &*self.0.latest.lock() {
                latest if wanted(latest) => return latest.head,
                _ => self.0.changed.notified(),
            };
            changed.await;
        }
    }
}
