//! What a tap sees, and the file that keeps it.

mod read;
mod recorder;
mod summary;

pub(crate) use read::{Line, read};
pub use recorder::Recorder;
use serde::Serialize;
pub(crate) use summary::describe_parts;
use triwire_client::Wire;
use triwire_conformance::Finding;
use triwire_core::{AgentCard, Request, Response, StreamResponse, Timestamp};

/// The version of the file's format.
const FORMAT: u64 = 1;

/// One thing that happened in an exchange, without credentials.
///
/// It serializes as a line of a recording, and displays as a short line for a person. That holds the text of the caller
/// and the agent, with any control characters.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Record {
    /// Counts the requests from 1. The card that the tap has fetched for itself has 0.
    pub exchange: u64,
    /// When the tap saw it.
    pub time: Timestamp,
    /// What it saw.
    #[serde(flatten)]
    pub step: Step,
}

/// The traffic as it was, or what it means in the types of 1.0, whatever its binding and version.
#[derive(Debug, Serialize)]
#[serde(tag = "kind", rename_all = "camelCase")]
#[non_exhaustive]
pub enum Step {
    /// The request is a call of the protocol.
    #[non_exhaustive]
    Call {
        /// Such as `JSONRPC`.
        binding: &'static str,
        /// Such as `1.0`.
        version: &'static str,
        /// Such as `SendMessage`.
        operation: &'static str,
        /// The operation's input.
        request: Box<Request>,
    },
    /// The reply is the public card, with the agent's own addresses.
    #[non_exhaustive]
    Card {
        /// The card.
        card: Box<AgentCard>,
    },
    /// A call's response, which is not a stream.
    #[non_exhaustive]
    Result {
        /// The response.
        result: Box<Response>,
    },
    /// An event of a call's stream.
    #[non_exhaustive]
    Event {
        /// The event.
        event: Box<StreamResponse>,
    },
    /// The agent reported an error, or its reply could not be read.
    #[non_exhaustive]
    Error {
        /// Such as `TASK_NOT_FOUND`.
        reason: &'static str,
        /// What it says.
        message: String,
    },
    /// The caller or the agent broke a rule of the specification.
    Finding(Finding),
    /// The last step of each exchange.
    #[non_exhaustive]
    End {
        /// How it ended.
        ending: Ending,
        /// How long it took.
        milliseconds: u64,
    },
    /// The traffic itself.
    #[serde(untagged)]
    Wire(Wire),
}

/// How an exchange ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub enum Ending {
    /// The whole reply has passed.
    Complete,
    /// The caller stopped reading.
    CallerLeft,
    /// The agent's reply broke off, and the tap cut the caller's too.
    BrokeOff,
    /// No reply came, so the tap answered 502.
    Unreachable,
}
