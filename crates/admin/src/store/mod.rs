//! Work on a whole store, which needs no server.

mod check;
mod copy;

pub use check::{Checked, check};
pub use copy::{Copied, copy};
use futures_util::{Stream, TryStreamExt, stream};
use serde::Serialize;
use triwire_core::Result;
use triwire_core::log::{Entry, Position};
use triwire_server::store::operator::{Portable, TaskRecord};
use triwire_server::store::{Store, StoreError, StoreResult, TaskKey};

use crate::{failed, unsupported};

/// Something in a store that cannot be read, or does not fit the rest.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Damage {
    /// The task that it is in, if it is in one.
    pub task_id: Option<String>,
    /// What is wrong.
    pub cause: String,
}

impl Damage {
    /// Passes on an error that is no damage, such as a lost connection.
    fn of(key: &TaskKey, error: StoreError) -> Result<Self> {
        let StoreError::Damaged(cause) = error else { return Err(failed(error)) };
        Ok(Self { task_id: Some(key.id.to_string()), cause: cause.to_string() })
    }
}

fn portable(store: &dyn Store) -> Result<&dyn Portable> {
    store.portable().ok_or_else(|| unsupported("only a store on SQLite or PostgreSQL is copied or checked"))
}

/// Every task, a few at a time.
fn records(store: &dyn Portable) -> impl Stream<Item = Result<TaskRecord>> {
    let pages = stream::try_unfold(0, move |after| async move {
        let page = store.records(after, 256).await.map_err(failed)?;
        let last = page.last().map(|last| last.number);
        Result::Ok(last.map(|last| (stream::iter(page.into_iter().map(Ok)), last)))
    });
    pages.try_flatten()
}

/// Some of the entries after one position, and none past another.
async fn read_between(store: &dyn Store, key: &TaskKey, after: Position, end: Position) -> StoreResult<Vec<Entry>> {
    let mut entries = store.read(key, after).await?;
    entries.truncate((end - after) as usize);
    if entries.is_empty() {
        return Err(StoreError::damaged(format!("its log ends at entry {after} of {end}")));
    }
    Ok(entries)
}
