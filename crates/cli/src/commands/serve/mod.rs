//! The commands that serve. They only wire up what the library has.

mod exec;
mod openai;

use clap::{ArgGroup, Args};
use triwire::{Agent, AgentCard, Server, ServerOptions};
use triwire_agents::{Demo, Program};

use crate::failure::Failure;

#[derive(Args)]
#[command(group = ArgGroup::new("agent").required(true).args(["exec", "openai"]))]
pub(crate) struct Serve {
    /// The agent's name in its card
    #[arg(long, env = "TRIWIRE_NAME")]
    name: Option<String>,

    /// What the agent does, for those who read its card
    #[arg(long, env = "TRIWIRE_DESCRIPTION", value_name = "TEXT")]
    description: Option<String>,

    /// Pass this variable on to the commands of --exec and --mcp, or set it for them; repeatable
    #[arg(long, value_name = "NAME[=VALUE]")]
    env: Vec<String>,

    #[command(flatten, next_help_heading = "A command")]
    exec: exec::ExecOptions,

    #[command(flatten, next_help_heading = "A chat model")]
    openai: openai::ChatOptions,

    #[command(flatten, next_help_heading = "Server")]
    server: ServerOptions,
}

impl Serve {
    pub(crate) async fn run(self) -> Result<(), Failure> {
        let server = if let Some(exec) = self.exec.agent(&self.env)? {
            self.server(exec.card(), exec)
        } else if let Some(chat) = self.openai.agent(&self.env).await? {
            self.server(chat.card(), chat)
        } else {
            unreachable!("clap requires one kind of agent")
        };
        announce(server.options(self.server)).await
    }

    fn server(&self, mut card: AgentCard, agent: impl Agent) -> Server {
        let made_up_skills = AgentCard::new(&card.name, &card.description).skills;
        card.name = self.name.clone().unwrap_or(card.name);
        card.description = self.description.clone().unwrap_or(card.description);
        if card.skills == made_up_skills {
            card.skills = AgentCard::new(&card.name, &card.description).skills;
        }
        Server::new(card, agent)
    }
}

pub(crate) async fn demo(options: ServerOptions) -> Result<(), Failure> {
    announce(Server::new(Demo::card(), Demo).options(options)).await
}

async fn announce(server: Server) -> Result<(), Failure> {
    let running = server.start().await?;
    let announcement = format!("{running}\nTry: triwire send -a {} \"hi\"", running.url());
    Ok(running.announce_until_signal(&announcement).await?)
}

/// The program with the variables of `--env`.
fn with_env(program: Program, settings: &[String]) -> Result<Program, Failure> {
    settings.iter().try_fold(program, |program, setting| match setting.split_once('=') {
        Some((name, value)) => Ok(program.env(name, value)),
        None => Ok(program.env(setting, variable("--env", setting)?)),
    })
}

fn variable(flag: &str, name: &str) -> Result<String, Failure> {
    std::env::var(name).map_err(|_| Failure::Usage(format!("{flag} names the variable {name}, which is not set")))
}

fn size(text: &str) -> Result<usize, String> {
    Ok(text.parse::<bytesize::ByteSize>()?.as_u64().try_into().unwrap_or(usize::MAX))
}
