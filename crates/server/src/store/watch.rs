//! Waking the readers of a log. The log is the truth; this only says that it has grown.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use tokio::sync::watch;

use super::Head;

/// The tasks that this process watches. A store holds one, and publishes each new head to it after the commit.
#[derive(Clone, Debug, Default)]
pub struct Watchers(Arc<Mutex<HashMap<Arc<str>, Weak<Channel>>>>);

/// Hears of appends to one task. It holds only the latest head, so a watcher that never looks costs nothing.
#[derive(Clone, Debug)]
pub struct Watch {
    channel: Arc<Channel>,
    receiver: watch::Receiver<News>,
}

#[derive(Debug)]
struct Channel {
    id: Arc<str>,
    sender: watch::Sender<News>,
    watchers: Watchers,
}

#[derive(Clone, Copy, Debug, Default)]
struct News {
    head: Head,
    /// The task's run cannot get its entries stored.
    stalled: bool,
}

impl Watchers {
    /// Starts to watch a task.
    pub fn watch(&self, id: &Arc<str>) -> Watch {
        let mut channels = self.0.lock();
        let slot = channels.entry(id.clone()).or_default();
        let channel = slot.upgrade().unwrap_or_else(|| {
            let channel =
                Arc::new(Channel { id: id.clone(), sender: watch::Sender::default(), watchers: self.clone() });
            *slot = Arc::downgrade(&channel);
            channel
        });
        Watch { receiver: channel.sender.subscribe(), channel }
    }

    /// Tells a task's watchers of its head. One that is older than the last is ignored.
    pub fn publish(&self, id: &str, head: Head) {
        let channel = self.0.lock().get(id).and_then(Weak::upgrade);
        let Some(channel) = channel else { return };
        channel.sender.send_if_modified(|news| {
            let newer = (head.position, head.epoch) > (news.head.position, news.head.epoch);
            if newer {
                *news = News { head, stalled: false };
            }
            newer
        });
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
    pub async fn until(&mut self, wanted: impl Fn(&Head) -> bool) -> Head {
        self.news(|news| wanted(&news.head)).await.head
    }

    /// The same, but gives `None` once the task's run reports that the store keeps failing.
    pub(crate) async fn until_unless_stalled(&mut self, wanted: impl Fn(&Head) -> bool) -> Option<Head> {
        Some(self.news(|news| news.stalled || wanted(&news.head)).await.head).filter(wanted)
    }

    pub(crate) fn report_stall(&self) {
        self.channel.sender.send_modify(|news| news.stalled = true);
    }

    async fn news(&mut self, wanted: impl Fn(&News) -> bool) -> News {
        *self.receiver.wait_for(wanted).await.expect("a watch keeps its own sender alive")
    }
}
