//! Webhooks and their cursors.

use rusqlite::{Row, params};
use triwire_core::log::Position;
use triwire_store::{Delivery, StoreError, StoreResult, TaskKey, Webhook, Work};

use super::Transaction;
use crate::row::{self, Result, Stored};

impl Transaction<'_> {
    pub(crate) fn put_webhook(&self, key: &TaskKey, webhook: &Webhook, limit: usize) -> Result<StoreResult<()>> {
        let Some(task) = Stored::find(self.db, key)? else { return Ok(Err(StoreError::NotFound)) };
        match self.check_room_for_webhook(task, webhook, limit)? {
            Ok(()) => self.write_webhook(task, webhook, task.head.position).map(Ok),
            full => Ok(full),
        }
    }

    pub(crate) fn delete_webhook(&self, key: &TaskKey, id: &str) -> Result<StoreResult<()>> {
        let Some(task) = Stored::find(self.db, key)? else { return Ok(Err(StoreError::NotFound)) };
        self.execute("DELETE FROM webhooks WHERE task = ? AND id = ?", params![task.number, id])?;
        Ok(Ok(()))
    }

    pub(crate) fn advance(&self, delivery: &Delivery) -> Result<Option<Webhook>> {
        let Some(task) = Stored::find(self.db, &delivery.key)? else { return Ok(None) };
        let number = delivery.webhook as i64;
        let behind = delivery.cursor < task.head.position;
        let sql = "UPDATE webhooks SET cursor = ?, behind = ? WHERE number = ? RETURNING config, format";
        let read = |row: &Row| Ok(Webhook::new(row::json(row, 0, self.keys)?, row.get::<_, String>(1)?));
        let webhook = self.rows(sql, params![delivery.cursor as i64, behind, number], read)?.pop();
        Ok(if behind { webhook } else { None })
    }

    pub(crate) fn redeliver(&mut self, key: &TaskKey, webhook: i64) -> Result<StoreResult<bool>> {
        let Some(task) = Stored::find(self.db, key)? else { return Ok(Err(StoreError::NotFound)) };
        let sql = "UPDATE webhooks SET cursor = after, behind = TRUE FROM losses
                   WHERE webhook = number AND number = ? AND task = ? AND NOT behind
                   RETURNING number, cursor, (SELECT context FROM tasks WHERE tasks.number = task)";
        let Some(work) = self.rows(sql, [webhook, task.number], |row| delivery(key.clone(), row))?.pop() else {
            return Ok(Ok(false));
        };
        self.execute("DELETE FROM losses WHERE webhook = ?", [webhook])?;
        self.work.push(work);
        Ok(Ok(true))
    }

    pub(super) fn check_room_for_webhook(
        &self,
        task: Stored,
        webhook: &Webhook,
        limit: usize,
    ) -> Result<StoreResult<()>> {
        let sql = "SELECT 1 FROM webhooks WHERE task = ? AND id != ?";
        let others = self.rows(sql, params![task.number, webhook.config.id], |_| Ok(()))?.len();
        Ok(if others < limit { Ok(()) } else { Err(StoreError::TooManyWebhooks(limit)) })
    }

    pub(super) fn write_webhook(&self, task: Stored, webhook: &Webhook, cursor: Position) -> Result<()> {
        self.execute(
            "INSERT INTO webhooks VALUES (NULL, ?, ?, ?, ?, ?, FALSE)
             ON CONFLICT DO UPDATE SET config = excluded.config, format = excluded.format",
            params![
                task.number,
                webhook.config.id,
                self.keys.write_json(&webhook.config),
                webhook.format,
                cursor as i64
            ],
        )?;
        Ok(())
    }

    /// Offers the task's webhooks that had caught up until now.
    pub(super) fn offer_deliveries(&mut self, task: Stored, key: &TaskKey) -> Result<()> {
        let sql = "SELECT webhooks.number, cursor, context FROM webhooks CROSS JOIN tasks ON tasks.number = task
                   WHERE task = ? AND NOT behind";
        let deliveries = self.rows(sql, [task.number], |row| delivery(key.clone(), row))?;
        if !deliveries.is_empty() {
            self.execute("UPDATE webhooks SET behind = TRUE WHERE task = ?", [task.number])?;
            self.work.extend(deliveries);
        }
        Ok(())
    }

    pub(super) fn offer_held_deliveries(&mut self) -> Result<()> {
        let sql = "SELECT webhooks.number, cursor, context, tenant, owner, tasks.id
                   FROM webhooks INDEXED BY webhooks_behind CROSS JOIN tasks ON tasks.number = task WHERE behind";
        let deliveries = self.rows(sql, [], |row| delivery(row::key(row, 3)?, row))?;
        self.work.extend(deliveries);
        Ok(())
    }
}

fn delivery(key: TaskKey, row: &Row) -> Result<Work> {
    Ok(Work::Deliver(Delivery::new(key, row.get(2)?, row::count(row, 0)?, row::count(row, 1)?)))
}
