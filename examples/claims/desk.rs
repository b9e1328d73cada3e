//! The other things that a customer can ask for.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use triwire::prelude::*;

use crate::claim::Claim;
use crate::services::COST;

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Filed {
    /// The id of the claim's task.
    claim: String,
}

#[derive(JsonSchema, Serialize)]
pub(crate) struct Quote {
    euros: u32,
}

#[derive(Deserialize, JsonSchema, Serialize)]
pub(crate) struct Appeal {
    /// Why the decision is wrong.
    grounds: String,
    /// What you ask for.
    #[schemars(range(min = 1))]
    euros: u32,
}

pub(crate) async fn quote(turn: Turn, claim: Claim) -> Result<Quote, AgentError> {
    Ok(Quote { euros: turn.call("cost", &COST, &claim).await? })
}

pub(crate) async fn status(turn: Turn, filed: Filed) -> Result<String, AgentError> {
    let task = claim(&turn, &filed).await?;
    Ok(task
        .status_message()
        .map_or_else(|| task.state().to_string(), |said| format!("{}: {}", task.state(), said.text())))
}

pub(crate) async fn appeal(turn: Turn, filed: Filed) -> Result<Appeal, AgentError> {
    if claim(&turn, &filed).await?.state() != TaskState::Rejected {
        return Err(Skill::rejection("Only a rejected claim can be appealed."));
    }
    turn.ask("appeal", "Tell us more.").await
}

/// Another customer's claim is not found.
async fn claim(turn: &Turn, filed: &Filed) -> Result<Task, AgentError> {
    turn.other_task(&filed.claim).await?.ok_or_else(|| Skill::rejection("You have no such claim."))
}
