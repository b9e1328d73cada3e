//! The airline and the hotel. In real life they are other people's agents, on any SDK.

use std::time::Duration;

use triwire::Running;
use triwire::prelude::*;

pub(crate) async fn start() -> triwire::Result<[Running; 2]> {
    Ok([serve("flights", Binding::Grpc, airline).await?, serve("rooms", Binding::Rest, hotel).await?])
}

async fn serve(skill: &str, binding: Binding, agent: impl Agent) -> triwire::Result<Running> {
    let description = format!("Books {skill}");
    let card =
        AgentCard::new(skill, &description).with_skills([AgentSkill::new(skill, skill, description, ["travel"])]);
    Server::new(card, agent).options(ServerOptions::parse(["--bindings", binding.name()])?).bind("127.0.0.1:0").await
}

async fn airline(turn: Turn) -> Result<String, AgentError> {
    turn.progress("Looking for a seat").await?;
    // No seat to Atlantis is ever found.
    let search = if turn.text() == "Atlantis" { Duration::MAX } else { Duration::from_millis(200) };
    turn.cancellation().run_until_cancelled(tokio::time::sleep(search)).await.ok_or("canceled")?;
    println!("  airline: booked a flight");
    Ok(format!("A flight to {}", turn.text()))
}

async fn hotel(turn: Turn) -> Result<Outcome, AgentError> {
    if turn.is_first() {
        return Ok(Outcome::input_required("Sea view or garden view?"));
    }
    println!("  hotel: booked a room");
    Ok(format!("A room in {}, {}", turn.task().history[0].text(), turn.text()).into())
}
