//! Sending statements. Each is its own transaction and one round trip, and leaves nothing in its session, so a pooler
//! may put it on any connection.

use std::sync::Arc;

use deadpool::Runtime;
use deadpool::managed::{Object, Pool, PoolError};
use tokio::time::timeout;
use tokio_postgres::Row;
use tokio_postgres::error::SqlState;
use tokio_postgres::types::{ToSql, Type};
use triwire_core::{Error, ErrorKind};
use triwire_store::{Keyring, StoreError, StoreResult};

use crate::connector::Connector;
use crate::{ANSWER_TIMEOUT, Cause};

/// What `hold_lease` raises.
const LEASE_LOST: &str = "TW001";

#[derive(Clone)]
pub(crate) struct Database {
    pool: Pool<Connector>,
    pub(crate) schema: Arc<str>,
    pub(crate) keys: Keyring,
}

/// Why a statement gave no rows.
#[derive(Clone)]
pub(crate) enum Failure {
    /// It did nothing, because another replica has taken over this one's work.
    LeaseLost,
    /// It did nothing, because the database has no room.
    DiskFull,
    /// It may have committed. The cause is shared, since all appends of a batch fail with it.
    Unknown(Arc<dyn std::error::Error + Send + Sync>),
}

impl Failure {
    pub(crate) fn of(cause: &dyn std::error::Error) -> Self {
        Self::unknown(Error::caused_by(ErrorKind::Unavailable, "PostgreSQL", cause))
    }

    fn unknown(cause: impl Into<Cause>) -> Self {
        Self::Unknown(cause.into().into())
    }
}

impl From<StoreError> for Failure {
    fn from(error: StoreError) -> Self {
        Self::unknown(error)
    }
}

impl std::fmt::Display for Failure {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::LeaseLost => f.write_str("this replica's lease is lost"),
            Self::DiskFull => f.write_str("PostgreSQL: the disk is full"),
            Self::Unknown(cause) => write!(f, "{cause}"),
        }
    }
}

impl From<Failure> for StoreError {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::LeaseLost | Failure::DiskFull => Self::failed(failure.to_string()),
            Failure::Unknown(cause) => Self::failed(cause),
        }
    }
}

impl Database {
    pub(crate) fn new(connector: Connector, schema: &str, size: usize, keys: Keyring) -> Result<Self, Cause> {
        let pool = Pool::builder(connector).max_size(size);
        let pool =
            pool.runtime(Runtime::Tokio1).wait_timeout(Some(ANSWER_TIMEOUT)).create_timeout(Some(ANSWER_TIMEOUT));
        Ok(Self { pool: pool.build()?, schema: schema.into(), keys })
    }

    pub(crate) async fn connection(&self) -> Result<Object<Connector>, Cause> {
        self.pool
            .get()
            .await
            .map_err(|error| if let PoolError::Backend(cause) = error { cause } else { error.to_string().into() })
    }

    /// Puts the schema's name in place of `$schema`.
    pub(crate) fn qualify(&self, sql: &str) -> String {
        sql.replace("$schema", &format!("\"{}\"", self.schema))
    }

    pub(crate) async fn rows(&self, sql: &str, parameters: &[&dyn Parameter]) -> Result<Vec<Row>, Failure> {
        let sql = self.qualify(sql);
        let typed = Vec::from_iter(parameters.iter().map(|each| each.typed()));
        let connection = self.connection().await.map_err(|cause| Failure::of(&*cause))?;
        loop {
            let Ok(answer) = timeout(ANSWER_TIMEOUT, connection.query_typed(&sql, &typed)).await else {
                drop(Object::take(connection));
                return Err(Failure::unknown(format!("PostgreSQL gave no answer in {ANSWER_TIMEOUT:?}")));
            };
            let error = match answer {
                Ok(rows) => return Ok(rows),
                Err(error) => error,
            };
            return Err(match error.as_db_error() {
                Some(said) if *said.code() == SqlState::T_R_DEADLOCK_DETECTED => continue,
                Some(said) if said.code().code() == LEASE_LOST => Failure::LeaseLost,
                Some(said) if *said.code() == SqlState::DISK_FULL => Failure::DiskFull,
                said => {
                    // The connection leaves the pool: after a failover, it may lead to a server that no longer takes writes.
                    drop(Object::take(connection));
                    // The server's own error is not kept as a source, since its detail may quote a row.
                    said.map_or_else(
                        || Failure::of(&error),
                        |said| Failure::unknown(format!("PostgreSQL: {}", said.message())),
                    )
                }
            });
        }
    }

    /// For a statement that gives a row if the task is there.
    pub(crate) async fn one(&self, sql: &str, parameters: &[&dyn Parameter]) -> StoreResult<Row> {
        self.rows(sql, parameters).await?.pop().ok_or(StoreError::NotFound)
    }
}

/// A value that knows its SQL type, so that the server need not be asked for it.
pub(crate) trait Parameter: Sync {
    fn typed(&self) -> (&(dyn ToSql + Sync), Type);
}

macro_rules! parameters {
    ($($rust:ty => $sql:ident,)*) => {$(
        impl Parameter for $rust {
            fn typed(&self) -> (&(dyn ToSql + Sync), Type) {
                (self, Type::$sql)
            }
        }
    )*};
}

parameters! {
    bool => BOOL,
    i64 => INT8,
    Option<i32> => INT4,
    Option<i64> => INT8,
    String => TEXT,
    &[u8] => BYTEA,
    Vec<u8> => BYTEA,
    Option<Vec<u8>> => BYTEA,
    Vec<bool> => BOOL_ARRAY,
    Vec<i32> => INT4_ARRAY,
    Vec<i64> => INT8_ARRAY,
    Vec<&[u8]> => BYTEA_ARRAY,
    Vec<Vec<u8>> => BYTEA_ARRAY,
}
