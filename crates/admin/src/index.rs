//! Keeping the listings, by which tasks are found, up to date with the logs. No write of a task waits for this.

use std::sync::Arc;
use std::time::Duration;

use futures_util::{StreamExt, TryStreamExt, stream};
use tokio::sync::Mutex;
use triwire_core::Result;
use triwire_core::log::Checkpoint;
use triwire_server::store::operator::{Listing, Status};
use triwire_server::store::{Selection, Snapshot, StoreError};
use triwire_server::{Handler, SKILL_ID};

use crate::{failed, operable, steps};

const BATCH: usize = 256;
const PAUSE: Duration = Duration::from_secs(1);
/// A search does this much of the work itself, and then says that its answer may be behind.
const BATCHES_BEFORE_A_SEARCH: usize = 8;
/// Few, so that callers' reads find a connection.
const READS_AT_ONCE: usize = 2;

#[derive(Debug)]
pub(crate) struct Index {
    handler: Handler,
    working: Mutex<()>,
}

impl Index {
    pub(crate) fn new(handler: Handler) -> Self {
        Self { handler, working: Mutex::new(()) }
    }

    pub(crate) async fn keep_up(self: Arc<Self>) {
        let mut has_warned = false;
        while !self.handler.is_stopping() {
            let caught_up = self.list_some().await;
            if let Some(error) = caught_up.as_ref().err().filter(|_| !has_warned) {
                tracing::warn!(%error, "the operator's index is falling behind");
            }
            has_warned = caught_up.is_err();
            if caught_up.unwrap_or(true) {
                tokio::time::sleep(PAUSE).await;
            }
        }
    }

    /// Whether every change so far is listed now.
    pub(crate) async fn catch_up(&self) -> Result<bool> {
        for _ in 0..BATCHES_BEFORE_A_SEARCH {
            if self.list_some().await? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// For work that must miss no task.
    pub(crate) async fn catch_up_fully(&self) -> Result<()> {
        while !self.list_some().await? {}
        Ok(())
    }

    /// Whether that was all.
    async fn list_some(&self) -> Result<bool> {
        let _one_at_a_time = self.working.lock().await;
        let store = operable(self.handler.store())?;
        let changed = store.unlisted(BATCH).await.map_err(failed)?;
        let count = changed.len();
        if count > 0 {
            let read = stream::iter(changed).map(|listing| self.read(listing)).buffer_unordered(READS_AT_ONCE);
            store.relist(read.try_collect().await?).await.map_err(failed)?;
        }
        Ok(count < BATCH)
    }

    async fn read(&self, listing: Listing) -> Result<Listing> {
        match self.handler.store().select(&listing.key, Selection::RUN_STATE).await {
            Ok(snapshot) => Ok(completed(listing, &snapshot)),
            // An operator must still find a damaged task, to erase it.
            Err(StoreError::NotFound | StoreError::Damaged(_)) => Ok(listing),
            Err(error) => Err(failed(error)),
        }
    }
}

/// Adds what only the log tells.
pub(crate) fn completed(mut listing: Listing, Snapshot { task, run_state, .. }: &Snapshot) -> Listing {
    if let Some((name, record)) = steps::failing(run_state).filter(|_| listing.status != Status::Completed) {
        listing.step = name.into();
        if record.is_parked() && listing.status == Status::Waiting {
            listing.status = Status::Parked;
        }
    }
    let skill = task.metadata.as_ref().and_then(|metadata| metadata.get(SKILL_ID)?.as_str());
    listing.skill = skill.unwrap_or_default().into();
    let counts = steps::with_prefix(run_state, Checkpoint::TOKENS).filter_map(|(_, count)| count.as_u64());
    listing.tokens = counts.fold(0, u64::saturating_add);
    listing
}
