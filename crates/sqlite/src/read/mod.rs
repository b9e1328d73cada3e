//! Reading, on connections of its own. Each query is bounded by an index, so its cost does not grow with the file.

pub(crate) mod list;
pub(crate) mod task;

use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;
use rusqlite::{Connection, params};
use tokio::sync::Semaphore;
use triwire_core::TaskState;
use triwire_store::{HEAVY_BYTES, Head, StoreError, StoreResult, TaskKey};

use crate::row::{Result, Stored, stored};

const LIGHT_READS: usize = 4;
const HEAVY_READS: usize = 2;

#[derive(Debug)]
pub(crate) struct Readers {
    path: PathBuf,
    unused: Mutex<Vec<Connection>>,
    light: Arc<Semaphore>,
    heavy: Arc<Semaphore>,
}

impl Readers {
    pub(crate) fn new(path: PathBuf) -> Arc<Self> {
        let light = Arc::new(Semaphore::new(LIGHT_READS));
        let heavy = Arc::new(Semaphore::new(HEAVY_READS));
        Arc::new(Self { path, unused: Mutex::default(), light, heavy })
    }

    /// Runs light queries on one state of the file, and off the async threads.
    pub(crate) async fn read<T: Send + 'static>(
        self: &Arc<Self>,
        queries: impl FnOnce(&Connection) -> Result<StoreResult<T>> + Send + 'static,
    ) -> StoreResult<T> {
        self.read_with(&self.light, queries).await
    }

    /// [`Readers::read`] about one task, which must exist.
    pub(crate) async fn of_task<T: Send + 'static>(
        self: &Arc<Self>,
        key: &TaskKey,
        queries: impl FnOnce(&Connection, Stored) -> Result<StoreResult<T>> + Send + 'static,
    ) -> StoreResult<T> {
        let key = key.clone();
        self.read(move |db| Stored::find(db, &key)?.map_or(Ok(Err(StoreError::NotFound)), |task| queries(db, task)))
            .await
    }

    /// For queries that may turn out heavy. They are told the most memory that they may take, and give `None` if they
    /// need more. They then run again in the queue of heavy reads, where they hold up no light one.
    pub(crate) async fn weighed<T: Send + 'static>(
        self: &Arc<Self>,
        queries: impl Fn(&Connection, usize) -> Result<StoreResult<Option<T>>> + Send + Sync + 'static,
    ) -> StoreResult<T> {
        let queries = Arc::new(queries);
        for (permits, most_bytes) in [(&self.light, HEAVY_BYTES), (&self.heavy, usize::MAX)] {
            let queries = queries.clone();
            if let Some(result) = self.read_with(permits, move |db| queries(db, most_bytes)).await? {
                return Ok(result);
            }
        }
        unreachable!("no read needs more than all memory")
    }

    async fn read_with<T: Send + 'static>(
        self: &Arc<Self>,
        permits: &Arc<Semaphore>,
        queries: impl FnOnce(&Connection) -> Result<StoreResult<T>> + Send + 'static,
    ) -> StoreResult<T> {
        let readers = self.clone();
        let permit = permits.clone().acquire_owned().await;
        let reading = tokio::task::spawn_blocking(move || {
            let _permit = permit;
            let unused = readers.unused.lock().pop();
            let db = unused.map_or_else(|| crate::file::open_reader(&readers.path), Ok)?;
            db.prepare_cached("BEGIN")?.execute([])?;
            let result = queries(&db)?;
            db.prepare_cached("COMMIT")?.execute([])?;
            readers.unused.lock().push(db);
            Result::Ok(result)
        });
        reading.await.map_err(StoreError::failed)?.map_err(StoreError::failed)?
    }

    pub(crate) fn close(&self) {
        self.unused.lock().clear();
    }
}

pub(crate) fn idle(db: &Connection, states: &[TaskState], before: i64, limit: usize) -> Result<Vec<(TaskKey, Head)>> {
    let mut query = db.prepare_cached(stored!(
        ", tenant, owner, id FROM counts CROSS JOIN tasks INDEXED BY tasks_by_place USING (tenant, owner, state)
         WHERE state = ? AND time < ? AND activity = 0
         AND NOT EXISTS (SELECT 1 FROM webhooks WHERE task = tasks.number AND behind)"
    ))?;
    let mut found = Vec::new();
    for state in states {
        for row in query.query_map(params![i32::from(*state), before], Stored::read_with_key)?.take(limit - found.len())
        {
            found.push(row.map(|(task, key)| (key, task.head))?);
        }
    }
    Ok(found)
}

pub(crate) fn count(db: &Connection) -> Result<Vec<(TaskState, u64)>> {
    let state = |number: i32| TaskState::try_from(number).unwrap_or_default();
    db.prepare_cached("SELECT state, sum(tasks) FROM counts GROUP BY state")?
        .query_map([], |row| Ok((state(row.get(0)?), row.get::<_, i64>(1)?.cast_unsigned())))?
        .collect()
}
