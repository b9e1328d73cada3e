//! Making a task's next snapshot, and packing the chunks that it covers.

use triwire_core::Artifact;
use triwire_core::log::Position;

use super::summary::{Notes, Summary};
use super::{Mark, Parsed, Reading, Saved, pack_json};
use crate::pack::Pack;
use crate::{Head, Keyring, Selection, Snapshot, StoreResult};

/// A log shorter than this has too few chunks to be worth a copy of its artifacts.
const SHORT_LOG: Position = 16;

/// A [`Reading`] that gives a new snapshot. A store adds the rows of [`Compaction::selection`] to it.
#[derive(Debug)]
pub struct Compaction {
    reading: Reading,
    head: Head,
    history: Vec<Position>,
    history_bytes: usize,
    packs: Option<Vec<OpenPack>>,
}

#[derive(Debug)]
struct OpenPack {
    pack: Pack,
    end: Position,
    rows: usize,
}

/// What to store, all or nothing, and only if the task's snapshot is still the one that was read.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Compacted {
    /// See [`Saved::mark`].
    pub mark: Mark,
    /// See [`Saved::summary`].
    pub summary: Vec<u8>,
    /// See [`Saved::notes`].
    pub notes: Vec<u8>,
    /// See [`Saved::artifacts`].
    pub artifacts: Option<Vec<u8>>,
    /// The rows that have added to the history since the snapshot that was read. Messages are never copied.
    pub new_history: Vec<Position>,
    /// The packs that take the place of rows.
    pub packs: Vec<Repacked>,
}

/// One row in place of all those from `first` to `last`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Repacked {
    /// The position of its first entry.
    pub first: Position,
    /// The position of its last entry, under which it is kept.
    pub last: Position,
    /// What to store.
    pub json: Vec<u8>,
}

impl Compaction {
    /// What a compaction at this head reads.
    pub fn selection(head: Head) -> Selection {
        Selection { artifacts: head.position >= SHORT_LOG, ..Selection::RUN_STATE }
    }

    /// A compaction from this snapshot to this head. It packs chunks only if `packs`.
    ///
    /// # Errors
    /// As [`Reading::new`].
    pub fn new(head: Head, saved: Option<Saved>, packs: bool, keys: &Keyring) -> StoreResult<Self> {
        let reading = Reading::new(Self::selection(head), saved, keys)?;
        let history_bytes = saved.map_or(0, |saved| saved.mark.history_bytes);
        Ok(Self { reading, head, history: Vec::new(), history_bytes, packs: packs.then(Vec::new) })
    }

    /// Takes the row whose last entry is at `end`.
    ///
    /// # Errors
    /// As [`Reading::add`].
    pub fn add(&mut self, end: Position, json: &[u8]) -> StoreResult<()> {
        let row = Parsed::read(json, &self.reading.keys)?;
        if let Some(packs) = &mut self.packs {
            pack(packs, end, &row);
        }
        let size = if let Parsed::Entry(entry) = &row { entry.size() } else { 0 };
        let messages = self.reading.messages();
        self.reading.apply(end, row)?;
        if self.reading.messages() > messages {
            self.history.push(end);
            self.history_bytes += size;
        }
        Ok(())
    }

    /// The result, once the rows up to the head are in.
    pub fn finish(self) -> Compacted {
        let Self { reading, head, history, history_bytes, packs } = self;
        let keys = reading.keys.clone();
        let messages = reading.messages();
        let Snapshot { mut task, run_state, .. } = reading.finish(head);
        let artifacts = Self::selection(head).artifacts.then(|| std::mem::take(&mut task.artifacts));
        let artifact_bytes = match &artifacts {
            Some(artifacts) => artifacts.iter().map(Artifact::size).sum(),
            None => head.size.saturating_sub(history_bytes),
        };
        let summary_bytes = task.size();
        let repacked = |OpenPack { pack, end, .. }: OpenPack| Repacked {
            first: (end + 1).saturating_sub(pack.count() as Position),
            last: end,
            json: pack_json(pack, &keys),
        };
        Compacted {
            mark: Mark { position: head.position, size: head.size, summary_bytes, history_bytes, artifact_bytes },
            summary: keys.write_json(&Summary { task, messages }),
            notes: keys.write_json(&Notes::from(run_state)),
            artifacts: artifacts.as_ref().map(|artifacts| keys.write_json(artifacts)),
            new_history: history,
            packs: packs.into_iter().flatten().filter(|open| open.rows > 1).map(repacked).collect(),
        }
    }
}

/// Adds a row to the last pack if it continues that, or else begins another with it.
fn pack(packs: &mut Vec<OpenPack>, end: Position, row: &Parsed) {
    if let Some(last) = packs.last_mut() {
        let was_added = match row {
            Parsed::Entry(entry) => last.end + 1 == end && last.pack.add(entry),
            Parsed::Chunks(next) => last.end + next.count() as Position == end && last.pack.join(next),
        };
        if was_added {
            last.end = end;
            last.rows += 1;
            return;
        }
    }
    // A pack of one row would change nothing.
    packs.pop_if(|last| last.rows == 1);
    let pack = match row {
        Parsed::Entry(entry) => Pack::of(entry),
        Parsed::Chunks(pack) => Some(pack.clone()),
    };
    packs.extend(pack.map(|pack| OpenPack { pack, end, rows: 1 }));
}
