//! The agent's part of a run, in a span and in the trace of the call that led to it.

use triwire_core::{BoxFuture, TaskState};

use super::Run;
use crate::{AgentError, Next, Outcome, Turn};

impl Run<'_> {
    pub(super) fn begin_turn(&self) -> BoxFuture<'_, Result<Outcome, AgentError>> {
        let turn = Next(0).start(&self.context, Turn(self.context.clone()));
        #[cfg(feature = "files")]
        let turn = self.context.attaching_outcome(turn);
        self.traced("run", turn, |ended| match ended {
            Ok(outcome) => (outcome.state.as_str_name(), outcome.state == TaskState::Failed),
            Err(_) => ("ERROR", true),
        })
    }

    pub(super) fn begin_clean_up(&self) -> BoxFuture<'_, Result<(), AgentError>> {
        self.traced(
            "clean_up",
            self.context.profile().agent.clean_up(Turn(self.context.clone())),
            |ended| match ended {
                Ok(()) => ("OK", false),
                Err(_) => ("ERROR", true),
            },
        )
    }

    pub(super) fn traced<'a, T: 'a>(
        &self,
        what: &'static str,
        work: BoxFuture<'a, T>,
        outcome: fn(&T) -> (&'static str, bool),
    ) -> BoxFuture<'a, T> {
        let agent = &self.context.profile().card.name;
        let parameters = &self.context.details.context.parameters;
        triwire_trace::run(what, agent, &self.context.task, parameters, work, outcome)
    }
}
