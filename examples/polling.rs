//! The plainest way to wait for slow work: discover the agent, submit a task, poll it, and fetch its artifact.

use std::time::Duration;

use anyhow::Context;
use tokio::time::sleep;
use triwire::prelude::*;

async fn count_words(turn: Turn) -> Result<Artifact, AgentError> {
    sleep(Duration::from_millis(500)).await;
    Ok(Artifact::named("report", json!({ "words": turn.text().split_whitespace().count() })))
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let card = AgentCard::new("Counter", "Counts words, slowly");
    let server = Server::new(card, count_words).bind("127.0.0.1:0").await?;

    let factory = ClientFactory::new();
    let found = factory.card(&server.url()).await?;
    println!("Found {}: {}", found.card.name, found.card.description);
    let agent = factory.client(found)?;

    let mut task = agent.submit("one two three").await?.into_task().context("the agent made no task")?;
    println!("Submitted task {}", task.id);
    while !task.state().is_settled() {
        sleep(Duration::from_millis(200)).await;
        task = agent.get_task(&task.id).await?;
        println!("It is {}", task.state());
    }

    for artifact in task.completed()?.artifacts {
        for data in artifact.parts.iter().filter_map(Part::as_data) {
            println!("{}: {data}", artifact.name);
        }
    }
    Ok(())
}
