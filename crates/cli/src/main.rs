//! The `triwire` command. It has no powers that a program on the library lacks.

mod agent;
mod commands;
mod failure;
mod output;
mod parts;

use std::process::ExitCode;

use clap::{ArgMatches, CommandFactory, FromArgMatches, Parser, Subcommand};
use commands::{card, chat, mcp, send, serve, task};
use failure::Failure;
use tracing_subscriber::EnvFilter;
use triwire::ServerOptions;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Call any A2A agent over JSON-RPC, REST or gRPC, or serve one without writing code.
#[derive(Parser)]
#[command(name = "triwire", version, disable_version_flag = true)]
struct Cli {
    /// Print the version
    #[arg(short = 'v', short_alias = 'V', long, action = clap::ArgAction::Version)]
    version: (),

    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Send a message, to begin a task or to continue one
    Send(send::Send),
    /// Talk with an agent, one line at a time
    Chat(chat::Chat),
    /// Read an agent's card
    #[command(subcommand)]
    Card(card::Card),
    /// Get, list, cancel or follow tasks
    #[command(subcommand)]
    Task(task::TaskCommand),
    /// Serve a command, a chat model or another agent as an agent
    Serve(Box<serve::Serve>),
    /// Offer agents as tools to an MCP host, on standard input and output
    Mcp(mcp::Mcp),
    /// Run an agent to try things on
    DemoServer(Box<ServerOptions>),
}

fn main() -> ExitCode {
    let matches = match Cli::command().try_get_matches() {
        Ok(matches) => matches,
        Err(error) if error.use_stderr() && output::was_json_requested() => {
            return Failure::of_usage(&error).report(true);
        }
        Err(error) => error.exit(),
    };
    let command = Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit()).command;
    let json = output::is_json(&matches);
    match run(command, &matches) {
        Ok(()) => ExitCode::SUCCESS,
        Err(failure) => failure.report(json),
    }
}

fn run(command: Command, matches: &ArgMatches) -> Result<(), Failure> {
    let serves = matches!(command, Command::Serve(_) | Command::DemoServer(_));
    let filter = EnvFilter::try_from_default_env().unwrap_or_else(|_| EnvFilter::new("warn"));
    let logs = tracing_subscriber::fmt().with_env_filter(filter).with_writer(std::io::stderr).with_ansi(false);
    let mut runtime = if serves {
        tokio::runtime::Builder::new_multi_thread()
    } else {
        logs.without_time().with_target(false).init();
        tokio::runtime::Builder::new_current_thread()
    };
    let runtime = runtime.enable_all().build()?;
    let own_matches = matches.subcommand().map_or(matches, |(_, own)| own);
    let result = runtime.block_on(async {
        match command {
            Command::Send(send) => send.run(own_matches).await,
            Command::Chat(chat) => chat.run().await,
            Command::Card(card) => card.run().await,
            Command::Task(task) => task.run().await,
            Command::Serve(serve) => serve.run(own_matches).await,
            Command::Mcp(mcp) => mcp.run().await,
            Command::DemoServer(options) => serve::demo(*options).await,
        }
    });
    // A read of standard input cannot be interrupted, and must not keep the process alive.
    runtime.shutdown_background();
    result
}
