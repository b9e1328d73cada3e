//! An insurance claim, from its filing to its payment days later. The server may be killed at any line.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use triwire::prelude::*;

use crate::services::{COST, FRAUD, pay};

const APPROVAL_TIME: Duration = Duration::from_secs(5 * 86_400);

#[derive(Deserialize, JsonSchema, Serialize)]
pub(crate) struct Claim {
    /// What happened.
    pub(crate) damage: String,
}

#[derive(Deserialize)]
struct Verdict {
    approved: bool,
}

#[derive(JsonSchema, Serialize)]
pub(crate) struct Payment {
    euros: u32,
    account: String,
    receipt: String,
}

pub(crate) async fn file(turn: Turn, claim: Claim) -> Result<Payment, AgentError> {
    turn.progress("Assessing your claim").await?;
    // The customer sees neither result. If the claim is withdrawn meanwhile, both agents' tasks are canceled.
    let (risk, euros): (f64, u32) =
        tokio::try_join!(turn.call("fraud", &FRAUD, &claim), turn.call("cost", &COST, &claim))?;
    if risk > 0.8 {
        return Err(Skill::rejection("We cannot cover this."));
    }

    let mut account: String = turn.ask("account", "Where shall we pay?").await?;
    turn.progress("Awaiting approval").await?;
    let verdict: Verdict = loop {
        tokio::select! {
            correction = turn.next_message() => account = correction?.text(),
            verdict = turn.wait_for("approval", APPROVAL_TIME) => break verdict?,
        }
    };
    if !verdict.approved {
        return Err(Skill::rejection("The claim was not approved."));
    }

    // If a crash leaves the payment in doubt, an operator looks at the bank's books and settles the step.
    let receipt: String = turn.step("pay", |key| pay(key, &account, euros)).at_most_once().or_park().await?;
    Ok(Payment { euros, account, receipt })
}
