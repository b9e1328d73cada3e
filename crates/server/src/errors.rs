//! What a caller is told when the server or its store cannot serve it.

use triwire_core::{Error, ErrorKind};

use crate::store::StoreError;

/// Turns a store's error into the protocol's.
pub(crate) trait ForCaller {
    /// What to tell the caller of an operation on this task. The cause of a failure is not for callers, and is logged.
    fn for_caller(self, task_id: &str) -> Error;
}

impl ForCaller for StoreError {
    fn for_caller(self, task_id: &str) -> Error {
        match self {
            Self::NotFound => Error::task_not_found(task_id),
            Self::TooManyWebhooks(_) => Error::new(ErrorKind::InvalidParams, self.to_string()),
            Self::Full(_) => Error::try_later(self.to_string()),
            Self::Damaged(cause) => {
                tracing::error!(task_id, %cause, "a stored task cannot be read");
                Error::new(ErrorKind::Internal, "the stored task is damaged").with_metadata("taskId", task_id)
            }
            cause => {
                tracing::error!(task_id, %cause, "the store failed");
                Error::try_later("the task store is not working")
            }
        }
    }
}
