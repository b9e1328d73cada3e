//! Reading tasks back.

use std::borrow::Borrow;
use std::sync::Arc;

use triwire_core::log::{Entry, Fold};
use triwire_core::{Task, TaskState};

use super::{Head, RunState, StoreError, StoreResult};

/// How much of a task to read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Detail {
    /// Everything.
    Whole,
    /// Everything but the artifacts, whose entries a store need not even read.
    WithoutArtifacts,
}

impl Detail {
    /// Whether a store must read the entries that hold artifacts.
    pub fn has_artifacts(self) -> bool {
        self == Self::Whole
    }
}

/// The parts of a task that a reader needs, beside its ids, status and metadata.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Selection {
    /// Its artifacts.
    pub artifacts: bool,
    /// This many of its latest messages.
    pub history: usize,
    /// Its [`RunState`].
    pub run_state: bool,
}

impl Selection {
    /// None of them.
    pub const STATUS: Self = Self { artifacts: false, history: 0, run_state: false };
    /// All that a caller may see.
    pub const TASK: Self = Self { artifacts: true, history: usize::MAX, run_state: false };
    /// Only the run state.
    pub const RUN_STATE: Self = Self { run_state: true, ..Self::STATUS };

    /// What a caller may see: the artifacts if `detail` has them, and this many messages.
    pub fn task(detail: Detail, history: usize) -> Self {
        Self { artifacts: detail.has_artifacts(), history, run_state: false }
    }

    /// The least [`Detail`] that has all of it.
    pub fn detail(self) -> Detail {
        if self.artifacts { Detail::Whole } else { Detail::WithoutArtifacts }
    }
}

impl From<Detail> for Selection {
    fn from(detail: Detail) -> Self {
        Self { artifacts: detail.has_artifacts(), history: usize::MAX, run_state: true }
    }
}

/// A task at one point in its log.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Snapshot {
    /// The task.
    pub task: Task,
    /// The point.
    pub head: Head,
    /// What the private entries up to there add up to.
    #[doc(hidden)]
    pub run_state: RunState,
}

impl Snapshot {
    /// Folds a log, from its first entry to `head`.
    ///
    /// # Errors
    /// [`StoreError::Damaged`] if an entry cannot follow those before it.
    pub fn fold(
        head: Head,
        detail: Detail,
        entries: impl IntoIterator<Item = impl Borrow<Entry>>,
    ) -> StoreResult<Self> {
        let wanted = |entry: &Entry| detail.has_artifacts() || !matches!(entry, Entry::Artifact(_));
        Self::of(Task::default()).extend(head, entries.into_iter().filter(|entry| wanted(entry.borrow())))
    }

    /// A snapshot to [extend](Snapshot::extend), for a reader that has the task and needs no run state.
    pub fn of(task: Task) -> Self {
        Self { task, head: Head::default(), run_state: RunState::default() }
    }

    /// Folds on, through the entries that lead to `head`.
    ///
    /// # Errors
    /// [`StoreError::Damaged`] if an entry cannot follow those before it.
    pub fn extend(self, head: Head, entries: impl Iterator<Item = impl Borrow<Entry>>) -> StoreResult<Self> {
        let mut fold = Fold::from(self.task);
        let mut run_state = self.run_state;
        for entry in entries {
            fold.apply(entry.borrow()).map_err(StoreError::damaged)?;
            run_state.apply(entry.borrow(), fold.task());
        }
        Ok(Self { task: fold.into_task(), head, run_state })
    }
}

/// A task's place in the list. Ids compare by their bytes.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[expect(clippy::exhaustive_structs, reason = "stores sort by exactly these")]
pub struct Place {
    /// When its status began, in Unix milliseconds.
    pub time: i64,
    /// Its id.
    pub id: Arc<str>,
}

impl Place {
    /// The place of this task.
    pub fn of(task: &Task) -> Self {
        let time = task.status.as_ref().and_then(|status| status.timestamp).unwrap_or_default();
        Self { time: time.unix_millis(), id: task.id.as_str().into() }
    }
}

/// Which tasks to list.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Query {
    /// Only those of this context.
    pub context_id: Option<String>,
    /// Only those in this state.
    pub state: Option<TaskState>,
    /// Only those whose status began at this Unix millisecond or later.
    pub since: Option<i64>,
    /// The page holds only tasks below this place. The total does not depend on it.
    pub below: Option<Place>,
    /// The most tasks on the page.
    pub limit: usize,
    /// How much of each to read.
    pub detail: Detail,
    /// Only this many of each task's latest messages are needed.
    pub history: usize,
    /// The page may end early, after at least one task, rather than take more than about this much memory.
    pub most_bytes: usize,
}

impl Query {
    /// The newest tasks, with no filter.
    pub fn new(limit: usize, detail: Detail) -> Self {
        let everything = usize::MAX;
        Self {
            context_id: None,
            state: None,
            since: None,
            below: None,
            limit,
            detail,
            history: everything,
            most_bytes: everything,
        }
    }

    /// The parts of each task that are needed.
    pub fn selection(&self) -> Selection {
        Selection::task(self.detail, self.history)
    }
}

/// The answer to a [`Query`].
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Page {
    /// The tasks, by descending place.
    pub tasks: Vec<Task>,
    /// Whether more follow the last of these.
    pub more: bool,
    /// How many match, over all pages.
    pub total: usize,
}

impl Page {
    /// A page of these tasks.
    pub fn new(tasks: Vec<Task>, more: bool, total: usize) -> Self {
        Self { tasks, more, total }
    }
}
