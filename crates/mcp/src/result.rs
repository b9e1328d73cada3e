//! An agent's answer as a tool's result.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use rmcp::model::{CallToolResult, ContentBlock, Resource, ResourceContents};
use serde_json::json;
use triwire_core::part::Content;
use triwire_core::{Error, Part, SendMessageResponse, Task, TaskState};

const FILE_NAME: &percent_encoding::AsciiSet = &NON_ALPHANUMERIC.remove(b'.').remove(b'-').remove(b'_');

pub(crate) fn of_error(error: &Error) -> CallToolResult {
    CallToolResult::error(vec![ContentBlock::text(error.to_string())])
}

/// Some hosts show their model only the content, and others only the structured result, so each tells the whole story.
pub(crate) fn of_response(response: &SendMessageResponse) -> CallToolResult {
    let (mut content, mut structured, note) = match (response.task(), response.message()) {
        (Some(task), _) => {
            let ids = json!({ "state": task.state().to_string(), "task_id": task.id, "context_id": task.context_id });
            (of_task(task), ids, note(task))
        }
        (None, reply) => {
            let (parts, context_id) = reply.map_or((&[][..], ""), |reply| (&reply.parts, &reply.context_id));
            (parts.iter().filter_map(block).collect(), json!({ "context_id": context_id }), going_on(context_id))
        }
    };
    let texts: Vec<_> = content.iter().filter_map(ContentBlock::as_text).map(|block| block.text.as_str()).collect();
    structured["text"] = texts.join("\n").into();
    content.push(ContentBlock::text(note));

    let has_failed =
        response.task().is_some_and(|task| task.state().is_terminal() && task.state() != TaskState::Completed);
    let mut result = if has_failed { CallToolResult::error(content) } else { CallToolResult::success(content) };
    result.structured_content = Some(structured);
    result
}

fn of_task(task: &Task) -> Vec<ContentBlock> {
    let mut content = Vec::new();
    for artifact in &task.artifacts {
        // Neighbouring texts may be the chunks of one.
        for run in artifact.parts.chunk_by(|a, b| a.as_text().is_some() && b.as_text().is_some()) {
            let text: Option<String> = run.iter().map(Part::as_text).collect();
            content.extend(text.map(ContentBlock::text).or_else(|| block(&run[0])));
        }
    }
    let said: Vec<_> = task.status_message().iter().flat_map(|message| &message.parts).filter_map(block).collect();
    if !content.ends_with(&said) {
        content.extend(said);
    }
    content
}

fn note(task: &Task) -> String {
    match task.state() {
        TaskState::Completed => going_on(&task.context_id),
        state if state.is_paused() => {
            format!("[The task is {state}. To answer the agent, call this tool again with task_id {:?}.]", task.id)
        }
        state => format!("[The task is {state}.]"),
    }
}

fn going_on(context_id: &str) -> String {
    format!("[To go on with this conversation, pass context_id {context_id:?}.]")
}

fn block(part: &Part) -> Option<ContentBlock> {
    let name = if part.filename.is_empty() { "file" } else { &part.filename };
    let media_type = if part.media_type.is_empty() { "application/octet-stream" } else { &part.media_type };
    Some(match part.content.as_ref()? {
        Content::Text(text) => ContentBlock::text(text),
        Content::Data(data) => ContentBlock::text(data.to_string()),
        Content::Url(url) => ContentBlock::resource_link(Resource::new(url, name).with_mime_type(media_type)),
        Content::Raw(bytes) => {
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
        _ => return None,
    })
}
