//! A chat model as an agent.

mod completion;
mod conversation;
#[cfg(feature = "mcp")]
mod mcp;
mod model;
mod tool;

use std::time::Duration;

use completion::{Completion, ToolCall};
use futures_util::future::try_join_all;
#[cfg(feature = "mcp")]
pub use mcp::McpServer;
use model::Model;
use serde_json::{Map, Value, json};
pub use tool::Tool;
use triwire_core::{AgentCard, Result};
use triwire_server::{Agent, AgentError, Outcome, Turn};

use crate::text::Output;

/// The name of the artifact that holds what the model says.
const ANSWER: &str = "answer";
const ASK_USER: &str = "ask_user";

/// A model behind any OpenAI-compatible `/chat/completions`, such as llama.cpp's, Ollama's, vLLM's or Gemini's.
///
/// Its tokens stream into the artifact `answer`. It sees the earlier turns of its context, calls [`Tool`]s, and pauses
/// the task when it calls the built-in tool `ask_user`.
///
/// ```no_run
/// # async fn serve() -> triwire::Result<()> {
/// let chat = triwire_agents::Chat::new("http://127.0.0.1:8080/v1", "my-model")?.system_prompt("Answer in rhyme.");
/// triwire::Server::new(chat.card(), chat).serve("127.0.0.1:41241").await
/// # }
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Chat {
    model: Model,
    settings: Map<String, Value>,
    system_prompt: Option<String>,
    tools: Vec<Tool>,
    asks: bool,
    history_bytes: usize,
    tool_rounds: usize,
    tool_time_limit: Duration,
}

impl Chat {
    /// The model of this name at a base URL, which usually ends in `/v1`.
    pub fn new(base_url: &str, model: &str) -> Result<Self> {
        Ok(Self {
            model: Model::new(base_url)?,
            settings: [("model".into(), model.into())].into_iter().collect(),
            system_prompt: None,
            tools: Vec::new(),
            asks: true,
            history_bytes: 32 << 10,
            tool_rounds: 8,
            tool_time_limit: Duration::from_secs(300),
        })
    }

    /// Sends this key as a bearer token. Fails if no header can carry it.
    pub fn api_key(mut self, key: &str) -> Result<Self> {
        self.model.parameters.insert("authorization", &format!("Bearer {}", key.trim()))?;
        Ok(self)
    }

    /// Begins each conversation with these instructions.
    pub fn system_prompt(mut self, prompt: impl Into<String>) -> Self {
        self.system_prompt = Some(prompt.into());
        self
    }

    /// Adds a field to each request, such as `temperature` or `max_tokens`.
    pub fn setting(mut self, name: &str, value: impl Into<Value>) -> Self {
        self.settings.insert(name.into(), value.into());
        self
    }

    /// Offers a tool. A name that is taken gets a number.
    pub fn tool(mut self, mut tool: Tool) -> Self {
        let stem = tool.name.clone();
        for number in 2.. {
            if tool.name != ASK_USER && self.tools.iter().all(|other| other.name != tool.name) {
                break;
            }
            tool.name = format!("{stem:.60}_{number}");
        }
        self.tools.push(tool);
        self
    }

    /// Offers each of these tools.
    pub fn tools(self, tools: impl IntoIterator<Item = Tool>) -> Self {
        tools.into_iter().fold(self, Self::tool)
    }

    /// Leaves out `ask_user`, for a model that takes no tools or a caller that cannot answer.
    pub fn never_ask(mut self) -> Self {
        self.asks = false;
        self
    }

    /// How much text of the context's earlier tasks the model sees, newest first: 32 KiB.
    pub fn history_budget(mut self, bytes: usize) -> Self {
        self.history_bytes = bytes;
        self
    }

    /// How many times in one turn the model may call tools before it must answer: 8.
    pub fn tool_rounds(mut self, rounds: usize) -> Self {
        self.tool_rounds = rounds;
        self
    }

    /// How long one call of a tool may take: 5 minutes.
    pub fn tool_timeout(mut self, limit: Duration) -> Self {
        self.tool_time_limit = limit;
        self
    }

    /// A card with the media types that it takes.
    pub fn card(&self) -> AgentCard {
        AgentCard::new("Assistant", "Answers with a language model.")
            .with_default_input_modes(["text/*", "application/json", "image/*"])
            .with_default_output_modes(["text/plain"])
    }

    async fn converse(&self, turn: &Turn, answer: &mut Output) -> Result<Outcome, AgentError> {
        let mut messages: Vec<_> = self.system_prompt.iter().map(|text| conversation::said("system", text)).collect();
        messages.extend(conversation::so_far(turn, self.history_bytes).await?);
        let given = messages.len();
        for rounds_left in (0..=self.tool_rounds).rev() {
            let mut completion = self.model.complete(&self.request(&messages, rounds_left), turn, answer).await?;
            if let Some(outcome) = completion.outcome()? {
                return Ok(outcome);
            }
            let question = self.take_question(&mut completion);
            if !completion.calls.is_empty() {
                if rounds_left == 0 {
                    break;
                }
                messages.push(completion.message());
                messages.extend(try_join_all(completion.calls.iter().map(|call| self.perform(call, turn))).await?);
            }
            if let Some(question) = question {
                messages.push(conversation::said("assistant", &question));
                conversation::keep(turn, &messages[given..]).await?;
                return Ok(Outcome::input_required(question));
            }
        }
        Err(AgentError::public(format!("The model gave no answer within {} rounds of tool calls.", self.tool_rounds)))
    }

    fn request(&self, messages: &[Value], rounds_left: usize) -> Value {
        let mut request = Value::from(self.settings.clone());
        request["messages"] = messages.into();
        request["stream"] = true.into();
        let tools: Vec<_> = self.tools.iter().map(Tool::declaration).chain(self.asks.then(ask_user)).collect();
        if !tools.is_empty() {
            request["tools"] = tools.into();
            if rounds_left == 0 {
                request["tool_choice"] = "none".into();
            }
        }
        request
    }

    /// Takes out the calls of `ask_user` that hold a question. The model is told of any others, as of any mistake.
    fn take_question(&self, completion: &mut Completion) -> Option<String> {
        let mut questions = Vec::new();
        completion.calls.retain(|call| {
            let arguments = call.arguments().ok().filter(|_| self.asks && call.name == ASK_USER).unwrap_or_default();
            let question = arguments["question"].as_str().filter(|question| !question.trim().is_empty());
            questions.extend(question.map(str::to_owned));
            question.is_none()
        });
        (!questions.is_empty()).then(|| questions.join("\n"))
    }

    async fn perform(&self, call: &ToolCall, turn: &Turn) -> Result<Value, AgentError> {
        let result = match self.tools.iter().find(|tool| tool.name == call.name) {
            Some(tool) => {
                turn.progress(format!("Calling {}", tool.name)).await?;
                tool.call(call, turn, self.tool_time_limit).await
            }
            None if self.asks && call.name == ASK_USER => "Error: give the question as the text `question`.".into(),
            None => "Error: there is no tool of that name.".into(),
        };
        Ok(json!({ "role": "tool", "tool_call_id": call.id, "content": result }))
    }
}

impl Agent for Chat {
    async fn run(&self, turn: Turn) -> Result<Outcome, AgentError> {
        let mut answer = Output::new(&turn, ANSWER);
        // Dropping the request closes its connection, which is how a model is told to stop.
        let outcome = turn.cancellation().run_until_cancelled(self.converse(&turn, &mut answer)).await;
        let outcome = outcome.ok_or("canceled")??;
        answer.finish().await?;
        Ok(outcome)
    }
}

fn ask_user() -> Value {
    let description = "Asks the user a question and waits for the answer. Use it when the request is ambiguous, or \
                       lacks something that only the user knows.";
    let parameters =
        json!({ "type": "object", "properties": { "question": { "type": "string" } }, "required": ["question"] });
    tool::declaration(ASK_USER, description, &parameters)
}
