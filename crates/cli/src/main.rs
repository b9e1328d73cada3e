//! The `triwire` command. It uses only the public API of the library.

/// A line on standard error. `eprintln!` would panic once nobody reads, as after `2>&1 | head`.
macro_rules! notice {
    ($($format:tt)*) => {{
        let _nobody_reads = std::io::Write::write_fmt(&mut std::io::stderr(), format_args!("{}\n", format!($($format)*)));
    }};
}

mod agent;
mod commands;
mod failure;
mod open_files;
mod output;
mod parts;
mod settings;
mod typed;
mod upload;

use std::io::Write;
use std::process::ExitCode;

use clap::{ArgMatches, CommandFactory, FromArgMatches, Parser, Subcommand};
use commands::{admin, auth, card, chat, config, conformance, inspect, mcp, send, serve, store, tap, task, webhook};
use failure::Failure;
use settings::Settings;
use tracing_subscriber::EnvFilter;
use triwire::ServerOptions;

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
    /// Try an agent in the browser, and see its card, tasks and wire traffic
    Inspect(inspect::Inspect),
    /// Stand between a caller and an agent, and show or record what passes
    Tap(tap::TapCommand),
    /// Read or sign an agent's card, or list a server's agents
    #[command(subcommand)]
    Card(card::Card),
    /// Get, list, cancel, follow or save tasks, and manage their webhooks
    #[command(subcommand)]
    Task(task::TaskCommand),
    /// Receive push notifications, and print them
    Webhook(webhook::Webhook),
    /// Check any agent against the specification
    Conformance(conformance::Check),
    /// Sign in to an agent, or out
    #[command(subcommand)]
    Auth(auth::Auth),
    /// Find, mend and erase the tasks of any caller, as a server's operator
    #[command(subcommand)]
    Admin(Box<admin::AdminCommand>),
    /// Copy a task store, or check it for damage
    #[command(subcommand)]
    Store(store::StoreCommand),
    /// Show the settings in force
    #[command(subcommand)]
    Config(config::Config),
    /// Serve Python, JavaScript, a command, a chat model, another agent or a recording as an agent, or several
    Serve(Box<serve::Serve>),
    /// Offer agents as tools to an MCP host, on standard input and output
    Mcp(mcp::Mcp),
    /// Run an agent to try things on
    DemoServer(Box<ServerOptions>),
    /// Print a script that completes these commands in a shell
    Completion {
        /// The shell
        shell: clap_complete::Shell,
    },
}

/// The commands that have settings of their own, and read no `.env`.
const SERVERS: [&str; 2] = ["serve", "demo-server"];

fn command_line(settings: &Settings) -> clap::Command {
    Cli::command().mut_subcommands(|each| match SERVERS.contains(&each.get_name()) {
        true if std::env::args_os().any(|word| word == "-h") => serve::help::brief(each),
        true => each,
        false => settings.apply(each),
    })
}

fn main() -> ExitCode {
    let serves = std::env::args_os().nth(1).is_some_and(|first| SERVERS.iter().any(|name| first == *name));
    let loaded = if serves { Ok(Settings::default()) } else { Settings::load() };
    let settings = match loaded {
        Ok(settings) => settings,
        Err(error) => return Failure::from(error).report(output::was_json_requested(None)),
    };
    let format_in_file = settings.get("A2ACLI_OUTPUT").map(|(value, _)| value);
    let matches = match command_line(&settings).try_get_matches() {
        Ok(matches) => matches,
        Err(error) if error.use_stderr() && output::was_json_requested(format_in_file) => {
            return Failure::from_usage(&error).report(true);
        }
        Err(error) => error.exit(),
    };
    let command = Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit()).command;
    let json = output::is_json(&matches);
    match run(command, &matches, &settings) {
        Ok(()) => ExitCode::SUCCESS,
        Err(failure) => failure.report(json),
    }
}

fn run(command: Command, matches: &ArgMatches, settings: &Settings) -> Result<(), Failure> {
    let serves = matches!(command, Command::Serve(_) | Command::DemoServer(_));
    let filter = EnvFilter::try_from_default_env().unwrap_or_else(|_| EnvFilter::new("warn"));
    let logs = tracing_subscriber::fmt().with_env_filter(filter).with_writer(std::io::stderr).with_ansi(false);
    let mut runtime = if serves {
        open_files::raise_limit();
        tokio::runtime::Builder::new_multi_thread()
    } else {
        logs.log_internal_errors(false).without_time().with_target(false).init();
        tokio::runtime::Builder::new_current_thread()
    };
    let runtime = runtime.enable_all().build()?;
    let own_matches = matches.subcommand().map_or(matches, |(_, own)| own);
    let result = runtime.block_on(async {
        match command {
            Command::Send(send) => send.run(own_matches).await,
            Command::Chat(chat) => chat.run().await,
            Command::Inspect(inspect) => inspect.run().await,
            Command::Tap(tap) => tap.run().await,
            Command::Card(card) => card.run().await,
            Command::Task(task) => task.run().await,
            Command::Serve(serve) => serve.run(own_matches).await,
            Command::Webhook(webhook) => webhook.run().await,
            Command::Conformance(check) => check.run().await,
            Command::Admin(admin) => admin.run().await,
            Command::Store(store) => store.run().await,
            Command::Auth(auth) => auth.run().await,
            Command::Config(config) => config.run(&command_line(&Settings::default()), settings, own_matches),
            Command::Completion { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut command_line(&Settings::default()), "triwire", &mut script);
                Ok(std::io::stdout().write_all(&script)?)
            }
            Command::Mcp(mcp) => mcp.run().await,
            Command::DemoServer(options) => serve::demo(*options).await,
        }
    });
    // A read of standard input cannot be interrupted, and must not keep the process alive.
    runtime.shutdown_background();
    result
}
