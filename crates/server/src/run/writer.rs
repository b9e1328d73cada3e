//! Moves a run's entries from its outbox into the store.

use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBuilder};
use tokio::time::Instant;
use triwire_core::log::Entry;

use super::Run;
use crate::store::{Append, Appended, Head, StoreError, StoreResult, Watch, Writer};

/// A store that fails for less than this costs callers only the delay.
const PATIENCE: Duration = Duration::from_secs(1);

/// Writes until the turn is over. If the task is taken from the run first, cancels the run.
pub(super) async fn write(run: &Run, mut head: Head, mut watch: Watch) {
    loop {
        let entries = tokio::select! {
            biased;
            entries = run.outbox.take() => match entries {
                Some(entries) => entries,
                None => return,
            },
            _ = watch.until(|latest| latest.epoch > head.epoch) => break,
        };
        match store(run, head, entries, &watch).await {
            Ok(Appended::Stored(stored)) => head = stored,
            Err(full @ StoreError::Full(_)) => {
                tracing::warn!(task_id = &*run.key.id, "{full}");
                let failure = run.failure(&format!("The task could not be kept: {full}."));
                let _last_try = store(run, head, vec![failure], &watch).await;
                break;
            }
            _ => break,
        }
    }
    run.outbox.abandon();
    run.cancel.cancel();
}

/// Tries until the store gives an answer, or the server has stopped.
async fn store(run: &Run, head: Head, entries: Vec<Entry>, watch: &Watch) -> StoreResult<Appended> {
    let append = Append::new(run.key.clone(), Writer::Run(head), entries);
    let mut failing = None;
    loop {
        let cause = match run.shared.store.append(append.clone()).await {
            Err(StoreError::Failed(cause)) => cause,
            answered => return answered,
        };
        let (since, delays) = failing.get_or_insert_with(|| {
            tracing::error!(task_id = &*run.key.id, %cause, "the store failed; the run waits for it");
            let delays = ExponentialBuilder::new().with_min_delay(Duration::from_millis(20)).with_max_delay(PATIENCE);
            (Instant::now(), delays.with_jitter().without_max_times().build())
        });
        if since.elapsed() >= PATIENCE {
            watch.report_stall();
        }
        let pause = Box::pin(tokio::time::sleep(delays.next().unwrap_or(PATIENCE)));
        if run.shared.closed.run_until_cancelled(pause).await.is_none() {
            return Err(StoreError::Failed(cause));
        }
    }
}
