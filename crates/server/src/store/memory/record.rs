//! One task in memory.

use std::sync::Arc;

use triwire_core::TaskPushNotificationConfig;
use triwire_core::log::{Entry, Position};

use crate::store::{Delivery, Detail, Head, MessageKey, Place, READ_BYTES, Scope, Snapshot, StoreError, StoreResult};

/// What a task costs beside its entries: this record, its ids, and its rows in the indexes.
pub(super) const RECORD_BYTES: usize = size_of::<Record>() + 600;
/// What an append costs beside its entries.
pub(super) const BATCH_BYTES: usize = 2 * size_of::<Batch>() + 32;

#[derive(Debug)]
pub(super) struct Record {
    pub(super) scope: Scope,
    pub(super) context_id: Arc<str>,
    pub(super) place: Place,
    pub(super) head: Head,
    pub(super) messages: Vec<MessageKey>,
    pub(super) webhooks: Vec<Webhook>,
    batches: Vec<Batch>,
}

/// The entries of one append.
#[derive(Clone, Debug)]
struct Batch {
    /// The position before the first entry.
    after: Position,
    entries: Arc<[Entry]>,
}

#[derive(Debug)]
pub(super) struct Webhook {
    pub(super) config: TaskPushNotificationConfig,
    pub(super) number: u64,
    pub(super) cursor: Position,
    pub(super) held: bool,
}

/// Some or all of a log, to be read outside the store's lock.
pub(super) struct Log {
    head: Head,
    after: Position,
    batches: Vec<Batch>,
}

impl Record {
    pub(super) fn new(scope: Scope, id: Arc<str>, context_id: &str) -> Self {
        Self {
            scope,
            context_id: context_id.into(),
            place: Place { time: 0, id },
            head: Head::default(),
            messages: Vec::new(),
            webhooks: Vec::new(),
            batches: Vec::with_capacity(2),
        }
    }

    pub(super) fn push(&mut self, entries: Arc<[Entry]>, head: Head) {
        self.batches.push(Batch { after: self.head.position, entries });
        self.head = head;
    }

    pub(super) fn size(&self) -> usize {
        let webhooks: usize = self.webhooks.iter().map(|webhook| webhook_size(&webhook.config)).sum();
        RECORD_BYTES + self.head.size + self.batches.len() * BATCH_BYTES + webhooks
    }

    /// Whether nothing more will happen to the task, so that it may leave.
    pub(super) fn is_finished(&self) -> bool {
        self.head.state.is_terminal() && self.webhooks.iter().all(|webhook| !webhook.held)
    }

    pub(super) fn log(&self) -> Log {
        Log { head: self.head, after: 0, batches: self.batches.clone() }
    }

    /// Enough of the log for one read.
    pub(super) fn log_after(&self, after: Position) -> Log {
        let first = self.batches.partition_point(|batch| batch.after <= after).saturating_sub(1);
        let enough = after + (READ_BYTES / size_of::<Entry>()) as Position;
        let batches = self.batches[first..].iter().take_while(|batch| batch.after < enough).cloned().collect();
        Log { head: self.head, after, batches }
    }

    pub(super) fn check_room_for_webhook(&self, id: &str, limit: usize) -> StoreResult<()> {
        let others = self.webhooks.iter().filter(|webhook| webhook.config.id != id).count();
        if others < limit { Ok(()) } else { Err(StoreError::TooManyWebhooks(limit)) }
    }

    pub(super) fn put_webhook(&mut self, config: TaskPushNotificationConfig, number: u64) {
        match self.webhooks.iter_mut().find(|webhook| webhook.config.id == config.id) {
            Some(webhook) => webhook.config = config,
            None => self.webhooks.push(Webhook { config, number, cursor: self.head.position, held: false }),
        }
    }

    pub(super) fn advance(&mut self, delivery: &Delivery) -> Option<TaskPushNotificationConfig> {
        let webhook = self.webhooks.iter_mut().find(|webhook| webhook.number == delivery.webhook)?;
        webhook.cursor = delivery.cursor;
        webhook.held = webhook.cursor < self.head.position;
        webhook.held.then(|| webhook.config.clone())
    }
}

pub(super) fn webhook_size(config: &TaskPushNotificationConfig) -> usize {
    let credentials = config.authentication.as_ref().map_or(0, |info| info.scheme.len() + info.credentials.len());
    2 * size_of::<Webhook>() + config.id.len() + config.url.len() + config.token.len() + credentials
}

impl Log {
    pub(super) fn entries(&self) -> impl Iterator<Item = &Entry> {
        self.batches.iter().flat_map(|batch| {
            let skipped = self.after.saturating_sub(batch.after) as usize;
            batch.entries.get(skipped..).unwrap_or_default()
        })
    }

    pub(super) fn fold(&self, detail: Detail) -> StoreResult<Snapshot> {
        Snapshot::fold(self.head, detail, self.entries())
    }
}
