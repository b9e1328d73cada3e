//! An agent that waits for approval, and then has two others book a trip.

use std::time::Duration;

use anyhow::Context;
use triwire::prelude::*;

const APPROVAL_TIME: Duration = Duration::from_secs(3 * 24 * 3600);

pub(crate) struct Assistant {
    airline: Client,
    hotel: Client,
}

impl Assistant {
    /// Reads each agent's card, and picks by skill. The card also decides the transport.
    pub(crate) async fn discover(urls: &[String]) -> anyhow::Result<Self> {
        let agents = futures_util::future::try_join_all(urls.iter().map(|url| triwire::connect(url))).await?;
        let find = |skill: &str| {
            let has_skill = |card: &AgentCard| card.skills.iter().any(|each| each.id == skill);
            let agent = agents.iter().find(|agent| agent.card().is_some_and(has_skill))?;
            println!("Found {skill} over {}", agent.interface()?.protocol_binding);
            Some(agent.clone())
        };
        Ok(Self { airline: find("flights").context("no airline")?, hotel: find("rooms").context("no hotel")? })
    }
}

impl Agent for Assistant {
    async fn run(&self, turn: Turn) -> Result<Outcome, AgentError> {
        turn.progress("Awaiting approval").await?;
        // A waiting task holds no run, so the days cost nothing.
        if !turn.wait_for::<bool>("approval", APPROVAL_TIME).await? {
            return Ok(Outcome::rejected("The trip was not approved."));
        }
        // The hotel's question goes to the traveller, and the traveller's cancel goes to both.
        let place = turn.text();
        let (flight, room): (String, String) =
            tokio::try_join!(turn.call("flight", &self.airline, &place), turn.call("room", &self.hotel, &place))?;
        Ok(format!("{flight}; {room}").into())
    }

    fn is_resumable(&self) -> bool {
        true
    }
}
