//! What one run knows of its task's steps, and what the rest of the server asks of them.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Bound;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::task::Waker;

use parking_lot::{Mutex, MutexGuard};
use triwire_core::log::{Checkpoint, Entry, Resumption, Wait};
use triwire_core::{Task, Timestamp};

use super::deferred::Action;
use super::messages::{Inbox, open_question};
use super::replay::Replay;
use super::reports::Reports;
use super::waiters::{Arrival, Waiters};
use super::{Record, Stage, clock};
use crate::AgentError;
use crate::agent::RunContext;
use crate::store::RunState;

/// The part of a run's context that steps use. It allocates nothing for an agent that has none.
#[derive(Default)]
pub(crate) struct Steps {
    journal: OnceLock<Box<Mutex<Journal>>>,
    /// Whether the agent's own function is being polled, and not an extension or a clean-up.
    is_driven: AtomicBool,
}

#[derive(Clone, Copy, Default, Eq, PartialEq)]
pub(super) enum Phase {
    #[default]
    Running,
    /// The run is over, but for the uninterruptible steps that are under way.
    Stopping,
    /// The driver has ended the run, to wait.
    Suspended,
    /// Mail came after that, so the task must not wait after all.
    Overtaken,
    /// The task has ended, and its function is replayed only to learn what it has deferred.
    Ended,
}

#[derive(Default)]
pub(super) struct Journal {
    pub(super) phase: Phase,
    /// The task's records and mail, with those of this run.
    pub(super) checkpoints: BTreeMap<String, Arc<Checkpoint>>,
    pub(super) inbox: Inbox,
    pub(super) reports: Reports,
    /// The names of this run's steps that are under way or have finished.
    pub(super) names: BTreeSet<String>,
    /// How often this run has used each of the names that are counted.
    uses: HashMap<String, u32>,
    /// The order of the next step to finish.
    pub(super) next_order: u64,
    pub(super) replay: Replay,
    /// The wait that may go on next, of those that have ended.
    pub(super) turn: Option<Arrival>,
    pub(super) waiters: Waiters,
    /// The waits for signals that earlier runs left open, until this one has had its chance to take them up.
    pub(super) listening: Vec<String>,
    /// The name of the question that the paused task shows.
    pub(super) shown: Option<String>,
    /// What is deferred and not dismissed, with its action once this run has come to it.
    pub(super) deferred: BTreeMap<String, Option<Action>>,
    /// How many steps are under way, and how many of those are uninterruptible.
    pub(super) busy: usize,
    pub(super) uninterruptible: usize,
    /// The outbox's count of entries as of the latest record. No step begins before that is stored.
    pub(super) last_record: usize,
    /// The last records of uninterruptible steps, each with the outbox's count as of it.
    pub(super) receipts: Vec<(usize, Arc<Checkpoint>)>,
    /// The store has seen this time pass, whatever our own clock says.
    reached: i64,
    /// Woken when another tokio task than the driver's changes any of this.
    pub(super) driver: Option<Waker>,
}

impl Journal {
    fn new(task: &Task, run_state: &RunState) -> Self {
        let checkpoints = run_state.checkpoints.clone();
        let orders = with_prefix(&checkpoints, Checkpoint::STEP).filter_map(|(_, saved)| saved.step_order());
        let next_order = orders.max().map_or(0, |last| last + 1);
        let deferred = names_at(Stage::Deferred, &checkpoints).map(|name| (name.into(), None)).collect();
        let shown = open_question(task, run_state);
        let passed = run_state.wait.as_ref().filter(|_| run_state.resumed == Some(Resumption::Deadline));
        Self {
            inbox: Inbox::new(run_state),
            reports: Reports::new(run_state),
            replay: Replay::new(next_order, shown.is_some()),
            reached: passed.map_or(0, |wait| wait.deadline.unix_millis()),
            listening: names_at(Stage::Listening, &checkpoints).map(str::to_owned).collect(),
            next_order,
            shown,
            deferred,
            checkpoints,
            ..Self::default()
        }
    }

    pub(super) fn now(&self) -> i64 {
        clock::now().max(self.reached)
    }

    /// Queues a record. It counts for this run even if that fails.
    pub(super) fn write(&mut self, context: &RunContext, name: &str, record: &mut Record) -> Result<(), AgentError> {
        record.time = self.now();
        let saved = record.checkpoint(name);
        self.checkpoints.insert(saved.key.clone(), saved.clone());
        self.last_record = context.outbox.push_now([Entry::Checkpoint(saved)])?;
        Ok(())
    }

    pub(super) fn count_use(&mut self, name: &str) -> u32 {
        let uses = self.uses.entry(name.into()).or_default();
        *uses += 1;
        *uses
    }

    pub(super) fn wake_driver(&mut self) {
        if let Some(driver) = self.driver.take() {
            driver.wake();
        }
    }
}

/// The checkpoints whose keys begin so, each with the rest of its key.
pub(super) fn with_prefix<'a>(
    checkpoints: &'a BTreeMap<String, Arc<Checkpoint>>,
    prefix: &'a str,
) -> impl Iterator<Item = (&'a str, &'a Checkpoint)> {
    let from_there = checkpoints.range::<str, _>((Bound::Included(prefix), Bound::Unbounded));
    from_there.map_while(move |(key, saved)| Some((key.strip_prefix(prefix)?, &**saved)))
}

/// The names of the steps whose records are at this stage.
pub(crate) fn names_at(stage: Stage, checkpoints: &BTreeMap<String, Arc<Checkpoint>>) -> impl Iterator<Item = &str> {
    let stage = serde_json::to_value(stage).unwrap_or_default();
    with_prefix(checkpoints, Checkpoint::STEP)
        .filter(move |(_, saved)| saved.value["stage"] == stage)
        .map(|(name, _)| name)
}

impl Steps {
    /// A task that has used steps gets its journal at once, since its first report may be a repeat.
    pub(crate) fn new(task: &Task, run_state: &RunState) -> Self {
        let steps = Self::default();
        if run_state.checkpoints.contains_key(Reports::FIRST_STEP) {
            steps.journal_of(task, run_state);
        }
        steps
    }

    fn journal_of(&self, task: &Task, run_state: &RunState) -> &Mutex<Journal> {
        self.journal.get_or_init(|| Box::new(Mutex::new(Journal::new(task, run_state))))
    }

    pub(crate) fn are_used(&self) -> bool {
        self.journal.get().is_some()
    }

    pub(super) fn is_driven(&self) -> bool {
        self.is_driven.load(Ordering::Relaxed)
    }

    pub(super) fn set_driven(&self, is_driven: bool) {
        self.is_driven.store(is_driven, Ordering::Relaxed);
    }

    fn journal(&self) -> Option<MutexGuard<'_, Journal>> {
        self.journal.get().map(|journal| journal.lock())
    }

    /// Whether something is to be done when the task ends.
    pub(crate) fn has_deferred(&self) -> bool {
        self.journal().is_some_and(|journal| !journal.deferred.is_empty())
    }

    /// Lets no further step begin. If uninterruptible ones are under way, says so, and the last cancels the run.
    pub(crate) fn stop(&self) -> bool {
        let Some(mut journal) = self.journal() else { return false };
        journal.phase = Phase::Stopping;
        journal.waiters.wake_all();
        journal.uninterruptible > 0
    }

    /// If mail has overtaken the run's suspension, and these entries hold that, makes the task due instead.
    pub(crate) fn amend_suspension(&self, entries: &mut Vec<Entry>, task_id: &str) {
        let suspends = |entry: &Entry| {
            matches!(entry, Entry::Waiting(_))
                || matches!(entry, Entry::Checkpoint(saved) if saved.key == Checkpoint::NOW_IDLE)
                || entry.new_status().is_some_and(|status| status.state().is_paused())
        };
        if self.journal().is_some_and(|journal| journal.phase == Phase::Overtaken) && entries.iter().any(suspends) {
            entries.retain(|entry| !suspends(entry));
            entries.push(Entry::Waiting(Box::new(Wait::new(wait_key(task_id), Timestamp::now()))));
        }
    }
}

pub(super) fn wait_key(task_id: &str) -> String {
    format!("{}{task_id}", Wait::STEPS)
}

impl RunContext {
    pub(super) fn journal(&self) -> MutexGuard<'_, Journal> {
        self.steps.journal_of(&self.task, &self.run_state).lock()
    }

    /// The record of this step, as the run knows it.
    pub(crate) fn record(&self, name: &str) -> Result<Record, AgentError> {
        Record::find(&self.journal().checkpoints, name)
    }

    /// The last records of uninterruptible steps that the outbox never got stored.
    pub(crate) fn unstored_receipts(&self) -> Vec<Entry> {
        let receipts = std::mem::take(&mut self.journal().receipts).into_iter();
        let unstored = receipts.filter(|(count, _)| !self.outbox.has_stored(*count));
        unstored.map(|(_, saved)| Entry::Checkpoint(saved)).collect()
    }

    /// Hands the run its mail, in the order of the log.
    pub(crate) fn deliver(&self, mail: impl IntoIterator<Item = Arc<Checkpoint>>) {
        let mut journal = self.journal();
        for saved in mail {
            if saved.key == Checkpoint::INBOX {
                journal.inbox.messages.push(saved);
                continue;
            }
            if saved.key.starts_with(Checkpoint::ANSWER) {
                journal.shown = None;
            }
            journal.checkpoints.insert(saved.key.clone(), saved);
        }
        if journal.phase == Phase::Suspended {
            journal.phase = Phase::Overtaken;
        }
        journal.waiters.wake_all();
        journal.wake_driver();
    }
}
