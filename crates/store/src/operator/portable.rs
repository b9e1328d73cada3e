//! Reading out all that a store holds, and writing it into another exactly so.

use std::sync::Arc;

use async_trait::async_trait;
use triwire_core::log::{Entry, Position, Wait};

use super::WebhookState;
use crate::{Activity, Head, StoreResult, TaskKey};

/// The part of a store that copying and checking use. No server may use a store while tasks are restored into it.
#[async_trait]
pub trait Portable: Send + Sync {
    /// The next `limit` tasks of all scopes, by their numbers, which are above 0.
    async fn records(&self, after: i64, limit: usize) -> StoreResult<Vec<TaskRecord>>;

    /// Adds a piece of a task's log. The first replaces any task with that id. Until the last, the task has epoch 0.
    async fn restore(&self, piece: Piece) -> StoreResult<()>;

    /// Gives a task that is being restored a webhook, with the same number unless that is taken.
    async fn restore_webhook(&self, record: &TaskRecord, webhook: WebhookState) -> StoreResult<()>;

    /// Some of the signals that came before their wait, from after the [`KeptSignal::place`] of the last. None is the end.
    async fn kept_signals(&self, after: Vec<u8>) -> StoreResult<Vec<KeptSignal>>;

    /// Keeps a signal of another store's, unless it has one for that wait.
    async fn restore_signal(&self, signal: KeptSignal) -> StoreResult<()>;

    /// Makes all that was restored outlast a power cut.
    async fn flush(&self) -> StoreResult<()>;

    /// What is wrong with its own tables and files, apart from any one task's log.
    async fn verify(&self) -> StoreResult<Vec<String>>;
}

/// What a store knows of a task beside its log and its webhooks.
#[derive(Clone, Debug, PartialEq, Eq)]
#[expect(clippy::exhaustive_structs, reason = "a store must keep each")]
pub struct TaskRecord {
    /// The task.
    pub key: TaskKey,
    /// The store's own number for it.
    pub number: i64,
    /// Its context.
    pub context_id: String,
    /// Where its log stands.
    pub head: Head,
    /// When its status began, in Unix milliseconds.
    pub time: i64,
    /// The digests of the message keys that it has claimed, as `rows::message_digest` makes them.
    pub messages: Vec<Vec<u8>>,
    /// Whether it has any webhook.
    pub has_webhooks: bool,
}

/// Consecutive entries of a task that is being restored.
#[derive(Clone, Debug)]
#[expect(clippy::exhaustive_structs, reason = "a store must use each")]
pub struct Piece {
    /// The task.
    pub record: Arc<TaskRecord>,
    /// The position before the entries.
    pub after: Position,
    /// The entries.
    pub entries: Vec<Entry>,
    /// Whether the task is whole with these.
    pub is_last: bool,
    /// The latest wait in its log so far.
    pub wait: Option<Box<Wait>>,
}

impl Piece {
    /// The task's head once this is stored.
    pub fn head(&self) -> Head {
        let whole = self.record.head;
        let position = self.after + self.entries.len() as Position;
        if self.is_last { whole } else { Head::new(position, whole.state, 0, whole.size, Activity::Idle) }
    }

    /// The wait that the task is then in.
    pub fn open_wait(&self) -> Option<&Wait> {
        self.wait.as_deref().filter(|_| self.head().activity == Activity::Waiting)
    }

    /// When the task is then to be offered to a handler, in Unix milliseconds.
    pub fn due(&self) -> Option<i64> {
        let at_once = (self.head().activity != Activity::Idle).then_some(0);
        self.open_wait().map(|wait| wait.deadline.unix_millis()).or(at_once)
    }
}

/// A signal that came before its wait.
#[derive(Clone, Debug, PartialEq)]
#[expect(clippy::exhaustive_structs, reason = "a store must keep each")]
pub struct KeptSignal {
    /// Its place among those of its store.
    pub place: Vec<u8>,
    /// The digest of its key, as `rows::digest` makes it.
    pub key: Vec<u8>,
    /// When it is dropped, in Unix milliseconds.
    pub expires: i64,
    /// The signal.
    pub entry: Entry,
}
