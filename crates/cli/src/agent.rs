//! The options that say which agent to call, and how.

use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::Args;
use triwire::{Binding, Client, ClientFactory, Error, ErrorKind, FoundCard, ServiceParameters, read_card};

use crate::failure::Failure;

const DEFAULT_AGENT: &str = "http://127.0.0.1:41241";

#[derive(Args)]
#[command(next_help_heading = "Agent")]
pub(crate) struct AgentOptions {
    /// The agent: its URL or host, its card's URL, or a card file
    #[arg(short, long, env = "A2ACLI_AGENT_CARD", value_name = "URL|FILE", default_value = DEFAULT_AGENT)]
    pub(crate) agent_card: String,

    /// JSONRPC, REST (or HTTP+JSON) or GRPC; repeat it, favourite first
    #[arg(long, env = "A2ACLI_TRANSPORT", value_name = "BINDING", value_delimiter = ',')]
    transport: Vec<Binding>,

    /// Where the card is under the agent's URL, if not at the well-known path
    #[arg(long, env = "A2ACLI_CARD_PATH", value_name = "PATH")]
    card_path: Option<String>,

    /// Call this address, whatever the card says
    #[arg(long, env = "A2ACLI_ENDPOINT", value_name = "URL")]
    endpoint: Option<String>,

    /// The protocol version to name in each request
    #[arg(long, env = "A2ACLI_A2A_VERSION", value_name = "VERSION")]
    a2a_version: Option<String>,

    /// Give up after this long, such as 30s; the task goes on
    #[arg(long, env = "A2ACLI_TIMEOUT", value_name = "TIME", value_parser = humantime::parse_duration)]
    timeout: Option<Duration>,
}

impl AgentOptions {
    pub(crate) async fn connect(&self) -> Result<Client, Failure> {
        let factory = self.factory()?;
        Ok(factory.client(self.find_card(&factory).await?)?)
    }

    pub(crate) async fn card(&self) -> Result<FoundCard, Failure> {
        self.find_card(&self.factory()?).await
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

    fn factory(&self) -> Result<ClientFactory, Failure> {
        let mut parameters = ServiceParameters::default();
        if let Some(version) = &self.a2a_version {
            parameters.insert(ServiceParameters::VERSION, version)?;
        }
        let factory = ClientFactory::new().prefer(self.transport.iter().copied()).parameters(parameters);
        let factory = self.card_path.iter().fold(factory, ClientFactory::card_path);
        Ok(self.endpoint.iter().fold(factory, ClientFactory::endpoint))
    }

    async fn find_card(&self, factory: &ClientFactory) -> Result<FoundCard, Failure> {
        let Some(path) = self.card_file() else { return Ok(factory.card(&self.agent_card).await?) };
        let about = |kind: ErrorKind, cause: &dyn std::error::Error| Error::caused_by(kind, path.display(), cause);
        let json = std::fs::read(&path).map_err(|cause| about(ErrorKind::CardNotFound, &cause))?;
        Ok(read_card(&json).map_err(|cause| about(cause.kind(), &cause))?.into())
    }

    fn card_file(&self) -> Option<PathBuf> {
        let reference = &self.agent_card;
        if reference.contains("://") {
            return url::Url::parse(reference).ok().filter(|url| url.scheme() == "file")?.to_file_path().ok();
        }
        let path = Path::new(reference);
        let is_bare_name = !reference.contains('/') && reference.ends_with(".json");
        (path.is_file() || path.has_root() || reference.starts_with('.') || is_bare_name).then(|| path.into())
    }
}
