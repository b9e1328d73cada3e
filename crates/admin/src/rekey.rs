//! Encrypting what is stored under the key that writes, so that older keys can go.

use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use triwire_core::Result;

use crate::{Operator, failed, operable};

/// One call works for about this long, so that no proxy gives up on it.
const WORKING_TIME: Duration = Duration::from_secs(5);

/// What one call of [`Operator::rekey`] did.
#[derive(Clone, Copy, Debug, Default, Deserialize, Serialize)]
#[non_exhaustive]
pub struct Rekeyed {
    /// How many of the store's values it encrypted anew.
    pub values: usize,
    /// How many files.
    pub files: usize,
    /// What to give the next call. `None` once all is done.
    pub next: Option<[i64; 3]>,
}

impl Operator {
    /// Goes on encrypting from where the last call said, or else from the start. The last call also does the files.
    ///
    /// # Errors
    /// If the store or the files fail. What was done stays done, and it can be begun again.
    pub async fn rekey(&self, from: Option<[i64; 3]>) -> Result<Rekeyed> {
        let store = operable(self.store())?;
        let began = Instant::now();
        let mut done = Rekeyed { next: Some(from.unwrap_or_default()), ..Rekeyed::default() };
        while let Some(place) = done.next.filter(|_| began.elapsed() < WORKING_TIME) {
            let (values, next) = store.reseal(place).await.map_err(failed)?;
            done.values += values;
            done.next = next;
        }
        if done.next.is_none() {
            if let Some(files) = self.handler.file_backend() {
                done.files = files.reseal().await?;
            }
            // Last, so that no server starts without a key that something still needs.
            store.forget_other_keys().await.map_err(failed)?;
        }
        Ok(done)
    }
}
