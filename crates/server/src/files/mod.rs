//! Files beside the log. The log holds a reference to each, and callers are shown a link in its place.
//!
//! This is only the seam. The crate `triwire-files` keeps the bytes, in a folder or in S3.

pub(crate) mod parts;

use std::sync::Arc;

use async_trait::async_trait;
use triwire_core::{Part, Result};
use triwire_http::files::FileStream;

use crate::store::{Scope, TaskKey};

/// The address that links begin with, as the caller of one call reaches it. It travels in the call's locals.
#[derive(Clone, Debug)]
#[expect(clippy::exhaustive_structs, reason = "a newtype")]
pub struct LinkBase(pub Arc<str>);

/// Keeps a handler's files. A file belongs to a [`Scope`], and lasts as long as a task that holds it.
#[async_trait]
pub trait FileBackend: Send + Sync + 'static {
    /// Whether a part needs [`FileBackend::attach`]: it has many bytes, or it names a file of this backend.
    fn wants(&self, part: &Part) -> bool;

    /// Makes a task hold a part's file, and puts a reference in the part. After an error the part is unchanged.
    ///
    /// The same bytes with the same `origin`, such as a message's id, get the same reference. So a repeat stays one.
    async fn attach(&self, task: &TaskKey, origin: &str, part: &mut Part) -> Result<()>;

    /// Stores a new file that a task holds, and gives a part with its reference.
    async fn write(&self, task: &TaskKey, name: &str, media_type: &str, content: FileStream) -> Result<Part>;

    /// Reads the file that a reference or a link names. `None` if that is no file of this backend.
    async fn open(&self, scope: &Scope, url: &str) -> Result<Option<FileStream>>;

    /// The link that a caller of this scope is shown, if `url` is a reference.
    fn link(&self, scope: &Scope, url: &str, base: Option<&LinkBase>) -> Option<String>;

    /// A link that works for a short time without credentials, if `url` is a reference.
    fn signed_link(&self, scope: &Scope, url: &str) -> Option<String>;

    /// These tasks have been deleted. It is only a hint, since a crash may come first.
    fn release(&self, tasks: &[TaskKey]);

    /// Removes now the files that only these deleted tasks held, or with `None` every file of the scope.
    async fn erase(&self, scope: &Scope, task_ids: Option<&[String]>) -> Result<()>;

    /// Encrypts each file that is not under the key that writes yet, and gives their number.
    async fn reseal(&self) -> Result<usize>;

    /// Removes the files that nothing holds, until the future is dropped.
    async fn sweep(&self);
}
