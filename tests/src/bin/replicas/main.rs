//! Measures two replicas on a throwaway PostgreSQL that syncs to disk, and prints a table.

mod latency;
mod statements;

use anyhow::Result;
use clap::Parser;
use statements::Statements;
use triwire::Server;
use triwire_agents::Demo;
use triwire_tests::{Postgres, Replica};

#[derive(Parser)]
#[command(bin_name = "cargo xtask bench-replicas")]
struct Options {
    /// Events to time, and as many bare commits
    #[arg(long, default_value_t = 2000, value_parser = clap::value_parser!(u32).range(100..))]
    events: u32,

    /// Echoes under load; a twentieth as many are sent alone
    #[arg(long, default_value_t = 20_000, value_parser = clap::value_parser!(u32).range(100..))]
    echoes: u32,

    /// Idle subscribers, each to a task of its own
    #[arg(long, default_value_t = 10_000)]
    subscribers: usize,

    /// How long to count statements without the subscribers, and then with them
    #[arg(long, default_value_t = 10)]
    idle_seconds: u64,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let Options { events, echoes, subscribers, idle_seconds } = Options::parse();
    let database = Postgres::with("shared_preload_libraries = pg_stat_statements");
    println!("| Measure | Result |\n|---|---|");
    latency::measure(&database, events).await?;

    let (statements, url) = (Statements::of(&database).await?, database.url());
    let demo = || Replica::start(Server::new(Demo::card(), Demo), &url, &[]);
    let replicas = [demo().await, demo().await];
    statements.of_echoes(&replicas, 1, echoes / 20).await?;
    statements.of_echoes(&replicas, 64, echoes).await?;
    statements.of_disk().await?;
    statements.of_streams(&replicas, 50, echoes / 10).await?;
    statements.of_idling(&replicas, subscribers, idle_seconds).await
}
