//! Waiting for a time, and for a signal.

use std::time::Duration;

use serde::de::DeserializeOwned;
use serde_json::Value;

use super::record::{Failure, FailureKind};
use super::slot::{Busy, Slot};
use super::{Stage, clock, mail};
use crate::store::{Activity, Append, Writer};
use crate::{AgentError, Turn};

/// How long a run waits to hear of mail that it knows to be stored.
const DELIVERY_TIME: Duration = Duration::from_secs(60);

impl Turn {
    /// Waits this long, counted from when the task first came here. The name is a [step](Turn::step)'s.
    ///
    /// Once every branch of the agent waits, for more than a second, its run is dropped and the task holds no memory.
    /// The function later runs again from the top.
    ///
    /// # Errors
    /// If the name is taken, or the task is canceled.
    pub async fn sleep(&self, name: &str, time: Duration) -> Result<(), AgentError> {
        let mut slot = Slot::open(&self.0, name).await?;
        if !slot.is_finished() {
            let deadline = slot.begin_wait(Stage::Sleeping, time).await?;
            slot.wait(deadline, None, |_| None).await?;
            slot.finish(Ok(Value::Null)).await?;
        }
        slot.outcome()
    }

    /// Waits, as [`Turn::sleep`] does, for [a signal](crate::Handler::signal_task) that names this task and this wait,
    /// and gives its value. The signal may have come before.
    ///
    /// # Errors
    /// One that [is a timeout](AgentError::is_timeout) if no signal has come in time. Also if its value is not a `T`.
    ///
    /// ```
    /// use std::time::Duration;
    /// use triwire_server::{AgentError, Turn};
    ///
    /// async fn approved(turn: &Turn) -> Result<bool, AgentError> {
    ///     match turn.wait_for("approval", Duration::from_secs(5 * 86_400)).await {
    ///         Err(error) if error.is_timeout() => Ok(false),
    ///         answer => answer,
    ///     }
    /// }
    /// ```
    pub async fn wait_for<T: DeserializeOwned>(&self, name: &str, timeout: Duration) -> Result<T, AgentError> {
        let mut slot = Slot::open(&self.0, name).await?;
        if !slot.is_finished() {
            let deadline = slot.begin_wait(Stage::Listening, timeout).await?;
            let signal = match slot.signal(deadline).await? {
                Some(signal) => signal,
                None => slot.expire().await?,
            };
            slot.finish(signal.ok_or(Failure::new(FailureKind::Timeout))).await?;
        }
        slot.outcome()
    }
}

impl Slot<'_> {
    /// Gives the wait's deadline, which the first run that came here has set.
    async fn begin_wait(&mut self, stage: Stage, time: Duration) -> Result<i64, AgentError> {
        if self.record.until.is_none() {
            self.record.began = self.context.journal().now();
        }
        let deadline = *self.record.until.get_or_insert(clock::after(self.record.began, time));
        if self.record.stage != stage {
            self.save(stage).await?;
        }
        Ok(deadline)
    }

    /// The mail for this wait, if it comes by then: a value, or none if the wait has expired.
    async fn signal(&self, deadline: i64) -> Result<Option<Option<Value>>, AgentError> {
        let key = mail::signal_key(self.name);
        let mail = self.wait(deadline, None, |journal| journal.checkpoints.get(&key)).await?;
        Ok(mail.map(|saved| mail::value_of(&saved).cloned()))
    }

    /// Posts the expiry as a signal without a value. A store takes only the first for each wait, so a sender that was
    /// told of its delivery always wins.
    async fn expire(&self) -> Result<Option<Value>, AgentError> {
        let storage = &self.context.host.storage;
        if !storage.store.takes_mail() {
            return Ok(None);
        }
        let _busy = Busy::new(self.context, false).await?;
        let key = &self.context.key;
        let expiry = mail::with_value(mail::signal_key(self.name), None, 0);
        let mut append = Append::new(key.clone(), Writer::Outsider(Activity::Running), [expiry]);
        append.message = Some(mail::key_within(&key.id, &mail::signal_key(self.name)));
        append.keeps_run = true;
        storage.retry(&key.id, || storage.store.append(append.clone()), || ()).await?;
        Ok(self.signal(clock::after(clock::now(), DELIVERY_TIME)).await?.flatten())
    }
}
