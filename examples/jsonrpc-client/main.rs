//! A client on one binding crate alone. It compiles no server, no axum and no tonic, and reads no card.

use triwire_jsonrpc::{JsonRpcClient, Result, ServiceExt};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let url = std::env::args().nth(1).unwrap_or_else(|| "http://127.0.0.1:41241".into());
    let agent = JsonRpcClient::new(&url)?;
    println!("{}", agent.send_message("hello").await?.text());
    Ok(())
}
