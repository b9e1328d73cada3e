//! What the operator's API asks of the store.

use tokio_postgres::Row;
use triwire_store::operator::{Listing, Loss, Operable, Replica, Search, Status, WebhookState};
use triwire_store::{Delivery, HEAVY_BYTES, StoreError, StoreResult, TaskKey, Webhook, async_trait};

use crate::database::Parameter;
use crate::{PostgresStore, row, schema};

/// Each table and column that holds content, and two numbers that order its rows. Signals come first, since a wait moves
/// one into a log. They have no number, and are found by not being sealed anew yet.
const SEALED: [(&str, &str, [&str; 2]); 6] = [
    ("signals", "json", ["0::bigint"; 2]),
    ("webhooks", "config", ["number", "0::bigint"]),
    ("entries", "json", ["task", "place"]),
    ("snapshots", "summary", ["task", "0::bigint"]),
    ("snapshots", "notes", ["task", "0::bigint"]),
    ("snapshots", "artifacts", ["task", "0::bigint"]),
];

#[async_trait]
impl Operable for PostgresStore {
    async fn start_listing(&self) -> StoreResult<()> {
        schema::add_listings(&self.db).await.map_err(StoreError::Failed)
    }

    async fn unlisted(&self, limit: usize) -> StoreResult<Vec<Listing>> {
        let sql =
            "SELECT $schema.head_of(t), tenant, owner, id, number, context, time FROM $schema.unlisted_tasks($1) t";
        let listing = |task: &Row| {
            let head = row::head(task)?.ok_or(StoreError::NotFound)?;
            Ok(Listing::of_head(
                row::key(task, 1)?,
                row::get(task, 4)?,
                row::text(task, 5)?.into(),
                head,
                row::get(task, 6)?,
            ))
        };
        self.db.rows(sql, &[&row::bigint(limit)]).await?.iter().map(listing).collect()
    }

    async fn relist(&self, mut listings: Vec<Listing>) -> StoreResult<()> {
        // Replicas that list the same tasks then lock them in the same order.
        listings.sort_unstable_by_key(|listing| listing.number);
        let numbers = Vec::from_iter(listings.iter().flat_map(Listing::numbers));
        let skills = Vec::from_iter(listings.iter().map(|listing| listing.skill.as_bytes()));
        let steps = Vec::from_iter(listings.iter().map(|listing| listing.step.as_bytes()));
        self.db.one("SELECT $schema.relist($1, $2, $3)", &[&numbers, &skills, &steps]).await.map(drop)
    }

    async fn search(&self, status: Status, search: &Search, limit: usize) -> StoreResult<Vec<Listing>> {
        let sql = format!(
            "SELECT tenant, owner, id, t.context, l.task, l.version, l.time, l.tokens, skill_name, step_name
             FROM (SELECT * FROM $schema.listings l {}) l,
             LATERAL (SELECT * FROM $schema.tasks WHERE number = l.task LIMIT 1) t",
            search.sql(status, limit)
        );
        let listing = |found: &Row| {
            Ok(Listing {
                key: row::key(found, 0)?,
                context_id: row::text(found, 3)?.into(),
                number: row::get(found, 4)?,
                version: row::count(found, 5)?,
                status,
                time: row::get(found, 6)?,
                tokens: row::count(found, 7)?,
                skill: row::text(found, 8)?.into(),
                step: row::text(found, 9)?.into(),
            })
        };
        let mut found = self.db.rows(&sql, &[]).await?.iter().map(listing).collect::<StoreResult<Vec<_>>>()?;
        search.sort(&mut found);
        Ok(found)
    }

    async fn count_matches(&self, status: Status, search: &Search, limit: usize) -> StoreResult<usize> {
        let sql = format!("SELECT count(*) FROM (SELECT FROM $schema.listings l {}) few", search.sql(status, limit));
        Ok(row::count(&self.db.one(&sql, &[]).await?, 0)? as usize)
    }

    async fn webhook_states(&self, key: &TaskKey) -> StoreResult<Vec<WebhookState>> {
        let sql = "SELECT w.number, config, format, cursor, after, l.time, cause FROM $schema.tasks t
                   LEFT JOIN $schema.webhooks w ON task = t.number LEFT JOIN $schema.losses l ON webhook = w.number
                   WHERE id = $1 AND scope_key = $2";
        let found = self.db.rows(sql, &[&key.id.as_bytes(), &row::scope_key(&key.scope)]).await?;
        if row::get::<Option<i64>>(found.first().ok_or(StoreError::NotFound)?, 0)?.is_none() {
            return Ok(Vec::new());
        }
        let state = |hook: &Row| {
            let config = self.db.keys.read_json(row::get(hook, 1)?)?;
            let loss = |after: i64| {
                StoreResult::Ok(Loss {
                    after: after as u64,
                    time: row::get(hook, 5)?,
                    cause: row::text(hook, 6)?.into(),
                })
            };
            Ok(WebhookState {
                webhook: Webhook::new(config, row::get::<String>(hook, 2)?),
                number: row::count(hook, 0)?,
                cursor: row::count(hook, 3)?,
                loss: row::get::<Option<i64>>(hook, 4)?.map(loss).transpose()?,
            })
        };
        found.iter().map(state).collect()
    }

    async fn record_loss(&self, delivery: &Delivery, loss: Loss) -> StoreResult<()> {
        let sql =
            "INSERT INTO $schema.losses SELECT number, $2, $3, $4 FROM $schema.webhooks WHERE number = $1 FOR KEY SHARE
                   ON CONFLICT (webhook) DO UPDATE SET time = excluded.time, cause = excluded.cause";
        let [webhook, after] = [delivery.webhook, loss.after].map(row::bigint);
        Ok(self.db.rows(sql, &[&webhook, &after, &loss.time, &loss.cause.as_bytes()]).await.map(drop)?)
    }

    async fn redeliver(&self, key: &TaskKey, webhook: u64) -> StoreResult<bool> {
        let parameters: [&dyn Parameter; 3] = [&key.id.as_bytes(), &row::scope_key(&key.scope), &row::bigint(webhook)];
        let done = self.db.one("SELECT $schema.redeliver($1, $2, $3)", &parameters).await?;
        row::get::<Option<bool>>(&done, 0)?.ok_or(StoreError::NotFound)
    }

    async fn replicas(&self) -> StoreResult<Vec<Replica>> {
        let sql =
            "SELECT id, (extract(epoch FROM renewed) * 1000)::bigint, (extract(epoch FROM expires) * 1000)::bigint,
                       format::bigint, (SELECT count(*) FROM $schema.tasks WHERE holder = r.id)
                   FROM $schema.replicas r ORDER BY id";
        let replica = |lease: &Row| {
            let id = row::get(lease, 0)?;
            Ok(Replica {
                id,
                is_this: id == self.writer.mailbox.replica(),
                renewed: row::get(lease, 1)?,
                expires: row::get(lease, 2)?,
                format: row::count(lease, 3)? as u32,
                tasks: row::count(lease, 4)? as usize,
            })
        };
        self.db.rows(sql, &[]).await?.iter().map(replica).collect()
    }

    /// The dead rows stay until PostgreSQL vacuums them, which only their owner may ask for.
    async fn purge(&self, signal_keys: Vec<String>) -> StoreResult<()> {
        let keys = Vec::from_iter(signal_keys.iter().map(|key| row::digest([key])));
        Ok(self.db.rows("DELETE FROM $schema.signals WHERE key = ANY ($1)", &[&keys]).await.map(drop)?)
    }

    async fn reseal(&self, [stage, first, second]: [i64; 3]) -> StoreResult<(usize, Option<[i64; 3]>)> {
        let keys = &self.db.keys;
        self.check_replicas_keys().await?;
        let Some(&(table, column, [a, b])) = usize::try_from(stage).ok().and_then(|stage| SEALED.get(stage)) else {
            return Ok((0, None));
        };
        let is_stale = format!("substring({column} FOR octet_length($3)) <> $3");
        let is_next =
            if table == "signals" { is_stale.clone() } else { format!("{a} >= $1 AND ({a}, {b}) > ($1, $2)") };
        let sql = format!(
            "SELECT a, b, CASE WHEN {is_stale} THEN {column} END FROM (
                 SELECT *, sum(octet_length({column})) OVER (ORDER BY a, b ROWS UNBOUNDED PRECEDING EXCLUDE CURRENT ROW) AS start
                 FROM (SELECT {a} AS a, {b} AS b, {column} FROM $schema.{table} WHERE {is_next} ORDER BY 1, 2 LIMIT 1024) few
             ) sized WHERE coalesce(start, 0) < {HEAVY_BYTES} ORDER BY a, b"
        );
        let found = self.db.rows(&sql, &[&first, &second, &keys.prefix()]).await?;
        let mut resealed = Resealed::default();
        let mut next = None;
        for value in &found {
            let place = [row::get(value, 0)?, row::get(value, 1)?];
            next = Some([stage, place[0], place[1]]);
            let Some(stored) = row::get::<Option<&[u8]>>(value, 2)? else { continue };
            match keys.reseal(stored) {
                Ok(Some(sealed)) => resealed.push(place, stored, sealed),
                // What no key opens is not worth keeping a key for.
                Ok(None) | Err(StoreError::Damaged(_)) => {}
                Err(error) => return Err(error),
            }
        }
        // A value that has changed meanwhile was written under the present key.
        let sql = format!(
            "UPDATE $schema.{table} SET {column} = sealed FROM unnest($1, $2, $3, $4) r (a, b, stored, sealed)
             WHERE {a} = r.a AND {b} = r.b AND {column} = stored"
        );
        let Resealed { firsts, seconds, old, new } = &resealed;
        self.db.rows(&sql, &[firsts, seconds, old, new]).await?;
        let goes_on = table != "signals" || !new.is_empty();
        Ok((new.len(), Some(next.filter(|_| goes_on).unwrap_or([stage + 1, 0, 0]))))
    }

    async fn forget_other_keys(&self) -> StoreResult<()> {
        self.check_replicas_keys().await?;
        let Some(writer) = self.db.keys.writer_id() else { return Ok(()) };
        Ok(self.db.rows("DELETE FROM $schema.encryption_keys WHERE id <> $1", &[&writer]).await.map(drop)?)
    }
}

impl PostgresStore {
    /// A replica that writes with another key would undo the work of sealing anew.
    async fn check_replicas_keys(&self) -> StoreResult<()> {
        let sql = "SELECT FROM $schema.replicas WHERE key_id <> $1 AND expires >= now()";
        match self.db.rows(sql, &[&self.db.keys.writer_id().unwrap_or_default()]).await?.len() {
            0 => Ok(()),
            others => Err(StoreError::failed(format!(
                "{others} of its replicas write with another key; restart each with the same --encryption-key first"
            ))),
        }
    }
}

/// The arguments of the statement that stores values under another key.
#[derive(Default)]
struct Resealed<'a> {
    firsts: Vec<i64>,
    seconds: Vec<i64>,
    old: Vec<&'a [u8]>,
    new: Vec<Vec<u8>>,
}

impl<'a> Resealed<'a> {
    fn push(&mut self, [first, second]: [i64; 2], old: &'a [u8], new: Vec<u8>) {
        self.firsts.push(first);
        self.seconds.push(second);
        self.old.push(old);
        self.new.push(new);
    }
}
