//! A chat model as an agent.

mod answer;
mod approval;
mod completion;
mod conversation;
mod finish;
#[cfg(feature = "mcp")]
mod mcp;
mod model;
mod refusal;
mod request;
mod tool;
mod workaround;

use std::time::Duration;

use answer::Answer;
use completion::{Completion, ToolCall};
use conversation::Conversation;
use futures_util::future::try_join_all;
#[cfg(feature = "mcp")]
pub use mcp::McpServer;
use model::Model;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
pub use tool::Tool;
use triwire_core::{AgentCard, Part, Result};
use triwire_server::{Agent, AgentError, Outcome, Turn};
use workaround::LearnedWorkarounds;

const ASK_USER: &str = "ask_user";
/// OpenAI and Azure refuse a request with more tools than this. Other servers take more.
const COMMON_TOOL_LIMIT: usize = 128;

/// A model behind any OpenAI-compatible `/chat/completions`, such as llama.cpp's, Ollama's, vLLM's or Gemini's.
///
/// Its tokens stream into the artifact `answer`. It sees the earlier turns of its context, calls [`Tool`]s, and pauses
/// the task when it calls the built-in tool `ask_user`.
///
/// Each call of the model or of a tool is a [step](Turn::step). So on a resumable server a turn goes on after a crash,
/// and repeats only the calls that were under way.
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
    learned: LearnedWorkarounds,
    settings: Map<String, Value>,
    system_prompt: Option<String>,
    tools: Vec<Tool>,
    may_ask: bool,
    /// The names of the tools that need a person's approval.
    guarded_tools: Vec<String>,
    history_bytes: usize,
    tool_rounds: usize,
    tool_time_limit: Duration,
}

/// What is stored of a call of the model. Its text is in the answer's artifact already.
#[derive(Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
struct Completed {
    completion: Completion,
    text_length: usize,
    text_end: usize,
}

impl Chat {
    /// The model of this name at a base URL, which usually ends in `/v1`.
    ///
    /// # Errors
    ///
    /// If the base URL is not an `http` or `https` URL.
    pub fn new(base_url: &str, model: &str) -> Result<Self> {
        Ok(Self {
            model: Model::new(base_url)?,
            learned: LearnedWorkarounds::default(),
            settings: [("model".into(), model.into())].into_iter().collect(),
            system_prompt: None,
            tools: Vec::new(),
            may_ask: true,
            guarded_tools: Vec::new(),
            history_bytes: 32 << 10,
            tool_rounds: 8,
            tool_time_limit: Duration::from_secs(300),
        })
    }

    /// Sends this key as a bearer token.
    ///
    /// # Errors
    ///
    /// If no header can carry the key.
    pub fn api_key(self, key: &str) -> Result<Self> {
        self.header("authorization", &format!("Bearer {}", key.trim()))
    }

    /// Sets a header of each request, such as Azure's `api-key`.
    ///
    /// # Errors
    ///
    /// If no header can have this name or value.
    pub fn header(mut self, name: &str, value: &str) -> Result<Self> {
        self.model.parameters.insert(name, value)?;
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
        tool.first_name = stem;
        if self.tools.len() == COMMON_TOOL_LIMIT {
            tracing::warn!("The model is offered more than {COMMON_TOOL_LIMIT} tools, which many servers refuse");
        }
        self.tools.push(tool);
        self
    }

    /// Offers each of these tools.
    pub fn tools(mut self, tools: impl IntoIterator<Item = Tool>) -> Self {
        for tool in tools {
            self = self.tool(tool);
        }
        self
    }

    /// Runs the tool with [this name](Tool::name) only once a person has approved the call, with its arguments. The task
    /// pauses with a form for that, and the model is told of a refusal. Call it again for a further tool.
    pub fn require_approval(mut self, tool: impl Into<String>) -> Self {
        self.guarded_tools.push(tool.into());
        self
    }

    /// Leaves out `ask_user`, for a model that asks too much or a caller that cannot answer.
    pub fn never_ask(mut self) -> Self {
        self.may_ask = false;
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

    async fn converse(&self, turn: &Turn, answer: &mut Answer) -> Result<Outcome, AgentError> {
        let mut conversation = Conversation::load(turn, self.system_prompt.as_deref(), self.history_bytes).await?;
        let mut rounds_left = self.tool_rounds;
        let steps = turn.next_name("chat");
        loop {
            let round = format!("{steps}/{}", self.tool_rounds - rounds_left);
            let mut completion = self.call_model(&round, &mut conversation, rounds_left, turn, answer).await?;
            for part in &completion.other_parts {
                turn.artifact(Part::data(part.clone())).await?;
            }
            if let Some(outcome) = completion.outcome(!conversation.steps.is_empty())? {
                return Ok(outcome);
            }
            let question = self.take_question(&mut completion);
            if !completion.calls.is_empty() {
                if rounds_left == 0 {
                    let rounds = self.tool_rounds;
                    return Err(AgentError::public(format!(
                        "The model gave no answer within {rounds} rounds of tool calls."
                    )));
                }
                rounds_left -= 1;
                let calls = completion.calls.iter().enumerate();
                let calls = calls.map(|(index, call)| self.call_tool(format!("{round}/tool/{index}"), call, turn));
                let results = try_join_all(calls).await?;
                conversation.steps.push(completion.message());
                conversation.steps.extend(results);
            }
            if let Some(question) = question {
                conversation.save_steps(&question, turn).await?;
                return Ok(Outcome::input_required(question));
            }
        }
    }

    async fn call_model(
        &self,
        round: &str,
        conversation: &mut Conversation,
        rounds_left: usize,
        turn: &Turn,
        answer: &mut Answer,
    ) -> Result<Completion, AgentError> {
        let work = async {
            answer.drop_unfinished().await?;
            let mut completion = self.complete(conversation, rounds_left, turn, answer).await?;
            let text_length = std::mem::take(&mut completion.text).len();
            Ok(Completed { completion, text_length, text_end: answer.written })
        };
        let Completed { mut completion, text_length, text_end } = once(turn, format!("{round}/model"), work).await?;
        completion.text = answer.pass(text_end, text_length);
        Ok(completion)
    }

    /// Removes the calls of `ask_user` that hold a question, and gives their questions. Those without one stay, so that
    /// the model is told of its mistake.
    fn take_question(&self, completion: &mut Completion) -> Option<String> {
        let mut questions = Vec::new();
        completion.calls.retain(|call| {
            if !self.may_ask || call.name != ASK_USER {
                return true;
            }
            let arguments = call.arguments().unwrap_or_default();
            let question = arguments["question"].as_str().filter(|question| !question.trim().is_empty());
            questions.extend(question.map(str::to_owned));
            question.is_none()
        });
        (!questions.is_empty()).then(|| questions.join("\n"))
    }

    async fn call_tool(&self, step: String, call: &ToolCall, turn: &Turn) -> Result<Value, AgentError> {
        let result = match self.tools.iter().find(|tool| tool.name == call.name) {
            Some(tool) => {
                let is_guarded = self.guarded_tools.iter().any(|name| tool.is_named(name));
                match if is_guarded { approval::refusal(turn, &step, call).await? } else { None } {
                    Some(refusal) => refusal,
                    None => {
                        turn.progress(format!("Calling {}", tool.name)).await?;
                        once(turn, step, async { Ok(tool.call(call, turn, self.tool_time_limit).await) }).await?
                    }
                }
            }
            None if self.may_ask && call.name == ASK_USER => "Error: give the question as the text `question`.".into(),
            None => "Error: there is no tool of that name.".into(),
        };
        Ok(json!({ "role": "tool", "tool_call_id": call.id, "content": result }))
    }
}

/// Does this as a step with one attempt, since a request has retries of its own, which know when another is safe.
/// A chat that is itself inside a step or an extension just does it.
async fn once<T: DeserializeOwned + Serialize>(
    turn: &Turn,
    name: String,
    work: impl Future<Output = Result<T, AgentError>> + Send,
) -> Result<T, AgentError> {
    // Dropping a request closes its connection, which is how a model is told to stop.
    let work = async { turn.cancellation().run_until_cancelled(work).await.ok_or("canceled")? };
    if !turn.can_take_steps() {
        return work.await;
    }
    let mut work = Some(work);
    let attempt = |_| {
        let work = work.take();
        async { work.ok_or("a step with one attempt got a second")?.await }
    };
    turn.step(name, attempt).attempts(1).await
}

impl Agent for Chat {
    fn describe(&self, card: &mut AgentCard) {
        if !self.guarded_tools.is_empty() {
            card.capabilities.get_or_insert_default().extensions.push(triwire_schema::Form::extension());
        }
    }

    async fn run(&self, turn: Turn) -> Result<Outcome, AgentError> {
        // A misspelt name would leave its tool unguarded.
        let is_offered = |name: &String| self.tools.iter().any(|tool| tool.is_named(name));
        if let Some(name) = self.guarded_tools.iter().find(|name| !is_offered(name)) {
            return Err(format!("the tool {name:?} needs approval, and there is none of that name").into());
        }
        let mut answer = Answer::new(&turn);
        let outcome = self.converse(&turn, &mut answer).await?;
        answer.finish().await?;
        Ok(outcome)
    }
}
