//! The objects that make up a file. They are all that is known of it, so the task store needs no table for files.
//!
//! ```text
//! link-key                       signs links; the first server to start makes it
//! AREA/OWNER/ID/about            the file's name, media type and scope; written first
//! AREA/OWNER/ID/task-TASK        empty: that task holds the file
//! AREA/OWNER/ID/content          the bytes; it appears when all of them are there
//! AREA/OWNER/ID/sealed           the same, encrypted; `link-key` and `about` then are too
//! AREA/OWNER/ID/removing         empty: a sweep is about to remove the file
//! ```
//!
//! No text of a caller's is in any of these names.

use std::time::{Duration, SystemTime};

use aws_lc_rs::digest;
use object_store::ObjectMeta;
use serde::{Deserialize, Serialize};
use triwire_server::store::Scope;

pub(crate) const LINK_KEY: &str = "link-key";
pub(crate) const ABOUT: &str = "about";
pub(crate) const CONTENT: &str = "content";
pub(crate) const SEALED: &str = "sealed";
pub(crate) const REMOVING: &str = "removing";
const HOLD: &str = "task-";

/// The longest name or media type that is kept for a download's headers.
pub(crate) const LABEL_BYTES: usize = 255;

/// The name of the object by which a task holds a file.
pub(crate) fn hold(task_id: &str) -> String {
    format!("{HOLD}{task_id}")
}

/// A hash of a scope, which names the folder of its files.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Owner(pub(crate) String);

impl Owner {
    pub(crate) fn of(scope: &Scope) -> Self {
        // No tenant has a slash in its name.
        let hash = digest::digest(&digest::SHA256, format!("{}/{}", scope.tenant, scope.owner).as_bytes());
        Self(hex::encode(&hash.as_ref()[..16]))
    }
}

/// Names one file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct FileKey {
    pub(crate) owner: Owner,
    pub(crate) id: String,
}

impl FileKey {
    pub(crate) fn new(scope: &Scope, id: &str) -> Self {
        Self { owner: Owner::of(scope), id: id.into() }
    }
}

/// The content of [`ABOUT`].
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct About {
    pub(crate) name: String,
    pub(crate) media_type: String,
    tenant: String,
    owner: String,
}

impl About {
    pub(crate) fn new(scope: &Scope, name: &str, media_type: &str) -> Self {
        let label = |text: &str| text[..text.floor_char_boundary(LABEL_BYTES)].to_owned();
        Self {
            name: label(name),
            media_type: label(media_type),
            tenant: scope.tenant.to_string(),
            owner: scope.owner.to_string(),
        }
    }

    pub(crate) fn scope(&self) -> Scope {
        Scope::new(&self.tenant, &self.owner)
    }
}

/// What a list of one file's objects shows.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Listing {
    /// `None` until all of the content is stored.
    pub(crate) content: Option<Content>,
    /// The ids of the tasks that hold it, in order. A task may be gone, or not stored yet.
    pub(crate) tasks: Vec<String>,
    /// When it was last written to or attached.
    pub(crate) changed: Option<SystemTime>,
    pub(crate) is_being_removed: bool,
}

/// How a file's bytes are stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Content {
    /// As its readers get it.
    pub(crate) size: u64,
    pub(crate) is_sealed: bool,
}

impl Listing {
    pub(crate) fn add(&mut self, object: &ObjectMeta) {
        match object.location.filename().unwrap_or_default() {
            REMOVING => {
                self.is_being_removed = true;
                return;
            }
            // There are both while a file is being encrypted.
            CONTENT => self.content = self.content.or(Some(Content { size: object.size, is_sealed: false })),
            SEALED => self.content = Some(Content { size: crate::sealed::plain_size(object.size), is_sealed: true }),
            other => {
                if let Some(task) = other.strip_prefix(HOLD) {
                    self.tasks.insert(self.tasks.partition_point(|earlier| **earlier < *task), task.into());
                }
            }
        }
        self.changed = self.changed.max(Some(object.last_modified.into()));
    }

    /// Whether its content is all there, and is not about to go.
    pub(crate) fn is_whole(&self) -> bool {
        self.content.is_some() && !self.is_being_removed
    }

    pub(crate) fn is_older_than(&self, age: Duration) -> bool {
        self.changed.is_none_or(|changed| changed.elapsed().is_ok_and(|elapsed| elapsed > age))
    }
}
