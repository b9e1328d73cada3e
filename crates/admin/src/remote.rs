//! The tasks that a task has begun on other agents, read from what calls and delegates store.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use triwire_core::log::Checkpoint;
use triwire_core::{Task, TaskState};
use triwire_server::store::RunState;

use crate::state_name;
use crate::steps::with_prefix;

/// Begins the key of a delegate's link to its remote task. The delegate's name and `/` follow, if it has a name.
pub(crate) const LINK: &str = "triwire/delegate/";
/// The same, for how that task ended.
pub(crate) const LINK_END: &str = "triwire/delegated/";

/// A task on another agent.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct RemoteTask {
    /// The name of the call or delegate that began it.
    pub name: String,
    /// Its id there.
    pub id: String,
    /// The other agent's address. It is empty for a delegate's, and for an agent in this process.
    pub agent: String,
    /// The state that it was seen to end in, such as `completed`.
    pub ended: Option<String>,
}

pub(crate) fn tasks(run_state: &RunState) -> Vec<RemoteTask> {
    let text = |json: &Value| json.as_str().unwrap_or_default().to_owned();
    let ends = ends_of_calls(run_state);
    let called = with_prefix(run_state, Checkpoint::STEP).filter_map(|(step, record)| {
        let name = step.strip_suffix("/send")?;
        let begun = &record["result"]["task"];
        let ended = ends.get(name).copied().map(state_name);
        Some(RemoteTask { name: name.into(), id: text(&begun["id"]), agent: text(&begun["agent"]), ended })
    });
    let delegated = with_prefix(run_state, LINK).map(|(prefix, link)| RemoteTask {
        name: prefix.trim_end_matches('/').into(),
        id: text(&link["taskId"]),
        agent: String::new(),
        ended: end_of_delegate(run_state, prefix).map(state_name),
    });
    called.chain(delegated).filter(|task| !task.id.is_empty()).collect()
}

/// By the name of the call.
pub(crate) fn ends_of_calls(run_state: &RunState) -> HashMap<&str, TaskState> {
    let looks = with_prefix(run_state, Checkpoint::STEP);
    looks
        .filter_map(|(step, record)| Some((step.rsplit_once("/follow/")?.0, state_of(record["result"].get("ended")?)?)))
        .collect()
}

pub(crate) fn end_of_delegate(run_state: &RunState, prefix: &str) -> Option<TaskState> {
    state_of(run_state.checkpoints.get(&format!("{LINK_END}{prefix}"))?.value.get("task")?)
}

fn state_of(task: &Value) -> Option<TaskState> {
    Task::deserialize(task).ok().map(|task| task.state())
}
