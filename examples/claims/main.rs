//! Serves [the claims agent](claim) on SQLite, beside the two agents that it calls.

mod claim;
mod services;

use triwire::StoreOption;
use triwire::prelude::*;

#[tokio::main]
async fn main() -> triwire::Result<()> {
    let mut options = ServerOptions::from_env()?;
    options.store.get_or_insert(StoreOption::Sqlite("claims.db".into()));
    let server = Server::new(AgentCard::new("Claims", "Settles insurance claims"), claim::file).resumable().inbox();
    let server = server.agent("fraud", AgentCard::new("Fraud", "Scores a claim"), services::score)?.resumable();
    let server = server.agent("cost", AgentCard::new("Cost", "Prices a claim"), services::estimate)?.resumable();
    server.options(options).run().await
}
