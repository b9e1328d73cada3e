//! Copying the store, and checking it.

use rusqlite::{Connection, Row, params};
use triwire_store::operator::{KeptSignal, Piece, Portable, TaskRecord, WebhookState};
use triwire_store::{MessageKey, StoreResult, async_trait, rows};

use crate::SqliteStore;
use crate::row::{LAST_POSITION, Result, Stored, stored};

/// Begins the key of a signal that was copied here. The digest of its real key follows.
const COPIED_SIGNAL: &str = "triwire/copied/";

/// Each finds rows that should not exist, and says what they mean.
const FAULTS: [(&str, &str); 3] = [
    (
        "SELECT 1 FROM (SELECT tenant, owner, state, 1 AS tasks FROM tasks UNION ALL SELECT tenant, owner, state, -tasks FROM counts)
         GROUP BY tenant, owner, state HAVING sum(tasks) != 0",
        "the counts of tasks by state are wrong",
    ),
    ("SELECT 1 FROM entries WHERE place >> 24 NOT IN (SELECT number FROM tasks)", "there are entries of no task"),
    ("SELECT 1 FROM webhooks WHERE task NOT IN (SELECT number FROM tasks)", "there are webhooks of no task"),
];

pub(crate) fn copied_signal_key(digest: &[u8]) -> String {
    format!("{COPIED_SIGNAL}{}", hex::encode(digest))
}

#[async_trait]
impl Portable for SqliteStore {
    async fn records(&self, after: i64, limit: usize) -> StoreResult<Vec<TaskRecord>> {
        let sql = stored!(
            ", tenant, owner, id, context, time, EXISTS (SELECT 1 FROM webhooks WHERE task = tasks.number)
             FROM tasks WHERE number > ? ORDER BY number"
        );
        let read = move |db: &Connection| {
            db.prepare_cached(sql)?
                .query_map([after], |row| record(db, row))?
                .take(limit)
                .collect::<Result<_>>()
                .map(Ok)
        };
        self.readers.read(read).await
    }

    async fn restore(&self, piece: Piece) -> StoreResult<()> {
        let rows = rows::Row::of(&piece.entries, true, &self.keys);
        self.writer.jobs().write_unsynced(move |transaction| transaction.restore(&piece, &rows)).await
    }

    async fn restore_webhook(&self, record: &TaskRecord, webhook: WebhookState) -> StoreResult<()> {
        let record = record.clone();
        self.writer.jobs().write_unsynced(move |transaction| transaction.restore_webhook(&record, &webhook)).await
    }

    async fn kept_signals(&self, after: Vec<u8>) -> StoreResult<Vec<KeptSignal>> {
        let keys = self.keys.clone();
        let signal = move |row: &Row| {
            let key: String = row.get(0)?;
            let copied = key.strip_prefix(COPIED_SIGNAL).and_then(|digest| hex::decode(digest).ok());
            let digest = copied.unwrap_or_else(|| rows::digest([&key]));
            let expires = row.get(1)?;
            let entry = keys.read_json(row.get_ref(2)?.as_bytes()?);
            Ok(entry.map(|entry| KeptSignal { place: key.into(), key: digest, expires, entry }))
        };
        let sql = "SELECT key, expires, json FROM signals WHERE key > ? ORDER BY key LIMIT 16";
        let read = move |db: &Connection| {
            db.prepare_cached(sql)?.query_map([String::from_utf8_lossy(&after)], signal)?.collect()
        };
        self.readers.read(read).await
    }

    async fn restore_signal(&self, signal: KeptSignal) -> StoreResult<()> {
        let json = self.keys.write_json(&signal.entry);
        let writing = self.writer.jobs().write_unsynced(move |transaction| {
            let values = params![copied_signal_key(&signal.key), signal.expires, json];
            transaction.execute("INSERT OR IGNORE INTO signals VALUES (?, ?, ?)", values).map(|_| Ok(()))
        });
        writing.await
    }

    async fn flush(&self) -> StoreResult<()> {
        // A commit that changes nothing would sync nothing.
        let touch = "UPDATE format SET version = -version; UPDATE format SET version = -version";
        self.writer.jobs().write(move |transaction| transaction.db.execute_batch(touch).map(Ok)).await?;
        self.writer.fold_wal().await;
        Ok(())
    }

    async fn verify(&self) -> StoreResult<Vec<String>> {
        let read = |db: &Connection| {
            let mut pages = db.prepare("SELECT * FROM pragma_integrity_check(20) WHERE integrity_check != 'ok'")?;
            let mut faults = pages.query_map([], |row| row.get(0))?.collect::<Result<Vec<String>>>()?;
            for (sql, fault) in FAULTS {
                if faults.is_empty() && db.prepare(sql)?.exists([])? {
                    faults.push(fault.into());
                }
            }
            Ok(Ok(faults))
        };
        self.readers.read(read).await
    }
}

fn record(db: &Connection, row: &Row) -> Result<TaskRecord> {
    let (task, key) = Stored::read_with_key(row)?;
    let mut own =
        db.prepare_cached("SELECT message FROM entries WHERE place BETWEEN ? AND ? AND message IS NOT NULL")?;
    let digest = |row: &Row| Ok(rows::message_digest(&key.scope, MessageKey(u128::from_be_bytes(row.get(0)?))));
    let mut copied = db.prepare_cached("SELECT digest FROM copied_messages WHERE task = ?")?;
    let messages = own
        .query_map([task.place(0), task.place(LAST_POSITION)], digest)?
        .chain(copied.query_map([task.number], |row| row.get(0))?)
        .collect::<Result<_>>()?;
    Ok(TaskRecord {
        key,
        number: task.number,
        context_id: row.get(Stored::REST + 3)?,
        head: task.head,
        time: row.get(Stored::REST + 4)?,
        messages,
        has_webhooks: row.get(Stored::REST + 5)?,
    })
}
