//! An agent that calls a webhook, and the receiver at the other end. The caller keeps no connection open.

use std::time::Duration;

use tokio::time::sleep;
use triwire::prelude::*;
use triwire::{PushReceiver, SendMessageConfiguration, SendMessageRequest};

async fn bake(turn: Turn) -> Result<String, AgentError> {
    sleep(Duration::from_millis(300)).await;
    Ok(format!("Your {} is ready.", turn.text()))
}

#[tokio::main]
async fn main() -> triwire::Result<()> {
    // Webhooks reach no private address unless it is allowed by name.
    let this_machine = "127.0.0.1".parse()?;
    let server = Server::new(AgentCard::new("Baker", "Calls when it is ready"), bake)
        .push(|push| push.allow_private.push(this_machine))
        .bind("127.0.0.1:0")
        .await?;

    // The receiver makes a token, and refuses any notification that lacks it.
    let mut receiver = PushReceiver::bind("127.0.0.1:0").await?;
    println!("Receiving at {}", receiver.config().url);
    let configuration = SendMessageConfiguration::new().with_task_push_notification_config(receiver.config());
    let agent = triwire::connect(&server.url()).await?;
    agent.submit(SendMessageRequest::new("bread").with_configuration(configuration)).await?;

    while let Some(event) = receiver.next().await {
        println!("Notified: {}", event.state().map_or(event.text(), |state| state.to_string()));
        if event.state().is_some_and(TaskState::is_terminal) {
            break;
        }
    }
    Ok(())
}
