//! `triwire serve --openai`.

use std::time::Duration;

use clap::Args;
use clap::builder::BoolishValueParser;
use serde_json::Value;
use triwire::ServerOptions;
use triwire_agents::{Chat, McpServer, Tool};

use super::{variable, with_env};
use crate::failure::Failure;

#[derive(Args)]
pub(super) struct ChatOptions {
    /// Answer with a model at this OpenAI-compatible endpoint, such as http://127.0.0.1:8080/v1
    #[arg(long, env = "TRIWIRE_OPENAI", requires = "model", value_name = "BASE_URL")]
    openai: Option<String>,

    /// The model's name there
    #[arg(long, env = "TRIWIRE_MODEL", requires = "openai", value_name = "NAME")]
    model: Option<String>,

    /// The variable that holds the key (default OPENAI_API_KEY, if it is set)
    #[arg(long, env = "TRIWIRE_API_KEY_ENV", requires = "openai", value_name = "NAME")]
    api_key_env: Option<String>,

    /// The system prompt
    #[arg(long, env = "TRIWIRE_SYSTEM", requires = "openai", value_name = "TEXT", allow_hyphen_values = true)]
    system: Option<String>,

    /// A field for each request, such as temperature=0; repeatable
    #[arg(long, requires = "openai", value_name = "NAME=VALUE", value_parser = setting)]
    model_option: Vec<(String, Value)>,

    /// A header for each request, such as 'api-key: KEY'; repeatable, or one to a line
    #[arg(long, env = "TRIWIRE_MODEL_HEADER", hide_env_values = true, requires = "openai", value_name = "NAME:VALUE")]
    model_header: Vec<String>,

    /// Offer the tools of this MCP server: a command, or a URL for streamable HTTP; repeatable
    #[arg(long, env = "TRIWIRE_MCP", hide_env_values = true, requires = "openai", value_name = "COMMAND|URL")]
    mcp: Vec<String>,

    /// The variable that holds the bearer token of an --mcp URL; give one for each of the first URLs, in order
    #[arg(long, requires = "mcp", value_name = "NAME")]
    mcp_token_env: Vec<String>,

    /// Offer only these of the MCP servers' tools; repeatable, or with commas
    #[arg(long, env = "TRIWIRE_MCP_TOOL", requires = "mcp", value_name = "NAME", value_delimiter = ',')]
    mcp_tool: Vec<String>,

    /// Run these tools only once a person has approved the call; repeatable, or with commas
    #[arg(long, env = "TRIWIRE_APPROVE_TOOL", requires = "mcp", value_name = "NAME", value_delimiter = ',')]
    approve_tool: Vec<String>,

    /// Do not offer the tool by which the model asks the user a question
    #[arg(long, env = "TRIWIRE_NO_ASK", requires = "openai", value_parser = BoolishValueParser::new())]
    no_ask: bool,

    /// How much text of a context's earlier tasks the model sees (default 32KiB)
    #[arg(long, env = "TRIWIRE_HISTORY_BUDGET", requires = "openai", value_name = "SIZE", value_parser = ServerOptions::parse_size)]
    history_budget: Option<usize>,

    /// How many times in a turn the model may call tools (default 8)
    #[arg(long, env = "TRIWIRE_TOOL_ROUNDS", requires = "openai", value_name = "N")]
    tool_rounds: Option<usize>,

    /// How long one call of a tool may take (default 5m)
    #[arg(long, env = "TRIWIRE_TOOL_TIMEOUT", requires = "openai", value_name = "TIME")]
    #[arg(value_parser = humantime::parse_duration)]
    tool_timeout: Option<Duration>,
}

impl ChatOptions {
    pub(super) async fn agent(&self, env: &[String]) -> Result<Option<Chat>, Failure> {
        let (Some(base_url), Some(model)) = (&self.openai, &self.model) else { return Ok(None) };
        let key = match &self.api_key_env {
            Some(name) => Some(variable("--api-key-env", name)?),
            None => std::env::var("OPENAI_API_KEY").ok().filter(|key| !key.is_empty()),
        };
        let mut chat = Chat::new(base_url, model)?;
        if let Some(key) = key {
            chat = chat.api_key(&key)?;
        }
        for header in self.model_header.iter().flat_map(|lines| lines.lines()).filter(|line| !line.trim().is_empty()) {
            // The error does not quote the header, which may be a secret.
            let wrong = || Failure::Usage("--model-header: expected NAME:VALUE, as in an HTTP header".into());
            let (name, value) = header.split_once(':').ok_or_else(wrong)?;
            chat = chat.header(name.trim(), value.trim()).map_err(|_| wrong())?;
        }
        if let Some(prompt) = &self.system {
            chat = chat.system_prompt(prompt);
        }
        for (name, value) in &self.model_option {
            chat = chat.setting(name, value.clone());
        }
        if let Some(bytes) = self.history_budget {
            chat = chat.history_budget(bytes);
        }
        if let Some(rounds) = self.tool_rounds {
            chat = chat.tool_rounds(rounds);
        }
        if let Some(limit) = self.tool_timeout {
            chat = chat.tool_timeout(limit);
        }
        chat = self.approve_tool.iter().fold(chat.tools(self.mcp_tools(env).await?), Chat::require_approval);
        Ok(Some(if self.no_ask { chat.never_ask() } else { chat }))
    }

    async fn mcp_tools(&self, env: &[String]) -> Result<Vec<Tool>, Failure> {
        let mut tools = Vec::new();
        for server in self.mcp_servers(env)? {
            tools.extend(server.tools().await?);
        }
        let names: Vec<_> = tools.iter().map(Tool::name).collect();
        for (flag, wanted) in [("--mcp-tool", &self.mcp_tool), ("--approve-tool", &self.approve_tool)] {
            if let Some(unknown) = wanted.iter().find(|wanted| !names.contains(&wanted.as_str())) {
                return Err(Failure::Usage(format!("{flag}: there is no {unknown:?} among {}", names.join(", "))));
            }
        }
        tools.retain(|tool| self.mcp_tool.is_empty() || self.mcp_tool.iter().any(|wanted| wanted == tool.name()));
        Ok(tools)
    }

    fn mcp_servers(&self, env: &[String]) -> Result<Vec<McpServer>, Failure> {
        let mut tokens = self.mcp_token_env.iter().map(|name| variable("--mcp-token-env", name));
        let is_url = |server: &str| server.split_whitespace().next().is_some_and(|first| first.contains("://"));
        let mut servers = Vec::new();
        for server in &self.mcp {
            servers.push(if is_url(server) {
                McpServer::http(server, tokens.next().transpose()?.as_deref())?
            } else {
                McpServer::stdio(with_env(server.parse()?, env)?)
            });
        }
        match tokens.next() {
            Some(_) => Err(Failure::Usage("there are more --mcp-token-env than --mcp URLs".into())),
            None => Ok(servers),
        }
    }
}

/// Reads `NAME=VALUE`. The value is JSON if it parses as that, and otherwise a string.
fn setting(text: &str) -> Result<(String, Value), &'static str> {
    let (name, value) = text.split_once('=').ok_or("expected NAME=VALUE")?;
    Ok((name.into(), serde_json::from_str(value).unwrap_or_else(|_| value.into())))
}
