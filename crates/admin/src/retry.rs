//! Deciding what a retry must do again, beside the steps that did not succeed.

use triwire_core::log::Checkpoint;
use triwire_core::{Error, Result, TaskState};
use triwire_server::Retry;
use triwire_server::store::RunState;

use crate::{remote, steps, unsupported};

/// `redo` is what the operator has named.
pub(crate) fn plan(run_state: &RunState, redo: &[String]) -> Result<Retry> {
    let has_step = |name: &str| run_state.checkpoints.contains_key(&format!("{}{name}", Checkpoint::STEP));
    let has_group =
        |name: &str| steps::with_prefix(run_state, &format!("{}{name}/", Checkpoint::STEP)).next().is_some();
    if let Some(unknown) = redo.iter().find(|name| !has_step(name) && !has_group(name)) {
        return Err(Error::invalid("redo", format_args!("the task has no step {unknown:?}")));
    }

    let deferred = steps::records(run_state).filter(|(_, record)| record.stage == "deferred").map(|(name, _)| name);
    let undoings = Vec::from_iter(deferred.filter(|name| !name.ends_with("/cancel-remote-task")));
    if redo.is_empty() && !undoings.is_empty() {
        return Err(unsupported(format!(
            "the task's deferred actions {undoings:?} have run, and may have undone steps that a retry would skip; \
             name the steps to run again (--redo), or an action itself if it undid none"
        )));
    }

    // A remote task whose end was not seen may have completed, so the retry looks at it again and begins no other.
    let mut retry = Retry::default();
    let unsuccessful = remote::ends_of_calls(run_state).into_iter().filter(|(_, end)| *end != TaskState::Completed);
    retry.redo = redo.iter().cloned().chain(unsuccessful.map(|(call, _)| call.into())).collect();
    for (prefix, link) in steps::with_prefix(run_state, remote::LINK) {
        if remote::end_of_delegate(run_state, prefix).is_some_and(|end| end != TaskState::Completed) {
            if link["isAnswer"] == true {
                return Err(unsupported(format!(
                    "the other agent's task {} ended after its questions were answered, and a new one would get only the \
                     last answer; retry it there, or have the caller begin again",
                    link["taskId"]
                )));
            }
            retry.forget.extend([remote::LINK, remote::LINK_END].map(|start| format!("{start}{prefix}")));
            retry.redo.extend(prefix.strip_suffix('/').map(String::from));
        }
    }
    Ok(retry)
}
