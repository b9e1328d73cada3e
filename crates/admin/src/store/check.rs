//! Finding damage in a store.

use std::pin::pin;

use futures_util::{StreamExt, TryStreamExt};
use serde::Serialize;
use triwire_core::{Result, Task};
use triwire_server::store::operator::TaskRecord;
use triwire_server::store::{Detail, Snapshot, Store, StoreError, StoreResult};

use super::{Damage, portable, read_between, records};
use crate::failed;

/// Each is in memory twice.
const TASKS_AT_ONCE: usize = 4;

/// How far a [`check`] has come.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Checked {
    /// How many tasks were read.
    pub tasks: u64,
    /// What is wrong.
    pub damaged: Vec<Damage>,
}

/// Has a store check its own tables, and then reads every log whole, to compare it with what the store serves.
/// `progress` hears of each task.
///
/// # Errors
/// If the store fails in a way that another try might mend. Damage is in the result.
pub async fn check(store: &dyn Store, mut progress: impl FnMut(&Checked)) -> Result<Checked> {
    let portable = portable(store)?;
    let faults = portable.verify().await.map_err(failed)?;
    let mut done =
        Checked { tasks: 0, damaged: faults.into_iter().map(|cause| Damage { task_id: None, cause }).collect() };
    let checks = records(portable).map(|record| async {
        let record = record?;
        match check_task(store, &record).await {
            Ok(()) | Err(StoreError::NotFound) => Ok(None),
            Err(error) => Damage::of(&record.key, error).map(Some),
        }
    });
    let mut checks = pin!(checks.buffer_unordered(TASKS_AT_ONCE));
    loop {
        match checks.try_next().await {
            Ok(Some(damage)) => done.damaged.extend(damage),
            Ok(None) => return Ok(done),
            // Tables that are known to be broken may not be read to their end.
            Err(error) if done.damaged.iter().any(|damage| damage.task_id.is_none()) => {
                done.damaged.push(Damage { task_id: None, cause: error.message().into() });
                return Ok(done);
            }
            Err(error) => return Err(error),
        }
        done.tasks += 1;
        progress(&done);
    }
}

async fn check_task(store: &dyn Store, TaskRecord { key, head, has_webhooks, .. }: &TaskRecord) -> StoreResult<()> {
    if head.epoch == 0 {
        return Err(StoreError::damaged("its copy was interrupted; run that again"));
    }
    let served = store.load(key, Detail::Whole).await?;
    let mut folded = Snapshot::of(Task::default());
    let mut position = 0;
    while position < served.head.position {
        let entries = read_between(store, key, position, served.head.position).await?;
        position += entries.len() as u64;
        folded = folded.extend(served.head, entries.iter())?;
    }
    if folded != served {
        return Err(StoreError::damaged("its snapshot differs from its log"));
    }
    if folded.task.state() != served.head.state {
        return Err(StoreError::damaged(format!("it is listed as {}, and its log says otherwise", served.head.state)));
    }
    if let Some(store) = store.operable().filter(|_| *has_webhooks) {
        store.webhook_states(key).await?;
    }
    Ok(())
}
