//! Polls an agent that uses steps, keeps time for its waits, and ends its run when every branch of it waits.
//!
//! The agent is polled with a waker of the driver's own. If the journal holds every clone of that, nothing else can
//! wake the agent, and it is suspended. Otherwise some branch awaits what the journal does not know, and keeps the run.
//! Only where waits are nested in something like a `JoinSet`, which always holds a clone, does the driver have to guess.

use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::{Context, Poll, Wake, Waker};
use std::time::Duration;

use futures_util::task::AtomicWaker;
use tokio::time::{Instant, sleep};
use triwire_core::TaskState;
use triwire_core::log::{Checkpoint, Entry};

use super::journal::{Journal, Phase, wait_key};
use super::replay::UNFINISHED;
use super::waiters::{Awaited, Question};
use super::{Record, Stage, clock};
use crate::agent::RunContext;
use crate::{AgentError, Outcome};

/// A wait that ends this soon costs less than a replay, so it keeps its run.
const SHORT_WAIT: Duration = Duration::from_secs(1);
/// How long an agent with nested waits must be silent before all its branches are taken to wait.
const SILENCE: Duration = Duration::from_secs(60);
/// How long a replay waits for a branch that may be on its way to the next stored step.
const REPLAY_PATIENCE: Duration = Duration::from_secs(2);
/// Stores and timers need some deadline.
const LONGEST_WAIT: Duration = Duration::from_secs(25 * 365 * 86_400);

type Ended = Result<Outcome, AgentError>;
type AgentRun<'a> = Pin<&'a mut (dyn Future<Output = Ended> + Send)>;

pub(crate) async fn drive(context: &RunContext, mut agent: AgentRun<'_>) -> Ended {
    context.steps.set_driven(true);
    let without_steps = poll_fn(|cx| match agent.as_mut().poll(cx) {
        Poll::Pending if context.steps.are_used() => Poll::Ready(None),
        polled => polled.map(Some),
    });
    let ended = match without_steps.await {
        Some(ended) => ended,
        None => Box::pin(drive_steps(context, agent)).await,
    };
    context.steps.set_driven(false);
    ended
}

struct Woken {
    flag: AtomicBool,
    driver: AtomicWaker,
}

impl Wake for Woken {
    fn wake(self: Arc<Self>) {
        self.flag.store(true, Ordering::Release);
        self.driver.wake();
    }
}

/// What the driver does once the agent has been polled.
enum Next {
    /// Waits to be woken, but no longer than this.
    Wait(Option<Duration>),
    End(Box<Ended>),
}

impl Next {
    fn end(ended: Ended) -> Self {
        Self::End(Box::new(ended))
    }
}

/// What else may go on in the agent.
#[derive(Clone, Copy)]
struct Elsewhere<'a> {
    waker: &'a Waker,
    /// The clones of the waker that the agent has handed out.
    clones: usize,
    silent_for: Duration,
    /// How long ago the replay last moved on.
    stuck_for: Duration,
}

async fn drive_steps(context: &RunContext, mut agent: AgentRun<'_>) -> Ended {
    let woken = Arc::new(Woken { flag: AtomicBool::new(true), driver: AtomicWaker::new() });
    let waker = Waker::from(woken.clone());
    let mut canceled = pin!(context.cancel.cancelled());
    let mut has_told_of_cancel = false;
    let mut timer = pin!(sleep(Duration::ZERO));
    let mut last_sign = Instant::now();
    let mut last_replayed = (0, last_sign);
    poll_fn(|cx| {
        woken.driver.register(cx.waker());
        if !has_told_of_cancel && canceled.as_mut().poll(cx).is_ready() {
            has_told_of_cancel = true;
            context.journal().waiters.wake_all();
        }
        loop {
            let has_changed = context.journal().driver.take().is_none();
            let is_woken = woken.flag.swap(false, Ordering::Acquire);
            if is_woken && let Poll::Ready(ended) = agent.as_mut().poll(&mut Context::from_waker(&waker)) {
                return Poll::Ready(ended);
            }
            if is_woken || has_changed {
                last_sign = Instant::now();
            }
            let mut journal = context.journal();
            if journal.replay.next != last_replayed.0 {
                last_replayed = (journal.replay.next, Instant::now());
            }
            // Counted before the flag is read, since a wake sets the flag and then gives up its clone.
            let elsewhere = Elsewhere {
                waker: &waker,
                clones: Arc::strong_count(&woken) - 2,
                silent_for: last_sign.elapsed(),
                stuck_for: last_replayed.1.elapsed(),
            };
            std::sync::atomic::fence(Ordering::Acquire);
            if woken.flag.load(Ordering::Acquire) {
                cx.waker().wake_by_ref();
                return Poll::Pending;
            }
            let limit = match journal.decide(context, elsewhere) {
                Next::End(ended) => return Poll::Ready(*ended),
                Next::Wait(limit) => limit,
            };
            journal.driver = Some(cx.waker().clone());
            drop(journal);
            let Some(limit) = limit else { return Poll::Pending };
            timer.as_mut().reset(Instant::now() + limit.min(LONGEST_WAIT));
            std::task::ready!(timer.as_mut().poll(cx));
        }
    })
    .await
}

fn marker(key: &str) -> Entry {
    Entry::Checkpoint(Arc::new(Checkpoint::new(key, true)))
}

impl Journal {
    fn decide(&mut self, context: &RunContext, elsewhere: Elsewhere) -> Next {
        if self.phase == Phase::Ended && self.has_found_deferred() {
            return Next::end(Ok(Outcome::completed()));
        }
        if !matches!(self.phase, Phase::Running | Phase::Ended) {
            return Next::Wait(None);
        }
        self.withdraw_unasked_question(context);
        self.drop_untaken_waits(context);
        match self.waiters.first() {
            None | Some(Awaited::Cancel) => Next::Wait(None),
            Some(Awaited::Order(UNFINISHED)) if self.phase == Phase::Ended => {
                if self.is_alone(elsewhere) {
                    Next::end(Ok(Outcome::completed()))
                } else {
                    Next::Wait(None)
                }
            }
            Some(Awaited::Order(order)) => {
                let skips = self.replay.would_skip(order);
                if skips && !self.is_alone(elsewhere) && elsewhere.stuck_for < REPLAY_PATIENCE {
                    return Next::Wait(Some(REPLAY_PATIENCE - elsewhere.stuck_for));
                }
                self.replay.open_for(order);
                self.waiters.wake(Awaited::Order(0), Awaited::Order(order));
                Next::Wait(Some(SHORT_WAIT))
            }
            Some(next @ Awaited::Turn(arrival)) => {
                self.turn = Some(arrival);
                self.waiters.wake(next, next);
                Next::Wait(Some(SHORT_WAIT))
            }
            Some(Awaited::Time(deadline)) => self.wait_or_suspend(context, deadline, elsewhere),
        }
    }

    fn wait_or_suspend(&mut self, context: &RunContext, deadline: i64, elsewhere: Elsewhere) -> Next {
        let now = self.now();
        if self.waiters.wake(Awaited::Time(i64::MIN), Awaited::Time(now)) {
            return Next::Wait(Some(SHORT_WAIT));
        }
        let left = clock::between(now, deadline).min(LONGEST_WAIT);
        let question = self.waiters.questions().next().filter(|_| self.shown.is_none()).cloned();
        let is_nested = self.waiters.any_is_nested(elsewhere.waker);
        // A branch that reports is silent too, while the store is slow.
        let seems_alone = is_nested && elsewhere.silent_for >= SILENCE && context.outbox.is_drained();
        if self.busy == 0 && left > SHORT_WAIT && (seems_alone || self.is_alone(elsewhere)) {
            return Next::end(self.suspend(context, question, left));
        }
        match question.map_or(Ok(()), |question| self.ask_while_running(context, question)) {
            Err(error) if !context.outbox.is_closed() => Next::end(Err(error)),
            _ => Next::Wait(Some(if is_nested { left.min(SILENCE) } else { left })),
        }
    }

    fn suspend(&mut self, context: &RunContext, question: Option<Question>, time: Duration) -> Ended {
        self.phase = Phase::Suspended;
        let key = wait_key(&context.key.id);
        let (outcome, entry) = match question {
            Some(question) => question.show(),
            None if self.is_asking() && self.waiters.are_all_questions() => {
                (Outcome { state: TaskState::Working, ..Outcome::completed() }, marker(Checkpoint::NOW_IDLE))
            }
            None => return Ok(Outcome::waiting(key, time)),
        };
        context.outbox.push_now([entry])?;
        Ok(if self.waiters.are_all_questions() { outcome } else { outcome.or_signal(key, time) })
    }

    fn ask_while_running(&mut self, context: &RunContext, question: Question) -> Result<(), AgentError> {
        self.shown = Some(question.name.clone());
        let (pause, asked) = question.show();
        let mut status = Entry::status(pause.state, pause.message.map(|message| *message));
        context.prepare(&mut status)?;
        context.outbox.push_now([asked, status, marker(Checkpoint::STILL_RUNNING)]).map(drop)
    }

    fn is_alone(&self, elsewhere: Elsewhere) -> bool {
        self.waiters.clones_of(elsewhere.waker) == Some(elsewhere.clones)
    }

    /// Whether the task is paused with a question that the agent still asks, or has yet to come to.
    pub(super) fn is_asking(&self) -> bool {
        self.shown.as_ref().is_some_and(|name| !self.replay.has_reached_new_work() || self.names.contains(name))
    }

    /// A `select!` may end without polling a wait at all, and its senders must not be told that it is listening.
    fn drop_untaken_waits(&mut self, context: &RunContext) {
        if !self.replay.has_reached_new_work() {
            return;
        }
        for name in std::mem::take(&mut self.listening) {
            if let Ok(mut record) = Record::find(&self.checkpoints, &name)
                && record.stage == Stage::Listening
                && !self.names.contains(&name)
            {
                record.stage = Stage::Dropped;
                let _the_run_may_be_over = self.write(context, &name, &mut record);
            }
        }
    }

    fn withdraw_unasked_question(&mut self, context: &RunContext) {
        if !self.is_asking() && self.shown.take().is_some() {
            let working = context.details.extensions.annotate(Entry::status(TaskState::Working, None));
            let _the_run_may_be_over = context.outbox.push_now([working]);
        }
    }
}
