//! The audit log's file.

use std::fmt::Write as _;
use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

/// The file is opened anew this often, so a rotation needs no signal.
const REOPEN_AFTER: Duration = Duration::from_secs(1);

#[derive(Debug)]
pub(super) struct Log {
    path: PathBuf,
    state: Mutex<State>,
}

#[derive(Debug)]
struct State {
    file: File,
    opened: Instant,
    /// What a failed write has left. Only requests that were under way add to it, since no other is let in.
    unwritten: Vec<u8>,
}

impl Log {
    pub(super) fn open(path: &Path) -> io::Result<Self> {
        let state = State { file: open(path)?, opened: Instant::now(), unwritten: Vec::new() };
        Ok(Self { path: path.into(), state: Mutex::new(state) })
    }

    pub(super) fn append(&self, json: &str) {
        let line = as_ascii(json) + "\n";
        let mut state = self.state.lock();
        let was_writable = state.unwritten.is_empty();
        state.unwritten.extend_from_slice(line.as_bytes());
        if let Err(error) = self.write(&mut state)
            && was_writable
        {
            tracing::error!(path = ?self.path, %error, "the audit log cannot be written, so calls are refused until it can");
        }
    }

    pub(super) fn is_writable(&self) -> bool {
        let mut state = self.state.lock();
        state.unwritten.is_empty() || self.write(&mut state).is_ok()
    }

    fn write(&self, state: &mut State) -> io::Result<()> {
        if state.opened.elapsed() >= REOPEN_AFTER {
            state.file = open(&self.path)?;
            state.opened = Instant::now();
        }
        while !state.unwritten.is_empty() {
            match state.file.write(&state.unwritten)? {
                0 => return Err(io::ErrorKind::WriteZero.into()),
                written => drop(state.unwritten.drain(..written)),
            }
        }
        Ok(())
    }
}

fn open(path: &Path) -> io::Result<File> {
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.append(true).create(true).open(path)
}

/// The same JSON in printable ASCII, in which no name can steer a terminal or look like a new line.
fn as_ascii(json: &str) -> String {
    let mut ascii = String::with_capacity(json.len() + 1);
    for unit in json.encode_utf16() {
        match u8::try_from(unit) {
            Ok(byte @ b' '..=b'~') => ascii.push(byte.into()),
            _ => write!(ascii, "\\u{unit:04x}").expect("a string takes any text"),
        }
    }
    ascii
}
