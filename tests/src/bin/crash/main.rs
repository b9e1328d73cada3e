//! Kills a loaded server at seeded random moments, and then checks all that it ever acknowledged.

mod check;
mod load;
mod server;

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, ensure};
use clap::Parser;
use server::Victim;
use triwire_tests::{Answer, Gate, Webhook};

#[derive(Parser)]
#[command(bin_name = "cargo xtask crash")]
struct Options {
    /// How often to kill the server
    #[arg(long, default_value_t = 100)]
    kills: u32,

    /// Decides the moments of the kills, the load and the webhook's faults
    #[arg(long, default_value_t = 1)]
    seed: u64,

    /// Make the server show events before it stores them, to see the check fail
    #[arg(long)]
    show_early: bool,

    /// Be the server, on this file
    #[arg(long, hide = true, requires = "port")]
    serve: Option<PathBuf>,

    #[arg(long, hide = true)]
    port: Option<u16>,
}

#[tokio::main]
async fn main() -> Result<()> {
    let Options { kills, seed, show_early, serve, port } = Options::parse();
    if let Some((file, port)) = serve.zip(port) {
        return server::serve(&file, port, show_early).await;
    }
    let (home, mut random) = (tempfile::tempdir()?, fastrand::Rng::with_seed(seed));
    let webhook =
        Webhook::answering(move |index| Answer::Status(if is_refused(seed, index) { 503 } else { 200 })).await;
    let mut server = Victim::start(home.path().join("tasks.db"), show_early)?;
    let (clients, stop) = (server.clients().await?, Gate::new());
    let load = load::start(&clients, webhook.config(), &mut random, &stop);
    for _ in 0..kills {
        // Some kills land while the server starts, and recovers from the one before.
        let uptime = if random.u8(..10) == 0 { random.u64(..30) } else { random.u64(100..900) };
        tokio::time::sleep(Duration::from_millis(uptime)).await;
        server.kill_and_restart().await?;
    }
    stop.cancel();

    let report = check::check(&clients[0], load.join_all().await, &webhook, |index| !is_refused(seed, index)).await?;
    println!("{kills} kills with seed {seed}: {report}");
    ensure!(report.faults.is_empty(), "{} faults, such as:\n{}", report.faults.len(), report.examples());
    Ok(())
}

/// The webhook refuses one request in ten.
fn is_refused(seed: u64, index: usize) -> bool {
    fastrand::Rng::with_seed(seed.rotate_left(32) ^ index as u64).u8(..10) == 0
}
