//! The store that keeps everything in this process.

mod index;
mod log;
#[cfg(feature = "operator")]
mod operator;
mod record;
mod sealed;
mod tasks;
mod waits;

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use parking_lot::Mutex;
use record::View;
use tasks::Tasks;
use tokio::sync::{Notify, Semaphore};
use triwire_core::log::{Entry, Position};
use triwire_core::{Task, TaskPushNotificationConfig, TaskState};

use super::{
    Append, Appended, Delivery, Detail, HEAVY_BYTES, Head, Page, Query, Scope, Selection, Snapshot, Store, StoreError,
    StoreResult, TaskKey, Watch, Watchers, Webhook, Work,
};
use crate::backlog::Mark;

/// How many copies past [`HEAVY_BYTES`] run at once.
const LONG_COPIES: usize = 2;

/// Keeps tasks in memory, up to a limit. The oldest finished tasks leave first; when none can, new messages are refused
/// with a retryable error. Runs that have begun go on, and fail only if the store would hold twice its limit.
#[derive(Debug)]
pub struct MemoryStore {
    tasks: Mutex<Tasks>,
    watchers: Watchers,
    work_is_due: Notify,
    long_copies: Arc<Semaphore>,
}

impl MemoryStore {
    /// The default limit: 256 MiB.
    pub const DEFAULT_BYTES: usize = 256 << 20;

    /// A store with the default limit.
    pub fn new() -> Self {
        Self::with_limit(Self::DEFAULT_BYTES)
    }

    /// A store that holds about this many bytes.
    pub fn with_limit(bytes: usize) -> Self {
        let watchers = Watchers::default();
        Self {
            tasks: Mutex::new(Tasks::new(bytes, watchers.clone())),
            watchers,
            work_is_due: Notify::new(),
            long_copies: Arc::new(Semaphore::new(LONG_COPIES)),
        }
    }

    /// About how many bytes the store holds.
    pub fn used_bytes(&self) -> usize {
        self.tasks.lock().used()
    }

    /// Gives the task a new snapshot and packs its chunks, if that is due.
    async fn compact(&self, key: &TaskKey) -> StoreResult<()> {
        let Some(view) = self.tasks.lock().get(key)?.view_if_stale() else { return Ok(()) };
        let compacted = self.copying(view.bytes, move || view.compact()).await?;
        let _old_entries = self.tasks.lock().change(key, |record| record.replace(compacted))?;
        Ok(())
    }

    /// Does work that copies about this many bytes. If they are many, it waits its turn, and uses another thread.
    async fn copying<T: Send + 'static>(
        &self,
        bytes: usize,
        work: impl FnOnce() -> StoreResult<T> + Send + 'static,
    ) -> StoreResult<T> {
        if bytes < HEAVY_BYTES {
            return work();
        }
        let turn = self.long_copies.clone().acquire_owned().await;
        let copying = tokio::task::spawn_blocking(move || {
            let _turn = turn;
            work()
        });
        copying.await.map_err(StoreError::failed)?
    }
}

fn page(views: &[View], query: &Query) -> StoreResult<Vec<Task>> {
    let mut tasks = Vec::with_capacity(views.len());
    let mut bytes = 0;
    for view in views {
        let task = view.fold(query.selection())?.task;
        bytes += task.size();
        if bytes > query.most_bytes && !tasks.is_empty() {
            break;
        }
        tasks.push(task);
    }
    Ok(tasks)
}

impl Default for MemoryStore {
    fn default() -> Self {
        Self::new()
    }
}

#[async_trait]
impl Store for MemoryStore {
    fn is_durable(&self) -> bool {
        false
    }

    fn keeps_clean_ups(&self) -> bool {
        true
    }

    fn takes_mail(&self) -> bool {
        true
    }

    async fn find(&self, id: &str) -> StoreResult<Option<TaskKey>> {
        Ok(self.tasks.lock().find(id))
    }

    fn begin(&self) {
        self.tasks.lock().offer_all_again();
    }

    async fn append(&self, append: Append) -> StoreResult<Appended> {
        let appended = {
            let mut tasks = self.tasks.lock();
            let appended = tasks.append(&append)?;
            if tasks.has_work() || append.wait().is_some() {
                self.work_is_due.notify_one();
            }
            appended
        };
        if let Appended::Stored(head) = appended {
            self.watchers.publish(&append.key.id, head, append.entries.clone());
            if Mark::may_be_stale(&append, head) {
                let _the_task_may_have_left = Box::pin(self.compact(&append.key)).await;
            }
        }
        Ok(appended)
    }

    async fn read(&self, key: &TaskKey, after: Position) -> StoreResult<Vec<Entry>> {
        let excerpt = self.tasks.lock().get(key)?.excerpt(after);
        Ok(excerpt.entries())
    }

    async fn load(&self, key: &TaskKey, detail: Detail) -> StoreResult<Snapshot> {
        self.select(key, detail.into()).await
    }

    async fn select(&self, key: &TaskKey, selection: Selection) -> StoreResult<Snapshot> {
        let view = self.tasks.lock().get(key)?.view();
        self.copying(view.bytes(), move || view.fold(selection)).await
    }

    async fn list(&self, scope: &Scope, query: &Query) -> StoreResult<Page> {
        let (views, found, total) = self.tasks.lock().list(scope, query);
        let query = query.clone();
        let tasks = self.copying(views.iter().map(View::bytes).sum(), move || page(&views, &query)).await?;
        let more = found > tasks.len();
        Ok(Page::new(tasks, more, total))
    }

    fn watch(&self, key: &TaskKey) -> Watch {
        self.watchers.watch(&key.id)
    }

    async fn put_webhook(&self, key: &TaskKey, webhook: Webhook, limit: usize) -> StoreResult<()> {
        self.tasks.lock().put_webhook(key, webhook, limit)
    }

    async fn webhooks(&self, key: &TaskKey) -> StoreResult<Vec<TaskPushNotificationConfig>> {
        Ok(self.tasks.lock().get(key)?.webhooks.iter().map(|hook| hook.webhook.config.clone()).collect())
    }

    async fn delete_webhook(&self, key: &TaskKey, id: &str) -> StoreResult<()> {
        self.tasks.lock().change(key, |record| record.webhooks.retain(|hook| hook.webhook.config.id != id))
    }

    async fn claim(&self) -> StoreResult<Vec<Work>> {
        loop {
            let (work, deadline) = self.tasks.lock().take_work();
            if !work.is_empty() {
                return Ok(work);
            }
            match deadline {
                Some(deadline) => {
                    let _woken_or_due = tokio::time::timeout_at(deadline, self.work_is_due.notified()).await;
                }
                None => self.work_is_due.notified().await,
            }
        }
    }

    async fn advance_delivery(&self, delivery: &Delivery) -> StoreResult<Option<Webhook>> {
        Ok(self.tasks.lock().change(&delivery.key, |record| record.advance(delivery)).unwrap_or_default())
    }

    async fn signal(&self, key: &str, signal: Entry, keep: Duration) -> StoreResult<usize> {
        let woken = self.tasks.lock().signal(key, &signal, keep)?;
        self.work_is_due.notify_one();
        Ok(woken)
    }

    async fn idle_tasks(&self, states: &[TaskState], before: i64, limit: usize) -> StoreResult<Vec<(TaskKey, Head)>> {
        Ok(self.tasks.lock().idle(states, before, limit))
    }

    async fn delete(&self, keys: &[TaskKey]) -> StoreResult<usize> {
        Ok(self.tasks.lock().delete(keys))
    }

    async fn count(&self) -> StoreResult<Vec<(TaskState, u64)>> {
        Ok(self.tasks.lock().count())
    }

    #[cfg(feature = "operator")]
    fn operable(&self) -> Option<&dyn crate::operator::Operable> {
        Some(self)
    }
}
