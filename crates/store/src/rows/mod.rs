//! The stored forms of a log, for a store that keeps bytes in rows. Both SQL stores are built on these. Each form
//! is sealed by the store's [`Keyring`].
//!
//! A **row** is the JSON of one entry, or of a **pack** of consecutive chunks. It is kept under the position of its last
//! entry. Beside the rows, a store keeps one **snapshot** for each long log, so that a read costs what the task holds
//! and not how it came about. [`Reading`] folds a snapshot and the rows after it, and [`Compaction`] makes the next.

mod compaction;
mod digest;
mod reading;
mod summary;

use std::ops::ControlFlow;

pub use compaction::{Compacted, Compaction, Repacked};
pub use digest::{digest, message_digest, scope_digest};
pub use reading::{Reading, Saved};
use serde::{Deserialize, Serialize};
use triwire_core::log::{Entry, Position};
use triwire_core::{Task, TaskState, TaskStatus, Timestamp};

pub use crate::backlog::Mark;
use crate::pack::{self, Pack, Piece};
use crate::{Head, Keyring, Place, READ_BYTES, Selection, StoreError, StoreResult};

/// A context with more tasks than this is worth an index of its own.
pub const LARGE_CONTEXT: usize = 64;

/// Why a store that an older release can still open takes no key, and no copied tasks.
pub const NEEDS_UPGRADE: &str = "an older release can still open it; first start once with --upgrade-store and no key";

const PACK_START: &[u8] = br#"{"chunks":"#;

/// One entry or one pack, as it is stored.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Row {
    /// How many entries it holds.
    pub entries: Position,
    /// Whether a reader that wants no artifacts may skip it.
    pub is_artifact: bool,
    /// What to store.
    pub json: Vec<u8>,
}

impl Row {
    /// The rows of these entries. Chunks are packed only if `packs`, since format 1 has no packs.
    pub fn of(entries: &[Entry], packs: bool, keys: &Keyring) -> Vec<Self> {
        let pieces = if packs { pack::pieces(entries) } else { entries.iter().map(Piece::Entry).collect() };
        let row = |piece| match piece {
            Piece::Entry(entry) => {
                Self { entries: 1, is_artifact: matches!(entry, Entry::Artifact(_)), json: keys.write_json(entry) }
            }
            Piece::Chunks(pack) => {
                Self { entries: pack.count() as Position, is_artifact: true, json: pack_json(*pack, keys) }
            }
        };
        pieces.into_iter().map(row).collect()
    }
}

/// Gathers the entries that follow a position, for [`Store::read`](crate::Store::read).
#[derive(Debug)]
pub struct Replay {
    keys: Keyring,
    after: Position,
    entries: Vec<Entry>,
    size: usize,
    damage: Option<StoreError>,
}

impl Replay {
    /// For the entries after this position.
    pub fn new(after: Position, keys: &Keyring) -> Self {
        Self { keys: keys.clone(), after, entries: Vec::new(), size: 0, damage: None }
    }

    /// Takes the next row, whose last entry is at `end`, and says whether it needs more.
    pub fn add(&mut self, end: Position, json: &[u8]) -> ControlFlow<()> {
        let wanted = end.saturating_sub(self.after + self.entries.len() as Position) as usize;
        match Parsed::read(json, &self.keys) {
            Ok(Parsed::Entry(entry)) if wanted == 1 => self.push(entry),
            Ok(Parsed::Chunks(pack)) if wanted <= pack.count() => {
                pack.entries(pack.count() - wanted).try_for_each(|entry| self.push(entry))
            }
            parsed => {
                let missing = || StoreError::damaged(format!("an entry before position {end} is missing"));
                self.damage = Some(parsed.err().unwrap_or_else(missing));
                ControlFlow::Break(())
            }
        }
    }

    fn push(&mut self, entry: Entry) -> ControlFlow<()> {
        self.size += entry.size();
        self.entries.push(entry);
        if self.size < READ_BYTES { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    }

    /// The entries, up to the first that cannot be read.
    ///
    /// # Errors
    /// [`StoreError::Damaged`] if that is the very first.
    pub fn finish(self) -> StoreResult<Vec<Entry>> {
        match self.damage {
            Some(damage) if self.entries.is_empty() => Err(damage),
            _ => Ok(self.entries),
        }
    }
}

/// All the entries of these consecutive rows.
///
/// # Errors
/// [`StoreError::Damaged`] if a row cannot be read.
pub fn entries<'a>(rows: impl IntoIterator<Item = &'a [u8]>, keys: &Keyring) -> StoreResult<Vec<Entry>> {
    let mut entries = Vec::new();
    for json in rows {
        match Parsed::read(json, keys)? {
            Parsed::Entry(entry) => entries.push(entry),
            Parsed::Chunks(pack) => entries.extend(pack.entries(0)),
        }
    }
    Ok(entries)
}

/// What a list shows of a task that is [damaged](StoreError::Damaged): what the store finds it by, and a flag.
pub fn unreadable_task(place: &Place, context_id: &str, state: TaskState) -> Task {
    let status = TaskStatus::new(state).with_timestamp(Timestamp::from_unix_millis(place.time));
    Task::new(&*place.id, status).with_context_id(context_id).with_metadata([("triwire/unreadable", true)])
}

impl Mark {
    /// A mark as a store kept it: the numbers of [`Mark::numbers`].
    pub fn from_numbers(numbers: [i64; 5]) -> Self {
        let [position, size, summary_bytes, history_bytes, artifact_bytes] = numbers.map(|number| number as usize);
        Self { position: position as Position, size, summary_bytes, history_bytes, artifact_bytes }
    }

    /// Its fields, in order.
    pub fn numbers(&self) -> [i64; 5] {
        [self.position as usize, self.size, self.summary_bytes, self.history_bytes, self.artifact_bytes]
            .map(|number| number as i64)
    }

    /// At most about how much memory this selection of the task takes.
    pub fn cost(&self, head: Head, selection: Selection) -> usize {
        let history = if selection.history > 0 { self.history_bytes } else { 0 };
        let artifacts = if selection.artifacts { self.artifact_bytes } else { 0 };
        head.size.saturating_sub(self.size) + self.summary_bytes + history + artifacts
    }
}

enum Parsed {
    Entry(Entry),
    Chunks(Pack),
}

#[derive(Serialize, Deserialize)]
struct PackRow {
    chunks: Pack,
}

impl Parsed {
    fn read(stored: &[u8], keys: &Keyring) -> StoreResult<Self> {
        let json = keys.open(stored)?;
        if !json.starts_with(PACK_START) {
            return serde_json::from_slice(&json).map(Self::Entry).map_err(StoreError::damaged);
        }
        let PackRow { chunks } = serde_json::from_slice(&json).map_err(StoreError::damaged)?;
        if chunks.is_sound() { Ok(Self::Chunks(chunks)) } else { Err(StoreError::damaged("a pack is not whole")) }
    }
}

fn pack_json(chunks: Pack, keys: &Keyring) -> Vec<u8> {
    keys.write_json(&PackRow { chunks })
}
