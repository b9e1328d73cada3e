//! Reading tasks, from their snapshots and their rows.

use std::sync::Arc;

use tokio::sync::Semaphore;
use tokio_postgres::Row;
use triwire_core::Task;
use triwire_core::log::{Entry, Position};
use triwire_store::rows::{self, Mark, Reading, Replay, Saved};
use triwire_store::{
    HEAVY_BYTES, Head, Keyring, Page, Place, Query, READ_BYTES, Scope, Selection, Snapshot, StoreError, StoreResult,
    TaskKey,
};

use crate::chores::{Chore, Chores};
use crate::database::{Database, Parameter};
use crate::row;

/// The arguments of `read_tasks` after the first.
const ARGUMENTS: &str = "$1, $2, $3, $4, $5, $6";
/// The first column after those of `read_tasks`.
const REST: usize = 10;

pub(crate) struct Reader {
    db: Database,
    /// Heavy reads take turns, so that light ones always find a connection.
    heavy: Arc<Semaphore>,
    chores: Chores,
}

/// One row of `read_tasks`.
pub(crate) struct Fetched(Row);

impl Reader {
    pub(crate) fn new(db: Database, pool_size: usize, chores: Chores) -> Self {
        Self { db, heavy: Semaphore::new((pool_size / 4).max(1)).into(), chores }
    }

    pub(crate) async fn entries(&self, key: &TaskKey, after: Position) -> StoreResult<Vec<Entry>> {
        let scope = row::scope_key(&key.scope);
        let parameters: [&dyn Parameter; 4] =
            [&key.id.as_bytes(), &scope, &row::bigint(after), &row::bigint(READ_BYTES)];
        let found = self.db.one("SELECT * FROM $schema.replay($1, $2, $3, $4)", &parameters).await?;
        let mut replay = Replay::new(after, &self.db.keys);
        let _full_or_damaged = log_rows(&found, 0)?.try_for_each(|(end, json)| replay.add(end, json));
        replay.finish()
    }

    pub(crate) async fn snapshot(&self, key: &TaskKey, selection: Selection) -> StoreResult<Snapshot> {
        let (snapshot, mark) = match self.try_snapshot(key, selection, true).await {
            // The damage may be in the snapshot alone.
            Err(StoreError::Damaged(_)) => self.try_snapshot(key, selection, false).await?,
            read => read?,
        };
        if mark.is_stale(snapshot.head) {
            self.chores.ask(Chore::Compact(key.clone()));
        }
        Ok(snapshot)
    }

    async fn try_snapshot(&self, key: &TaskKey, selection: Selection, saved: bool) -> StoreResult<(Snapshot, Mark)> {
        let fetch = async |most_bytes| fetch(&self.db, key, selection, saved, most_bytes).await.map(|task| vec![task]);
        let keys = self.db.keys.clone();
        self.weighed(fetch, move |tasks| Ok((tasks[0].snapshot(selection, &keys)?, tasks[0].mark()?))).await
    }

    pub(crate) async fn page(&self, scope: &Scope, query: &Query) -> StoreResult<Page> {
        let selection = query.selection();
        let keys = self.db.keys.clone();
        let read = move |rows: Vec<Fetched>| {
            let count = |column| row::get::<i64>(&rows[0].0, REST + column).map(|count| count as usize);
            let counts = (count(0)?, count(1)?, count(2)?);
            let mut tasks = Vec::new();
            // Each row is freed once it is read, so that a page is not in memory twice.
            for task in rows {
                if let Some(head) = row::head(&task.0)? {
                    let is_stale = task.mark()?.is_stale(head);
                    let (read, is_damaged) = match task.snapshot(selection, &keys) {
                        Err(StoreError::Damaged(_)) => (task.unreadable(head)?, true),
                        snapshot => (snapshot?.task, false),
                    };
                    tasks.push((read, is_damaged, is_stale));
                }
            }
            Ok((tasks, counts))
        };
        let (read, (found, total, looked_through)) =
            self.weighed(async |most_bytes| fetch_page(&self.db, scope, query, most_bytes).await, read).await?;

        let mut tasks = Vec::new();
        for (mut task, is_damaged, is_stale) in read {
            if is_stale {
                self.chores.ask(Chore::Compact(TaskKey::new(scope.clone(), &task.id)));
            }
            // The damage may be in the snapshot alone.
            if is_damaged {
                match self.snapshot(&TaskKey::new(scope.clone(), &task.id), selection).await {
                    Err(cause @ (StoreError::Damaged(_) | StoreError::NotFound)) => {
                        tracing::error!(task_id = task.id, %cause, "a task is listed without its content");
                    }
                    snapshot => task = snapshot?.task,
                }
            }
            tasks.push(task);
        }
        if let Some(context) = query.context_id.as_ref().filter(|_| looked_through > rows::LARGE_CONTEXT) {
            self.chores.ask(Chore::IndexContext(row::context_key(scope, context)));
        }
        let more = found > tasks.len();
        Ok(Page::new(tasks, more, total))
    }

    /// Fetches and reads tasks. If they turn out heavy, it waits its turn, and reads them off the runtime's threads.
    async fn weighed<T: Send + 'static, F: Future<Output = StoreResult<Vec<Fetched>>>>(
        &self,
        fetch: impl Fn(usize) -> F,
        read: impl FnOnce(Vec<Fetched>) -> StoreResult<T> + Send + 'static,
    ) -> StoreResult<T> {
        let light = fetch(HEAVY_BYTES).await?;
        if !light.last().is_some_and(Fetched::is_too_heavy) {
            return read(light);
        }
        drop(light);
        let turn = self.heavy.clone().acquire_owned().await;
        let heavy = fetch(usize::MAX).await?;
        let reading = tokio::task::spawn_blocking(move || {
            let _turn = turn;
            read(heavy)
        });
        reading.await.map_err(StoreError::failed)?
    }
}

/// One task, from its snapshot if `saved`, and otherwise from its whole log.
pub(crate) async fn fetch(
    db: &Database,
    key: &TaskKey,
    selection: Selection,
    saved: bool,
    most_bytes: usize,
) -> StoreResult<Fetched> {
    let sql = format!(
        "SELECT r.* FROM $schema.tasks t, $schema.read_tasks(ARRAY[t.number], {ARGUMENTS}) r
         WHERE t.id = $7 AND t.scope_key = $8"
    );
    let Selection { artifacts, run_state, .. } = selection;
    let [history, most_bytes] = [selection.history, most_bytes].map(row::bigint);
    let scope = row::scope_key(&key.scope);
    let parameters: [&dyn Parameter; 8] =
        [&artifacts, &history, &run_state, &saved, &i64::MAX, &most_bytes, &key.id.as_bytes(), &scope];
    db.one(&sql, &parameters).await.map(Fetched)
}

/// At least one row. Each ends with the number of tasks that were found, the total, and how many were looked through.
async fn fetch_page(db: &Database, scope: &Scope, query: &Query, most_bytes: usize) -> StoreResult<Vec<Fetched>> {
    let sql = format!(
        "SELECT head, mark, summary, notes, artifacts, places, jsons, task_id, task_context, task_time,
             cardinality(numbers)::bigint, total, looked_through
         FROM $schema.find_tasks($7, $8, $9, $10, $11, $12, $13)
         LEFT JOIN $schema.read_tasks(numbers[:$13], {ARGUMENTS}) WITH ORDINALITY ON true ORDER BY ordinality"
    );
    let key = query.context_id.as_ref().map_or_else(|| row::scope_key(scope), |id| row::context_key(scope, id));
    let (time, id) = query.below.as_ref().map_or((i64::MAX, ""), |below| (below.time, &below.id));
    let [history, page_bytes, most_bytes] = [query.history, query.most_bytes, most_bytes].map(row::bigint);
    // It indexes an array.
    let limit = row::bigint(query.limit).min(i32::MAX.into());
    let reading: [&dyn Parameter; 6] =
        [&query.detail.has_artifacts(), &history, &false, &true, &page_bytes, &most_bytes];
    let state = query.state.map(i32::from);
    let finding: [&dyn Parameter; 7] =
        [&key, &query.context_id.is_some(), &state, &query.since, &time, &id.as_bytes(), &limit];
    Ok(db.rows(&sql, &[&reading[..], &finding].concat()).await?.into_iter().map(Fetched).collect())
}

impl Fetched {
    pub(crate) fn head(&self) -> StoreResult<Head> {
        row::head(&self.0)?.ok_or(StoreError::NotFound)
    }

    pub(crate) fn mark(&self) -> StoreResult<Mark> {
        row::mark(&self.0, 1)
    }

    pub(crate) fn saved(&self) -> StoreResult<Option<Saved<'_>>> {
        let Some(summary) = row::get(&self.0, 2)? else { return Ok(None) };
        Ok(Some(Saved { mark: self.mark()?, summary, notes: row::get(&self.0, 3)?, artifacts: row::get(&self.0, 4)? }))
    }

    pub(crate) fn rows(&self) -> StoreResult<impl Iterator<Item = (Position, &[u8])>> {
        log_rows(&self.0, 5)
    }

    fn is_too_heavy(&self) -> bool {
        self.head().is_ok() && matches!(row::get::<Option<Vec<i64>>>(&self.0, 5), Ok(None))
    }

    fn snapshot(&self, selection: Selection, keys: &Keyring) -> StoreResult<Snapshot> {
        let mut reading = Reading::new(selection, self.saved()?, keys)?;
        self.rows()?.try_for_each(|(end, json)| reading.add(end, json))?;
        Ok(reading.finish(self.head()?))
    }

    fn unreadable(&self, head: Head) -> StoreResult<Task> {
        let place = Place { time: row::get(&self.0, 9)?, id: row::text(&self.0, 7)?.into() };
        Ok(rows::unreadable_task(&place, row::text(&self.0, 8)?, head.state))
    }
}

/// From the columns `places, jsons`.
fn log_rows(found: &Row, first: usize) -> StoreResult<impl Iterator<Item = (Position, &[u8])>> {
    let places = row::get::<Option<Vec<i64>>>(found, first)?.into_iter().flatten();
    Ok(places.map(i64::cast_unsigned).zip(row::jsons(found, first + 1)?))
}
