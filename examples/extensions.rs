//! An extension that puts a timestamp on each event, for the callers that ask for it.

use triwire::prelude::*;
use triwire::stream_response::Payload;
use triwire::{AgentExtension, Extension, StreamResponse, Struct, Timestamp};

const TIMESTAMPS: &str = "https://example.com/extensions/timestamps/v1";

struct Timestamps;

impl Extension for Timestamps {
    fn declaration(&self) -> AgentExtension {
        AgentExtension::new().with_uri(TIMESTAMPS).with_description("Says when each event happened")
    }

    fn add_metadata(&self, metadata: &mut Struct) {
        metadata.insert(TIMESTAMPS.into(), Timestamp::now().to_string().into());
    }
}

fn timestamp(event: &StreamResponse) -> Option<&str> {
    let metadata = match event.payload.as_ref()? {
        Payload::Task(task) => &task.metadata,
        Payload::Message(message) => &message.metadata,
        Payload::StatusUpdate(update) => &update.metadata,
        Payload::ArtifactUpdate(update) => &update.metadata,
        _ => return None,
    };
    metadata.as_ref()?.get(TIMESTAMPS)?.as_str()
}

#[tokio::main]
async fn main() -> triwire::Result<()> {
    // The agent knows nothing of the extension.
    let echo = |turn: Turn| async move { Ok(turn.text()) };
    let card = AgentCard::new("Echo", "Says it back");
    let server = Server::new(card, echo).extension(Timestamps).bind("127.0.0.1:0").await?;

    let agent = triwire::connect(&server.url()).await?;
    for (title, agent) in [("Without the extension", agent.clone()), ("With it", agent.with_extension(TIMESTAMPS)?)] {
        println!("{title}:");
        let mut events = agent.stream("hello").await?;
        while let Some(event) = events.next().await.transpose()? {
            let what = event.state().map_or(event.text(), |state| state.to_string());
            println!("  {what:<10} {}", timestamp(&event).unwrap_or("-"));
        }
    }
    Ok(())
}
