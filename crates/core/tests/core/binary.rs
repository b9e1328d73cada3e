//! The form in which the memory store keeps a finished log.

use serde_json::{Value, json};
use triwire_core::log::{Checkpoint, Entry, binary};
use triwire_core::{Artifact, Part, Task, TaskState};

use crate::encodings::POOL;
use crate::{arbitrary, check};

fn assert_comes_back(entries: &[Entry], ids: binary::Ids) {
    let bytes = binary::encode(entries, ids).unwrap();
    assert_eq!(Vec::from_iter(binary::decode(&bytes, ids, true)), entries);
    let others = entries.iter().filter(|entry| !matches!(entry, Entry::Artifact(_)));
    assert!(binary::decode(&bytes, ids, false).eq(others.cloned()));
}

fn artifact(part: Part) -> Entry {
    Entry::artifact(Artifact::from(part), false, true)
}

#[test]
fn any_entries_come_back_unchanged() {
    check(256, arbitrary::message(&POOL.get_message_by_name("lf.a2a.v1.Task").unwrap()), |json| {
        let task: Task = serde_json::from_value(json.clone()).unwrap();
        let mut entries = vec![Entry::Created(task.clone().into()), Entry::HandedOver];
        entries.extend(task.history.iter().map(|message| Entry::Received(message.clone().into())));
        entries.extend(task.artifacts.iter().map(|artifact| Entry::artifact(artifact.clone(), true, false)));
        entries.push(Entry::Checkpoint(Checkpoint::new("key", json).into()));
        entries.push(Entry::status(TaskState::Completed, task.status_message().cloned()));
        assert_comes_back(&entries, [&task.id, &task.context_id]);
    });
}

#[test]
fn texts_of_any_length_and_integers_past_a_double_come_back_unchanged() {
    let mut entries = Vec::from_iter((0..300).map(|length| artifact(Part::text("x".repeat(length)))));
    entries.push(artifact(Part::data(json!([u64::MAX, i64::MIN, 1.0]))));
    assert_comes_back(&entries, ["x", "xx"]);
}

#[test]
fn json_that_could_not_be_read_back_is_not_encoded() {
    let nested = |levels| [artifact(Part::data((0..levels).fold(Value::Null, |inner, _| json!([inner]))))];
    assert_comes_back(&nested(126), ["", ""]);
    assert_eq!(binary::encode(&nested(128), ["", ""]), None);
}
