//! The stored logs are the one history. Each must make sense, and all that anybody saw must be a part of one.

use std::collections::{BTreeMap, HashSet};

use triwire::log::{Entry, Fold, Position, Resumption};
use triwire::{ProtoValue, StreamResponse, Task, TaskState, json};

pub(super) enum Seen {
    Task(Box<Task>),
    Events(Vec<(Position, StreamResponse)>),
    Signaled(String, u32),
}

/// The task after each entry.
fn stages(log: &[Entry]) -> Vec<Task> {
    let mut fold = Fold::default();
    Vec::from_iter(log.iter().map(|entry| fold.apply(entry).map(|()| fold.task().clone()).unwrap()))
}

/// Gives the kinds of turn that the tasks took.
pub(super) fn check(logs: &BTreeMap<String, Vec<Entry>>, seen: impl Iterator<Item = Seen>) -> Vec<String> {
    for seen in seen {
        match seen {
            Seen::Task(task) => assert!(stages(&logs[&task.id]).contains(&*task), "{task:?}"),
            Seen::Signaled(id, value) => assert!(logs[&id].contains(&Entry::Signal(ProtoValue(json!(value)).into()))),
            Seen::Events(events) => check_stream(&logs[events[0].1.task_id().unwrap()], &events),
        }
    }
    let mut messages = HashSet::new();
    let kinds = logs.values().flat_map(|log| {
        let task = stages(log).pop().unwrap();
        assert!(task.history.iter().all(|message| messages.insert(message.message_id.clone())), "a message ran twice");
        check_log(log, &task)
    });
    kinds.collect()
}

/// A snapshot, and then every event with none left out, up to one that settles the task.
fn check_stream(log: &[Entry], events: &[(Position, StreamResponse)]) {
    let ((first, snapshot), (last, ending)) = (&events[0], &events[events.len() - 1]);
    let task = stages(log).swap_remove(*first as usize - 1);
    let between = log.iter().cloned().zip(1..).filter(|(_, position)| (first + 1..=*last).contains(position));
    let shown = between.filter_map(|(entry, position)| Some((position, entry.into_event(&task.id, &task.context_id)?)));
    assert_eq!(events[1..], Vec::from_iter(shown));
    assert_eq!(*snapshot, StreamResponse::new().with_task(task));
    assert!(ending.state().is_some_and(TaskState::is_settled), "{events:?}");
}

fn check_log(log: &[Entry], task: &Task) -> Vec<String> {
    let letters = task.artifacts.first().map(|artifact| artifact.text()).unwrap_or_default();
    assert!(letters.bytes().eq(b'A'..b'A' + letters.len() as u8), "a chunk was lost or repeated: {letters}");
    let count = |wanted: fn(&Entry) -> bool| log.iter().filter(|entry| wanted(entry)).count();
    let waits = count(|entry| matches!(entry, Entry::Waiting(_)));
    let wakes = count(|entry| matches!(entry, Entry::Resumed(Resumption::Signal | Resumption::Deadline)));
    assert!(waits <= 1 && (wakes == waits || wakes < waits && task.state() == TaskState::Canceled), "{log:?}");

    let asked = task.history.iter().rfind(|message| message.role() == triwire::Role::User).unwrap().text();
    let ending = match task.state() {
        TaskState::Completed if letters.len() == asked.parse().unwrap_or(2) => "completed",
        TaskState::Failed if task.text().contains("stopped 2 times") => "gave up",
        TaskState::Canceled => "canceled",
        _ => panic!("{task:?}"),
    };
    let turns = log.iter().filter_map(|entry| match entry {
        Entry::Resumed(why) => Some(format!("{why:?}")),
        Entry::Received(_) => Some("answered".into()),
        _ => None,
    });
    turns.chain([ending.into()]).collect()
}
