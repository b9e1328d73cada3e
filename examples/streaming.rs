//! An agent that reports progress and writes its answer in chunks, and a client that shows each as it comes.

use std::time::Duration;

use tokio::time::sleep;
use triwire::prelude::*;

async fn count_down(turn: Turn) -> Result<(), AgentError> {
    turn.progress("Clearing the pad").await?;
    // For a `Stream` of text, such as a model's, `turn.stream_text(name, stream)` does all of this.
    let mut chunks = turn.chunks("countdown");
    for number in [3, 2, 1] {
        chunks.send(format!("{number}, ")).await?;
        sleep(Duration::from_millis(200)).await;
    }
    chunks.finish("liftoff!").await
}

#[tokio::main]
async fn main() -> triwire::Result<()> {
    let server = Server::new(AgentCard::new("Launcher", "Counts down"), count_down).bind("127.0.0.1:0").await?;
    let agent = triwire::connect(&server.url()).await?;

    let mut events = agent.stream("Launch").await?;
    while let Some(event) = events.next().await.transpose()? {
        match event.status() {
            Some(status) => {
                println!("{} {}", status.state(), status.message.as_ref().map_or(String::new(), Message::text))
            }
            None => println!("  chunk {:?}", event.text()),
        }
    }
    // The stream has joined the chunks meanwhile.
    println!("Whole: {}", events.finish().await?.text());
    Ok(())
}
