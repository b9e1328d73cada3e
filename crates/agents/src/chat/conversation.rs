//! The stored turns of a context, as the messages of a chat.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};
use triwire_core::{Artifact, Message, Part, Task};
use triwire_server::{AgentError, Turn};

use super::ANSWER;
use crate::text;

const MOST_EARLIER_TASKS: usize = 64;

pub(super) fn said(role: &str, content: impl AsRef<str>) -> Value {
    json!({ "role": role, "content": content.as_ref() })
}

/// The newest earlier tasks that fit the budget, as text, and then the whole of this task.
pub(super) async fn so_far(turn: &Turn, mut budget: usize) -> Result<Vec<Value>, AgentError> {
    let earlier = if budget == 0 { Vec::new() } else { turn.earlier_tasks(MOST_EARLIER_TASKS).await? };
    let mut messages = Vec::new();
    // Many chat templates insist that the roles alternate, so a message that got no answer is left out.
    let newest_first = earlier.iter().flat_map(exchanges).filter(|(_, answer)| !answer.is_empty()).rev();
    for (message, answer) in newest_first {
        let message = text::of_parts(&message.parts);
        let Some(left) = budget.checked_sub(message.len() + answer.len()) else { break };
        budget = left;
        messages.extend([said("assistant", answer), said("user", message)]);
    }
    messages.reverse();

    for (number, (message, answer)) in exchanges(turn.task()).into_iter().enumerate() {
        messages.push(with_images(message));
        match turn.restore::<Vec<Value>>(&steps_key(number))? {
            Some(steps) => messages.extend(steps),
            None => messages.extend((!answer.is_empty()).then(|| said("assistant", answer))),
        }
    }
    Ok(messages)
}

/// Keeps the tool calls that led to a question, so that the model need not repeat them once it has the answer.
pub(super) async fn keep(turn: &Turn, steps: &[Value]) -> Result<(), AgentError> {
    if steps.len() > 1 { turn.checkpoint(&steps_key(text::turn_number(turn)), steps).await } else { Ok(()) }
}

fn steps_key(turn: usize) -> String {
    format!("triwire/chat/{turn}")
}

/// Each message of the caller's, with what the model said and asked in reply.
fn exchanges(task: &Task) -> Vec<(&Message, String)> {
    let turns = task.history.chunks(2);
    let ended_at = task.state().is_terminal().then(|| turns.len().saturating_sub(1));
    let exchange = |(number, turn): (usize, &'_ [Message])| {
        let name = text::artifact_name(ANSWER, number);
        let answer = task.artifacts.iter().find(|artifact| artifact.artifact_id == name).map(Artifact::text);
        // What ends a task is the server's remark, not the model's.
        let question = turn.get(1).filter(|_| ended_at != Some(number)).map(Message::text);
        (&task.history[number * 2], answer.into_iter().chain(question).collect::<Vec<_>>().join("\n\n"))
    };
    turns.enumerate().map(exchange).collect()
}

fn with_images(message: &Message) -> Value {
    if message.parts.iter().all(|part| image_url(part).is_none()) {
        return said("user", text::of_parts(&message.parts));
    }
    let piece = |part| match image_url(part) {
        Some(url) => json!({ "type": "image_url", "image_url": { "url": url } }),
        None => json!({ "type": "text", "text": text::of_parts([part]) }),
    };
    json!({ "role": "user", "content": message.parts.iter().map(piece).collect::<Vec<_>>() })
}

/// Only an image that came as bytes: a link would have the model's server fetch whatever a caller names.
fn image_url(part: &Part) -> Option<String> {
    let bytes = part.as_raw().filter(|_| part.media_type.starts_with("image/"))?;
    Some(format!("data:{};base64,{}", part.media_type, BASE64_STANDARD.encode(bytes)))
}
