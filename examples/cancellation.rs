//! Canceling a task. The caller is answered at once, and the agent gets a moment to clean up.

use std::time::Duration;

use anyhow::Context;
use tokio::time::sleep;
use triwire::prelude::*;

async fn dig(turn: Turn) -> Result<(), AgentError> {
    // With nothing to clean up, `dig_for_ever` would do alone: after a cancel, `progress` fails and `?` returns.
    turn.cancellation().run_until_cancelled(dig_for_ever(&turn)).await;
    println!("agent:  filling in the hole");
    Ok(())
}

async fn dig_for_ever(turn: &Turn) -> Result<(), AgentError> {
    for depth in 1.. {
        turn.progress(format!("{depth} m deep")).await?;
        sleep(Duration::from_millis(200)).await;
    }
    Ok(())
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let server = Server::new(AgentCard::new("Digger", "Digs until it is stopped"), dig).bind("127.0.0.1:0").await?;
    let agent = triwire::connect(&server.url()).await?;

    let mut events = agent.stream("Dig").await?;
    while let Some(event) = events.next().await.transpose()? {
        let Some(progress) = event.status().and_then(|status| status.message.as_ref()) else { continue };
        println!("client: {}", progress.text());
        if progress.text() == "3 m deep" {
            break;
        }
    }

    let task = agent.cancel_task(&events.task().context("the agent made no task")?.id).await?;
    println!("client: the task is {}", task.state());
    server.shutdown().await;
    Ok(())
}
