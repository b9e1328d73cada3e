//! The store as the handler, its runs and its deliveries use it.

use std::sync::Arc;
use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBuilder};
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;
use triwire_core::Result;

use crate::errors::ForCaller;
use crate::store::{Append, Selection, Snapshot, Store, StoreError, StoreResult, TaskKey};

/// A store that fails for less than this costs callers only the delay.
const STALL_AFTER: Duration = Duration::from_secs(1);

/// A store, for as long as its handler uses it. Clones share both.
#[derive(Clone)]
pub(crate) struct Storage {
    pub(crate) store: Arc<dyn Store>,
    /// Where the tasks' large files are, if not in the log.
    #[cfg(feature = "files")]
    pub(crate) files: Option<Arc<dyn crate::files::FileBackend>>,
    /// Canceled at the end of a shutdown, when no run is left and nothing more will be stored.
    pub(crate) closed: CancellationToken,
}

impl Storage {
    pub(crate) fn new(store: Arc<dyn Store>) -> Self {
        Self {
            store,
            #[cfg(feature = "files")]
            files: None,
            closed: CancellationToken::new(),
        }
    }

    /// Removes those of these tasks that exist, and gives their number. Their files follow.
    pub(crate) async fn delete(&self, keys: &[TaskKey]) -> StoreResult<usize> {
        let deleted = self.store.delete(keys).await?;
        #[cfg(feature = "files")]
        if let Some(files) = &self.files {
            files.release(keys);
        }
        Ok(deleted)
    }

    /// Loads a task for a call, with an error that its caller may see.
    pub(crate) async fn load(&self, key: &TaskKey, selection: impl Into<Selection>) -> Result<Snapshot> {
        self.store.select(key, selection.into()).await.map_err(|error| error.for_caller(&key.id))
    }

    /// The same append, after which the store remembers that the task needs a clean-up, if it can.
    pub(crate) fn owing_clean_up(&self, mut append: Append) -> Append {
        append.owes_clean_up = self.store.is_durable() && self.store.keeps_clean_ups();
        append
    }

    /// Tries until the store gives an answer, or the server has stopped. `stalled` is called while that takes long.
    pub(crate) async fn retry<T, F: Future<Output = StoreResult<T>>>(
        &self,
        task_id: &str,
        attempt: impl Fn() -> F,
        stalled: impl Fn(),
    ) -> StoreResult<T> {
        let mut failing = None;
        loop {
            let cause = match attempt().await {
                Err(StoreError::Failed(cause)) => cause,
                answered => return answered,
            };
            let (since, delays) = &mut **failing.get_or_insert_with(|| {
                tracing::error!(task_id, %cause, "the store failed; waiting for it");
                let delays = ExponentialBuilder::new().with_min_delay(Duration::from_millis(20));
                Box::new((Instant::now(), delays.with_max_delay(STALL_AFTER).with_jitter().without_max_times().build()))
            });
            if since.elapsed() >= STALL_AFTER {
                stalled();
            }
            if Box::pin(self.closed.run_until_cancelled(sleep(delays.next().unwrap_or(STALL_AFTER)))).await.is_none() {
                return Err(StoreError::Failed(cause));
            }
        }
    }
}
