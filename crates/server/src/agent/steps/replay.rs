//! The order in which a run's steps may go on.
//!
//! Steps give their stored results in the order that they first finished, and new work begins only when none of those
//! can. So a `select!` takes the same branch in every run.

/// The order of a step that has yet to finish, which is after all those that have.
pub(super) const UNFINISHED: u64 = u64::MAX;

#[derive(Default)]
pub(super) struct Replay {
    /// How many steps finished in earlier runs.
    stored: u64,
    /// The order of the next of them to give its result.
    pub(super) next: u64,
    /// How often new work has been let begin.
    pub(super) openings: u64,
}

impl Replay {
    /// New work waits for its first opening if the run `has_past`, even with no step finished.
    pub(super) fn new(stored: u64, has_past: bool) -> Self {
        Self { stored, next: 0, openings: u64::from(stored == 0 && !has_past) }
    }

    pub(super) fn has_reached_new_work(&self) -> bool {
        self.openings > 0
    }

    /// Whether a step may go on, which came when there had been this many openings.
    pub(super) fn lets(&self, order: u64, openings: u64) -> bool {
        if order != UNFINISHED {
            return order <= self.next || order >= self.stored;
        }
        // After a deploy new work may come before stored steps, which must then still keep their order.
        self.openings > openings || self.has_reached_new_work() && self.next >= self.stored
    }

    /// Whether letting this order go on would pass over stored steps.
    pub(super) fn would_skip(&self, order: u64) -> bool {
        self.next < order.min(self.stored)
    }

    pub(super) fn open_for(&mut self, order: u64) {
        if order == UNFINISHED {
            self.openings += 1;
        } else {
            self.next = order;
        }
    }
}
