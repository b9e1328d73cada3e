//! The stored turns of a context, as the messages of a chat.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};
use triwire_core::{Artifact, Message, Part, Task, TaskState};
use triwire_server::{AgentError, Turn};

use super::answer::ANSWER;
use super::{approval, tool};
use crate::text;

const MAX_EARLIER_TASKS: usize = 64;
/// A tool's result that is no longer than this is not worth cutting.
const SHORT_RESULT_BYTES: usize = 512;

fn chat_message(role: &str, content: impl AsRef<str>) -> Value {
    json!({ "role": role, "content": content.as_ref() })
}

/// What the model is shown.
pub(super) struct Conversation {
    system: Option<Value>,
    /// Pairs of a message and its answer, oldest first.
    earlier: Vec<Value>,
    /// The task up to this turn's message.
    task: Vec<Value>,
    /// This turn's tool calls and their results.
    pub(super) steps: Vec<Value>,
}

impl Conversation {
    /// The newest earlier tasks that fit the budget, as text, and then the whole of this task.
    pub(super) async fn load(turn: &Turn, system: Option<&str>, mut budget: usize) -> Result<Self, AgentError> {
        let mut read = 0;
        let is_enough = |task: &Task| {
            read += answered(task).map(|(message, answer)| message.len() + answer.len()).sum::<usize>();
            read > budget
        };
        let tasks = turn.earlier_tasks_until(if budget == 0 { 0 } else { MAX_EARLIER_TASKS }, is_enough).await?;
        let mut earlier = Vec::new();
        for (message, answer) in tasks.iter().flat_map(answered).rev() {
            let Some(left) = budget.checked_sub(message.len() + answer.len()) else { break };
            budget = left;
            earlier.extend([chat_message("assistant", answer), chat_message("user", message)]);
        }
        earlier.reverse();

        let mut task = Vec::new();
        for (number, message, answer) in exchanges(turn.task()) {
            task.push(with_images(&turn.export_files(message.clone()).await?));
            // What an earlier run said in this turn comes from its steps.
            if number == text::turn_number(turn) {
                break;
            }
            match turn.restore::<Vec<Value>>(&steps_key(number))? {
                Some(steps) => task.extend(steps),
                None => task.extend((!answer.is_empty()).then(|| chat_message("assistant", answer))),
            }
        }
        Ok(Self { system: system.map(|text| chat_message("system", text)), earlier, task, steps: Vec::new() })
    }

    pub(super) fn messages(&self) -> Value {
        self.system.iter().chain(&self.earlier).chain(&self.task).chain(&self.steps).cloned().collect()
    }

    pub(super) fn has_images(&self) -> bool {
        self.task.iter().any(|message| message["content"].is_array())
    }

    /// Drops the older half of the earlier tasks or, when none is left, halves the tools' results. Says which it did.
    pub(super) fn shorten(&mut self) -> Option<&'static str> {
        if !self.earlier.is_empty() {
            let pairs = self.earlier.len() / 2;
            self.earlier.drain(..pairs.div_ceil(2) * 2);
            return Some("less history");
        }
        let results = self.task.iter_mut().chain(&mut self.steps).filter(|message| message["role"] == "tool");
        let texts = results.filter_map(|result| match &mut result["content"] {
            Value::String(text) => Some(text),
            _ => None,
        });
        let texts: Vec<_> = texts.collect();
        let longest = texts.iter().map(|text| text.len()).max().filter(|bytes| *bytes > SHORT_RESULT_BYTES)?;
        for text in texts {
            tool::cut(text, longest / 2);
        }
        Some("shorter results of tools")
    }

    /// Keeps the tool calls that led to a question, so that the model need not repeat them once it has the answer.
    pub(super) async fn save_steps(mut self, question: &str, turn: &Turn) -> Result<(), AgentError> {
        if self.steps.is_empty() {
            return Ok(());
        }
        self.steps.push(chat_message("assistant", question));
        turn.checkpoint(&steps_key(text::turn_number(turn)), &self.steps).await
    }
}

fn steps_key(turn: usize) -> String {
    format!("triwire/chat/{turn}")
}

/// The exchanges as text. Many chat templates require the roles to alternate, so a message that got no answer is left out.
fn answered(task: &Task) -> impl DoubleEndedIterator<Item = (String, String)> {
    let answered = exchanges(task).into_iter().filter(|(.., answer)| !answer.is_empty());
    answered.map(|(_, message, answer)| (text::of_parts(&message.parts), answer))
}

/// Each message of the caller's that began a turn, with that turn's number and what the model said and asked in reply.
fn exchanges(task: &Task) -> Vec<(usize, &Message, String)> {
    let mut turns: Vec<(usize, &Message, Option<&Message>)> = Vec::new();
    for (number, pair) in task.history.chunks(2).enumerate() {
        match turns.last_mut() {
            Some((_, _, last_word)) if last_word.is_some_and(approval::is_request) => *last_word = pair.get(1),
            _ => turns.push((number, &pair[0], pair.get(1))),
        }
    }
    let ended_at = turns.last().filter(|_| task.state().is_terminal()).map(|(number, ..)| *number);
    let exchange = |(number, message, last_word): (usize, _, Option<&Message>)| {
        let ended_task = ended_at == Some(number);
        let name = text::artifact_name(ANSWER, number);
        let answer = task.artifacts.iter().find(|artifact| artifact.artifact_id == name).map(Artifact::text);
        // An answer that a content filter stopped is left out, or the filter would stop every later request too.
        let answer = if ended_task && task.state() == TaskState::Rejected { None } else { answer };
        // The message that ends a task is the server's and not the model's, so it is left out.
        let question = last_word.filter(|word| !ended_task && !approval::is_request(word)).map(Message::text);
        (number, message, answer.into_iter().chain(question).collect::<Vec<_>>().join("\n\n"))
    };
    turns.into_iter().map(exchange).collect()
}

fn with_images(message: &Message) -> Value {
    if message.parts.iter().all(|part| image_url(part).is_none()) {
        return chat_message("user", text::of_parts(&message.parts));
    }
    let piece = |part| match image_url(part) {
        Some(url) => json!({ "type": "image_url", "image_url": { "url": url } }),
        None => json!({ "type": "text", "text": text::of_parts([part]) }),
    };
    json!({ "role": "user", "content": message.parts.iter().map(piece).collect::<Vec<_>>() })
}

/// A `data:` URL for an image that came as bytes. Links are not passed on, or the model's server would fetch whatever a
/// caller names. Nor is SVG, which servers do not decode and the model can read as text.
fn image_url(part: &Part) -> Option<String> {
    let media_type = part.media_type.split(';').next()?.trim().to_ascii_lowercase();
    if !media_type.starts_with("image/") || media_type == "image/svg+xml" {
        return None;
    }
    let bytes = part.as_raw()?;
    Some(format!("data:{media_type};base64,{}", BASE64_STANDARD.encode(bytes)))
}
