//! An agent that waits for approval, and then has two others book a trip.

use std::time::Duration;

use anyhow::Context;
use triwire::Wake;
use triwire::prelude::*;
use triwire_agents::Delegate;

const APPROVAL_TIME: Duration = Duration::from_secs(3 * 24 * 3600);

pub(crate) struct Assistant {
    airline: Delegate,
    hotel: Delegate,
}

/// What the application signals when somebody has decided on this task.
pub(crate) fn approval(task: &Task) -> String {
    format!("approval/{}", task.id)
}

impl Assistant {
    /// Reads each agent's card, and picks by skill. The card also decides the transport.
    pub(crate) async fn discover(urls: &[String]) -> anyhow::Result<Self> {
        let agents = futures_util::future::try_join_all(urls.iter().map(|url| triwire::connect(url))).await?;
        let find = |skill: &str| {
            let has_skill = |card: &AgentCard| card.skills.iter().any(|each| each.id == skill);
            let agent = agents.iter().find(|agent| agent.card().is_some_and(has_skill))?;
            println!("Found {skill} over {}", agent.interface()?.protocol_binding);
            Some(Delegate::new(agent.clone()).named(skill))
        };
        Ok(Self { airline: find("flights").context("no airline")?, hotel: find("rooms").context("no hotel")? })
    }
}

impl Agent for Assistant {
    async fn run(&self, turn: Turn) -> Result<Outcome, AgentError> {
        if turn.is_first() {
            match turn.wake() {
                // A waiting task holds no run, so the days cost nothing.
                None => {
                    return Ok(Outcome::waiting(approval(turn.task()), APPROVAL_TIME).with_message("Awaiting approval"));
                }
                Some(Wake::Signal(approved)) if *approved == true => {}
                Some(_) => return Ok(Outcome::rejected("The trip was not approved.")),
            }
        }
        // In a later turn the text answers whichever agent asked. One that has finished is sent nothing more.
        let (flight, room) =
            tokio::join!(self.airline.hand_over(&turn, turn.text()), self.hotel.hand_over(&turn, turn.text()));
        let tasks = [flight?.into_task(), room?.into_task()];
        let unfinished = tasks.iter().flatten().find(|task| task.state() != TaskState::Completed);
        Ok(unfinished.map_or(Outcome::completed(), Delegate::outcome))
    }

    fn is_resumable(&self) -> bool {
        true
    }

    async fn clean_up(&self, turn: Turn) -> Result<(), AgentError> {
        let (flight, room) = tokio::join!(self.airline.cancel(&turn), self.hotel.cancel(&turn));
        flight.and(room)
    }
}
