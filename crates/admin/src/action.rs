//! What an operator does to a task, or to all that meet a filter.

use futures_util::{StreamExt, stream};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use triwire_core::{Error, Result};
use triwire_server::Signaled;
use triwire_server::store::{Selection, TaskKey};

use crate::{Filter, Operator, TaskSummary, failed, operable, retry, steps, unsupported};

const ACTS_AT_ONCE: usize = 8;

/// Something to do to a task. Doing it twice does no more than doing it once.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(tag = "action", rename_all = "camelCase", deny_unknown_fields)]
#[non_exhaustive]
pub enum Action {
    /// Cancels it, as its caller would.
    #[non_exhaustive]
    Cancel {},
    /// Gives a value to its wait.
    #[non_exhaustive]
    Signal {
        /// The name of a step's wait, or the key of the agent's own.
        name: String,
        /// The value.
        value: Value,
    },
    /// Gives a parked step a fresh set of attempts.
    #[non_exhaustive]
    Resume {
        /// The step. Without it, each that is parked and not in doubt.
        step: Option<String>,
    },
    /// Ends a parked step as if it had succeeded.
    #[non_exhaustive]
    Settle {
        /// The step.
        step: String,
        /// Its result.
        result: Value,
    },
    /// Begins a new task that has the finished steps of one that failed, or was canceled or rejected.
    #[non_exhaustive]
    Retry {
        /// Steps or groups that run again although they finished, with new idempotency keys.
        #[serde(default)]
        redo: Vec<String>,
    },
    /// Sends its webhooks the events that they lost, and all that followed those.
    #[non_exhaustive]
    Redeliver {},
}

impl Action {
    pub(crate) const NAMES: [&str; 6] = ["cancel", "signal", "resume", "settle", "retry", "redeliver"];

    /// [`Action::Cancel`].
    pub fn cancel() -> Self {
        Self::Cancel {}
    }

    /// [`Action::Signal`].
    pub fn signal(name: impl Into<String>, value: impl Into<Value>) -> Self {
        Self::Signal { name: name.into(), value: value.into() }
    }

    /// [`Action::Resume`].
    pub fn resume(step: Option<&str>) -> Self {
        Self::Resume { step: step.map(String::from) }
    }

    /// [`Action::Settle`].
    pub fn settle(step: impl Into<String>, result: impl Into<Value>) -> Self {
        Self::Settle { step: step.into(), result: result.into() }
    }

    /// [`Action::Retry`], which runs no finished step again.
    pub fn retry() -> Self {
        Self::Retry { redo: Vec::new() }
    }

    /// [`Action::Retry`], which runs these steps again.
    pub fn retry_redoing(steps: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self::Retry { redo: steps.into_iter().map(Into::into).collect() }
    }

    /// [`Action::Redeliver`].
    pub fn redeliver() -> Self {
        Self::Redeliver {}
    }

    /// The name of its kind, as in a route.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Cancel {} => "cancel",
            Self::Signal { .. } => "signal",
            Self::Resume { .. } => "resume",
            Self::Settle { .. } => "settle",
            Self::Retry { .. } => "retry",
            Self::Redeliver {} => "redeliver",
        }
    }
}

/// What became of an [`Action`].
#[derive(Clone, Debug, Deserialize, Serialize)]
#[non_exhaustive]
pub struct Acted {
    /// `canceled`, `resumed`, `settled`, `retried`, `alreadyRetried` or `redelivering`; for a signal, as [`Signaled`] names it.
    pub outcome: String,
    /// The new task of a retry.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub task: Option<TaskSummary>,
}

/// What became of an [`Action`] on one page of the tasks that meet a filter.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Batch {
    /// Each task of the page.
    pub results: Vec<BatchItem>,
    /// Where to go on, if more follow.
    pub next_page_token: Option<String>,
}

/// One task of a [`Batch`]. In a dry run it has neither a result nor an error.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[non_exhaustive]
pub struct BatchItem {
    /// The task, as it was before.
    pub task: TaskSummary,
    /// What became of the action.
    pub result: Option<Acted>,
    /// Why it could not be done.
    pub error: Option<String>,
}

impl Operator {
    /// Does something to the task of any caller.
    ///
    /// # Errors
    /// [`TaskNotFound`](triwire_core::ErrorKind::TaskNotFound), or one that says why the task's state does not allow it.
    pub async fn act(&self, id: &str, action: &Action) -> Result<Acted> {
        self.act_on(&self.find(id).await?, action).await
    }

    /// Does it to one page of the tasks that meet a filter. With `dry_run` it only says which those are.
    ///
    /// # Errors
    /// If the filter has no condition, or the search fails. One task's error is in the result, and stops no other.
    pub async fn act_on_all(&self, filter: &Filter, action: &Action, dry_run: bool) -> Result<Batch> {
        if !filter.has_condition() {
            return Err(Error::invalid("the filter", "has no condition, and so would mean every task"));
        }
        let search = filter.search()?;
        let size = filter.page_size()?;
        self.index.catch_up_fully().await?;
        // The newest come first, so no task that the action changes or begins turns up on a later page.
        let (listings, next_page_token) = self.page(&filter.statuses(), &search, size).await?;
        let results = stream::iter(listings).map(|listing| async move {
            let acted = if dry_run { None } else { Some(self.act_on(&listing.key, action).await) };
            let error = acted.as_ref().and_then(|acted| acted.as_ref().err()).map(|error| error.message().into());
            BatchItem { task: TaskSummary::of_listing(listing), result: acted.and_then(Result::ok), error }
        });
        Ok(Batch { results: results.buffered(ACTS_AT_ONCE).collect().await, next_page_token })
    }

    async fn act_on(&self, key: &TaskKey, action: &Action) -> Result<Acted> {
        let only = |outcome: &str| Acted { outcome: outcome.into(), task: None };
        match action {
            Action::Cancel {} => self.handler.cancel_task_at(key).await.map(|_| only("canceled")),
            Action::Signal { name, value } => match self.handler.signal_task(&key.id, name, value.clone()).await? {
                Signaled::NoSuchTask => Err(Error::task_not_found(&key.id)),
                signaled => Ok(only(json!(signaled).as_str().unwrap_or_default())),
            },
            Action::Resume { step } => self.resume(key, step.as_deref()).await.map(|()| only("resumed")),
            Action::Settle { step, result } => {
                self.handler.settle_step(&key.id, step, result.clone()).await.map(|()| only("settled"))
            }
            Action::Retry { redo } => self.retry(key, redo).await,
            Action::Redeliver {} => self.redeliver(key).await.map(|()| only("redelivering")),
        }
    }

    async fn resume(&self, key: &TaskKey, step: Option<&str>) -> Result<()> {
        if let Some(step) = step {
            return self.handler.resume_step(&key.id, step).await;
        }
        let run_state = self.select(key, Selection::RUN_STATE).await?.run_state;
        let (in_doubt, failed): (Vec<_>, Vec<_>) =
            steps::records(&run_state).filter(|(_, record)| record.is_parked()).partition(|(_, it)| it.is_in_doubt());
        match (in_doubt.first(), failed.is_empty()) {
            (Some((step, _)), true) => Err(unsupported(format!(
                "the step {step:?} is in doubt; settle it, or name it to run it a second time"
            ))),
            (None, true) => Err(unsupported("the task has no parked step")),
            (_, false) => {
                for (step, _) in failed {
                    self.handler.resume_step(&key.id, step).await?;
                }
                Ok(())
            }
        }
    }

    async fn retry(&self, key: &TaskKey, redo: &[String]) -> Result<Acted> {
        let old = self.select(key, Selection::RUN_STATE).await?;
        // The handler says best why a task in another state is not retried.
        let plan =
            if old.head.state.is_unsuccessful() { retry::plan(&old.run_state, redo)? } else { Default::default() };
        let retried = self.handler.retry_task(key, &plan).await?;
        let new = TaskKey::new(key.scope.clone(), &retried.id);
        let task = TaskSummary::of_snapshot(&new, &self.select(&new, Selection::RUN_STATE).await?);
        Ok(Acted { outcome: if retried.is_new { "retried" } else { "alreadyRetried" }.into(), task: Some(task) })
    }

    async fn redeliver(&self, key: &TaskKey) -> Result<()> {
        let store = operable(self.store())?;
        let mut with_loss = self.webhooks(key).await?;
        with_loss.retain(|webhook| webhook.loss.is_some());
        if with_loss.is_empty() {
            return Err(unsupported("no webhook of the task has lost an event"));
        }
        let mut all_began = true;
        for webhook in with_loss {
            all_began &= store.redeliver(key, webhook.number).await.map_err(failed)?;
        }
        if all_began {
            Ok(())
        } else {
            Err(unsupported("a webhook is still being tried; redeliver once that has ended"))
        }
    }
}
