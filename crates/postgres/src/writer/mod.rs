//! The one tokio task that appends, takes work and keeps the lease. Appends that queue up during one statement share
//! the next.

mod change;
mod replica;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicI64, Ordering};
use std::time::Duration;

use change::Job;
pub(crate) use change::ends;
use parking_lot::Mutex;
use replica::Replica;
use tokio::sync::{Notify, mpsc, oneshot};
use tokio_util::sync::CancellationToken;
use triwire_store::{Append, Appended, Histogram, Room, StoreError, StoreResult, Watchers, Work};

use crate::database::Database;

/// The pause before a database that failed is tried again.
pub(crate) const RETRY: Duration = Duration::from_millis(100);

/// How often a replica renews its lease, and looks for work that it was not told of.
pub(crate) fn heartbeat(lease: Duration) -> Duration {
    (lease / 5).min(Duration::from_secs(2))
}

pub(crate) struct WriteQueue {
    commands: mpsc::UnboundedSender<Command>,
    pub(crate) mailbox: Arc<Mailbox>,
    keys: triwire_store::Keyring,
}

enum Command {
    Append(Box<Job>),
    /// The handler with this number starts.
    Begin(u64),
    Drain,
    End(oneshot::Sender<()>),
}

/// What the writer, the listener and the handler tell each other.
#[derive(Default)]
pub(crate) struct Mailbox {
    pub(crate) watchers: Watchers,
    pub(crate) commit_times: Histogram,
    pub(crate) work_may_be_due: Notify,
    /// An append of our own may have been stored without its watchers being told.
    pub(crate) missed_append: Notify,
    /// The writer's latest statement failed. It makes one at each heartbeat.
    pub(crate) is_failing: AtomicBool,
    /// No replica that cannot read packs can use the schema.
    pub(crate) packs: AtomicBool,
    pub(crate) room: Mutex<Option<Room>>,
    /// The number of the latest handler, and the work that was claimed for it.
    work: Mutex<(u64, Vec<Work>)>,
    work_is_claimed: Notify,
    replica: AtomicI64,
}

impl Mailbox {
    /// The id of this replica's lease.
    pub(crate) fn replica(&self) -> i64 {
        self.replica.load(Ordering::SeqCst)
    }

    pub(crate) async fn take_work(&self) -> Vec<Work> {
        loop {
            let work = std::mem::take(&mut self.work.lock().1);
            if !work.is_empty() {
                return work;
            }
            self.work_is_claimed.notified().await;
        }
    }

    /// How many more tasks the handler could run, beside those that it has yet to take.
    fn room(&self) -> usize {
        let untaken = self.work.lock().1.iter().filter(|work| matches!(work, Work::Resume(..))).count();
        self.room.lock().as_ref().map_or(usize::MAX, |room| room()).saturating_sub(untaken)
    }

    fn offer(&self, handler: u64, work: Vec<Work>) {
        let mut offered = self.work.lock();
        if offered.0 == handler && !work.is_empty() {
            offered.1.extend(work);
            self.work_is_claimed.notify_one();
        }
    }
}

impl WriteQueue {
    pub(crate) fn start(db: Database, lease: Duration, stop: &CancellationToken) -> Self {
        let keys = db.keys.clone();
        let (commands, queue) = mpsc::unbounded_channel();
        let mailbox = Arc::new(Mailbox { replica: AtomicI64::new(-1), ..Mailbox::default() });
        tokio::spawn(stop.clone().run_until_cancelled_owned(Replica::new(db, mailbox.clone(), lease).run(queue)));
        Self { commands, mailbox, keys }
    }

    pub(crate) async fn append(&self, append: Append) -> StoreResult<Appended> {
        let (job, answer) = Job::new(append, self.mailbox.packs.load(Ordering::Relaxed), &self.keys);
        self.send(Command::Append(job));
        answer.await.map_err(|_| StoreError::failed("the store's runtime has stopped"))?
    }

    pub(crate) fn begin(&self) {
        let mut work = self.mailbox.work.lock();
        *work = (work.0 + 1, Vec::new());
        self.send(Command::Begin(work.0));
    }

    pub(crate) fn drain(&self) {
        self.send(Command::Drain);
    }

    pub(crate) async fn end(&self) {
        let (done, ended) = oneshot::channel();
        self.send(Command::End(done));
        let _either_way = ended.await;
    }

    fn send(&self, command: Command) {
        let _answer_will_tell = self.commands.send(command);
    }
}
