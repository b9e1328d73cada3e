//! One store, and the handlers that come and go on it.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::sleep;
use triwire::log::Entry;
use triwire::store::{Detail, Query, Scope, TaskKey};
use triwire::{
    AgentCard, AgentError, BoxFuture, CallContext, Client, Handler, MemoryStore, Outcome, Reply, Request, Result,
    Service, Store, Task, Turn,
};
use triwire_tests::FaultyStore;

const WAIT: Duration = Duration::from_secs(3);

/// Asks, waits, or counts up to the number in its message, one letter at a time.
async fn scripted(turn: Turn) -> Result<Outcome, AgentError> {
    let count = match &*turn.text() {
        "ask" => return Ok(Outcome::input_required("How many?")),
        "wait" if turn.wake().is_none() => return Ok(Outcome::waiting(&turn.task().id, WAIT)),
        other => other.parse().unwrap_or(2),
    };
    let (stored, mut chunks) =
        (turn.task().artifacts.first().map_or(0, |done| done.text().len()), turn.more_chunks("letters"));
    assert!(turn.restore::<usize>("sent")?.is_none_or(|saved| saved <= stored));
    for index in stored..count {
        chunks.send(char::from(b'A' + index as u8).to_string()).await?;
        if index % 3 == 0 {
            turn.checkpoint("sent", &(index + 1)).await?;
        }
        sleep(Duration::from_millis(200)).await;
    }
    Ok(Outcome::completed())
}

#[derive(Clone)]
pub(super) struct World {
    store: Arc<MemoryStore>,
    life: Arc<Mutex<(Handler, Arc<FaultyStore>)>>,
}

fn live(store: &Arc<MemoryStore>) -> (Handler, Arc<FaultyStore>) {
    let store = Arc::new(FaultyStore::new(store.clone()).durable());
    let handler = Handler::builder(AgentCard::new("Model", "Follows scripts"), scripted).resumable();
    (handler.lifetimes(|lifetimes| lifetimes.resume_attempts = 1).shared_store(store.clone()).build(), store)
}

impl World {
    pub(super) fn start() -> Self {
        let store = Arc::new(MemoryStore::new());
        Self { life: Arc::new(Mutex::new(live(&store))), store }
    }

    pub(super) fn client(&self) -> Client {
        Client::new(self.clone()).with_unsafe_resending().with_patience(Duration::from_secs(3600))
    }

    pub(super) fn handler(&self) -> Handler {
        self.life.lock().0.clone()
    }

    pub(super) fn set_failing(&self, failing: bool) {
        self.life.lock().1.set_failing(failing);
    }

    pub(super) async fn restart(&self, crash: bool) {
        self.set_failing(crash);
        self.handler().shutdown(Duration::ZERO).await;
        self.set_failing(true);
        *self.life.lock() = live(&self.store);
    }

    /// Newest first.
    pub(super) async fn task_ids(&self) -> Vec<String> {
        self.tasks().await.into_iter().map(|task| task.id).collect()
    }

    /// Every task must settle by itself. Those that pause are then canceled.
    pub(super) async fn let_all_end(&self) {
        sleep(Duration::from_secs(120)).await;
        for task in self.tasks().await {
            assert!(task.state().is_settled(), "stuck: {task:?}");
            if task.state().is_paused() {
                self.client().cancel_task(&task.id).await.unwrap();
            }
        }
    }

    pub(super) async fn logs(&self) -> BTreeMap<String, Vec<Entry>> {
        let mut logs = BTreeMap::new();
        for id in self.task_ids().await {
            logs.insert(id.clone(), self.store.read(&TaskKey::new(Scope::default(), &id), 0).await.unwrap());
        }
        logs
    }

    async fn tasks(&self) -> Vec<Task> {
        self.store.list(&Scope::default(), &Query::new(1000, Detail::WithoutArtifacts)).await.unwrap().tasks
    }
}

/// Calls go to whichever handler is the latest.
impl Service for World {
    fn call(&self, context: CallContext, request: Request) -> BoxFuture<'_, Result<Reply>> {
        let handler = self.handler();
        Box::pin(async move { handler.call(context, request).await })
    }
}
