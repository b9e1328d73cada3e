//! A typed skill as a tool of its own.

use rmcp::model::{CallToolResult, ContentBlock, JsonObject, Tool};
use serde_json::{Value, json};
use triwire_core::{AgentCard, SendMessageResponse, TaskState};
use triwire_schema::{Schema, SkillType};

use crate::tool::free_name;

/// The one argument of a tool whose skill takes something else than an object.
const INPUT: &str = "input";

pub(crate) fn describe(card: &AgentCard, types: &SkillType, is_taken: impl Fn(&str) -> bool) -> Tool {
    let listed = card.skills.iter().find(|skill| skill.id == types.id()).cloned().unwrap_or_default();
    // The agent's name is cut, so that the skill's is not.
    let name = free_name(&format!("{:.20} {}", card.name, types.id()), is_taken);
    let input = object_schema(types.input()).unwrap_or_else(|| {
        // A reference would no longer start from the root.
        let inner = types.input().json();
        let inner = if inner.to_string().contains("\"$ref\"") { &json!({}) } else { inner };
        rmcp::model::object(json!({ "type": "object", "properties": { INPUT: inner }, "required": [INPUT] }))
    });
    let tool = Tool::new(name, listed.description, input).with_title(format!("{}: {}", card.name, listed.name));
    match types.output().and_then(object_schema) {
        Some(output) => tool.with_raw_output_schema(output.into()),
        None => tool,
    }
}

/// MCP wants an object's schema, and a host may fetch what one refers to.
fn object_schema(schema: &Schema) -> Option<JsonObject> {
    schema
        .json()
        .as_object()
        .filter(|keywords| keywords.get("type") == Some(&json!("object")) && schema.check_usable().is_ok())
        .cloned()
}

pub(crate) fn input(types: &SkillType, mut arguments: JsonObject) -> Value {
    if object_schema(types.input()).is_some() { arguments.into() } else { arguments.remove(INPUT).unwrap_or_default() }
}

/// Makes the result of a skill's tool what its output schema promises: the skill's own, or else an error.
pub(crate) fn shape_result(
    types: &SkillType,
    response: &SendMessageResponse,
    general_tool: &str,
    result: &mut CallToolResult,
) {
    let state = response.state().unwrap_or(TaskState::Completed);
    if let Some(task) = response.task().filter(|_| state.is_paused()) {
        result.content.pop();
        let note =
            format!("[The task is {state}. To answer, call the tool {general_tool} with task_id {:?}.]", task.id);
        result.content.push(ContentBlock::text(note));
    }
    if types.output().and_then(object_schema).is_some() {
        let output = SkillType::read_result(response)
            .ok()
            .filter(|output: &Value| output.is_object() && state == TaskState::Completed);
        result.is_error = Some(output.is_none());
        result.structured_content = output;
    }
}
