//! Keeping the write-ahead log short. SQLite starts it anew only at a moment when nothing reads it, and under steady
//! reads that moment never comes by itself.

use std::path::PathBuf;
use std::time::Duration;

use rusqlite::{Connection, ffi};

use crate::row::Result;

/// Twice the size to which SQLite cuts the log back.
const LONGEST: u64 = 128 << 20;
/// How long writes wait for the reads that are under way.
const PATIENCE: Duration = Duration::from_secs(2);
const PURGE_TRIES: u32 = 3;

pub(super) struct Wal {
    path: PathBuf,
    fold_at: u64,
}

impl Wal {
    pub(super) fn of(db: &Connection) -> Result<Self> {
        db.busy_timeout(PATIENCE)?;
        Ok(Self { path: format!("{}-wal", db.path().unwrap_or_default()).into(), fold_at: LONGEST })
    }

    /// Folds the log into the file, and empties it, unless a read outlasts our patience.
    pub(super) fn fold(&mut self, db: &Connection) {
        if let Err(error) = db.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)") {
            tracing::debug!(%error, "the write-ahead log was not folded into the file");
        }
        // A backup reads for long, and must not make each commit wait.
        self.fold_at = self.length() + LONGEST;
    }

    /// Deleting overwrites a row, but not the stale copies that moving it between pages has left. Only a new file has none.
    pub(super) fn purge(&mut self, db: &Connection) -> Result<()> {
        // The copy is as large as the file, so it must not be in memory.
        let vacuumed = db.execute_batch("PRAGMA temp_store = FILE; VACUUM");
        db.execute_batch("PRAGMA temp_store = MEMORY")?;
        vacuumed?;
        for _ in 0..PURGE_TRIES {
            self.fold(db);
            if self.length() == 0 {
                return Ok(());
            }
        }
        let message = "a long read, such as a backup, keeps the write-ahead log from being emptied";
        Err(rusqlite::Error::SqliteFailure(ffi::Error::new(ffi::SQLITE_BUSY), Some(message.into())))
    }

    pub(super) fn fold_if_long(&mut self, db: &Connection) {
        match self.length() {
            length if length > self.fold_at => self.fold(db),
            length if length < LONGEST => self.fold_at = LONGEST,
            _ => {}
        }
    }

    fn length(&self) -> u64 {
        self.path.metadata().map_or(0, |file| file.len())
    }
}
