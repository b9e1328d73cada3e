//! The memory that a server's unfinished request bodies share.
//!
//! When it runs out, one request is refused and none waits. A body that nobody reads would stay in its connection's
//! buffers, outside any budget, and on HTTP/2 it would hold up every other stream of that connection.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::oneshot;
use tokio::time::Instant;

use super::reply;

/// A body that has not grown for this long is the first to be refused.
const STALLED_AFTER: Duration = Duration::from_secs(1);

/// Reads request bodies, and holds all that are unfinished to [`Limits::pending_bytes`](triwire_core::Limits) together.
/// [Replies](Self::write_reply) that callers have yet to read get as much again. Clones share one budget.
///
/// A request counts by what has arrived, and never by the length that it declares. A small one that arrives at once is
/// not counted. When the budget is full, the largest body that has stalled is refused with a retryable error, or else
/// the newest of those that hold more than an equal share. So small requests are served, and the oldest upload finishes.
#[derive(Clone, Debug, Default)]
pub struct BodyBudget {
    requests: Arc<Mutex<Ledger>>,
    pub(super) replies: Arc<reply::Ledger>,
}

#[derive(Debug, Default)]
struct Ledger {
    /// Oldest first.
    bodies: BTreeMap<u64, PendingBody>,
    bytes: usize,
    next_id: u64,
}

#[derive(Debug)]
struct PendingBody {
    bytes: usize,
    grew: Instant,
    /// Dropping this tells the body's reader that it is refused.
    _admitted: oneshot::Sender<()>,
}

/// One body's part of the budget, until it is dropped.
pub(super) struct Share<'a> {
    budget: &'a BodyBudget,
    id: u64,
}

impl BodyBudget {
    /// An empty share, and a future that resolves if its body is refused.
    pub(super) fn share(&self) -> (Share<'_>, oneshot::Receiver<()>) {
        let (admitted, refused) = oneshot::channel();
        let mut ledger = self.requests.lock();
        let id = ledger.next_id;
        ledger.next_id += 1;
        ledger.bodies.insert(id, PendingBody { bytes: 0, grew: Instant::now(), _admitted: admitted });
        (Share { budget: self, id }, refused)
    }
}

impl Share<'_> {
    /// Grows to this size, and refuses bodies until all fit in `limit`. False if this one is refused.
    pub(super) fn grow_to(&self, bytes: usize, limit: usize) -> bool {
        let now = Instant::now();
        let ledger = &mut *self.budget.requests.lock();
        let Some(body) = ledger.bodies.get_mut(&self.id) else { return false };
        ledger.bytes += bytes - body.bytes;
        body.bytes = bytes;
        body.grew = now;
        while let Some(id) = ledger.next_to_refuse(limit, now) {
            ledger.remove(id);
        }
        ledger.bodies.contains_key(&self.id)
    }
}

impl Drop for Share<'_> {
    fn drop(&mut self) {
        self.budget.requests.lock().remove(self.id);
    }
}

impl Ledger {
    fn next_to_refuse(&self, limit: usize, now: Instant) -> Option<u64> {
        // A body that is alone has only the limit on one request, or else it could never be served.
        if self.bytes <= limit || self.bodies.len() == 1 {
            return None;
        }
        let stalled = self.bodies.iter().filter(|(_, body)| now.duration_since(body.grew) >= STALLED_AFTER);
        let equal_share = limit / self.bodies.len();
        let newest_over_share = || self.bodies.iter().rfind(|(_, body)| body.bytes > equal_share);
        stalled.max_by_key(|(_, body)| body.bytes).or_else(newest_over_share).map(|(id, _)| *id)
    }

    fn remove(&mut self, id: u64) {
        if let Some(body) = self.bodies.remove(&id) {
            self.bytes -= body.bytes;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const LIMIT: usize = 100;

    fn holding(budget: &BodyBudget, bytes: usize) -> Share<'_> {
        let (share, _) = budget.share();
        assert!(share.grow_to(bytes, LIMIT));
        share
    }

    fn sizes(budget: &BodyBudget) -> Vec<usize> {
        budget.requests.lock().bodies.values().map(|body| body.bytes).collect()
    }

    #[tokio::test(start_paused = true)]
    async fn the_newest_large_body_gives_way_to_an_older_one_and_to_a_small_one() {
        let budget = BodyBudget::default();
        let [oldest, _middle, newest] = [30, 31, 39].map(|bytes| holding(&budget, bytes));
        let _small = holding(&budget, 5);
        assert_eq!(sizes(&budget), [30, 31, 5]);
        assert!(!newest.grow_to(40, LIMIT));
        assert!(oldest.grow_to(60, LIMIT));
        assert!(!budget.share().0.grow_to(30, LIMIT));
        assert_eq!(sizes(&budget), [60, 31, 5]);
    }

    #[tokio::test(start_paused = true)]
    async fn stalled_bodies_give_way_first_and_only_as_far_as_needed() {
        let budget = BodyBudget::default();
        let _stalled = [10, 30, 20].map(|bytes| holding(&budget, bytes));
        tokio::time::advance(STALLED_AFTER).await;
        let _large = holding(&budget, 80);
        assert_eq!(sizes(&budget), [10, 80]);
    }

    #[tokio::test(start_paused = true)]
    async fn a_body_that_is_alone_may_pass_the_budget_and_leaves_nothing_behind() {
        let budget = BodyBudget::default();
        drop(holding(&budget, 2 * LIMIT));
        assert_eq!((sizes(&budget), budget.requests.lock().bytes), (vec![], 0));
    }
}
