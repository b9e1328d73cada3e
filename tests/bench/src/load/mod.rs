//! A load generator for any A2A 1.0 server on loopback that runs the peers' agent. It checks every answer.

mod client;
mod endpoint;
mod events;
mod measure;
mod scenarios;
mod wire;

use std::path::PathBuf;
use std::time::Duration;

use clap::{Parser, ValueEnum};
use endpoint::{Binding, Endpoint};
pub use measure::{cpu_seconds, rss_mib};
pub use scenarios::counts::CALLGRIND;
use scenarios::{calls, counts, soak, store, streams};
use serde_json::{Value, json};

use crate::{Result, clients};

pub const TEXT: &str = "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef";
/// The limit for one operation.
const TIMEOUT: Duration = Duration::from_secs(20);

#[derive(Clone, Copy, ValueEnum)]
enum Scenario {
    /// Each behaviour of the agent, once
    Check,
    /// A blocking echo of 64 bytes
    Send,
    /// The same, after storing --count tasks
    FullSend,
    /// The same --count times, with the counts of the callgrind that the server runs under
    CountedSend,
    /// The same at --rate, with latency counted from when each call was due
    Paced,
    /// GetTask over 100 finished tasks
    Get,
    /// An echo of one 1 MiB file, on one connection
    Big,
    /// One stream of --count chunks at a time
    Stream,
    /// From a streaming send to its first chunk, after which the agent pauses
    FirstChunk,
    /// One stream with --count subscribers
    Fanout,
    /// Memory for each of --count open streams, each on a connection of its own
    Idle,
    /// The first page of 50, after storing --count more tasks
    List,
    /// Memory while --count tasks are stored
    Memory,
    /// Mixed load with dropped connections, for --seconds
    Soak,
    /// What Triwire's client costs
    OurClient,
    /// What the official Rust client costs
    OfficialClient,
}

#[derive(Parser)]
pub struct Options {
    scenario: Scenario,
    pub url: String,
    #[arg(long, default_value = "jsonrpc")]
    pub binding: Binding,
    /// The server whose CPU time and memory are reported
    #[arg(long)]
    pid: Option<u32>,
    #[arg(long, default_value_t = 32)]
    pub connections: usize,
    /// The length of a run
    #[arg(long, default_value_t = 2.0)]
    pub seconds: f64,
    /// Timed runs after one warm-up; figures are their median
    #[arg(long, default_value_t = 3)]
    runs: usize,
    #[arg(long, default_value_t = 1000)]
    count: u64,
    /// Calls a second
    #[arg(long, default_value_t = 1000.0)]
    rate: f64,
    /// Each connection sends this many messages in a context before it begins the next
    #[arg(long)]
    turns: Option<u64>,
    /// A token for each call
    #[arg(long)]
    bearer: Option<String>,
    /// Use TLS, and trust this PEM certificate
    #[arg(long)]
    ca: Option<PathBuf>,
}

pub async fn execute(options: &Options) -> Result<Value> {
    let endpoint = &Endpoint::discover(options).await?;
    let mut report = match options.scenario {
        Scenario::Check => calls::check(endpoint).await,
        Scenario::Send => calls::send(options, endpoint).await,
        Scenario::FullSend => store::full_send(options, endpoint).await,
        Scenario::CountedSend => counts::send(options, endpoint).await,
        Scenario::Paced => calls::paced(options, endpoint).await,
        Scenario::Get => calls::get(options, endpoint).await,
        Scenario::Big => calls::big(options, endpoint).await,
        Scenario::Stream => streams::stream(options, endpoint).await,
        Scenario::FirstChunk => streams::first_chunk(options, endpoint).await,
        Scenario::Fanout => streams::fanout(options, endpoint).await,
        Scenario::Idle => streams::idle(options, endpoint).await,
        Scenario::List => store::list(options, endpoint).await,
        Scenario::Memory => store::memory(options, endpoint).await,
        Scenario::Soak => soak::soak(options).await,
        Scenario::OurClient => clients::ours(options).await,
        Scenario::OfficialClient => clients::official(options).await,
    }?;
    report["rss_mib"] = json!(rss_mib(options.pid));
    Ok(report)
}

pub fn ensure(condition: bool, otherwise: &str) -> Result<()> {
    if condition { Ok(()) } else { Err(otherwise.into()) }
}
