//! Storing files, attaching them to tasks, and finding them again.

use std::fmt;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures_util::TryStreamExt;
use triwire_core::part::Content;
use triwire_core::{Error, ErrorKind, Part, Result};
use triwire_http::files::{FileStream, FilesExtension};
use triwire_server::files::{FileBackend, LinkBase};
use triwire_server::store::{Scope, Selection, StoreError, TaskKey};
use triwire_server::{Store, async_trait};

use crate::bucket::Bucket;
use crate::layout::{self, About, FileKey, Listing, Owner, hold};
use crate::links::{self, Links, Signature};
use crate::quota::Quotas;
use crate::sweep::Released;
use crate::{FilePolicy, FileStore};

/// How long a link that an agent passes to another program works, unless the policy signs all links.
const EXPORTED_LINK: Duration = Duration::from_secs(900);

/// The files of one handler's tasks.
pub struct Files {
    pub(crate) bucket: Bucket,
    pub(crate) policy: FilePolicy,
    pub(crate) links: Links,
    link_key: Vec<u8>,
    pub(crate) quotas: Quotas,
    pub(crate) released: Released,
    tasks: Arc<dyn Store>,
    base: LinkBase,
}

/// A file that is about to be written.
pub(crate) struct NewFile<'a> {
    pub(crate) about: About,
    /// An id that an earlier try may have stored already. Without one it gets a new id.
    pub(crate) id: Option<String>,
    /// The task that holds it from the start. An upload has none.
    pub(crate) task_id: Option<&'a str>,
}

/// A file that can be read.
pub(crate) struct Found {
    pub(crate) about: About,
    pub(crate) content: layout::Content,
}

impl Files {
    /// Opens a place for the files of these tasks. Links begin with `base` where no request says otherwise, as in a
    /// webhook's events.
    ///
    /// # Errors
    /// If the place cannot be reached, or the policy has a time of less than a second.
    pub async fn open(store: &FileStore, policy: FilePolicy, tasks: Arc<dyn Store>, base: &str) -> Result<Self> {
        if policy.sign_links.into_iter().chain([policy.keep_unused]).any(|time| time < Duration::from_secs(1)) {
            return Err(Error::setup("unused files and signed links must last for at least 1s"));
        }
        let (objects, folder) = store.open()?;
        let bucket = Bucket::new(objects, folder, store.keys.clone(), tasks.is_durable());
        let fresh = links::random_bytes();
        let secret = bucket.link_key(fresh.into()).await.map_err(|cause| store.unusable(&cause))?;
        if secret.len() < fresh.len() {
            return Err(store.unusable(&Error::setup("its link-key is damaged; remove it, and a new one is made")));
        }
        Ok(Self {
            bucket,
            policy,
            links: Links::new(&secret),
            link_key: secret,
            quotas: Quotas::new(policy),
            released: Released::default(),
            tasks,
            base: LinkBase(base.into()),
        })
    }

    /// What a card says of these files, when their routes are at this URL.
    pub fn extension(&self, url: &str) -> FilesExtension {
        FilesExtension::new(url, self.policy.inline_bytes, self.policy.file_bytes)
    }

    /// Stores a file, and gives its id.
    pub(crate) async fn store(&self, new: NewFile<'_>, content: &mut FileStream) -> Result<String> {
        let may_exist = new.id.is_some();
        let file = FileKey::new(&new.about.scope(), &new.id.unwrap_or_else(|| self.links.random_id()));
        if may_exist && self.bucket.list(&file).await?.content.is_some() {
            self.claim(&file, &new.about, new.task_id).await?;
            let is_whole = self.bucket.list(&file).await?.is_whole();
            return if is_whole {
                Ok(file.id)
            } else {
                Err(Error::try_later("an earlier copy of the file is being removed"))
            };
        }

        let size = content.size().unwrap_or_default();
        let mut room = self.quotas.reserve(&self.bucket, &file.owner, size, new.task_id.is_none()).await?;
        self.claim(&file, &new.about, new.task_id).await?;
        // A sweep takes a file that is not whole, and has not changed for long, for what a crash left behind.
        let stay_fresh = async {
            loop {
                tokio::time::sleep(self.policy.period()).await;
                let _the_next_may_succeed = self.bucket.describe(&file, &new.about).await;
            }
        };
        tokio::select! {
            written = self.bucket.write(&file, content, room.most_bytes(), |size| room.grow_to(size)) => written?,
            () = stay_fresh => {}
        }
        room.keep();
        Ok(file.id)
    }

    /// Records whose a file is. That comes before its content, so that no crash leaves bytes which a sweep cannot judge.
    async fn claim(&self, file: &FileKey, about: &About, task_id: Option<&str>) -> Result<()> {
        self.bucket.describe(file, about).await?;
        match task_id {
            Some(task_id) => self.bucket.mark(file, &hold(task_id)).await,
            None => Ok(()),
        }
    }

    /// A file that is in use: a task holds it, or it is an upload that has not expired. So a link stops working with
    /// its task, whenever the bytes go.
    pub(crate) async fn find(&self, file: &FileKey) -> Result<Option<Found>> {
        let listing = self.bucket.list(file).await?;
        let Some(content) = listing.content.filter(|_| listing.is_whole()) else { return Ok(None) };
        let Some(about) = self.bucket.about(file).await? else { return Ok(None) };
        let is_in_use = if listing.tasks.is_empty() {
            !listing.is_older_than(self.policy.keep_unused)
        } else {
            self.is_held(&about.scope(), &listing).await?
        };
        Ok(is_in_use.then_some(Found { about, content }))
    }

    /// Whether any of the tasks that hold a file exists.
    pub(crate) async fn is_held(&self, scope: &Scope, listing: &Listing) -> Result<bool> {
        for id in listing.tasks.iter().rev() {
            match self.tasks.select(&TaskKey::new(scope.clone(), id), Selection::STATUS).await {
                Ok(_) | Err(StoreError::Damaged(_)) => return Ok(true),
                Err(StoreError::NotFound) => {}
                Err(cause) => {
                    tracing::error!(task_id = id, %cause, "the store failed");
                    return Err(Error::try_later("the task store is not working"));
                }
            }
        }
        Ok(false)
    }

    /// Makes a task hold a file that is stored already.
    async fn adopt(&self, task: &TaskKey, id: &str) -> Result<()> {
        let file = FileKey::new(&task.scope, id);
        let listing = self.bucket.list(&file).await?;
        if !listing.is_whole() {
            return Err(no_such_file(ErrorKind::InvalidParams));
        }
        if listing.tasks.iter().any(|holder| *holder == *task.id) {
            return Ok(());
        }
        if listing.is_older_than(self.policy.keep_unused) && !self.is_held(&task.scope, &listing).await? {
            return Err(no_such_file(ErrorKind::InvalidParams));
        }
        // We mark and then look, and so does a sweep. So at least one of the two sees the other.
        self.bucket.mark(&file, &hold(&task.id)).await?;
        if self.bucket.list(&file).await?.is_whole() { Ok(()) } else { Err(no_such_file(ErrorKind::InvalidParams)) }
    }

    async fn move_out(&self, task: &TaskKey, origin: &str, part: &Part, bytes: Bytes) -> Result<String> {
        let content = bytes.clone();
        let hash = tokio::task::spawn_blocking(move || links::hash(&content)).await;
        let hash = hash.map_err(|_| Error::try_later("the server is shutting down"))?;
        let fields = [b"part", origin.as_bytes(), part.filename.as_bytes(), part.media_type.as_bytes(), hash.as_ref()];
        let about = About::new(&task.scope, &part.filename, &part.media_type);
        let new = NewFile { about, id: Some(self.links.derived_id(&fields)), task_id: Some(&task.id) };
        self.store(new, &mut bytes.into()).await
    }

    /// The file that a URL names for this scope, unless it is a foreign link.
    fn resolve(&self, scope: &Scope, url: &str) -> Option<FileKey> {
        let (id, query) = self.links.parse(url)?;
        Some(match self.links.verify(id, query) {
            Signature::Valid(owner) => FileKey { owner, id: id.into() },
            _ => FileKey::new(scope, id),
        })
    }
}

#[async_trait]
impl FileBackend for Files {
    fn wants(&self, part: &Part) -> bool {
        match &part.content {
            Some(Content::Raw(bytes)) => bytes.len() as u64 > self.policy.inline_bytes,
            Some(Content::Url(url)) => self.links.parse(url).is_some(),
            _ => false,
        }
    }

    async fn attach(&self, task: &TaskKey, origin: &str, part: &mut Part) -> Result<()> {
        let id = match &part.content {
            Some(Content::Raw(bytes)) => self.move_out(task, origin, part, bytes.clone()).await?,
            Some(Content::Url(url)) => {
                // Another owner's signed link stays a link, and expires as that owner was told it would.
                let is_own = |file: &FileKey| *file == FileKey::new(&task.scope, &file.id);
                let Some(file) = self.resolve(&task.scope, url).filter(is_own) else { return Ok(()) };
                self.adopt(task, &file.id).await?;
                file.id
            }
            _ => return Ok(()),
        };
        part.content = Some(Content::Url(links::reference(&id)));
        Ok(())
    }

    async fn write(&self, task: &TaskKey, name: &str, media_type: &str, mut content: FileStream) -> Result<Part> {
        let new = NewFile { about: About::new(&task.scope, name, media_type), id: None, task_id: Some(&task.id) };
        let id = self.store(new, &mut content).await?;
        Ok(Part::url(links::reference(&id)).with_filename(name).with_media_type(media_type))
    }

    async fn open(&self, scope: &Scope, url: &str) -> Result<Option<FileStream>> {
        let Some(file) = self.resolve(scope, url) else { return Ok(None) };
        let found = self.find(&file).await?.ok_or_else(|| no_such_file(ErrorKind::InvalidParams))?;
        self.bucket.read(&file, found.content, 0..found.content.size).await.map(Some)
    }

    fn link(&self, scope: &Scope, url: &str, base: Option<&LinkBase>) -> Option<String> {
        Some(self.links.link(&base.unwrap_or(&self.base).0, scope, links::referenced(url)?, self.policy.sign_links))
    }

    fn signed_link(&self, scope: &Scope, url: &str) -> Option<String> {
        let lifetime = self.policy.sign_links.unwrap_or(EXPORTED_LINK);
        Some(self.links.link(&self.base.0, scope, links::referenced(url)?, Some(lifetime)))
    }

    fn release(&self, tasks: &[TaskKey]) {
        self.released.add(tasks);
    }

    async fn erase(&self, scope: &Scope, task_ids: Option<&[String]>) -> Result<()> {
        match task_ids {
            Some(ids) => self.release_files(&Owner::of(scope), &ids.iter().cloned().collect()).await,
            None => self.remove_all(&Owner::of(scope)).await,
        }
    }

    async fn reseal(&self) -> Result<usize> {
        if self.bucket.keys.writer_id().is_none() {
            return Ok(0);
        }
        let mut resealed = 0;
        let mut first_error = None;
        let mut files = pin!(self.bucket.files(None));
        while let Some((file, listing)) = files.try_next().await? {
            let Some(content) = listing.content.filter(|_| listing.is_whole()) else { continue };
            match self.bucket.reseal(&file, content).await {
                Ok(was_stale) => resealed += usize::from(was_stale),
                Err(error) => {
                    let what =
                        format!("the file {} cannot be encrypted anew, so the old keys are still needed", file.id);
                    first_error.get_or_insert_with(|| Error::caused_by(error.kind(), what, &error));
                }
            }
        }
        first_error.map_or(Ok(()), Err)?;
        // Last, since a server that can open this takes it that it has the keys of all files.
        self.bucket.reseal_link_key(&self.link_key).await?;
        Ok(resealed)
    }

    async fn sweep(&self) {
        tokio::join!(self.sweep_released(), self.sweep_unused());
    }
}

impl fmt::Debug for Files {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Files").field("policy", &self.policy).finish_non_exhaustive()
    }
}

/// It reads the same whatever the reason, so that it tells nothing of another owner's files.
pub(crate) fn no_such_file(kind: ErrorKind) -> Error {
    Error::new(kind, "no such file: it has expired, has gone with its task, or is somebody else's")
}
