//! The options that describe one agent, and starting it.

use std::path::PathBuf;

use clap::builder::BoolishValueParser;
use clap::parser::ValueSource;
use clap::{ArgGroup, ArgMatches, Args};
use triwire::tap::{Fault, Replay};
use triwire::{Agent, AgentCard, Error, ErrorKind, Server, read_file};
use triwire_agents::{Delegate, PlainReplies};

use super::proxy::ProxyOptions;
use super::{exec, openai, worker};
use crate::agent::{CallOptions, card_file};
use crate::failure::Failure;

pub(super) const NONE_NAMED: &str = "name an agent with --python, --node, --exec, --openai, --proxy or --replay";

#[derive(Args)]
#[command(group = ArgGroup::new("kind").args(["python", "node", "exec", "openai", "proxy", "replay"]))]
pub(super) struct AgentSpec {
    #[command(flatten)]
    naming: Naming,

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

    #[command(flatten, next_help_heading = "Another agent")]
    proxy: ProxyOptions,

    #[command(flatten)]
    upstream: CallOptions,

    /// Whether one of the kinds of agent was given.
    #[arg(skip)]
    is_named: bool,
}

#[derive(Args, Clone)]
struct Naming {
    /// The agent's name in its card
    #[arg(long, env = "TRIWIRE_NAME")]
    name: Option<String>,

    /// What the agent does, for those who read its card
    #[arg(long, env = "TRIWIRE_DESCRIPTION", value_name = "TEXT")]
    description: Option<String>,
}

/// Where an agent goes.
pub(super) enum Slot {
    Root,
    Tenant(Box<Server>, String),
}

impl AgentSpec {
    /// Completes options that were parsed into these matches. Options for calling an agent are refused without
    /// `--proxy`, or somebody who wrote `--api-key` for `--accept-api-key` would get a server that is open to all.
    pub(super) fn checked(mut self, matches: &ArgMatches) -> Result<Self, Failure> {
        self.is_named = matches.contains_id("kind");
        let calling = CallOptions::augment_args(clap::Command::default());
        let is_given =
            |option: &&clap::Arg| matches.value_source(option.get_id().as_str()) == Some(ValueSource::CommandLine);
        match calling.get_arguments().find(is_given).and_then(clap::Arg::get_long) {
            Some(flag) if self.proxy.proxy.is_none() => Err(Failure::Usage(format!(
                "--{flag} says how to call the agent of --proxy; the --accept-… options guard this one"
            ))),
            _ => Ok(self),
        }
    }

    pub(super) fn is_named(&self) -> bool {
        self.is_named
    }

    pub(super) fn is_replay(&self) -> bool {
        self.replay.is_some()
    }

    pub(super) fn name(&self) -> Option<&str> {
        self.naming.name.as_deref()
    }

    /// Starts the agent, and gives the server that has it.
    pub(super) async fn start(&self, slot: Slot) -> Result<Server, Failure> {
        if let Some(path) = &self.replay {
            let replay = Replay::open(path)?;
            self.fault.iter().for_each(|fault| replay.inject(*fault));
            let mut card = replay.card();
            self.naming.apply(&mut card);
            return Ok(match slot {
                Slot::Root => Server::replaying(replay.with_card(card)),
                Slot::Tenant(server, tenant) => server.replaying_for(tenant, replay.with_card(card))?,
            });
        }
        if let Some(worker) = self.worker.worker(&self.env)? {
            let workers = if self.resumable { worker.resumable() } else { worker }.start().await?;
            return Ok(self.add(slot, workers.card(), workers)?.interceptor(PlainReplies));
        }
        if let Some(exec) = self.exec.agent(&self.env)? {
            let Some(path) = &self.exec.skills else { return self.add(slot, exec.card(), exec) };
            let about = |cause| Error::caused_by(ErrorKind::Setup, path.display(), &cause);
            return self.add(slot, exec.card(), exec.into_skills(&read_file(path)?).map_err(about)?);
        }
        if let Some(chat) = self.openai.agent(&self.env).await? {
            return self.add(slot, chat.card(), chat);
        }
        self.start_proxy(slot).await
    }

    async fn start_proxy(&self, slot: Slot) -> Result<Server, Failure> {
        let reference = self.proxy.proxy.as_ref().ok_or_else(|| Failure::Usage(NONE_NAMED.into()))?;
        let factory = self.proxy.factory(&self.upstream, reference)?;
        if card_file(reference).is_some() {
            let delegate = Delegate::new(self.upstream.connect_with(&factory, reference).await?);
            let delegate = if self.proxy.pass_extensions { delegate.passing_extensions() } else { delegate };
            return self.add(slot, delegate.card(), delegate);
        }
        let naming = self.naming.clone();
        let proxy = self.proxy.start(factory, reference, matches!(slot, Slot::Root)).await?;
        let proxy = proxy.with_card(move |card| naming.apply(card));
        self.add(slot, proxy.card(), proxy)
    }

    fn add(&self, slot: Slot, mut card: AgentCard, agent: impl Agent) -> Result<Server, Failure> {
        self.naming.apply(&mut card);
        let server = match slot {
            Slot::Root => Server::new(card, agent),
            Slot::Tenant(server, tenant) => server.agent(tenant, card, agent)?,
        };
        Ok(if self.resumable { server.resumable() } else { server })
    }
}

impl Naming {
    fn apply(&self, card: &mut AgentCard) {
        // A card with no skills of its own gets one from its name and description, which must follow a change of those.
        let has_default_skills = card.skills == AgentCard::new(&card.name, &card.description).skills;
        if let Some(name) = &self.name {
            card.name.clone_from(name);
        }
        if let Some(description) = &self.description {
            card.description.clone_from(description);
        }
        if has_default_skills {
            card.skills = AgentCard::new(&card.name, &card.description).skills;
        }
    }
}
