//! Writing the tasks of another store, exactly as that had them.

use std::sync::Arc;

use rusqlite::params;
use triwire_store::operator::{Piece, TaskRecord, WebhookState};
use triwire_store::rows::{self, Row};
use triwire_store::{MessageKey, Scope, StoreError, StoreResult};

use super::Transaction;
use crate::format;
use crate::row::{LAST_POSITION, Result, Stored};

impl Transaction<'_> {
    /// `rows` are those of its entries.
    pub(crate) fn restore(&mut self, piece: &Piece, rows: &[Row]) -> Result<StoreResult<()>> {
        let TaskRecord { key, context_id, head: whole, time, messages, .. } = &*piece.record;
        if format::oldest(self.db)? < format::PACKS {
            return Ok(Err(StoreError::failed(rows::NEEDS_UPGRADE)));
        }
        if whole.position > LAST_POSITION {
            return Ok(Err(StoreError::Full(whole.size)));
        }
        if piece.after == 0 {
            self.delete_some(vec![key.clone()])?;
            self.execute(
                "INSERT INTO tasks VALUES (NULL, ?, ?, ?, ?, 0, ?, 0, ?, 0, ?, NULL, NULL)",
                params![
                    key.id,
                    key.scope.tenant,
                    key.scope.owner,
                    context_id,
                    i32::from(whole.state),
                    whole.size as i64,
                    time
                ],
            )?;
            self.count(&key.scope, whole.state, 1);
        }
        let Some(task) = Stored::find(self.db, key)? else { return Ok(Err(StoreError::NotFound)) };
        let mut position = piece.after;
        for row in rows {
            position += row.entries;
            let values = params![task.place(position), row.is_artifact, row.json];
            self.execute("INSERT INTO entries VALUES (?, ?, NULL, ?)", values)?;
        }
        let head = piece.head();
        let wait_key = piece.open_wait().map(|wait| &wait.key);
        self.execute(
            "UPDATE tasks SET position = ?, epoch = ?, activity = ?, wait_key = ?, due = ? WHERE number = ?",
            params![head.position as i64, head.epoch as i64, head.activity as u8, wait_key, piece.due(), task.number],
        )?;
        for digest in messages.iter().filter(|_| piece.is_last) {
            self.execute("INSERT OR IGNORE INTO copied_messages VALUES (?, ?)", params![digest, task.number])?;
        }
        Ok(Ok(()))
    }

    pub(crate) fn restore_webhook(&self, record: &TaskRecord, state: &WebhookState) -> Result<StoreResult<()>> {
        let Some(task) = Stored::find(self.db, &record.key)? else { return Ok(Err(StoreError::NotFound)) };
        let WebhookState { webhook, number, cursor, loss } = state;
        let config = self.keys.write_json(&webhook.config);
        let is_behind = *cursor < record.head.position;
        self.execute(
            "INSERT INTO webhooks
             VALUES ((SELECT ?1 WHERE NOT EXISTS (SELECT 1 FROM webhooks WHERE number = ?1)), ?2, ?3, ?4, ?5, ?6, ?7)",
            params![*number as i64, task.number, webhook.config.id, config, webhook.format, *cursor as i64, is_behind],
        )?;
        if let Some(loss) = loss {
            let values = params![self.db.last_insert_rowid(), loss.after as i64, loss.time, loss.cause];
            self.execute("INSERT INTO losses VALUES (?, ?, ?, ?)", values)?;
        }
        Ok(Ok(()))
    }

    /// The copied task of this scope that the message belongs to.
    pub(super) fn first_copied_task(&self, scope: &Scope, message: MessageKey) -> Result<Option<Arc<str>>> {
        // Most stores have none, and need not compute a digest for each send.
        if !self.db.prepare_cached("SELECT 1 FROM copied_messages")?.exists([])? {
            return Ok(None);
        }
        let sql = "SELECT id FROM copied_messages CROSS JOIN tasks ON number = task WHERE digest = ?";
        Ok(self.rows(sql, [rows::message_digest(scope, message)], |row| row.get(0))?.pop())
    }
}
