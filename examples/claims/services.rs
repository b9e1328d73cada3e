//! What a claim needs of others. In real life the two agents are other teams', and the bank is a bank.

use std::sync::LazyLock;
use std::time::Duration;

use triwire::prelude::*;

use crate::claim::Claim;

pub(crate) static FRAUD: LazyLock<Client> = LazyLock::new(|| colleague("fraud"));
pub(crate) static COST: LazyLock<Client> = LazyLock::new(|| colleague("cost"));

/// Here they are tenants of the claims agent's own server.
fn colleague(tenant: &str) -> Client {
    let port = std::env::var("PORT").unwrap_or_else(|_| "41241".into());
    ClientFactory::new().connect_lazy(&format!("127.0.0.1:{port}/{tenant}"))
}

pub(crate) async fn score(turn: Turn) -> Result<Value, AgentError> {
    turn.sleep("look into it", Duration::from_millis(500)).await?;
    Ok(json!(if turn.data::<Claim>()?.damage.contains("dragon") { 0.99 } else { 0.02 }))
}

pub(crate) async fn estimate(turn: Turn) -> Result<Value, AgentError> {
    Ok(json!(40 * turn.data::<Claim>()?.damage.len()))
}

pub(crate) async fn pay(key: String, account: &str, euros: u32) -> Result<String, AgentError> {
    println!("bank: paid {euros} euros to {account:?}");
    Ok(format!("R-{}", &key[..8]))
}
