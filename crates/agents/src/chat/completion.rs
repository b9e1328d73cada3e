//! One reply of the model, put together from its deltas.

use serde_json::{Value, json};
use triwire_core::new_id;
use triwire_server::{AgentError, Outcome};

const MOST_CALLS: usize = 64;

#[derive(Default)]
pub(super) struct Completion {
    pub(super) text: String,
    pub(super) calls: Vec<ToolCall>,
    pub(super) finish_reason: Option<String>,
    refusal: String,
}

#[derive(Default)]
pub(super) struct ToolCall {
    pub(super) id: String,
    pub(super) name: String,
    index: Option<u64>,
    arguments: String,
    /// Gemini signs a call here, and refuses the next request without the signature.
    extra_content: Option<Value>,
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

impl Completion {
    /// Takes in one `choices[0]` of the stream, and gives the text that it adds.
    pub(super) fn add<'a>(&mut self, choice: &'a Value) -> Result<&'a str, AgentError> {
        let delta = &choice["delta"];
        for piece in delta["tool_calls"].as_array().into_iter().flatten() {
            self.call_for(piece)?.add(piece);
        }
        if let Some(reason) = choice["finish_reason"].as_str().filter(|reason| !reason.is_empty()) {
            self.finish_reason = Some(reason.into());
        }
        self.refusal.push_str(text(&delta["refusal"]));
        self.text.push_str(text(&delta["content"]));
        Ok(text(&delta["content"]))
    }

    /// Pieces of one call share an index. Some servers give every call the same index, or none, so a new id also
    /// begins a new call.
    fn call_for(&mut self, piece: &Value) -> Result<&mut ToolCall, AgentError> {
        let (index, id) = (piece["index"].as_u64(), text(&piece["id"]));
        let is_whole = index.is_none() && id.is_empty() && !text(&piece["function"]["name"]).is_empty();
        let known = self.calls.iter().rposition(|call| call.index == index && (id.is_empty() || call.id == id));
        let place = known.filter(|_| !is_whole).unwrap_or(self.calls.len());
        if place == MOST_CALLS {
            return Err(AgentError::public(format!("The model made more than {MOST_CALLS} tool calls at once.")));
        }
        if place == self.calls.len() {
            let id = if id.is_empty() { new_id() } else { id.into() };
            self.calls.push(ToolCall { id, index, ..ToolCall::default() });
        }
        Ok(&mut self.calls[place])
    }

    /// How the turn ends, unless there are tools to call.
    pub(super) fn outcome(&self) -> Result<Option<Outcome>, AgentError> {
        Ok(match self.finish_reason.as_deref() {
            _ if !self.refusal.is_empty() => Some(Outcome::rejected(&self.refusal)),
            Some("content_filter") => Some(Outcome::rejected("The model's content filter stopped the answer.")),
            Some("length") if self.text.is_empty() || !self.calls.is_empty() => {
                return Err(AgentError::public("The model reached its token limit before it had an answer."));
            }
            Some("length") => Some(Outcome::completed().with_message("The answer is cut at the model's token limit.")),
            _ => self.calls.is_empty().then(Outcome::completed),
        })
    }

    /// This reply as the next request must repeat it.
    pub(super) fn message(&self) -> Value {
        let calls: Vec<_> = self.calls.iter().map(ToolCall::repeated).collect();
        json!({ "role": "assistant", "content": self.text, "tool_calls": calls })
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
        self.extra_content = piece.get("extra_content").cloned().or(self.extra_content.take());
    }

    pub(super) fn arguments(&self) -> Result<Value, AgentError> {
        if self.arguments.trim().is_empty() {
            return Ok(json!({}));
        }
        let unreadable = |error| AgentError::public(format!("the arguments are not JSON: {error}"));
        serde_json::from_str(&self.arguments).map_err(unreadable)
    }

    fn repeated(&self) -> Value {
        // Servers parse the arguments for their templates, and refuse a request in which they are broken.
        let function = json!({ "name": self.name, "arguments": self.arguments().unwrap_or(json!({})).to_string() });
        let mut call = json!({ "id": self.id, "type": "function", "function": function });
        if let Some(extra) = &self.extra_content {
            call["extra_content"] = extra.clone();
        }
        call
    }
}
