//! The commands that serve. They only wire up what the library has.

mod agent;
mod config;
mod exec;
pub(crate) mod help;
mod openai;
mod proxy;
mod worker;

use agent::{AgentSpec, Slot};
use clap::{ArgMatches, Args};
use triwire::{ConfigFile, Server, ServerOptions, StoreOption, Telemetry};
use triwire_agents::{Demo, Program};

use crate::failure::Failure;

#[derive(Args)]
pub(crate) struct Serve {
    #[command(flatten)]
    agent: AgentSpec,

    #[command(flatten, next_help_heading = "Server")]
    server: ServerOptions,
}

impl Serve {
    pub(crate) async fn run(self, matches: &ArgMatches) -> Result<(), Failure> {
        let mut file = self.server.config.as_ref().map(ConfigFile::read).transpose()?.unwrap_or_default();
        let tables = config::take_agents(&mut file)?;
        let root = config::take_root(&mut file, self.agent, matches)?;
        let mut options = self.server.with_file(file)?;
        let telemetry = Telemetry::install(&options)?;

        if root.is_replay() {
            // A task that still works is waiting for its caller, and would never end.
            options.shutdown_grace.get_or_insert_default();
        } else {
            options.store.get_or_insert_with(|| StoreOption::Sqlite("triwire.db".into()));
        }
        let mut server = match root.is_named() {
            true => root.start(Slot::Root).await?,
            false if tables.is_empty() => return Err(Failure::Usage(format!("{}, or --config", agent::NONE_NAMED))),
            false => Server::directory(root.name().unwrap_or("Triwire")),
        };
        let example = tables.first().filter(|_| !root.is_named()).map(|table| format!("/{}", table.name));
        for config::Table { name, agent, permissions, file } in tables {
            let slot = Slot::Tenant(Box::new(server.catalog().options_for(&name, permissions)), name);
            server = agent.start(slot).await.map_err(|failure| failure.within(&file))?;
        }
        announce(server.options(options), &example.unwrap_or_default(), telemetry).await
    }
}

pub(crate) async fn demo(options: ServerOptions) -> Result<(), Failure> {
    let telemetry = Telemetry::install(&options)?;
    announce(Server::new(Demo::card(), Demo).inspector().options(options), "", telemetry).await
}

/// `agent_path` leads to an agent that is worth trying.
async fn announce(server: Server, agent_path: &str, telemetry: Telemetry) -> Result<(), Failure> {
    let running = server.start().await?;
    let announcement = format!("{running}\nTry: triwire send -a {}{agent_path} \"hi\"", running.url());
    running.announce_until_signal(&announcement).await?;
    telemetry.finish().await;
    Ok(())
}

/// The program with the variables of `--env`.
fn with_env(mut program: Program, settings: &[String]) -> Result<Program, Failure> {
    for setting in settings {
        program = match setting.split_once('=') {
            Some((name, value)) => program.env(name, value),
            None => program.env(setting, variable("--env", setting)?),
        };
    }
    Ok(program)
}

fn variable(flag: &str, name: &str) -> Result<String, Failure> {
    std::env::var(name).map_err(|_| Failure::Usage(format!("{flag} names the variable {name}, which is not set")))
}
