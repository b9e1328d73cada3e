//! The agent that the official conformance kit tests. The start of a message's id picks what it does.

use std::sync::Arc;
use std::time::Duration;

use clap::Parser;
use triwire::prelude::*;
use triwire_agents::{PlainReplies, Program, Worker};
use triwire_tests::LoopbackNetwork;

/// The kit subscribes to this task while it works.
const LONG_TASK: Duration = Duration::from_secs(4);

/// Serves the agent that the A2A conformance kit expects, on loopback.
#[derive(Parser)]
struct Flags {
    /// The port for all three bindings
    #[arg(long, value_parser = clap::value_parser!(u16).range(1..))]
    port: u16,

    /// Serve protocol 0.3 too, for its own kit; the kit of 1.0 refuses a card with the fields of 0.3
    #[arg(long)]
    v03: bool,

    /// Act by the executor `tests/peers/workers/kit.py`, in this Python, from the repository's root
    #[arg(long, value_name = "COMMAND", conflicts_with = "v03")]
    python: Option<Program>,
}

struct Scenarios {
    v03: bool,
}

impl Agent for Scenarios {
    async fn reply(&self, incoming: &Incoming) -> Result<Option<Message>, AgentError> {
        let direct = incoming.message().message_id.starts_with("tck-message-response");
        Ok(direct.then(|| Message::agent("Direct message response")))
    }

    async fn run(&self, turn: Turn) -> Result<Outcome, AgentError> {
        let is = |prefix: &str| turn.message().message_id.starts_with(prefix);
        let file = |part: Part| part.with_filename("output.txt").with_media_type("text/plain").into();
        Ok(match () {
            () if is("tck-input-required") => Outcome::input_required("Tell me more."),
            () if is("tck-reject-task") => Outcome::rejected("rejected"),
            () if is("tck-artifact-text") => "Generated text content".into(),
            () if is("tck-artifact-data") => json!({ "key": "value", "count": 42 }).into(),
            () if is("tck-artifact-file-url") => file(Part::url("https://example.com/output.txt")),
            () if is("tck-artifact-file") || is("tck-stream-artifact-file") => {
                file(Part::new().with_raw("Generated file content"))
            }
            () if is("tck-stream-artifact-chunked") => {
                let mut chunks = turn.chunks("chunked");
                chunks.send("chunk-1 ").await?;
                chunks.finish("chunk-2").await?.into()
            }
            () if is("tck-stream-") => "Streamed text content".into(),
            () if is("test-resubscribe-message-id") => {
                tokio::time::sleep(LONG_TASK).await;
                Outcome::completed()
            }
            // The kit of 0.3 continues and cancels the tasks that it starts.
            () if self.v03 => Outcome::input_required("Tell me more."),
            () => Outcome::completed().with_message("Hello from TCK"),
        })
    }
}

#[tokio::main]
async fn main() -> triwire::Result<()> {
    let Flags { port, v03, python } = Flags::parse();
    let address = format!("127.0.0.1:{port}");
    let card = AgentCard::new("Triwire conformance agent", "Acts as the conformance kit's scenarios say.");
    let loopback = vec!["127.0.0.1".parse()?];
    let server = match python {
        Some(python) => {
            let python = python.env("PYTHONPATH", "packages/python:tests/peers/workers");
            Server::new(card.clone(), Worker::python(python, "kit:Scenarios").start().await?).interceptor(PlainReplies)
        }
        None => Server::new(card.clone(), Scenarios { v03 }),
    };
    let mut server = server.extended_card(card);
    if !v03 {
        // The kit of 1.0 dials the gRPC address as it stands, and so needs one with no scheme.
        let options = ServerOptions::parse(["--no-v03", "--public-grpc-url", &address])?;
        server = server.options(options).allow_anonymous_extended_card();
    }
    server
        // The kit uses its message ids again.
        .allow_repeated_messages()
        // It also registers a webhook at an outside host, which must never be called.
        .push(|push| (push.allow_private, push.network) = (loopback, Arc::new(LoopbackNetwork)))
        .serve(&address)
        .await
}
