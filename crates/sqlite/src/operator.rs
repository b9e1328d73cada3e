//! What the operator's API asks of the store.

use rusqlite::{Connection, Row, ToSql, params};
use triwire_core::Timestamp;
use triwire_store::operator::{Listing, Loss, Operable, Search, Status, WebhookState};
use triwire_store::{Delivery, HEAVY_BYTES, StoreError, StoreResult, TaskKey, Webhook, async_trait};

use crate::SqliteStore;
use crate::row::{self, Result, Stored, stored};
use crate::write::Transaction;

/// The tables and columns that hold content. Signals come first, since a wait moves one into a log.
const SEALED: [(&str, &str); 6] = [
    ("signals", "json"),
    ("webhooks", "config"),
    ("entries", "json"),
    ("snapshots", "summary"),
    ("snapshots", "notes"),
    ("snapshots", "artifacts"),
];

#[async_trait]
impl Operable for SqliteStore {
    async fn start_listing(&self) -> StoreResult<()> {
        let create = |transaction: &mut Transaction| {
            if !transaction.db.table_exists(None, "listings")? {
                transaction.db.execute_batch(include_str!("sql/listings.sql"))?;
            }
            Ok(Ok(()))
        };
        self.writer.jobs().write(create).await
    }

    async fn unlisted(&self, limit: usize) -> StoreResult<Vec<Listing>> {
        loop {
            let (changed, has_backlog) = self.readers.read(move |db| unlisted(db, limit).map(Ok)).await?;
            if changed.len() == limit || !has_backlog {
                return Ok(changed);
            }
            self.writer.jobs().write_unsynced(move |transaction| backfill(transaction, limit).map(Ok)).await?;
        }
    }

    async fn relist(&self, listings: Vec<Listing>) -> StoreResult<()> {
        let write =
            move |transaction: &mut Transaction| listings.iter().try_for_each(|it| relist(transaction, it)).map(Ok);
        self.writer.jobs().write_unsynced(write).await
    }

    async fn search(&self, status: Status, search: &Search, limit: usize) -> StoreResult<Vec<Listing>> {
        let sql = format!(
            "SELECT tenant, owner, id, t.context, l.task, l.version, l.time, l.tokens, skill_name, step_name
             FROM listings l CROSS JOIN tasks t ON number = l.task {}",
            search.sql(status, limit)
        );
        let listing = move |row: &Row| {
            Ok(Listing {
                key: row::key(row, 0)?,
                context_id: row.get(3)?,
                number: row.get(4)?,
                version: row::count(row, 5)?,
                status,
                time: row.get(6)?,
                tokens: row::count(row, 7)?,
                skill: row.get(8)?,
                step: row.get(9)?,
            })
        };
        self.readers.read(move |db| db.prepare(&sql)?.query_map([], listing)?.collect::<Result<_>>().map(Ok)).await
    }

    async fn count_matches(&self, status: Status, search: &Search, limit: usize) -> StoreResult<usize> {
        let sql = format!("SELECT count(*) FROM (SELECT 1 FROM listings l {})", search.sql(status, limit));
        self.readers.read(move |db| db.query_row(&sql, [], |row| Ok(Ok(row::count(row, 0)? as usize)))).await
    }

    async fn webhook_states(&self, key: &TaskKey) -> StoreResult<Vec<WebhookState>> {
        let keys = self.keys.clone();
        let state = move |row: &Row| {
            let loss = |after: i64| Result::Ok(Loss { after: after as u64, time: row.get(5)?, cause: row.get(6)? });
            let format: String = row.get(1)?;
            let (number, cursor) = (row::count(row, 2)?, row::count(row, 3)?);
            let loss = row.get::<_, Option<i64>>(4)?.map(loss).transpose()?;
            let config = keys.read_json(row.get_ref(0)?.as_bytes()?);
            Ok(config.map(|config| WebhookState { webhook: Webhook::new(config, format), number, cursor, loss }))
        };
        let sql = "SELECT config, format, number, cursor, after, time, cause
                   FROM webhooks LEFT JOIN losses ON webhook = number WHERE task = ?";
        let read =
            move |db: &Connection, task: Stored| db.prepare_cached(sql)?.query_map([task.number], state)?.collect();
        self.readers.of_task(key, read).await
    }

    async fn record_loss(&self, delivery: &Delivery, loss: Loss) -> StoreResult<()> {
        let webhook = delivery.webhook as i64;
        let sql = "INSERT INTO losses SELECT number, ?, ?, ? FROM webhooks WHERE number = ?
                   ON CONFLICT DO UPDATE SET time = excluded.time, cause = excluded.cause";
        let write = move |transaction: &mut Transaction| {
            transaction.execute(sql, params![loss.after as i64, loss.time, loss.cause, webhook]).map(|_| Ok(()))
        };
        self.writer.jobs().write_unsynced(write).await
    }

    async fn redeliver(&self, key: &TaskKey, webhook: u64) -> StoreResult<bool> {
        let key = key.clone();
        self.writer.jobs().write(move |transaction| transaction.redeliver(&key, webhook as i64)).await
    }

    async fn purge(&self, signal_keys: Vec<String>) -> StoreResult<()> {
        let drop_signals = move |transaction: &mut Transaction| {
            transaction.execute("DELETE FROM signals WHERE expires <= ?", [Timestamp::now().unix_millis()])?;
            signal_keys.iter().try_for_each(|key| transaction.take_kept(key).map(drop)).map(Ok)
        };
        self.writer.jobs().write(drop_signals).await?;
        self.writer.purge().await
    }

    async fn reseal(&self, [stage, after, _]: [i64; 3]) -> StoreResult<(usize, Option<[i64; 3]>)> {
        let Some(&(table, column)) = usize::try_from(stage).ok().and_then(|stage| SEALED.get(stage)) else {
            return Ok((0, None));
        };
        let resealing = self.writer.jobs().write_unsynced(move |transaction| reseal(transaction, table, column, after));
        let (count, last) = resealing.await?;
        Ok((count, Some(last.map_or([stage + 1, 0, 0], |last| [stage, last, 0]))))
    }

    async fn forget_other_keys(&self) -> StoreResult<()> {
        let writer = self.keys.writer_id();
        let forget = move |transaction: &mut Transaction| {
            transaction.execute("DELETE FROM encryption_keys WHERE id != ?", [writer]).map(Ok)
        };
        self.writer.jobs().write(forget).await?;
        self.writer.purge().await
    }
}

/// Also says whether older tasks have yet to be put among them.
fn unlisted(db: &Connection, limit: usize) -> Result<(Vec<Listing>, bool)> {
    let sql = stored!(
        ", tenant, owner, id, context, time FROM unlisted CROSS JOIN tasks ON number = task ORDER BY task DESC"
    );
    let listing = |row: &Row| {
        let (task, key) = Stored::read_with_key(row)?;
        Ok(Listing::of_head(key, task.number, row.get(Stored::REST + 3)?, task.head, row.get(Stored::REST + 4)?))
    };
    let changed = db.prepare_cached(sql)?.query_map([], listing)?.take(limit).collect::<Result<_>>()?;
    Ok((changed, db.prepare_cached("SELECT 1 FROM backfill WHERE below > 0")?.exists([])?))
}

fn backfill(transaction: &Transaction, limit: usize) -> Result<()> {
    let sql = "REPLACE INTO unlisted SELECT number, position + epoch FROM tasks
               WHERE number < (SELECT below FROM backfill) ORDER BY number DESC LIMIT ? RETURNING task";
    let queued: Vec<i64> = transaction.rows(sql, [limit as i64], |row| row.get(0))?;
    transaction.execute("UPDATE backfill SET below = ?", [queued.into_iter().min().unwrap_or(0)]).map(drop)
}

fn relist(transaction: &Transaction, listing: &Listing) -> Result<()> {
    // The number of a deleted task may since have gone to another.
    if Stored::find(transaction.db, &listing.key)?.is_none_or(|task| task.number != listing.number) {
        return Ok(());
    }
    let numbers = listing.numbers();
    let values =
        Vec::from_iter(numbers.iter().map(|it| it as &dyn ToSql).chain([&listing.skill as _, &listing.step as _]));
    transaction.execute(
        "REPLACE INTO listings SELECT ?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12
         WHERE NOT EXISTS (SELECT 1 FROM listings WHERE task = ?1 AND version > ?2)",
        &*values,
    )?;
    transaction.execute("DELETE FROM unlisted WHERE task = ? AND version <= ?", [numbers[0], numbers[1]]).map(drop)
}

/// Gives how many values it sealed anew, and the last row that it looked at, if there was any.
fn reseal(
    transaction: &Transaction,
    table: &str,
    column: &str,
    after: i64,
) -> Result<StoreResult<(usize, Option<i64>)>> {
    let sql = format!("SELECT rowid, {column} FROM {table} WHERE rowid > ? ORDER BY rowid LIMIT 1024");
    let mut query = transaction.db.prepare_cached(&sql)?;
    let mut rows = query.query([after])?;
    let mut resealed = Vec::new();
    let mut bytes = 0;
    let mut last = None;
    while bytes < HEAVY_BYTES
        && let Some(row) = rows.next()?
    {
        let number: i64 = row.get(0)?;
        last = Some(number);
        let stored = row.get_ref(1)?.as_bytes_or_null()?;
        match stored.map(|stored| transaction.keys.reseal(stored)) {
            Some(Ok(Some(sealed))) => {
                bytes += sealed.len();
                resealed.push((number, sealed));
            }
            // What no key opens is not worth keeping a key for.
            None | Some(Ok(None) | Err(StoreError::Damaged(_))) => {}
            Some(Err(error)) => return Ok(Err(error)),
        }
    }
    drop(rows);
    for (number, sealed) in &resealed {
        transaction.execute(&format!("UPDATE {table} SET {column} = ? WHERE rowid = ?"), params![sealed, number])?;
    }
    Ok(Ok((resealed.len(), last)))
}
