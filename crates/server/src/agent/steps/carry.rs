//! What a retry takes over from the task that it follows. Its function then replays, as after a crash.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::json;
use triwire_core::log::{Checkpoint, Entry, Resumption, Wait};
use triwire_core::{Task, Timestamp};

use super::journal::{wait_key, with_prefix};
use super::record::FailureKind;
pub(crate) use super::record::is_within;
use super::reports::Reports;
use super::{Record, Stage, mail};
use crate::store::RunState;
use crate::{AgentError, Wake};

/// The starts of the keys of our own checkpoints that hold for a retry too, beside steps and mail.
const KEPT: [&str; 3] = [Reports::FIRST_STEP, "triwire/report/", "triwire/delegate"];

/// The checkpoints of the task that goes on from this one. Steps within `redo` are left out, and get new keys.
pub(crate) fn checkpoints(run_state: &RunState, redo: &[String]) -> Result<Vec<Arc<Checkpoint>>, AgentError> {
    let is_redone = |name: &str| redo.iter().any(|group| is_within(name, group));
    let mut carried = records(&run_state.checkpoints, is_redone)?;
    let signal = mail::signal_key("");
    for (key, saved) in &run_state.checkpoints {
        let holds = match key.strip_prefix(Checkpoint::ANSWER).or_else(|| key.strip_prefix(&signal)) {
            // A signal without a value is its wait's expiry.
            Some(step) => !is_redone(step) && mail::value_of(saved).is_some(),
            None => !key.starts_with("triwire/") || KEPT.iter().any(|start| key.starts_with(start)),
        };
        carried.extend(holds.then(|| saved.clone()));
    }
    carried.extend_from_slice(&run_state.inbox);
    Ok(carried)
}

/// The steps that succeeded and what was deferred, in their order, and those in doubt, which must not run a second time unasked.
fn records(
    checkpoints: &BTreeMap<String, Arc<Checkpoint>>,
    is_redone: impl Fn(&str) -> bool,
) -> Result<Vec<Arc<Checkpoint>>, AgentError> {
    let mut finished = Vec::new();
    let mut in_doubt = Vec::new();
    for (name, _) in with_prefix(checkpoints, Checkpoint::STEP).filter(|(name, _)| !is_redone(name)) {
        let record = Record::find(checkpoints, name)?;
        let is_in_doubt = record.failure.as_ref().is_some_and(|failure| failure.kind == FailureKind::InDoubt);
        match record.stage {
            Stage::Done | Stage::Deferred | Stage::Dismissed => finished.push((name, record)),
            // One of ours in that stage only counts clean-ups.
            Stage::Started if name.starts_with("triwire/") => {}
            stage if is_in_doubt || stage == Stage::Started => {
                let started =
                    Record { stage: Stage::Started, began: record.began, time: record.time, ..Record::default() };
                in_doubt.push(started.checkpoint(name));
            }
            _ => {}
        }
    }
    finished.sort_by_key(|(_, record)| record.order);
    let renumbered = finished
        .into_iter()
        .zip(0..)
        .map(|((name, record), order)| Record { order: Some(order), resumed: 0, ..record }.checkpoint(name));
    Ok(renumbered.chain(in_doubt).collect())
}

/// The checkpoint by which the new task's steps keep their idempotency keys, so that a service knows a repeat.
pub(crate) fn lineage(old: &Task, run_state: &RunState, new_id: &str, redo: &[String]) -> Entry {
    let earlier = run_state.checkpoints.get(Checkpoint::RETRY).map(|saved| saved.value.0.clone());
    let mut lineage = earlier.unwrap_or_else(|| json!({ "first": old.id, "redone": {} }));
    if let Some(redone) = lineage["redone"].as_object_mut() {
        redone.retain(|name, _| !redo.iter().any(|group| is_within(name, group)));
        redone.extend(redo.iter().map(|group| (group.clone(), new_id.into())));
    }
    Entry::Checkpoint(Arc::new(Checkpoint::new(Checkpoint::RETRY, lineage)))
}

/// The entries that give the new task as many waits of the agent's own as the old one had, with the same last wake. They
/// end in the wait that the old task was canceled in, or else in one of steps, which the agent does not see.
pub(crate) fn waits(run_state: &RunState, new_id: &str, latest_start: Timestamp) -> Vec<Entry> {
    let open = run_state.wait.clone().filter(|wait| !wait.is_of_steps() && run_state.wake.is_none());
    let ended = run_state.waits.saturating_sub(open.is_some().into());
    let mut entries = Vec::new();
    for number in 1..=ended {
        entries
            .push(Entry::Waiting(Box::new(Wait::new(format!("{}{new_id}/{number}", Checkpoint::RETRY), latest_start))));
        match &run_state.wake {
            Some(Wake::Signal(value)) if number == ended => {
                entries.extend([Entry::Signal(Arc::new(value.clone().into())), Entry::Resumed(Resumption::Signal)]);
            }
            _ => entries.push(Entry::Resumed(Resumption::Deadline)),
        }
    }
    entries.push(Entry::Waiting(open.unwrap_or_else(|| Box::new(Wait::new(wait_key(new_id), latest_start)))));
    entries
}
