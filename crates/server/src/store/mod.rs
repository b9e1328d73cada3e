//! Where tasks live. A store keeps each task's log and a small [`Head`]; everything else is derived from those.
//!
//! To write one, implement [`Store`] on [`Append::admit`], [`Snapshot::fold`] and [`Watchers`], which hold the rules,
//! and run `store_contract!` (feature `contract`) over it.

mod append;
#[cfg(feature = "contract")]
pub mod contract;
mod key;
mod memory;
mod query;
mod watch;

pub use append::{Admission, Append, Appended, Head, Writer};
use async_trait::async_trait;
pub use key::{MessageKey, Scope, TaskKey};
pub use memory::MemoryStore;
pub use query::{Detail, Page, Place, Query, Snapshot};
use triwire_core::log::{Entry, Position};
use triwire_core::{Error, ErrorKind, TaskPushNotificationConfig};
pub use watch::{Watch, Watchers};

/// The result of a store's method.
pub type StoreResult<T> = Result<T, StoreError>;

/// Keeps tasks. A task is visible only through a key with its own [`Scope`]; any other gets [`StoreError::NotFound`].
#[async_trait]
pub trait Store: Send + Sync + 'static {
    /// Adds entries to a log, with the message key and webhook that come with them, all or nothing.
    ///
    /// A known message key gives [`Appended::Repeat`] before anything else is checked. The result means that the
    /// entries are as safe as this store can make them, and watchers have been told. Many tasks append at once, so a
    /// store that pays for each commit should group them.
    async fn append(&self, append: Append) -> StoreResult<Appended>;

    /// The entries that follow a position, in order. It may return only the first of them, and should stop near
    /// [`READ_BYTES`], but returns at least one if there is any.
    async fn read(&self, key: &TaskKey, after: Position) -> StoreResult<Vec<Entry>>;

    /// A task as it stands.
    async fn load(&self, key: &TaskKey, detail: Detail) -> StoreResult<Snapshot>;

    /// A page of a scope's tasks, by descending [`Place`].
    async fn list(&self, scope: &Scope, query: &Query) -> StoreResult<Page>;

    /// Hears of every later append to this task, which need not exist yet.
    fn watch(&self, key: &TaskKey) -> Watch;

    /// Adds a webhook for the entries from now on, unless the task has `limit` others. One with the same id is
    /// changed, and keeps its cursor.
    async fn put_webhook(&self, key: &TaskKey, config: TaskPushNotificationConfig, limit: usize) -> StoreResult<()>;

    /// A task's webhooks, in any order.
    async fn webhooks(&self, key: &TaskKey) -> StoreResult<Vec<TaskPushNotificationConfig>>;

    /// Removes a webhook, if the task has it.
    async fn delete_webhook(&self, key: &TaskKey, id: &str) -> StoreResult<()>;

    /// Waits for work that nobody holds, and takes it. Dropping the future must lose none.
    async fn claim(&self) -> StoreResult<Vec<Work>>;

    /// Records how far a delivery has come, and gives its webhook while entries remain. `None` ends the hold: the
    /// webhook has caught up, or is gone. The next append offers it to [`Store::claim`] again.
    async fn advance(&self, delivery: &Delivery) -> StoreResult<Option<TaskPushNotificationConfig>>;
}

/// About how much one [`Store::read`] returns. It is all that a slow reader holds.
pub const READ_BYTES: usize = 64 * 1024;

/// Something that a handler should do.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Work {
    /// A webhook is behind its task's log.
    Deliver(Delivery),
}

/// The hold on one webhook, and its place in the log.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Delivery {
    /// The task.
    pub key: TaskKey,
    /// The task's context.
    pub context_id: String,
    /// The store's own number for the webhook. It is never used again, even for a webhook with the same id.
    pub webhook: u64,
    /// The last entry that has been dealt with.
    pub cursor: Position,
}

impl Delivery {
    /// A hold on this webhook.
    pub fn new(key: TaskKey, context_id: String, webhook: u64, cursor: Position) -> Self {
        Self { key, context_id, webhook, cursor }
    }
}

/// Why a store did not do what it was asked.
#[derive(Debug)]
#[non_exhaustive]
pub enum StoreError {
    /// The scope has no such task.
    NotFound,
    /// The task has as many webhooks as this limit allows.
    TooManyWebhooks(usize),
    /// The store holds as many bytes as this limit allows.
    Full(usize),
    /// Anything else. The cause goes to the log, and callers are told to try again.
    Failed(Box<dyn std::error::Error + Send + Sync>),
}

impl StoreError {
    /// [`StoreError::Failed`], for use with `map_err`.
    pub fn failed(cause: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Self {
        Self::Failed(cause.into())
    }

    /// What to tell the caller of an operation on this task.
    pub(crate) fn for_caller(self, task_id: &str) -> Error {
        match self {
            Self::NotFound => Error::task_not_found(task_id),
            Self::TooManyWebhooks(_) => Error::new(ErrorKind::InvalidParams, self.to_string()),
            Self::Full(_) => crate::handler::try_later(self.to_string()),
            Self::Failed(cause) => {
                tracing::error!(task_id, %cause, "the store failed");
                crate::handler::try_later("the task store is not working")
            }
        }
    }
}

impl std::fmt::Display for StoreError {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::NotFound => f.write_str("task not found"),
            Self::TooManyWebhooks(limit) => write!(f, "the task is at its limit of {limit} webhooks"),
            Self::Full(limit) => write!(f, "the task store is at its limit of {limit} bytes"),
            Self::Failed(cause) => cause.fmt(f),
        }
    }
}

impl std::error::Error for StoreError {}
