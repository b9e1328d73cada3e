//! Waking the readers of a log. The log is the truth; this only says that it has grown.

use std::sync::{Arc, Weak};

use foldhash::HashMap;
use parking_lot::Mutex;
use tokio::sync::Notify;
use triwire_core::TaskState;
use triwire_core::log::{Entry, Position};

use super::{Activity, Head};

/// The tasks that this process watches. A store holds one, and publishes each new head to it after the commit.
#[derive(Clone, Debug, Default)]
pub struct Watchers(Arc<Mutex<HashMap<Arc<str>, Weak<Channel>>>>);

/// Hears of appends to one task. It holds only the latest, so a watcher that never looks costs nothing.
#[derive(Clone, Debug)]
pub struct Watch(Arc<Channel>);

/// tokio's own `watch` has eight lists of waiters, which costs more than all else here for a task with two.
#[derive(Debug)]
struct Channel {
    id: Arc<str>,
    news: Mutex<News>,
    changed: Notify,
    watchers: Watchers,
}

/// The entries of one append. A reader that keeps up finds here all that it needs, and never asks the store.
#[derive(Clone, Debug, Default)]
pub(crate) struct Tail {
    pub(crate) end: Position,
    pub(crate) entries: Arc<[Entry]>,
}

impl Tail {
    /// The entries from a position to the end; `None` unless this has them all, and there are some.
    pub(crate) fn after(&self, position: Position) -> Option<&[Entry]> {
        let wanted = usize::try_from(self.end.checked_sub(position)?).ok().filter(|&wanted| wanted > 0)?;
        self.entries.get(self.entries.len().checked_sub(wanted)?..)
    }
}

#[derive(Debug, Default)]
struct News {
    head: Head,
    entries: Arc<[Entry]>,
    /// The task's run cannot get its entries stored.
    stalled: bool,
}

impl Watchers {
    /// Starts to watch a task.
    pub fn watch(&self, id: &Arc<str>) -> Watch {
        let mut channels = self.0.lock();
        let slot = channels.entry(id.clone()).or_default();
        Watch(slot.upgrade().unwrap_or_else(|| {
            let (news, changed) = Default::default();
            let channel = Arc::new(Channel { id: id.clone(), news, changed, watchers: self.clone() });
            *slot = Arc::downgrade(&channel);
            channel
        }))
    }

    /// Tells a task's watchers of its head, and of as many of the entries just before it as are at hand. A head that is
    /// older than the last is ignored.
    pub fn publish(&self, id: &str, head: Head, entries: Arc<[Entry]>) {
        let channel = self.0.lock().get(id).and_then(Weak::upgrade);
        let Some(channel) = channel else { return };
        let mut news = channel.news.lock();
        if (head.position, head.epoch) > (news.head.position, news.head.epoch) {
            *news = News { head, entries, stalled: false };
            drop(news);
            channel.changed.notify_waiters();
        }
    }

    /// Tells a task's watchers that it is gone.
    pub fn publish_deletion(&self, id: &str) {
        self.publish(id, Head::new(Position::MAX, TaskState::Canceled, u64::MAX, 0, Activity::Idle), Arc::default());
    }

    /// Whether this task is being watched.
    pub fn is_watched(&self, id: &str) -> bool {
        self.0.lock().contains_key(id)
    }

    /// The ids of the tasks that are being watched.
    pub fn watched(&self) -> Vec<Arc<str>> {
        self.0.lock().keys().cloned().collect()
    }
}

impl Drop for Channel {
    fn drop(&mut self) {
        let mut channels = self.watchers.0.lock();
        // A new watcher may have put its own channel here already.
        if channels.get(&self.id).is_some_and(|channel| channel.strong_count() == 0) {
            channels.remove(&self.id);
        }
    }
}

impl Watch {
    /// Waits for a published head that is wanted.
    pub async fn until(&self, wanted: impl Fn(&Head) -> bool) -> Head {
        self.news(|news| wanted(&news.head)).await
    }

    /// The same, but gives `None` once the task's run reports that the store keeps failing.
    pub(crate) async fn until_unless_stalled(&self, wanted: impl Fn(&Head) -> bool) -> Option<Head> {
        Some(self.news(|news| news.stalled || wanted(&news.head)).await).filter(wanted)
    }

    pub(crate) fn tail(&self) -> Tail {
        let news = self.0.news.lock();
        Tail { end: news.head.position, entries: news.entries.clone() }
    }

    pub(crate) fn report_stall(&self) {
        self.0.news.lock().stalled = true;
        self.0.changed.notify_waiters();
    }

    async fn news(&self, wanted: impl Fn(&News) -> bool) -> Head {
        // A reader that always finds news must still let other tasks run.
        tokio::task::coop::consume_budget().await;
        loop {
            // Made under the lock, so that no change falls between the look and the wait.
            let changed = match &*self.0.news.lock() {
                news if wanted(news) => return news.head,
                _ => self.0.changed.notified(),
            };
            changed.await;
        }
    }
}
