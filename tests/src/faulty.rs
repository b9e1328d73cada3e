//! The tests' one implementation of [`Store`].

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::Duration;

use parking_lot::Mutex;
use triwire::log::{Checkpoint, Entry, Position};
use triwire::store::{
    Admission, Append, Appended, Delivery, Detail, Head, Histogram, Page, Query, Room, Scope, Selection, Snapshot,
    StoreError, StoreResult, TaskKey, Watch, Watchers, Webhook, Work, Writer,
};
use triwire::{Store, TaskPushNotificationConfig, TaskState, async_trait};

use crate::Gate;

type Forgets = Box<dyn Fn(&Checkpoint) -> bool + Send + Sync>;

/// Another store, with a switch that makes it fail.
pub struct FaultyStore {
    inner: Arc<dyn Store>,
    failing: AtomicBool,
    failures: AtomicUsize,
    durable: bool,
    after_end: Mutex<Option<Gate>>,
    told_early: Option<Watchers>,
    forgets: Option<Forgets>,
}

impl FaultyStore {
    /// What it fails with. No caller should ever read this.
    pub const CAUSE: &str = "cannot write /var/lib/ann/tasks.db";

    /// It works, to begin with.
    pub fn new(inner: Arc<dyn Store>) -> Self {
        let (failing, failures) = (AtomicBool::new(false), AtomicUsize::new(0));
        Self {
            durable: inner.is_durable(),
            inner,
            failing,
            failures,
            after_end: Mutex::default(),
            told_early: None,
            forgets: None,
        }
    }

    /// It claims to outlive the process, as a memory store does when a test hands it from one handler to the next.
    #[must_use]
    pub fn durable(self) -> Self {
        Self { durable: true, ..self }
    }

    /// It breaks the one rule: watchers hear of a run's entries a moment before those are stored.
    #[must_use]
    pub fn showing_early(self) -> Self {
        Self { told_early: Some(Watchers::default()), ..self }
    }

    /// It hides these checkpoints from each run.
    #[must_use]
    pub fn forgetting(self, forgets: impl Fn(&Checkpoint) -> bool + Send + Sync + 'static) -> Self {
        Self { forgets: Some(Box::new(forgets)), ..self }
    }

    fn forget(&self, mut snapshot: Snapshot) -> Snapshot {
        if let Some(forgets) = &self.forgets {
            snapshot.run_state.checkpoints.retain(|_, saved| !forgets(saved));
        }
        snapshot
    }

    /// Makes every call fail from now on, or work again.
    pub fn set_failing(&self, failing: bool) {
        self.failing.store(failing, Ordering::SeqCst);
    }

    /// The next append that ends a task is stored, and gives no answer until the gate opens.
    pub fn stall_after_next_end(&self) -> Gate {
        self.after_end.lock().insert(Gate::new()).clone()
    }

    /// How many calls it has failed.
    pub fn failures(&self) -> usize {
        self.failures.load(Ordering::SeqCst)
    }

    fn working(&self) -> StoreResult<&dyn Store> {
        if !self.failing.load(Ordering::SeqCst) {
            return Ok(&*self.inner);
        }
        self.failures.fetch_add(1, Ordering::SeqCst);
        Err(StoreError::failed(Self::CAUSE))
    }
}

#[async_trait]
impl Store for FaultyStore {
    fn is_durable(&self) -> bool {
        self.durable
    }

    fn keeps_clean_ups(&self) -> bool {
        self.inner.keeps_clean_ups()
    }

    fn takes_mail(&self) -> bool {
        self.inner.takes_mail()
    }

    async fn find(&self, id: &str) -> StoreResult<Option<TaskKey>> {
        self.working()?.find(id).await
    }

    fn begin(&self) {
        self.inner.begin();
    }

    fn limit_claims(&self, room: Room) {
        self.inner.limit_claims(room);
    }

    fn drain(&self) {
        if let Ok(store) = self.working() {
            store.drain();
        }
    }

    async fn end(&self) {
        if let Ok(store) = self.working() {
            store.end().await;
        }
    }

    async fn append(&self, append: Append) -> StoreResult<Appended> {
        let Some(watchers) = &self.told_early else {
            let appended = self.working()?.append(append).await?;
            let ends = matches!(appended, Appended::Stored(head) if head.state.is_terminal());
            let stall = self.after_end.lock().take_if(|_| ends);
            if let Some(gate) = stall {
                gate.cancelled().await;
            }
            return Ok(appended);
        };
        if let Writer::Run(seen) = append.writer
            && let Admission::Write(head) = append.admit(Some(seen))?
        {
            watchers.publish(&append.key.id, head, append.entries.clone());
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
        let appended = self.inner.append(append.clone()).await?;
        if let Appended::Stored(head) = appended {
            watchers.publish(&append.key.id, head, append.entries);
        }
        Ok(appended)
    }

    async fn read(&self, key: &TaskKey, after: Position) -> StoreResult<Vec<Entry>> {
        self.working()?.read(key, after).await
    }

    async fn load(&self, key: &TaskKey, detail: Detail) -> StoreResult<Snapshot> {
        Ok(self.forget(self.working()?.load(key, detail).await?))
    }

    async fn select(&self, key: &TaskKey, selection: Selection) -> StoreResult<Snapshot> {
        Ok(self.forget(self.working()?.select(key, selection).await?))
    }

    async fn list(&self, scope: &Scope, query: &Query) -> StoreResult<Page> {
        self.working()?.list(scope, query).await
    }

    fn watch(&self, key: &TaskKey) -> Watch {
        self.told_early.as_ref().map_or_else(|| self.inner.watch(key), |watchers| watchers.watch(&key.id))
    }

    async fn put_webhook(&self, key: &TaskKey, webhook: Webhook, limit: usize) -> StoreResult<()> {
        self.working()?.put_webhook(key, webhook, limit).await
    }

    async fn webhooks(&self, key: &TaskKey) -> StoreResult<Vec<TaskPushNotificationConfig>> {
        self.working()?.webhooks(key).await
    }

    async fn delete_webhook(&self, key: &TaskKey, id: &str) -> StoreResult<()> {
        self.working()?.delete_webhook(key, id).await
    }

    async fn claim(&self) -> StoreResult<Vec<Work>> {
        self.working()?.claim().await
    }

    async fn advance_delivery(&self, delivery: &Delivery) -> StoreResult<Option<Webhook>> {
        self.working()?.advance_delivery(delivery).await
    }

    async fn signal(&self, key: &str, signal: Entry, keep: Duration) -> StoreResult<usize> {
        self.working()?.signal(key, signal, keep).await
    }

    async fn idle_tasks(&self, states: &[TaskState], before: i64, limit: usize) -> StoreResult<Vec<(TaskKey, Head)>> {
        self.working()?.idle_tasks(states, before, limit).await
    }

    async fn delete(&self, keys: &[TaskKey]) -> StoreResult<usize> {
        self.working()?.delete(keys).await
    }

    async fn count(&self) -> StoreResult<Vec<(TaskState, u64)>> {
        self.working()?.count().await
    }

    fn operable(&self) -> Option<&dyn triwire::store::operator::Operable> {
        self.inner.operable()
    }

    fn commit_times(&self) -> Option<&Histogram> {
        self.inner.commit_times()
    }
}

impl fmt::Debug for FaultyStore {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("FaultyStore").field("failing", &self.failing).finish_non_exhaustive()
    }
}
