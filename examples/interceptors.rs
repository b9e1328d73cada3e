//! Steps around each call. `before` runs in the order that they were added, and `after` in reverse.

use std::time::{Duration, Instant};

use triwire::prelude::*;
use triwire::{Call, CallContext, Interceptor, Reply, Request, Response, Result, new_id};

/// Gives each call a header, or an entry in its gRPC metadata.
struct RequestId;

impl Interceptor for RequestId {
    async fn before(&self, context: &mut CallContext, _: &mut Request) -> Result<Option<Response>> {
        context.parameters.insert("x-request-id", &new_id())?;
        Ok(None)
    }
}

/// Prints how long each call took. The same type works on a client and on a server.
struct Timing(&'static str);

impl Interceptor for Timing {
    async fn before(&self, context: &mut CallContext, _: &mut Request) -> Result<Option<Response>> {
        context.locals.insert(Instant::now());
        Ok(None)
    }

    async fn after(&self, call: &Call, _: &mut Result<Reply>) {
        let id = call.context.parameters.get("x-request-id").unwrap_or_default();
        let time = call.context.locals.get().map(Instant::elapsed).unwrap_or_default();
        println!("{}: {} {id} took {time:.1?}", self.0, call.operation.name());
    }
}

/// Stops waiting after this long. The task goes on.
struct Timeout(Duration);

impl Interceptor for Timeout {
    async fn before(&self, context: &mut CallContext, _: &mut Request) -> Result<Option<Response>> {
        context.deadline = Some(Instant::now() + self.0);
        Ok(None)
    }
}

async fn nap(turn: Turn) -> Result<String, AgentError> {
    tokio::time::sleep(Duration::from_secs(turn.text().parse()?)).await;
    Ok(format!("Awake, for request {}", turn.parameters().get("x-request-id").unwrap_or_default()))
}

#[tokio::main]
async fn main() -> Result<()> {
    let card = AgentCard::new("Napper", "Sleeps for so many seconds");
    let server = Server::new(card, nap).interceptor(Timing("server")).bind("127.0.0.1:0").await?;

    let agent =
        ClientFactory::new().interceptor(RequestId).interceptor(Timing("client")).connect(&server.url()).await?;
    println!("{}", agent.send("0").await?.text());

    let impatient = agent.with_interceptor(Timeout(Duration::from_millis(300)));
    if let Err(error) = impatient.send("600").await {
        println!("Gave up: {error}");
    }
    Ok(())
}
