//! Counting what a task has cost in model tokens.

use std::sync::Arc;

use triwire_core::log::{Checkpoint, Entry};
use triwire_core::new_id;

use crate::{AgentError, Turn};

impl Turn {
    /// Adds model tokens to the task's count, which operators see by caller. Call it inside the step that used them, or a
    /// replay counts them again.
    pub async fn count_tokens(&self, tokens: u64) -> Result<(), AgentError> {
        if tokens == 0 || !self.counts_tokens() {
            return Ok(());
        }
        let count = Checkpoint::new(format!("{}{}", Checkpoint::TOKENS, new_id()), tokens);
        self.0.emit(Entry::Checkpoint(Arc::new(count))).await
    }

    /// Whether [`Turn::count_tokens`] keeps anything: only while the operator's API is on.
    pub fn counts_tokens(&self) -> bool {
        self.0.host.is_operated
    }
}
