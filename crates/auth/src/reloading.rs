//! A value that follows the files that it is made from, so that a key can change without a restart.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use triwire_core::Result;

use crate::read_file;

const CHECK_INTERVAL: Duration = Duration::from_secs(1);

type Parse<T> = dyn Fn(&[Vec<u8>]) -> Result<T> + Send + Sync;

/// Reads its files again when it is used, at most once a second. While they cannot be read or do not fit together, as in
/// the middle of a change, the last good value stays.
pub struct Reloading<T> {
    paths: Vec<PathBuf>,
    parse: Box<Parse<T>>,
    state: Mutex<State<T>>,
}

struct State<T> {
    value: Arc<T>,
    checked: Instant,
    /// What the last check found. `None` if a file could not be read.
    contents: Option<Vec<Vec<u8>>>,
}

impl<T> Reloading<T> {
    /// The value that `parse` makes from the contents of these text files.
    ///
    /// # Errors
    /// If that fails now.
    pub fn new(paths: Vec<PathBuf>, parse: impl Fn(&[Vec<u8>]) -> Result<T> + Send + Sync + 'static) -> Result<Self> {
        let contents = paths.iter().map(read_file).collect::<Result<Vec<_>>>()?;
        let state = State { value: Arc::new(parse(&contents)?), checked: Instant::now(), contents: Some(contents) };
        Ok(Self { paths, parse: Box::new(parse), state: Mutex::new(state) })
    }

    /// The value as the files last gave it.
    pub fn get(&self) -> Arc<T> {
        let mut state = self.state.lock();
        if state.checked.elapsed() >= CHECK_INTERVAL {
            state.checked = Instant::now();
            self.check(&mut state);
        }
        state.value.clone()
    }

    fn check(&self, state: &mut State<T>) {
        let contents = self.paths.iter().map(read_file).collect::<Result<Vec<_>>>();
        if contents.as_ref().ok() == state.contents.as_ref() {
            return;
        }
        state.contents = contents.clone().ok();
        match contents.and_then(|contents| (self.parse)(&contents)) {
            Ok(value) => {
                tracing::info!(files = ?self.paths, "changed files were read again");
                state.value = Arc::new(value);
            }
            Err(error) => {
                tracing::warn!(files = ?self.paths, %error, "changed files cannot be used, so the old ones hold")
            }
        }
    }
}

impl<T> fmt::Debug for Reloading<T> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Reloading").field("paths", &self.paths).finish_non_exhaustive()
    }
}
