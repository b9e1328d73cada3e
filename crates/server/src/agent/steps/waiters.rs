//! The branches of an agent that wait on its journal. The driver wakes them, so they hold no timers of their own.

use std::collections::BTreeMap;
use std::task::Waker;

use crate::Outcome;

/// When a wait ended: a time, and for mail also a position in the log.
pub(super) type Arrival = (i64, u64);

/// What a branch waits for. The driver sees to these in the order that they sort in.
#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub(super) enum Awaited {
    /// The replay to reach this order.
    Order(u64),
    /// Its turn among the waits that have ended.
    Turn(Arrival),
    /// Mail, or else this time.
    Time(i64),
    /// Only the end of the run.
    Cancel,
}

/// Finds one waiter.
pub(super) type Ticket = (Awaited, u64);

/// What the caller is asked when the run is suspended.
#[derive(Clone)]
pub(super) struct Question {
    pub(super) name: String,
    pub(super) pause: Outcome,
}

struct Waiter {
    /// Taken when it is woken, until it is polled again.
    waker: Option<Waker>,
    question: Option<Question>,
}

#[derive(Default)]
pub(super) struct Waiters {
    waiters: BTreeMap<Ticket, Waiter>,
    tickets: u64,
}

impl Waiters {
    pub(super) fn add(&mut self, awaited: Awaited, question: Option<Question>) -> Ticket {
        self.tickets += 1;
        let ticket = (awaited, self.tickets);
        self.waiters.insert(ticket, Waiter { waker: None, question });
        ticket
    }

    pub(super) fn set_waker(&mut self, ticket: Ticket, waker: &Waker) {
        if let Some(waiter) = self.waiters.get_mut(&ticket) {
            waiter.waker = Some(waker.clone());
        }
    }

    pub(super) fn remove(&mut self, ticket: Ticket) {
        self.waiters.remove(&ticket);
    }

    /// Wakes those that wait for anything from `first` to `last`, and says whether there were any.
    pub(super) fn wake(&mut self, first: Awaited, last: Awaited) -> bool {
        let waiters = self.waiters.range_mut((first, 0)..=(last, u64::MAX));
        waiters.filter_map(|(_, waiter)| waiter.waker.take()).map(Waker::wake).count() > 0
    }

    pub(super) fn wake_all(&mut self) {
        self.wake(Awaited::Order(0), Awaited::Cancel);
    }

    /// The earliest thing that is waited for, by a branch that has not been woken.
    pub(super) fn first(&self) -> Option<Awaited> {
        self.asleep().next().map(|(awaited, _)| awaited)
    }

    /// How many clones of this waker they hold. `None` while one of them is woken, and has yet to be polled.
    pub(super) fn clones_of(&self, waker: &Waker) -> Option<usize> {
        let is_clone = |waiter: &Waiter| Some(usize::from(waiter.waker.as_ref()?.data() == waker.data()));
        self.waiters.values().map(is_clone).sum()
    }

    /// Whether one waits inside something that has wakers of its own, such as a `JoinSet` or a large `join_all`.
    pub(super) fn any_is_nested(&self, waker: &Waker) -> bool {
        let is_nested = |waiter: &Waiter| waiter.waker.as_ref().is_none_or(|own| own.data() != waker.data());
        self.waiters.iter().any(|((awaited, _), waiter)| *awaited != Awaited::Cancel && is_nested(waiter))
    }

    /// Their questions, in the order that they were asked.
    pub(super) fn questions(&self) -> impl Iterator<Item = &Question> {
        self.asleep().filter_map(|(_, waiter)| waiter.question.as_ref())
    }

    /// Whether nothing but an answer could wake any of them.
    pub(super) fn are_all_questions(&self) -> bool {
        self.asleep().all(|(awaited, waiter)| waiter.question.is_some() || awaited == Awaited::Cancel)
    }

    fn asleep(&self) -> impl Iterator<Item = (Awaited, &Waiter)> {
        self.waiters.iter().filter(|(_, waiter)| waiter.waker.is_some()).map(|(ticket, waiter)| (ticket.0, waiter))
    }
}
