//! Small things that several topics use.

use triwire::{Agent, StreamResponse, TaskState, Turn};
use triwire_tests::Gate;

/// An agent that says `waiting`, waits at the gate whatever happens, and then gives the artifact `done`.
pub(crate) fn gated() -> (Gate, impl Agent) {
    let gate = Gate::new();
    let opened = gate.clone();
    let agent = move |turn: Turn| {
        let opened = opened.clone();
        async move {
            turn.progress("waiting").await?;
            opened.cancelled().await;
            Ok("done")
        }
    };
    (gate, agent)
}

/// The states that these events announce.
pub(crate) fn states(events: &[StreamResponse]) -> Vec<TaskState> {
    events.iter().filter_map(StreamResponse::state).collect()
}
