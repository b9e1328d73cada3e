//! Two agents on one port, with every server option. This is the program that `deploy/` builds and runs.

use triwire::prelude::*;

async fn shout(turn: Turn) -> Result<String, AgentError> {
    // In the log and in the trace, this is beside the task's id.
    tracing::info!(length = turn.text().len(), "shouting");
    Ok(turn.text().to_uppercase())
}

async fn whisper(turn: Turn) -> Result<String, AgentError> {
    Ok(turn.text().to_lowercase())
}

#[tokio::main]
async fn main() -> triwire::Result<()> {
    // Both can safely run twice, so another replica may take over their tasks.
    Server::new(AgentCard::new("Shouter", "Says it back, louder"), shout)
        .resumable()
        .agent("quiet", AgentCard::new("Whisperer", "Says it back, softer"), whisper)?
        .resumable()
        .options(ServerOptions::from_args())
        .run()
        .await
}
