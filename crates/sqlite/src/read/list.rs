//! Finding the tasks of a page.

use rusqlite::{Connection, OptionalExtension, Row, ToSql, params};
use triwire_core::Task;
use triwire_store::rows::{self, Mark};
use triwire_store::{Keyring, Page, Place, Query, Scope, StoreError, StoreResult};

use super::task;
use crate::row::{self, Result, Stored, stored};

/// The tasks of a page, which have yet to be read.
pub(crate) struct Found {
    pub(crate) tasks: Vec<(Place, Stored, Mark)>,
    /// The memory that reading them takes.
    pub(crate) cost: usize,
    more: bool,
    total: usize,
    /// Finding them went through a whole large context.
    pub(crate) lacks_index: bool,
}

/// The queries on an index that is ordered by state, time and id. `?1` and `?2` say whose tasks those are.
struct Index {
    /// Each state that `?3` allows, with its number of tasks.
    counts: &'static str,
    /// The number of tasks in the state `?3` since `?4`.
    recent: &'static str,
    /// Those tasks themselves, from below the place `?5, ?6`.
    top: &'static str,
}

const OF_SCOPE: Index = Index {
    counts: "SELECT state, tasks FROM counts WHERE tenant = ?1 AND owner = ?2 AND state = coalesce(?3, state)",
    recent: "SELECT count(*) FROM tasks WHERE tenant = ?1 AND owner = ?2 AND state = ?3 AND time >= ?4",
    top: stored!(
        ", time, id FROM tasks INDEXED BY tasks_by_place
         WHERE tenant = ?1 AND owner = ?2 AND state = ?3 AND time >= ?4 AND (time, id) < (?5, ?6)
         ORDER BY time DESC, id DESC"
    ),
};

const OF_CONTEXT: Index = Index {
    counts: "SELECT state, tasks FROM context_counts WHERE context = ?1 AND state = coalesce(?3, state)",
    recent: "SELECT count(*) FROM context_places WHERE context = ?1 AND state = ?3 AND time >= ?4",
    top: "SELECT number, position, p.state, epoch, size, activity, p.time, p.id
          FROM context_places p CROSS JOIN tasks ON number = task
          WHERE p.context = ?1 AND p.state = ?3 AND p.time >= ?4 AND (p.time, p.id) < (?5, ?6)
          ORDER BY p.time DESC, p.id DESC",
};

type Matches = (Vec<(Place, Stored)>, usize);

pub(crate) fn find(db: &Connection, scope: &Scope, query: &Query) -> Result<Found> {
    let mut lacks_index = false;
    let (mut matches, total) = match &query.context_id {
        None => by_place(db, &OF_SCOPE, [&scope.tenant, &scope.owner], query)?,
        Some(context) => match indexed_context(db, scope, context)? {
            Some(number) => by_place(db, &OF_CONTEXT, [&number, &number], query)?,
            None => {
                let members = members(db, scope, context)?;
                lacks_index = members.len() > rows::LARGE_CONTEXT;
                among(members, query)
            }
        },
    };
    matches.sort_unstable_by(|(a, _), (b, _)| b.cmp(a));
    let matched = matches.len();
    let mut tasks = Vec::new();
    let mut cost = 0;
    for (place, task) in matches.into_iter().take(query.limit) {
        let mark = task::mark(db, task)?;
        let with_it = cost + mark.cost(task.head, query.selection());
        if with_it > query.most_bytes && !tasks.is_empty() {
            break;
        }
        cost = with_it;
        tasks.push((place, task, mark));
    }
    Ok(Found { more: matched > tasks.len(), tasks, cost, total, lacks_index })
}

impl Found {
    pub(crate) fn read(&self, db: &Connection, query: &Query, keys: &Keyring) -> Result<StoreResult<Page>> {
        let mut tasks = Vec::new();
        for (place, task, mark) in &self.tasks {
            tasks.push(match task::snapshot(db, *task, *mark, query.selection(), keys)? {
                Ok(snapshot) => snapshot.task,
                Err(cause @ StoreError::Damaged(_)) => unreadable(db, place, *task, &cause)?,
                Err(error) => return Ok(Err(error)),
            });
        }
        Ok(Ok(Page::new(tasks, self.more, self.total)))
    }
}

fn unreadable(db: &Connection, place: &Place, task: Stored, cause: &StoreError) -> Result<Task> {
    tracing::error!(task_id = &*place.id, %cause, "a task is listed without its content");
    let context: String =
        db.query_row("SELECT context FROM tasks WHERE number = ?", [task.number], |row| row.get(0))?;
    Ok(rows::unreadable_task(place, &context, task.head.state))
}

fn indexed_context(db: &Connection, scope: &Scope, context: &str) -> Result<Option<i64>> {
    db.prepare_cached("SELECT number FROM contexts WHERE tenant = ? AND owner = ? AND context = ?")?
        .query_row(params![scope.tenant, scope.owner, context], |row| row.get(0))
        .optional()
}

fn placed(row: &Row) -> Result<(Place, Stored)> {
    Ok((Place { time: row.get(Stored::REST)?, id: row.get(Stored::REST + 1)? }, Stored::read(row)?))
}

fn members(db: &Connection, scope: &Scope, context: &str) -> Result<Vec<(Place, Stored)>> {
    let sql =
        stored!(", time, id FROM tasks INDEXED BY tasks_by_context WHERE tenant = ? AND owner = ? AND context = ?");
    db.prepare_cached(sql)?.query_map(params![scope.tenant, scope.owner, context], placed)?.collect()
}

fn among(mut tasks: Vec<(Place, Stored)>, query: &Query) -> Matches {
    tasks.retain(|(_, task)| query.state.is_none_or(|state| task.head.state == state));
    tasks.retain(|(place, _)| query.since.is_none_or(|since| place.time >= since));
    let total = tasks.len();
    tasks.retain(|(place, _)| query.below.as_ref().is_none_or(|below| place < below));
    (tasks, total)
}

/// The top of each state's part of the index, which between them hold the page and one task more.
fn by_place(db: &Connection, index: &Index, [first, second]: [&dyn ToSql; 2], query: &Query) -> Result<Matches> {
    let mut counts = db.prepare_cached(index.counts)?;
    let mut top = db.prepare_cached(index.top)?;
    let (time, id) = query.below.as_ref().map_or((i64::MAX, ""), |below| (below.time, &below.id));
    let mut found = Vec::new();
    let mut total = 0;
    let mut states = counts.query(params![first, second, query.state.map(i32::from)])?;
    while let Some(counted) = states.next()? {
        let state: i32 = counted.get(0)?;
        total += match query.since {
            Some(since) => {
                let mut recent = db.prepare_cached(index.recent)?;
                recent.query_row(params![first, second, state, since], |row| row::count(row, 0))?
            }
            None => row::count(counted, 1)?,
        };
        let since = query.since.unwrap_or(i64::MIN);
        for task in
            top.query_map(params![first, second, state, since, time, id], placed)?.take(query.limit.saturating_add(1))
        {
            found.push(task?);
        }
    }
    Ok((found, total as usize))
}
