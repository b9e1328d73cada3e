//! Folding a log into a task.

use std::sync::Arc;

use proptest::prelude::*;
use triwire_core::TaskState::{self, *};
use triwire_core::log::{Entry, Fold, Refusal};
use triwire_core::{Artifact, Message, StreamResponse, Task, TaskStatus};

use crate::check;

const LIVE: [TaskState; 4] = [Submitted, Working, InputRequired, AuthRequired];
const ENDED: [TaskState; 4] = [Completed, Failed, Canceled, Rejected];

fn created() -> Entry {
    Entry::Created(Arc::new(Task::new("task", TaskStatus::new(Submitted)).with_context_id("context")))
}

fn received() -> Entry {
    Entry::Received(Box::new(Message::user("more")))
}

fn chunk(id: usize, text: &str, append: bool) -> Entry {
    Entry::artifact(Artifact::named(id.to_string(), text), append, false)
}

fn live_entries() -> impl Strategy<Value = Entry> {
    // More ids than a fold looks through without its index.
    let chunks = (0..16_usize, "[a-z]{0,3}", any::<bool>()).prop_map(|(id, text, append)| chunk(id, &text, append));
    let statuses = prop::sample::select(&LIVE[..]).prop_map(|state| Entry::status(state, Some(Message::agent("so"))));
    prop_oneof![4 => chunks, 1 => statuses]
}

fn folded<'a>(log: impl IntoIterator<Item = &'a Entry>) -> Fold {
    let mut fold = Fold::default();
    fold.apply(&created()).unwrap();
    log.into_iter().for_each(|entry| fold.apply(entry).unwrap());
    fold
}

#[test]
fn a_log_begins_with_its_one_creation() {
    assert_eq!(created().follow(Unspecified), Ok(Submitted));
    for entry in [received(), Entry::status(Working, None), chunk(0, "", false)] {
        assert_eq!(entry.follow(Unspecified), Err(Refusal::OutOfOrder));
    }
    assert_eq!(LIVE.map(|state| created().follow(state)), [Err(Refusal::OutOfOrder); 4]);
}

#[test]
fn a_live_task_takes_any_named_state_and_any_artifact() {
    for state in LIVE {
        for next in LIVE.into_iter().chain(ENDED) {
            assert_eq!(Entry::status(next, None).follow(state), Ok(next));
        }
        assert_eq!(Entry::status(Unspecified, None).follow(state), Err(Refusal::NoState));
        assert_eq!(chunk(0, "", true).follow(state), Ok(state));
    }
}

#[test]
fn only_a_paused_task_takes_a_message() {
    let refused = Err(Refusal::NotPaused);
    assert_eq!(LIVE.map(|state| received().follow(state)), [refused, refused, Ok(InputRequired), Ok(AuthRequired)]);
}

#[test]
fn nothing_follows_or_changes_a_task_that_has_ended() {
    for state in ENDED {
        let mut fold = folded([&Entry::status(state, None)]);
        let before = fold.task().clone();
        for entry in
            [created(), received(), Entry::status(state, None), Entry::status(Working, None), chunk(0, "", false)]
        {
            assert_eq!(fold.apply(&entry), Err(Refusal::Ended));
        }
        assert_eq!(*fold.task(), before);
    }
}

#[test]
fn artifacts_are_appended_to_or_replaced_in_the_order_they_first_came() {
    check(128, prop::collection::vec(live_entries(), 0..60), |log| {
        let mut expected: Vec<(String, String)> = Vec::new();
        for entry in &log {
            let Entry::Artifact(change) = entry else { continue };
            let (id, text) = (change.artifact.artifact_id.clone(), change.artifact.text());
            match expected.iter_mut().find(|(known, _)| *known == id) {
                Some((_, before)) if change.append => *before += &text,
                Some((_, before)) => *before = text,
                None => expected.push((id, text)),
            }
        }
        let expected: Vec<_> = expected.into_iter().map(|(id, text)| Artifact::named(id, text)).collect();
        assert_eq!(folded(&log).task().artifacts, expected);
    });
}

#[test]
fn a_snapshot_at_any_point_and_the_events_after_it_give_the_same_task_as_the_log() {
    check(128, (prop::collection::vec(live_entries(), 0..60), any::<prop::sample::Index>()), |(log, cut)| {
        let (before, after) = log.split_at(cut.index(log.len() + 1));
        let mut reader = Fold::default();
        reader.observe(&StreamResponse::new().with_task(folded(before).into_task()));
        after.iter().for_each(|entry| reader.observe(&entry.clone().into_event("task", "context").unwrap()));
        assert_eq!(reader.task(), folded(&log).task());
    });
}

#[test]
fn an_entry_survives_being_stored_as_json() {
    check(128, prop_oneof![live_entries(), Just(created()), Just(received())], |entry| {
        assert_eq!(serde_json::from_slice::<Entry>(&serde_json::to_vec(&entry).unwrap()).unwrap(), entry);
    });
}
