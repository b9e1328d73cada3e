//! Serves an insurer's agent on SQLite, beside the two agents that it calls. Its heart is [the claim](claim).

mod claim;
mod desk;
mod services;

use triwire::StoreOption;
use triwire::prelude::*;

#[tokio::main]
async fn main() -> triwire::Result<()> {
    let skills = Skills::new()
        .skill(Skill::new("quote", "Says what a damage would be paid.", desk::quote))
        .skill(Skill::new("file", "Files a claim.", claim::file).scope("claims:file").inbox())
        .skill(Skill::new("status", "Says how a claim stands.", desk::status).scope("claims:read"))
        .skill(Skill::new("appeal", "Appeals against a rejection.", desk::appeal).scope("claims:appeal"));
    let mut server = Server::new(AgentCard::new("Claims", "Settles insurance claims"), skills).resumable();
    server = server.agent("fraud", AgentCard::new("Fraud", "Scores a claim"), services::score)?.resumable();
    server = server.agent("cost", AgentCard::new("Cost", "Prices a claim"), services::estimate)?.resumable();

    // Real tokens come with their scopes from a sign-on service. Anybody may ask for a quote.
    let customer = |name, scopes| Caller::new(name).with_claims([("scope", scopes)]);
    let customers = [
        (customer("holder", "claims:file claims:read claims:appeal"), "holder-token"),
        (customer("reader", "claims:read"), "reader-token"),
    ];
    server = server.accept(Auth::bearer(customers)).accept(Auth::anonymous());

    let mut options = ServerOptions::from_env()?;
    options.store.get_or_insert(StoreOption::Sqlite("claims.db".into()));
    server.options(options).run().await
}
