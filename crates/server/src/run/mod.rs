//! One run of an agent: from a stored message to the status that settles its task.

mod clean_up;
mod flush;
mod recovery;
#[cfg(feature = "steps")]
mod steps;
mod traced;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

pub(crate) use clean_up::owes_clean_up;
use futures_util::future::join;
use tokio::time::{sleep, timeout};
use tokio_util::task::TaskTracker;
use triwire_core::log::{Entry, Position, Wait};
use triwire_core::{Task, TaskState, Timestamp};

use crate::agent::{Host, RequestDetails, RunContext};
use crate::storage::Storage;
use crate::store::{Head, RunState, TaskKey, Watch};
use crate::{AgentError, Outcome};

/// How long a run that outlasts its server's grace period has to clean up.
pub(crate) const LAST_MOMENT: Duration = Duration::from_millis(500);

/// Runs a handler's agents, resumes their tasks and calls their clean-ups. The handler decides when.
pub(crate) struct Runner {
    pub(crate) host: Arc<Host>,
    /// The runs that a shutdown waits for. Closed when one begins.
    pub(crate) tracker: TaskTracker,
    /// How long a canceled run has before it is dropped.
    pub(crate) cancel_grace: Duration,
    /// How long one run may take.
    pub(crate) time_limit: Option<Duration>,
    /// How often one turn is resumed after a crash.
    pub(crate) resume_attempts: u32,
}

struct Run<'a> {
    runner: &'a Runner,
    context: Arc<RunContext>,
    timed_out: AtomicBool,
}

/// A task as a run finds it.
pub(crate) struct Start {
    pub(crate) key: TaskKey,
    pub(crate) task: Arc<Task>,
    pub(crate) run_state: RunState,
    pub(crate) details: RequestDetails,
    pub(crate) head: Head,
    pub(crate) watch: Watch,
}

impl Runner {
    /// Runs the agent and stores what it emits, until the task settles or is taken from this run.
    pub(crate) fn run(&self, start: Start) -> impl Future<Output = ()> {
        let Start { key, task, run_state, details, mut head, watch } = start;
        let run = Run::new(self, RunContext::new(self.host.clone(), key, task, run_state, details));
        // The agent is polled first, so all that it emits without waiting shares one append.
        async move {
            let ((), last) = join(run.work(), run.flush(&mut head, watch)).await;
            let cleans_up = match last.state {
                // Past the next epoch, another handler had taken the task over. A deleted task has the last position.
                TaskState::Canceled => last.epoch == head.epoch + 1 || last.position == Position::MAX,
                _ => run.has_timed_out(),
            };
            #[cfg(feature = "steps")]
            if run.context.steps.are_used() {
                return Box::pin(run.end_steps(head, last, cleans_up)).await;
            }
            if cleans_up {
                Box::pin(run.clean_up(last)).await;
            }
        }
    }
}

impl<'a> Run<'a> {
    fn new(runner: &'a Runner, context: RunContext) -> Self {
        Self { runner, context: Arc::new(context), timed_out: AtomicBool::new(false) }
    }

    fn storage(&self) -> &Storage {
        &self.runner.host.storage
    }

    fn has_timed_out(&self) -> bool {
        self.timed_out.load(Ordering::Relaxed)
    }

    async fn work(&self) {
        let mut agent = self.begin_turn();
        let grace = tokio::select! {
            biased;
            result = &mut agent => {
                self.finish(result);
                return;
            }
            () = self.context.cancel.cancelled() => self.runner.cancel_grace,
            () = self.runner.host.overdue.cancelled() => {
                self.hand_over();
                LAST_MOMENT
            }
            limit = self.time_limit() => {
                self.timed_out.store(true, Ordering::Relaxed);
                #[cfg(feature = "steps")]
                self.note_time_limit();
                self.finish(Ok(Outcome::failed(format!("The task ran for longer than the limit of {limit:?}."))));
                #[cfg(feature = "steps")]
                if !Box::pin(self.finish_uninterruptible(&mut agent)).await {
                    return;
                }
                self.runner.cancel_grace
            }
        };
        self.context.cancel.cancel();
        let _ignored = Box::pin(timeout(grace, agent)).await;
    }

    async fn time_limit(&self) -> Duration {
        let Some(limit) = self.runner.time_limit else { return std::future::pending().await };
        Box::pin(sleep(limit)).await;
        limit
    }

    fn hand_over(&self) {
        if (self.context.profile().resumable || self.context.is_queued()) && self.storage().store.is_durable() {
            self.end(Ok([Entry::HandedOver]));
        } else {
            self.finish(Ok(Outcome::failed("The server shut down before the task was done.")));
        }
    }

    fn finish(&self, result: Result<Outcome, AgentError>) {
        if self.context.cancel.is_cancelled() {
            return;
        }
        self.end(result.and_then(|Outcome { state, message, result, wait }| {
            let mut entries = Vec::new();
            if let Some(artifact) = result {
                entries.push(Entry::artifact(*artifact, false, true));
            }
            if state != TaskState::Working || message.is_some() {
                entries.push(Entry::status(state, message.map(|message| *message)));
            }
            let goes_on = wait.is_some() || !state.is_terminal() && self.uses_steps();
            if goes_on && !self.has_stored_origin() {
                entries.extend(self.context.details.origin());
            }
            if let Some((key, time)) = wait {
                entries.push(Entry::Waiting(Box::new(Wait::new(key, Timestamp::now() + time))));
            }
            entries.iter_mut().try_for_each(|entry| self.context.prepare(entry))?;
            Ok(entries)
        }));
    }

    fn uses_steps(&self) -> bool {
        #[cfg(feature = "steps")]
        return self.context.steps.are_used();
        #[cfg(not(feature = "steps"))]
        false
    }

    fn has_stored_origin(&self) -> bool {
        let RunContext { host, run_state, .. } = &*self.context;
        self.context.profile().resumable || host.is_operated || run_state.queued || run_state.resumed.is_some()
    }

    fn end(&self, entries: Result<impl IntoIterator<Item = Entry>, AgentError>) {
        let failure = |error: AgentError| self.context.failure(&error.report_for(&self.context.key));
        match entries {
            Ok(entries) => self.context.outbox.finish(entries, failure),
            #[cfg(feature = "admin")]
            Err(error) if !error.is_public() => self.context.outbox.finish([error.as_cause(), failure(error)], failure),
            Err(error) => self.context.outbox.finish([failure(error)], failure),
        }
    }
}
