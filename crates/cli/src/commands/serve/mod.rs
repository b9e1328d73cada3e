//! The commands that serve. They only wire up what the library has.

mod exec;
mod openai;
mod worker;

use std::path::PathBuf;

use clap::builder::BoolishValueParser;
use clap::parser::ValueSource;
use clap::{ArgGroup, ArgMatches, Args};
use triwire::tap::{Fault, Replay};
use triwire::{Agent, AgentCard, Error, ErrorKind, Server, ServerOptions, StoreOption, Telemetry, read_file};
use triwire_agents::{Delegate, Demo, PlainReplies, Program};

use crate::agent::CallOptions;
use crate::failure::Failure;

#[derive(Args)]
#[command(group = ArgGroup::new("agent").required(true).args(["python", "node", "exec", "openai", "proxy", "replay"]))]
pub(crate) struct Serve {
    /// The agent's name in its card
    #[arg(long, env = "TRIWIRE_NAME")]
    name: Option<String>,

    /// What the agent does, for those who read its card
    #[arg(long, env = "TRIWIRE_DESCRIPTION", value_name = "TEXT")]
    description: Option<String>,

    /// Pass this variable on to the commands of --exec and --mcp, or set it for them and for workers; repeatable
    #[arg(long, value_name = "NAME[=VALUE]")]
    env: Vec<String>,

    /// Run a turn again that a crash or a restart has cut short; a chat model repeats no call that had finished
    #[arg(long, env = "TRIWIRE_RESUMABLE", value_parser = BoolishValueParser::new())]
    resumable: bool,

    #[command(flatten, next_help_heading = "An agent in Python or JavaScript")]
    worker: worker::WorkerOptions,

    #[command(flatten, next_help_heading = "A command")]
    exec: exec::ExecOptions,

    #[command(flatten, next_help_heading = "A chat model")]
    openai: openai::ChatOptions,

    /// Answer as the agent in this recording of `triwire tap` did; tasks are kept in memory
    #[arg(long, env = "TRIWIRE_REPLAY", value_name = "FILE", help_heading = "A recording")]
    replay: Option<PathBuf>,

    /// Make calls of the fake go wrong: delay=2s, pace=50ms, fail=UNAVAILABLE or cut=3, perhaps with ",times=1"; repeatable
    #[arg(long, env = "TRIWIRE_FAULT", requires = "replay", help_heading = "A recording")]
    fault: Vec<Fault>,

    /// Serve the agent at this URL, or with this card, as our own; the next two groups say how to call it
    #[arg(long, env = "TRIWIRE_PROXY", value_name = "URL|FILE", help_heading = "Another agent")]
    proxy: Option<String>,

    #[command(flatten)]
    upstream: CallOptions,

    #[command(flatten, next_help_heading = "Server")]
    server: ServerOptions,
}

impl Serve {
    pub(crate) async fn run(self, matches: &ArgMatches) -> Result<(), Failure> {
        if self.proxy.is_none() {
            refuse_calling_options(matches)?;
        }
        let telemetry = Telemetry::install(&self.server)?;
        if let Some(path) = &self.replay {
            let replay = Replay::open(path)?;
            self.fault.iter().for_each(|fault| replay.inject(*fault));
            let card = self.renamed(replay.card());
            let mut options = self.server.resolved()?;
            // A task that still works is waiting for its caller, and would never end.
            options.shutdown_grace.get_or_insert_default();
            return announce(Server::replaying(replay.with_card(card)).options(options), telemetry).await;
        }
        let server = if let Some(worker) = self.worker.worker(&self.env)? {
            let workers = if self.resumable { worker.resumable() } else { worker }.start().await?;
            self.server(workers.card(), workers).interceptor(PlainReplies)
        } else if let Some(exec) = self.exec.agent(&self.env)? {
            match &self.exec.skills {
                Some(path) => {
                    let about = |cause| Error::caused_by(ErrorKind::Setup, path.display(), &cause);
                    self.server(exec.card(), exec.into_skills(&read_file(path)?).map_err(about)?)
                }
                None => self.server(exec.card(), exec),
            }
        } else if let Some(chat) = self.openai.agent(&self.env).await? {
            self.server(chat.card(), chat)
        } else {
            let upstream = self.proxy.as_ref().expect("clap requires one kind of agent");
            let proxy = Delegate::new(self.upstream.connect(upstream).await?);
            self.server(proxy.card(), proxy)
        };
        let mut options = self.server.resolved()?;
        options.store.get_or_insert_with(|| StoreOption::Sqlite("triwire.db".into()));
        announce(server.options(options), telemetry).await
    }

    fn server(&self, card: AgentCard, agent: impl Agent) -> Server {
        let server = Server::new(self.renamed(card), agent);
        if self.resumable { server.resumable() } else { server }
    }

    fn renamed(&self, mut card: AgentCard) -> AgentCard {
        // A card with no skills of its own gets one from its name and description, which must follow a change of those.
        let default_skills = AgentCard::new(&card.name, &card.description).skills;
        card.name = self.name.clone().unwrap_or(card.name);
        card.description = self.description.clone().unwrap_or(card.description);
        if card.skills == default_skills {
            card.skills = AgentCard::new(&card.name, &card.description).skills;
        }
        card
    }
}

pub(crate) async fn demo(options: ServerOptions) -> Result<(), Failure> {
    let telemetry = Telemetry::install(&options)?;
    announce(Server::new(Demo::card(), Demo).inspector().options(options), telemetry).await
}

async fn announce(server: Server, telemetry: Telemetry) -> Result<(), Failure> {
    let running = server.start().await?;
    let announcement = format!("{running}\nTry: triwire send -a {} \"hi\"", running.url());
    running.announce_until_signal(&announcement).await?;
    telemetry.finish().await;
    Ok(())
}

/// Refuses options for calling an agent when there is no `--proxy`. Otherwise somebody who wrote `--api-key` for
/// `--accept-api-key` would get a server that is open to all.
fn refuse_calling_options(matches: &ArgMatches) -> Result<(), Failure> {
    let calling = CallOptions::augment_args(clap::Command::default());
    let is_given =
        |option: &&clap::Arg| matches.value_source(option.get_id().as_str()) == Some(ValueSource::CommandLine);
    let Some(flag) = calling.get_arguments().find(is_given).and_then(clap::Arg::get_long) else { return Ok(()) };
    Err(Failure::Usage(format!(
        "--{flag} says how to call the agent of --proxy; the --accept-… options guard this one"
    )))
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
