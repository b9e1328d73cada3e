//! An agent's answer as a tool's result.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use rmcp::model::{CallToolResult, ContentBlock, Resource, ResourceContents};
use serde_json::json;
use triwire_core::part::Content;
use triwire_core::{Error, Part, SendMessageResponse, Task, TaskState};

const FILE_NAME: &percent_encoding::AsciiSet = &NON_ALPHANUMERIC.remove(b'.').remove(b'-').remove(b'_');

pub(crate) fn of_error(error: &Error, warnings: &[String]) -> CallToolResult {
    let warnings = warnings.iter().map(|warning| warning_block(warning));
    CallToolResult::error([ContentBlock::text(error.to_string())].into_iter().chain(warnings).collect())
}

/// The answer both as content and as a structured result, since some hosts show their model only one of them.
pub(crate) fn of_response(response: &SendMessageResponse, warnings: &[String]) -> CallToolResult {
    let (parts, mut structured, note) = match (response.task(), response.message()) {
        (Some(task), _) => {
            let ids = json!({ "state": task.state().to_string(), "task_id": task.id, "context_id": task.context_id });
            (parts_of(task), ids, note(task))
        }
        (None, reply) => {
            let (parts, context_id) = reply.map_or((&[][..], ""), |reply| (&reply.parts, &reply.context_id));
            (parts.iter().collect(), json!({ "context_id": context_id }), continuation_note(context_id))
        }
    };
    let mut content: Vec<_> = parts.iter().filter(|part| !part.is_thought()).map(|part| block(part)).collect();
    let texts: Vec<_> = content.iter().filter_map(ContentBlock::as_text).map(|block| block.text.as_str()).collect();
    structured["text"] = texts.join("\n").into();
    if parts.iter().any(|part| part.is_thought()) {
        content.push(ContentBlock::text("[The agent's thoughts are left out.]"));
    }
    if !warnings.is_empty() {
        structured["warnings"] = warnings.into();
        content.extend(warnings.iter().map(|warning| warning_block(warning)));
    }
    content.push(ContentBlock::text(note));

    let has_failed = response.task().is_some_and(|task| task.state().is_unsuccessful());
    let mut result = if has_failed { CallToolResult::error(content) } else { CallToolResult::success(content) };
    result.structured_content = Some(structured);
    result
}

fn warning_block(warning: &str) -> ContentBlock {
    ContentBlock::text(format!("[Warning: {warning}]"))
}

/// The parts of its artifacts, and of its status unless that repeats them.
fn parts_of(task: &Task) -> Vec<&Part> {
    let mut parts: Vec<&Part> = task.artifacts.iter().flat_map(|artifact| &artifact.parts).collect();
    let status_parts = task.status_message().map_or(&[][..], |message| &message.parts);
    let last = parts.iter().rev().take(status_parts.len()).map(|part| &part.content);
    if !last.eq(status_parts.iter().rev().map(|part| &part.content)) {
        parts.extend(status_parts);
    }
    parts
}

fn note(task: &Task) -> String {
    match task.state() {
        TaskState::Completed => continuation_note(&task.context_id),
        state if state.is_paused() => {
            format!("[The task is {state}. To answer the agent, call this tool again with task_id {:?}.]", task.id)
        }
        state => format!("[The task is {state}.]"),
    }
}

fn continuation_note(context_id: &str) -> String {
    format!("[To go on with this conversation, pass context_id {context_id:?}.]")
}

fn block(part: &Part) -> ContentBlock {
    let name = if part.filename.is_empty() { "file" } else { &part.filename };
    let media_type = if part.media_type.is_empty() { "application/octet-stream" } else { &part.media_type };
    match &part.content {
        Some(Content::Text(text)) => ContentBlock::text(text),
        Some(Content::Data(data)) => ContentBlock::text(data.to_string()),
        Some(Content::Url(url)) => ContentBlock::resource_link(Resource::new(url, name).with_mime_type(media_type)),
        Some(Content::Raw(bytes)) => {
            let uri = format!("a2a://files/{}", utf8_percent_encode(name, FILE_NAME));
            let embedded = |contents: ResourceContents| ContentBlock::resource(contents.with_mime_type(media_type));
            match media_type.split('/').next() {
                Some("image") => ContentBlock::image(BASE64_STANDARD.encode(bytes), media_type),
                Some("audio") => ContentBlock::audio(BASE64_STANDARD.encode(bytes), media_type),
                kind => embedded(match (kind == Some("text")).then(|| str::from_utf8(bytes)) {
                    Some(Ok(text)) => ResourceContents::text(text, uri),
                    _ => ResourceContents::blob(BASE64_STANDARD.encode(bytes), uri),
                }),
            }
        }
        _ => ContentBlock::text("[A part of a kind that this version does not know.]"),
    }
}
