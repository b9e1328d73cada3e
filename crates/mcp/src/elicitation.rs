//! A form as MCP's elicitation, by which a host asks its user.

use rmcp::RoleServer;
use rmcp::model::{
    ElicitRequest, ElicitRequestParams, ElicitResult, ElicitationAction, InputRequest, InputRequiredResult,
    ProtocolVersion,
};
use rmcp::service::RequestContext;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use triwire_core::{Message, Task};
use triwire_schema::{AnsweredBy, Field, FieldKind, Form};

/// The key of the one request in a result that asks.
pub(crate) const KEY: &str = "form";

/// A task's question with a form. Between two requests, a host of 2026 or later keeps it as their state.
#[derive(Deserialize, Serialize)]
pub(crate) struct Question {
    pub(crate) task_id: String,
    context_id: String,
    message: Message,
}

/// How a host asks its user, if it can.
pub(crate) enum Asking {
    /// It takes a request of ours while the call is open.
    ByRequest,
    /// The call ends with the question, and is made again with the answer.
    ByResult,
}

impl Asking {
    pub(crate) fn of(context: &RequestContext<RoleServer>) -> Option<Self> {
        context.client_capabilities()?.elicitation.filter(|elicitation| elicitation.supports_form())?;
        let is_stateless = context.protocol_version().is_some_and(|version| version >= ProtocolVersion::V_2026_07_28);
        Some(if is_stateless { Self::ByResult } else { Self::ByRequest })
    }
}

impl Question {
    pub(crate) fn of(task: &Task) -> Option<Self> {
        let _form = Form::of_task(task)?;
        Some(Self {
            task_id: task.id.clone(),
            context_id: task.context_id.clone(),
            message: task.status_message()?.clone(),
        })
    }

    pub(crate) fn request(&self) -> Option<ElicitRequestParams> {
        let form = Form::of(&self.message)?;
        let fields = form.schema().fields();
        let properties: Map<String, Value> = fields.iter().map(|field| (field.name(), property(field))).collect();
        let required: Vec<String> = fields.iter().filter(|field| field.is_required).map(Field::name).collect();
        let schema = json!({ "type": "object", "properties": properties, "required": required });

        let mut lines = vec![Form::explanation(&self.message)];
        let data = self.message.parts.iter().filter(|part| !Form::is_own_part(part)).filter_map(|part| part.as_data());
        lines.extend(data.map(Value::to_string));
        lines.extend(form.asked_by().map(|name| format!("(Said to be asked by {name}.)")));
        serde_json::from_value(json!({ "mode": "form", "message": lines.join("\n"), "requestedSchema": schema })).ok()
    }

    pub(crate) fn as_result(&self, request: ElicitRequestParams) -> InputRequiredResult {
        let requests = [(KEY.into(), InputRequest::Elicitation(ElicitRequest::new(request)))];
        InputRequiredResult::new(Some(requests.into()), Some(json!(self).to_string()))
    }

    /// The message with what the user filled in. `None` if they declined.
    pub(crate) fn answer(&self, filled: ElicitResult) -> Option<Message> {
        let form = Form::of(&self.message).filter(|_| filled.action == ElicitationAction::Accept)?;
        let content = filled.content.unwrap_or_default();
        let value = |field: &Field| match content.get(field.name()).filter(|value| !value.is_null())? {
            // Text that cannot be read goes as it is, and the agent says what it wants.
            Value::String(text) => Some(field.parse(text).unwrap_or_else(|_| text.as_str().into())),
            other => Some(other.clone()),
        };
        let data = Field::assemble(form.schema().fields().iter().map(|field| (field, value(field))));
        let message = Message::user(form.answer(data, AnsweredBy::Person));
        Some(message.with_task_id(&self.task_id).with_context_id(&self.context_id))
    }
}

/// Elicitation has only flat fields of plain types, so any other is typed as JSON.
fn property(field: &Field) -> Value {
    let written = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let mut property = match &field.kind {
        FieldKind::Integer => json!({ "type": "integer" }),
        FieldKind::Number => json!({ "type": "number" }),
        FieldKind::Boolean => json!({ "type": "boolean" }),
        FieldKind::Choice(choices) => {
            json!({ "type": "string", "enum": choices.iter().map(written).collect::<Vec<_>>() })
        }
        _ => json!({ "type": "string" }),
    };
    property["title"] = field.to_string().into();
    if !field.description.is_empty() {
        property["description"] = field.description.as_str().into();
    }
    property
}
