//! Writing the request for one round, and rewriting it until the server takes it.

use serde_json::{Value, json};
use triwire_server::{AgentError, Turn};

use super::answer::Answer;
use super::completion::Completion;
use super::conversation::Conversation;
use super::refusal::{Cause, Refusal};
use super::workaround::{STREAM_OPTIONS, Workaround};
use super::{ASK_USER, Chat, Tool, tool};

const TOO_LONG: &str = "The conversation is too long for the model";

impl Chat {
    /// Asks for one completion, and changes the request for as long as the server's replies suggest how.
    pub(super) async fn complete(
        &self,
        conversation: &mut Conversation,
        rounds_left: usize,
        turn: &Turn,
        answer: &mut Answer,
    ) -> Result<Completion, AgentError> {
        let mut workarounds = self.learned.all();
        let mut untested: Vec<(Workaround, Option<Refusal>)> = Vec::new();
        loop {
            let mut request = self.request(conversation, rounds_left);
            if turn.counts_tokens() && request.get(STREAM_OPTIONS).is_none() {
                request[STREAM_OPTIONS] = json!({ "include_usage": true });
            }
            for workaround in &workarounds {
                workaround.apply(&mut request);
            }
            let reply = self.model.complete(&request, turn, answer).await?;
            turn.count_tokens(reply.as_ref().map_or(0, |completion| completion.tokens)).await?;
            let (next, cause) = match reply {
                Ok(completion) if self.ignores_tool_choice(&completion, &request) => (Workaround::NoToolChoice, None),
                Ok(completion) => {
                    for (workaround, cause) in untested {
                        self.learned.keep(workaround, cause.as_ref());
                    }
                    return Ok(completion);
                }
                Err(refusal) => {
                    if refusal.cause() == Cause::TooLong
                        && let Some(change) = conversation.shorten()
                    {
                        turn.progress(format!("{TOO_LONG}; trying again with {change}")).await?;
                        continue;
                    }
                    match Workaround::suggested_by(&refusal, &request).filter(|next| !workarounds.contains(next)) {
                        Some(next) => (next, Some(refusal)),
                        None => return Err(give_up(&refusal, conversation, &request)),
                    }
                }
            };
            workarounds.insert(next.clone());
            untested.push((next, cause));
        }
    }

    /// Whether the model called a tool although that was forbidden. `ask_user` does not count: it needs no further
    /// round.
    fn ignores_tool_choice(&self, completion: &Completion, request: &Value) -> bool {
        request["tool_choice"] == "none" && completion.calls.iter().any(|call| !self.may_ask || call.name != ASK_USER)
    }

    fn request(&self, conversation: &Conversation, rounds_left: usize) -> Value {
        let mut request = Value::from(self.settings.clone());
        request["messages"] = conversation.messages();
        request["stream"] = true.into();
        let tools: Vec<_> = self.tools.iter().map(Tool::declaration).chain(self.may_ask.then(ask_user)).collect();
        if !tools.is_empty() {
            request["tools"] = tools.into();
            if rounds_left == 0 {
                request["tool_choice"] = "none".into();
            }
        }
        request
    }
}

/// Logs a refusal that nothing mends, and tells the caller what was refused.
fn give_up(refusal: &Refusal, conversation: &Conversation, request: &Value) -> AgentError {
    let what = match refusal.cause() {
        Cause::TooLong => TOO_LONG.into(),
        Cause::Invalid if request.get("tools").is_some() && refusal.is_about_tools() => {
            format!("{}: it does not take this agent's tools", refusal.summary())
        }
        Cause::Invalid if conversation.has_images() && (refusal.says("image") || refusal.says("multimodal")) => {
            format!("{}: it does not take the image", refusal.summary())
        }
        _ => refusal.summary(),
    };
    refusal.log(&what);
    AgentError::public(format!("{what}."))
}

fn ask_user() -> Value {
    let description = "Asks the user a question and waits for the answer. Use it when the request is ambiguous, or \
                       lacks something that only the user knows.";
    let parameters =
        json!({ "type": "object", "properties": { "question": { "type": "string" } }, "required": ["question"] });
    tool::declaration(ASK_USER, description, &parameters)
}
