//! One reply of the model, put together from its deltas.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use triwire_core::new_id;
use triwire_server::{AgentError, Outcome};

use super::finish::Finish;

const MAX_CALLS: usize = 64;
/// The fields of a delta that we read, or that say only where it belongs. Any other is given back to the server.
const DELTA_FIELDS: [&str; 6] = ["role", "content", "refusal", "tool_calls", "tool_call_id", "index"];
const CALL_FIELDS: [&str; 4] = ["id", "type", "function", "index"];

#[derive(Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Completion {
    pub(super) text: String,
    pub(super) calls: Vec<ToolCall>,
    /// The parts of its content that are neither text nor thought.
    pub(super) other_parts: Vec<Value>,
    pub(super) finish: Option<Finish>,
    /// What the server says that it has cost.
    #[serde(skip)]
    pub(super) tokens: u64,
    refusal: String,
    /// Non-standard fields to send back, such as `reasoning_content`, without which DeepSeek refuses the next request.
    extra_fields: Map<String, Value>,
}

#[derive(Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct ToolCall {
    pub(super) id: String,
    pub(super) name: String,
    index: Option<u64>,
    arguments: String,
    /// Non-standard fields to send back, such as `extra_content`, which holds a signature that Gemini requires.
    extra_fields: Map<String, Value>,
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn extra_fields<'a>(piece: &'a Value, known: &'a [&str]) -> impl Iterator<Item = (&'a String, &'a Value)> {
    let fields = piece.as_object().into_iter().flatten();
    fields.filter(|(name, value)| !value.is_null() && !known.contains(&name.as_str()))
}

/// Adds the next piece of a streamed field.
fn append(whole: &mut Value, piece: &Value) {
    match (whole, piece) {
        (Value::String(whole), Value::String(more)) => whole.push_str(more),
        (Value::Array(whole), Value::Array(more)) => whole.extend_from_slice(more),
        (Value::Object(whole), Value::Object(more)) => whole.extend(more.clone()),
        (whole, _) => *whole = piece.clone(),
    }
}

impl Completion {
    /// Takes in one delta of a stream, or a whole message, and gives the text that it adds.
    pub(super) fn add(&mut self, delta: &Value) -> Result<&str, AgentError> {
        for piece in delta["tool_calls"].as_array().into_iter().flatten() {
            self.call_for(piece)?.add(piece);
        }
        for (name, piece) in extra_fields(delta, &DELTA_FIELDS) {
            append(self.extra_fields.entry(name).or_insert(Value::Null), piece);
        }
        self.refusal.push_str(text(&delta["refusal"]));
        let known = self.text.len();
        self.add_content(&delta["content"]);
        Ok(&self.text[known..])
    }

    /// Takes the count of tokens from a chunk or a whole reply, if it has one.
    pub(super) fn read_usage(&mut self, reply: &Value) {
        self.tokens = reply["usage"]["total_tokens"].as_u64().unwrap_or(self.tokens);
    }

    fn add_content(&mut self, content: &Value) {
        match content {
            Value::Null => {}
            Value::String(text) => self.text.push_str(text),
            Value::Array(parts) => parts.iter().for_each(|part| self.add_content(part)),
            part => match text(&part["type"]) {
                "text" | "output_text" | "" if part["text"].is_string() => self.text.push_str(text(&part["text"])),
                "refusal" => self.refusal.push_str(text(&part["refusal"])),
                "thinking" | "reasoning" => {}
                _ => self.other_parts.push(part.clone()),
            },
        }
    }

    /// The call that a streamed piece belongs to, which may be a new one. Pieces of one call share an index. Some
    /// servers give every call the same index, or none, so a new id also begins a new call.
    fn call_for(&mut self, piece: &Value) -> Result<&mut ToolCall, AgentError> {
        let index = piece["index"].as_u64();
        let id = text(&piece["id"]);
        let is_whole = index.is_none() && id.is_empty() && !text(&piece["function"]["name"]).is_empty();
        let known = self.calls.iter().rposition(|call| call.index == index && (id.is_empty() || call.id == id));
        let position = match known {
            Some(position) if !is_whole => position,
            _ => self.calls.len(),
        };
        if position == MAX_CALLS {
            return Err(AgentError::public(format!("The model made more than {MAX_CALLS} tool calls at once.")));
        }
        if position == self.calls.len() {
            let id = if id.is_empty() { new_id() } else { id.into() };
            self.calls.push(ToolCall { id, index, ..ToolCall::default() });
        }
        Ok(&mut self.calls[position])
    }

    /// How the turn ends, unless there are tools to call.
    pub(super) fn outcome(&self, follows_tools: bool) -> Result<Option<Outcome>, AgentError> {
        Ok(match self.finish {
            _ if !self.refusal.is_empty() => Some(Outcome::rejected(&self.refusal)),
            Some(Finish::Filtered) => Some(Outcome::rejected("The model's content filter stopped the answer.")),
            Some(Finish::TokenLimit) if self.text.is_empty() || !self.calls.is_empty() => {
                return Err(AgentError::public("The model reached its token limit before it had an answer."));
            }
            Some(Finish::TokenLimit) => {
                Some(Outcome::completed().with_message("The answer is cut at the model's token limit."))
            }
            _ if !self.calls.is_empty() => None,
            _ if !self.text.trim().is_empty() || !self.other_parts.is_empty() => Some(Outcome::completed()),
            // The tools' work may be all that the caller wanted.
            _ if follows_tools => Some(Outcome::completed().with_message("The model called tools, and said no more.")),
            _ => return Err(AgentError::public("The model's answer is empty.")),
        })
    }

    /// This reply as the next request must repeat it.
    pub(super) fn message(&self) -> Value {
        let calls: Vec<_> = self.calls.iter().map(ToolCall::to_request).collect();
        with_fields(json!({ "role": "assistant", "content": self.text, "tool_calls": calls }), &self.extra_fields)
    }
}

impl ToolCall {
    fn add(&mut self, piece: &Value) {
        if self.name.is_empty() {
            self.name = text(&piece["function"]["name"]).into();
        }
        match &piece["function"]["arguments"] {
            whole @ Value::Object(_) => self.arguments = whole.to_string(),
            more => self.arguments.push_str(text(more)),
        }
        for (name, value) in extra_fields(piece, &CALL_FIELDS) {
            self.extra_fields.insert(name.clone(), value.clone());
        }
    }

    pub(super) fn arguments(&self) -> Result<Value, AgentError> {
        if self.arguments.trim().is_empty() {
            return Ok(json!({}));
        }
        let unreadable = |error| AgentError::public(format!("the arguments are not JSON: {error}"));
        serde_json::from_str(&self.arguments).map_err(unreadable)
    }

    fn to_request(&self) -> Value {
        // Servers parse the arguments for their templates, and refuse a request in which they are broken.
        let function = json!({ "name": self.name, "arguments": self.arguments().unwrap_or(json!({})).to_string() });
        with_fields(json!({ "id": self.id, "type": "function", "function": function }), &self.extra_fields)
    }
}

fn with_fields(mut object: Value, fields: &Map<String, Value>) -> Value {
    for (name, value) in fields {
        object[name] = value.clone();
    }
    object
}
