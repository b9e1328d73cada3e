//! Copying the store, and checking it.

use std::sync::atomic::Ordering;

use tokio_postgres::Row;
use triwire_store::operator::{KeptSignal, Piece, Portable, TaskRecord, WebhookState};
use triwire_store::{StoreError, StoreResult, async_trait, rows};

use crate::database::Parameter;
use crate::{PostgresStore, row, writer};

/// Each finds rows that should not exist, and says what they mean.
const FAULTS: [(&str, &str); 3] = [
    (
        "SELECT FROM (SELECT scope_key, state, 1 AS tasks FROM $schema.tasks
         UNION ALL SELECT scope_key, state, -c.tasks FROM $schema.counts c) both_ways
         GROUP BY scope_key, state HAVING sum(tasks) <> 0 LIMIT 1",
        "the counts of tasks by state are wrong",
    ),
    (
        "SELECT FROM $schema.entries WHERE NOT EXISTS (SELECT FROM $schema.tasks WHERE number = task) LIMIT 1",
        "there are entries of no task",
    ),
    (
        "SELECT FROM $schema.webhooks w WHERE NOT EXISTS (SELECT FROM $schema.tasks t WHERE t.number = w.task) LIMIT 1",
        "there are webhooks of no task",
    ),
];

#[async_trait]
impl Portable for PostgresStore {
    async fn records(&self, after: i64, limit: usize) -> StoreResult<Vec<TaskRecord>> {
        let sql = "SELECT $schema.head_of(t), tenant, owner, id, number, context, time,
                       ARRAY(SELECT key FROM $schema.messages WHERE task = t.number),
                       EXISTS (SELECT FROM $schema.webhooks WHERE task = t.number LIMIT 1 OFFSET 0)
                   FROM $schema.tasks t WHERE number > $1 ORDER BY number LIMIT $2";
        let record = |task: &Row| {
            Ok(TaskRecord {
                head: row::head(task)?.ok_or(StoreError::NotFound)?,
                key: row::key(task, 1)?,
                number: row::get(task, 4)?,
                context_id: row::text(task, 5)?.into(),
                time: row::get(task, 6)?,
                messages: row::get(task, 7)?,
                has_webhooks: row::get(task, 8)?,
            })
        };
        self.db.rows(sql, &[&after, &row::bigint(limit)]).await?.iter().map(record).collect()
    }

    async fn restore(&self, piece: Piece) -> StoreResult<()> {
        let TaskRecord { key, context_id, time, messages, .. } = &*piece.record;
        let scope = &key.scope;
        let digests = [row::scope_key(scope), row::context_key(scope, context_id)];
        let texts = [&*key.id, &scope.tenant, &scope.owner, context_id].map(str::as_bytes);
        let names = Vec::from_iter(texts.into_iter().chain(digests.iter().map(Vec::as_slice)));
        let head = piece.head();
        let state = i32::from(head.state).into();
        let head = vec![
            row::bigint(head.position),
            state,
            row::bigint(head.epoch),
            row::bigint(head.size),
            head.activity as i64,
        ];

        let rows = rows::Row::of(&piece.entries, self.writer.mailbox.packs.load(Ordering::Relaxed), &self.db.keys);
        let ends = Vec::from_iter(writer::ends(&rows).into_iter().map(row::bigint));
        let logs = Vec::from_iter(rows.iter().map(|row| row.json.as_slice()));
        let artifacts = Vec::from_iter(rows.iter().map(|row| row.is_artifact));
        let wait_key = piece.open_wait().map(|wait| row::digest([&wait.key]));
        let messages = if piece.is_last { messages.clone() } else { Vec::new() };
        let parameters: [&dyn Parameter; 10] = [
            &names,
            &head,
            time,
            &row::bigint(piece.after),
            &ends,
            &logs,
            &artifacts,
            &wait_key,
            &piece.due(),
            &messages,
        ];
        self.db.one("SELECT $schema.restore($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)", &parameters).await.map(drop)
    }

    async fn restore_webhook(&self, record: &TaskRecord, state: WebhookState) -> StoreResult<()> {
        let WebhookState { webhook, number, cursor, loss } = state;
        let (loss, cause) = loss.map(|loss| (vec![row::bigint(loss.after), loss.time], loss.cause)).unwrap_or_default();
        let parameters: [&dyn Parameter; 9] = [
            &record.key.id.as_bytes(),
            &row::bigint(number),
            &row::digest([&webhook.config.id]),
            &self.db.keys.write_json(&webhook.config),
            &webhook.format,
            &row::bigint(cursor),
            &(cursor < record.head.position),
            &loss,
            &cause.as_bytes(),
        ];
        self.db.one("SELECT $schema.restore_webhook($1, $2, $3, $4, $5, $6, $7, $8, $9)", &parameters).await.map(drop)
    }

    async fn kept_signals(&self, after: Vec<u8>) -> StoreResult<Vec<KeptSignal>> {
        let sql = "SELECT key, (extract(epoch FROM expires) * 1000)::bigint, json FROM $schema.signals
                   WHERE key > $1 ORDER BY key LIMIT 16";
        let signal = |kept: &Row| {
            let key: Vec<u8> = row::get(kept, 0)?;
            let entry = self.db.keys.read_json(row::get(kept, 2)?)?;
            Ok(KeptSignal { place: key.clone(), key, expires: row::get(kept, 1)?, entry })
        };
        self.db.rows(sql, &[&after]).await?.iter().map(signal).collect()
    }

    async fn restore_signal(&self, KeptSignal { key, expires, entry, .. }: KeptSignal) -> StoreResult<()> {
        let sql = "INSERT INTO $schema.signals VALUES ($1, to_timestamp($2 / 1000.0), $3, $4) ON CONFLICT DO NOTHING";
        let json = self.db.keys.write_json(&entry);
        Ok(self.db.rows(sql, &[&key, &expires, &row::bigint(entry.size()), &json]).await.map(drop)?)
    }

    /// One commit that waits for the disk takes all earlier ones with it.
    async fn flush(&self) -> StoreResult<()> {
        Ok(self.db.rows("UPDATE $schema.triwire_format SET version = version", &[]).await.map(drop)?)
    }

    async fn verify(&self) -> StoreResult<Vec<String>> {
        let mut faults = Vec::new();
        for (sql, fault) in FAULTS {
            if !self.db.rows(sql, &[]).await?.is_empty() {
                faults.push(fault.into());
            }
        }
        Ok(faults)
    }
}
