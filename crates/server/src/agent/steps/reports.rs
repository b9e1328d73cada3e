//! Leaves out what a replayed function reports again, outside its steps.
//!
//! Branches may come in another order than before, so a report is known by its content. A fingerprint of each is stored
//! with it. Chunks are too many for that, and are compared with the stored artifact instead.

use std::collections::HashMap;
use std::sync::{Arc, Once};

use serde_json::json;
use triwire_core::log::{ArtifactChange, Checkpoint, Entry};
use triwire_core::{Artifact, Message, Part, Task};

use super::journal::{Journal, Phase, with_prefix};
use super::slot::is_in_step;
use crate::AgentError;
use crate::agent::RunContext;
use crate::agent::outbox::is_whole_report;
use crate::store::{MessageKey, RunState};

#[derive(Default)]
pub(super) struct Reports {
    scope: String,
    /// Whether the turn has come to a step, in any run. Until then nothing is left out.
    has_steps: bool,
    /// Where each artifact ended before this scope.
    ends: HashMap<String, (usize, usize)>,
    /// Whether the turn had come to one in an earlier run.
    is_replay: bool,
    /// How many reports came before the turn's first step and have yet to be passed. They have no fingerprints.
    before_steps: usize,
    /// The fingerprints of earlier runs that this one has not matched, each with its count.
    unmatched: HashMap<u64, usize>,
    /// How many fingerprints are stored.
    count: usize,
    /// How many more reports of progress count as repeats whatever they say, since they may hold a time.
    repeats: usize,
    /// For each artifact that this run has written chunks of, how far they agree with it. `None` once they are new.
    cursors: HashMap<String, Option<Cursor>>,
}

impl Reports {
    /// The key of the checkpoint that a turn's first step writes.
    pub(super) const FIRST_STEP: &str = "triwire/first-step";

    pub(super) fn new(run_state: &RunState) -> Self {
        let scope = scope(run_state);
        let first_step = run_state.checkpoints.get(Self::FIRST_STEP).filter(|saved| saved.value["scope"] == *scope);
        let Some(first_step) = first_step else { return Self { scope, ..Self::default() } };
        let mut unmatched = HashMap::new();
        for (_, saved) in with_prefix(&run_state.checkpoints, &fingerprint_prefix(&scope)) {
            *unmatched.entry(saved.value.as_u64().unwrap_or_default()).or_default() += 1;
        }
        let count = unmatched.values().sum();
        let before_steps = first_step.value["reports"].as_u64().unwrap_or_default() as usize;
        Self {
            ends: serde_json::from_value(first_step.value["ends"].clone()).unwrap_or_default(),
            scope,
            has_steps: true,
            is_replay: true,
            before_steps,
            unmatched,
            count,
            repeats: count,
            ..Self::default()
        }
    }

    /// The function has reached new work, so only what it has said word for word is a repeat.
    pub(super) fn end_replay(&mut self) {
        self.repeats = 0;
    }

    /// The entries to store for a report, before its fingerprint.
    fn sift(&mut self, entry: Entry, task: &Task) -> Vec<Entry> {
        let fingerprint = is_whole_report(&entry).then(|| fingerprint(&entry));
        let was_told = fingerprint.is_some_and(|fingerprint| self.was_told(fingerprint, &entry, task));
        let mut entries = match entry {
            Entry::Artifact(change) if change.append || !change.last_chunk => self.sift_chunk(change, was_told, task),
            _ if was_told => Vec::new(),
            entry => vec![entry],
        };
        if let Some(fingerprint) = fingerprint.filter(|_| !was_told) {
            let key = format!("{}{}", fingerprint_prefix(&self.scope), self.count);
            self.count += 1;
            entries.push(Entry::Checkpoint(Arc::new(Checkpoint::new(key, fingerprint))));
        }
        entries
    }

    fn was_told(&mut self, fingerprint: u64, entry: &Entry, task: &Task) -> bool {
        if self.before_steps > 0 && is_shown(entry, task) {
            self.before_steps -= 1;
            return true;
        }
        self.before_steps = 0;
        let is_progress = matches!(entry, Entry::Status(change) if change.metadata.is_none());
        let is_repeat = is_progress && self.repeats > 0;
        self.repeats = self.repeats.saturating_sub(1);
        let matched = self.unmatched.get_mut(&fingerprint).filter(|count| **count > 0);
        matched.map(|count| *count -= 1).is_some() || is_repeat
    }

    fn sift_chunk(&mut self, change: ArtifactChange, was_told: bool, task: &Task) -> Vec<Entry> {
        let id = &change.artifact.artifact_id;
        let is_compared = self.is_replay && self.cursors.get(id).is_none_or(Option::is_some);
        let stored = is_compared.then(|| task.artifacts.iter().find(|artifact| artifact.artifact_id == *id)).flatten();
        let Some(stored) = stored else { return vec![Entry::Artifact(change)] };
        let (part, offset) = self.ends.get(id).copied().filter(|_| change.append).unwrap_or_default();
        let start = Cursor { part, offset, replaces: !change.append }.normal(stored);
        let cursor = self.cursors.get(id).copied().flatten().filter(|_| change.append).unwrap_or(start);

        let is_empty = change.artifact.parts.iter().all(|part| part.as_text() == Some(""));
        let after = change.artifact.parts.iter().try_fold(cursor, |cursor, part| cursor.after(part, stored));
        let is_stored = after.is_some_and(|after| match change.last_chunk {
            true => (was_told || !is_empty) && (!after.replaces || after.is_at_end(stored)),
            false => true,
        });
        self.cursors.insert(id.clone(), after.filter(|_| is_stored));
        if is_stored {
            return Vec::new();
        }
        // This run says something else from here on, so what an earlier one went on to say is taken back.
        let takes_back = change.append && cursor.replaces && !cursor.is_at_end(stored);
        let so_far = takes_back.then(|| Entry::artifact(cursor.so_far(stored), false, false));
        so_far.into_iter().chain([Entry::Artifact(change)]).collect()
    }
}

/// Names the runs that replay one another: those of one turn, up to a wait that the agent returns as its outcome.
pub(super) fn scope(run_state: &RunState) -> String {
    format!("{}.{}", run_state.message_index, run_state.waits)
}

/// Whether the task shows what this report would change, unless that is only its progress.
fn is_shown(entry: &Entry, task: &Task) -> bool {
    match entry {
        Entry::Status(change) => {
            let mut fields = change.metadata.iter().flat_map(|metadata| metadata.iter());
            fields.all(|(key, value)| task.metadata.as_ref().and_then(|metadata| metadata.get(key)) == Some(value))
        }
        Entry::Artifact(change) if !change.append => {
            task.artifacts.iter().any(|it| (&it.name, &it.parts) == (&change.artifact.name, &change.artifact.parts))
        }
        _ => true,
    }
}

fn fingerprint_prefix(scope: &str) -> String {
    format!("triwire/report/{scope}/")
}

/// A hash of what a report says, without the ids that are new each time.
fn fingerprint(entry: &Entry) -> u64 {
    let mut content = Message::default();
    match entry {
        Entry::Status(change) => {
            content.parts = change.status.message.iter().flat_map(|said| said.parts.clone()).collect();
            content.metadata.clone_from(&change.metadata);
        }
        Entry::Artifact(change) => {
            content.message_id = format!("artifact {}", change.artifact.name);
            content.context_id = if change.append { change.artifact.artifact_id.clone() } else { String::new() };
            content.parts.clone_from(&change.artifact.parts);
        }
        _ => {}
    }
    MessageKey::of(&content).0 as u64
}

/// A place in the content of a stored artifact.
#[derive(Clone, Copy)]
struct Cursor {
    part: usize,
    /// In the bytes of a text.
    offset: usize,
    /// This run began the artifact anew, and did not only add to it.
    replaces: bool,
}

impl Cursor {
    /// The place after this part, if it is what comes next.
    fn after(self, next: &Part, stored: &Artifact) -> Option<Self> {
        let next_part = Self { part: self.part + 1, offset: 0, ..self };
        let Some(text) = next.as_text() else {
            return (self.offset == 0 && stored.parts.get(self.part) == Some(next)).then_some(next_part);
        };
        if text.is_empty() {
            return Some(self);
        }
        let is_next = stored.parts.get(self.part)?.as_text()?.get(self.offset..)?.starts_with(text);
        is_next.then(|| Self { offset: self.offset + text.len(), ..self }.normal(stored))
    }

    /// The end of a text is the start of the next part.
    fn normal(self, stored: &Artifact) -> Self {
        let is_at_end =
            stored.parts.get(self.part).and_then(Part::as_text).is_some_and(|text| text.len() == self.offset);
        if is_at_end { Self { part: self.part + 1, offset: 0, ..self } } else { self }
    }

    fn is_at_end(self, stored: &Artifact) -> bool {
        stored.parts.iter().skip(self.part).all(|part| part.as_text() == Some(""))
    }

    fn so_far(self, stored: &Artifact) -> Artifact {
        let mut so_far = stored.clone();
        so_far.parts.truncate(self.part);
        if self.offset > 0 || so_far.parts.is_empty() {
            let text = stored.parts.get(self.part).and_then(Part::as_text).unwrap_or_default();
            so_far.parts.push(Part::text(&text[..self.offset]));
        }
        so_far
    }
}

impl Journal {
    fn sift(&mut self, entry: Entry, task: &Task) -> Vec<Entry> {
        if self.phase == Phase::Ended {
            return Vec::new();
        }
        let is_compared = self.reports.has_steps && !is_in_step() && !matches!(entry, Entry::Checkpoint(_));
        let mut entries = if is_compared { self.reports.sift(entry, task) } else { vec![entry] };
        // Any status ends the pause for a question. Progress is not worth that, and a change of metadata is.
        if self.is_asking() {
            entries.retain(|entry| !matches!(entry, Entry::Status(change) if change.metadata.is_none()));
        }
        if entries.iter().any(|entry| matches!(entry, Entry::Status(_))) {
            self.shown = None;
        }
        entries
    }
}

impl RunContext {
    /// [`RunContext::emit`], for a run that uses steps.
    pub(crate) async fn emit_unless_repeated(&self, entry: Entry) -> Result<(), AgentError> {
        let mut entries = self.journal().sift(entry, &self.task);
        entries.iter_mut().try_for_each(|entry| self.prepare(entry))?;
        let queued = match entries.len() {
            0 => return Ok(()),
            1 => self.outbox.push(entries.remove(0)).await,
            _ => self.outbox.push_together(entries).await,
        };
        // An error now could end an uninterruptible step, through its own `?` or a `try_join!`.
        if queued.is_err()
            && self.outbox.is_closed()
            && self.journal().uninterruptible > 0
            && !self.cancel.is_cancelled()
        {
            tokio::task::yield_now().await;
            return Ok(());
        }
        queued
    }

    pub(super) fn mark_first_step(&self) {
        let mut journal = self.journal();
        journal.reports.before_steps = 0;
        if std::mem::replace(&mut journal.reports.has_steps, true) {
            return;
        }
        if !self.profile().resumable && self.host.storage.store.is_durable() {
            static WARNED: Once = Once::new();
            WARNED.call_once(|| {
                tracing::warn!("An agent takes steps but is not resumable (--resumable), so a crash fails its tasks")
            });
        }
        let end = |artifact: &Artifact| match artifact.parts.last().and_then(Part::as_text) {
            Some(text) => (artifact.parts.len() - 1, text.len()),
            None => (artifact.parts.len(), 0),
        };
        let ends: HashMap<_, _> = self.task.artifacts.iter().map(|it| (&it.artifact_id, end(it))).collect();
        let mark = json!({ "scope": journal.reports.scope, "reports": self.outbox.whole_reports(), "ends": ends });
        let _the_run_may_be_over =
            self.outbox.push_now([Entry::Checkpoint(Arc::new(Checkpoint::new(Reports::FIRST_STEP, mark)))]);
    }
}
