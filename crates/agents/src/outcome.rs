//! Ending our turn as another program's agent ended its own.

use triwire_core::{Message, TaskState};
use triwire_server::Outcome;

/// The outcome for its state and its last word. A cancel is a failure here, since only our caller cancels our task.
pub(crate) fn like_theirs(state: TaskState, message: Option<Message>) -> Outcome {
    let or_state = |message: Option<Message>| message.unwrap_or_else(|| format!("The task is {state}.").into());
    match (state, message) {
        (TaskState::Completed, None) => Outcome::completed(),
        (TaskState::Completed, Some(message)) => Outcome::completed().with_message(message),
        (TaskState::InputRequired, message) => Outcome::input_required(or_state(message)),
        (TaskState::AuthRequired, message) => Outcome::auth_required(or_state(message)),
        (TaskState::Rejected, message) => Outcome::rejected(or_state(message)),
        (_, message) => Outcome::failed(or_state(message)),
    }
}
