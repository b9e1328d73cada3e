//! A SQL store whose tables a test can look into and tamper with.

use std::sync::Arc;
use std::time::Duration;

use triwire::{PostgresStore, SqliteStore, Store};
use triwire_tests::{Schema, eventually};

pub(crate) enum Database {
    Sqlite(tempfile::TempDir),
    Postgres(Schema),
}

/// Makes each `async fn name(database: Database)` the tests `name::sqlite` and `name::postgres`.
macro_rules! on_databases {
    ($(async fn $name:ident $arguments:tt $body:block)*) => {$(
        async fn $name $arguments $body

        mod $name {
            use $crate::database::Database;

            #[tokio::test]
            async fn sqlite() {
                super::$name(Database::Sqlite(tempfile::tempdir().unwrap())).await;
            }

            #[tokio::test]
            async fn postgres() {
                super::$name(Database::Postgres(triwire_tests::Schema::new())).await;
            }
        }
    )*};
}
pub(crate) use on_databases;

impl Database {
    /// Its value of `--store`.
    pub(crate) fn option(&self) -> String {
        match self {
            Self::Sqlite(home) => format!("sqlite:{}", home.path().join("tasks.db").display()),
            Self::Postgres(schema) => schema.url(),
        }
    }

    /// An empty one of the other kind.
    pub(crate) fn other_kind(&self) -> Self {
        match self {
            Self::Sqlite(_) => Self::Postgres(Schema::new()),
            Self::Postgres(_) => Self::Sqlite(tempfile::tempdir().unwrap()),
        }
    }

    pub(crate) async fn open(&self) -> Arc<dyn Store> {
        self.open_with(false).await
    }

    pub(crate) async fn open_with(&self, upgrade: bool) -> Arc<dyn Store> {
        match self {
            Self::Sqlite(home) => {
                let store = SqliteStore::open(home.path().join("tasks.db")).await.unwrap();
                if upgrade {
                    store.upgrade().await.unwrap();
                }
                Arc::new(store)
            }
            Self::Postgres(schema) => {
                let store = PostgresStore::with_lease(&schema.url(), Duration::from_secs(2)).await.unwrap();
                if upgrade {
                    store.upgrade().await.unwrap();
                }
                Arc::new(store)
            }
        }
    }

    /// Puts a sample in its place: a file, or a dump of the schema `format_N`.
    pub(crate) async fn restore(&self, format: u32, file: &[u8], dump: &str) {
        match self {
            Self::Sqlite(home) => std::fs::write(home.path().join("tasks.db"), file).unwrap(),
            Self::Postgres(schema) => self.execute(&dump.replace(&format!("format_{format}"), &schema.name)).await,
        }
    }

    /// `$junk` stands for bytes that are no JSON, and `$position` for that of a row of `entries`.
    pub(crate) async fn execute(&self, sql: &str) {
        match self {
            Self::Sqlite(home) => {
                let sql = sql.replace("$junk", "x'7b00'").replace("$position", "place % 16777216");
                rusqlite::Connection::open(home.path().join("tasks.db")).unwrap().execute_batch(&sql).unwrap();
            }
            Self::Postgres(schema) => {
                let sql = sql.replace("$junk", r"'\x7b00'").replace("$position", "place");
                schema.connect().await.batch_execute(&sql).await.unwrap();
            }
        }
    }

    pub(crate) async fn number(&self, sql: &str) -> i64 {
        match self {
            Self::Sqlite(home) => {
                let db = rusqlite::Connection::open(home.path().join("tasks.db")).unwrap();
                db.query_row(sql, [], |row| row.get(0)).unwrap()
            }
            Self::Postgres(schema) => schema.connect().await.query_one(sql, &[]).await.unwrap().get(0),
        }
    }

    pub(crate) async fn rows(&self, table: &str) -> i64 {
        self.number(&format!("SELECT count(*) FROM {table}")).await
    }

    pub(crate) async fn until_rows(&self, table: &str, wanted: impl Fn(i64) -> bool) {
        eventually(table, async || wanted(self.rows(table).await).then_some(())).await;
    }

    /// The oldest format whose builds can use it.
    pub(crate) async fn oldest_format(&self) -> i64 {
        match self {
            Self::Sqlite(_) => self.number("PRAGMA user_version").await,
            Self::Postgres(_) => self.number("SELECT version::bigint FROM triwire_format").await,
        }
    }
}
