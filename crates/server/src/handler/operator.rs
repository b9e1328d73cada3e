//! What an operator does to the task of any caller.

use std::sync::Arc;
use std::time::Duration;

use triwire_core::log::{Entry, Origin};
use triwire_core::{Caller, Error, ErrorKind, Message, Result, Task, TaskState, TaskStatus, Timestamp, new_id};

use super::{Handler, Operations};
use crate::agent::RequestDetails;
use crate::agent::steps::{carry, mail};
use crate::errors::ForCaller;
use crate::files::FileBackend;
use crate::store::{Activity, Append, Appended, Detail, Selection, Snapshot, StoreResult, TaskKey, Writer};

/// A retry begins after this long even if its server dies before it has given it its webhooks.
const LATEST_START: Duration = Duration::from_secs(5);

/// What a [retry](Handler::retry_task) does not take over.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Retry {
    /// The steps and groups of steps that run again, with new idempotency keys.
    pub redo: Vec<String>,
    /// The keys of checkpoints to leave behind.
    pub forget: Vec<String>,
}

impl Retry {
    /// The key in a retry's metadata that has the id of the task before it.
    pub const METADATA_KEY: &str = "triwire/retryOf";
}

/// The task that a [retry](Handler::retry_task) is.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Retried {
    /// Its id.
    pub id: String,
    /// False if the old task had been retried before, in which case nothing has begun.
    pub is_new: bool,
}

impl Handler {
    /// Cancels a task as its own caller would.
    ///
    /// # Errors
    /// [`ErrorKind::TaskNotFound`], or [`ErrorKind::TaskNotCancelable`] if it has ended otherwise.
    #[doc(hidden)]
    pub async fn cancel_task_at(&self, key: &TaskKey) -> Result<Task> {
        let operations = &self.operations;
        let origin = operations.storage.load(key, Selection::RUN_STATE).await?.run_state.origin;
        let extensions = operations.host().profile(&key.scope.tenant).extensions();
        let details = RequestDetails::restored(key, origin.as_deref(), &extensions);
        let canceled = operations.runner.tracker.spawn(operations.clone().store_cancel(key.clone(), details)).await;
        canceled.map_err(|_| Error::new(ErrorKind::Internal, "the cancel could not be stored"))?
    }

    /// Begins a new task for the same caller, in the same context, from the last turn of one that did not complete. It
    /// has that one's finished steps, checkpoints and webhooks. A task has at most one retry.
    ///
    /// # Errors
    /// [`ErrorKind::TaskNotFound`], or [`ErrorKind::UnsupportedOperation`] if the task has completed or not ended.
    #[doc(hidden)]
    pub async fn retry_task(&self, key: &TaskKey, retry: &Retry) -> Result<Retried> {
        let operations = &self.operations;
        let old = operations.storage.load(key, Detail::Whole).await?;
        let state = old.head.state;
        if !state.is_terminal() || state == TaskState::Completed {
            let message = format!("the task is {state}; only one that failed, or was canceled or rejected, is retried");
            return Err(Error::new(ErrorKind::UnsupportedOperation, message));
        }
        if old.head.activity != Activity::Idle {
            return Err(Error::try_later("the task is still being cleaned up"));
        }
        let new = TaskKey::new(key.scope.clone(), &new_id());
        let entries = operations.entries_of_retry(old, &new, retry).await?;
        let id = operations.store_retry(key, &new, entries).await.map_err(|error| error.for_caller(&key.id))?;
        let is_new = id == new.id;
        if let Some(files) = self.file_backend().filter(|_| !is_new) {
            files.release(&[new]);
        }
        Ok(Retried { id: id.to_string(), is_new })
    }

    /// Where its tasks' large files are, if not in their logs.
    #[doc(hidden)]
    pub fn file_backend(&self) -> Option<&dyn FileBackend> {
        self.operations.storage.files.as_deref()
    }
}

impl Operations {
    async fn entries_of_retry(&self, old: Snapshot, new: &TaskKey, retry: &Retry) -> Result<Vec<Entry>> {
        let Snapshot { mut task, run_state, .. } = old;
        let unreadable = |error: crate::AgentError| Error::new(ErrorKind::Internal, error.to_string());
        let mut checkpoints = carry::checkpoints(&run_state, &retry.redo).map_err(unreadable)?;
        checkpoints.retain(|saved| !retry.forget.contains(&saved.key));
        // An agent with no memory of its work begins the turn anew, and would give its results twice.
        let goes_on = !checkpoints.is_empty() || run_state.message_index > 0 || run_state.waits > 0;
        let is_redone = |id: &str| retry.redo.iter().any(|group| id != group && carry::is_within(id, group));
        task.artifacts.retain(|artifact| goes_on && !is_redone(&artifact.artifact_id));
        self.hold_files(new, &mut task).await?;

        let lineage = carry::lineage(&task, &run_state, &new.id, &retry.redo);
        let waits = carry::waits(&run_state, &new.id, Timestamp::now() + LATEST_START);
        let artifacts = std::mem::take(&mut task.artifacts);
        let mut entries = opening(task, run_state.message_index, &new.id);
        entries.push(Entry::Origin(run_state.origin.unwrap_or_else(|| Arc::new(origin_of_owner(new)))));
        entries.push(lineage);
        entries.extend(checkpoints.into_iter().map(Entry::Checkpoint));
        entries.extend(artifacts.into_iter().map(|artifact| Entry::artifact(artifact, false, false)));
        entries.extend(waits);
        Ok(entries)
    }

    /// Makes the new task hold the old one's files, so that they outlast that.
    async fn hold_files(&self, new: &TaskKey, task: &mut Task) -> Result<()> {
        let Some(files) = &self.storage.files else { return Ok(()) };
        let said = task.history.iter_mut().flat_map(|message| &mut message.parts);
        let parts = Vec::from_iter(said.chain(task.artifacts.iter_mut().flat_map(|artifact| &mut artifact.parts)));
        for part in parts {
            if files.wants(part) {
                files.attach(new, &new.id, part).await?;
            }
        }
        Ok(())
    }

    async fn store_retry(&self, old: &TaskKey, new: &TaskKey, entries: Vec<Entry>) -> StoreResult<Arc<str>> {
        let store = &self.storage.store;
        let webhooks = match store.operable() {
            Some(operable) => operable.webhook_states(old).await?,
            None => Vec::new(),
        };
        let mut append = Append::new(new.clone(), Writer::Creator, entries);
        append.message = Some(mail::key_within(&old.id, Retry::METADATA_KEY));
        let start = append.wait().filter(|wait| wait.is_of_steps()).map(|wait| wait.key.clone());
        let (id, start) = match store.append(append).await? {
            Appended::Repeat(earlier) => (earlier, None),
            _ => (new.id.clone(), start),
        };
        // For an earlier retry too, whose server may have failed just here.
        for mut webhook in webhooks.into_iter().map(|state| state.webhook) {
            webhook.config.task_id = id.to_string();
            store.put_webhook(&TaskKey::new(new.scope.clone(), &id), webhook, usize::MAX).await?;
        }
        if let Some(key) = start {
            store.signal(&key, Entry::Signal(Arc::default()), Duration::ZERO).await?;
        }
        Ok(id)
    }
}

/// The entries that take a new task to where the old one's last turn began.
fn opening(mut task: Task, message_index: usize, id: &str) -> Vec<Entry> {
    let old_id = std::mem::replace(&mut task.id, id.into());
    task.metadata.get_or_insert_default().insert(Retry::METADATA_KEY.into(), old_id.into());
    task.status = Some(TaskStatus::new(TaskState::Submitted).with_timestamp(Timestamp::now()));
    task.history.truncate(message_index + 1);
    for message in &mut task.history {
        id.clone_into(&mut message.task_id);
    }
    let answer: Option<Message> = task.history.pop_if(|_| message_index > 0);
    let mut entries = vec![Entry::Created(Arc::new(task))];
    if let Some(answer) = answer {
        entries.extend([Entry::status(TaskState::InputRequired, None), Entry::Received(Box::new(answer))]);
    }
    entries.push(Entry::status(TaskState::Working, None));
    entries
}

/// For a task from before the operator's API was on, which has kept only its owner's name.
fn origin_of_owner(key: &TaskKey) -> Origin {
    let (realm, name) = key.scope.realm_and_name();
    let mut origin = Origin::default();
    origin.caller = (!key.scope.owner.is_empty()).then(|| Caller::new(name).with_realm(realm));
    origin
}
