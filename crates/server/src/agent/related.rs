//! What a turn can read of its caller's other tasks.

use std::collections::HashSet;

use triwire_core::{Error, Task};

use crate::store::{Detail, Place, Query, Selection, StoreError, TaskKey};
use crate::{AgentError, Turn};

/// A reader that may stop early begins with this many tasks, and then asks for twice as many each time.
const FIRST_PAGE: usize = 4;

impl Turn {
    /// Up to `limit` of the latest other tasks in this context, oldest first. They are fewer if together they would take
    /// more memory than [one task may](triwire_core::Limits::task_bytes).
    pub async fn earlier_tasks(&self, limit: usize) -> Result<Vec<Task>, AgentError> {
        let query = Query::new(limit.saturating_add(1), Detail::Whole);
        self.others_in_context(query, limit, |_| false).await.map(oldest_first)
    }

    /// The same, but it reads back only until `is_enough` says so of a task, which is then the oldest. So a model's
    /// history costs what fits its budget, however long the conversation is.
    pub async fn earlier_tasks_until(
        &self,
        limit: usize,
        is_enough: impl FnMut(&Task) -> bool,
    ) -> Result<Vec<Task>, AgentError> {
        let query = Query::new(limit.min(FIRST_PAGE) + 1, Detail::Whole);
        self.others_in_context(query, limit, is_enough).await.map(oldest_first)
    }

    /// Newest first. The query is that of the first page.
    pub(super) async fn others_in_context(
        &self,
        mut query: Query,
        limit: usize,
        mut is_enough: impl FnMut(&Task) -> bool,
    ) -> Result<Vec<Task>, AgentError> {
        query.context_id = Some(self.task().context_id.clone());
        query.most_bytes = self.0.host.limits.task_bytes;
        let mut tasks = Vec::new();
        while tasks.len() < limit {
            let page = self.0.host.storage.store.list(&self.0.key.scope, &query).await?;
            query.below = page.tasks.last().map(Place::of);
            for task in page.tasks.into_iter().filter(|task| task.id != self.task().id) {
                let size = task.size();
                if size > query.most_bytes && !tasks.is_empty() {
                    return Ok(tasks);
                }
                query.most_bytes = query.most_bytes.saturating_sub(size);
                let is_last = is_enough(&task) || tasks.len() + 1 == limit;
                tasks.push(task);
                if is_last {
                    return Ok(tasks);
                }
            }
            if !page.more {
                break;
            }
            query.limit = query.limit.saturating_mul(2).min(limit - tasks.len());
        }
        Ok(tasks)
    }

    /// Another task of this caller's, as it stands. `None` if it is gone, or somebody else's.
    pub async fn other_task(&self, id: &str) -> Result<Option<Task>, AgentError> {
        // Not every store can look for an id that no task could have.
        if crate::validate::id("id", id, &self.0.host.limits).is_err() {
            return Ok(None);
        }
        match self.0.host.storage.store.select(&TaskKey::new(self.0.key.scope.clone(), id), Selection::TASK).await {
            Ok(snapshot) => Ok(Some(snapshot.task)),
            Err(StoreError::NotFound) => Ok(None),
            Err(error) => Err(error.into()),
        }
    }

    /// The tasks that the message refers to. Those that are gone, or somebody else's, are left out.
    ///
    /// # Errors
    /// If together they take more memory than [one reply may](triwire_core::Limits::reply_bytes).
    pub async fn referenced_tasks(&self) -> Result<Vec<Task>, AgentError> {
        let limit = self.0.host.limits.reply_bytes;
        let mut seen = HashSet::new();
        let mut tasks = Vec::new();
        let mut bytes = 0;
        for id in self.message().reference_task_ids.iter().filter(|id| seen.insert(*id)) {
            let Some(task) = self.other_task(id).await? else { continue };
            bytes += task.size();
            if bytes > limit {
                return Err(AgentError::public(Error::too_large("what the message refers to", limit).message()));
            }
            tasks.push(task);
        }
        Ok(tasks)
    }
}

fn oldest_first(mut tasks: Vec<Task>) -> Vec<Task> {
    tasks.sort_unstable_by(|a, b| a.id.cmp(&b.id));
    tasks
}
