//! Where files are kept.

use std::path::PathBuf;
use std::str::FromStr;
use std::sync::Arc;
use std::{fmt, io};

use object_store::ObjectStore;
use object_store::local::LocalFileSystem;
use triwire_core::{Error, ErrorKind, Result};
use triwire_server::store::Keyring;

#[cfg(feature = "s3")]
use crate::s3::S3;

/// A place for files: a folder, or a prefix in an S3 bucket. It parses from `DIR` or `s3://BUCKET/PREFIX`.
///
/// Give each task store a place of its own, since a server removes the files whose tasks it cannot find.
///
/// ```
/// let folder: triwire_files::FileStore = "/var/lib/agent/files".parse()?;
/// # Ok::<(), triwire_core::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct FileStore {
    place: Place,
    pub(crate) keys: Keyring,
}

#[derive(Clone, Debug)]
enum Place {
    Folder(PathBuf),
    #[cfg(feature = "s3")]
    S3(S3),
}

impl FileStore {
    /// This folder, which is made if need be.
    pub fn folder(path: impl Into<PathBuf>) -> Self {
        Self::at(Place::Folder(path.into()))
    }

    /// The place that `s3://BUCKET/PREFIX` names. The settings are named as the variables are, such as
    /// `AWS_ENDPOINT_URL` and `AWS_ACCESS_KEY_ID`, and take the place of the environment.
    ///
    /// # Errors
    /// If the URL is not of that form, or the settings name no credentials.
    #[cfg(feature = "s3")]
    pub fn s3(url: &str, settings: impl IntoIterator<Item = (impl AsRef<str>, impl Into<String>)>) -> Result<Self> {
        S3::new(url, settings).map(Place::S3).map(Self::at)
    }

    /// The same place, whose files are encrypted from now on, with their names.
    #[must_use]
    pub fn encrypted(self, keys: Keyring) -> Self {
        Self { keys, ..self }
    }

    fn at(place: Place) -> Self {
        Self { place, keys: Keyring::default() }
    }

    /// Its objects, and the folder that they are in if they are local.
    pub(crate) fn open(&self) -> Result<(Arc<dyn ObjectStore>, Option<PathBuf>)> {
        match &self.place {
            Place::Folder(path) => {
                create_private(path).map_err(|cause| self.unusable(&cause))?;
                let objects = LocalFileSystem::new_with_prefix(path).map_err(|cause| self.unusable(&cause))?;
                // An event must not outlast its file, also when the power fails.
                Ok((Arc::new(objects.with_fsync(true)), Some(path.clone())))
            }
            #[cfg(feature = "s3")]
            Place::S3(s3) => Ok((s3.open().map_err(|cause| self.unusable(&cause))?, None)),
        }
    }

    pub(crate) fn unusable(&self, cause: &dyn std::error::Error) -> Error {
        Error::caused_by(ErrorKind::Setup, format!("cannot keep files in {self}"), cause)
    }
}

/// S3's settings come from the `AWS_*` variables.
impl FromStr for FileStore {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.split_once("://") {
            #[cfg(feature = "s3")]
            Some(("s3", _)) => {
                let as_text = |text: std::ffi::OsString| text.into_string().ok();
                Self::s3(text, std::env::vars_os().filter_map(|(name, value)| as_text(name).zip(as_text(value))))
            }
            #[cfg(not(feature = "s3"))]
            Some(("s3", _)) => Err(Error::setup("this program was built without triwire's feature `s3`")),
            // `s3:bucket` is a slip, and not the name of a folder.
            None if !text.is_empty() && !text.starts_with("s3:") => Ok(Self::folder(text)),
            _ => Err(Error::setup("expected a folder or s3://BUCKET/PREFIX")),
        }
    }
}

impl fmt::Display for FileStore {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match &self.place {
            Place::Folder(path) => path.display().fmt(f),
            #[cfg(feature = "s3")]
            Place::S3(s3) => s3.fmt(f),
        }
    }
}

/// Makes a folder that only this user can read, unless it exists.
fn create_private(path: &std::path::Path) -> io::Result<()> {
    let mut folder = std::fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut folder, 0o700);
    folder.recursive(true).create(path)
}
