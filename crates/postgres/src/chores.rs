//! The tokio task that makes snapshots and indexes large contexts. Reads are right without either, only slower, so a
//! chore that is lost or fails is left until a later read asks for it again.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;
use triwire_store::rows::{Compacted, Compaction};
use triwire_store::{Head, StoreError, StoreResult, TaskKey};

use crate::database::{Database, Parameter};
use crate::read::task::fetch;
use crate::writer::Mailbox;
use crate::{row, schema};

const MOST_WAITING: usize = 4096;

pub(crate) enum Chore {
    /// Gives a task a new snapshot if it needs one.
    Compact(TaskKey),
    /// Indexes the context with this digest.
    IndexContext(Vec<u8>),
}

#[derive(Clone)]
pub(crate) struct Chores(mpsc::Sender<Chore>);

impl Chores {
    pub(crate) fn start(db: Database, mailbox: Arc<Mailbox>, stop: &CancellationToken) -> Self {
        let (queue, mut waiting) = mpsc::channel(MOST_WAITING);
        tokio::spawn(stop.clone().run_until_cancelled_owned(async move {
            while let Some(chore) = waiting.recv().await {
                let done = match chore {
                    Chore::Compact(key) => compact(&db, &mailbox, &key).await,
                    Chore::IndexContext(key) => db.one("SELECT $schema.index_context($1)", &[&key]).await.map(drop),
                };
                if let Err(cause) = done {
                    tracing::debug!(%cause, "a snapshot or an index was not made");
                }
            }
        }));
        Self(queue)
    }

    pub(crate) fn ask(&self, chore: Chore) {
        let _a_later_read_asks_again = self.0.try_send(chore);
    }
}

async fn compact(db: &Database, mailbox: &Mailbox, key: &TaskKey) -> StoreResult<()> {
    let sql = "SELECT $schema.head_of(t), mark, version FROM $schema.triwire_format, $schema.tasks t
               LEFT JOIN $schema.snapshots ON task = number WHERE id = $1";
    let found = db.one(sql, &[&key.id.as_bytes()]).await?;
    // This is also how a replica learns that another has upgraded the schema.
    let packs = row::get::<i32>(&found, 2)? >= schema::PACKS;
    mailbox.packs.store(packs, Ordering::Relaxed);
    let head = row::head(&found)?.ok_or(StoreError::NotFound)?;
    let mark = row::mark(&found, 1)?;
    if !mark.is_stale(head) {
        return Ok(());
    }
    let (compacted, extends) = match read(db, key, head, true, packs).await {
        // The damage may be in the snapshot alone.
        Err(StoreError::Damaged(_)) => (read(db, key, head, false, packs).await?, false),
        read => (read?, true),
    };
    let Some(Compacted { mark: new_mark, summary, notes, artifacts, new_history, packs, .. }) = compacted else {
        return Ok(());
    };
    let seen = row::bigint(mark.position);
    let new_mark = new_mark.numbers().to_vec();
    let history = Vec::from_iter(new_history.into_iter().map(row::bigint));
    let firsts = Vec::from_iter(packs.iter().map(|pack| row::bigint(pack.first)));
    let lasts = Vec::from_iter(packs.iter().map(|pack| row::bigint(pack.last)));
    let packs = Vec::from_iter(packs.into_iter().map(|pack| pack.json));
    let id = key.id.as_bytes();
    let parameters: [&dyn Parameter; 11] =
        [&id, &seen, &extends, &new_mark, &history, &summary, &notes, &artifacts, &firsts, &lasts, &packs];
    db.one("SELECT $schema.compact($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11)", &parameters).await.map(drop)
}

/// `None` if the log has grown since `seen` so that a compaction needs other rows than were fetched.
async fn read(db: &Database, key: &TaskKey, seen: Head, saved: bool, packs: bool) -> StoreResult<Option<Compacted>> {
    let selection = Compaction::selection(seen);
    let task = fetch(db, key, selection, saved, usize::MAX).await?;
    let head = task.head()?;
    if Compaction::selection(head) != selection {
        return Ok(None);
    }
    let keys = db.keys.clone();
    let compacting = tokio::task::spawn_blocking(move || {
        let mut compaction = Compaction::new(head, task.saved()?, packs, &keys)?;
        task.rows()?.try_for_each(|(end, json)| compaction.add(end, json))?;
        Ok(Some(compaction.finish()))
    });
    compacting.await.map_err(StoreError::failed)?
}
