#![doc = include_str!("../README.md")]

mod call;
mod elicitation;
mod result;
mod skill;
mod tool;

use std::sync::Arc;

use call::Ending;
use elicitation::Question;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, Implementation, ListToolsResult, PaginatedRequestParams,
    ServerCapabilities, ServerConfig, Tool,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use tokio::io::{AsyncRead, AsyncWrite};
use triwire_client::Client;
use triwire_core::{Error, ErrorKind, Result, SendMessageResponse, from_json};
use triwire_schema::SkillType;

/// An MCP server with one tool for each agent, named and described by the agent's card, and one more for each typed skill.
///
/// A call sends `message` and waits for the task, reporting its progress and passing on a cancellation. When the agent
/// asks a question, the result gives the `task_id` with which to call again. A form goes to the host's user, if the host
/// supports elicitation.
#[derive(Clone, Debug)]
pub struct Bridge(Tools);

/// The MCP handler. It is separate from [`Bridge`], so that rmcp's version is not part of our API.
#[derive(Clone, Debug)]
struct Tools {
    offered: Arc<[Offered]>,
}

#[derive(Debug)]
struct Offered {
    tool: Tool,
    agent: Client,
    /// For a skill's tool: its types, and the name of the agent's own tool.
    skill: Option<(SkillType, String)>,
}

impl Bridge {
    /// A bridge to these agents. Where two have one name, the later tool gets a number.
    pub fn new(clients: impl IntoIterator<Item = Client>) -> Self {
        let mut offered: Vec<Offered> = Vec::new();
        let is_among = |offered: &[Offered], name: &str| offered.iter().any(|other| other.tool.name == name);
        for agent in clients {
            let tool = tool::describe(agent.card(), |name| is_among(&offered, name));
            offered.push(Offered { tool, agent, skill: None });
        }
        // After all of those, so that a new skill changes no agent's name or place.
        for index in 0..offered.len() {
            let (agent, general_tool) = (offered[index].agent.clone(), offered[index].tool.name.to_string());
            let Some(card) = agent.card() else { continue };
            for types in SkillType::all_in(card) {
                let tool = skill::describe(card, &types, |name| is_among(&offered, name));
                offered.push(Offered { tool, agent: agent.clone(), skill: Some((types, general_tool.clone())) });
            }
        }
        Self(Tools { offered: offered.into() })
    }

    /// Serves on standard input and output, until the host closes them.
    pub async fn serve_stdio(self) -> Result<()> {
        let (input, output) = rmcp::transport::stdio();
        self.serve(input, output).await
    }

    /// Serves on any two pipes, such as the halves of a socket, until the host closes them.
    ///
    /// # Errors
    ///
    /// If the host does not complete the MCP handshake.
    pub async fn serve(
        self,
        input: impl AsyncRead + Send + Unpin + 'static,
        output: impl AsyncWrite + Send + Unpin + 'static,
    ) -> Result<()> {
        let failed = |cause: &dyn std::error::Error| Error::caused_by(ErrorKind::Setup, "cannot serve MCP", cause);
        let running = self.0.serve((input, output)).await.map_err(|cause| failed(&cause))?;
        running.waiting().await.map_err(|cause| failed(&cause))?;
        Ok(())
    }
}

impl ServerHandler for Tools {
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
        Ok(ListToolsResult::with_all_items(self.offered.iter().map(|offered| offered.tool.clone()).collect()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let unknown = || ErrorData::invalid_params(format!("there is no tool {:?}", request.name), None);
        let offered = self.offered.iter().find(|offered| offered.tool.name == request.name).ok_or_else(unknown)?;
        // A host's model never sees our log, so the result has the warnings.
        let (warn, warnings) = std::sync::mpsc::channel();
        let agent = offered.agent.with_warnings(move |warning| {
            let _ = warn.send(warning.to_owned());
        });
        let ending = offered.call(&agent, request, &context).await;
        let warnings: Vec<String> = warnings.try_iter().collect();
        Ok(match ending {
            Ok(Ending::Asking(asking)) => asking.into(),
            Ok(Ending::Answered(response)) => {
                let mut result = result::of_response(&response, &warnings);
                if let Some((types, general_tool)) = &offered.skill {
                    skill::shape_result(types, &response, general_tool, &mut result);
                }
                result.into()
            }
            Err(error) => result::of_error(&error, &warnings).into(),
        })
    }
}

impl Offered {
    async fn call(
        &self,
        agent: &Client,
        request: CallToolRequestParams,
        context: &RequestContext<RoleServer>,
    ) -> Result<Ending> {
        let arguments = request.arguments.unwrap_or_default();
        let message = match (request.request_state, &self.skill) {
            // The host could send the agent anything anyway, so the state that it gives back needs no seal.
            (Some(state), _) => {
                let question: Question = from_json(state.as_bytes())?;
                let filled = request.input_responses.and_then(|mut responses| responses.remove(elicitation::KEY));
                match filled.and_then(|filled| question.answer(serde_json::from_value(filled).ok()?)) {
                    Some(answer) => answer,
                    None => {
                        let task = agent.get_task(&question.task_id).await?;
                        return Ok(Ending::Answered(Box::new(SendMessageResponse::new().with_task(task))));
                    }
                }
            }
            (None, Some((types, _))) => agent.skill_message(types.id(), &skill::input(types, arguments)).await?,
            (None, None) => call::as_answer(agent, tool::message(arguments)?).await?,
        };
        call::converse(agent, message, context).await
    }
}
