//! Changes to a request for a server that does not take it as it is.
//!
//! A refusal suggests a workaround, and the request is tried again with it. One that helped is kept for every later
//! request. None takes away the operator's tools for good, or anything that the caller sent.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use serde_json::{Map, Value};

use super::ASK_USER;
use super::refusal::{Cause, Refusal};

const REASONING: &str = "reasoning_content";
pub(super) const STREAM_OPTIONS: &str = "stream_options";

/// One change to a request. Several are applied in the order of these variants.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Workaround {
    /// For a server that takes no tools, or not one more.
    NoAskUser,
    /// Forbids calls by offering no tools, for a server that ignores or refuses `tool_choice`.
    NoToolChoice,
    /// DeepSeek wants reasoning in every message of the model's, and we store none for earlier turns.
    BlankReasoning,
    /// For a server that streams a field of its own, and does not take it back.
    NoField(String),
    /// For a server that refuses to be asked for its count of tokens.
    NoStreamOptions,
}

impl Workaround {
    /// The first workaround that addresses this refusal and would change the request.
    pub(super) fn suggested_by(refusal: &Refusal, request: &Value) -> Option<Self> {
        if refusal.cause() != Cause::Invalid {
            return None;
        }
        let mut candidates = Vec::new();
        if refusal.names(REASONING) && (refusal.says("passed back") || refusal.says("is missing")) {
            candidates.push(Self::BlankReasoning);
        } else {
            let named = messages(request).flat_map(extra_fields).filter(|field| refusal.names(field));
            candidates.extend(named.cloned().map(Self::NoField));
        }
        if refusal.names(STREAM_OPTIONS) {
            candidates.push(Self::NoStreamOptions);
        }
        if refusal.names("tool_choice") {
            candidates.push(Self::NoToolChoice);
        }
        // If the request holds a tool's result, the server does take tools, and dropping `ask_user` would not help.
        if refusal.is_about_tools() && messages(request).all(|message| message["role"] != "tool") {
            candidates.push(Self::NoAskUser);
        }
        candidates.into_iter().find(|candidate| candidate.changes(request))
    }

    fn changes(&self, request: &Value) -> bool {
        let mut changed = request.clone();
        self.apply(&mut changed);
        changed != *request
    }

    pub(super) fn apply(&self, request: &mut Value) {
        match self {
            Self::NoAskUser => {
                let Some(tools) = request.get_mut("tools").and_then(Value::as_array_mut) else { return };
                tools.retain(|tool| tool["function"]["name"] != ASK_USER);
                if tools.is_empty() {
                    remove_tools(request);
                }
            }
            Self::NoToolChoice if request["tool_choice"] == "none" => remove_tools(request),
            Self::NoToolChoice => {}
            Self::NoStreamOptions => {
                request.as_object_mut().map(|fields| fields.remove(STREAM_OPTIONS));
            }
            Self::BlankReasoning => {
                for reply in replies(request) {
                    reply.entry(REASONING).or_insert(" ".into());
                }
            }
            Self::NoField(field) => {
                for reply in replies(request) {
                    reply.remove(field);
                    let calls = reply.get_mut("tool_calls").and_then(Value::as_array_mut).into_iter().flatten();
                    for call in calls.filter_map(Value::as_object_mut) {
                        call.remove(field);
                    }
                }
            }
        }
    }

    fn warning(&self) -> String {
        match self {
            Self::NoAskUser => format!("Going on without the tool {ASK_USER}, which the model's server refused"),
            Self::NoToolChoice => "Offering no tools in the last round, since tool_choice is not obeyed".into(),
            Self::NoStreamOptions => format!("Not sending {STREAM_OPTIONS}, so tokens may go uncounted"),
            Self::BlankReasoning => format!("Sending a blank {REASONING} where the model's server misses one"),
            Self::NoField(field) => {
                format!("Not sending the field {field:?} back, since the model's server refused it")
            }
        }
    }
}

/// The workarounds that have helped with one server.
#[derive(Clone, Debug, Default)]
pub(super) struct LearnedWorkarounds(Arc<Mutex<BTreeSet<Workaround>>>);

impl LearnedWorkarounds {
    pub(super) fn all(&self) -> BTreeSet<Workaround> {
        self.lock().clone()
    }

    /// Keeps a workaround, and warns of it the first time.
    pub(super) fn keep(&self, workaround: Workaround, cause: Option<&Refusal>) {
        let warning = workaround.warning();
        if self.lock().insert(workaround) {
            match cause {
                Some(refusal) => refusal.log(&warning),
                None => tracing::warn!("{warning}"),
            }
        }
    }

    fn lock(&self) -> MutexGuard<'_, BTreeSet<Workaround>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn messages(request: &Value) -> impl Iterator<Item = &Value> {
    request["messages"].as_array().into_iter().flatten()
}

/// The fields of a message, and of its tool calls, that only some servers know.
fn extra_fields(message: &Value) -> impl Iterator<Item = &String> {
    const STANDARD: [&str; 7] = ["role", "content", "tool_calls", "tool_call_id", "id", "type", "function"];
    let calls = message["tool_calls"].as_array().into_iter().flatten();
    let fields = calls.chain([message]).filter_map(Value::as_object).flat_map(Map::keys);
    fields.filter(|field| !STANDARD.contains(&field.as_str()))
}

fn replies(request: &mut Value) -> impl Iterator<Item = &mut Map<String, Value>> {
    let messages = request["messages"].as_array_mut().into_iter().flatten();
    messages.filter(|message| message["role"] == "assistant").filter_map(Value::as_object_mut)
}

/// Servers refuse a setting about tools in a request that has none.
fn remove_tools(request: &mut Value) {
    if let Some(fields) = request.as_object_mut() {
        fields.retain(|name, _| !matches!(name.as_str(), "tools" | "tool_choice" | "parallel_tool_calls"));
    }
}
