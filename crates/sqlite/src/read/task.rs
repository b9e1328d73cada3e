//! Reading one task, from its snapshot and its rows.

use rusqlite::{Connection, OptionalExtension, params};
use triwire_core::log::{Entry, Position};
use triwire_store::rows::{Compacted, Compaction, Mark, Reading, Replay, Saved};
use triwire_store::{Keyring, Selection, Snapshot, StoreError, StoreResult};

use crate::row::{self, LAST_POSITION, Result, Stored};

pub(crate) fn entries(
    db: &Connection,
    task: Stored,
    after: Position,
    keys: &Keyring,
) -> Result<StoreResult<Vec<Entry>>> {
    let mut query =
        db.prepare_cached("SELECT place, json FROM entries WHERE place > ? AND place <= ? ORDER BY place")?;
    let mut rows = query.query([task.place(after), task.place(task.head.position)])?;
    let mut replay = Replay::new(after, keys);
    while let Some(row) = rows.next()?
        && replay.add(row::count(row, 0)? & LAST_POSITION, row.get_ref(1)?.as_bytes()?).is_continue()
    {}
    Ok(replay.finish())
}

/// Where the task's snapshot stands.
pub(crate) fn mark(db: &Connection, task: Stored) -> Result<Mark> {
    let sql = "SELECT position, size, summary_bytes, history_bytes, artifact_bytes FROM snapshots WHERE task = ?";
    let numbers = |row: &rusqlite::Row| Ok([row.get(0)?, row.get(1)?, row.get(2)?, row.get(3)?, row.get(4)?]);
    let found = db.prepare_cached(sql)?.query_row([task.number], numbers).optional()?;
    Ok(found.map(Mark::from_numbers).unwrap_or_default())
}

pub(crate) fn snapshot(
    db: &Connection,
    task: Stored,
    mark: Mark,
    selection: Selection,
    keys: &Keyring,
) -> Result<StoreResult<Snapshot>> {
    let (mut reading, start) = begin(db, task, mark, selection, |saved| Reading::new(selection, saved, keys))?;
    let added = add_rows(db, task, selection, &start, |end, json| reading.add(end, json))?;
    Ok(added.map(|()| reading.finish(task.head)))
}

/// The task's next snapshot, with the positions of all its messages.
pub(crate) fn compact(
    db: &Connection,
    task: Stored,
    mark: Mark,
    packs: bool,
    keys: &Keyring,
) -> Result<StoreResult<(Compacted, Vec<Position>)>> {
    let selection = Compaction::selection(task.head);
    let (mut compaction, start) =
        begin(db, task, mark, selection, |saved| Compaction::new(task.head, saved, packs, keys))?;
    let added = add_rows(db, task, selection, &start, |end, json| compaction.add(end, json))?;
    Ok(added.map(|()| {
        let compacted = compaction.finish();
        let history = [&start.history[..], &compacted.new_history].concat();
        (compacted, history)
    }))
}

/// Which rows a snapshot leaves to be read. The default is for a task without one.
#[derive(Default)]
struct Start {
    position: Position,
    history: Vec<Position>,
    has_artifacts: bool,
}

/// Begins at the task's snapshot, or at the start of its log if it has none that can be read.
fn begin<T>(
    db: &Connection,
    task: Stored,
    mark: Mark,
    selection: Selection,
    new: impl Fn(Option<Saved>) -> StoreResult<T>,
) -> Result<(T, Start)> {
    if mark.position > 0 {
        let sql = "SELECT history, summary, iif(?, notes, NULL), iif(?, artifacts, NULL) FROM snapshots WHERE task = ?";
        let parameters = params![selection.run_state, selection.artifacts, task.number];
        let begun = db.prepare_cached(sql)?.query_row(parameters, |row| {
            let summary = row.get_ref(1)?.as_bytes()?;
            let notes = row.get_ref(2)?.as_bytes_or_null()?;
            let artifacts = row.get_ref(3)?.as_bytes_or_null()?;
            let start = |history| Start { position: mark.position, history, has_artifacts: artifacts.is_some() };
            let start = serde_json::from_slice(row.get_ref(0)?.as_bytes()?).map(start).map_err(StoreError::damaged);
            Ok(start.and_then(|start| Ok((new(Some(Saved { mark, summary, notes, artifacts }))?, start))))
        })?;
        match begun {
            Ok(begun) => return Ok(begun),
            Err(cause) => tracing::warn!(%cause, "a task's snapshot cannot be read; reading its whole log"),
        }
    }
    Ok((new(None).expect("only a snapshot can be damaged"), Start::default()))
}

/// Gives `add` the rows that a [`Reading`] needs, one at a time, so that they are never all in memory.
fn add_rows(
    db: &Connection,
    task: Stored,
    selection: Selection,
    start: &Start,
    mut add: impl FnMut(Position, &[u8]) -> StoreResult<()>,
) -> Result<StoreResult<()>> {
    // Each is a range of positions, and the least and the greatest `is_artifact` to read in it.
    let messages = &start.history[start.history.len().saturating_sub(selection.history)..];
    let messages = messages.iter().map(|at| (at.saturating_sub(1), *at, false, false));
    let lacks_artifacts = selection.artifacts && !start.has_artifacts && start.position > 0;
    let artifacts = lacks_artifacts.then_some((0, start.position, true, true));
    let has_grown = start.position < task.head.position;
    let rest = has_grown.then_some((start.position, task.head.position, false, selection.artifacts));

    let mut query = db.prepare_cached(
        "SELECT place, json FROM entries WHERE place > ? AND place <= ? AND is_artifact BETWEEN ? AND ? ORDER BY place",
    )?;
    for (after, last, least, greatest) in messages.chain(artifacts).chain(rest) {
        let mut rows = query.query(params![task.place(after), task.place(last), least, greatest])?;
        while let Some(row) = rows.next()? {
            if let Err(damage) = add(row::count(row, 0)? & LAST_POSITION, row.get_ref(1)?.as_bytes()?) {
                return Ok(Err(damage));
            }
        }
    }
    Ok(Ok(()))
}
