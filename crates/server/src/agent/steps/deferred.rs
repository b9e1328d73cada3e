//! What is to be done when a task ends, however it ends.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBuilder};
use futures_util::future::join_all;
use tokio::time::{sleep, timeout};
use triwire_core::BoxFuture;

use super::journal::{Journal, Phase};
use super::slot::Slot;
use super::{Record, Stage};
use crate::agent::{RequestDetails, RunContext, caught};
use crate::{AgentError, Turn};

/// How long the function has to come to what it deferred.
const REPLAY_TIME: Duration = Duration::from_secs(10);
const ATTEMPT_TIME: Duration = Duration::from_secs(30);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);
const GIVE_UP_AFTER: Duration = Duration::from_secs(3600);

pub(super) type Action = Arc<dyn Fn(Turn) -> BoxFuture<'static, Result<(), AgentError>> + Send + Sync>;

/// An action that [`Turn::defer`] has put off. Dropping this leaves it deferred.
pub struct Deferred {
    turn: Turn,
    name: String,
}

impl Turn {
    /// Has `action` done when the task ends in any way, unless it is [dismissed](Deferred::dismiss) first. Defer the
    /// undoing of an effect before the step that has it. The name is a [step](Turn::step)'s.
    ///
    /// The action gets a turn that can be read, as by [`Turn::step_result`]. It is tried until it succeeds or its error
    /// is final, for up to an hour and 30 s each time, and again after a crash, so it must bear being repeated.
    ///
    /// If the task ends while it has no run, the function is replayed to find the action. No new step runs then.
    /// Deleting such a task runs no action.
    ///
    /// # Errors
    /// If the name is taken, or the task is canceled.
    ///
    /// ```
    /// use triwire_server::{AgentError, Turn};
    /// # async fn reserve(_: &str) -> Result<(), AgentError> { Ok(()) }
    /// # async fn release(_: &str) -> Result<(), AgentError> { Ok(()) }
    /// # async fn charge(_: String) -> Result<(), AgentError> { Ok(()) }
    ///
    /// async fn book(turn: Turn) -> Result<(), AgentError> {
    ///     let undo = turn.defer("release", |turn: Turn| async move { release(&turn.task().id).await }).await?;
    ///     turn.step("reserve", |_| reserve(&turn.task().id)).await?;
    ///     turn.step("charge", charge).await?;
    ///     undo.dismiss();
    ///     Ok(())
    /// }
    /// ```
    pub async fn defer<Attempt>(
        &self,
        name: &str,
        action: impl Fn(Turn) -> Attempt + Send + Sync + 'static,
    ) -> Result<Deferred, AgentError>
    where
        Attempt: Future<Output = Result<(), AgentError>> + Send + 'static,
    {
        // It has an order as a step has, so that no replay can pass it by.
        let mut slot = Slot::open(&self.0, name).await?;
        if !slot.is_finished() {
            slot.save(Stage::Deferred).await?;
        }
        if slot.record.stage == Stage::Deferred {
            let action: Action = Arc::new(move |turn| Box::pin(action(turn)));
            let _dropped_outside_the_lock = self.0.journal().deferred.insert(name.into(), Some(action));
        }
        slot.outcome::<()>()?;
        Ok(Deferred { turn: self.clone(), name: name.into() })
    }
}

impl Deferred {
    /// The action is no longer needed.
    pub fn dismiss(self) {
        let context = &self.turn.0;
        let mut journal = context.journal();
        // Once the task has ended, only a dismissal that was stored before counts.
        let Some(action) = (journal.phase != Phase::Ended).then(|| journal.deferred.remove(&self.name)).flatten()
        else {
            return;
        };
        if let Ok(mut record) = Record::find(&journal.checkpoints, &self.name) {
            record.stage = Stage::Dismissed;
            let _the_run_may_be_over = journal.write(context, &self.name, &mut record);
        }
        drop(journal);
        drop(action);
    }
}

impl fmt::Debug for Deferred {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Deferred").field("name", &self.name).finish_non_exhaustive()
    }
}

impl Journal {
    pub(super) fn has_found_deferred(&self) -> bool {
        self.deferred.values().all(Option::is_some)
    }
}

/// Does all that the task has deferred. False if the server stopped first.
pub(crate) async fn run_deferred(context: &Arc<RunContext>) -> bool {
    let is_at_hand = context.journal().has_found_deferred();
    let mut deferred = std::mem::take(&mut context.journal().deferred);
    if !is_at_hand {
        let replay = replay_of(context);
        let _only_its_actions_count = timeout(REPLAY_TIME, context.profile().agent.run(Turn(replay.clone()))).await;
        let mut found = std::mem::take(&mut replay.journal().deferred);
        for (name, action) in &mut deferred {
            *action = action.take().or_else(|| found.remove(name)?);
        }
        replay.cancel.cancel();
        replay.steps.stop();
    }
    let all = join_all(deferred.iter().map(|(name, action)| persist(context, name, action.as_ref())));
    context.host.overdue.run_until_cancelled(all).await.is_some()
}

/// A run that takes no new step and reports nothing. It has the turn's request, where a clean-up has the cancel's.
fn replay_of(context: &RunContext) -> Arc<RunContext> {
    let mut run_state = context.run_state.clone();
    let journal = context.journal();
    run_state.checkpoints.clone_from(&journal.checkpoints);
    run_state.inbox.clone_from(&journal.inbox.messages);
    drop(journal);
    let details = RequestDetails::restored(&context.key, run_state.origin.as_deref(), &context.profile().extensions());
    let replay = RunContext::new(context.host.clone(), context.key.clone(), context.task.clone(), run_state, details);
    replay.outbox.abandon();
    replay.journal().phase = Phase::Ended;
    Arc::new(replay)
}

async fn persist(context: &Arc<RunContext>, name: &str, action: Option<&Action>) {
    let task_id = &*context.key.id;
    let Some(action) = action else {
        return tracing::error!(task_id, step = name, "a deferred action is lost: the agent no longer comes to it");
    };
    let pauses = ExponentialBuilder::new().with_min_delay(Duration::from_millis(250)).with_max_delay(LONGEST_PAUSE);
    let mut pauses = pauses.with_jitter().without_max_times().with_total_delay(Some(GIVE_UP_AFTER)).build();
    for attempt in 1.. {
        let work = caught(async { timeout(ATTEMPT_TIME, action(Turn(context.clone()))).await? });
        let Err(error) = triwire_trace::step(name, attempt, work).await else { return };
        match pauses.next().filter(|_| !error.is_final()) {
            Some(pause) => sleep(pause).await,
            None => return tracing::error!(task_id, step = name, cause = ?error, "a deferred action is given up"),
        }
    }
}

impl RunContext {
    /// Drops the actions, since one that holds a turn would keep this context for ever.
    pub(crate) fn forget_deferred(&self) {
        let _dropped_outside_the_lock = std::mem::take(&mut self.journal().deferred);
    }
}
