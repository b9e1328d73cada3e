//! Between the store's types and their columns.

use tokio_postgres::Row;
use tokio_postgres::types::FromSql;
use triwire_core::TaskState;
use triwire_store::rows::Mark;
pub(crate) use triwire_store::rows::{digest, scope_digest as scope_key};
use triwire_store::{Activity, Head, Scope, StoreError, StoreResult, TaskKey};

pub(crate) fn context_key(scope: &Scope, context: &str) -> Vec<u8> {
    digest([&*scope.tenant, &*scope.owner, context])
}

/// The advisory lock that stands for a digest. Leases have the positive ones.
pub(crate) fn lock(digest: &[u8]) -> i64 {
    -(digest.iter().take(7).fold(1, |lock, byte| lock << 8 | i64::from(*byte)))
}

pub(crate) fn bigint(number: impl TryInto<i64>) -> i64 {
    number.try_into().unwrap_or(i64::MAX)
}

pub(crate) fn get<'a, T: FromSql<'a>>(row: &'a Row, column: usize) -> StoreResult<T> {
    row.try_get(column).map_err(StoreError::failed)
}

pub(crate) fn count(row: &Row, column: usize) -> StoreResult<u64> {
    get(row, column).map(i64::cast_unsigned)
}

pub(crate) fn text(row: &Row, column: usize) -> StoreResult<&str> {
    str::from_utf8(get(row, column)?).map_err(StoreError::failed)
}

/// From the columns `tenant, owner, id`.
pub(crate) fn key(row: &Row, first: usize) -> StoreResult<TaskKey> {
    Ok(TaskKey::new(Scope::new(text(row, first)?, text(row, first + 1)?), text(row, first + 2)?))
}

pub(crate) fn state(number: i64) -> StoreResult<TaskState> {
    TaskState::try_from(number as i32).map_err(|_| StoreError::failed(format!("no state has the number {number}")))
}

/// From a first column that `head_of` made.
pub(crate) fn head(row: &Row) -> StoreResult<Option<Head>> {
    let Some(numbers) = get::<Option<Vec<i64>>>(row, 0)? else { return Ok(None) };
    let damaged = || StoreError::failed(format!("{numbers:?} is not the head of a log"));
    let [position, state_number, epoch, size, activity] = numbers[..] else { return Err(damaged()) };
    let activity = Activity::from_number(activity as u8).ok_or_else(damaged)?;
    Ok(Some(Head::new(position as u64, state(state_number)?, epoch as u64, size as usize, activity)))
}

/// From an array of JSON texts. Null counts as empty.
pub(crate) fn jsons(row: &Row, column: usize) -> StoreResult<impl Iterator<Item = &[u8]>> {
    Ok(get::<Option<Vec<&[u8]>>>(row, column)?.into_iter().flatten())
}

/// From the `mark` of a snapshot. Null is that of a task without one.
pub(crate) fn mark(row: &Row, column: usize) -> StoreResult<Mark> {
    let Some(numbers) = get::<Option<Vec<i64>>>(row, column)? else { return Ok(Mark::default()) };
    numbers.try_into().map(Mark::from_numbers).map_err(|_| StoreError::damaged("its snapshot has no mark"))
}
