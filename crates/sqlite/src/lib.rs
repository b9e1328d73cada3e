#![doc = include_str!("../README.md")]

mod chores;
mod file;
mod format;
mod operator;
mod portable;
mod read;
mod row;
mod write;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use chores::{Chore, Chores};
use read::Readers;
use row::Stored;
use triwire_core::log::{Entry, Position};
use triwire_core::{Error, ErrorKind, Result, TaskPushNotificationConfig, TaskState};
use triwire_store::operator::{Operable, Portable};
use triwire_store::rows::{Mark, Row};
use triwire_store::{
    Append, Appended, Delivery, Detail, Head, Histogram, Keyring, Page, Query, Scope, Selection, Snapshot, Store,
    StoreError, StoreResult, TaskKey, Watch, Webhook, Work, async_trait,
};
use write::WriteQueue;

/// Keeps tasks in one file, for one server at a time. The file must be on a local disk.
#[derive(Debug)]
pub struct SqliteStore {
    path: PathBuf,
    readers: Arc<Readers>,
    /// Stops before the writer, which it uses.
    chores: Chores,
    writer: WriteQueue,
    /// No build that cannot read packs can open the file.
    packs: AtomicBool,
    keys: Keyring,
}

impl SqliteStore {
    /// The version of the file's format that this build writes. It opens every earlier one.
    pub const FORMAT: u32 = format::FORMAT;

    /// Opens the store at this path, or makes it. A file that is not ours, is from a newer Triwire, or is in use by
    /// another server is refused, and left as it was. An older file gains what it needs, and the release that wrote it
    /// can still open it until [`SqliteStore::upgrade`].
    pub async fn open(path: impl AsRef<Path>) -> Result<Self> {
        Self::open_encrypted(path, Keyring::default()).await
    }

    /// The same, for a store that encrypts what it writes from now on.
    ///
    /// # Errors
    /// Also if it needs a key that is not among these, or an older release can still open it. It is then left as it was.
    pub async fn open_encrypted(path: impl AsRef<Path>, keys: Keyring) -> Result<Self> {
        let path = path.as_ref().to_owned();
        let what = format!("cannot open the task store {}", path.display());
        blocking(what, move || {
            // An absolute path, so that SQLite never reads it as one of its special names.
            let path = std::path::absolute(path)?;
            let (db, lock) = file::open(&path)?;
            let packs = format::oldest(&db)? >= format::PACKS;
            if !packs {
                tracing::info!(
                    "older releases can still open this store; upgrade it to keep streamed text in less space"
                );
            }
            format::adopt_keys(&db, &keys)?;
            let writer = WriteQueue::start(db, lock, keys.clone())?;
            let chores = Chores::start(path.clone(), writer.jobs().clone(), keys.clone())?;
            Ok(Self { readers: Readers::new(path.clone()), chores, writer, packs: packs.into(), keys, path })
        })
        .await
    }

    /// Lets the store use all of [`SqliteStore::FORMAT`], after which no release of an older format opens the file.
    /// That cannot be undone, so [back it up](SqliteStore::back_up) first. A file that this build made needs no upgrade.
    pub async fn upgrade(&self) -> Result<()> {
        let upgraded = self.writer.jobs().write(|transaction| transaction.upgrade().map(Ok)).await;
        upgraded.map_err(|cause| Error::caused_by(ErrorKind::Setup, "cannot upgrade the task store", &cause))?;
        self.packs.store(true, Ordering::Relaxed);
        Ok(())
    }

    /// Writes a copy of the store as it stands to a new file, while it stays in use.
    pub async fn back_up(&self, to: impl AsRef<Path>) -> Result<()> {
        let from = self.path.clone();
        let to = to.as_ref().to_owned();
        blocking(format!("cannot back up to {}", to.display()), move || {
            let copy = file::private().create_new(true).open(&to)?;
            // A failed copy is removed, since it would open as an empty store.
            file::copy_into(&from, &to, copy).inspect_err(|_| {
                let _copy_failed_first = std::fs::remove_file(&to);
            })
        })
        .await
    }
}

async fn blocking<T: Send + 'static>(
    what: String,
    work: impl FnOnce() -> Result<T, Box<dyn std::error::Error + Send + Sync>> + Send + 'static,
) -> Result<T> {
    let done = tokio::task::spawn_blocking(work).await.unwrap_or_else(|panic| Err(panic.into()));
    done.map_err(|cause| Error::caused_by(ErrorKind::Setup, what, &*cause).with_source(cause))
}

/// The writer closes last, since only it can fold the write-ahead log into the file.
impl Drop for SqliteStore {
    fn drop(&mut self) {
        self.readers.close();
    }
}

#[async_trait]
impl Store for SqliteStore {
    fn is_durable(&self) -> bool {
        true
    }

    fn keeps_clean_ups(&self) -> bool {
        true
    }

    fn takes_mail(&self) -> bool {
        true
    }

    async fn find(&self, id: &str) -> StoreResult<Option<TaskKey>> {
        let id = id.to_owned();
        self.readers.read(move |db| row::find_key(db, &id).map(Ok)).await
    }

    fn begin(&self) {
        self.writer.begin();
    }

    /// Whoever still holds the store keeps it open, so this leaves the file fit to be copied alone.
    async fn end(&self) {
        self.writer.fold_wal().await;
    }

    async fn append(&self, append: Append) -> StoreResult<Appended> {
        // Encoded here, so that the one thread that writes does as little as it can.
        let rows = Row::of(&append.entries, self.packs.load(Ordering::Relaxed), &self.keys);
        let writing = self.writer.jobs().write(move |transaction| {
            let appended = transaction.append(&append, &rows)?;
            let has_grown = matches!(appended, Ok(Appended::Stored(head)) if Mark::may_be_stale(&append, head));
            Ok(appended.map(|appended| (appended, has_grown.then_some(append.key))))
        });
        let (appended, grown) = writing.await?;
        if let Some(key) = grown {
            self.chores.ask(Chore::Compact(key));
        }
        Ok(appended)
    }

    async fn read(&self, key: &TaskKey, after: Position) -> StoreResult<Vec<Entry>> {
        let keys = self.keys.clone();
        self.readers.of_task(key, move |db, task| read::task::entries(db, task, after, &keys)).await
    }

    async fn load(&self, key: &TaskKey, detail: Detail) -> StoreResult<Snapshot> {
        self.select(key, detail.into()).await
    }

    async fn select(&self, key: &TaskKey, selection: Selection) -> StoreResult<Snapshot> {
        let wanted = key.clone();
        let keys = self.keys.clone();
        let reading = self.readers.weighed(move |db, most_bytes| {
            let Some(task) = Stored::find(db, &wanted)? else { return Ok(Err(StoreError::NotFound)) };
            let mark = read::task::mark(db, task)?;
            if mark.cost(task.head, selection) > most_bytes {
                return Ok(Ok(None));
            }
            Ok(read::task::snapshot(db, task, mark, selection, &keys)?.map(|snapshot| Some((snapshot, mark))))
        });
        let (snapshot, mark) = reading.await?;
        if mark.is_stale(snapshot.head) {
            self.chores.ask(Chore::Compact(key.clone()));
        }
        Ok(snapshot)
    }

    async fn list(&self, scope: &Scope, query: &Query) -> StoreResult<Page> {
        let whose = scope.clone();
        let wanted = query.clone();
        let keys = self.keys.clone();
        let reading = self.readers.weighed(move |db, most_bytes| {
            let found = read::list::find(db, &whose, &wanted)?;
            if found.cost > most_bytes {
                return Ok(Ok(None));
            }
            Ok(found.read(db, &wanted, &keys)?.map(|page| Some((page, found))))
        });
        let (page, found) = reading.await?;
        for (place, ..) in found.tasks.iter().filter(|(_, task, mark)| mark.is_stale(task.head)) {
            self.chores.ask(Chore::Compact(TaskKey::new(scope.clone(), &place.id)));
        }
        if let Some(context) = query.context_id.as_ref().filter(|_| found.lacks_index) {
            self.chores.ask(Chore::IndexContext(scope.clone(), context.clone()));
        }
        Ok(page)
    }

    fn watch(&self, key: &TaskKey) -> Watch {
        self.writer.mailbox.watchers.watch(&key.id)
    }

    async fn put_webhook(&self, key: &TaskKey, webhook: Webhook, limit: usize) -> StoreResult<()> {
        let key = key.clone();
        self.writer.jobs().write(move |transaction| transaction.put_webhook(&key, &webhook, limit)).await
    }

    async fn webhooks(&self, key: &TaskKey) -> StoreResult<Vec<TaskPushNotificationConfig>> {
        Ok(self.webhook_states(key).await?.into_iter().map(|state| state.webhook.config).collect())
    }

    async fn delete_webhook(&self, key: &TaskKey, id: &str) -> StoreResult<()> {
        let key = key.clone();
        let id = id.to_owned();
        self.writer.jobs().write(move |transaction| transaction.delete_webhook(&key, &id)).await
    }

    async fn claim(&self) -> StoreResult<Vec<Work>> {
        Ok(self.writer.claim().await)
    }

    /// A cursor that a power cut takes back only repeats a notification.
    async fn advance_delivery(&self, delivery: &Delivery) -> StoreResult<Option<Webhook>> {
        let delivery = delivery.clone();
        self.writer.jobs().write_unsynced(move |transaction| transaction.advance(&delivery).map(Ok)).await
    }

    async fn signal(&self, key: &str, signal: Entry, keep: Duration) -> StoreResult<usize> {
        let key = key.to_owned();
        self.writer.jobs().write(move |transaction| transaction.signal(&key, &signal, keep).map(Ok)).await
    }

    async fn idle_tasks(&self, states: &[TaskState], before: i64, limit: usize) -> StoreResult<Vec<(TaskKey, Head)>> {
        let states = states.to_vec();
        self.readers.read(move |db| read::idle(db, &states, before, limit).map(Ok)).await
    }

    async fn delete(&self, keys: &[TaskKey]) -> StoreResult<usize> {
        let mut left = keys.to_vec();
        let mut deleted = 0;
        // In several commits, so that other writes go between.
        while !left.is_empty() {
            let (some, rest) =
                self.writer.jobs().write(move |transaction| transaction.delete_some(left).map(Ok)).await?;
            deleted += some;
            left = rest;
        }
        Ok(deleted)
    }

    async fn count(&self) -> StoreResult<Vec<(TaskState, u64)>> {
        self.readers.read(|db| read::count(db).map(Ok)).await
    }

    fn operable(&self) -> Option<&dyn Operable> {
        Some(self)
    }

    fn portable(&self) -> Option<&dyn Portable> {
        Some(self)
    }

    fn is_writable(&self) -> bool {
        !self.writer.mailbox.is_failing.load(Ordering::Relaxed)
    }

    fn commit_times(&self) -> Option<&Histogram> {
        Some(&self.writer.mailbox.commit_times)
    }
}
