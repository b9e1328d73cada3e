//! An agent that knows who is calling. Its card says what it accepts, and each caller sees only its own tasks.

use anyhow::Context;
use triwire::Caller;
use triwire::prelude::*;

async fn greet(turn: Turn) -> Result<String, AgentError> {
    Ok(format!("Hello, {}", turn.caller().map_or("stranger", Caller::name)))
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    // A real program reads these from its environment, or accepts `Jwt::oidc(issuer, audience)` instead.
    let (anns_key, bobs_token) = ("a long random key", "a-long-random-token");
    let server = Server::new(AgentCard::new("Doorman", "Greets those whom it knows"), greet)
        .accept(Auth::api_key([("Ann", anns_key)]))
        .accept(Auth::bearer([("Bob", bobs_token)]))
        .bind("127.0.0.1:0")
        .await?;
    println!("The card accepts {:?}", server.card().security_schemes.keys());

    // The card also tells the client where each credential goes.
    let connect = async |credential| ClientFactory::new().credential(credential).connect(&server.url()).await;
    let ann = connect(Credential::api_key(anns_key)).await?;
    let bob = connect(Credential::bearer(bobs_token)).await?;
    let impostor = connect(Credential::api_key("a guess")).await?;

    for (who, client) in [("Ann", &ann), ("Bob", &bob), ("An impostor", &impostor)] {
        match client.send("hello").await {
            Ok(response) => println!("{who} hears: {}", response.text()),
            Err(error) => println!("{who} is refused: {:?}", error.kind()),
        }
    }

    let anns_task = ann.send("hello").await?.into_task().context("the agent made no task")?;
    let refusal = bob.get_task(&anns_task.id).await.err().context("Bob should not see it")?;
    println!("Bob asks for Ann's task: {:?}", refusal.kind());
    Ok(())
}
