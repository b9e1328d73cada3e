//! An agent's card as a tool, and the tool's arguments as a message.

use rmcp::model::{JsonObject, Tool};
use serde::Deserialize;
use serde_json::{Value, json};
use triwire_core::{AgentCard, Error, Message, Part, Result, read_json};

/// Models take names of 64 characters, and hosts put the server's name in front of a tool's.
const LONGEST_NAME: usize = 40;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Arguments {
    message: String,
    #[serde(alias = "taskId")]
    task_id: Option<String>,
    #[serde(alias = "contextId")]
    context_id: Option<String>,
    data: Option<Value>,
    files: Option<Vec<Part>>,
}

pub(crate) fn describe(card: Option<&AgentCard>, is_taken: impl Fn(&str) -> bool) -> Tool {
    let nameless = AgentCard::new("Agent", "An A2A agent.");
    let card = card.unwrap_or(&nameless);
    let name = free_name(&card.name, is_taken);
    let mut lines = vec![format!("Sends a message to the agent {}. {}", card.name, card.description)];
    lines.extend(card.skills.iter().filter(|skill| skill.description != card.description).map(|skill| {
        let example = skill.examples.first().map(|example| format!(" Example: {example}")).unwrap_or_default();
        format!("- {}: {}{example}", skill.name, skill.description)
    }));
    Tool::new(name, lines.join("\n"), schema()).with_title(&card.name)
}

/// A name of these words that a model can use.
pub(crate) fn free_name(title: &str, is_taken: impl Fn(&str) -> bool) -> String {
    let words: Vec<_> = title.split(|each: char| !each.is_ascii_alphanumeric()).filter(|w| !w.is_empty()).collect();
    let stem = if words.is_empty() { "agent".into() } else { words.join("_").to_ascii_lowercase() };
    let mut name = format!("{stem:.LONGEST_NAME$}");
    for number in 2.. {
        if !is_taken(&name) {
            break;
        }
        name = format!("{stem:.LONGEST_NAME$}_{number}");
    }
    name
}

fn schema() -> JsonObject {
    let text = |description: &str| json!({ "type": "string", "description": description });
    let file = json!({
        "type": "object",
        "properties": {
            "raw": text("The content in base64; give this or url"),
            "url": text("Where the agent can fetch it"),
            "filename": text("Its name"),
            "mediaType": text("Its type, such as image/png"),
        },
    });
    rmcp::model::object(json!({
        "type": "object",
        "properties": {
            "message": text("What to say to the agent"),
            "task_id": text("Only to answer the agent's question: the task_id that came with it"),
            "context_id": text("To go on with a conversation: the context_id of an earlier result"),
            "data": { "type": "object", "description": "JSON to send with the message, or the answer to a form" },
            "files": { "type": "array", "items": file, "description": "Files to send with the message" },
        },
        "required": ["message"],
    }))
}

pub(crate) fn message(arguments: JsonObject) -> Result<Message> {
    let Arguments { message, task_id, context_id, data, files } = read_json(&arguments)?;
    if files.iter().flatten().any(|file| file.as_raw().is_none() && file.as_url().is_none()) {
        return Err(Error::invalid("files", "each needs raw or url"));
    }
    let parts = [Part::text(message)].into_iter().chain(data.map(Part::data)).chain(files.into_iter().flatten());
    let message = Message::user(parts.collect::<Vec<_>>());
    Ok(message.with_task_id(task_id.unwrap_or_default()).with_context_id(context_id.unwrap_or_default()))
}
