use std::collections::HashMap;
use std::sync::Arc;

use rusqlite::{Connection, Params, Row, params};
use triwire_core::TaskState;
use triwire_core::log::Entry;
use triwire_store::{Head, Keyring, Scope, Work};

use super::Mailbox;
use crate::row::Result;

/// Changes that share one commit, and the news of them, which is kept back until that has succeeded.
pub(crate) struct Transaction<'a> {
    pub(crate) db: &'a Connection,
    pub(crate) keys: &'a Keyring,
    pub(super) appended: Vec<(Arc<str>, Head, Arc<[Entry]>)>,
    pub(super) deleted: Vec<Arc<str>>,
    pub(crate) work: Vec<Work>,
    pub(super) next_due: Option<i64>,
    counts: HashMap<(Scope, TaskState), i64>,
}

impl<'a> Transaction<'a> {
    pub(super) fn begin(db: &'a Connection, keys: &'a Keyring, next_due: Option<i64>) -> Result<Self> {
        db.prepare_cached("BEGIN IMMEDIATE")?.execute([])?;
        Ok(Self {
            db,
            keys,
            appended: Vec::new(),
            deleted: Vec::new(),
            work: Vec::new(),
            next_due,
            counts: HashMap::new(),
        })
    }

    pub(crate) fn execute(&self, sql: &str, parameters: impl Params) -> Result<usize> {
        self.db.prepare_cached(sql)?.execute(parameters)
    }

    pub(crate) fn rows<T>(
        &self,
        sql: &str,
        parameters: impl Params,
        read: impl FnMut(&Row) -> Result<T>,
    ) -> Result<Vec<T>> {
        self.db.prepare_cached(sql)?.query_map(parameters, read)?.collect()
    }

    pub(crate) fn upgrade(&self) -> Result<()> {
        crate::format::upgrade(self.db)
    }

    pub(crate) fn count(&mut self, scope: &Scope, state: TaskState, change: i64) {
        *self.counts.entry((scope.clone(), state)).or_default() += change;
    }

    /// Gives the time at which a task is next due.
    pub(super) fn commit(self, mailbox: &Mailbox) -> Result<Option<i64>> {
        for ((scope, state), change) in self.counts.iter().filter(|(_, change)| **change != 0) {
            let state = i32::from(*state);
            self.execute(
                "INSERT INTO counts VALUES (?, ?, ?, ?) ON CONFLICT DO UPDATE SET tasks = tasks + excluded.tasks",
                params![scope.tenant, scope.owner, state, change],
            )?;
            if *change < 0 {
                self.execute(
                    "DELETE FROM counts WHERE tenant = ? AND owner = ? AND state = ? AND tasks = 0",
                    params![scope.tenant, scope.owner, state],
                )?;
            }
        }
        self.execute("COMMIT", [])?;
        // Work first, so that a shutdown which sees a task end also finds that task's last deliveries.
        if !self.work.is_empty() {
            mailbox.work.lock().extend(self.work);
            mailbox.work_is_due.notify_one();
        }
        for (id, head, entries) in self.appended {
            mailbox.watchers.publish(&id, head, entries);
        }
        for id in &self.deleted {
            mailbox.watchers.publish_deletion(id);
        }
        Ok(self.next_due)
    }
}
