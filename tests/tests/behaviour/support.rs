//! Small things that several topics use.

use std::fmt::Debug;

use triwire::{
    Agent, AgentCard, Error, ErrorKind, Message, Result, Role, SendMessageConfiguration, SendMessageRequest,
    StreamResponse, Task, TaskPushNotificationConfig, TaskState, Turn,
};
use triwire_tests::Gate;

/// An agent that says `waiting`, waits at the gate whatever happens, and then gives the artifact `done`.
pub(crate) fn gated() -> (Gate, impl Agent) {
    let gate = Gate::new();
    let opened = gate.clone();
    let agent = move |turn: Turn| {
        let opened = opened.clone();
        async move {
            turn.progress("waiting").await?;
            opened.cancelled().await;
            Ok("done")
        }
    };
    (gate, agent)
}

/// The states that these events announce.
pub(crate) fn states(events: &[StreamResponse]) -> Vec<TaskState> {
    events.iter().filter_map(StreamResponse::state).collect()
}

/// The text of the demo agent's `stream N`.
pub(crate) fn counted(chunks: usize) -> String {
    (0..chunks).map(|index| format!("{index:016}")).collect()
}

/// A task's history, as who said what.
pub(crate) fn said(task: &Task) -> Vec<(Role, String)> {
    task.history.iter().map(|message| (message.role(), message.text())).collect()
}

/// Asserts that a call was refused for this field.
#[track_caller]
pub(crate) fn assert_invalid<T: Debug>(result: Result<T>, field: &str) -> Error {
    let error = result.unwrap_err();
    assert_eq!((error.kind(), error.field()), (ErrorKind::InvalidParams, Some(field)), "{error:?}");
    assert!(error.message().contains(field), "{error:?}");
    error
}

/// Asserts that a call failed in this way, with a message that holds these words.
#[track_caller]
pub(crate) fn assert_fails<T: Debug>(result: Result<T>, kind: ErrorKind, words: &str) -> Error {
    let error = result.unwrap_err();
    assert!(error.kind() == kind && error.message().contains(words), "{error:?}");
    error
}

/// A message with a webhook inside it.
pub(crate) fn with_webhook(message: impl Into<Message>, webhook: TaskPushNotificationConfig) -> SendMessageRequest {
    let configuration = SendMessageConfiguration::new().with_task_push_notification_config(webhook);
    SendMessageRequest::new(message).with_configuration(configuration)
}

/// Where a card says that each binding of 1.0 is.
pub(crate) fn addresses(card: &AgentCard) -> Vec<(&str, &str)> {
    let current = card.supported_interfaces.iter().filter(|each| each.protocol_version != "0.3");
    current.map(|each| (each.protocol_binding.as_str(), each.url.as_str())).collect()
}
