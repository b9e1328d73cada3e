//! Reaching a task's steps from outside: signals, and an operator's decisions. These see the tasks of every caller.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use triwire_core::log::Entry;
use triwire_core::{Error, ErrorKind, Result, Task};

use super::{Handler, Operations};
use crate::agent::steps::{Record, Stage, mail, now};
use crate::errors::ForCaller;
use crate::store::{Activity, Append, Appended, Head, Selection, Snapshot, StoreError, TaskKey, Writer};
use crate::validate;

/// What became of a signal.
#[derive(Clone, Copy, Debug, Deserialize, Eq, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub enum Signaled {
    /// The task was waiting for it, and goes on with its value.
    Delivered,
    /// The task is not waiting for that name. The signal is stored with it, for when it does.
    Kept,
    /// The wait has had a signal before, whose value counts.
    AlreadyGiven,
    /// The wait's deadline has passed, or the task has ended.
    TooLate,
    /// No task has this id.
    NoSuchTask,
}

impl Handler {
    /// Gives a value to a task's [wait](crate::Turn::wait_for) of this name, and says what became of it. It is stored
    /// when this returns, and sending it again does no harm.
    ///
    /// If the task is [waiting](crate::Outcome::waiting) on a key of this name, that wait gets it, and no other task's.
    /// Such a wait gets no signal that came before it, and a repeat can wake the next one on its key.
    ///
    /// This reaches any caller's task, so check who is signaling first.
    ///
    /// # Errors
    /// If the value is past [the limit](triwire_core::Limits::checkpoint_bytes), or the store fails.
    pub async fn signal_task(&self, task_id: &str, name: &str, value: impl Into<Value>) -> Result<Signaled> {
        let operations = &self.operations;
        let mail_key = mail::signal_key(name);
        let value = Some(value.into());
        operations.check_mail(name, value.as_ref())?;
        let Some(key) = operations.find(task_id).await? else { return Ok(Signaled::NoSuchTask) };
        let mut was_repeat = false;
        loop {
            let task = match operations.storage.store.select(&key, Selection::RUN_STATE).await {
                Err(StoreError::NotFound) => return Ok(Signaled::NoSuchTask),
                task => task.map_err(|error| error.for_caller(task_id))?,
            };
            let own_wait = task.run_state.wait.as_ref().filter(|wait| !wait.is_of_steps() && wait.key == name);
            if own_wait.is_some() && task.head.activity == Activity::Waiting {
                let signal = Entry::Signal(Arc::new(value.clone().unwrap_or_default().into()));
                let appended =
                    operations.storage.store.append(Append::new(key.clone(), Writer::Successor(task.head), [signal]));
                match appended.await.map_err(|error| error.for_caller(task_id))? {
                    Appended::Stored(_) => return Ok(Signaled::Delivered),
                    _ => continue,
                }
            }
            let earlier = task.run_state.checkpoints.get(&mail_key);
            if earlier.is_some_and(|earlier| mail::value_of(earlier).is_some()) {
                return Ok(Signaled::AlreadyGiven);
            }
            let wait = record(&task, name)?;
            let is_listening = wait.stage == Stage::Listening;
            let has_expired = earlier.is_some() || is_listening && wait.until.is_some_and(|until| until <= now());
            if has_expired || was_repeat || task.head.state.is_terminal() {
                return Ok(Signaled::TooLate);
            }
            let signal = mail::with_value(mail_key.clone(), value.clone(), task.head.position);
            match operations.post(&key, &task, signal, is_listening).await? {
                Appended::Stored(_) if is_listening => return Ok(Signaled::Delivered),
                Appended::Stored(_) => return Ok(Signaled::Kept),
                Appended::Repeat(_) => was_repeat = true,
                _ => {}
            }
        }
    }

    /// Gives a [parked](crate::Step::or_park) step a fresh set of attempts. One that is in doubt runs a second time.
    ///
    /// # Errors
    /// [`ErrorKind::TaskNotFound`], or [`ErrorKind::UnsupportedOperation`] if the step is not parked.
    pub async fn resume_step(&self, task_id: &str, name: &str) -> Result<()> {
        self.operations.decide(task_id, name, None).await
    }

    /// Ends a [parked](crate::Step::or_park) step with this result, as if it had succeeded.
    ///
    /// # Errors
    /// As [`Handler::resume_step`].
    pub async fn settle_step(&self, task_id: &str, name: &str, result: impl Into<Value>) -> Result<()> {
        self.operations.decide(task_id, name, Some(result.into())).await
    }

    /// The task, once it has no run and needs none: it waits, is paused, or has ended. This is for tests.
    ///
    /// # Errors
    /// [`ErrorKind::TaskNotFound`], or if the store fails.
    pub async fn until_waiting(&self, task_id: &str) -> Result<Task> {
        let storage = &self.operations.storage;
        let key = self.operations.find(task_id).await?.ok_or_else(|| Error::task_not_found(task_id))?;
        let watch = storage.store.watch(&key);
        loop {
            let Snapshot { task, head, .. } = storage.load(&key, Selection::TASK).await?;
            if matches!(head.activity, Activity::Idle | Activity::Waiting) {
                return Ok(task);
            }
            watch.until(|latest: &Head| (latest.position, latest.epoch) > (head.position, head.epoch)).await;
        }
    }
}

impl Operations {
    async fn find(&self, task_id: &str) -> Result<Option<TaskKey>> {
        validate::id("taskId", task_id, &self.limits)?;
        if !self.storage.store.takes_mail() {
            return Err(Error::new(ErrorKind::UnsupportedOperation, "this task store takes no signals for steps"));
        }
        self.storage.store.find(task_id).await.map_err(|error| error.for_caller(task_id))
    }

    fn check_mail(&self, name: &str, value: Option<&Value>) -> Result<()> {
        validate::id("name", name, &self.limits)?;
        validate::entry(&Entry::Signal(Arc::new(value.cloned().unwrap_or_default().into())), &self.limits)
    }

    /// Appends mail of which the task takes only the first under each key.
    async fn post(&self, key: &TaskKey, task: &Snapshot, entry: Entry, wakes: bool) -> Result<Appended> {
        if task.run_state.size() + entry.size() > self.limits.task_bytes {
            return Err(Error::too_large("the task", self.limits.task_bytes));
        }
        let once = entry.as_mail().map(|saved| mail::key_within(&key.id, &saved.key));
        let mut append = mail::append(key.clone(), task, entry, wakes);
        append.message = once;
        self.storage.store.append(append).await.map_err(|error| error.for_caller(&key.id))
    }

    async fn decide(&self, task_id: &str, name: &str, result: Option<Value>) -> Result<()> {
        let key = self.find(task_id).await?.ok_or_else(|| Error::task_not_found(task_id))?;
        self.check_mail(name, result.as_ref())?;
        let not_parked = || Error::new(ErrorKind::UnsupportedOperation, format!("the step {name:?} is not parked"));
        loop {
            let task = self.storage.load(&key, Selection::RUN_STATE).await?;
            let step = record(&task, name)?;
            if step.stage != Stage::Parked || task.head.state.is_terminal() {
                return Err(not_parked());
            }
            let decision = mail::with_value(mail::decision_key(name, step.resumed), result.clone(), task.head.position);
            match self.post(&key, &task, decision, true).await? {
                Appended::Stored(_) => return Ok(()),
                Appended::Repeat(_) => return Err(not_parked()),
                _ => {}
            }
        }
    }
}

fn record(task: &Snapshot, name: &str) -> Result<Record> {
    Record::find(&task.run_state.checkpoints, name).map_err(|error| Error::new(ErrorKind::Internal, error.to_string()))
}
