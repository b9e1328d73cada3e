//! Walking a webhook along its task's log.

use std::sync::Arc;
use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBuilder};
use bytes::Bytes;
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;
use triwire_core::TaskPushNotificationConfig;

use super::sender::Attempt;
use crate::handler::Shared;
use crate::store::{Delivery, Detail, StoreError, StoreResult, Work};

/// The pause before a failing store is asked again.
const STORE_RETRY: Duration = Duration::from_secs(1);

/// Starts each piece of work that the store offers.
pub(crate) async fn dispatch(shared: Arc<Shared>, stop: CancellationToken) {
    loop {
        // Work that is ready wins over stopping, so a task's last events still go out during a shutdown.
        let claimed = tokio::select! {
            biased;
            claimed = shared.store.claim() => claimed,
            () = stop.cancelled() => return,
        };
        match claimed {
            Ok(work) => {
                for Work::Deliver(delivery) in work {
                    shared.deliveries.spawn(Courier { shared: shared.clone(), delivery }.run());
                }
            }
            Err(cause) => {
                tracing::error!(%cause, "the store failed");
                if stop.run_until_cancelled(sleep(STORE_RETRY)).await.is_none() {
                    return;
                }
            }
        }
    }
}

struct Courier {
    shared: Arc<Shared>,
    delivery: Delivery,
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

impl Courier {
    async fn run(mut self) {
        while let Err(StoreError::Failed(cause)) = self.catch_up().await {
            tracing::error!(task_id = &*self.delivery.key.id, %cause, "the store failed; the webhook waits for it");
            if !self.pause(STORE_RETRY).await {
                return;
            }
        }
    }

    async fn catch_up(&mut self) -> StoreResult<()> {
        let store = self.shared.store.clone();
        let mut entries = Vec::new().into_iter();
        // Asking before each event both saves the cursor and notices a deletion.
        while let Some(config) = store.advance(&self.delivery).await? {
            let Delivery { key, context_id, cursor, .. } = &self.delivery;
            if entries.len() == 0 {
                entries = store.read(key, *cursor).await?.into_iter();
            }
            let next = match entries.next().and_then(|entry| entry.into_event(&key.id, context_id)) {
                Some(event) => {
                    let mut body = Vec::new();
                    triwire_http::write_json(&mut body, &event);
                    self.deliver(config, body.into()).await?
                }
                None => Next::Event,
            };
            match next {
                Next::Event => self.delivery.cursor += 1,
                Next::Stop => break,
                Next::SkipBacklog => {
                    self.delivery.cursor = store.load(key, Detail::WithoutArtifacts).await?.head.position;
                    entries = Vec::new().into_iter();
                }
            }
        }
        Ok(())
    }

    async fn deliver(&self, mut config: TaskPushNotificationConfig, body: Bytes) -> StoreResult<Next> {
        let (policy, task_id) = (&self.shared.sender.policy, &*self.delivery.key.id);
        let delays = ExponentialBuilder::new().with_min_delay(policy.first_retry).with_max_delay(policy.longest_retry);
        let mut delays = delays.with_jitter().without_max_times().build();
        let began = Instant::now();
        loop {
            let (cause, retry_after) = match self.shared.sender.post(&config, body.clone()).await {
                Attempt::Delivered => return Ok(Next::Event),
                Attempt::Refused(cause) => {
                    tracing::warn!(task_id, webhook = config.id, cause, "a webhook refused an event");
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
                return Ok(Next::SkipBacklog);
            }
            tracing::debug!(task_id, webhook = config.id, cause, "a webhook failed, and will be tried again");
            if !self.pause(delays.next().max(retry_after).unwrap_or(left).min(left)).await {
                return Ok(Next::Stop);
            }
            match self.shared.store.advance(&self.delivery).await? {
                Some(current) => config = current,
                None => return Ok(Next::Stop),
            }
        }
    }

    /// False if the server stopped first.
    async fn pause(&self, delay: Duration) -> bool {
        self.shared.closed.run_until_cancelled(sleep(delay)).await.is_some()
    }
}
