//! The order of a stream's events.

use triwire_core::stream_response::Payload;
use triwire_core::{StreamResponse, TaskState};

use crate::report::{CheckResult, NotPassed, require};

/// How far a stream has come.
#[derive(Debug, Default)]
pub(crate) enum Order {
    #[default]
    Empty,
    Message,
    Task {
        id: String,
        state: TaskState,
    },
}

impl Order {
    pub(crate) fn next(&mut self, event: &StreamResponse) -> CheckResult {
        match (&mut *self, &event.payload) {
            (Self::Empty, Some(Payload::Message(_))) => *self = Self::Message,
            (Self::Empty, Some(Payload::Task(task))) => *self = Self::Task { id: task.id.clone(), state: task.state() },
            (Self::Empty, _) => return Err(NotPassed::Failed("it begins with neither a task nor a message".into())),
            (Self::Message, _) => return Err(NotPassed::Failed("more follows the message".into())),
            (Self::Task { id, state }, payload) => {
                require(event.task_id() == Some(id), "an event is not about the task")?;
                // One last snapshot is allowed (§11.7).
                if state.is_terminal() && !matches!(payload, Some(Payload::Task(_))) {
                    return Err(NotPassed::Failed(format!("an update follows {state}")));
                }
                *state = event.state().unwrap_or(*state);
            }
        }
        Ok(())
    }

    /// Checks that the stream may end here.
    pub(crate) fn end(&self) -> CheckResult {
        match self {
            Self::Empty => Err(NotPassed::Failed("the stream is empty".into())),
            Self::Message => Ok(()),
            Self::Task { state, .. } => require(state.is_settled(), format!("it ends while the task is {state}")),
        }
    }

    /// The state of the stream's task, if it has one.
    pub(crate) fn state(&self) -> Option<TaskState> {
        if let Self::Task { state, .. } = self { Some(*state) } else { None }
    }
}
