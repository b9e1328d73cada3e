//! A2A agents as tools for any MCP host.
//!
//! ```no_run
//! # async fn serve() -> triwire_core::Result<()> {
//! let agent = triwire_client::ClientFactory::new().connect("http://127.0.0.1:41241").await?;
//! triwire_mcp::Bridge::new([agent]).serve_stdio().await
//! # }
//! ```

mod call;
mod result;
mod tool;

use std::sync::Arc;

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, Implementation, ListToolsResult, PaginatedRequestParams,
    ServerCapabilities, ServerConfig, Tool,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use triwire_client::Client;
use triwire_core::{Error, ErrorKind, Result};

/// An MCP server with one tool for each agent, named and described by the agent's card.
///
/// A call sends `message` and waits for the task, reporting its progress and passing on a cancellation. When the agent
/// asks a question, the result gives the `task_id` with which to call again. It is an [`rmcp::ServerHandler`], so any
/// of rmcp's transports can serve it.
#[derive(Clone, Debug)]
pub struct Bridge {
    agents: Arc<[(Tool, Client)]>,
}

impl Bridge {
    /// A bridge to these agents. Where two have one name, the later tool gets a number.
    pub fn new(clients: impl IntoIterator<Item = Client>) -> Self {
        let mut agents: Vec<(Tool, Client)> = Vec::new();
        for client in clients {
            let tool = tool::describe(client.card(), |name| agents.iter().any(|(other, _)| other.name == name));
            agents.push((tool, client));
        }
        Self { agents: agents.into() }
    }

    /// Serves on standard input and output, until the host closes them.
    pub async fn serve_stdio(self) -> Result<()> {
        let failed = |cause: &dyn std::error::Error| Error::caused_by(ErrorKind::Setup, "cannot serve MCP", cause);
        let running = self.serve(rmcp::transport::stdio()).await.map_err(|cause| failed(&cause))?;
        running.waiting().await.map(drop).map_err(|cause| failed(&cause))
    }
}

impl ServerHandler for Bridge {
    fn get_info(&self) -> ServerConfig {
        let mut config = ServerConfig::new(ServerCapabilities::builder().enable_tools().build());
        config.server_info = Implementation::new("triwire", env!("CARGO_PKG_VERSION"));
        config
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(self.agents.iter().map(|(tool, _)| tool.clone()).collect()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let unknown = || ErrorData::invalid_params(format!("there is no tool {:?}", request.name), None);
        let (_, agent) = self.agents.iter().find(|(tool, _)| tool.name == request.name).ok_or_else(unknown)?;
        let result = match call::perform(agent, request.arguments.unwrap_or_default(), &context).await {
            Ok(response) => result::of_response(&response),
            Err(error) => result::of_error(&error),
        };
        Ok(result.into())
    }
}
