//! This process as the database knows it: a lease, and numbered statements under it, one at a time.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use tokio::sync::mpsc;
use tokio::time::{Instant, sleep_until};
use tokio_postgres::Row;
use triwire_store::{Delivery, Work};

use super::change::{Batch, Job};
use super::{Command, Mailbox, RETRY, heartbeat};
use crate::database::{Database, Failure, Parameter};
use crate::{row, schema};

/// These bound how long the first append of a statement waits for the last, and the locks that it takes.
const MOST_JOBS: usize = 128;
const MOST_BYTES: usize = 4 << 20;
/// A renewal fits on a full disk, so it is no sign of room. The store counts as failing this long after the last refusal.
const FULL_DISK_PAUSE: Duration = Duration::from_secs(30);

/// Which work the replica claims.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Claims {
    Nothing,
    Deliveries,
    Everything,
}

pub(super) struct Replica {
    db: Database,
    mailbox: Arc<Mailbox>,
    lease: Duration,
    id: Option<i64>,
    /// The number of the latest statement. It marks what that statement takes, so no two replicas share one.
    /// The schema, whose names are part of its format, calls it `turn`.
    statement: i64,
    /// The latest statement's answer never came.
    in_doubt: bool,
    /// The lease is to be given up, with all that it holds.
    leaving: bool,
    handler: u64,
    claims: Claims,
    renew_at: Instant,
    claim_at: Instant,
    full_until: Instant,
}

impl Replica {
    pub(super) fn new(db: Database, mailbox: Arc<Mailbox>, lease: Duration) -> Self {
        let now = Instant::now();
        Self {
            db,
            mailbox,
            lease,
            id: None,
            statement: fastrand::i64(1..1 << 62),
            in_doubt: false,
            leaving: false,
            handler: 0,
            claims: Claims::Nothing,
            renew_at: now,
            claim_at: now,
            full_until: now,
        }
    }

    pub(super) async fn run(mut self, mut commands: mpsc::UnboundedReceiver<Command>) {
        let mut jobs = VecDeque::new();
        loop {
            let mut first = None;
            if jobs.is_empty() {
                tokio::select! {
                    biased;
                    Some(command) = commands.recv() => first = Some(command),
                    () = self.mailbox.work_may_be_due.notified() => self.claim_at = Instant::now(),
                    () = sleep_until(self.renew_at.min(self.claim_at)) => {}
                }
            }
            while let Some(command) = first.take().or_else(|| commands.try_recv().ok()) {
                self.handle(command, &mut jobs).await;
            }
            let stepped = self.step(&mut jobs).await;
            if matches!(stepped, Err(Failure::DiskFull)) {
                self.full_until = Instant::now() + FULL_DISK_PAUSE;
            }
            self.mailbox.is_failing.store(stepped.is_err() || Instant::now() < self.full_until, Ordering::Relaxed);
            if let Err(failure) = stepped {
                tracing::debug!(%failure, "a statement failed");
                self.renew_at = Instant::now() + RETRY;
                self.claim_at = self.renew_at;
                for job in jobs.drain(..) {
                    job.answer(Err(failure.clone().into()));
                }
            }
        }
    }

    async fn handle(&mut self, command: Command, jobs: &mut VecDeque<Box<Job>>) {
        match command {
            Command::Append(job) => jobs.push_back(job),
            Command::Begin(handler) => {
                self.handler = handler;
                self.claims = Claims::Everything;
                self.leaving = true;
                self.claim_at = Instant::now();
            }
            Command::Drain if self.claims == Claims::Everything => {
                self.claims = Claims::Deliveries;
                if let Some(id) = self.id {
                    let _the_end_releases_them_too = self.db.rows("SELECT $schema.decline($1)", &[&id]).await;
                }
            }
            Command::Drain => {}
            Command::End(_answered_by_its_drop) => {
                self.claims = Claims::Nothing;
                self.leaving = true;
                if let Err(failure) = self.reconcile().await {
                    tracing::warn!(%failure, "cannot give up the lease; other replicas take over when it runs out");
                }
            }
        }
    }

    /// Does what is due. The lease and claims come between batches, so no load starves them.
    async fn step(&mut self, jobs: &mut VecDeque<Box<Job>>) -> Result<(), Failure> {
        self.reconcile().await?;
        let now = Instant::now();
        if self.renew_at <= now {
            self.renew_at = now + heartbeat(self.lease);
            if self.id.is_some() {
                self.call("SELECT $schema.renew($1, $2, $3)", &[&row::bigint(self.lease.as_millis())]).await?;
            }
        }
        let is_notified = futures_util::FutureExt::now_or_never(self.mailbox.work_may_be_due.notified()).is_some();
        if is_notified || self.claim_at <= now {
            self.claim().await?;
        }
        if jobs.is_empty() { Ok(()) } else { self.append(jobs).await }
    }

    /// Gives up a lease that is to end, or voids a statement whose answer was lost.
    async fn reconcile(&mut self) -> Result<(), Failure> {
        match self.id {
            Some(id) if self.leaving => {
                self.db.rows("SELECT $schema.end_lease($1)", &[&id]).await?;
                self.id = None;
            }
            Some(id) if self.in_doubt => {
                self.db.rows("SELECT $schema.void_turn($1, $2)", &[&id, &self.statement]).await?;
            }
            _ => {}
        }
        if self.in_doubt {
            self.mailbox.missed_append.notify_one();
        }
        self.in_doubt = false;
        self.leaving = false;
        Ok(())
    }

    /// Calls a function whose first arguments are the lease and the statement's number. Without a lease, it takes a new one first.
    async fn call(&mut self, sql: &str, rest: &[&dyn Parameter]) -> Result<Vec<Row>, Failure> {
        loop {
            self.reconcile().await?;
            let id = self.id.unwrap_or_else(|| fastrand::i64(1..));
            if self.id.is_none() {
                let lease = row::bigint(self.lease.as_millis());
                let key_id = self.db.keys.writer_id().unwrap_or_default();
                let sql = "SELECT $schema.begin_lease($1, $2, $3, $4)";
                self.db.rows(sql, &[&id, &lease, &Some(schema::FORMAT), &key_id]).await?;
                self.id = Some(id);
                self.mailbox.replica.store(id, Ordering::SeqCst);
            }
            self.statement += 1;
            let answer = self.db.rows(sql, &[&[&id as &dyn Parameter, &self.statement], rest].concat()).await;
            let Err(Failure::LeaseLost) = answer else {
                self.in_doubt = answer.is_err();
                return answer;
            };
            tracing::warn!("this replica was silent for longer than its lease; its tasks and webhooks are taken over");
            self.id = None;
        }
    }

    async fn claim(&mut self) -> Result<(), Failure> {
        self.claim_at = Instant::now() + heartbeat(self.lease);
        if self.claims == Claims::Nothing {
            return Ok(());
        }
        let with_tasks = self.claims == Claims::Everything;
        let mut work = Vec::new();
        let room = row::bigint(self.mailbox.room());
        for found in self.call("SELECT * FROM $schema.claim($1, $2, $3, $4)", &[&with_tasks, &room]).await? {
            if let Some(head) = row::head(&found)? {
                work.push(Work::Resume(row::key(&found, 1)?, head));
            } else if let Some(webhook) = row::get::<Option<i64>>(&found, 5)? {
                let key = row::key(&found, 1)?;
                let context = row::text(&found, 4)?;
                let cursor = row::get::<i64>(&found, 6)?;
                let mut delivery = Delivery::new(key, context.into(), webhook as u64, cursor as u64);
                delivery.hold = self.statement as u64;
                work.push(Work::Deliver(delivery));
            } else if let Some(millis) = row::get::<Option<i64>>(&found, 7)? {
                self.claim_at = Instant::now() + Duration::from_millis(millis as u64).min(heartbeat(self.lease));
            }
        }
        self.mailbox.offer(self.handler, work);
        Ok(())
    }

    async fn append(&mut self, queue: &mut VecDeque<Box<Job>>) -> Result<(), Failure> {
        let mut bytes = 0;
        let fits = |size: &usize| {
            let earlier = bytes;
            bytes += size;
            earlier < MOST_BYTES
        };
        let count = queue.iter().take(MOST_JOBS).map(|job| job.append.size).take_while(fits).count();
        // Replicas that lock tasks in one order cannot deadlock.
        let jobs = &mut queue.make_contiguous()[..count];
        jobs.sort_by(|a, b| a.append.key.id.cmp(&b.append.key.id));
        let Batch { locks, changes, logs, artifacts } = Batch::of(jobs);
        let began = Instant::now();
        let sql = "SELECT head, outcome, first_task, made_work FROM $schema.append($1, $2, $3, $4::json, $5, $6)";
        let results = self.call(sql, &[&locks, &changes, &logs, &artifacts]).await?;
        self.mailbox.commit_times.record(began.elapsed());

        // Work first, so that a shutdown which sees a task end also finds that task's last deliveries.
        let made_work = results.iter().any(|result| matches!(row::get(result, 3), Ok(true)));
        let claimed = if made_work { self.claim().await } else { Ok(()) };
        let jobs = Vec::from_iter(queue.drain(..count));
        queue.extend(
            jobs.into_iter().zip(&results).filter_map(|(job, result)| job.settle(result, &self.mailbox.watchers)),
        );
        claimed
    }
}
