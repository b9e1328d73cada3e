//! The table: each row measured on each server, one after the other, and ours as a ratio to the best peer.

mod credentials;
mod rows;
mod scale;
mod server;

use clap::Parser;
use rows::Row;
use serde_json::Value;
use server::{Peer, Server};

use crate::{Result, load};

#[derive(Parser)]
#[command(bin_name = "cargo xtask bench")]
pub struct Options {
    /// Only the rows whose names begin with one of these. `soak` and `scale` run only when they are named
    rows: Vec<String>,
    /// The peers to compare with
    #[arg(long, value_delimiter = ',', default_value = "floor,official,community,js,python")]
    peers: Vec<Peer>,
    /// The length of each run
    #[arg(long, default_value_t = 2.0)]
    seconds: f64,
    /// Measure each row this often, the servers taking turns, and show medians. For a machine whose speed drifts
    #[arg(long, default_value_t = 1)]
    rounds: usize,
}

pub async fn print(options: &Options) -> Result<()> {
    let is_named = |row: &str| options.rows.iter().any(|name| row.starts_with(name));
    let credentials = credentials::Credentials::make()?;
    let names: Vec<&str> = options.peers.iter().map(|peer| peer.name()).collect();
    println!("| Scenario | Unit | {} | Triwire | Ratio | Goal |", names.join(" | "));
    println!("|---|---|{}", "--:|".repeat(names.len() + 3));
    let mut best_rate = 0.0_f64;
    for row in rows::all(&credentials)
        .iter()
        .filter(|row| is_named(&row.name) || options.rows.is_empty() && row.name != "soak")
    {
        let servers = Vec::from_iter(options.peers.iter().copied().chain([Peer::Triwire]));
        let mut figures = vec![Vec::new(); servers.len()];
        for _ in 0..options.rounds {
            for (&peer, figures) in servers.iter().zip(&mut figures).filter(|(peer, _)| row.is_for(**peer)) {
                let report = measure(row, peer, options, best_rate).await;
                if let (Ok(report), "send jsonrpc", true) = (&report, &*row.name, peer.is_rival()) {
                    best_rate = best_rate.max(report["ops_per_s"].as_f64().unwrap_or_default());
                }
                figures.push(figure(row, peer, report));
            }
        }
        let cells = Vec::from_iter(figures.into_iter().map(|figures| (!figures.is_empty()).then(|| median(figures))));
        let rivals = options.peers.iter().zip(&cells).filter(|(peer, _)| peer.is_rival());
        let best =
            rivals.filter_map(|(_, cell)| cell.flatten()).reduce(if row.more_is_better { f64::max } else { f64::min });
        let ratio = cells[names.len()].flatten().zip(best.filter(|&best| best > 0.0));
        let ratio = ratio.map(|(ours, best)| format!("{:.2}", ours / best)).unwrap_or_default();
        let cells =
            cells.iter().map(|cell| cell.map(|figure| figure.map_or("fails".into(), shown)).unwrap_or_default());
        println!("| {} | {} | {} | {ratio} | {} |", row.name, row.unit, Vec::from_iter(cells).join(" | "), row.goal);
    }
    if is_named("scale") { scale::print(options.seconds).await } else { Ok(()) }
}

async fn measure(row: &Row, peer: Peer, options: &Options, best_rate: f64) -> Result<Value> {
    // A peer's client calls our server, so that both clients read the same replies.
    let (serving, scenario) = match (row.scenario, peer) {
        ("client", Peer::Triwire) => (Peer::Triwire, "our-client"),
        ("client", _) => (Peer::Triwire, "official-client"),
        (scenario, _) => (peer, scenario),
    };
    let server_flags = if serving.is_ours() { &row.server_flags[..] } else { &[] };
    let server = Server::start(serving, row.wrapper(), server_flags, &row.peer_settings).await?;
    let mut flags = vec![format!("--seconds={}", options.seconds), format!("--rate={}", (best_rate / 2.0).max(1000.0))];
    flags.extend_from_slice(&row.load_flags);
    if peer.is_ours() {
        flags.extend_from_slice(&row.our_load_flags);
    }
    run(&server, scenario, flags).await
}

async fn run(server: &Server, scenario: &str, flags: impl IntoIterator<Item = String>) -> Result<Value> {
    let arguments = ["load".into(), scenario.into(), server.url.clone(), format!("--pid={}", server.pid)];
    let command = <load::Options as clap::CommandFactory>::command().args_override_self(true);
    let matches = command.try_get_matches_from(arguments.into_iter().chain(flags))?;
    let report = load::execute(&clap::FromArgMatches::from_arg_matches(&matches)?).await?;
    if report["errors"] == 0 { Ok(report) } else { Err(report["first_error"].to_string().into()) }
}

/// The whole report, or the cause of a failure, goes to standard error.
fn figure(row: &Row, peer: Peer, report: Result<Value>) -> Option<f64> {
    eprintln!(
        "{}, {}: {}",
        row.name,
        peer.name(),
        report.as_ref().map_or_else(ToString::to_string, ToString::to_string)
    );
    report.ok()?[row.figure].as_f64()
}

/// One failure fails the cell.
fn median(figures: Vec<Option<f64>>) -> Option<f64> {
    let mut figures: Vec<f64> = figures.into_iter().collect::<Option<_>>()?;
    figures.sort_by(f64::total_cmp);
    figures.get(figures.len() / 2).copied()
}

fn shown(figure: f64) -> String {
    let decimals = [100.0, 10.0].into_iter().filter(|&bound| figure.abs() < bound).count();
    format!("{figure:.decimals$}")
}
