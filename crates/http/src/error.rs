//! An error's details as JSON: the `data` of JSON-RPC and the `details` of REST.

use std::time::Duration;

use http::StatusCode;
use serde::Serialize;
use serde_json::{Value, json};
use triwire_core::{Error, ErrorKind, Operation};

const ERROR_INFO: &str = "type.googleapis.com/google.rpc.ErrorInfo";
const BAD_REQUEST: &str = "type.googleapis.com/google.rpc.BadRequest";
const RETRY_INFO: &str = "type.googleapis.com/google.rpc.RetryInfo";
/// The key, in an error's metadata, by which [`is_over_budget`] knows it.
const OVER_BUDGET: &str = "overBudget";

/// A list of `google.rpc` messages, each in the JSON form of `Any`.
#[derive(Debug, Serialize)]
pub struct ErrorDetails(Vec<Value>);

impl ErrorDetails {
    /// The details that carry everything about this error but its message.
    pub fn of(error: &Error) -> Self {
        let kind = error.kind();
        let mut info = json!({ "@type": ERROR_INFO, "reason": kind.reason(), "domain": kind.domain() });
        if !error.metadata().is_empty() {
            info["metadata"] = json!(error.metadata());
        }
        let violation = error.field().map(|field| {
            json!({ "@type": BAD_REQUEST, "fieldViolations": [{ "field": field, "description": error.message() }] })
        });
        let retry = error
            .retry_after()
            .map(|delay| json!({ "@type": RETRY_INFO, "retryDelay": format!("{:.3}s", delay.as_secs_f64()) }));
        Self([Some(info), violation, retry].into_iter().flatten().collect())
    }

    /// Reads what a peer sent: a list, one object alone, or nothing.
    pub fn read(details: &Value) -> Self {
        Self(details.as_array().cloned().unwrap_or_else(|| vec![details.clone()]))
    }

    fn find(&self, name: &str) -> &Value {
        self.0.iter().find(|detail| detail["@type"] == name).unwrap_or(&Value::Null)
    }

    /// The kind that their `ErrorInfo` names, if they have one that we know.
    pub fn kind(&self) -> Option<ErrorKind> {
        self.find(ERROR_INFO)["reason"].as_str().and_then(ErrorKind::from_reason)
    }

    /// The error that these details describe. Their `ErrorInfo` decides its kind, where they have one that we know.
    pub fn into_error(self, fallback: ErrorKind, message: impl Into<String>) -> Error {
        let mut error = Error::new(self.kind().unwrap_or(fallback), message);
        for (key, value) in self.find(ERROR_INFO)["metadata"].as_object().into_iter().flatten() {
            error = error.with_metadata(key, value.as_str().map_or_else(|| value.to_string(), str::to_owned));
        }
        if let Some(field) = self.find(BAD_REQUEST)["fieldViolations"][0]["field"].as_str() {
            error = error.with_field(field);
        }
        let seconds =
            self.find(RETRY_INFO)["retryDelay"].as_str().and_then(|delay| delay.strip_suffix('s')?.parse().ok());
        match seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()) {
            Some(delay) => error.with_retry_after(delay),
            None => error,
        }
    }
}

/// Whether a Triwire server refused a call only because other requests or replies had taken its memory for those.
/// Making the call again does nothing twice.
pub fn is_over_budget(error: &Error) -> bool {
    error.kind() == ErrorKind::Unavailable && error.metadata().contains_key(OVER_BUDGET)
}

#[cfg(feature = "server")]
pub(crate) fn over_budget(message: String) -> Error {
    Error::try_later(message).with_metadata(OVER_BUDGET, "true")
}

/// What a JSON-RPC error code means. -32000 gives `None`, since each server has its own meaning for it.
pub fn kind_for_code(code: &Value) -> Option<ErrorKind> {
    ErrorKind::all().find(|kind| *code == kind.jsonrpc_code() && *code != -32000)
}

/// Narrows the kind that a status alone suggests, by the operation that failed, since several errors share a status.
pub fn kind_for_operation(operation: Operation, by_status: ErrorKind) -> ErrorKind {
    use ErrorKind::{TaskNotFound, UnsupportedOperation};
    match (operation, by_status) {
        (Operation::CancelTask, UnsupportedOperation) => ErrorKind::TaskNotCancelable,
        (Operation::CreateTaskPushNotificationConfig, UnsupportedOperation) => ErrorKind::PushNotificationNotSupported,
        (Operation::GetExtendedAgentCard, TaskNotFound | UnsupportedOperation) => {
            ErrorKind::ExtendedAgentCardNotConfigured
        }
        _ => by_status,
    }
}

/// What an HTTP status means when nothing else in the reply says.
pub fn kind_for_status(status: StatusCode) -> ErrorKind {
    match status.as_u16() {
        400 | 422 => ErrorKind::InvalidParams,
        401 => ErrorKind::Unauthenticated,
        403 => ErrorKind::Forbidden,
        404 | 405 | 501 => ErrorKind::MethodNotFound,
        408 | 504 => ErrorKind::Timeout,
        413 | 431 => ErrorKind::TooLarge,
        415 => ErrorKind::ContentTypeNotSupported,
        429 => ErrorKind::RateLimited,
        502 | 503 => ErrorKind::Unavailable,
        500..=599 => ErrorKind::Internal,
        _ => ErrorKind::InvalidAgentResponse,
    }
}
