//! The rows of a stored log, its packs of chunks, and its snapshot.

use triwire_core::log::{Entry, Position};
use triwire_core::{Task, TaskState};
use triwire_store::rows::{self, Compacted, Compaction, Mark, Reading, Saved};
use triwire_store::{Activity, Detail, Head, Keyring, Selection, Snapshot, StoreError, StoreResult};

use crate::lines;

const ALL: Selection = Selection::TASK;
/// Each row is tried as the place of a snapshot, so the work is quadratic.
const MOST_ROWS: usize = 24;

struct Row<'a> {
    end: Position,
    is_artifact: bool,
    json: &'a [u8],
}

/// Each line is a row. If they are a log, a snapshot at any row changes nothing that is read. The first three lines are
/// also tried as a snapshot, which is read or else reported as damaged.
pub fn check(input: &[u8]) {
    let keys = Keyring::default();
    let lines: Vec<&[u8]> = lines(input).take(MOST_ROWS).collect();
    if let [summary, notes, artifacts, rest @ ..] = &lines[..] {
        let saved = Saved { mark: Mark::default(), summary, notes: Some(notes), artifacts: Some(artifacts) };
        unless_damaged(read(Some(saved), &numbered(rest, &keys).0, &keys));
    }

    let (rows, entries) = numbered(&lines, &keys);
    let Ok(whole) = Snapshot::fold(Head::default(), Detail::Whole, &entries) else { return };
    // No server makes a task without an id.
    if whole.task.id.is_empty() {
        return;
    }
    assert_eq!(read(None, &rows, &keys).unwrap(), whole.task);
    for covered in 1..=rows.len() {
        let compacted = compact(&rows[..covered], &keys);
        let Compacted { mark, summary, notes, artifacts, new_history, .. } = &compacted;
        let saved = Saved { mark: *mark, summary, notes: Some(notes), artifacts: artifacts.as_deref() };
        let is_needed = |row: &&Row| {
            row.end > mark.position || new_history.contains(&row.end) || row.is_artifact && artifacts.is_none()
        };
        assert_eq!(
            read(Some(saved), rows.iter().filter(is_needed), &keys).unwrap(),
            whole.task,
            "after {covered} rows"
        );
    }
}

/// The lines that can be read, as rows and as their entries.
fn numbered<'a>(lines: &[&'a [u8]], keys: &Keyring) -> (Vec<Row<'a>>, Vec<Entry>) {
    let mut rows = Vec::new();
    let mut entries = Vec::new();
    for &json in lines {
        let held = unless_damaged(rows::entries([json], keys)).unwrap_or_default();
        let Some(first) = held.first() else { continue };
        let is_artifact = matches!(first, Entry::Artifact(_));
        entries.extend(held);
        rows.push(Row { end: entries.len() as Position, is_artifact, json });
    }
    (rows, entries)
}

fn read<'a>(saved: Option<Saved>, rows: impl IntoIterator<Item = &'a Row<'a>>, keys: &Keyring) -> StoreResult<Task> {
    let mut reading = Reading::new(ALL, saved, keys)?;
    for row in rows {
        reading.add(row.end, row.json)?;
    }
    Ok(reading.finish(Head::default()).task)
}

fn compact(rows: &[Row], keys: &Keyring) -> Compacted {
    let position = rows.last().map_or(0, |row| row.end);
    let head = Head::new(position, TaskState::Working, 0, 0, Activity::Running);
    let mut compaction = Compaction::new(head, None, true, keys).unwrap();
    for row in rows.iter().filter(|row| Compaction::selection(head).artifacts || !row.is_artifact) {
        compaction.add(row.end, row.json).unwrap();
    }
    compaction.finish()
}

fn unless_damaged<T>(result: StoreResult<T>) -> Option<T> {
    // A fuzzer can make up the id of a key.
    let is_fair =
        |error: &StoreError| matches!(error, StoreError::Damaged(_)) || error.to_string().contains("no key was given");
    result.inspect_err(|error| assert!(is_fair(error), "{error}")).ok()
}
