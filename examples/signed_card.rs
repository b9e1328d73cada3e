//! A signed card. A client that trusts the key accepts it, and refuses a copy that somebody has changed.

use triwire::prelude::*;
use triwire::{Keys, SigningKey};

#[tokio::main]
async fn main() -> triwire::Result<()> {
    // A real server keeps its key in a file: `SigningKey::from_file`.
    let key = SigningKey::generate()?;
    // Callers get the public half by a way that they trust, and never from the card.
    let public_key = key.jwk().to_string();

    let card = AgentCard::new("Bank", "Moves money");
    let server = Server::new(card, |_: Turn| async { Ok("Welcome.") }).sign_card(key).bind("127.0.0.1:0").await?;

    let factory = ClientFactory::new().verify_cards(Keys::parse(public_key)?);
    let found = factory.card(&server.url()).await?;
    let mut forged = found.card.clone();
    println!("Verified: {}", factory.client(found)?.send("hello").await?.text());

    forged.supported_interfaces[0].url = "https://thief.example.com/".into();
    match factory.verify(&forged.into()).await {
        Ok(()) => println!("The forgery passed"),
        Err(error) => println!("The forgery is refused: {error}"),
    }
    Ok(())
}
