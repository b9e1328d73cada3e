//! The work that no call asks for, and how it gets past a store that is failing.

use std::sync::Arc;
use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBuilder};
use futures_util::TryFutureExt;
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;

use super::Shared;
use crate::store::{StoreError, StoreResult, Work};
use crate::{push, run};

/// A store that fails for less than this costs callers only the delay.
const PATIENCE: Duration = Duration::from_secs(1);

/// Starts each piece of work that the store offers.
pub(super) async fn dispatch(shared: Arc<Shared>, stop: CancellationToken) {
    // Whatever its kind, an error must not end all delivery and recovery.
    let claim = || shared.store.claim().map_err(StoreError::failed);
    loop {
        // Work that is ready wins over stopping, so a task's last events still go out during a shutdown.
        let claimed = tokio::select! {
            biased;
            claimed = shared.insist("", claim, || ()) => claimed,
            () = stop.cancelled() => return,
        };
        let Ok(work) = claimed else { return };
        for work in work {
            match work {
                Work::Deliver(delivery) => shared.deliveries.spawn(push::deliver(shared.clone(), delivery)),
                Work::Resume(key, head) => tokio::spawn(run::resume(shared.clone(), key, head)),
            };
        }
    }
}

impl Shared {
    /// Tries until the store gives an answer, or the server has stopped. `stalled` hears that it is taking long.
    pub(crate) async fn insist<T, F: Future<Output = StoreResult<T>>>(
        &self,
        task_id: &str,
        attempt: impl Fn() -> F,
        stalled: impl Fn(),
    ) -> StoreResult<T> {
        let mut failing = None;
        loop {
            let cause = match attempt().await {
                Err(StoreError::Failed(cause)) => cause,
                answered => return answered,
            };
            let (since, delays) = &mut **failing.get_or_insert_with(|| {
                tracing::error!(task_id, %cause, "the store failed; waiting for it");
                let delays = ExponentialBuilder::new().with_min_delay(Duration::from_millis(20));
                Box::new((Instant::now(), delays.with_max_delay(PATIENCE).with_jitter().without_max_times().build()))
            });
            if since.elapsed() >= PATIENCE {
                stalled();
            }
            if Box::pin(self.closed.run_until_cancelled(sleep(delays.next().unwrap_or(PATIENCE)))).await.is_none() {
                return Err(StoreError::Failed(cause));
            }
        }
    }
}
