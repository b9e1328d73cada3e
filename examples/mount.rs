//! An agent inside an axum application that already exists.

use axum::Router;
use axum::routing::get;
use tokio::net::TcpListener;
use triwire::prelude::*;

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let shop = Router::new().route("/", get("Welcome to the shop"));

    let card = AgentCard::new("Clerk", "Knows what is in stock");
    let clerk = |turn: Turn| async move { Ok(format!("Yes, we have {}.", turn.text())) };
    let mounted = Server::new(card, clerk).prefix("/a2a").mount().await?;

    let listener = TcpListener::bind("127.0.0.1:0").await?;
    let url = format!("http://{}", listener.local_addr()?);
    tokio::spawn(axum::serve(listener, shop.merge(mounted.router())).into_future());

    println!("GET /: {}", reqwest::get(&url).await?.text().await?);
    for &binding in Binding::ALL {
        let agent = ClientFactory::new().prefer([binding]).connect(&format!("{url}/a2a")).await?;
        println!("{binding}: {}", agent.send("bananas").await?.text());
    }
    // The application can call its agent without the network too.
    println!("In process: {}", Client::new(mounted.handler().clone()).send("pears").await?.text());

    mounted.shutdown().await;
    Ok(())
}
