//! Copying one store into another.

use std::pin::pin;
use std::sync::Arc;

use futures_util::{StreamExt, TryStreamExt};
use serde::Serialize;
use triwire_core::log::Entry;
use triwire_core::{Result, Task, TaskState, TaskStatus};
use triwire_server::store::operator::{Piece, Portable, TaskRecord};
use triwire_server::store::{Activity, Head, Scope, Selection, Store, StoreError, StoreResult, TaskKey};

use super::{Damage, portable, read_between, records};
use crate::{failed, operable, unsupported};

/// With the size of a piece, this bounds the memory that a copy takes.
const TASKS_AT_ONCE: usize = 16;
const PIECE_BYTES: usize = 1 << 20;

/// How far a [`copy`] has come.
#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Copied {
    /// How many tasks the source has.
    pub total: u64,
    /// How many of them were copied.
    pub copied: u64,
    /// How many were there already, as after an interruption.
    pub already_there: u64,
    /// How many signals were waiting for their task.
    pub signals: u64,
    /// The tasks that were left out, since they cannot be read or differ in the destination.
    pub damaged: Vec<Damage>,
}

/// Copies every task with its log, message keys, waits and webhooks, and every signal that came early. A task that the
/// destination has already is left alone, so after an interruption it is simply run again. `progress` hears of each task.
///
/// # Errors
/// If a server is using either store, or one fails. A damaged task stops nothing, and is in the result.
pub async fn copy(from: &dyn Store, to: &dyn Store, mut progress: impl FnMut(&Copied)) -> Result<Copied> {
    let stores = Stores { from, to, writer: portable(to)? };
    let source = portable(from)?;
    for (store, which) in [(from, "source"), (to, "destination")] {
        let now = triwire_core::Timestamp::now().unix_millis();
        let replicas = operable(store)?.replicas().await.map_err(failed)?;
        if replicas.iter().any(|replica| !replica.is_this && replica.expires > now) {
            return Err(unsupported(format!(
                "a server is using the {which}; stop it, or wait until its lease has run out"
            )));
        }
    }

    let marker = marker();
    if from.find(TaskKey::UNFINISHED_COPY).await.map_err(failed)?.is_some() {
        return Err(unsupported("the source is itself an unfinished copy"));
    }
    stores.writer.restore(marker.clone()).await.map_err(failed)?;

    let total = from.count().await.map_err(failed)?.into_iter().map(|(_, count)| count).sum();
    let mut done = Copied { total, ..Copied::default() };
    let copies = records(source).map(|record| async {
        let record = Arc::new(record?);
        Result::Ok((record.key.clone(), stores.copy_task(record).await))
    });
    let mut copies = pin!(copies.buffer_unordered(TASKS_AT_ONCE));
    while let Some((key, copied)) = copies.try_next().await? {
        match copied {
            Ok(true) => done.copied += 1,
            Ok(false) => done.already_there += 1,
            Err(error) => done.damaged.push(Damage::of(&key, error)?),
        }
        progress(&done);
    }
    match stores.copy_signals(source, &mut done.signals).await {
        Err(StoreError::Damaged(cause)) => {
            let cause = format!("an early signal cannot be read, and so some were not copied: {cause}");
            done.damaged.push(Damage { task_id: None, cause });
        }
        copied => copied.map_err(failed)?,
    }
    stores.writer.flush().await.map_err(failed)?;
    to.delete(std::slice::from_ref(&marker.record.key)).await.map_err(failed)?;
    Ok(done)
}

/// A task that is never whole, by which a check and a server know that others are missing.
fn marker() -> Piece {
    let status = TaskStatus::new(TaskState::Submitted);
    let created = Entry::Created(Arc::new(Task::default().with_id(TaskKey::UNFINISHED_COPY).with_status(status)));
    let record = TaskRecord {
        key: TaskKey::new(Scope::new("", TaskKey::UNFINISHED_COPY), TaskKey::UNFINISHED_COPY),
        number: 0,
        context_id: String::new(),
        head: Head::new(1, TaskState::Submitted, 0, created.size(), Activity::Idle),
        time: 0,
        messages: Vec::new(),
        has_webhooks: false,
    };
    Piece { record: Arc::new(record), after: 0, entries: vec![created], is_last: false, wait: None }
}

struct Stores<'a> {
    from: &'a dyn Store,
    to: &'a dyn Store,
    writer: &'a dyn Portable,
}

impl Stores<'_> {
    /// False if the destination has it whole, or has taken it further.
    async fn copy_task(&self, record: Arc<TaskRecord>) -> StoreResult<bool> {
        match self.to.select(&record.key, Selection::STATUS).await {
            Ok(there) if there.head.epoch > 0 => {
                self.check_agreement(&record, there.head).await?;
                if there.head.version() >= record.head.version() {
                    return Ok(false);
                }
            }
            Ok(_) | Err(StoreError::NotFound | StoreError::Damaged(_)) => {}
            Err(error) => return Err(error),
        }
        let restored = self.restore(&record).await;
        if matches!(restored, Err(StoreError::Damaged(_))) {
            self.to.delete(std::slice::from_ref(&record.key)).await?;
        }
        restored.map(|()| true)
    }

    /// One log may go on from the other, as when a server has run since. If they part, neither may replace the other.
    async fn check_agreement(&self, TaskRecord { key, head, .. }: &TaskRecord, there: Head) -> StoreResult<()> {
        let end = head.position.min(there.position);
        let mut position = if there == *head { end.saturating_sub(1) } else { 0 };
        while position < end {
            let ours = read_between(self.from, key, position, end).await?;
            let theirs = read_between(self.to, key, position, end).await?;
            if ours.iter().zip(&theirs).any(|(one, other)| one != other) {
                return Err(StoreError::damaged(
                    "it has gone another way in the destination, and was left as it is there",
                ));
            }
            position += ours.len().min(theirs.len()) as u64;
        }
        Ok(())
    }

    async fn restore(&self, record: &Arc<TaskRecord>) -> StoreResult<()> {
        let end = record.head.position;
        let mut piece = Piece { record: record.clone(), after: 0, entries: Vec::new(), is_last: false, wait: None };
        let mut position = 0;
        let mut bytes = 0;
        while position < end {
            for entry in read_between(self.from, &record.key, position, end).await? {
                if let Entry::Waiting(wait) = &entry {
                    piece.wait = Some(wait.clone());
                }
                position += 1;
                bytes += entry.size();
                piece.entries.push(entry);
            }
            // Webhooks need the task to be there, and must be there before it counts as whole.
            let more_follows = if position < end { bytes >= PIECE_BYTES } else { record.has_webhooks };
            if more_follows {
                let entries = std::mem::take(&mut piece.entries);
                self.writer.restore(Piece { entries, ..piece.clone() }).await?;
                piece.after = position;
                bytes = 0;
            }
        }
        if let Some(from) = self.from.operable().filter(|_| record.has_webhooks) {
            for webhook in from.webhook_states(&record.key).await? {
                self.writer.restore_webhook(record, webhook).await?;
            }
        }
        self.writer.restore(Piece { is_last: true, ..piece }).await
    }

    async fn copy_signals(&self, source: &dyn Portable, count: &mut u64) -> StoreResult<()> {
        let mut after = Vec::new();
        loop {
            let signals = source.kept_signals(after).await?;
            let Some(last) = signals.last() else { return Ok(()) };
            after = last.place.clone();
            for signal in signals {
                self.writer.restore_signal(signal).await?;
                *count += 1;
            }
        }
    }
}
