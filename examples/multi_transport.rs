//! One agent over JSON-RPC, REST and gRPC: first on one port, then with a path for each and a port for gRPC.

use triwire::prelude::*;

fn shouter() -> Server {
    let card = AgentCard::new("Shouter", "Says it back, louder");
    Server::new(card, |turn: Turn| async move { Ok(turn.text().to_uppercase()) })
}

#[tokio::main]
async fn main() -> triwire::Result<()> {
    let together = shouter();
    let apart =
        shouter().jsonrpc_path("/a2a/jsonrpc").rest_path("/a2a/rest").options(ServerOptions::parse(["--grpc-port=0"])?);

    for server in [together, apart] {
        let server = server.bind("127.0.0.1:0").await?;
        println!("{server}");
        // The card says where each binding is, so the client's code is the same for both.
        for &binding in Binding::ALL {
            let agent = ClientFactory::new().prefer([binding]).connect(&server.url()).await?;
            println!("{}", agent.send(format!("hello over {binding}")).await?.text());
        }
    }
    Ok(())
}
