//! Calling the agent's clean-up after a cancel, an expiry or a time limit, also when a crash comes between.
//!
//! The append that ends such a task leaves it [`Activity::Running`], so the store offers it again if its handler dies.
//! An append with no entries makes it idle, and only one handler can make that append.

use std::sync::Arc;

use tokio::time::timeout;

use super::{Run, Runner};
use crate::agent::{RequestDetails, RunContext};
use crate::store::{Activity, Append, Appended, Detail, Head, Snapshot, StoreError, TaskKey, Writer};

impl Runner {
    /// Cleans up after a task that was canceled at this head while it had no run. Without the task, it waits for the
    /// store to give it.
    pub(crate) async fn clean_up(&self, key: TaskKey, head: Head, canceled: Option<Snapshot>, details: RequestDetails) {
        let storage = &self.host.storage;
        let canceled = match canceled {
            Some(canceled) => Ok(canceled),
            None => storage.retry(&key.id, || storage.store.load(&key, Detail::Whole), || ()).await,
        };
        match canceled {
            Ok(canceled) => Run::ended(self, key, canceled, details).clean_up(head).await,
            Err(damage @ StoreError::Damaged(_)) => self.give_up(key, head, &damage).await,
            Err(_) => {}
        }
    }
}

impl<'a> Run<'a> {
    /// A run that takes no events, for the clean-up of a task that has ended.
    pub(super) fn ended(runner: &'a Runner, key: TaskKey, ended: Snapshot, details: RequestDetails) -> Self {
        let context = RunContext::new(runner.host.clone(), key, Arc::new(ended.task), ended.run_state, details);
        context.outbox.abandon();
        Self::new(runner, context)
    }

    /// Cleans up after the task, which ended at this head.
    pub(super) async fn clean_up(&self, head: Head) {
        #[cfg(feature = "steps")]
        if self.context.steps.has_deferred() {
            return Box::pin(self.clean_up_deferred(head)).await;
        }
        if !owes_clean_up(head) {
            self.call_clean_up().await;
        } else if self.context.profile().resumable {
            // Stored last, so that a crash in between repeats the clean-up.
            self.call_clean_up().await;
            self.make_idle(head).await;
        } else {
            self.clean_up_once(head).await;
        }
    }

    /// Cleans up unless another handler has, and leaves nothing for a later one to repeat.
    pub(super) async fn clean_up_once(&self, head: Head) {
        #[cfg(feature = "steps")]
        if self.context.steps.has_deferred() {
            return Box::pin(self.clean_up_deferred(head)).await;
        }
        if self.make_idle(head).await {
            self.call_clean_up().await;
        }
    }

    pub(super) async fn call_clean_up(&self) {
        if !self.runner.host.serves(&self.context.key.scope.tenant) {
            return;
        }
        match timeout(self.runner.cancel_grace, self.begin_clean_up()).await {
            Ok(Ok(())) => {}
            Ok(Err(error)) => {
                error.report(&self.context.key.id);
            }
            Err(_) => tracing::warn!(task_id = &*self.context.key.id, "a clean-up outlasted the cancel grace period"),
        }
    }

    /// False if another handler was first, or this one stopped before the store answered.
    pub(super) async fn make_idle(&self, head: Head) -> bool {
        let append = Append::new(self.context.key.clone(), Writer::Successor(head), []);
        let appended =
            self.storage().retry(&self.context.key.id, || self.storage().store.append(append.clone()), || ()).await;
        matches!(appended, Ok(Appended::Stored(_)) | Err(StoreError::NotFound))
    }
}

/// Whether the task has ended, and no handler has taken on its clean-up yet.
pub(crate) fn owes_clean_up(head: Head) -> bool {
    head.state.is_terminal() && head.activity != Activity::Idle
}
