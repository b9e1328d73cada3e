//! The limits on files.

use std::time::Duration;

/// How large files may be, how long they stay, and who may fetch them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct FilePolicy {
    /// A part with more bytes than this becomes a file: 1 MiB.
    pub inline_bytes: u64,
    /// The largest file: 10 GiB.
    pub file_bytes: u64,
    /// What all of one owner's files may take together: 100 GiB.
    pub caller_bytes: u64,
    /// How many uploads a server takes at once: 64. One owner gets at most half of them.
    pub uploads: usize,
    /// How long a file stays while no task holds it: 1 hour.
    pub keep_unused: Duration,
    /// If set, each link is signed, and works for this long without credentials. By default a link needs its owner's.
    pub sign_links: Option<Duration>,
}

impl Default for FilePolicy {
    fn default() -> Self {
        Self {
            inline_bytes: 1 << 20,
            file_bytes: 10 << 30,
            caller_bytes: 100 << 30,
            uploads: 64,
            keep_unused: Duration::from_secs(3600),
            sign_links: None,
        }
    }
}

impl FilePolicy {
    /// How often unused files are looked for, and how often a file that is being written shows that it is in use.
    pub(crate) fn period(&self) -> Duration {
        (self.keep_unused / 4).min(Duration::from_secs(900))
    }
}
