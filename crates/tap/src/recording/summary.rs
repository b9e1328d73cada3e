//! A record as one short line.

use std::fmt;

use triwire_core::part::Content;
use triwire_core::stream_response::Payload;
use triwire_core::{Message, Part, Request, Response, StreamResponse, Task, TaskStatus, json};

use super::{Ending, Record, Step};

/// Of one part's text or data.
const MAX_CHARACTERS: usize = 100;
const MAX_PARTS: usize = 4;

impl fmt::Display for Record {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "#{} ", self.exchange)?;
        match &self.step {
            Step::Call { binding, version, operation, request } => {
                write!(f, "> {operation} over {binding} {version}: {}", describe_request(request))
            }
            Step::Card { card } => write!(f, "< the card of {}", quoted(&card.name)),
            Step::Result { result } => write!(f, "< {}", describe_response(result)),
            Step::Event { event } => write!(f, "< {}", describe_event(event)),
            Step::Error { reason, message } => write!(f, "< error {reason}: {message}"),
            Step::Finding(finding) => {
                let level = if finding.is_breach() { "MUST" } else { "SHOULD" };
                write!(f, "! breaks §{} ({level}): {}, but {}", finding.section, finding.rule, finding.detail)
            }
            Step::End { ending, milliseconds } => {
                let how = match ending {
                    Ending::Complete => "done",
                    Ending::CallerLeft => "the caller left",
                    Ending::BrokeOff => "the reply broke off",
                    Ending::Unreachable => "no reply",
                };
                write!(f, "= {how} after {milliseconds} ms")
            }
            Step::Wire(wire) => wire.fmt(f),
        }
    }
}

fn describe_request(request: &Request) -> String {
    match request {
        Request::SendMessage(send) | Request::SendStreamingMessage(send) => match &send.message {
            Some(message) if message.task_id.is_empty() => describe_parts(&message.parts),
            Some(message) => format!("{} to task {}", describe_parts(&message.parts), message.task_id),
            None => "no message".into(),
        },
        other => shortened(&json!(other).to_string()),
    }
}

fn describe_response(response: &Response) -> String {
    match response {
        Response::Sent(sent) => {
            sent.task().map(describe_task).or_else(|| sent.message().map(describe_message)).unwrap_or_default()
        }
        Response::Task(task) => describe_task(task),
        Response::Tasks(page) => format!("{} tasks", page.tasks.len()),
        Response::Card(card) => format!("the extended card of {}", quoted(&card.name)),
        other => shortened(&serde_json::to_string(other).unwrap_or_default()),
    }
}

fn describe_event(event: &StreamResponse) -> String {
    match (&event.payload, event.artifact()) {
        (Some(Payload::Task(task)), _) => describe_task(task),
        (Some(Payload::Message(message)), _) => describe_message(message),
        (_, Some(artifact)) => format!("artifact {}", describe_parts(&artifact.parts)),
        _ => describe_status(event.status()),
    }
}

fn describe_task(task: &Task) -> String {
    let mut text = format!("task {} is {}", task.id, describe_status(task.status.as_ref()));
    if let Some(artifact) = task.artifacts.last() {
        text += &format!(", with the artifact {}", describe_parts(&artifact.parts));
    }
    text
}

fn describe_status(status: Option<&TaskStatus>) -> String {
    let state = status.map(TaskStatus::state).unwrap_or_default();
    match status.and_then(|status| status.message.as_ref()) {
        Some(message) => format!("{state}: {}", describe_parts(&message.parts)),
        None => state.to_string(),
    }
}

fn describe_message(message: &Message) -> String {
    format!("message {}", describe_parts(&message.parts))
}

pub(crate) fn describe_parts(parts: &[Part]) -> String {
    let describe = |part: &Part| match &part.content {
        Some(Content::Text(text)) => quoted(text),
        Some(Content::Raw(bytes)) => format!("(a file of {} bytes)", bytes.len()),
        Some(Content::Url(url)) => format!("(a file at {})", shortened(url)),
        _ => part.as_data().map_or_else(|| "(empty)".into(), |data| shortened(&data.to_string())),
    };
    let mut words: Vec<String> = parts.iter().take(MAX_PARTS).map(describe).collect();
    if parts.len() > MAX_PARTS {
        words.push(format!("and {} more parts", parts.len() - MAX_PARTS));
    }
    words.join(" ")
}

fn quoted(text: &str) -> String {
    format!("{:?}", shortened(text))
}

fn shortened(text: &str) -> String {
    match text.char_indices().nth(MAX_CHARACTERS) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.into(),
    }
}
