use clap::Args;
use triwire::{Binding, ClientFactory};
use triwire_mcp::Bridge;

use crate::failure::Failure;

#[derive(Args)]
pub(crate) struct Mcp {
    /// An agent: its URL or host, or its card's URL; repeatable, for a tool each
    #[arg(short, long, env = "A2ACLI_AGENT_CARD", value_name = "URL", num_args = 1.., default_value = "http://127.0.0.1:41241")]
    agent_card: Vec<String>,

    /// JSONRPC, REST (or HTTP+JSON) or GRPC; repeat it, favourite first
    #[arg(long, env = "A2ACLI_TRANSPORT", value_name = "BINDING", value_delimiter = ',')]
    transport: Vec<Binding>,
}

impl Mcp {
    pub(crate) async fn run(self) -> Result<(), Failure> {
        let factory = ClientFactory::new().prefer(self.transport);
        let mut agents = Vec::new();
        for reference in &self.agent_card {
            agents.push(factory.connect(reference).await?);
        }
        Ok(Bridge::new(agents).serve_stdio().await?)
    }
}
