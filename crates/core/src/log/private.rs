//! The entries that callers never see: what a server needs in order to run a task again.

use serde::{Deserialize, Serialize};

use crate::{Caller, ProtoValue, SendMessageConfiguration, Struct, Timestamp, Value};

/// A value that an agent saved.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Checkpoint {
    /// It replaces an earlier one with this key.
    pub key: String,
    /// The value.
    pub value: ProtoValue,
}

impl Checkpoint {
    /// This value under this key.
    pub fn new(key: impl Into<String>, value: impl Into<Value>) -> Self {
        Self { key: key.into(), value: ProtoValue(value.into()) }
    }
}

/// What came beside the message that began a turn. Service parameters are left out, since they hold credentials.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Origin {
    /// Who sent it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub caller: Option<Caller>,
    /// The URIs of the active extensions.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub extensions: Vec<String>,
    /// The request's configuration, without its webhook.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub configuration: Option<SendMessageConfiguration>,
    /// The request's metadata.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub metadata: Option<Struct>,
    /// The call's `traceparent` and `tracestate`, so that a later run stays in its trace.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub trace: Option<(String, String)>,
}

/// What a task without a run is waiting for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Wait {
    /// A signal with this key ends the wait.
    pub key: String,
    /// So does this time.
    pub deadline: Timestamp,
}

impl Wait {
    /// A wait for this key, until this time.
    pub fn new(key: impl Into<String>, deadline: Timestamp) -> Self {
        Self { key: key.into(), deadline }
    }
}

/// Why a run began without a new message.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub enum Resumption {
    /// Its wait was signaled.
    Signal,
    /// Its wait's deadline passed.
    Deadline,
    /// A server that was stopping handed it over.
    Handover,
    /// The server that ran it died.
    Crash,
}
