//! Where a server keeps its tasks.

use std::path::PathBuf;
use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

use triwire_auth::Secret;
use triwire_core::{Error, Result};
use triwire_server::store::TaskKey;
use triwire_server::{MemoryStore, Store};

use super::ServerOptions;

/// The value of `--store`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum StoreOption {
    /// `memory`, or `memory:SIZE`: a [`MemoryStore`] of this many bytes.
    Memory(usize),
    /// `sqlite:PATH`: a file. It needs the feature `sqlite`.
    Sqlite(PathBuf),
    /// `postgres://…`: a database that replicas share. It needs the feature `postgres`.
    Postgres(Secret),
}

impl FromStr for StoreOption {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.split_once(':') {
            None if text == "memory" => Ok(Self::Memory(MemoryStore::DEFAULT_BYTES)),
            Some(("memory", limit)) => super::parse::size(limit).map(Self::Memory),
            Some(("sqlite", path)) if !path.is_empty() => {
                Ok(Self::Sqlite(path.strip_prefix("//").unwrap_or(path).into()))
            }
            // clap quotes a value that is refused here, so whatever may hold a password is left for the store to refuse.
            _ if text.starts_with("postgres") || text.contains(['@', '=']) => Ok(Self::Postgres(text.into())),
            _ => Err(Error::setup("expected memory, memory:SIZE, sqlite:PATH or postgres://…")),
        }
    }
}

#[derive(Clone, Copy, Default)]
struct Opening {
    lease: Option<Duration>,
    upgrade: bool,
    takes_no_new_key: bool,
}

impl StoreOption {
    /// Opens the store, or makes it. With the keys in these files it encrypts what it writes from now on.
    ///
    /// # Errors
    /// If it cannot be opened, needs a key that is not among these, or the program was built without its feature.
    pub async fn open(&self, key_files: &[PathBuf]) -> Result<Arc<dyn Store>> {
        self.open_with(key_files, Opening::default()).await
    }

    /// The same, but the store takes on no key that it does not need already.
    ///
    /// # Errors
    /// As [`StoreOption::open`].
    pub async fn open_as_it_is(&self, key_files: &[PathBuf]) -> Result<Arc<dyn Store>> {
        let mut opened = self.open(&[]).await;
        let mut key_files = key_files.to_vec();
        for _ in 0..key_files.len() {
            if opened.is_err() {
                opened = self.open_with(&key_files, Opening { takes_no_new_key: true, ..Opening::default() }).await;
                key_files.rotate_left(1);
            }
        }
        opened
    }

    pub(super) async fn open_to_serve(&self, options: &ServerOptions) -> Result<Arc<dyn Store>> {
        let opening =
            Opening { lease: options.lease, upgrade: options.upgrade_store == Some(true), takes_no_new_key: false };
        if opening.upgrade && !options.encryption_key.is_empty() {
            // Only an upgraded store takes a key. One that has a key already refuses this, and needs no upgrade.
            let _the_next_opening_says_why = self.open_with(&[], opening).await;
        }
        let store = self.open_with(&options.encryption_key, opening).await?;
        if matches!(store.find(TaskKey::UNFINISHED_COPY).await, Ok(Some(_))) {
            return Err(Error::setup("the task store is an unfinished copy; run `triwire store copy` again"));
        }
        Ok(store)
    }

    #[cfg_attr(not(feature = "postgres"), expect(unused_variables))]
    async fn open_with(&self, key_files: &[PathBuf], opening: Opening) -> Result<Arc<dyn Store>> {
        let Opening { lease, upgrade, takes_no_new_key } = opening;
        #[cfg(any(feature = "sqlite", feature = "postgres"))]
        let keys = match triwire_server::store::Keyring::from_files(key_files)? {
            keys if takes_no_new_key => keys.already_in_use(),
            keys => keys,
        };
        match self {
            Self::Memory(bytes) => Ok(Arc::new(MemoryStore::with_limit(*bytes))),
            #[cfg(feature = "sqlite")]
            Self::Sqlite(path) => {
                let store = triwire_sqlite::SqliteStore::open_encrypted(path, keys).await?;
                if upgrade {
                    store.upgrade().await?;
                }
                Ok(Arc::new(store))
            }
            #[cfg(not(feature = "sqlite"))]
            Self::Sqlite(_) => Err(Error::setup("this program was built without triwire/sqlite")),
            #[cfg(feature = "postgres")]
            Self::Postgres(url) => {
                use triwire_postgres::PostgresStore;
                let lease = lease.unwrap_or(PostgresStore::DEFAULT_LEASE);
                let store = PostgresStore::open_encrypted(url.expose(), lease, keys).await?;
                if upgrade {
                    store.upgrade().await?;
                }
                Ok(Arc::new(store))
            }
            #[cfg(not(feature = "postgres"))]
            Self::Postgres(_) => Err(Error::setup("this program was built without triwire/postgres")),
        }
    }
}
