//! The log of a short task that has ended, as one buffer. It takes far less memory than its entries did.

use std::sync::Arc;

use triwire_core::log::{Entry, Fold, Position, binary};

use crate::{Activity, Head, RunState, Selection, Snapshot, StoreError, StoreResult};

/// A larger log would gain little, and its files are shared between entries until they are copied into a buffer.
const MOST_BYTES: usize = 16 * 1024;
/// A longer log gets a snapshot, so that a read need not go through every entry.
const MOST_ENTRIES: Position = 15;
/// What an `Arc` and the allocator add to a buffer.
pub(super) const BUFFER_BYTES: usize = 32;

/// Whether the log with this head should be sealed.
pub(super) fn is_due(head: Head) -> bool {
    let is_over = head.state.is_terminal() && head.activity == Activity::Idle;
    is_over && head.position <= MOST_ENTRIES && head.size <= MOST_BYTES
}

/// All that a reader needs of a sealed log, outside the store's lock.
pub(super) struct Sealed {
    pub(super) id: Arc<str>,
    pub(super) context_id: Arc<str>,
    pub(super) head: Head,
    pub(super) buffer: Arc<[u8]>,
}

impl Sealed {
    pub(super) fn fold(&self, selection: Selection) -> StoreResult<Snapshot> {
        let mut entries = self.entries(selection.artifacts);
        if selection.run_state {
            return Snapshot::fold(self.head, selection.detail(), entries);
        }
        let mut fold = Fold::default();
        entries.try_for_each(|entry| fold.apply_owned(entry)).map_err(StoreError::damaged)?;
        let mut task = fold.into_task();
        task.limit_history(selection.history);
        Ok(Snapshot { task, head: self.head, run_state: RunState::default() })
    }

    pub(super) fn entries_after(&self, position: Position) -> Vec<Entry> {
        self.entries(true).skip(position as usize).collect()
    }

    fn entries(&self, wants_artifacts: bool) -> impl Iterator<Item = Entry> {
        binary::decode(&self.buffer, [&self.id, &self.context_id], wants_artifacts)
    }
}
