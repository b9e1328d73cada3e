//! Between the store's types and their columns.

use rusqlite::types::{FromSqlError, Type};
use rusqlite::{Connection, OptionalExtension, Row, params};
use serde::de::DeserializeOwned;
use triwire_core::TaskState;
use triwire_core::log::Position;
use triwire_store::{Activity, Head, Keyring, Scope, TaskKey};

pub(crate) type Result<T> = rusqlite::Result<T>;

/// A log's entries lie side by side, under keys that hold their position in this many bits.
const POSITION_BITS: u32 = 24;
pub(crate) const LAST_POSITION: Position = (1 << POSITION_BITS) - 1;

/// The columns that [`Stored::read`] needs, first in a query.
macro_rules! stored {
    ($rest:literal) => {
        concat!("SELECT tasks.number, position, state, epoch, size, activity", $rest)
    };
}
pub(crate) use stored;

/// A task's row.
#[derive(Clone, Copy)]
pub(crate) struct Stored {
    pub(crate) number: i64,
    pub(crate) head: Head,
}

impl Stored {
    /// The first column after its own.
    pub(crate) const REST: usize = 6;

    pub(crate) fn read(row: &Row) -> Result<Self> {
        let state: i32 = row.get(2)?;
        let activity: u8 = row.get(5)?;
        let state = TaskState::try_from(state).map_err(|_| FromSqlError::OutOfRange(state.into()))?;
        let activity = Activity::from_number(activity).ok_or(FromSqlError::OutOfRange(activity.into()))?;
        let head = Head::new(count(row, 1)?, state, count(row, 3)?, count(row, 4)? as usize, activity);
        Ok(Self { number: row.get(0)?, head })
    }

    /// For a query whose further columns are `tenant, owner, id`.
    pub(crate) fn read_with_key(row: &Row) -> Result<(Self, TaskKey)> {
        Ok((Self::read(row)?, key(row, Self::REST)?))
    }

    pub(crate) fn find(db: &Connection, key: &TaskKey) -> Result<Option<Self>> {
        db.prepare_cached(stored!(" FROM tasks WHERE id = ? AND +tenant = ? AND +owner = ?"))?
            .query_row(params![key.id, key.scope.tenant, key.scope.owner], Self::read)
            .optional()
    }

    /// The key of one of its entries.
    pub(crate) fn place(&self, position: Position) -> i64 {
        self.number << POSITION_BITS | position.min(LAST_POSITION) as i64
    }
}

pub(crate) fn count(row: &Row, column: usize) -> Result<u64> {
    row.get(column).map(i64::cast_unsigned)
}

/// From the columns `tenant, owner, id`.
pub(crate) fn key(row: &Row, first: usize) -> Result<TaskKey> {
    let text = |offset: usize| Ok::<_, rusqlite::Error>(row.get_ref(first + offset)?.as_str()?);
    Ok(TaskKey::new(Scope::new(text(0)?, text(1)?), text(2)?))
}

pub(crate) fn find_key(db: &Connection, id: &str) -> Result<Option<TaskKey>> {
    db.prepare_cached("SELECT tenant, owner, id FROM tasks WHERE id = ?")?.query_row([id], |row| key(row, 0)).optional()
}

/// From a column of JSON that may be sealed.
pub(crate) fn json<T: DeserializeOwned>(row: &Row, column: usize, keys: &Keyring) -> Result<T> {
    keys.read_json(row.get_ref(column)?.as_bytes()?)
        .map_err(|error| rusqlite::Error::FromSqlConversionFailure(column, Type::Blob, error.into()))
}

pub(crate) fn to_json(value: &impl serde::Serialize) -> Vec<u8> {
    serde_json::to_vec(value).expect("protocol values have only strings as keys")
}
