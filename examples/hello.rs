//! An agent, and a client that calls it.

use triwire::prelude::*;

#[tokio::main]
async fn main() -> triwire::Result<()> {
    let card = AgentCard::new("Greeter", "Says hello");
    let greet = |turn: Turn| async move { Ok(format!("Hello, {}!", turn.text())) };
    // Port 0 is any free port. A program that only serves ends in `.serve("127.0.0.1:41241").await` instead.
    let server = Server::new(card, greet).bind("127.0.0.1:0").await?;
    println!("{server}");

    let agent = triwire::connect(&server.url()).await?;
    println!("{}", agent.send("world").await?.text());
    Ok(())
}
