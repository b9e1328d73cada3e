//! Reading and writing the objects of [the layout](crate::layout), in a folder or in S3.

use std::path::PathBuf;
use std::sync::Arc;

use bytes::Bytes;
use futures_util::{Stream, TryStreamExt};
use object_store::path::Path;
use object_store::{ObjectStore, ObjectStoreExt, PutMode};
use triwire_core::{Error, Result};
use triwire_server::store::{Keyring, StoreError, StoreResult};

use crate::layout::{ABOUT, About, FileKey, LINK_KEY, Listing, Owner};

pub(crate) struct Bucket {
    pub(crate) objects: Arc<dyn ObjectStore>,
    pub(crate) keys: Keyring,
    /// Where the objects are, if they are local.
    folder: Option<PathBuf>,
    area: Path,
}

impl Bucket {
    /// The files of tasks in memory have an area of their own. So a server that is started without its store by
    /// mistake, and finds none of that store's tasks, removes none of their files.
    pub(crate) fn new(objects: Arc<dyn ObjectStore>, folder: Option<PathBuf>, keys: Keyring, is_durable: bool) -> Self {
        Self { objects, keys, folder, area: if is_durable { "durable" } else { "memory" }.into() }
    }

    /// The key that all replicas sign links with. `fresh` becomes that key if there is none yet.
    pub(crate) async fn link_key(&self, fresh: Vec<u8>) -> StoreResult<Vec<u8>> {
        let plain_bytes = fresh.len();
        let stored = self.get_or_put(&LINK_KEY.into(), self.keys.seal(fresh)).await.map_err(StoreError::failed)?;
        // Random bytes may begin as a sealed value does, so only the length tells.
        Ok(if stored.len() > plain_bytes { self.keys.open(&stored)?.into() } else { stored.into() })
    }

    async fn get_or_put(&self, path: &Path, fresh: Vec<u8>) -> object_store::Result<Bytes> {
        match self.get(path).await {
            Err(object_store::Error::NotFound { .. }) => {}
            found => return found,
        }
        match self.objects.put_opts(path, fresh.into(), PutMode::Create.into()).await {
            Ok(_) | Err(object_store::Error::AlreadyExists { .. }) => self.get(path).await,
            Err(error) => Err(error),
        }
    }

    async fn get(&self, path: &Path) -> object_store::Result<Bytes> {
        self.objects.get(path).await?.bytes().await
    }

    /// Stores the key that signs links under the key that writes.
    pub(crate) async fn reseal_link_key(&self, secret: &[u8]) -> Result<()> {
        self.objects.put(&LINK_KEY.into(), self.keys.seal(secret.into()).into()).await.map(drop).map_err(failed)
    }

    /// The same for a small object of JSON, unless it is gone.
    pub(crate) async fn reseal_object(&self, path: &Path) -> Result<()> {
        let stored = match self.get(path).await {
            Err(object_store::Error::NotFound { .. }) => return Ok(()),
            stored => stored.map_err(failed)?,
        };
        let Some(sealed) = self.keys.reseal(&stored).map_err(failed)? else { return Ok(()) };
        self.objects.put(path, sealed.into()).await.map(drop).map_err(failed)
    }

    fn prefix(&self, file: &FileKey) -> Path {
        self.area.clone().join(&*file.owner.0).join(&*file.id)
    }

    pub(crate) fn path(&self, file: &FileKey, object: &str) -> Path {
        self.prefix(file).join(object)
    }

    /// Writes an object whose name says it all.
    pub(crate) async fn mark(&self, file: &FileKey, object: &str) -> Result<()> {
        self.objects.put(&self.path(file, object), Bytes::new().into()).await.map(drop).map_err(failed)
    }

    pub(crate) async fn describe(&self, file: &FileKey, about: &About) -> Result<()> {
        self.objects.put(&self.path(file, ABOUT), self.keys.write_json(about).into()).await.map(drop).map_err(failed)
    }

    /// `None` if that object is missing or damaged.
    pub(crate) async fn about(&self, file: &FileKey) -> Result<Option<About>> {
        match self.get(&self.path(file, ABOUT)).await.map(|stored| self.keys.read_json(&stored)) {
            Ok(Ok(about)) => Ok(Some(about)),
            Ok(Err(StoreError::Damaged(_))) | Err(object_store::Error::NotFound { .. }) => Ok(None),
            Ok(Err(missing_key)) => Err(failed(missing_key)),
            Err(error) => Err(failed(error)),
        }
    }

    pub(crate) async fn delete(&self, file: &FileKey, object: &str) -> Result<()> {
        match self.objects.delete(&self.path(file, object)).await {
            Ok(()) | Err(object_store::Error::NotFound { .. }) => Ok(()),
            Err(error) => Err(failed(error)),
        }
    }

    /// Removes a local file's folder, with what a crash left half written there, which no list shows.
    pub(crate) async fn tidy(&self, file: &FileKey) {
        let Some(folder) = &self.folder else { return };
        let folder = folder.join(self.prefix(file).as_ref());
        let tidying = async {
            let mut entries = tokio::fs::read_dir(&folder).await?;
            while let Some(entry) = entries.next_entry().await? {
                // `object_store` writes NAME#1, and renames it when it is whole.
                if entry.file_name().to_string_lossy().contains('#') {
                    tokio::fs::remove_file(entry.path()).await?;
                }
            }
            tokio::fs::remove_dir(&folder).await
        };
        let _it_may_still_hold_objects = tidying.await;
    }

    pub(crate) async fn list(&self, file: &FileKey) -> Result<Listing> {
        let mut listing = Listing::default();
        let mut objects = self.objects.list(Some(&self.prefix(file)));
        while let Some(object) = objects.try_next().await.map_err(failed)? {
            listing.add(&object);
        }
        Ok(listing)
    }

    /// The files of one owner, or of all. Both kinds of store list a file's objects together.
    pub(crate) fn files(&self, owner: Option<&Owner>) -> impl Stream<Item = Result<(FileKey, Listing)>> + Send + use<> {
        let prefix = owner.map_or_else(|| self.area.clone(), |owner| self.area.clone().join(&*owner.0));
        let mut objects = self.objects.list(Some(&prefix));
        async_stream::try_stream! {
            let mut current: Option<(FileKey, Listing)> = None;
            while let Some(object) = objects.try_next().await.map_err(failed)? {
                let Some(file) = file_of(&object.location) else { continue };
                if let Some(finished) = current.take_if(|(earlier, _)| *earlier != file) {
                    yield finished;
                }
                current.get_or_insert((file, Listing::default())).1.add(&object);
            }
            if let Some(last) = current {
                yield last;
            }
        }
    }
}

/// `None` for an object that is not ours.
fn file_of(object: &Path) -> Option<FileKey> {
    let [_area, owner, id, _object] = object.as_ref().split('/').collect::<Vec<_>>()[..] else { return None };
    let is_hex = |name: &str| name.len() >= 32 && name.bytes().all(|byte| byte.is_ascii_hexdigit());
    (is_hex(owner) && is_hex(id)).then(|| FileKey { owner: Owner(owner.into()), id: id.into() })
}

/// What a caller is told when the store fails. The cause names buckets and paths, so it goes only to the log.
pub(crate) fn failed(cause: impl std::error::Error) -> Error {
    tracing::error!(%cause, "the file store failed");
    Error::try_later("the file store is not working")
}
