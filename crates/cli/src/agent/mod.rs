//! The options that say which agent to call, and how.

mod calling;
mod credentials;
mod debug;

use std::time::Duration;

pub(crate) use calling::CallOptions;
use clap::Args;
use triwire::{Client, Error, ErrorKind, FoundCard};

use crate::failure::Failure;

const DEFAULT_AGENT: &str = "http://127.0.0.1:41241";

#[derive(Args)]
#[command(next_help_heading = "Agent")]
pub(crate) struct AgentOptions {
    /// The agent: its URL or host, its card's URL, or a card file
    #[arg(short, long, env = "A2ACLI_AGENT_CARD", value_name = "URL|FILE", default_value = DEFAULT_AGENT)]
    pub(crate) agent_card: String,

    /// Give up after this long, such as 30s; the task goes on
    #[arg(long, env = "A2ACLI_TIMEOUT", value_name = "TIME", value_parser = humantime::parse_duration)]
    timeout: Option<Duration>,

    #[command(flatten)]
    pub(crate) calling: CallOptions,
}

impl AgentOptions {
    pub(crate) async fn connect(&self) -> Result<Client, Failure> {
        self.calling.connect(&self.agent_card).await
    }

    pub(crate) async fn card(&self) -> Result<FoundCard, Failure> {
        calling::find_card(&self.calling.factory()?, &self.agent_card).await
    }

    /// Holds a whole command to `--timeout`.
    pub(crate) async fn in_time<T>(&self, work: impl Future<Output = Result<T, Failure>>) -> Result<T, Failure> {
        let Some(timeout) = self.timeout else { return work.await };
        let late = |_| Error::new(ErrorKind::Timeout, format!("gave up after {}", humantime::format_duration(timeout)));
        tokio::time::timeout(timeout, work).await.map_err(late)?
    }

    /// What a command that is shown to the user needs in order to reach the same agent.
    pub(crate) fn as_flag(&self) -> String {
        if self.agent_card == DEFAULT_AGENT {
            String::new()
        } else {
            format!(" -a {}", crate::output::escape::word(&self.agent_card))
        }
    }
}
