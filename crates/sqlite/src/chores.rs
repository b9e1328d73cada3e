//! The thread that makes snapshots and indexes large contexts. Reads are right without either, only slower, so a chore
//! that is lost or fails is left until a later read asks for it again.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::thread::JoinHandle;

use rusqlite::Connection;
use triwire_store::{Keyring, Scope, StoreError, StoreResult, TaskKey};

use crate::read::task;
use crate::row::{Result, Stored};
use crate::write::Jobs;
use crate::{file, format};

const MOST_WAITING: usize = 4096;

#[derive(Debug)]
pub(crate) enum Chore {
    /// Gives a task a new snapshot if it needs one.
    Compact(TaskKey),
    IndexContext(Scope, String),
    Stop,
}

#[derive(Debug)]
pub(crate) struct Chores {
    queue: SyncSender<Chore>,
    stopping: Arc<AtomicBool>,
    thread: Option<JoinHandle<()>>,
}

impl Chores {
    pub(crate) fn start(path: PathBuf, jobs: Jobs, keys: Keyring) -> std::io::Result<Self> {
        let (queue, waiting) = mpsc::sync_channel(MOST_WAITING);
        let stopping = Arc::<AtomicBool>::default();
        let mut thread = Thread { path, db: None, jobs, keys, stopping: stopping.clone() };
        let thread = std::thread::Builder::new().name("triwire-chores".into()).spawn(move || thread.run(&waiting))?;
        Ok(Self { queue, stopping, thread: Some(thread) })
    }

    pub(crate) fn ask(&self, chore: Chore) {
        let _a_later_read_asks_again = self.queue.try_send(chore);
    }
}

/// Waits for the chore in hand, and drops the others.
impl Drop for Chores {
    fn drop(&mut self) {
        self.stopping.store(true, Ordering::SeqCst);
        self.ask(Chore::Stop);
        let _already_reported = self.thread.take().map(JoinHandle::join);
    }
}

struct Thread {
    path: PathBuf,
    /// Opened when it is first needed.
    db: Option<Connection>,
    jobs: Jobs,
    keys: Keyring,
    stopping: Arc<AtomicBool>,
}

impl Thread {
    fn run(&mut self, waiting: &Receiver<Chore>) {
        for chore in waiting {
            let done = match chore {
                Chore::Stop => return,
                _ if self.stopping.load(Ordering::SeqCst) => return,
                Chore::Compact(key) => self.compact(key).unwrap_or_else(|error| Err(StoreError::failed(error))),
                Chore::IndexContext(scope, context) => {
                    self.jobs.write_blocking(move |transaction| transaction.index_context(&scope, &context).map(Ok))
                }
            };
            if let Err(cause) = done {
                tracing::debug!(%cause, "a snapshot or an index was not made");
            }
        }
    }

    fn compact(&mut self, key: TaskKey) -> Result<StoreResult<()>> {
        let db = self.db.take().map_or_else(|| file::open_reader(&self.path), Ok)?;
        let db = self.db.insert(db).transaction()?;
        let Some(task) = Stored::find(&db, &key)? else { return Ok(Ok(())) };
        let mark = task::mark(&db, task)?;
        if !mark.is_stale(task.head) {
            return Ok(Ok(()));
        }
        let compacted = task::compact(&db, task, mark, format::oldest(&db)? >= format::PACKS, &self.keys)?;
        drop(db);
        Ok(compacted.and_then(|(compacted, history)| {
            self.jobs.write_blocking(move |transaction| transaction.compact(&key, &compacted, &history).map(Ok))
        }))
    }
}
