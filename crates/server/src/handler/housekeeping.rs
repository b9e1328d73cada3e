//! How long things last, and removing them.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::sleep;
use tokio_util::sync::CancellationToken;
use triwire_core::log::Entry;
use triwire_core::{Caller, Message, Result, TaskState, Timestamp};

use super::{Handler, Operations, background};
use crate::agent::RequestDetails;
use crate::errors::ForCaller;
use crate::store::{Append, Appended, Detail, Head, Query, Selection, StoreError, StoreResult, TaskKey, Writer};

/// Tasks are removed this many at a time, so that other writes are not held up.
const BATCH: usize = 100;

/// How long tasks, runs and signals last.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Lifetimes {
    /// A task is deleted this long after it ended, once its webhooks are done: never.
    pub finished: Option<Duration>,
    /// A task is canceled when its question has had no answer for this long: never.
    pub paused: Option<Duration>,
    /// A task fails when one run takes longer than this: never.
    pub run: Option<Duration>,
    /// How long a signal that no task waits for is kept for one that will: 1 day.
    pub early_signal: Duration,
    /// How often one turn is resumed after a crash before its task fails: 5 times.
    pub resume_attempts: u32,
}

impl Default for Lifetimes {
    fn default() -> Self {
        Self { finished: None, paused: None, run: None, early_signal: Duration::from_secs(86_400), resume_attempts: 5 }
    }
}

impl Handler {
    /// Deletes one of this caller's tasks, with its webhooks and the memory of its messages. A run is canceled, and
    /// streams end with an error. The tenant is empty for none.
    pub async fn delete_task(&self, tenant: &str, caller: Option<&Caller>, id: &str) -> Result<()> {
        let key = TaskKey::new(self.operations.access.scope(tenant, caller), id);
        match self.operations.storage.delete(&[key]).await.map_err(|error| error.for_caller(id))? {
            0 => Err(StoreError::NotFound.for_caller(id)),
            _ => Ok(()),
        }
    }

    /// Deletes all of this caller's tasks in every tenant, and gives their number. Where callers share an
    /// [`owner`](super::HandlerBuilder::owner), those are all of that owner's.
    pub async fn delete_tasks_of(&self, caller: Option<&Caller>) -> Result<usize> {
        let store = &self.operations.storage.store;
        let mut query = Query::new(BATCH, Detail::WithoutArtifacts);
        query.history = 0;
        let mut deleted = 0;
        for tenant in self.tenants().iter().map(String::as_str).chain([""]) {
            let scope = self.operations.access.scope(tenant, caller);
            loop {
                let page = store.list(&scope, &query).await;
                let tasks = page.map_err(|error| error.for_caller(""))?.tasks;
                if tasks.is_empty() {
                    break;
                }
                let keys: Vec<TaskKey> = tasks.iter().map(|task| TaskKey::new(scope.clone(), &task.id)).collect();
                deleted += self.operations.storage.delete(&keys).await.map_err(|error| error.for_caller(""))?;
            }
        }
        Ok(deleted)
    }
}

pub(super) async fn sweep(operations: Arc<Operations>, stop: CancellationToken) {
    let Lifetimes { finished, paused, .. } = operations.lifetimes;
    let Some(shortest) = finished.into_iter().chain(paused).min() else { return };
    let period = (shortest / 4).clamp(Duration::from_millis(50), Duration::from_secs(60));
    let sweeping = async {
        loop {
            sleep(period).await;
            if let Err(cause) = operations.sweep_once().await {
                tracing::error!(%cause, "the store failed; old tasks stay for now");
            }
        }
    };
    stop.run_until_cancelled(sweeping).await;
}

impl Operations {
    async fn sweep_once(self: &Arc<Self>) -> StoreResult<()> {
        use TaskState::{AuthRequired, Canceled, Completed, Failed, InputRequired, Rejected};
        while let Some(old) = self.idle_for(self.lifetimes.finished, &[Completed, Failed, Canceled, Rejected]).await? {
            self.storage.delete(&Vec::from_iter(old.into_iter().map(|(key, _)| key))).await?;
        }
        while let Some(old) = self.idle_for(self.lifetimes.paused, &[InputRequired, AuthRequired]).await? {
            // Not `try_join_all`: an expiry that is dropped halfway might be stored and never cleaned up after.
            let expired = futures_util::future::join_all(old.into_iter().map(|(key, head)| self.expire(key, head)));
            expired.await.into_iter().collect::<StoreResult<()>>()?;
        }
        Ok(())
    }

    async fn idle_for(&self, age: Option<Duration>, states: &[TaskState]) -> StoreResult<Option<Vec<(TaskKey, Head)>>> {
        let Some(age) = age else { return Ok(None) };
        let before = Timestamp::now().unix_millis().saturating_sub(age.as_millis().try_into().unwrap_or(i64::MAX));
        Ok(Some(self.storage.store.idle_tasks(states, before, BATCH).await?).filter(|old| !old.is_empty()))
    }

    async fn expire(self: &Arc<Self>, key: TaskKey, head: Head) -> StoreResult<()> {
        let paused = match self.storage.store.select(&key, Selection::RUN_STATE).await {
            Err(StoreError::NotFound) => return Ok(()),
            Err(damage @ StoreError::Damaged(_)) => {
                self.runner.give_up(key, head, &damage).await;
                return Ok(());
            }
            paused => paused?,
        };
        let details = RequestDetails::restored(
            &key,
            paused.run_state.origin.as_deref(),
            &self.host().profile(&key.scope.tenant).extensions(),
        );
        let reason = paused.task.answer(Message::agent("The task expired while it waited for an answer."));
        let expired = details.extensions.annotate(Entry::status(TaskState::Canceled, Some(reason)));
        let append = self.storage.owing_clean_up(Append::new(key.clone(), Writer::Successor(head), [expired]));
        if let Appended::Stored(head) = self.storage.store.append(append).await? {
            let snapshot = self.storage.store.load(&key, Detail::Whole).await;
            background::spawn_clean_up(self, key, head, snapshot.ok(), details);
        }
        Ok(())
    }
}
