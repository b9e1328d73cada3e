//! One step's place in the journal, from the claim on its name until it has finished or is dropped.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;
use std::task::Poll;

use serde::de::DeserializeOwned;
use serde_json::Value;
use triwire_core::log::Checkpoint;

use super::journal::{Journal, Phase};
use super::record::{Failure, misuse, used_twice};
use super::replay::UNFINISHED;
use super::waiters::{Awaited, Question, Ticket};
use super::{Record, Stage, mail};
use crate::agent::RunContext;
use crate::{AgentError, validate};

tokio::task_local! {
    /// Set while the body of a step is polled.
    pub(super) static IN_STEP: ();
}

pub(super) fn is_in_step() -> bool {
    IN_STEP.try_with(|()| ()).is_ok()
}

pub(super) struct Slot<'a> {
    pub(super) context: &'a RunContext,
    pub(super) name: &'a str,
    pub(super) record: Record,
    /// Its outcome was given, so its name stays taken.
    is_spent: bool,
}

impl<'a> Slot<'a> {
    /// Claims a name, and waits until the replay reaches it.
    pub(super) async fn open(context: &'a RunContext, name: &'a str) -> Result<Self, AgentError> {
        context.check_name(name)?;
        let record = context.record(name)?;
        if !context.journal().names.insert(name.into()) {
            return Err(used_twice(name));
        }
        let slot = Self { context, name, record, is_spent: false };
        let order = slot.record.order.unwrap_or(UNFINISHED);
        let openings = context.journal().replay.openings;
        slot.until(Awaited::Order(order), None, |journal| journal.replay.lets(order, openings).then_some(())).await?;
        let mut journal = context.journal();
        if order == UNFINISHED {
            journal.reports.end_replay();
        } else if order == journal.replay.next {
            journal.replay.next += 1;
            journal.waiters.wake(Awaited::Order(order + 1), Awaited::Order(order + 1));
        }
        drop(journal);
        Ok(slot)
    }

    pub(super) fn is_finished(&self) -> bool {
        self.record.order.is_some()
    }

    /// Queues its record at this stage.
    pub(super) async fn save(&mut self, stage: Stage) -> Result<(), AgentError> {
        let written = self.write(stage);
        self.context.unless_over(written).await
    }

    pub(super) fn write(&mut self, stage: Stage) -> Result<(), AgentError> {
        self.record.stage = stage;
        let mut journal = self.context.journal();
        if matches!(stage, Stage::Done | Stage::Failed | Stage::Deferred) {
            self.record.order = Some(journal.next_order);
            journal.next_order += 1;
        }
        journal.write(self.context, self.name, &mut self.record)
    }

    /// Puts a result in its record, and gives the stage that ends it so.
    pub(super) fn settle(&mut self, result: Result<Value, Failure>) -> Stage {
        self.record.until = None;
        self.record.failure = result.as_ref().err().cloned();
        self.record.result = result.unwrap_or_default();
        if self.record.failure.is_some() { Stage::Failed } else { Stage::Done }
    }

    pub(super) async fn finish(&mut self, result: Result<Value, Failure>) -> Result<(), AgentError> {
        let stage = self.settle(result);
        self.save(stage).await
    }

    pub(super) fn outcome<T: DeserializeOwned>(mut self) -> Result<T, AgentError> {
        self.is_spent = true;
        self.record.outcome(self.name)
    }

    /// Waits until `find` finds its mail in the journal, or else gives `None` at the deadline. The run may be suspended
    /// meanwhile. Of waits that have ended together, as while the task had no run, the earliest goes on first.
    pub(super) async fn wait(
        &self,
        deadline: i64,
        question: Option<Question>,
        find: impl Fn(&Journal) -> Option<&Arc<Checkpoint>>,
    ) -> Result<Option<Arc<Checkpoint>>, AgentError> {
        let ended = |journal: &mut Journal| match find(journal) {
            None => (journal.now() >= deadline).then_some(None),
            found => Some(found.cloned()),
        };
        let mail = self.until(Awaited::Time(deadline), question, ended).await?;
        let arrival = mail.as_deref().map_or((deadline, 0), mail::arrival_of);
        self.until(Awaited::Turn(arrival), None, |journal| journal.turn.take_if(|turn| *turn == arrival)).await?;
        Ok(mail)
    }

    async fn until<T>(
        &self,
        awaited: Awaited,
        mut question: Option<Question>,
        ended: impl Fn(&mut Journal) -> Option<T>,
    ) -> Result<T, AgentError> {
        let mut waiting = Waiting { context: self.context, ticket: None };
        poll_fn(|cx| {
            let mut journal = self.context.journal();
            if self.context.cancel.is_cancelled() {
                return Poll::Ready(Err(canceled()));
            }
            if matches!(journal.phase, Phase::Running | Phase::Ended)
                && let Some(value) = ended(&mut journal)
            {
                return Poll::Ready(Ok(value));
            }
            let ticket = *waiting.ticket.get_or_insert_with(|| journal.waiters.add(awaited, question.take()));
            journal.waiters.set_waker(ticket, cx.waker());
            journal.wake_driver();
            Poll::Pending
        })
        .await
    }
}

impl Drop for Slot<'_> {
    fn drop(&mut self) {
        if self.is_spent {
            return;
        }
        let mut journal = self.context.journal();
        journal.names.remove(self.name);
        journal.wake_driver();
        let is_live = journal.phase == Phase::Running && journal.replay.has_reached_new_work();
        if is_live && self.record.stage == Stage::Listening {
            self.record.stage = Stage::Dropped;
            let _the_run_may_be_over = journal.write(self.context, self.name, &mut self.record);
        }
    }
}

struct Waiting<'a> {
    context: &'a RunContext,
    ticket: Option<Ticket>,
}

impl Drop for Waiting<'_> {
    fn drop(&mut self) {
        if let Some(ticket) = self.ticket {
            self.context.journal().waiters.remove(ticket);
        }
    }
}

/// Keeps the run from being suspended, and if it is uninterruptible from being canceled too.
pub(super) struct Busy<'a> {
    context: &'a RunContext,
    is_uninterruptible: bool,
}

impl<'a> Busy<'a> {
    pub(super) async fn new(context: &'a RunContext, is_uninterruptible: bool) -> Result<Self, AgentError> {
        {
            let mut journal = context.journal();
            if journal.phase == Phase::Running && !context.cancel.is_cancelled() {
                journal.busy += 1;
                journal.uninterruptible += usize::from(is_uninterruptible);
                return Ok(Self { context, is_uninterruptible });
            }
        }
        Err(context.over().await)
    }
}

impl Drop for Busy<'_> {
    fn drop(&mut self) {
        let mut journal = self.context.journal();
        journal.busy -= 1;
        journal.uninterruptible -= usize::from(self.is_uninterruptible);
        if journal.phase == Phase::Stopping && journal.uninterruptible == 0 {
            self.context.cancel.cancel();
        }
        journal.wake_driver();
    }
}

pub(super) fn canceled() -> AgentError {
    AgentError::from("the run was canceled").into_final()
}

impl RunContext {
    /// Checks that a step of this name may be made here, and marks the turn as one that uses steps.
    pub(super) fn check_name(&self, name: &str) -> Result<(), AgentError> {
        validate::id("a step's name", name, &self.host.limits)?;
        if is_in_step() {
            return Err(misuse(name, "is inside another step, where it could not be replayed"));
        }
        if !self.steps.is_driven() {
            return Err(misuse(name, "is outside the agent's `run`, as in a clean-up or an extension"));
        }
        self.mark_first_step();
        Ok(())
    }

    /// Waits for the cancel in a way that the driver knows of, so that this keeps no run from being suspended.
    pub(crate) async fn canceled(&self) {
        let mut token = pin!(self.cancel.cancelled());
        let mut waiting = Waiting { context: self, ticket: None };
        poll_fn(|cx| {
            if !self.steps.are_used() || !self.steps.is_driven() {
                return token.as_mut().poll(cx);
            }
            let mut journal = self.journal();
            let ticket = *waiting.ticket.get_or_insert_with(|| journal.waiters.add(Awaited::Cancel, None));
            journal.waiters.set_waker(ticket, cx.waker());
            if self.cancel.is_cancelled() { Poll::Ready(()) } else { Poll::Pending }
        })
        .await;
    }

    /// The error of a run that is over. It waits for the uninterruptible steps, since an error that came sooner could
    /// make a `try_join!` drop them.
    pub(super) async fn over(&self) -> AgentError {
        if self.journal().uninterruptible > 0 {
            self.cancel.cancelled().await;
        }
        canceled()
    }

    /// The same for the result of a write, unless that failed for a reason of its own.
    pub(super) async fn unless_over<T>(&self, written: Result<T, AgentError>) -> Result<T, AgentError> {
        match written {
            Err(_) if self.outbox.is_closed() => Err(self.over().await),
            written => written,
        }
    }
}
