//! Tasks and their events.

use serde_json::{Value, json};
use triwire_core::TaskState;

use super::content::{ARTIFACT, MESSAGE};
use super::{Form, Object, SAME, Shape, long_name, put, short_name, text};

const STATE: &str = "TASK_STATE_";

const STATUS: Shape = Shape {
    name: "TaskStatus",
    nested: &[("message", &MESSAGE)],
    up: |status, _| {
        super::rename(status, "update", "message");
        long_name(status, "state", STATE);
        match text(status, "state") {
            "TASK_STATE_CANCELLED" => status["state"] = json!("TASK_STATE_CANCELED"),
            "TASK_STATE_UNKNOWN" => status["state"] = json!("TASK_STATE_UNSPECIFIED"),
            _ => {}
        }
    },
    down: |status, form| match (text(status, "state"), form) {
        ("TASK_STATE_CANCELED", Form::Proto) => status["state"] = json!("TASK_STATE_CANCELLED"),
        (_, Form::Proto) => {}
        ("TASK_STATE_UNSPECIFIED" | "", Form::Tagged) => status["state"] = json!("unknown"),
        (_, Form::Tagged) => short_name(status, "state", STATE),
    },
    ..SAME
};

pub(crate) const TASK: Shape = Shape {
    name: "Task",
    kind: Some("task"),
    nested: &[("status", &STATUS), ("artifacts", &ARTIFACT), ("history", &MESSAGE)],
    down: |task, _| {
        task.entry("contextId").or_insert(json!(""));
    },
    ..SAME
};

const STATUS_UPDATE: Shape = Shape {
    name: "TaskStatusUpdateEvent",
    kind: Some("status-update"),
    nested: &[("status", &STATUS)],
    down: |update, form| {
        let state = update.get("status").map(|status| json!({ "state": status["state"] })).unwrap_or_default();
        let state = STATUS.read(state, form)["state"].as_str().and_then(TaskState::from_str_name);
        put(update, "final", Some(state.is_some_and(TaskState::is_settled)));
    },
    ..SAME
};

const ARTIFACT_UPDATE: Shape = Shape {
    name: "TaskArtifactUpdateEvent",
    kind: Some("artifact-update"),
    nested: &[("artifact", &ARTIFACT)],
    ..SAME
};

const PAYLOADS: [(&str, &Shape); 4] =
    [("task", &TASK), ("message", &MESSAGE), ("statusUpdate", &STATUS_UPDATE), ("artifactUpdate", &ARTIFACT_UPDATE)];

/// An event, or the reply to a send. The tagged form has no wrapping around the payload.
pub(crate) const EVENT: Shape = Shape {
    name: "StreamResponse",
    nested: &PAYLOADS,
    up: |event, _| {
        super::rename(event, "msg", "message");
        if let Some(payload) = bare_payload(event) {
            let bare = std::mem::take(event);
            put(event, payload, Some(bare));
        }
    },
    down: |event, form| {
        if let (Form::Tagged, Some(Value::Object(payload))) = (form, event.values_mut().next()) {
            *event = std::mem::take(payload);
        }
    },
    ..SAME
};

/// Which payload this is, if it has no wrapping. Some writers leave the tag out, and then the fields tell.
fn bare_payload(event: &Object) -> Option<&'static str> {
    let has = |field| event.contains_key(field);
    match text(event, "kind") {
        "" if has("artifact") => Some("artifactUpdate"),
        "" if has("status") => Some(if has("taskId") { "statusUpdate" } else { "task" }),
        "" => has("messageId").then_some("message"),
        kind => PAYLOADS.iter().find(|(_, shape)| shape.kind == Some(kind)).map(|(payload, _)| *payload),
    }
}
