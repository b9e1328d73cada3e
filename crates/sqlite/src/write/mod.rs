//! The one thread that writes. Whatever has queued up while it synced one commit goes into the next.

mod copies;
mod derived;
mod log;
mod timers;
mod transaction;
mod wal;
mod webhooks;

use std::fs::File;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};
use std::thread::JoinHandle;
use std::time::Duration;

use parking_lot::Mutex;
use rusqlite::Connection;
use tokio::sync::{Notify, oneshot};
pub(crate) use transaction::Transaction;
use triwire_core::Timestamp;
use triwire_store::{Histogram, Keyring, StoreError, StoreResult, Watchers, Work};
use wal::Wal;

use crate::row::Result;

/// Bounds how long the first job of a commit waits for the last.
const MOST_JOBS: usize = 1024;
/// The wall clock may jump, so a far deadline is looked at again this often.
const LONGEST_SLEEP_MS: i64 = 10_000;
const RETRY_MS: i64 = 500;

#[derive(Debug)]
pub(crate) struct WriteQueue {
    jobs: Option<Jobs>,
    thread: Option<JoinHandle<()>>,
    pub(crate) mailbox: Arc<Mailbox>,
}

/// Where changes are handed to the writing thread, which runs until each of these is dropped.
#[derive(Clone, Debug)]
pub(crate) struct Jobs(mpsc::Sender<Box<dyn Job>>);

/// What the writing thread leaves for the store's callers after each commit.
#[derive(Debug, Default)]
pub(crate) struct Mailbox {
    pub(crate) watchers: Watchers,
    pub(crate) commit_times: Histogram,
    /// A commit has failed, and no probe has succeeded since.
    pub(crate) is_failing: AtomicBool,
    work: Mutex<Vec<Work>>,
    work_is_due: Notify,
    /// A handler has begun, and has yet to be offered what the last one left.
    begun: AtomicBool,
    /// Those who wait for the write-ahead log to be folded into the file.
    awaiting_fold: Mutex<Vec<oneshot::Sender<()>>>,
    /// Those who wait for the files to hold nothing of what was deleted.
    awaiting_purge: Mutex<Vec<oneshot::Sender<Committed>>>,
}

/// How a commit ended. Each of its jobs gets the same error.
type Committed = std::result::Result<(), Arc<rusqlite::Error>>;

trait Job: Send {
    fn run(&mut self, transaction: &mut Transaction) -> Result<()>;
    fn finish(self: Box<Self>, committed: &Committed);
    fn needs_sync(&self) -> bool;
}

struct PendingChange<F, T> {
    change: Option<F>,
    answer: Option<StoreResult<T>>,
    reply: oneshot::Sender<StoreResult<T>>,
    needs_sync: bool,
}

impl<F: FnOnce(&mut Transaction) -> Result<StoreResult<T>> + Send, T: Send> Job for PendingChange<F, T> {
    fn run(&mut self, transaction: &mut Transaction) -> Result<()> {
        self.answer = self.change.take().map(|change| change(transaction)).transpose()?;
        Ok(())
    }

    fn finish(self: Box<Self>, committed: &Committed) {
        let Self { answer, reply, .. } = *self;
        let answer = match committed {
            Ok(()) => answer,
            Err(error) => Some(Err(StoreError::failed(error.clone()))),
        };
        if let Some(answer) = answer {
            let _caller_may_have_left = reply.send(answer);
        }
    }

    fn needs_sync(&self) -> bool {
        self.needs_sync
    }
}

impl Jobs {
    /// Makes a change, and answers once it is on the disk. A change that refuses must do so before it writes.
    pub(crate) async fn write<T: Send + 'static>(
        &self,
        change: impl FnOnce(&mut Transaction) -> Result<StoreResult<T>> + Send + 'static,
    ) -> StoreResult<T> {
        self.submit(true, change).await.map_err(stopped)?
    }

    /// The same for a change that a power cut may take back.
    pub(crate) async fn write_unsynced<T: Send + 'static>(
        &self,
        change: impl FnOnce(&mut Transaction) -> Result<StoreResult<T>> + Send + 'static,
    ) -> StoreResult<T> {
        self.submit(false, change).await.map_err(stopped)?
    }

    /// [`Jobs::write_unsynced`], from outside a runtime.
    pub(crate) fn write_blocking<T: Send + 'static>(
        &self,
        change: impl FnOnce(&mut Transaction) -> Result<StoreResult<T>> + Send + 'static,
    ) -> StoreResult<T> {
        self.submit(false, change).blocking_recv().map_err(stopped)?
    }

    /// Wakes the thread with an empty change.
    fn wake(&self) {
        let _nothing_to_wait_for = self.submit(false, |_| Ok(Ok(())));
    }

    fn submit<T: Send + 'static>(
        &self,
        needs_sync: bool,
        change: impl FnOnce(&mut Transaction) -> Result<StoreResult<T>> + Send + 'static,
    ) -> oneshot::Receiver<StoreResult<T>> {
        let (reply, answer) = oneshot::channel();
        let job = Box::new(PendingChange { change: Some(change), answer: None, reply, needs_sync });
        let _answer_will_tell = self.0.send(job);
        answer
    }
}

fn stopped(_: oneshot::error::RecvError) -> StoreError {
    StoreError::failed("the thread that writes has stopped")
}

impl WriteQueue {
    pub(crate) fn start(db: Connection, lock: File, keys: Keyring) -> std::io::Result<Self> {
        let (jobs, queue) = mpsc::channel();
        let mailbox = Arc::<Mailbox>::default();
        let wal = Wal::of(&db).map_err(std::io::Error::other)?;
        let mut thread = Thread {
            db,
            keys,
            wal,
            mailbox: mailbox.clone(),
            next_due: None,
            probe_at: None,
            syncs: true,
            _lock: lock,
        };
        let thread = std::thread::Builder::new().name("triwire-sqlite".into()).spawn(move || thread.run(&queue))?;
        Ok(Self { jobs: Some(Jobs(jobs)), thread: Some(thread), mailbox })
    }

    pub(crate) fn jobs(&self) -> &Jobs {
        self.jobs.as_ref().expect("only a drop takes it")
    }

    pub(crate) fn begin(&self) {
        self.mailbox.work.lock().clear();
        self.mailbox.begun.store(true, Ordering::SeqCst);
        self.jobs().wake();
    }

    pub(crate) async fn claim(&self) -> Vec<Work> {
        loop {
            let work = std::mem::take(&mut *self.mailbox.work.lock());
            if !work.is_empty() {
                return work;
            }
            self.mailbox.work_is_due.notified().await;
        }
    }

    /// Folds the write-ahead log into the file.
    pub(crate) async fn fold_wal(&self) {
        let (done, folded) = oneshot::channel();
        self.mailbox.awaiting_fold.lock().push(done);
        self.jobs().wake();
        let _answered_by_its_drop = folded.await;
    }

    /// Writes the file anew, and empties the write-ahead log. Other writes wait meanwhile.
    pub(crate) async fn purge(&self) -> StoreResult<()> {
        let (done, purged) = oneshot::channel();
        self.mailbox.awaiting_purge.lock().push(done);
        self.jobs().wake();
        purged.await.map_err(stopped)?.map_err(StoreError::failed)
    }
}

/// Waits for the last commit, and for the write-ahead log to be folded into the file.
impl Drop for WriteQueue {
    fn drop(&mut self) {
        self.jobs = None;
        let _already_reported = self.thread.take().map(JoinHandle::join);
    }
}

struct Thread {
    db: Connection,
    keys: Keyring,
    wal: Wal,
    mailbox: Arc<Mailbox>,
    next_due: Option<i64>,
    /// When to try whether the disk takes writes again.
    probe_at: Option<i64>,
    syncs: bool,
    _lock: File,
}

impl Thread {
    fn run(&mut self, queue: &mpsc::Receiver<Box<dyn Job>>) {
        loop {
            let next = self.next_due.into_iter().chain(self.probe_at).min();
            let first = match next.map(|due| due.saturating_sub(now()).clamp(0, LONGEST_SLEEP_MS)) {
                Some(wait) => queue.recv_timeout(Duration::from_millis(wait.cast_unsigned())),
                None => queue.recv().map_err(Into::into),
            };
            if matches!(first, Err(mpsc::RecvTimeoutError::Disconnected)) {
                return;
            }
            // On a busy core, the thread that woke this one has more to queue.
            std::thread::yield_now();
            let mut jobs: Vec<Box<dyn Job>> = first.into_iter().chain(queue.try_iter()).take(MOST_JOBS).collect();
            let begun = self.mailbox.begun.swap(false, Ordering::SeqCst);
            let committed = self.commit(&mut jobs, begun).map_err(Arc::new);
            if let Err(error) = &committed {
                tracing::debug!(%error, "a commit failed");
                let _may_have_happened_already = self.db.execute_batch("ROLLBACK");
                self.mailbox.begun.fetch_or(begun, Ordering::SeqCst);
                self.next_due = Some(now() + RETRY_MS);
                self.probe_at = self.probe_at.or(self.next_due);
                self.mailbox.is_failing.store(true, Ordering::Relaxed);
            }
            for job in jobs {
                job.finish(&committed);
            }
            self.tend_file();
        }
    }

    /// What is done between commits.
    fn tend_file(&mut self) {
        let awaiting_purge = std::mem::take(&mut *self.mailbox.awaiting_purge.lock());
        if !awaiting_purge.is_empty() {
            let purged = self.wal.purge(&self.db).map_err(Arc::new);
            for done in awaiting_purge {
                let _caller_may_have_left = done.send(purged.clone());
            }
        }
        let awaiting_fold = std::mem::take(&mut *self.mailbox.awaiting_fold.lock());
        if awaiting_fold.is_empty() {
            self.wal.fold_if_long(&self.db);
        } else {
            self.wal.fold(&self.db);
        }
        if self.probe_at.is_some_and(|at| at <= now()) {
            let is_failing = self.probe().is_err();
            self.probe_at = is_failing.then(|| now() + RETRY_MS);
            self.mailbox.is_failing.store(is_failing, Ordering::Relaxed);
        }
    }

    /// Writes enough to fail on a disk that is all but full. An unready server gets no calls that would show it.
    fn probe(&mut self) -> Result<()> {
        let transaction = self.db.transaction()?;
        transaction.execute_batch("INSERT INTO probe VALUES (zeroblob(256 * 1024)); DELETE FROM probe")?;
        transaction.commit()
    }

    fn commit(&mut self, jobs: &mut [Box<dyn Job>], begun: bool) -> Result<()> {
        let syncs = jobs.iter().any(|job| job.needs_sync());
        if syncs != self.syncs {
            self.db.pragma_update(None, "synchronous", if syncs { "FULL" } else { "NORMAL" })?;
            self.syncs = syncs;
        }
        let began = std::time::Instant::now();
        let mut transaction = Transaction::begin(&self.db, &self.keys, self.next_due)?;
        if begun {
            transaction.offer_all_again()?;
        }
        jobs.iter_mut().try_for_each(|job| job.run(&mut transaction))?;
        transaction.offer_due()?;
        self.next_due = transaction.commit(&self.mailbox)?;
        self.mailbox.commit_times.record(began.elapsed());
        Ok(())
    }
}

fn now() -> i64 {
    Timestamp::now().unix_millis()
}
