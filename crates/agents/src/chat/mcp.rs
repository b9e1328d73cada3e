//! An MCP server's tools, for a chat model.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use futures_util::StreamExt;
use rmcp::handler::client::progress::ProgressDispatcher;
use rmcp::model::{
    CallToolRequest, CallToolRequestParams, CallToolResult, ClientConfig, ContentBlock, Implementation, JsonObject,
    ProgressNotificationParam, ProtocolVersion, ResourceContents, ServerResult,
};
use rmcp::service::{
    ClientLifecycleMode, ClientServiceExt, NotificationContext, PeerRequestOptions, RequestHandle, RunningService,
};
use rmcp::transport::StreamableHttpClientTransport;
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use rmcp::{ClientHandler, RoleClient};
use tokio::sync::Mutex;
use triwire_core::{Error, Part, Result};
use triwire_http::client::{Url, parse_url};
use triwire_server::{AgentError, Turn};

use super::Tool;
use crate::Program;
use crate::program::Process;

/// Long enough for `npx` or `uvx` to download the server first.
const START_TIME: Duration = Duration::from_secs(120);

/// An MCP server: a command that speaks over its standard input and output, or a URL for streamable HTTP.
///
/// ```no_run
/// # use triwire_agents::{Chat, McpServer};
/// # async fn add(chat: Chat) -> triwire::Result<Chat> {
/// let files = McpServer::stdio("npx -y @modelcontextprotocol/server-filesystem ./notes".parse()?);
/// Ok(chat.tools(files.tools().await?))
/// # }
/// ```
#[derive(Clone)]
pub struct McpServer(Place);

#[derive(Clone)]
enum Place {
    Stdio(Program),
    Http { url: Url, token: Option<String> },
}

/// Leaves out the arguments, the path and the token, any of which may be a secret.
impl fmt::Debug for McpServer {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match &self.0 {
            Place::Stdio(program) => f.write_str(program.name()),
            Place::Http { url, .. } => f.write_str(&url.origin().ascii_serialization()),
        }
    }
}

impl McpServer {
    /// One process of this program for all tasks. If it dies, the next call starts another.
    pub fn stdio(program: Program) -> Self {
        Self(Place::Stdio(program))
    }

    /// The endpoint at this URL, with the bearer token that it wants.
    pub fn http(url: &str, token: Option<&str>) -> Result<Self> {
        Ok(Self(Place::Http { url: parse_url(url)?, token: token.map(Into::into) }))
    }

    /// Connects, and gives the server's tools. The connection lasts as long as any of them.
    pub async fn tools(self) -> Result<Vec<Tool>> {
        let link = Arc::new(Link { server: self, session: Mutex::default() });
        let list = async { Ok::<_, AgentError>(link.session().await?.service.list_all_tools().await?) };
        let listed = tokio::time::timeout(START_TIME, list).await.unwrap_or_else(|late| Err(late.into()));
        let listed = listed.map_err(|error| Error::setup(format!("the MCP server {:?}: {error}", link.server)))?;
        let tool = |tool: rmcp::model::Tool| {
            let (link, call) = (link.clone(), CallToolRequestParams::new(tool.name.clone()));
            let run =
                move |arguments: JsonObject, turn| link.clone().call(call.clone().with_arguments(arguments), turn);
            let description = tool.description.as_deref().unwrap_or_default();
            Tool::with_schema(&tool.name, description, tool.schema_as_json_value(), run)
        };
        Ok(listed.into_iter().map(tool).collect())
    }

    async fn connect(&self) -> Result<Session, AgentError> {
        let host = Host(ProgressDispatcher::new());
        let lifecycle = ClientLifecycleMode::Auto {
            preferred_versions: vec![ProtocolVersion::LATEST],
            legacy_version: Some(ProtocolVersion::LATEST_WITH_INITIALIZE),
        };
        Ok(match &self.0 {
            Place::Stdio(program) => {
                let (process, stdin, stdout) = program.start()?;
                let service = host.serve_with_lifecycle((stdout, stdin), lifecycle).await?;
                Session { service, _process: Some(process) }
            }
            Place::Http { url, token } => {
                let config = StreamableHttpClientTransportConfig::with_uri(url.as_str());
                let config = token.iter().fold(config, StreamableHttpClientTransportConfig::auth_header);
                let transport = StreamableHttpClientTransport::from_config(config);
                Session { service: host.serve_with_lifecycle(transport, lifecycle).await?, _process: None }
            }
        })
    }
}

struct Link {
    server: McpServer,
    session: Mutex<Option<Arc<Session>>>,
}

struct Session {
    service: RunningService<RoleClient, Host>,
    _process: Option<Process>,
}

impl Link {
    async fn session(&self) -> Result<Arc<Session>, AgentError> {
        let mut session = self.session.lock().await;
        match &*session {
            Some(open) if !open.service.is_transport_closed() => Ok(open.clone()),
            _ => Ok(session.insert(Arc::new(self.server.connect().await?)).clone()),
        }
    }

    async fn call(self: Arc<Self>, call: CallToolRequestParams, turn: Turn) -> Result<String, AgentError> {
        let (session, name) = (self.session().await?, call.name.clone());
        let request = CallToolRequest::new(call).into();
        let handle = session.service.send_cancellable_request(request, PeerRequestOptions::no_options()).await?;
        let mut reports = session.service.service().0.subscribe(handle.progress_token.clone()).await;
        let mut pending = Pending(Some(handle));
        let reply = loop {
            tokio::select! {
                biased;
                Some(report) = reports.next() => turn.progress(format!("{name}: {}", describe(report))).await?,
                reply = &mut pending.0.as_mut().expect("it is taken only below").rx => break reply,
            }
        };
        pending.0 = None;
        match reply? {
            Ok(ServerResult::CallToolResult(result)) => read(result, &turn).await,
            Ok(_) => Err("the MCP server wants something of its client that we did not offer".into()),
            Err(rmcp::ServiceError::McpError(error)) => Err(AgentError::public(error.message)),
            Err(error) => Err(error.into()),
        }
    }
}

/// A call that is canceled at the server if nobody waits for it any more.
struct Pending(Option<RequestHandle<RoleClient>>);

impl Drop for Pending {
    fn drop(&mut self) {
        if let (Some(handle), Ok(runtime)) = (self.0.take(), tokio::runtime::Handle::try_current()) {
            runtime.spawn(handle.cancel(None));
        }
    }
}

struct Host(ProgressDispatcher);

impl ClientHandler for Host {
    fn get_info(&self) -> ClientConfig {
        ClientConfig::new(Default::default(), Implementation::new("triwire", env!("CARGO_PKG_VERSION")))
    }

    async fn on_progress(&self, report: ProgressNotificationParam, _: NotificationContext<RoleClient>) {
        self.0.handle_notification(report).await;
    }
}

fn describe(report: ProgressNotificationParam) -> String {
    let total = report.total.map(|total| format!(" of {total}")).unwrap_or_default();
    report.message.unwrap_or_else(|| format!("{}{total}", report.progress))
}

/// The result's text. A tool message can hold nothing else, so files go to the caller as artifacts.
async fn read(result: CallToolResult, turn: &Turn) -> Result<String, AgentError> {
    let mut lines = Vec::new();
    for block in result.content {
        lines.push(match block {
            ContentBlock::Text(text) => text.text,
            ContentBlock::Image(image) => attach(&image.data, image.mime_type, turn).await?,
            ContentBlock::Audio(audio) => attach(&audio.data, audio.mime_type, turn).await?,
            ContentBlock::Resource(embedded) => match embedded.resource {
                ResourceContents::BlobResourceContents { blob, mime_type, .. } => {
                    attach(&blob, mime_type.unwrap_or_else(|| "application/octet-stream".into()), turn).await?
                }
                _ => embedded.get_text(),
            },
            link => serde_json::to_string(&link)?,
        });
    }
    if lines.is_empty() {
        lines.extend(result.structured_content.map(|json| json.to_string()));
    }
    if result.is_error == Some(true) { Err(AgentError::public(lines.join("\n"))) } else { Ok(lines.join("\n")) }
}

async fn attach(base64: &str, media_type: String, turn: &Turn) -> Result<String, AgentError> {
    turn.artifact(Part::new().with_raw(BASE64_STANDARD.decode(base64)?).with_media_type(&media_type)).await?;
    Ok(format!("[A file of type {media_type} was given to the user.]"))
}
