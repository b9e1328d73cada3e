//! What the server and a worker say to each other. Each line is `[SCOPE, FRAME]`; `docs/worker-protocol.md` has the rules.

use serde::{Deserialize, Serialize};
use triwire_core::{StreamResponse, Value};
use triwire_server::AgentError;

use super::requests::Request;
use super::start::Start;
use crate::declaration::Declaration;

pub(super) const VERSION: u64 = 1;
pub(super) const MAX_LINE_BYTES: u64 = 64 << 20;

/// A worker's first line, once it has loaded its agent.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Hello {
    pub(super) card: Value,
    #[serde(default)]
    pub(super) skills: Vec<Declaration>,
    /// Whether it takes the messages that are for none of its skills.
    pub(super) takes_any_message: bool,
    #[serde(default)]
    pub(super) inbox: bool,
    /// Whether its SDK is one for protocol 0.3.
    #[serde(default)]
    pub(super) v03: bool,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) enum ToWorker<'a> {
    /// Opens a scope for a turn.
    Run(&'a Start<'a>),
    /// Opens a scope that cleans up after a cancel.
    CleanUp(&'a Start<'a>),
    /// Opens a scope for one attempt at the step that this request asked for.
    Attempt {
        request: u64,
        key: &'a str,
    },
    Reply(u64, Ended),
    /// Closes the scope, and cancels its work.
    Stop(()),
    /// Closes the scope, and lets its work go on unheard.
    Release(()),
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) enum FromWorker {
    Event(Box<StreamResponse>),
    EventV03(Value),
    Request(u64, Box<Request>),
    Abandon(u64),
    /// After so many replies, it does nothing but wait for more.
    Idle(u64),
    End(Ended),
}

/// How a scope or a request has ended.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) enum Ended {
    Value(Value),
    Error { kind: ErrorKind, message: String },
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) enum ErrorKind {
    /// A step tries again after it.
    Failed,
    Final,
    Public,
    Rejected,
    Timeout,
    InDoubt,
}

impl From<Result<Value, AgentError>> for Ended {
    fn from(result: Result<Value, AgentError>) -> Self {
        let error = match result {
            Ok(value) => return Self::Value(value),
            Err(error) => error,
        };
        let kind = match &error {
            error if error.is_timeout() => ErrorKind::Timeout,
            error if error.is_in_doubt() => ErrorKind::InDoubt,
            error if error.is_public() => ErrorKind::Public,
            error if error.is_final() => ErrorKind::Final,
            _ => ErrorKind::Failed,
        };
        Self::Error { kind, message: error.to_string() }
    }
}

impl Ended {
    pub(super) fn into_result(self) -> Result<Value, AgentError> {
        match self {
            Self::Value(value) => Ok(value),
            Self::Error { kind: ErrorKind::Public | ErrorKind::Rejected, message } => Err(AgentError::public(message)),
            Self::Error { kind: ErrorKind::Failed, message } => Err(message.into()),
            Self::Error { message, .. } => Err(AgentError::from(message).into_final()),
        }
    }
}
