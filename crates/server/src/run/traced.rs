//! The agent's part of a run, in a span and in the trace of the call that led to it.

use std::sync::Arc;

use triwire_core::{BoxFuture, TaskState};

use super::Run;
use crate::{AgentError, Next, Outcome, Turn};

impl Run {
    pub(super) fn begin_turn(self: &Arc<Self>) -> BoxFuture<'_, Result<Outcome, AgentError>> {
        let turn = Next(0).start(self, Turn(self.clone()));
        triwire_trace::run("run", &self.task, &self.circumstances.context.parameters, turn, |ended| match ended {
            Ok(outcome) => (outcome.state.as_str_name(), outcome.state == TaskState::Failed),
            Err(_) => ("ERROR", true),
        })
    }

    pub(super) fn begin_clean_up(self: &Arc<Self>) -> BoxFuture<'_, Result<(), AgentError>> {
        let hook = self.profile().agent.canceled(Turn(self.clone()));
        triwire_trace::run("canceled", &self.task, &self.circumstances.context.parameters, hook, |ended| match ended {
            Ok(()) => ("OK", false),
            Err(_) => ("ERROR", true),
        })
    }
}
