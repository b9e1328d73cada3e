//! What each operation takes and gives.

use serde_json::{Value, json};
use triwire_core::Operation;

use super::content::MESSAGE;
use super::task::{EVENT, TASK};
use super::{Form, Object, SAME, Shape, put, rename, take, text, webhook};

const WEBHOOKS: &str = "/pushNotificationConfigs";

/// The shapes of an operation's request and of its response.
pub(crate) struct Exchange {
    pub(crate) request: &'static Shape,
    pub(crate) response: &'static Shape,
}

impl Exchange {
    pub(crate) fn of(operation: Operation) -> Option<Self> {
        let (request, response) = match operation {
            Operation::SendMessage | Operation::SendStreamingMessage => (&SEND, &EVENT),
            Operation::GetTask => (&GET_TASK, &TASK),
            Operation::CancelTask => (&ONE_TASK, &TASK),
            Operation::SubscribeToTask => (&ONE_TASK, &EVENT),
            Operation::CreateTaskPushNotificationConfig => (&webhook::CREATE, &webhook::WEBHOOK),
            Operation::GetTaskPushNotificationConfig => (&webhook::ONE, &webhook::WEBHOOK),
            Operation::ListTaskPushNotificationConfigs => (&webhook::LIST, &webhook::WEBHOOKS),
            Operation::DeleteTaskPushNotificationConfig => (&webhook::ONE, &SAME),
            Operation::GetExtendedAgentCard => (&SAME, &CARD),
            _ => return None,
        };
        Some(Self { request, response })
    }
}

/// [`crate::card`] translates it, since reading one can fail.
const CARD: Shape = Shape { name: "AgentCard", ..SAME };

const CONFIGURATION: Shape = Shape {
    name: "SendMessageConfiguration",
    nested: &[("taskPushNotificationConfig", &webhook::INLINE)],
    renamed: &[["taskPushNotificationConfig", "pushNotificationConfig", "pushNotification"]],
    up: |configuration, form| {
        // Protobuf cannot tell a false or a zero from none.
        let blocking = take(configuration, "blocking").unwrap_or(json!(form == Form::Tagged));
        put(configuration, "returnImmediately", Some(blocking.as_bool().map_or(blocking, |waits| json!(!waits))));
        if form == Form::Proto && configuration.get("historyLength") == Some(&json!(0)) {
            configuration.remove("historyLength");
        }
    },
    down: |configuration, _| {
        let blocking = take(configuration, "returnImmediately").is_none();
        put(configuration, "blocking", Some(blocking));
    },
    ..SAME
};

pub(crate) const SEND: Shape = Shape {
    name: "SendMessageRequest",
    nested: &[("message", &MESSAGE), ("configuration", &CONFIGURATION)],
    up: |request, _| rename(request, "request", "message"),
    // Servers differ on whether a send that does not say waits.
    down: |request, _| {
        request.entry("configuration").or_insert(json!({ "blocking": true }));
    },
    ..SAME
};

const ONE_TASK: Shape = Shape {
    name: "NameRequest",
    up: |request, _| name_up(request, "name", "id", None),
    down: |request, form| {
        if form == Form::Proto {
            name_down(request, "name", "id", None);
        }
    },
    ..SAME
};

const GET_TASK: Shape = Shape { name: "GetTaskRequest", ..ONE_TASK };

/// Splits the resource name `tasks/TASK/pushNotificationConfigs/WEBHOOK` into the fields for its ids.
pub(super) fn name_up(object: &mut Object, name: &str, task_field: &str, webhook_field: Option<&str>) {
    let Some(Value::String(name)) = take(object, name) else { return };
    let ids = name.strip_prefix("tasks/").unwrap_or(&name);
    let (task, webhook) = ids.split_once(WEBHOOKS).unwrap_or((ids, ""));
    put(object, task_field, Some(task));
    if let Some(field) = webhook_field {
        put(object, field, webhook.strip_prefix('/'));
    }
}

pub(super) fn name_down(object: &mut Object, name: &str, task_field: &str, webhook_field: Option<&str>) {
    let webhook = webhook_field.map(|field| format!("{WEBHOOKS}/{}", text(object, field)));
    let whole = format!("tasks/{}{}", text(object, task_field), webhook.unwrap_or_default());
    object.retain(|field, _| field != task_field && Some(field.as_str()) != webhook_field);
    put(object, name, Some(whole));
}
