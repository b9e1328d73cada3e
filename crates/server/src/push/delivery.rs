//! Walking a webhook along its task's log.

use std::ops::ControlFlow;
use std::pin::pin;
use std::time::Duration;
use std::vec;

use backon::{BackoffBuilder, ExponentialBuilder};
use futures_util::FutureExt;
use tokio::time::{Instant, sleep};
use tokio_util::task::TaskTracker;
use triwire_core::TaskPushNotificationConfig;
use triwire_core::log::{Entry, Fold, Position};

use super::sender::{Attempt, Notification};
use super::{PushPolicy, Sender};
use crate::storage::Storage;
use crate::store::{Delivery, Selection, StoreError, StoreResult, Webhook};

/// The pause before a failing store is asked again.
const STORE_RETRY: Duration = Duration::from_secs(1);
/// A webhook that has to wait keeps no event that is larger, and reads it again later. So however many are behind, only
/// those that have a socket hold much memory.
const MOST_KEPT_BYTES: usize = 256 * 1024;

/// Brings a handler's webhooks up to date with their tasks' logs.
pub(crate) struct Deliveries {
    storage: Storage,
    pub(crate) sender: Sender,
    /// The deliveries that a shutdown waits for.
    pub(crate) tracker: TaskTracker,
}

impl Deliveries {
    pub(crate) fn new(storage: Storage, policy: PushPolicy) -> Self {
        Self { storage, sender: Sender::new(policy), tracker: TaskTracker::new() }
    }

    /// Sends a webhook what it has not had, and goes on until it has caught up.
    pub(crate) async fn deliver(&self, delivery: Delivery) {
        let mut cursor = WebhookCursor {
            storage: &self.storage,
            sender: &self.sender,
            delivery,
            entries: Default::default(),
            notification: None,
            folded: Default::default(),
        };
        while let Err(StoreError::Failed(cause)) = cursor.catch_up().await {
            tracing::error!(task_id = &*cursor.delivery.key.id, %cause, "the store failed; the webhook waits for it");
            if !cursor.pause(STORE_RETRY).await {
                return;
            }
        }
    }
}

/// One webhook on its way along its task's log.
struct WebhookCursor<'a> {
    storage: &'a Storage,
    sender: &'a Sender,
    delivery: Delivery,
    /// The entries that have been read ahead.
    entries: vec::IntoIter<Entry>,
    /// What is being sent, unless it was let go for a wait.
    notification: Option<Notification>,
    /// The task at a position, for a format that sends it whole.
    folded: (Position, Fold),
}

/// What follows an event.
enum Next {
    /// The next event.
    Event,
    /// Nothing: the webhook is gone, or the server is stopping.
    Stop,
    /// Whatever is stored from now on.
    SkipBacklog,
}

impl WebhookCursor<'_> {
    async fn catch_up(&mut self) -> StoreResult<()> {
        self.entries = Default::default();
        // Asking before each event both saves the cursor and notices a deletion.
        while let Some(webhook) = self.storage.store.advance_delivery(&self.delivery).await? {
            match self.step(&webhook).await {
                Ok(ControlFlow::Continue(())) => {}
                Ok(ControlFlow::Break(())) => break,
                Err(cause @ StoreError::Damaged(_)) => {
                    let task_id = &*self.delivery.key.id;
                    tracing::error!(task_id, webhook = webhook.config.id, %cause, "an event is dropped");
                    self.report_loss(&webhook.config, cause.to_string()).await;
                    self.delivery.cursor += 1;
                }
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }

    /// Deals with the entry after the cursor.
    async fn step(&mut self, webhook: &Webhook) -> StoreResult<ControlFlow<()>> {
        let Some(entry) = self.next_entry().await? else { return Ok(ControlFlow::Continue(())) };
        self.notification = self.notification_of(&webhook.format, entry).await?;
        let next = if self.notification.is_some() { self.send(webhook).await? } else { Next::Event };
        self.notification = None;
        match next {
            Next::Event => self.delivery.cursor += 1,
            Next::Stop => return Ok(ControlFlow::Break(())),
            Next::SkipBacklog => {
                self.entries = Default::default();
                let status = self.storage.store.select(&self.delivery.key, Selection::STATUS).await?;
                self.delivery.cursor = status.head.position;
            }
        }
        Ok(ControlFlow::Continue(()))
    }

    async fn next_entry(&mut self) -> StoreResult<Option<Entry>> {
        if self.entries.len() == 0 {
            self.entries = self.storage.store.read(&self.delivery.key, self.delivery.cursor).await?.into_iter();
        }
        Ok(self.entries.next())
    }

    /// What to send for the entry after the cursor, if anything.
    async fn notification_of(&mut self, format: &str, entry: Entry) -> StoreResult<Option<Notification>> {
        let next = self.entries.as_slice().first();
        let Delivery { key, context_id, webhook, cursor, .. } = &self.delivery;
        let position = cursor + 1;
        let id = format!("{}.{webhook}.{position}", key.id);
        let more_chunks = matches!((&entry, next), (Entry::Artifact(_), Some(Entry::Artifact(_))));
        let Some(event) = entry.into_event(&key.id, context_id) else { return Ok(None) };
        #[cfg(feature = "files")]
        let event = self.storage.with_links(&key.scope, event, |linker, event| linker.event(event));
        let mut formats = self.sender.policy.whole_task_formats.iter();
        let (media_type, body) = match formats.find(|(known, _)| known.0 == format) {
            Some(_) if more_chunks => return Ok(None),
            #[cfg(feature = "files")]
            Some(&(_, write)) if self.storage.files.is_some() => {
                let task = self.fold_to(position).await?.task().clone();
                let task = self.storage.with_links(&self.delivery.key.scope, task, |linker, task| linker.task(task));
                (triwire_http::JSON, write(&task))
            }
            Some(&(_, write)) => (triwire_http::JSON, write(self.fold_to(position).await?.task())),
            None => {
                let mut body = Vec::new();
                triwire_http::write_json(&mut body, &event);
                (triwire_http::A2A_JSON, body)
            }
        };
        Ok(Some(Notification { id, media_type, body: body.into() }))
    }

    async fn fold_to(&mut self, wanted: Position) -> StoreResult<&Fold> {
        let (position, fold) = &mut self.folded;
        while *position < wanted {
            let entries = self.storage.store.read(&self.delivery.key, *position).await?;
            for entry in entries.iter().take((wanted - *position) as usize) {
                fold.apply(entry).map_err(StoreError::damaged)?;
                *position += 1;
            }
        }
        Ok(fold)
    }

    async fn send(&mut self, webhook: &Webhook) -> StoreResult<Next> {
        let policy = &self.sender.policy;
        let task_id = &*self.delivery.key.id.clone();
        let mut config = webhook.config.clone();
        let delays = ExponentialBuilder::new().with_min_delay(policy.first_retry).with_max_delay(policy.longest_retry);
        let mut delays = delays.with_jitter().without_max_times().build();
        let began = Instant::now();
        loop {
            let (cause, retry_after) = match self.attempt(&config, &webhook.format).await? {
                Attempt::Delivered => return Ok(Next::Event),
                Attempt::Refused(cause) => {
                    tracing::warn!(task_id, webhook = config.id, cause, "a webhook refused an event");
                    self.report_loss(&config, cause).await;
                    return Ok(Next::Event);
                }
                Attempt::Failed { cause, retry_after } => (cause, retry_after),
            };
            let left = policy.give_up_after.saturating_sub(began.elapsed());
            if left.is_zero() {
                tracing::error!(
                    task_id,
                    webhook = config.id,
                    cause,
                    "gave up on a webhook; its waiting events are dropped"
                );
                self.report_loss(&config, cause).await;
                return Ok(Next::SkipBacklog);
            }
            tracing::debug!(task_id, webhook = config.id, cause, "a webhook failed, and will be tried again");
            if !self.pause(delays.next().max(retry_after).unwrap_or(left).min(left)).await {
                return Ok(Next::Stop);
            }
            match self.storage.store.advance_delivery(&self.delivery).await? {
                Some(current) => config = current.config,
                None => return Ok(Next::Stop),
            }
        }
    }

    async fn attempt(&mut self, config: &TaskPushNotificationConfig, format: &str) -> StoreResult<Attempt> {
        let sender = self.sender;
        let mut reserving = pin!(sender.reserve(self.delivery.key.scope.owner.clone(), config));
        let reserved = match reserving.as_mut().now_or_never() {
            Some(reserved) => reserved,
            None => {
                self.let_go_of_large_events();
                reserving.await
            }
        };
        let reservation = match reserved {
            Ok(reservation) => reservation,
            Err(error) => return Ok(Attempt::Refused(error.to_string())),
        };
        if self.notification.is_none()
            && let Some(entry) = self.next_entry().await?
        {
            self.notification = self.notification_of(format, entry).await?;
        }
        Ok(match &self.notification {
            Some(notification) => sender.post(reservation, notification).await,
            // A later chunk has been stored meanwhile, and its notification has the whole task.
            None => Attempt::Delivered,
        })
    }

    /// Tells the program, and notes for an operator, that the event after the cursor is lost.
    async fn report_loss(&self, config: &TaskPushNotificationConfig, cause: String) {
        self.sender.policy.report_loss(config, &cause);
        #[cfg(feature = "admin")]
        if let Some(store) = self.storage.store.operable() {
            let time = triwire_core::Timestamp::now().unix_millis();
            let loss = crate::store::operator::Loss { after: self.delivery.cursor, time, cause };
            if let Err(cause) = store.record_loss(&self.delivery, loss).await {
                tracing::error!(task_id = &*self.delivery.key.id, %cause, "the loss of an event is not noted");
            }
        }
    }

    fn let_go_of_large_events(&mut self) {
        if self.notification.take_if(|notification| notification.body.len() > MOST_KEPT_BYTES).is_some() {
            self.entries = Default::default();
            self.folded = Default::default();
        } else if self.entries.as_slice().iter().any(|entry| entry.size() > MOST_KEPT_BYTES) {
            self.entries = Default::default();
        }
    }

    /// False if the server stopped first.
    async fn pause(&mut self, delay: Duration) -> bool {
        self.let_go_of_large_events();
        self.storage.closed.run_until_cancelled(sleep(delay)).await.is_some()
    }
}
