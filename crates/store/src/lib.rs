#![doc = include_str!("../README.md")]

mod append;
mod backlog;
#[cfg(feature = "store-contract")]
#[doc(hidden)] // Public only because `store_contract!` expands to it.
pub mod contract;
mod histogram;
mod key;
#[cfg(feature = "encryption")]
mod keyring;
mod memory;
#[doc(hidden)] // It holds our SQL stores' own forms, which may change.
#[cfg(feature = "operator")]
pub mod operator;
mod pack;
mod query;
#[doc(hidden)] // Only our SQL stores are built on these forms.
#[cfg(feature = "rows")]
pub mod rows;
mod run_state;
mod watch;
mod work;

use std::time::Duration;

pub use append::{Activity, Admission, Append, Appended, Head, NewWebhook, Writer};
/// For implementing [`Store`].
pub use async_trait::async_trait;
pub use histogram::Histogram;
pub use key::{MessageKey, Scope, TaskKey};
#[cfg(feature = "encryption")]
#[doc(hidden)]
pub use keyring::Cipher;
#[cfg(feature = "encryption")]
pub use keyring::Keyring;
pub use memory::MemoryStore;
pub use query::{Detail, Page, Place, Query, Selection, Snapshot};
pub use run_state::{RunState, Wake};
use triwire_core::log::{Entry, Position};
use triwire_core::{TaskPushNotificationConfig, TaskState};
pub use watch::{Tail, Watch, Watchers};
pub use work::{Delivery, Room, Webhook, Work};

/// The result of a store's method.
pub type StoreResult<T> = Result<T, StoreError>;

/// Keeps tasks. A task is visible only through a key with its own [`Scope`]; any other gets [`StoreError::NotFound`].
#[async_trait]
pub trait Store: Send + Sync + 'static {
    /// Whether tasks outlive the process. If not, a stopping server fails its runs instead of handing them over.
    fn is_durable(&self) -> bool;

    /// Whether it can remember that a task which has ended still needs its agent's clean-up. Such a task stays
    /// [`Activity::Running`], and is offered again like any other, until an append with no entries makes it idle.
    /// Without this, a crash can skip a clean-up.
    fn keeps_clean_ups(&self) -> bool {
        false
    }

    /// Whether it implements [`Store::find`] and honours [`Append::keeps_run`]. Without that a task's steps take no
    /// signals, and it takes no message while it runs.
    fn takes_mail(&self) -> bool {
        false
    }

    /// The key of the task with this id, in whichever scope that is.
    async fn find(&self, id: &str) -> StoreResult<Option<TaskKey>> {
        let _ = id;
        Err(StoreError::failed("this store cannot find a task by its id alone"))
    }

    /// A handler starts, and has yet to write. Whatever an earlier one was running or delivering is offered to
    /// [`Store::claim`] again.
    fn begin(&self);

    /// Tells the store how to ask how many more runs the handler can begin. A store that replicas share claims no more
    /// tasks than that, and leaves the rest to the others.
    fn limit_claims(&self, room: Room) {
        let _ = room;
    }

    /// The handler is stopping, and will begin no more runs. A store that replicas share leaves those to the others.
    fn drain(&self) {}

    /// The handler has stopped. A store that replicas share offers them what it still held, and one in a file leaves
    /// that file whole.
    async fn end(&self) {}

    /// Adds entries to a log, with the message key and webhook that come with them, all or nothing.
    ///
    /// A known message key gives [`Appended::Repeat`] before anything else is checked. The result means that the
    /// entries are as safe as this store can make them, and watchers have been told. Many tasks append at once, so a
    /// store that pays for each commit should group them.
    ///
    /// A task that becomes [`Activity::Due`] is offered to [`Store::claim`], and so is one that begins to wait, at its
    /// deadline. If a signal was kept for that wait, [`Append::signal`] follows in the same step. If an append fails
    /// and yet leaves a new epoch [`Activity::Running`], the store must offer that task too.
    async fn append(&self, append: Append) -> StoreResult<Appended>;

    /// The entries that follow a position, in order. It may return only the first of them, and should stop near
    /// [`READ_BYTES`], but returns at least one if there is any.
    async fn read(&self, key: &TaskKey, after: Position) -> StoreResult<Vec<Entry>>;

    /// A task as it stands.
    async fn load(&self, key: &TaskKey, detail: Detail) -> StoreResult<Snapshot>;

    /// The same for a reader that needs less. The snapshot may hold more than was selected.
    async fn select(&self, key: &TaskKey, selection: Selection) -> StoreResult<Snapshot> {
        self.load(key, selection.detail()).await
    }

    /// A page of a scope's tasks, by descending [`Place`].
    async fn list(&self, scope: &Scope, query: &Query) -> StoreResult<Page>;

    /// Hears of every later append to this task, which need not exist yet.
    fn watch(&self, key: &TaskKey) -> Watch;

    /// Adds a webhook for the entries from now on, unless the task has `limit` others. One with the same id is
    /// changed, and keeps its cursor.
    async fn put_webhook(&self, key: &TaskKey, webhook: Webhook, limit: usize) -> StoreResult<()>;

    /// A task's webhooks, in any order.
    async fn webhooks(&self, key: &TaskKey) -> StoreResult<Vec<TaskPushNotificationConfig>>;

    /// Removes a webhook, if the task has it.
    async fn delete_webhook(&self, key: &TaskKey, id: &str) -> StoreResult<()>;

    /// Waits for work that nobody holds, and takes it. Dropping the future must lose none.
    async fn claim(&self) -> StoreResult<Vec<Work>>;

    /// Records how far a delivery has come, and gives its webhook while entries remain. `None` ends the hold: the
    /// webhook has caught up, is gone, or has another holder.
    /// The next append offers it to [`Store::claim`] again.
    async fn advance_delivery(&self, delivery: &Delivery) -> StoreResult<Option<Webhook>>;

    /// Appends this [`Entry::Signal`] to every task that waits on the key, in any scope, and gives their number.
    /// If none does, keeps it this long for the first that will, unless an earlier one is kept already.
    async fn signal(&self, key: &str, signal: Entry, keep: Duration) -> StoreResult<usize>;

    /// Up to `limit` tasks of any scope that are [`Activity::Idle`] in one of these states since before this Unix
    /// millisecond, and have no webhook behind.
    async fn idle_tasks(&self, states: &[TaskState], before: i64, limit: usize) -> StoreResult<Vec<(TaskKey, Head)>>;

    /// Removes those of these tasks that exist, with their message keys and webhooks, tells their watchers, and gives
    /// their number.
    async fn delete(&self, keys: &[TaskKey]) -> StoreResult<usize>;

    /// How many tasks of all scopes are in each state, for metrics. A state that has none may be left out.
    async fn count(&self) -> StoreResult<Vec<(TaskState, u64)>>;

    /// What the operator's API needs of it, if it offers that.
    #[doc(hidden)]
    #[cfg(feature = "operator")]
    fn operable(&self) -> Option<&dyn operator::Operable> {
        None
    }

    /// What copying and checking it as a whole need, if it offers that.
    #[doc(hidden)]
    #[cfg(feature = "operator")]
    fn portable(&self) -> Option<&dyn operator::Portable> {
        None
    }

    /// False while it is known that writes fail, though reads may work.
    fn is_writable(&self) -> bool {
        true
    }

    /// How long its commits have taken, if it makes any.
    fn commit_times(&self) -> Option<&Histogram> {
        None
    }
}

/// About how much one [`Store::read`] returns. It is all that a slow reader holds.
pub const READ_BYTES: usize = 64 * 1024;

/// A read that takes more memory than this is heavy. It should wait for other heavy reads, and hold up no light one.
pub const HEAVY_BYTES: usize = 4 << 20;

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
    /// What is stored of this task cannot be read, and another try would not help. Other tasks are not affected.
    Damaged(Box<dyn std::error::Error + Send + Sync>),
    /// Anything else. The cause is the error's text and its source. It goes to the log, and callers are told to try
    /// again.
    Failed(Box<dyn std::error::Error + Send + Sync>),
}

impl StoreError {
    /// [`StoreError::Failed`], for use with `map_err`.
    pub fn failed(cause: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Self {
        Self::Failed(cause.into())
    }

    /// [`StoreError::Damaged`], for use with `map_err`.
    pub fn damaged(cause: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Self {
        Self::Damaged(cause.into())
    }
}

impl std::fmt::Display for StoreError {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::NotFound => f.write_str("task not found"),
            Self::TooManyWebhooks(limit) => write!(f, "the task is at its limit of {limit} webhooks"),
            Self::Full(limit) => write!(f, "the task store is at its limit of {limit} bytes"),
            Self::Damaged(cause) => write!(f, "the stored task cannot be read: {cause}"),
            Self::Failed(cause) => cause.fmt(f),
        }
    }
}

impl std::error::Error for StoreError {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        if let Self::Failed(cause) | Self::Damaged(cause) = self { Some(&**cause) } else { None }
    }
}
