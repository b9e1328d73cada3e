//! Reading. Each answer comes from one statement, and so from one moment.

pub(crate) mod task;

use triwire_core::TaskState;
use triwire_store::{Head, StoreError, StoreResult, TaskKey};

use crate::database::Database;
use crate::row;

pub(crate) async fn idle(
    db: &Database,
    states: &[TaskState],
    before: i64,
    limit: usize,
) -> StoreResult<Vec<(TaskKey, Head)>> {
    let sql = "SELECT old.* FROM $schema.counts c, LATERAL (
                   SELECT $schema.head_of(t), tenant, owner, id FROM $schema.tasks t
                   WHERE scope_key = c.scope_key AND state = c.state AND time < $2 AND activity = 0
                   AND NOT EXISTS (SELECT FROM $schema.webhooks WHERE task = t.number AND behind) ORDER BY time LIMIT $3
               ) old WHERE c.state = ANY ($1) LIMIT $3";
    let states = Vec::from_iter(states.iter().map(|state| i32::from(*state)));
    let found = db.rows(sql, &[&states, &before, &row::bigint(limit)]).await?;
    found.iter().map(|task| Ok((row::key(task, 1)?, row::head(task)?.ok_or(StoreError::NotFound)?))).collect()
}

pub(crate) async fn counts(db: &Database) -> StoreResult<Vec<(TaskState, u64)>> {
    let sql = "SELECT state::bigint, sum(c.tasks)::bigint FROM $schema.counts c WHERE c.tasks > 0 GROUP BY 1";
    let found = db.rows(sql, &[]).await?;
    found.iter().map(|state| Ok((row::state(row::get(state, 0)?)?, row::get::<i64>(state, 1)? as u64))).collect()
}
