//! A step: an effect whose result is stored.

use std::fmt;
use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBuilder};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use triwire_core::log::Checkpoint;
use triwire_core::{BoxFuture, Error};

use super::record::{Failure, FailureKind, is_within};
use super::slot::{Busy, IN_STEP, Slot, canceled};
use super::{Record, Stage, clock, mail};
use crate::{AgentError, Turn, validate};

/// Deeper JSON than this could not be read back from a store.
const DEEPEST_RESULT: usize = 100;

/// A step that has yet to be awaited, from [`Turn::step`].
#[must_use = "a step runs only when it is awaited"]
pub struct Step<'a, F> {
    turn: &'a Turn,
    name: String,
    body: F,
    policy: Policy,
}

struct Policy {
    attempts: u32,
    first_pause: Duration,
    longest_pause: Duration,
    timeout: Option<Duration>,
    is_uninterruptible: bool,
    is_at_most_once: bool,
    parks: bool,
}

impl Turn {
    /// Does something whose result is stored, so that later runs of the task get that result and do not do it again.
    ///
    /// The name must be unique in the task. `body` gets an idempotency key, which is the same in every attempt and
    /// every run. It is tried up to 10 times over several minutes, unless its error is [final](AgentError::into_final).
    /// A crash can make it run again; see [`Step::at_most_once`].
    ///
    /// ```
    /// use triwire_server::{AgentError, Turn};
    /// # async fn reserve(key: &str, item: &str) -> std::io::Result<u32> { Ok(7) }
    ///
    /// async fn order(turn: Turn) -> Result<String, AgentError> {
    ///     let item = turn.text();
    ///     let number: u32 = turn.step("reserve", async |key| Ok(reserve(&key, &item).await?)).await?;
    ///     Ok(format!("Your order has the number {number}."))
    /// }
    /// ```
    ///
    /// # Errors
    /// The text of the last attempt's error, which is stored too. Also if the name is taken, if this is inside another
    /// step, or if a stored result does not fit `T`.
    pub fn step<T, F, Attempt>(&self, name: impl Into<String>, body: F) -> Step<'_, F>
    where
        T: Serialize + DeserializeOwned,
        F: FnMut(String) -> Attempt,
        Attempt: Future<Output = Result<T, AgentError>>,
    {
        let policy = Policy {
            attempts: 10,
            first_pause: Duration::from_millis(500),
            longest_pause: Duration::from_secs(300),
            timeout: None,
            is_uninterruptible: false,
            is_at_most_once: false,
            parks: false,
        };
        Step { turn: self, name: name.into(), body, policy }
    }

    /// The key that the step of this name gets: 32 hex digits. An operator's retry of the task gets the same one.
    pub fn idempotency_key(&self, name: &str) -> String {
        let first_user = self.0.run_state.checkpoints.get(Checkpoint::RETRY).and_then(|retry| {
            let redone = retry.value["redone"].as_object()?.iter().filter(|(group, _)| is_within(name, group));
            redone.max_by_key(|(group, _)| group.len()).map_or(&retry.value["first"], |(_, task_id)| task_id).as_str()
        });
        format!("{:032x}", mail::key_within(first_user.unwrap_or(&self.0.key.id), &Record::key(name)).0)
    }

    /// The result of a step, if it has finished with one. This is how [`Agent::clean_up`](crate::Agent::clean_up)
    /// learns what there is to undo.
    ///
    /// # Errors
    /// One that [is in doubt](AgentError::is_in_doubt) if the step is uninterruptible and a crash cut it short.
    pub fn step_result<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>, AgentError> {
        let record = self.0.record(name)?;
        let failure = record.failure.as_ref().map(|failure| failure.kind);
        match record.stage {
            Stage::Done => record.outcome(name).map(Some),
            Stage::Started => Err(Failure::new(FailureKind::InDoubt).error(name)),
            _ if failure == Some(FailureKind::InDoubt) => Err(Failure::new(FailureKind::InDoubt).error(name)),
            _ => Ok(None),
        }
    }
}

impl<F> Step<'_, F> {
    /// How often it is tried in all: 10 times.
    pub fn attempts(mut self, attempts: u32) -> Self {
        self.policy.attempts = attempts;
        self
    }

    /// The pause after its first attempt, which then doubles up to the longest: 0.5 s and 5 minutes. Each is stretched
    /// at random to at most twice that. A pause of more than a second holds no run.
    pub fn backoff(mut self, first: Duration, longest: Duration) -> Self {
        self.policy.first_pause = first;
        self.policy.longest_pause = longest;
        self
    }

    /// How long one attempt may take: no limit.
    pub fn timeout(mut self, limit: Duration) -> Self {
        self.policy.timeout = Some(limit);
        self
    }

    /// Lets an attempt run to its end although the task is canceled meanwhile. The cancel is stored at once, the result
    /// is kept, and the clean-up can read it with [`Turn::step_result`]. This costs one more commit.
    ///
    /// Your own code can still drop it, as `try_join!` does when another branch fails, so await it alone.
    pub fn uninterruptible(mut self) -> Self {
        self.policy.is_uninterruptible = true;
        self
    }

    /// Makes one [uninterruptible](Self::uninterruptible) attempt and no other. If a crash or its time limit cuts that
    /// short, its error [is in doubt](AgentError::is_in_doubt).
    pub fn at_most_once(mut self) -> Self {
        self.policy.is_at_most_once = true;
        self.uninterruptible()
    }

    /// Where it would fail for want of attempts, or is in doubt, the task waits for an operator instead. See
    /// [`Handler::resume_step`](crate::Handler::resume_step) and [`Handler::settle_step`](crate::Handler::settle_step).
    pub fn or_park(mut self) -> Self {
        self.policy.parks = true;
        self
    }
}

impl<'a, T, F, Attempt> IntoFuture for Step<'a, F>
where
    T: Serialize + DeserializeOwned,
    F: FnMut(String) -> Attempt + Send + 'a,
    Attempt: Future<Output = Result<T, AgentError>> + Send + 'a,
{
    type Output = Result<T, AgentError>;
    type IntoFuture = BoxFuture<'a, Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        let Self { turn, name, mut body, policy } = self;
        Box::pin(async move {
            let mut slot = Slot::open(&turn.0, &name).await?;
            let mut attempt = || -> BoxFuture<'a, _> {
                let attempt = IN_STEP.sync_scope((), || body(turn.idempotency_key(&name)));
                Box::pin(async move { to_json(&attempt.await?) })
            };
            policy.finish(&mut slot, &mut attempt).await?;
            slot.outcome()
        })
    }
}

impl<F> fmt::Debug for Step<'_, F> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Step").field("name", &self.name).finish_non_exhaustive()
    }
}

fn to_json(result: &impl Serialize) -> Result<Value, AgentError> {
    let unfit = |why: String| AgentError::from(format!("its result cannot be stored: {why}")).into_final();
    let json = serde_json::to_value(result).map_err(|error| unfit(error.to_string()))?;
    if validate::is_deeper(&json, DEEPEST_RESULT) {
        return Err(unfit(format!("it nests deeper than {DEEPEST_RESULT} levels")));
    }
    Ok(json)
}

/// Begins an attempt. It has no type parameter, so that the code below is compiled once.
type Body<'b, 'a> = &'b mut (dyn FnMut() -> BoxFuture<'a, Result<Value, AgentError>> + Send + 'b);

impl Policy {
    /// Takes a step from whatever stage its record has to its end.
    async fn finish(&self, slot: &mut Slot<'_>, body: Body<'_, '_>) -> Result<(), AgentError> {
        while !slot.is_finished() {
            match slot.record.stage {
                Stage::Started if self.is_at_most_once => {
                    let stage = self.give_up(slot, Failure::new(FailureKind::InDoubt));
                    slot.save(stage).await?;
                }
                Stage::Retrying => {
                    slot.wait(slot.record.until.unwrap_or_default(), None, |_| None).await?;
                    slot.record.stage = Stage::New;
                }
                Stage::Parked => await_operator(slot).await?,
                _ => self.attempt(slot, body).await?,
            }
        }
        Ok(())
    }

    async fn attempt(&self, slot: &mut Slot<'_>, body: Body<'_, '_>) -> Result<(), AgentError> {
        let context = slot.context;
        let busy = Busy::new(context, self.is_uninterruptible).await?;
        let written = self.attempt_while_busy(slot, body).await;
        drop(busy);
        context.unless_over(written).await
    }

    async fn attempt_while_busy(&self, slot: &mut Slot<'_>, body: Body<'_, '_>) -> Result<(), AgentError> {
        let context = slot.context;
        let stage_before = slot.record.stage;
        slot.record.attempts += 1;
        slot.record.began = clock::now();
        slot.record.until = None;
        if let Err(over) = self.store_start(slot).await {
            // This attempt never began, so a clean-up has no more to doubt than before.
            let _refused = self.is_uninterruptible.then(|| keep_receipt(slot, stage_before));
            return Err(over);
        }

        let work = IN_STEP.scope((), self.within_time_limit(body()));
        let work = triwire_trace::step(slot.name, slot.record.attempts, work);
        let result = match self.is_uninterruptible {
            true => work.await,
            false => context.cancel.run_until_cancelled(work).await.ok_or_else(canceled)?,
        };
        let stage = match result {
            Ok(value) => slot.settle(Ok(value)),
            Err(error) => self.after_failure(slot, error),
        };
        if self.is_uninterruptible { keep_receipt(slot, stage) } else { slot.write(stage) }
    }

    async fn store_start(&self, slot: &mut Slot<'_>) -> Result<(), AgentError> {
        if self.is_uninterruptible {
            slot.write(Stage::Started)?;
        }
        // A step gives its result before that is stored, so it is the next effect that must wait.
        let earlier = slot.context.journal().last_record;
        slot.context.outbox.stored_through(earlier).await
    }

    /// The error is `None` if the time ran out.
    async fn within_time_limit(
        &self,
        attempt: BoxFuture<'_, Result<Value, AgentError>>,
    ) -> Result<Value, Option<AgentError>> {
        match self.timeout {
            Some(limit) => tokio::time::timeout(limit, attempt).await.map_err(|_| None)?.map_err(Some),
            None => attempt.await.map_err(Some),
        }
    }

    fn after_failure(&self, slot: &mut Slot, error: Option<AgentError>) -> Stage {
        let failure = match &error {
            Some(error) => Failure::of(error),
            None if self.is_at_most_once => Failure::new(FailureKind::InDoubt),
            None => Failure::new(FailureKind::Timeout),
        };
        if error.as_ref().is_some_and(AgentError::is_final) {
            return slot.settle(Err(failure));
        }
        if self.is_at_most_once || slot.record.attempts >= self.attempts {
            return self.give_up(slot, failure);
        }
        let asked_for = error.and_then(|error| error.cause().downcast_ref::<Error>()?.retry_after());
        let pause = self.pause_after(slot.record.attempts).max(asked_for.unwrap_or_default().min(self.longest_pause));
        tracing::info!(step = slot.name, cause = %failure.error(slot.name), ?pause, "a step will be tried again");
        slot.record.until = Some(clock::after(clock::now(), pause));
        slot.record.failure = Some(failure);
        Stage::Retrying
    }

    fn pause_after(&self, attempts: u32) -> Duration {
        let pauses = ExponentialBuilder::new().with_min_delay(self.first_pause).with_max_delay(self.longest_pause);
        // Past this many doublings it is the longest pause in any case.
        let doublings = (attempts - 1).min(64) as usize;
        pauses.with_jitter().without_max_times().build().nth(doublings).unwrap_or(self.longest_pause)
    }

    fn give_up(&self, slot: &mut Slot, failure: Failure) -> Stage {
        if !self.parks {
            return slot.settle(Err(failure));
        }
        let task_id = &*slot.context.key.id;
        tracing::warn!(task_id, step = slot.name, cause = %failure.error(slot.name), "a step waits for an operator");
        slot.record.failure = Some(failure);
        Stage::Parked
    }
}

/// Writes the record, and keeps it for the clean-up in case a cancel comes before it is stored.
fn keep_receipt(slot: &mut Slot, stage: Stage) -> Result<(), AgentError> {
    let written = slot.write(stage);
    let outbox = &slot.context.outbox;
    let mut journal = slot.context.journal();
    let count = if written.is_ok() { journal.last_record } else { usize::MAX };
    journal.receipts.retain(|(count, _)| !outbox.has_stored(*count));
    journal.receipts.push((count, slot.record.checkpoint(slot.name)));
    written
}

async fn await_operator(slot: &mut Slot<'_>) -> Result<(), AgentError> {
    let key = mail::decision_key(slot.name, slot.record.resumed);
    let decision = slot.wait(clock::NEVER, None, |journal| journal.checkpoints.get(&key)).await?;
    slot.record.resumed += 1;
    match decision.as_deref().and_then(mail::value_of) {
        Some(result) => slot.finish(Ok(result.clone())).await,
        None => {
            slot.record.attempts = 0;
            slot.record.failure = None;
            slot.save(Stage::New).await
        }
    }
}
