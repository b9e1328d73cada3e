//! The options that say which agent to call, and how.

mod calling;
mod card;
mod credentials;
mod debug;
mod logins;
mod waiting;

use std::sync::OnceLock;
use std::time::Duration;

pub(crate) use calling::CallOptions;
pub(crate) use card::{card_file, find_card, read_card_file};
use clap::Args;
pub(crate) use logins::LoginFile;
use triwire::{Client, Error, ErrorKind, FoundCard};

use crate::failure::{Failure, HintContext};

pub(crate) const DEFAULT_AGENT: &str = "http://127.0.0.1:41241";

#[derive(Args)]
#[command(next_help_heading = "Agent")]
pub(crate) struct AgentOptions {
    /// The agent: its URL or host, its card's URL, or a card file
    #[arg(short, long, env = "A2ACLI_AGENT_CARD", value_name = "URL|FILE", default_value = DEFAULT_AGENT)]
    pub(crate) agent_card: String,

    /// Give up after this long, such as 30s; the task goes on
    #[arg(long, env = "A2ACLI_TIMEOUT", value_name = "TIME", value_parser = humantime::parse_duration)]
    pub(crate) timeout: Option<Duration>,

    #[command(flatten)]
    pub(crate) calling: CallOptions,

    #[arg(skip)]
    followed: OnceLock<String>,
}

impl AgentOptions {
    pub(crate) async fn connect(&self) -> Result<Client, Failure> {
        self.calling.connect(&self.agent_card).await
    }

    pub(crate) async fn card(&self) -> Result<FoundCard, Failure> {
        find_card(&self.calling.factory(&self.agent_card)?, &self.agent_card).await
    }

    /// Runs a whole command within `--timeout`, and gives a failure the context for its hint.
    pub(crate) async fn with_timeout<T>(&self, work: impl Future<Output = Result<T, Failure>>) -> Result<T, Failure> {
        let timeout = self.timeout.unwrap_or(Duration::MAX);
        let late = |_| Error::new(ErrorKind::Timeout, format!("gave up after {}", humantime::format_duration(timeout)));
        let result = tokio::time::timeout(timeout, work).await.unwrap_or_else(|elapsed| Err(late(elapsed).into()));
        result.map_err(|failure| {
            let has_credentials = self.calling.has_credentials(&self.agent_card);
            failure.with_context(HintContext {
                agent: self.agent_flag(),
                task: self.followed.get().cloned(),
                has_credentials,
                is_operator: false,
            })
        })
    }

    /// The ` -a …` that a suggested command needs to reach the same agent. Empty for the default agent.
    pub(crate) fn agent_flag(&self) -> String {
        if self.agent_card == DEFAULT_AGENT {
            String::new()
        } else {
            format!(" -a {}", crate::output::escape::word(&self.agent_card))
        }
    }
}
