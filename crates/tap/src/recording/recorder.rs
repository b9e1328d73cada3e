//! Writing a recording.

use std::fs::{File, TryLockError};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use parking_lot::Mutex;
use triwire_core::{Error, ErrorKind, Result, json};

use super::{FORMAT, Record};

/// How much of a file is read to see whether it is a recording.
const START_BYTES: u64 = 200;

/// Appends [`Record`]s to a file of JSON lines, which a [`Replay`](crate::Replay) can play.
#[derive(Debug)]
pub struct Recorder {
    path: PathBuf,
    file: Mutex<File>,
}

impl Recorder {
    /// Creates the file for its owner alone to read, or adds to the recording that it holds.
    ///
    /// # Errors
    ///
    /// If it cannot be written, holds something else, or is in use by another recorder.
    pub fn open(path: impl Into<PathBuf>) -> Result<Self> {
        let path = path.into();
        let file = open(&path).map_err(|cause| cannot_record(&path, &cause))?;
        Ok(Self { path, file: Mutex::new(file) })
    }

    /// Writes one line, and keeps nothing back in a buffer.
    ///
    /// # Errors
    ///
    /// If the write fails, as on a full disk.
    pub fn write(&self, record: &Record) -> Result<()> {
        let mut line = Vec::new();
        triwire_http::write_json(&mut line, record);
        line.push(b'\n');
        self.file.lock().write_all(&line).map_err(|cause| cannot_record(&self.path, &cause))
    }
}

fn open(path: &Path) -> io::Result<File> {
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    let mut file = options.read(true).append(true).create(true).open(path)?;
    // Two taps would give their exchanges the same numbers.
    if let Err(TryLockError::WouldBlock) = file.try_lock() {
        return Err(io::Error::other("another tap is recording to it"));
    }
    if file.metadata()?.len() > 0 {
        let mut start = Vec::new();
        (&file).take(START_BYTES).read_to_end(&mut start)?;
        if !String::from_utf8_lossy(&start).contains("\"recording\"") {
            return Err(io::Error::other("it exists, and is not a recording"));
        }
        // A tap that was killed may have left half a line.
        let mut last = [0];
        file.seek(SeekFrom::End(-1))?;
        file.read_exact(&mut last)?;
        if last != *b"\n" {
            writeln!(file)?;
        }
    }
    writeln!(file, "{}", json!({ "kind": "recording", "format": FORMAT }))?;
    Ok(file)
}

fn cannot_record(path: &Path, cause: &io::Error) -> Error {
    Error::caused_by(ErrorKind::Setup, format!("cannot record to {}", path.display()), cause)
}
