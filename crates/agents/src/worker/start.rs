//! What a worker is told of a turn.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::json;
use triwire_core::{Caller, Role, SendMessageRequest, Task, TaskState, TaskStatus, Value};
use triwire_schema::SkillType;
use triwire_server::{AgentError, Turn};
use triwire_trace::TraceContext;

/// The checkpoint with the length that the history had when the task last paused for access.
const PAUSED_FOR_ACCESS: &str = "worker/pausedForAccess";

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Start<'a> {
    task_id: &'a str,
    context_id: &'a str,
    request: SendMessageRequest,
    /// None in a task's first turn, as executors expect.
    task: Option<Task>,
    referenced_tasks: Vec<Task>,
    is_resumed: bool,
    caller: Option<&'a Caller>,
    tenant: &'a str,
    extensions: Vec<&'a str>,
    headers: BTreeMap<String, String>,
    skill: Option<&'a str>,
    input: Value,
    /// The request and the tasks again, as protocol 0.3 writes them.
    v03: Option<Value>,
}

impl<'a> Start<'a> {
    pub(super) async fn of_turn(turn: &'a Turn, call: Option<(&'a SkillType, Value)>) -> Result<Self, AgentError> {
        let mut start = Self::new(turn);
        start.request.message = Some(turn.export_files(turn.message().clone()).await?);
        start.referenced_tasks = turn.referenced_tasks().await?;
        if !turn.is_first() {
            start.task = Some(as_it_paused(turn)?);
        }
        if let Some((skill, input)) = call {
            start.skill = Some(skill.id());
            start.input = input;
        }
        Ok(start)
    }

    pub(super) fn of_clean_up(turn: &'a Turn) -> Self {
        let mut start = Self::new(turn);
        start.request.message = Some(turn.message().clone());
        start.task = Some(turn.task().clone());
        start
    }

    fn new(turn: &'a Turn) -> Self {
        let mut request = SendMessageRequest::default().with_tenant(turn.tenant());
        request.configuration = turn.configuration().cloned();
        request.metadata = turn.metadata().cloned();
        Self {
            task_id: &turn.task().id,
            context_id: &turn.task().context_id,
            request,
            task: None,
            referenced_tasks: Vec::new(),
            is_resumed: turn.is_resumed(),
            caller: turn.caller(),
            tenant: turn.tenant(),
            extensions: turn.extensions().collect(),
            headers: headers(turn),
            skill: None,
            input: Value::Null,
            v03: None,
        }
    }

    /// The same, for a worker whose SDK may be of protocol 0.3.
    pub(super) fn for_sdk(mut self, is_v03: bool) -> Self {
        self.v03 = is_v03.then(|| {
            json!({
                "request": triwire_v03::write_send(&self.request),
                "task": self.task.as_ref().map(triwire_v03::write_task),
                "referencedTasks": self.referenced_tasks.iter().map(triwire_v03::write_task).collect::<Vec<_>>(),
            })
        });
        self
    }
}

/// The request's headers, with the turn's own span as the parent of the worker's.
fn headers(turn: &Turn) -> BTreeMap<String, String> {
    let mut parameters = turn.parameters().clone();
    if let Some(trace) = TraceContext::current() {
        trace.write(&mut parameters);
    }
    let all = parameters.headers().iter();
    all.map(|(name, value)| (name.to_string(), String::from_utf8_lossy(value.as_bytes()).into_owned())).collect()
}

/// Our task works again once its answer is stored. An executor tells an answer by a task that is still paused.
fn as_it_paused(turn: &Turn) -> Result<Task, AgentError> {
    let mut task = turn.task().clone();
    let question = task.history.iter().rposition(|message| message.role() == Role::Agent);
    let was_for_access = question.is_some() && turn.restore(PAUSED_FOR_ACCESS)? == question;
    let mut status = TaskStatus::default();
    status.set_state(if was_for_access { TaskState::AuthRequired } else { TaskState::InputRequired });
    status.message = question.map(|index| task.history[index].clone());
    task.status = Some(status);
    Ok(task)
}

pub(super) async fn remember_pause_for_access(turn: &Turn) -> Result<(), AgentError> {
    turn.checkpoint(PAUSED_FOR_ACCESS, &turn.task().history.len()).await
}
