#![doc = include_str!("../README.md")]

mod address;
mod chores;
mod connector;
mod database;
mod listener;
mod operator;
mod portable;
mod read;
mod row;
mod schema;
mod tls;
mod writer;

use std::fmt;
use std::sync::atomic::Ordering;
use std::time::Duration;

use address::Address;
use chores::{Chore, Chores};
use connector::Connector;
use database::Database;
use read::task::Reader;
use tokio_util::sync::{CancellationToken, DropGuard};
use triwire_core::log::{Entry, Position};
use triwire_core::{Error, ErrorKind, Result, TaskPushNotificationConfig, TaskState};
use triwire_store::operator::{Operable, Portable};
use triwire_store::rows::Mark;
use triwire_store::{
    Append, Appended, Delivery, Detail, Head, Histogram, Keyring, Page, Query, Room, Scope, Selection, Snapshot, Store,
    StoreError, StoreResult, TaskKey, Watch, Webhook, Work, async_trait,
};
use writer::WriteQueue;

type Cause = Box<dyn std::error::Error + Send + Sync>;

/// How long a database that is reachable and silent is waited for.
const ANSWER_TIMEOUT: Duration = Duration::from_secs(30);
/// One commit deletes tasks of about this size together, or one that is larger.
const MOST_DELETED_BYTES: i64 = 4 << 20;
const SHORTEST_LEASE: Duration = Duration::from_millis(500);
const LONGEST_LEASE: Duration = Duration::from_secs(86_400);
/// Longer than anybody waits, and within what PostgreSQL's timestamps hold.
const LONGEST_KEEP: Duration = Duration::from_secs(1000 * 365 * 86_400);

/// Keeps tasks in one PostgreSQL schema. Each replica opens a store of its own on it.
pub struct PostgresStore {
    db: Database,
    reader: Reader,
    writer: WriteQueue,
    chores: Chores,
    _stops_background_work: DropGuard,
}

impl PostgresStore {
    /// The version of the schema's format that this build writes. It opens every earlier one.
    pub const FORMAT: u32 = schema::FORMAT.cast_unsigned();
    /// How long after a replica dies its work is taken over, unless [`PostgresStore::with_lease`] says otherwise.
    pub const DEFAULT_LEASE: Duration = Duration::from_secs(10);

    /// Opens the store at this URL, and makes its schema if that is missing. A schema that is not ours, or is from a
    /// newer Triwire, is refused and left as it was. An older schema gains what it needs, and replicas of the release that
    /// made it can go on beside this one until [`PostgresStore::upgrade`].
    ///
    /// Beside the parameters of `psql`, the URL may have `schema` (`triwire`), `pool_size` (8), and `listen`, the
    /// `HOST:PORT` of PostgreSQL itself where the URL names a pooler.
    pub async fn open(url: &str) -> Result<Self> {
        Self::with_lease(url, Self::DEFAULT_LEASE).await
    }

    /// The same, for a replica whose work is taken over once it has been silent this long.
    pub async fn with_lease(url: &str, lease: Duration) -> Result<Self> {
        Self::open_encrypted(url, lease, Keyring::default()).await
    }

    /// The same, for a store that encrypts what it writes from now on.
    ///
    /// # Errors
    /// Also if it needs a key that is not among these, or an older release can still use it. It is then left as it was.
    pub async fn open_encrypted(url: &str, lease: Duration, keys: Keyring) -> Result<Self> {
        if !(SHORTEST_LEASE..=LONGEST_LEASE).contains(&lease) {
            return Err(Error::setup("the lease must be between 500ms and 24h"));
        }
        let address = Address::parse(url).map_err(|why| Error::setup(format!("the store's URL is wrong: {why}")))?;
        let what = format!("cannot open the task store {address}");
        let opening = async {
            let tls = address.tls.connector()?;
            let connector = |servers| Connector::new(&address, servers, tls.clone());
            let db = Database::new(connector(&address.servers), &address.schema, address.pool_size, keys.clone())?;
            let own = Database::new(connector(&address.servers), &address.schema, 2, keys)?;
            let oldest = schema::prepare(&own).await?;
            schema::adopt_keys(&own, oldest).await?;
            let packs = oldest >= schema::PACKS;
            if !packs {
                tracing::info!(
                    "older releases can still use this store; upgrade it to keep streamed text in less space"
                );
            }
            let stop = CancellationToken::new();
            let writer = WriteQueue::start(own.clone(), lease, &stop);
            writer.mailbox.packs.store(packs, Ordering::Relaxed);
            let chores = Chores::start(db.clone(), writer.mailbox.clone(), &stop);
            let reader = Reader::new(db.clone(), address.pool_size, chores.clone());
            let listening =
                listener::run(connector(&address.listen), own, writer.mailbox.clone(), writer::heartbeat(lease));
            tokio::spawn(stop.clone().run_until_cancelled_owned(listening));
            Ok(Self { db, reader, writer, chores, _stops_background_work: stop.drop_guard() })
        };
        opening.await.map_err(|cause: Cause| Error::caused_by(ErrorKind::Setup, what, &*cause).with_source(cause))
    }

    /// Lets the store use all of [`PostgresStore::FORMAT`], after which no release of an older format can use the schema.
    /// That cannot be undone, so back it up first. A schema that this build made needs no upgrade.
    ///
    /// # Errors
    /// While a replica of an older release holds a lease.
    pub async fn upgrade(&self) -> Result<()> {
        const WHAT: &str = "cannot upgrade the task store";
        let failed = |cause: Cause| Error::caused_by(ErrorKind::Setup, WHAT, &*cause).with_source(cause);
        let older = schema::upgrade(&self.db).await.map_err(failed)?;
        if older > 0 {
            return Err(Error::setup(format!("{WHAT}: replicas of an older release still use it ({older} of them)")));
        }
        self.writer.mailbox.packs.store(true, Ordering::Relaxed);
        Ok(())
    }
}

#[async_trait]
impl Store for PostgresStore {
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
        let sql = "SELECT tenant, owner, id FROM $schema.tasks WHERE id = $1";
        self.db.rows(sql, &[&id.as_bytes()]).await?.first().map(|found| row::key(found, 0)).transpose()
    }

    fn begin(&self) {
        self.writer.begin();
    }

    fn limit_claims(&self, room: Room) {
        *self.writer.mailbox.room.lock() = Some(room);
    }

    fn drain(&self) {
        self.writer.drain();
    }

    async fn end(&self) {
        self.writer.end().await;
    }

    async fn append(&self, append: Append) -> StoreResult<Appended> {
        let appended = self.writer.append(append.clone()).await?;
        if matches!(appended, Appended::Stored(head) if Mark::may_be_stale(&append, head)) {
            self.chores.ask(Chore::Compact(append.key));
        }
        Ok(appended)
    }

    async fn read(&self, key: &TaskKey, after: Position) -> StoreResult<Vec<Entry>> {
        self.reader.entries(key, after).await
    }

    async fn load(&self, key: &TaskKey, detail: Detail) -> StoreResult<Snapshot> {
        self.select(key, detail.into()).await
    }

    async fn select(&self, key: &TaskKey, selection: Selection) -> StoreResult<Snapshot> {
        self.reader.snapshot(key, selection).await
    }

    async fn list(&self, scope: &Scope, query: &Query) -> StoreResult<Page> {
        self.reader.page(scope, query).await
    }

    fn watch(&self, key: &TaskKey) -> Watch {
        self.writer.mailbox.watchers.watch(&key.id)
    }

    async fn put_webhook(&self, key: &TaskKey, webhook: Webhook, limit: usize) -> StoreResult<()> {
        let Webhook { config, format, .. } = webhook;
        let id = key.id.as_bytes();
        let scope = row::scope_key(&key.scope);
        let name = row::digest([&config.id]);
        let config = self.db.keys.write_json(&config);
        let most = row::bigint(limit);
        let sql = "SELECT $schema.put_webhook($1, $2, $3, $4, $5, $6)";
        match row::get(&self.db.one(sql, &[&id, &scope, &name, &config, &format, &most]).await?, 0)? {
            Some(true) => Ok(()),
            Some(false) => Err(StoreError::TooManyWebhooks(limit)),
            None => Err(StoreError::NotFound),
        }
    }

    async fn webhooks(&self, key: &TaskKey) -> StoreResult<Vec<TaskPushNotificationConfig>> {
        Ok(self.webhook_states(key).await?.into_iter().map(|state| state.webhook.config).collect())
    }

    async fn delete_webhook(&self, key: &TaskKey, id: &str) -> StoreResult<()> {
        let sql = "WITH found AS (SELECT number FROM $schema.tasks WHERE id = $1 AND scope_key = $2),
                   gone AS (DELETE FROM $schema.webhooks WHERE task = (TABLE found) AND id_key = $3) TABLE found";
        self.db.one(sql, &[&key.id.as_bytes(), &row::scope_key(&key.scope), &row::digest([id])]).await.map(drop)
    }

    async fn claim(&self) -> StoreResult<Vec<Work>> {
        Ok(self.writer.mailbox.take_work().await)
    }

    async fn advance_delivery(&self, delivery: &Delivery) -> StoreResult<Option<Webhook>> {
        let [webhook, hold, cursor] = [delivery.webhook, delivery.hold, delivery.cursor].map(row::bigint);
        let sql = "SELECT config, format FROM $schema.advance($1, $2, $3, $4)";
        let found = self.db.rows(sql, &[&delivery.key.id.as_bytes(), &webhook, &hold, &cursor]).await?;
        let Some(found) = found.first() else { return Ok(None) };
        let config = self.db.keys.read_json(row::get(found, 0)?).map_err(StoreError::failed)?;
        Ok(Some(Webhook::new(config, row::get::<String>(found, 1)?)))
    }

    async fn signal(&self, key: &str, signal: Entry, keep: Duration) -> StoreResult<usize> {
        let key = row::digest([key]);
        let size = row::bigint(signal.size());
        let json = self.db.keys.write_json(&signal);
        let keep = row::bigint(keep.min(LONGEST_KEEP).as_millis());
        let sql = "SELECT $schema.signal($1, $2, $3, $4, $5)";
        let woken: i32 = row::get(&self.db.one(sql, &[&row::lock(&key), &key, &size, &json, &keep]).await?, 0)?;
        self.writer.mailbox.work_may_be_due.notify_one();
        Ok(woken as usize)
    }

    async fn idle_tasks(&self, states: &[TaskState], before: i64, limit: usize) -> StoreResult<Vec<(TaskKey, Head)>> {
        read::idle(&self.db, states, before, limit).await
    }

    async fn delete(&self, keys: &[TaskKey]) -> StoreResult<usize> {
        let (ids, scopes): (Vec<&[u8]>, Vec<Vec<u8>>) =
            keys.iter().map(|key| (key.id.as_bytes(), row::scope_key(&key.scope))).unzip();
        // In several commits, since one for many large tasks could outlast the time that a statement is given.
        let batches = "SELECT array_agg(id), array_agg(scope_key) FROM (
                           SELECT id, scope_key, (sum(size) OVER (ORDER BY id) - size)::bigint / $3 AS batch
                           FROM $schema.tasks WHERE id = ANY ($1) AND (id, scope_key) IN (SELECT * FROM unnest($1, $2))
                       ) found GROUP BY batch";
        let mut deleted = 0;
        for batch in self.db.rows(batches, &[&ids, &scopes, &MOST_DELETED_BYTES]).await? {
            let ids: Vec<&[u8]> = row::get(&batch, 0)?;
            let scopes: Vec<&[u8]> = row::get(&batch, 1)?;
            for task in self.db.rows("SELECT $schema.delete_tasks($1, $2)", &[&ids, &scopes]).await? {
                self.writer.mailbox.watchers.publish_deletion(row::text(&task, 0)?);
                deleted += 1;
            }
        }
        Ok(deleted)
    }

    async fn count(&self) -> StoreResult<Vec<(TaskState, u64)>> {
        read::counts(&self.db).await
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

impl fmt::Debug for PostgresStore {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("PostgresStore").field("schema", &self.db.schema).finish_non_exhaustive()
    }
}
