//! What reaches a task's steps from outside: signals, answers, messages and an operator's decisions.
//!
//! Each is one append that begins with a checkpoint under [`Checkpoint::MAIL`]. Like any write from outside it begins an
//! epoch, but a run that finds nothing else in the epochs since its own goes on.

use std::sync::Arc;

use serde_json::{Value, json};
use triwire_core::Message;
use triwire_core::log::{Checkpoint, Entry, Position};

use super::waiters::Arrival;
use crate::storage::Storage;
use crate::store::{Activity, Append, Head, MessageKey, Snapshot, StoreResult, TaskKey, Writer};

pub(crate) fn signal_key(name: &str) -> String {
    format!("{}signal/{name}", Checkpoint::MAIL)
}

/// For a step that an operator has let go on this often before.
pub(crate) fn decision_key(name: &str, resumed: u32) -> String {
    format!("{}decision/{resumed}/{name}", Checkpoint::MAIL)
}

/// A signal or a decision. Without a value, the one is its wait's expiry and the other says to try again.
/// `position` is that of the log as its sender saw it.
pub(crate) fn with_value(key: String, value: Option<Value>, position: Position) -> Entry {
    let mut mail = json!({ "time": super::now(), "position": position });
    if let Some(value) = value {
        mail["value"] = value;
    }
    Entry::Checkpoint(Arc::new(Checkpoint::new(key, mail)))
}

pub(super) fn arrival_of(mail: &Checkpoint) -> Arrival {
    (mail.value["time"].as_i64().unwrap_or_default(), mail.value["position"].as_u64().unwrap_or_default())
}

pub(crate) fn value_of(mail: &Checkpoint) -> Option<&Value> {
    mail.value.get("value")
}

/// The answer to this question, or else a message for the inbox.
pub(crate) fn with_message(question: Option<&str>, message: &Message, position: Position) -> Entry {
    let key = question.map_or(Checkpoint::INBOX.into(), |name| format!("{}{name}", Checkpoint::ANSWER));
    with_value(key, Some(serde_json::to_value(message).expect("a message is JSON")), position)
}

/// A hash of a name in a task. It is that of a message without parts, which no caller can send, and never changes.
pub(crate) fn key_within(task_id: &str, name: &str) -> MessageKey {
    MessageKey::of(&Message::default().with_task_id(task_id).with_message_id(name))
}

/// The append that brings mail to the task as it stands. If it `wakes`, a task whose steps wait becomes due.
pub(crate) fn append(key: TaskKey, task: &Snapshot, mail: Entry, wakes: bool) -> Append {
    match (task.head.activity, &task.run_state.wait) {
        (Activity::Running, _) => {
            // At any position, or it could never catch a run that streams.
            let mut append = Append::new(key, Writer::Outsider(Activity::Running), [mail]);
            append.keeps_run = true;
            append
        }
        (Activity::Waiting, Some(wait)) if !(wakes && wait.is_of_steps()) => {
            Append::new(key, Writer::Successor(task.head), [mail, Entry::Waiting(wait.clone())])
        }
        (Activity::Waiting, _) => Append::new(key, Writer::Successor(task.head), [mail, Entry::Signal(Arc::default())]),
        _ => Append::new(key, Writer::Successor(task.head), [mail]),
    }
}

/// What lies between two heads of a log.
#[derive(Default)]
pub(crate) struct Arrived {
    pub(crate) mail: Vec<Arc<Checkpoint>>,
    /// Whether it begins with something else. If all the epochs are mail's, that can only be the run's own write.
    pub(crate) begins_otherwise: bool,
}

impl Arrived {
    pub(crate) async fn between(storage: &Storage, key: &TaskKey, seen: Head, latest: Head) -> StoreResult<Self> {
        let mut arrived = Self::default();
        let mut position = seen.position;
        while position < latest.position {
            let entries = storage.retry(&key.id, || storage.store.read(key, position), || ()).await?;
            let Some(first) = entries.first() else { break };
            arrived.begins_otherwise |= position == seen.position && first.as_mail().is_none();
            let wanted = entries.iter().take((latest.position - position) as usize);
            arrived.mail.extend(wanted.filter_map(Entry::as_mail).cloned());
            position += entries.len() as u64;
        }
        Ok(arrived)
    }

    /// Whether a task that was running has had only mail since, so that its run, or the offer of one, still stands.
    pub(crate) async fn is_only_mail(storage: &Storage, key: &TaskKey, seen: Head, latest: Head) -> bool {
        let is_running = |head: Head| head.activity == Activity::Running && !head.state.is_terminal();
        if !is_running(seen) || !is_running(latest) {
            return false;
        }
        let arrived = Self::between(storage, key, seen, latest).await;
        arrived.is_ok_and(|arrived| !arrived.begins_otherwise && seen.epoch + arrived.mail.len() as u64 == latest.epoch)
    }
}
