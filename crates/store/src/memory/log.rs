//! One task's log in memory: its entries, and a snapshot of them once they are many.

use std::sync::Arc;

use triwire_core::log::{Entry, Position};
use triwire_core::{Artifact, Task};

use crate::backlog::{Mark, PER_ENTRY};
use crate::pack::{self, Pack, Piece};
use crate::{Head, READ_BYTES, RunState, Selection, Snapshot, StoreResult};

/// What a batch costs beside its entries.
pub(super) const BATCH_BYTES: usize = 2 * size_of::<Batch>() + 32;

/// Nothing in a log changes but by being replaced, so a reader takes references under the store's lock, and copies
/// outside it.
#[derive(Debug, Default)]
pub(super) struct Log {
    batches: Vec<Batch>,
    saved: Option<Arc<Saved>>,
    /// The memory that both take.
    bytes: usize,
}

/// The entries of one append, or of several that were packed.
#[derive(Clone, Debug)]
struct Batch {
    /// The position before the first entry.
    after: Position,
    content: Content,
}

#[derive(Clone, Debug)]
enum Content {
    Entries(Arc<[Entry]>),
    Chunks(Arc<Pack>),
}

#[derive(Debug)]
struct Saved {
    mark: Mark,
    snapshot: Snapshot,
    /// The memory that the snapshot takes.
    bytes: usize,
    /// How many batches it covers, and the memory that they take.
    batches: usize,
    batch_bytes: usize,
}

/// A log's snapshot, and the batches after that.
pub(super) struct View {
    head: Head,
    saved: Option<Arc<Saved>>,
    batches: Vec<Batch>,
    /// The memory that these two take.
    pub(super) bytes: usize,
}

/// A new snapshot, and what takes the place of the batches that it was made from.
pub(super) struct Compacted {
    from: View,
    saved: Saved,
    packed: Vec<Batch>,
}

/// Enough of a log for one read.
pub(super) struct Excerpt {
    after: Position,
    batches: Vec<Batch>,
}

impl Log {
    pub(super) fn new() -> Self {
        Self { batches: Vec::with_capacity(2), ..Self::default() }
    }

    pub(super) fn bytes(&self) -> usize {
        self.bytes
    }

    pub(super) fn push(&mut self, after: Position, entries: Arc<[Entry]>, size: usize) {
        self.batches.push(Batch { after, content: Content::Entries(entries) });
        self.bytes += size + BATCH_BYTES;
    }

    /// All the entries, if none is packed yet.
    pub(super) fn unpacked(&self) -> Option<impl Iterator<Item = &Entry>> {
        self.saved.is_none().then(|| self.batches.iter().flat_map(|batch| batch.content.unpacked()))
    }

    pub(super) fn is_stale(&self, head: Head) -> bool {
        // Folding a few large entries costs no more than copying a snapshot, which would double their memory.
        let has_small_entries = head.size <= (head.position as usize).saturating_mul(PER_ENTRY);
        has_small_entries && self.saved.as_ref().map_or_else(Mark::default, |saved| saved.mark).is_stale(head)
    }

    pub(super) fn view(&self, head: Head) -> View {
        let (covered, covered_bytes) = self.saved.as_ref().map_or((0, 0), |saved| (saved.batches, saved.batch_bytes));
        let batches = self.batches[covered..].to_vec();
        View { head, saved: self.saved.clone(), batches, bytes: self.bytes - covered_bytes }
    }

    pub(super) fn excerpt(&self, after: Position) -> Excerpt {
        let first = self.batches.partition_point(|batch| batch.after <= after).saturating_sub(1);
        let enough = after + (READ_BYTES / size_of::<Entry>()) as Position;
        let batches = self.batches[first..].iter().take_while(|batch| batch.after < enough).cloned().collect();
        Excerpt { after, batches }
    }

    /// Takes the new snapshot, unless another came first. Gives back the old entries, to be freed outside the lock.
    pub(super) fn replace(&mut self, compacted: Compacted) -> View {
        let Compacted { from, saved, packed } = compacted;
        if self.saved.as_ref().map(Arc::as_ptr) == from.saved.as_ref().map(Arc::as_ptr) {
            let (first, earlier_bytes) = from.saved.as_ref().map_or((0, 0), |old| (old.batches, old.batch_bytes));
            self.batches.splice(first..first + from.batches.len(), packed);
            self.batches.shrink_to(2 * self.batches.len());
            self.bytes = self.bytes - from.bytes - earlier_bytes + saved.bytes + saved.batch_bytes;
            self.saved = Some(Arc::new(saved));
        }
        from
    }
}

impl View {
    pub(super) fn fold(&self, selection: Selection) -> StoreResult<Snapshot> {
        let start = self.saved.as_ref().map(|saved| copy(&saved.snapshot, selection));
        let entries = self.batches.iter().flat_map(|batch| batch.content.unpacked());
        let wanted = entries.filter(|entry| selection.artifacts || !matches!(entry, Entry::Artifact(_)));
        let mut snapshot = start.unwrap_or_else(|| Snapshot::of(Task::default())).extend(self.head, wanted)?;
        snapshot.task.limit_history(selection.history);
        Ok(snapshot)
    }

    pub(super) fn compact(self) -> StoreResult<Compacted> {
        let snapshot = self.fold(crate::Detail::Whole.into())?;
        let (mut after, earlier_batches, earlier_bytes) =
            self.saved.as_ref().map_or((0, 0, 0), |old| (old.mark.position, old.batches, old.batch_bytes));
        let mut packed = Vec::new();
        let mut batch_bytes = earlier_bytes;
        for piece in pack::pieces(self.batches.iter().flat_map(|batch| batch.content.unpacked())) {
            let (count, bytes, content) = match piece {
                Piece::Entry(entry) => {
                    let entry = entry.clone();
                    (1, entry.size(), Content::Entries(Arc::new([entry])))
                }
                Piece::Chunks(mut pack) => (pack.count(), pack.shrink(), Content::Chunks(pack.into())),
            };
            packed.push(Batch { after, content });
            after += count as Position;
            batch_bytes += bytes + BATCH_BYTES;
        }
        let artifact_bytes = snapshot.task.artifacts.iter().map(Artifact::size).sum();
        let mark = Mark { position: self.head.position, size: self.head.size, artifact_bytes, ..Mark::default() };
        let bytes = snapshot.task.size() + snapshot.run_state.size();
        let saved = Saved { mark, snapshot, bytes, batches: earlier_batches + packed.len(), batch_bytes };
        Ok(Compacted { from: self, saved, packed })
    }
}

impl Content {
    /// The entries of a batch after the snapshot, where nothing is packed yet.
    fn unpacked(&self) -> &[Entry] {
        if let Self::Entries(entries) = self { entries } else { &[] }
    }
}

impl Excerpt {
    pub(super) fn entries(&self) -> Vec<Entry> {
        let mut entries = Vec::new();
        let mut size = 0;
        for batch in &self.batches {
            let skipped = self.after.saturating_sub(batch.after) as usize;
            let rest: &mut dyn Iterator<Item = Entry> = match &batch.content {
                Content::Entries(all) => &mut all.iter().skip(skipped).cloned(),
                Content::Chunks(pack) => &mut pack.entries(skipped),
            };
            for entry in rest {
                size += entry.size();
                entries.push(entry);
                if size >= READ_BYTES {
                    return entries;
                }
            }
        }
        entries
    }
}

/// Copies only what is selected.
fn copy(snapshot: &Snapshot, selection: Selection) -> Snapshot {
    let whole = &snapshot.task;
    let mut task = Task::default().with_id(&whole.id).with_context_id(&whole.context_id);
    task.status.clone_from(&whole.status);
    task.metadata.clone_from(&whole.metadata);
    if selection.artifacts {
        task.artifacts.clone_from(&whole.artifacts);
    }
    // The run state counts messages from the first.
    let skipped = if selection.run_state { 0 } else { whole.history.len().saturating_sub(selection.history) };
    task.history = whole.history[skipped..].to_vec();
    let run_state = if selection.run_state { snapshot.run_state.clone() } else { RunState::default() };
    Snapshot { task, head: snapshot.head, run_state }
}
