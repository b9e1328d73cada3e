//! Kills loaded servers at seeded random moments, and then checks all that they ever acknowledged.

mod check;
#[path = "../../../../examples/claims/claim.rs"]
mod claim;
mod claims;
mod cluster;
mod load;
mod server;
mod services;
mod single;

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, ensure};
use claims::{Forget, Others};
use clap::{Parser, ValueEnum};
use cluster::Cluster;
use fastrand::Rng;
use single::Single;
use triwire_tests::{Answer, Gate, Webhook};

#[derive(Parser)]
#[command(bin_name = "cargo xtask crash")]
struct Options {
    /// How often to kill the server; or to kill, freeze or stop a replica, or crash their database
    #[arg(long, default_value_t = 100)]
    kills: u32,

    /// Decides the moments of the kills, the load and the webhook's faults
    #[arg(long, default_value_t = 1)]
    seed: u64,

    /// Check only one server on SQLite, or three replicas on PostgreSQL behind nginx
    #[arg(long)]
    only: Option<Store>,

    /// Check only the demo agent, or the claims example with its steps and peers
    #[arg(long)]
    load: Option<Load>,

    /// Make the claims agent on SQLite forget these, to see the check fail
    #[arg(long, value_delimiter = ',')]
    forget: Vec<Forget>,

    /// Make the server on SQLite show events before it stores them, to see the check fail
    #[arg(long)]
    show_early: bool,

    /// With each kill of the server on SQLite, drop all that it wrote and had not synced
    #[arg(long, conflicts_with_all = ["from", "copy"])]
    power_cut: bool,

    /// Make its disk lie about syncing, to see the check fail
    #[arg(long, requires = "power_cut")]
    lying_disk: bool,

    /// Copy the store of the server on SQLite to PostgreSQL after a third of the kills, and back after two thirds
    #[arg(long, conflicts_with_all = ["from", "forget", "show_early"])]
    copy: bool,

    /// This program as an earlier release built it. It makes the store, takes turns with this build for the first half of
    /// the kills, and is then replaced. The store is upgraded for the last quarter
    #[arg(long, value_name = "PROGRAM")]
    from: Option<PathBuf>,

    /// Serve the claims example, with its two peers and its bank at these ports
    #[arg(long, hide = true, value_delimiter = ',')]
    claims: Vec<u16>,

    /// Serve one of those peers
    #[arg(long, hide = true)]
    assess: bool,

    /// Be a server, with these options
    #[arg(long, hide = true, num_args = 1.., allow_hyphen_values = true)]
    serve: Vec<String>,
}

impl Options {
    /// Starts the server on SQLite with this role, and the faults of its own that were asked for.
    fn single(&self, home: &Path, mut role: Vec<String>) -> Result<Single> {
        let flags =
            [("--show-early", self.show_early), ("--power-cut", self.power_cut), ("--lying-disk", self.lying_disk)];
        role.extend(flags.into_iter().filter(|(_, is_set)| *is_set).map(|(flag, _)| flag.into()));
        Single::start(home.canonicalize()?.join("tasks.db"), self.from.as_deref(), &role, self.power_cut)
    }

    fn moves_store_at(&self, kill: u32) -> bool {
        self.copy && self.kills >= 3 && [self.kills / 3, self.kills * 2 / 3].contains(&kill)
    }
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Store {
    Sqlite,
    Postgres,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Load {
    Demo,
    Claims,
}

/// What is put through the faults.
trait Target {
    /// Where callers find it.
    fn port(&self) -> u16;

    /// Waits a while, does some harm, and mends it.
    async fn strike(&mut self, random: &mut Rng) -> Result<()>;

    /// Puts this build in place of the earlier one for good, one server at a time.
    async fn replace(&mut self) -> Result<()>;

    /// Upgrades the store.
    async fn upgrade(&mut self) -> Result<()>;

    /// Goes on with a copy of its store, of the other kind.
    async fn move_store(&mut self, _: &mut Rng) -> Result<()> {
        Ok(())
    }

    /// Its store, to read the logs from. That may stop it.
    async fn store(&mut self) -> Result<Box<dyn triwire::Store>>;

    /// Adds what callers cannot see, and says what was done.
    async fn conclude(&mut self, faults: &mut Vec<String>) -> Result<String>;
}

#[tokio::main]
async fn main() -> Result<()> {
    let options = Options::parse();
    if !options.serve.is_empty() {
        return server::serve(options).await;
    }
    for store in [Store::Sqlite, Store::Postgres].into_iter().filter(|store| options.only.is_none_or(|it| it == *store))
    {
        if options.load != Some(Load::Claims) {
            judge(options.seed, with_demo(store, &options).await?)?;
        }
        // An earlier release has no steps.
        if options.load != Some(Load::Demo) && options.from.is_none() {
            judge(options.seed, with_claims(store, &options).await?)?;
        }
    }
    Ok(())
}

fn judge(seed: u64, (done, faults): (String, Vec<String>)) -> Result<()> {
    println!("Seed {seed}, {done}");
    ensure!(faults.is_empty(), "{} faults, such as:\n{}", faults.len(), check::examples(&faults));
    Ok(())
}

async fn with_demo(store: Store, options: &Options) -> Result<(String, Vec<String>)> {
    let from: Option<&Path> = options.from.as_deref();
    if store == Store::Postgres {
        return try_out(Cluster::start(from, &[]).await?, options).await;
    }
    let home = tempfile::tempdir()?;
    try_out(options.single(home.path(), Vec::new())?, options).await
}

async fn with_claims(store: Store, options: &Options) -> Result<(String, Vec<String>)> {
    let home = tempfile::tempdir()?;
    let others = Others::start(home.path()).await?;
    let mut role = vec![others.role()];
    if store == Store::Postgres {
        return claims::try_out(Cluster::start(None, &role).await?, others, options).await;
    }
    let forgotten = options.forget.iter().filter_map(Forget::to_possible_value);
    role.extend(forgotten.map(|what| format!("--forget={}", what.get_name())));
    claims::try_out(options.single(home.path(), role)?, others, options).await
}

async fn try_out(mut target: impl Target, options: &Options) -> Result<(String, Vec<String>)> {
    let Options { kills, seed, .. } = *options;
    let webhook =
        Webhook::answering(move |index| Answer::Status(if is_refused(seed, index) { 503 } else { 200 })).await;
    let (clients, stop, mut random) = (load::clients(target.port()).await?, Gate::new(), Rng::with_seed(seed));
    let load = load::start(&clients, webhook.config(), &mut random, &stop);
    for kill in 0..kills {
        if options.from.is_some() && kill == kills / 2 {
            target.replace().await?;
        }
        if options.from.is_some() && kill == kills * 3 / 4 {
            target.upgrade().await?;
        }
        if options.moves_store_at(kill) {
            target.move_store(&mut random).await?;
        }
        target.strike(&mut random).await?;
    }
    stop.cancel();

    let told = load.join_all().await;
    let mut report = check::check(&clients[0], told, &webhook, |index| !is_refused(seed, index)).await?;
    let done = target.conclude(&mut report.faults).await?;
    Ok((format!("{done}: {report}"), report.faults))
}

async fn pause(millis: u64) {
    tokio::time::sleep(Duration::from_millis(millis)).await;
}

/// The webhook refuses one request in ten.
fn is_refused(seed: u64, index: usize) -> bool {
    Rng::with_seed(seed.rotate_left(32) ^ index as u64).u8(..10) == 0
}
