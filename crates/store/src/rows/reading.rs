//! Making a task from its snapshot and its rows.

use std::sync::Arc;

use triwire_core::Message;
use triwire_core::log::{Entry, Fold, Position};

use super::summary::{Notes, Summary};
use super::{Mark, Parsed};
use crate::{Head, Keyring, RunState, Selection, Snapshot, StoreError, StoreResult};

/// The parts of a stored snapshot that a [`Selection`] needs.
#[derive(Clone, Copy, Debug)]
#[expect(clippy::exhaustive_structs, reason = "a store must keep each")]
pub struct Saved<'a> {
    /// Where it stands.
    pub mark: Mark,
    /// The task without its history and artifacts.
    pub summary: &'a [u8],
    /// The run state, if that is selected.
    pub notes: Option<&'a [u8]>,
    /// The artifacts, if they are selected and the snapshot has them. That of a short log leaves them in their rows.
    pub artifacts: Option<&'a [u8]>,
}

/// A read of one task. A store [adds](Reading::add) these rows to it, each kind in order:
///
/// - the last [`Selection::history`] of the rows that the snapshot names as its history;
/// - if artifacts are selected and [`Saved::artifacts`] is missing, the artifacts' rows up to the snapshot;
/// - the rows after the snapshot, or all rows if there is none, but for those of artifacts that are not selected.
#[derive(Debug)]
pub struct Reading {
    pub(super) keys: Keyring,
    selection: Selection,
    mark: Mark,
    /// Its history has only the messages after the snapshot.
    fold: Fold,
    run_state: RunState,
    /// Those of the snapshot's messages that were read, and how many it has in all.
    earlier_messages: Vec<Message>,
    earlier_count: usize,
}

impl Reading {
    /// A read that begins at this snapshot, or else at the start of the log.
    ///
    /// # Errors
    /// [`StoreError::Damaged`] if the snapshot cannot be read. The log can still be read from its start.
    pub fn new(selection: Selection, saved: Option<Saved>, keys: &Keyring) -> StoreResult<Self> {
        let mut reading = Self {
            keys: keys.clone(),
            selection,
            mark: Mark::default(),
            fold: Fold::default(),
            run_state: RunState::default(),
            earlier_messages: Vec::new(),
            earlier_count: 0,
        };
        let Some(saved) = saved else { return Ok(reading) };
        let Summary { mut task, messages } = keys.read_json(saved.summary)?;
        if let Some(artifacts) = saved.artifacts {
            task.artifacts = keys.read_json(artifacts)?;
        }
        if let Some(notes) = saved.notes {
            reading.run_state = keys.read_json::<Notes>(notes)?.into();
        }
        Ok(Self { mark: saved.mark, fold: task.into(), earlier_count: messages, ..reading })
    }

    /// Takes the row whose last entry is at `end`.
    ///
    /// # Errors
    /// [`StoreError::Damaged`] if it cannot be read, or cannot follow those before it.
    pub fn add(&mut self, end: Position, json: &[u8]) -> StoreResult<()> {
        self.apply(end, Parsed::read(json, &self.keys)?)
    }

    /// The task, once the rows up to this head are in.
    pub fn finish(self, head: Head) -> Snapshot {
        let mut task = self.fold.into_task();
        task.history.splice(..0, self.earlier_messages);
        task.limit_history(self.selection.history);
        Snapshot { task, head, run_state: self.run_state }
    }

    /// The length of the task's whole history so far.
    pub(super) fn messages(&self) -> usize {
        self.earlier_count + self.fold.task().history.len()
    }

    pub(super) fn apply(&mut self, end: Position, row: Parsed) -> StoreResult<()> {
        // No pack reaches across a snapshot, since it is the snapshot's own compaction that packs up to there.
        let entry = match row {
            Parsed::Entry(entry) => entry,
            Parsed::Chunks(pack) => pack.joined(),
        };
        if end <= self.mark.position {
            self.restore(entry);
            return Ok(());
        }
        self.fold.apply(&entry).map_err(StoreError::damaged)?;
        self.run_state.apply(&entry, self.fold.task());
        if matches!(entry, Entry::Received(_)) {
            self.run_state.message_index += self.earlier_count;
        }
        Ok(())
    }

    /// Takes what the snapshot left in a row: messages, or an artifact.
    fn restore(&mut self, entry: Entry) {
        match entry {
            Entry::Created(task) => self.earlier_messages.extend(Arc::unwrap_or_clone(task).history),
            Entry::Received(message) => self.earlier_messages.push(*message),
            Entry::Status(change) => self.earlier_messages.extend(change.status.message),
            Entry::Checkpoint(saved) => self.earlier_messages.extend(saved.message()),
            // As an event, since an entry is refused once the task has ended.
            artifact => artifact.into_event("", "").iter().for_each(|event| self.fold.observe(event)),
        }
    }
}
