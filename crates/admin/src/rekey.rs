//! Encrypting what is stored under the key that writes, so that older keys can go.

use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use serde_json::json;
use triwire_core::{Error, Result};

use crate::{Operator, failed, operable};

/// One call works for about this long, so that no proxy gives up on it.
const WORKING_TIME: Duration = Duration::from_secs(5);

/// What one call of [`Operator::rekey`] did.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[non_exhaustive]
pub struct Rekeyed {
    /// How many of the store's values it encrypted anew.
    pub values: usize,
    /// How many files.
    pub files: usize,
    /// What to give the next call. `None` once all is done.
    pub next: Option<String>,
}

impl Operator {
    /// Goes on encrypting from where the last call said, or else from the start. The last call also does the files.
    ///
    /// # Errors
    /// If the store or the files fail. What was done stays done, and it can be begun again.
    pub async fn rekey(&self, from: Option<&str>) -> Result<Rekeyed> {
        let store = operable(self.store())?;
        let began = Instant::now();
        let mut done = Rekeyed::default();
        let from = from.map(serde_json::from_str).transpose();
        let mut next =
            Some(from.map_err(|_| Error::invalid("from", "is not the `next` of an answer"))?.unwrap_or_default());
        while let Some(place) = next.filter(|_| began.elapsed() < WORKING_TIME) {
            let (values, after) = store.reseal(place).await.map_err(failed)?;
            done.values += values;
            next = after;
        }
        done.next = next.map(|place| json!(place).to_string());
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
