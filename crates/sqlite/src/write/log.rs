//! Adding to a log, and removing one.

use std::sync::Arc;

use rusqlite::params;
use triwire_store::rows::Row;
use triwire_store::{Activity, Admission, Append, Appended, Head, MessageKey, StoreError, StoreResult, TaskKey, Work};

use super::Transaction;
use crate::row::{LAST_POSITION, Result, Stored};

/// Deleting overwrites, so one commit deletes about this much, or else one task.
const MOST_DELETED_BYTES: usize = 4 << 20;

impl Transaction<'_> {
    /// `rows` are those of its entries.
    pub(crate) fn append(&mut self, append: &Append, rows: &[Row]) -> Result<StoreResult<Appended>> {
        let key = &append.key;
        let message = append.message.map(|message| message.0.to_be_bytes());
        if let Some(id) = append.message.map(|message| self.first_task(key, message)).transpose()?.flatten() {
            return Ok(Ok(Appended::Repeat(id)));
        }
        let before = Stored::find(self.db, key)?;
        let head = match append.admit(before.map(|task| task.head)) {
            Ok(Admission::Write(head)) if head.position > LAST_POSITION - u64::from(!append.is_essential()) => {
                return Ok(Err(StoreError::Full(head.size)));
            }
            Ok(Admission::Write(head)) => head,
            Ok(Admission::Answer(appended)) => return Ok(Ok(appended)),
            Err(error) => return Ok(Err(error)),
        };
        if let Some((task, new)) = before.zip(append.webhook.as_ref())
            && let Err(full) = self.check_room_for_webhook(task, &new.webhook, new.limit)?
        {
            return Ok(Err(full));
        }

        let task = Stored { number: self.write_head(append, before, head)?, head };
        let start = before.map_or(0, |before| before.head.position);
        let mut position = start;
        for row in rows {
            let message = if position == start { message } else { None };
            position += row.entries;
            let values = params![task.place(position), row.is_artifact, message, row.json];
            self.execute("INSERT INTO entries VALUES (?, ?, ?, ?)", values)?;
        }
        if let Some(message) = message {
            self.execute("INSERT INTO messages VALUES (?, ?)", params![message, task.number])?;
        }
        if let Some(new) = &append.webhook {
            self.write_webhook(task, &new.webhook, start)?;
        }
        if before.is_some() || append.webhook.is_some() {
            self.offer_deliveries(task, key)?;
        }
        self.appended.push((key.id.clone(), head, append.entries.clone()));
        if head.activity == Activity::Due {
            self.work.push(Work::Resume(key.clone(), head));
        }
        if let Some(wait) = append.wait() {
            self.begin_wait(key, wait)?;
        }
        Ok(Ok(Appended::Stored(head)))
    }

    /// Gives the number of tasks that it deleted, and the keys that it left for another commit.
    pub(crate) fn delete_some(&mut self, mut keys: Vec<TaskKey>) -> Result<(usize, Vec<TaskKey>)> {
        let earlier = self.deleted.len();
        let mut bytes = 0;
        while bytes < MOST_DELETED_BYTES
            && let Some(key) = keys.pop()
        {
            let Some(task) = Stored::find(self.db, &key)? else { continue };
            bytes += task.head.size;
            let first = task.place(0);
            let last = task.place(LAST_POSITION);
            self.execute(
                "DELETE FROM messages WHERE task = ? AND key IN (SELECT message FROM entries WHERE place BETWEEN ? AND ?)",
                [task.number, first, last],
            )?;
            self.execute("DELETE FROM entries WHERE place BETWEEN ? AND ?", [first, last])?;
            self.execute("DELETE FROM webhooks WHERE task = ?", [task.number])?;
            self.execute("DELETE FROM tasks WHERE number = ?", [task.number])?;
            self.count(&key.scope, task.head.state, -1);
            self.deleted.push(key.id.clone());
        }
        Ok((self.deleted.len() - earlier, keys))
    }

    /// The task of this scope that the message already belongs to.
    fn first_task(&self, key: &TaskKey, message: MessageKey) -> Result<Option<Arc<str>>> {
        let sql =
            "SELECT id FROM messages CROSS JOIN tasks ON number = task WHERE key = ? AND +tenant = ? AND +owner = ?";
        let own =
            self.rows(sql, params![message.0.to_be_bytes(), key.scope.tenant, key.scope.owner], |row| row.get(0))?;
        own.into_iter().next().map_or_else(|| self.first_copied_task(&key.scope, message), |id| Ok(Some(id)))
    }

    /// Gives the task's number.
    fn write_head(&mut self, append: &Append, before: Option<Stored>, head: Head) -> Result<i64> {
        let scope = &append.key.scope;
        let time = append.status_time();
        let position = head.position as i64;
        let epoch = head.epoch as i64;
        let size = head.size as i64;
        let state = i32::from(head.state);
        let activity = head.activity as u8;
        let (wait_key, due) = append.wait().map(|wait| (&wait.key, wait.deadline.unix_millis())).unzip();
        if before.is_none_or(|before| before.head.state != head.state) {
            if let Some(before) = before {
                self.count(scope, before.head.state, -1);
            }
            self.count(scope, head.state, 1);
        }
        let Some(Stored { number, head: old }) = before else {
            let id = &append.key.id;
            let context = append.context_id();
            self.execute(
                "INSERT INTO tasks VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                params![
                    id,
                    scope.tenant,
                    scope.owner,
                    context,
                    position,
                    state,
                    epoch,
                    size,
                    activity,
                    time,
                    wait_key,
                    due
                ],
            )?;
            return Ok(self.db.last_insert_rowid());
        };
        if time.is_none() && (old.activity, old.epoch) == (head.activity, head.epoch) {
            // A chunk touches no index.
            self.execute("UPDATE tasks SET position = ?, size = ? WHERE number = ?", [position, size, number])?;
        } else if append.keeps_run {
            // It may be due, if its run has died.
            self.execute(
                "UPDATE tasks SET position = ?, state = ?, epoch = ?, size = ?, time = coalesce(?, time) WHERE number = ?",
                params![position, state, epoch, size, time, number],
            )?;
        } else {
            self.execute(
                "UPDATE tasks SET position = ?, state = ?, epoch = ?, size = ?, activity = ?, time = coalesce(?, time),
                 wait_key = ?, due = ? WHERE number = ?",
                params![position, state, epoch, size, activity, time, wait_key, due, number],
            )?;
        }
        Ok(number)
    }
}
