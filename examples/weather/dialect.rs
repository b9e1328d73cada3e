//! A fourth binding, for the small dialect that tutorials teach. Like the other three it only translates: the handler
//! behind the [`Client`] has every rule.

use axum::extract::State;
use axum::extract::rejection::JsonRejection;
use axum::http::StatusCode;
use axum::routing::post;
use axum::{Json, Router};
use serde::Deserialize;
use serde_json::Value;
use triwire::prelude::*;
use triwire::{Error, ErrorKind, ListTasksRequest, Result, Role, read_json};

pub(crate) const NAME: &str = "urn:example:tutorial-dialect";
pub(crate) const PATH: &str = "/message";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct SendParams {
    message: Content,
    task_id: Option<String>,
}

#[derive(Deserialize)]
struct Content {
    parts: Vec<Part>,
}

#[derive(Deserialize)]
struct GetParams {
    id: String,
}

pub(crate) fn router(agent: Client) -> Router {
    Router::new().route(PATH, post(answer)).with_state(agent)
}

async fn answer(State(agent): State<Client>, call: Result<Json<Value>, JsonRejection>) -> (StatusCode, Json<Value>) {
    let (id, result) = match call {
        Ok(Json(call)) => (call["id"].clone(), perform(&agent, &call).await),
        Err(rejection) => (Value::Null, Err(Error::new(ErrorKind::Parse, rejection.body_text()))),
    };
    match result {
        Ok(task) => (StatusCode::OK, Json(json!({ "jsonrpc": "2.0", "id": id, "result": { "task": write(&task) } }))),
        Err(error) => {
            let status = StatusCode::from_u16(error.kind().http_status()).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
            let error = json!({ "code": error.kind().jsonrpc_code(), "message": error.message() });
            (status, Json(json!({ "jsonrpc": "2.0", "id": id, "error": error })))
        }
    }
}

async fn perform(agent: &Client, call: &Value) -> Result<Task> {
    match call["method"].as_str() {
        Some("tasks/send") => send(agent, read_json(&call["params"])?).await,
        Some("tasks/get") => {
            let GetParams { id } = read_json(&call["params"])?;
            find(agent, &id).await?.ok_or_else(|| Error::task_not_found(&id))
        }
        _ => Err(Error::new(ErrorKind::MethodNotFound, "the methods are tasks/send and tasks/get")),
    }
}

async fn send(agent: &Client, params: SendParams) -> Result<Task> {
    let mut message = Message::user(params.message.parts);
    if let Some(key) = params.task_id.filter(|key| !key.is_empty()) {
        message = match find(agent, &key).await? {
            Some(task) if task.state().is_paused() && task.history[0].parts != message.parts => task.answer(message),
            Some(task) => return Ok(task),
            // As the message's id, the key makes one task of requests that race. As the context's, it finds that task.
            None => message.with_message_id(&key).with_context_id(&key),
        };
    }
    agent.submit(message).await?.into_task().ok_or_else(|| Error::new(ErrorKind::Internal, "the agent made no task"))
}

/// The task with this id, or the one that was made under this key.
async fn find(agent: &Client, id: &str) -> Result<Option<Task>> {
    match agent.get_task(id).await {
        Err(error) if error.kind() == ErrorKind::TaskNotFound => {
            let in_context = ListTasksRequest::new().with_context_id(id).with_include_artifacts(true);
            Ok(agent.list_tasks(in_context).await?.tasks.pop())
        }
        found => found.map(Some),
    }
}

fn write(task: &Task) -> Value {
    let status = match task.state() {
        TaskState::Submitted => "working".into(),
        state => state.to_string().to_lowercase().replace('_', "-"),
    };
    let role = |message: &Message| if message.role() == Role::User { "user" } else { "agent" };
    let messages: Vec<_> = task.history.iter().map(|each| json!({ "role": role(each), "parts": each.parts })).collect();
    json!({ "id": task.id, "status": status, "messages": messages, "artifacts": task.artifacts })
}
