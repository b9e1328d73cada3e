//! Waits, signals, and finding the tasks that need a run.

use std::time::Duration;

use rusqlite::params;
use triwire_core::Timestamp;
use triwire_core::log::{Entry, Wait};
use triwire_store::rows::{self, Row};
use triwire_store::{Append, TaskKey, Work};

use super::{Transaction, now};
use crate::portable::copied_signal_key;
use crate::row::{self, Result, Stored, stored};

impl Transaction<'_> {
    pub(crate) fn signal(&mut self, key: &str, signal: &Entry, keep: Duration) -> Result<usize> {
        self.execute("DELETE FROM signals WHERE expires <= ?", [now()])?;
        let waiting =
            self.rows("SELECT tenant, owner, id FROM tasks WHERE wait_key = ?", [key], |row| row::key(row, 0))?;
        if waiting.is_empty() {
            let expires = (Timestamp::now() + keep).unix_millis();
            self.execute(
                "INSERT OR IGNORE INTO signals VALUES (?, ?, ?)",
                params![key, expires, self.keys.write_json(signal)],
            )?;
        }
        waiting.iter().try_for_each(|task| self.wake(task, signal))?;
        Ok(waiting.len())
    }

    pub(super) fn begin_wait(&mut self, task: &TaskKey, wait: &Wait) -> Result<()> {
        self.expect_due(wait.deadline.unix_millis());
        let mut kept = self.take_kept(&wait.key)?;
        kept.retain(|(expires, _)| *expires > now());
        kept.first().map_or(Ok(()), |(_, signal)| self.wake(task, signal))
    }

    /// Removes the signals that are kept under this key, and gives each with its expiry. A copied one came first.
    pub(crate) fn take_kept(&self, key: &str) -> Result<Vec<(i64, Entry)>> {
        let mut kept = Vec::new();
        for key in [&copied_signal_key(&rows::digest([key])), key] {
            let read = |row: &rusqlite::Row| Ok((row.get(0)?, row::json(row, 1, self.keys)?));
            kept.extend(self.rows("DELETE FROM signals WHERE key = ? RETURNING expires, json", [key], read)?);
        }
        Ok(kept)
    }

    /// Takes back what the last handler was given.
    pub(super) fn offer_all_again(&mut self) -> Result<()> {
        self.execute("UPDATE tasks SET due = 0 WHERE activity != 0 AND due IS NULL", [])?;
        self.expect_due(0);
        self.offer_held_deliveries()
    }

    /// Offers some of the tasks whose time has come. The next commit offers more.
    pub(super) fn offer_due(&mut self) -> Result<()> {
        let Some(due) = self.next_due else { return Ok(()) };
        let now = now();
        if now < due {
            return Ok(());
        }
        let sql = stored!(", tenant, owner, id FROM tasks WHERE activity != 0 AND due <= ? ORDER BY due LIMIT 256");
        for (task, key) in self.rows(sql, [now], Stored::read_with_key)? {
            self.execute("UPDATE tasks SET due = NULL WHERE number = ?", [task.number])?;
            self.work.push(Work::Resume(key, task.head));
        }
        let sql = "SELECT due FROM tasks WHERE activity != 0 AND due IS NOT NULL ORDER BY due LIMIT 1";
        self.next_due = self.rows(sql, [], |row| row.get(0))?.pop();
        Ok(())
    }

    fn expect_due(&mut self, time: i64) {
        self.next_due = Some(self.next_due.map_or(time, |due| due.min(time)));
    }

    fn wake(&mut self, task: &TaskKey, signal: &Entry) -> Result<()> {
        let append = Append::signal(task.clone(), signal.clone());
        self.append(&append, &Row::of(&append.entries, false, self.keys)).map(drop)
    }
}
