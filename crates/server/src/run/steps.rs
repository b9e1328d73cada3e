//! What a run does for an agent's steps: it reads their mail, and sees them through the end of the task.

use std::sync::Arc;

use futures_util::future::join;
use triwire_core::log::{Checkpoint, Entry, Position};
use triwire_core::{BoxFuture, TaskState};

use super::{Run, owes_clean_up};
use crate::agent::steps::mail::Arrived;
use crate::agent::steps::{Record, Stage, run_deferred};
use crate::store::{Append, Appended, Head, Writer};
use crate::{AgentError, Outcome};

/// The step that counts how often a handler has taken on the end of a task that has deferred something.
const CLEAN_UP: &str = "triwire/clean-up";
/// The key of the checkpoint that tells a time limit from other failures, which get no clean-up.
const TIMED_OUT: &str = "triwire/timed-out";
/// A deferred action may be what brings the server down.
const MOST_CLEAN_UPS: u32 = 100;

impl Run<'_> {
    /// Reads the log up to a head that the run did not write. If only mail has come, delivers it and moves `head`
    /// there. Otherwise moves only its epoch, past the mail.
    pub(super) async fn read_mail(&self, head: &mut Head, latest: Head) -> Option<Arrived> {
        let epochs = latest.epoch.checked_sub(head.epoch)?;
        if epochs == 0 || epochs == 1 && latest.state.is_terminal() || latest.position == Position::MAX {
            return None;
        }
        let mut arrived = Arrived::between(self.storage(), &self.context.key, *head, latest).await.ok()?;
        head.epoch += arrived.mail.len() as u64;
        if head.epoch != latest.epoch {
            return None;
        }
        *head = latest;
        self.context.deliver(arrived.mail.drain(..));
        Some(arrived)
    }

    /// Waits for the uninterruptible steps of a run that has lost its task at `last`. Gives the head after that.
    pub(super) async fn outlast_steps(&self, head: &mut Head, mut last: Head) -> Head {
        if !self.context.steps.stop() {
            return last;
        }
        // Or else the server that stored the cancel would soon take this run for dead, and clean up without it.
        if owes_clean_up(last)
            && last.epoch == head.epoch + 1
            && let Some(kept) = self.append_after_end(last, Vec::new()).await
        {
            head.epoch += 1;
            last = kept;
        }
        self.context.cancel.cancelled().await;
        last
    }

    /// Notes that the run has passed its time limit.
    pub(super) fn note_time_limit(&self) {
        if self.context.steps.has_deferred() {
            let _the_run_may_be_over =
                self.context.outbox.push_now([Entry::Checkpoint(Arc::new(Checkpoint::new(TIMED_OUT, true)))]);
        }
    }

    /// Polls the agent until its uninterruptible steps have ended. False if it has ended itself.
    pub(super) async fn finish_uninterruptible(&self, agent: &mut BoxFuture<'_, Result<Outcome, AgentError>>) -> bool {
        if !self.context.steps.stop() {
            return true;
        }
        tokio::select! {
            _ = agent => false,
            () = self.context.cancel.cancelled() => true,
            () = self.runner.host.overdue.cancelled() => true,
        }
    }

    /// The end of a run with steps, which last wrote in the epoch of `head`, and last saw `last`.
    pub(super) async fn end_steps(&self, head: Head, mut last: Head, cleans_up: bool) {
        // Ends the branches that the agent has spawned.
        self.context.cancel.cancel();
        self.context.steps.stop();
        let has_ended_itself = last.state.is_terminal() && last.epoch == head.epoch;
        if cleans_up || has_ended_itself && self.context.steps.has_deferred() {
            let receipts = self.context.unstored_receipts();
            if owes_clean_up(last) && !receipts.is_empty() {
                last = self.append_after_end(last, receipts).await.unwrap_or(last);
            }
            self.clean_up(last).await;
        }
        self.context.forget_deferred();
    }

    /// The clean-up of a task that has deferred something. It stays owed until that is done, so a count in the log
    /// keeps the agent's own clean-up from being called more often than it would be otherwise.
    pub(super) async fn clean_up_deferred(&self, mut head: Head) {
        let earlier = self.context.record(CLEAN_UP).map_or(0, |record| record.attempts);
        if owes_clean_up(head) {
            let record = Record { stage: Stage::Started, attempts: earlier + 1, ..Record::default() };
            match self.append_after_end(head, vec![Entry::Checkpoint(record.checkpoint(CLEAN_UP))]).await {
                Some(taken) => head = taken,
                None => return,
            }
        }
        let has_timed_out = self.has_timed_out() || self.context.run_state.checkpoints.contains_key(TIMED_OUT);
        let most_calls = if self.context.profile().resumable { 2 } else { 1 };
        let own = async {
            if (head.state == TaskState::Canceled || has_timed_out) && earlier < most_calls {
                self.call_clean_up().await;
            }
        };
        let is_served = self.runner.host.serves(&self.context.key.scope.tenant);
        let deferred = async { earlier >= MOST_CLEAN_UPS || !is_served || self.begin_deferred().await };
        let ((), is_done) = join(own, deferred).await;
        if is_done && owes_clean_up(head) {
            self.make_idle(head).await;
        }
    }

    fn begin_deferred(&self) -> BoxFuture<'_, bool> {
        self.traced("deferred", Box::pin(run_deferred(&self.context)), |is_done| {
            if *is_done { ("OK", false) } else { ("ERROR", true) }
        })
    }

    /// Adds records to a task that has ended, and still owes its clean-up. `None` if another handler was first.
    async fn append_after_end(&self, head: Head, records: Vec<Entry>) -> Option<Head> {
        let storage = self.storage();
        let append = storage.owing_clean_up(Append::new(self.context.key.clone(), Writer::Successor(head), records));
        match storage.retry(&append.key.id, || storage.store.append(append.clone()), || ()).await {
            Ok(Appended::Stored(head)) => Some(head),
            _ => None,
        }
    }
}
