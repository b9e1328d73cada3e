//! What a turn offers to an agent whose tasks outlive a run.

use std::sync::Arc;

use serde::Serialize;
use serde::de::DeserializeOwned;
use triwire_core::log::{Checkpoint, Entry};

use crate::store::{Detail, Query, Selection, StoreError, TaskKey};
use crate::{AgentError, Turn, Wake};

/// How far back in a context a checkpoint is looked for.
const EARLIER_TASKS: usize = 16;

impl Turn {
    /// Saves a small value for later runs of this task, and returns once it and every event before it are stored.
    /// Callers never see it.
    ///
    /// Durable steps, under the feature `steps`, are built on this and keep their own count. Keys that begin with `triwire/` are
    /// Triwire's own.
    ///
    /// # Errors
    /// If the value is past [its limit](triwire_core::Limits::checkpoint_bytes), or the run is over.
    pub async fn checkpoint(&self, key: &str, value: &(impl Serialize + ?Sized)) -> Result<(), AgentError> {
        let checkpoint = Checkpoint::new(key, serde_json::to_value(value)?);
        self.0.emit(Entry::Checkpoint(Arc::new(checkpoint))).await?;
        self.0.outbox.stored().await
    }

    /// The value that this task last saved under this key, in any run.
    ///
    /// # Errors
    /// If the value is not a `T`, as after a deploy that has changed that type.
    pub fn restore<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>, AgentError> {
        read(self.0.outbox.checkpoint(key).or_else(|| self.0.run_state.checkpoints.get(key).cloned()))
    }

    /// The same from the latest other task of this context that saved one, among the last 16. A damaged task is
    /// logged and passed over, so the value may then be an older one.
    pub async fn restore_from_context<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>, AgentError> {
        let store = &self.0.host.storage.store;
        let scope = &self.0.key.scope;
        let mut query = Query::new(EARLIER_TASKS + 1, Detail::WithoutArtifacts);
        query.history = 0;
        for task in self.others_in_context(query, EARLIER_TASKS, |_| false).await? {
            match store.select(&TaskKey::new(scope.clone(), &task.id), Selection::RUN_STATE).await {
                Ok(mut earlier) if earlier.run_state.checkpoints.contains_key(key) => {
                    return read(earlier.run_state.checkpoints.remove(key));
                }
                Ok(_) | Err(StoreError::NotFound) => {}
                Err(StoreError::Damaged(cause)) => {
                    tracing::error!(task_id = task.id, key, %cause, "a checkpoint is looked for past a damaged task");
                }
                Err(error) => return Err(error.into()),
            }
        }
        Ok(None)
    }

    /// Ends the wait of an agent that [queues its turns](crate::Agent::queues_turns), and returns once that is stored.
    /// Call it before anything that must not happen twice. For any other agent it does nothing.
    pub async fn leave_queue(&self) -> Result<(), AgentError> {
        self.0.leave_queue().await
    }

    /// Whether an earlier run has already worked on this message: before a wait, a restart or a crash. Nothing that it
    /// stored is rolled back, so [`Turn::task`] may reach past the last checkpoint. This run has the same caller and
    /// extensions, and no [`parameters`](Turn::parameters) or [`local`](Turn::local) values.
    pub fn is_resumed(&self) -> bool {
        self.0.run_state.resumed.is_some()
    }

    /// What ended this turn's latest wait, if it had one.
    pub fn wake(&self) -> Option<&Wake> {
        self.0.run_state.wake.as_ref()
    }

    /// Whether the run was [canceled](Turn::canceled) only because its server is stopping, and the task will go on in
    /// another run. Work that it has begun elsewhere should then be left alone.
    pub fn is_handed_over(&self) -> bool {
        self.0.outbox.is_handed_over()
    }
}

fn read<T: DeserializeOwned>(saved: Option<Arc<Checkpoint>>) -> Result<Option<T>, AgentError> {
    Ok(saved.map(|saved| T::deserialize(&saved.value.0)).transpose()?)
}
