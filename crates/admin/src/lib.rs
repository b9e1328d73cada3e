#![doc = include_str!("../README.md")]

mod action;
mod detail;
mod erase;
mod export;
mod filter;
mod index;
mod overview;
mod rekey;
mod remote;
mod retry;
mod route;
mod search;
mod steps;
mod store;

use std::sync::Arc;

pub use action::{Acted, Action, Batch, BatchItem};
pub use detail::{Awaited, Event, LostEvents, TaskDetail, WebhookDetail};
pub use erase::{Erased, Erasure};
pub use export::{Export, Exported, Owner};
pub use filter::Filter;
use index::Index;
pub use overview::{FailureGroup, Overview, Rate, ReplicaLease, TokenUse};
pub use rekey::Rekeyed;
pub use remote::RemoteTask;
#[doc(hidden)] // They join the API to its server and its client in the crate `triwire`.
pub use route::{Route, Subject};
pub use search::{TaskPage, TaskSummary};
pub use steps::{Attempt, StepDetail};
pub use store::{Checked, Copied, Damage, check, copy};
use tokio_util::task::AbortOnDropHandle;
use triwire_core::{Error, ErrorKind, Result, TaskState};
use triwire_server::Handler;
use triwire_server::store::operator::Operable;
pub use triwire_server::store::operator::Status;
use triwire_server::store::{Selection, Snapshot, Store, StoreError, TaskKey};

/// Sees and mends the tasks of every caller of a handler. Build that with
/// [`operated`](triwire_server::HandlerBuilder::operated), so that it keeps what an operator needs.
#[derive(Debug)]
pub struct Operator {
    handler: Handler,
    index: Arc<Index>,
    _indexing: Option<AbortOnDropHandle<()>>,
}

impl Operator {
    /// An operator who reaches tasks only by their ids. It adds nothing to the store.
    pub fn new(handler: Handler) -> Self {
        Self { index: Arc::new(Index::new(handler.clone())), handler, _indexing: None }
    }

    /// An operator who can also search. It keeps the store's index up to date until it is dropped.
    ///
    /// # Errors
    /// If the index cannot be added to the store.
    pub async fn with_index(handler: Handler) -> Result<Self> {
        let operator = Self::new(handler);
        let Some(store) = operator.handler.store().operable() else { return Ok(operator) };
        let refused =
            |cause| Error::caused_by(ErrorKind::Setup, "cannot add the operator's index to the store", &cause);
        store.start_listing().await.map_err(refused)?;
        let indexing = tokio::spawn(operator.index.clone().keep_up());
        Ok(Self { _indexing: Some(AbortOnDropHandle::new(indexing)), ..operator })
    }

    fn store(&self) -> &dyn Store {
        self.handler.store()
    }

    async fn find(&self, id: &str) -> Result<TaskKey> {
        self.store().find(id).await.map_err(failed)?.ok_or_else(|| Error::task_not_found(id))
    }

    async fn select(&self, key: &TaskKey, selection: Selection) -> Result<Snapshot> {
        self.store().select(key, selection).await.map_err(|error| match error {
            StoreError::NotFound => Error::task_not_found(&key.id),
            other => failed(other),
        })
    }
}

fn operable(store: &dyn Store) -> Result<&dyn Operable> {
    store.operable().ok_or_else(|| unsupported("in this task store, tasks are reached only by their ids"))
}

fn unsupported(why: impl Into<String>) -> Error {
    Error::new(ErrorKind::UnsupportedOperation, why)
}

/// Unlike a caller, an operator is told the cause.
fn failed(error: StoreError) -> Error {
    match error {
        StoreError::NotFound => Error::new(ErrorKind::TaskNotFound, error.to_string()),
        StoreError::Damaged(_) => Error::new(ErrorKind::Internal, error.to_string()),
        _ => Error::new(ErrorKind::Unavailable, format!("the task store failed: {error}")),
    }
}

/// As a search names it, such as `input-required`.
fn state_name(state: TaskState) -> String {
    state.to_string().to_lowercase().replace('_', "-")
}

/// The start of a text of any length, which is enough to recognise it.
fn excerpt(text: &str) -> String {
    const BYTES: usize = 2000;
    if text.len() <= BYTES { text.into() } else { format!("{}…", &text[..text.floor_char_boundary(BYTES)]) }
}
