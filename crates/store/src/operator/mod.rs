//! What an operator asks of a store: to find tasks of any caller, to see and repeat deliveries, and to move all of it.

mod listing;
mod portable;

use async_trait::async_trait;
pub use listing::{Listing, Search, Status};
pub use portable::{KeptSignal, Piece, Portable, TaskRecord};
use triwire_core::log::Position;

use crate::{Delivery, StoreResult, TaskKey, Webhook};

/// The part of a store that only the operator's API uses.
///
/// Tasks are found by their [`Listing`]s, which are made from the logs in the background. Until
/// [`start_listing`](Self::start_listing) is first called, none of that costs a write anything.
#[async_trait]
pub trait Operable: Send + Sync {
    /// From now on, notes each task whose state, activity or status time changes. All that it has so far count as changed.
    async fn start_listing(&self) -> StoreResult<()>;

    /// Up to `limit` tasks that have changed since they were listed, each as far as its head tells.
    async fn unlisted(&self, limit: usize) -> StoreResult<Vec<Listing>>;

    /// Stores these, except for tasks that are gone or have a later one. A task that has changed again stays unlisted.
    async fn relist(&self, listings: Vec<Listing>) -> StoreResult<()>;

    /// The first `limit` listings with this status that match, in the search's order.
    async fn search(&self, status: Status, search: &Search, limit: usize) -> StoreResult<Vec<Listing>>;

    /// How many match, up to `limit`.
    async fn count_matches(&self, status: Status, search: &Search, limit: usize) -> StoreResult<usize>;

    /// A task's webhooks, with how far each has come.
    async fn webhook_states(&self, key: &TaskKey) -> StoreResult<Vec<WebhookState>>;

    /// Notes that the webhook of this delivery lost events. An earlier loss keeps its position.
    async fn record_loss(&self, delivery: &Delivery, loss: Loss) -> StoreResult<()>;

    /// Moves a webhook back to where its loss began, forgets the loss, and offers the delivery. False if it has no loss,
    /// or is still behind.
    async fn redeliver(&self, key: &TaskKey, webhook: u64) -> StoreResult<bool>;

    /// The servers that share it, if it can be shared.
    async fn replicas(&self) -> StoreResult<Vec<Replica>> {
        Ok(Vec::new())
    }

    /// Drops the signals that are kept under these keys, and then what deleted tasks have left in its files, as far as it can.
    async fn purge(&self, signal_keys: Vec<String>) -> StoreResult<()>;

    /// Encrypts some of what is not under the key that writes yet, beginning where the last call said, or else at zeros.
    /// Gives how many values that were, and where to go on.
    async fn reseal(&self, from: [i64; 3]) -> StoreResult<(usize, Option<[i64; 3]>)> {
        let _ = from;
        Ok((0, None))
    }

    /// Now that all is under the key that writes, stops asking for any other, and drops what is left under those.
    async fn forget_other_keys(&self) -> StoreResult<()> {
        Ok(())
    }
}

/// A webhook, and where it stands.
#[derive(Clone, Debug, PartialEq)]
#[expect(clippy::exhaustive_structs, reason = "a store must keep each")]
pub struct WebhookState {
    /// What the caller gave.
    pub webhook: Webhook,
    /// See [`Delivery::webhook`].
    pub number: u64,
    /// The last entry that has been dealt with.
    pub cursor: Position,
    /// Its events that were refused or given up, if any were.
    pub loss: Option<Loss>,
}

/// Events that a webhook did not get.
#[derive(Clone, Debug, PartialEq, Eq)]
#[expect(clippy::exhaustive_structs, reason = "a store must keep each")]
pub struct Loss {
    /// The position before the first of them.
    pub after: Position,
    /// When the latest was lost, in Unix milliseconds.
    pub time: i64,
    /// Why the latest was.
    pub cause: String,
}

/// One of the servers that share a store.
#[derive(Clone, Debug, PartialEq, Eq)]
#[expect(clippy::exhaustive_structs, reason = "a store must know each")]
pub struct Replica {
    /// The id of its lease.
    pub id: i64,
    /// Whether it is the one that was asked.
    pub is_this: bool,
    /// When it last renewed its lease, in Unix milliseconds.
    pub renewed: i64,
    /// When the lease runs out.
    pub expires: i64,
    /// The format that its build writes.
    pub format: u32,
    /// How many tasks it holds.
    pub tasks: usize,
}
