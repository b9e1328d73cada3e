//! A person's approval of a tool's call.

use schemars::JsonSchema;
use serde::Deserialize;
use triwire_core::{Message, Part, Role};
use triwire_schema::Form;
use triwire_server::{AgentError, Turn};

use super::completion::ToolCall;

#[derive(Deserialize, JsonSchema)]
struct Approval {
    /// Whether the tool may run.
    approved: bool,
    /// If not, what the assistant should know.
    reason: Option<String>,
}

/// Asks about this call. Gives what the model is to be told in place of its result, unless it is approved.
pub(super) async fn refusal(turn: &Turn, step: &str, call: &ToolCall) -> Result<Option<String>, AgentError> {
    if !turn.can_take_steps() {
        return Ok(Some("Error: this tool needs a person's approval, and nobody can be asked here.".into()));
    }
    let arguments = match call.arguments() {
        Ok(arguments) => arguments,
        Err(error) => return Ok(Some(format!("Error: {error}"))),
    };
    // In the text, so that a tool which shows nothing else still shows what is approved.
    let question = Part::text(format!("May I call the tool {} with these arguments?\n{arguments:#}", call.name));
    let Approval { approved, reason } = turn.ask_person(&format!("{step}/approval"), question).await?;
    let reason = reason.map(|reason| format!(" They said: {reason}")).unwrap_or_default();
    Ok((!approved).then(|| format!("Error: the user did not approve this call.{reason}")))
}

/// Whether a message of the history asks for an approval. Its answer begins no turn, and neither is for the model.
pub(super) fn is_request(message: &Message) -> bool {
    message.role() == Role::Agent && Form::of(message).is_some()
}
