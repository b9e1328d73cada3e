//! Crashes for a unit test of an agent's steps.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use async_trait::async_trait;
use tokio::sync::{Mutex, mpsc};
use triwire_core::log::{Checkpoint, Entry, Position};
use triwire_core::{TaskPushNotificationConfig, TaskState};

use crate::store::{
    Activity, Append, Appended, Delivery, Detail, Head, MemoryStore, Page, Query, Scope, Selection, Snapshot, Store,
    StoreResult, TaskKey, Watch, Webhook, Work, Writer,
};

/// One store for each moment at which a run can crash: just before and just after each of its writes, and so of every
/// step's result. Play the same story on each. The last store's moment never comes, so that round has no crash.
///
/// Each crash is printed, and so shown if the test fails.
///
/// ```
/// use std::sync::Arc;
/// use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
/// use std::time::Duration;
///
/// use triwire_core::{AgentCard, SendMessageRequest, ServiceExt};
/// use triwire_server::{Handler, Turn, testing};
///
/// # #[tokio::main(flavor = "current_thread", start_paused = true)]
/// # async fn main() -> triwire_core::Result<()> {
/// for store in testing::crashes() {
///     let payments = Arc::new(AtomicU32::new(0));
///     let bank = payments.clone();
///     let agent = move |turn: Turn| {
///         let bank = bank.clone();
///         async move {
///             turn.sleep("cool off", Duration::from_secs(86_400)).await?;
///             turn.step("pay", async |_| Ok(bank.fetch_add(1, SeqCst))).at_most_once().await?;
///             Ok("Paid")
///         }
///     };
///     let handler = Handler::builder(AgentCard::new("Payer", "Pays"), agent).resumable().store(store).build();
///     handler.send_message(SendMessageRequest::new("pay")).await?;
///     assert!(payments.load(SeqCst) <= 1);
/// }
/// # Ok(()) }
/// ```
pub fn crashes() -> impl Iterator<Item = CrashingStore> {
    let mut last: Option<Arc<AtomicUsize>> = None;
    (1..).map_while(move |moment| {
        let passed = Arc::new(AtomicUsize::new(0));
        let has_crashed = last.replace(passed.clone()).is_none_or(|last| last.load(Ordering::SeqCst) >= moment - 1);
        let (offer, offered) = mpsc::unbounded_channel();
        has_crashed.then(|| CrashingStore { tasks: MemoryStore::new(), moment, passed, offer, offered: offered.into() })
    })
}

/// A memory store that ends one run as a crash would, and then offers its task as the next server's store would.
/// [`crashes`] makes these.
#[derive(Debug)]
pub struct CrashingStore {
    tasks: MemoryStore,
    moment: usize,
    /// How many moments have passed.
    passed: Arc<AtomicUsize>,
    offer: mpsc::UnboundedSender<Work>,
    offered: Mutex<mpsc::UnboundedReceiver<Work>>,
}

impl CrashingStore {
    async fn may_crash(&self, when: &str, append: &Append) -> StoreResult<()> {
        if self.passed.fetch_add(1, Ordering::SeqCst) + 1 != self.moment {
            return Ok(());
        }
        let steps = append.entries.iter().filter_map(|entry| match entry {
            Entry::Checkpoint(saved) => saved.key.strip_prefix(Checkpoint::STEP),
            _ => None,
        });
        println!("Crash {}: {when} a write with the steps {:?}", self.moment, Vec::from_iter(steps));
        // Until it first waits, a run is polled by its caller, who must not unwind with it.
        tokio::task::yield_now().await;
        let head = self.tasks.select(&append.key, Selection::STATUS).await?.head;
        if head.activity == Activity::Running {
            let _the_store_has_the_receiver = self.offer.send(Work::Resume(append.key.clone(), head));
        }
        // The agent shares this tokio task, so unwinding drops it on the spot. This prints no panic.
        std::panic::resume_unwind(Box::new("a simulated crash"))
    }
}

#[async_trait]
impl Store for CrashingStore {
    fn is_durable(&self) -> bool {
        true
    }

    fn keeps_clean_ups(&self) -> bool {
        true
    }

    fn takes_mail(&self) -> bool {
        true
    }

    async fn find(&self, id: &str) -> StoreResult<Option<TaskKey>> {
        self.tasks.find(id).await
    }

    fn begin(&self) {
        self.tasks.begin();
    }

    async fn append(&self, append: Append) -> StoreResult<Appended> {
        if !matches!(append.writer, Writer::Run(_)) {
            return self.tasks.append(append).await;
        }
        self.may_crash("before", &append).await?;
        let appended = self.tasks.append(append.clone()).await?;
        self.may_crash("after", &append).await?;
        Ok(appended)
    }

    async fn read(&self, key: &TaskKey, after: Position) -> StoreResult<Vec<Entry>> {
        self.tasks.read(key, after).await
    }

    async fn load(&self, key: &TaskKey, detail: Detail) -> StoreResult<Snapshot> {
        self.tasks.load(key, detail).await
    }

    async fn list(&self, scope: &Scope, query: &Query) -> StoreResult<Page> {
        self.tasks.list(scope, query).await
    }

    fn watch(&self, key: &TaskKey) -> Watch {
        self.tasks.watch(key)
    }

    async fn put_webhook(&self, key: &TaskKey, webhook: Webhook, limit: usize) -> StoreResult<()> {
        self.tasks.put_webhook(key, webhook, limit).await
    }

    async fn webhooks(&self, key: &TaskKey) -> StoreResult<Vec<TaskPushNotificationConfig>> {
        self.tasks.webhooks(key).await
    }

    async fn delete_webhook(&self, key: &TaskKey, id: &str) -> StoreResult<()> {
        self.tasks.delete_webhook(key, id).await
    }

    async fn claim(&self) -> StoreResult<Vec<Work>> {
        let mut offered = self.offered.lock().await;
        tokio::select! {
            Some(crashed) = offered.recv() => Ok(vec![crashed]),
            work = self.tasks.claim() => work,
        }
    }

    async fn advance_delivery(&self, delivery: &Delivery) -> StoreResult<Option<Webhook>> {
        self.tasks.advance_delivery(delivery).await
    }

    async fn signal(&self, key: &str, signal: Entry, keep: Duration) -> StoreResult<usize> {
        self.tasks.signal(key, signal, keep).await
    }

    async fn idle_tasks(&self, states: &[TaskState], before: i64, limit: usize) -> StoreResult<Vec<(TaskKey, Head)>> {
        self.tasks.idle_tasks(states, before, limit).await
    }

    async fn delete(&self, keys: &[TaskKey]) -> StoreResult<usize> {
        self.tasks.delete(keys).await
    }

    async fn count(&self) -> StoreResult<Vec<(TaskState, u64)>> {
        self.tasks.count().await
    }
}
