//! What is stored of one step. Stores keep its JSON, so it only ever gains fields with defaults.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use triwire_core::log::Checkpoint;

use crate::AgentError;

/// How much of an error's text is stored.
const CAUSE_BYTES: usize = 4096;

#[derive(Debug, Default, Deserialize, Serialize)]
#[serde(default)]
pub(crate) struct Record {
    pub(crate) stage: Stage,
    /// Set when it finishes. [`Checkpoint::step_order`] reads this.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) order: Option<u64>,
    #[serde(skip_serializing_if = "Value::is_null")]
    pub(crate) result: Value,
    /// Why its latest attempt failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) failure: Option<Failure>,
    #[serde(skip_serializing_if = "is_zero")]
    pub(crate) attempts: u32,
    /// How often an operator has let it go on.
    #[serde(skip_serializing_if = "is_zero")]
    pub(crate) resumed: u32,
    /// When its latest attempt or its wait began.
    pub(crate) began: i64,
    /// When this was written.
    pub(crate) time: i64,
    /// When its wait or its pause ends.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) until: Option<i64>,
}

fn is_zero(count: &u32) -> bool {
    *count == 0
}

#[derive(Clone, Copy, Debug, Default, Deserialize, Eq, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Stage {
    /// Nothing is stored of it.
    #[default]
    New,
    /// An uninterruptible step has begun an attempt.
    Started,
    /// It pauses before its next attempt.
    Retrying,
    /// It has given up, and waits for an operator.
    Parked,
    Sleeping,
    /// It waits for a signal.
    Listening,
    /// The agent dropped the wait for a signal, and may take it up again.
    Dropped,
    /// It is to be done when the task ends.
    Deferred,
    Dismissed,
    Done,
    Failed,
}

/// Whether a step has this name, or is in the group of this name.
pub(crate) fn is_within(step: &str, name: &str) -> bool {
    step.strip_prefix(name).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

impl Record {
    pub(crate) fn key(name: &str) -> String {
        format!("{}{name}", Checkpoint::STEP)
    }

    /// The record of this step among a task's checkpoints.
    pub(crate) fn find(checkpoints: &BTreeMap<String, Arc<Checkpoint>>, name: &str) -> Result<Self, AgentError> {
        let Some(saved) = checkpoints.get(&Self::key(name)) else { return Ok(Self::default()) };
        Self::deserialize(&saved.value.0).map_err(|error| misuse(name, format_args!("cannot be read: {error}")))
    }

    pub(crate) fn checkpoint(&self, name: &str) -> Arc<Checkpoint> {
        Arc::new(Checkpoint::new(Self::key(name), serde_json::to_value(self).expect("a record is JSON")))
    }

    /// What a step that has finished gives, alike in every run.
    pub(super) fn outcome<T: for<'a> Deserialize<'a>>(&self, name: &str) -> Result<T, AgentError> {
        if let (Stage::Failed, Some(failure)) = (self.stage, &self.failure) {
            return Err(failure.error(name));
        }
        triwire_core::read_json(&self.result)
            .map_err(|error| misuse(name, format_args!("has a value that does not fit its type: {error}")))
    }
}

/// An error in how the agent uses a step, which no retry mends.
pub(super) fn misuse(name: &str, what: impl fmt::Display) -> AgentError {
    AgentError::from(format!("the step {name:?} {what}")).into_final()
}

pub(super) fn used_twice(name: &str) -> AgentError {
    misuse(name, "is used twice; each step needs a name of its own")
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub(crate) struct Failure {
    pub(crate) kind: FailureKind,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub(crate) cause: String,
}

#[derive(Clone, Copy, Debug, Deserialize, Eq, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum FailureKind {
    Private,
    /// The caller may read the cause.
    Public,
    Timeout,
    InDoubt,
}

impl Failure {
    pub(super) fn new(kind: FailureKind) -> Self {
        Self { kind, cause: String::new() }
    }

    pub(super) fn of(error: &AgentError) -> Self {
        let (kind, mut cause) = match error.is_public() {
            true => (FailureKind::Public, error.to_string()),
            false => (FailureKind::Private, error.causes().join(": ")),
        };
        cause.truncate(cause.floor_char_boundary(CAUSE_BYTES));
        Self { kind, cause }
    }

    pub(super) fn error(&self, name: &str) -> AgentError {
        match self.kind {
            FailureKind::Public => AgentError::public(&self.cause),
            _ => AgentError::from(StepError { name: name.into(), failure: self.clone() }).into_final(),
        }
    }
}

#[derive(Debug)]
struct StepError {
    name: String,
    failure: Failure,
}

impl fmt::Display for StepError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { name, failure } = self;
        match failure.kind {
            FailureKind::Timeout => write!(f, "the step {name:?} ran out of time"),
            FailureKind::InDoubt => write!(f, "the step {name:?} is in doubt: it began, and its result is not known"),
            _ => write!(f, "the step {name:?} failed: {}", failure.cause),
        }
    }
}

impl std::error::Error for StepError {}

impl AgentError {
    /// Whether a wait for a signal reached its deadline, or a step's last attempt its [time limit](super::Step::timeout).
    pub fn is_timeout(&self) -> bool {
        self.failure_kind() == Some(FailureKind::Timeout)
    }

    /// Whether a step was cut short that must not run again, so that it may or may not have had its effect.
    pub fn is_in_doubt(&self) -> bool {
        self.failure_kind() == Some(FailureKind::InDoubt)
    }

    /// The entry that keeps its text for an operator.
    #[cfg(feature = "admin")]
    pub(crate) fn as_cause(&self) -> triwire_core::log::Entry {
        triwire_core::log::Entry::Checkpoint(Arc::new(Checkpoint::new(Checkpoint::CAUSE, Failure::of(self).cause)))
    }

    fn failure_kind(&self) -> Option<FailureKind> {
        self.cause().downcast_ref::<StepError>().map(|error| error.failure.kind)
    }
}
