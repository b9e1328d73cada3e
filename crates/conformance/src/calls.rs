//! The checks of calls that should work.

use serde_json::json;
use triwire_core::{
    Binding, ErrorKind, GetTaskRequest, ListTasksRequest, ListTasksResponse, Request, Result, Role,
    SendMessageResponse, Task, TaskState,
};

use crate::probe::Probe;
use crate::report::{CheckResult, NotPassed, require};
use crate::{Check, Finding};

/// Sends the first message, and says whether the agent is there to check any further.
pub(crate) async fn send(probe: &mut Probe) -> Result<bool> {
    let response: SendMessageResponse = match probe.call(Request::SendMessage(probe.message().into())).await {
        Ok(response) => response,
        Err(error) if matches!(error.kind(), ErrorKind::Unauthenticated | ErrorKind::Forbidden) => return Err(error),
        Err(error) => {
            let answers = !matches!(error.kind(), ErrorKind::Unreachable | ErrorKind::Timeout);
            probe.record(Check::Send, Err(error.into()));
            return Ok(answers);
        }
    };
    probe.record(Check::Send, is_complete(&response));
    probe.task = response.into_task().filter(|task| !task.id.is_empty());
    if let Some(task) = &probe.task
        && !task.state().is_terminal()
    {
        probe.unfinished.push(task.id.clone());
    }
    let waited = probe.task().and_then(|task| require(task.state().is_settled(), format!("it is {}", task.state())));
    probe.record(Check::Blocking, waited);
    if probe.binding != Binding::Grpc {
        probe.record(Check::ReplyJson, crate::json::check(&probe.json()));
    }
    if probe.binding == Binding::JsonRpc {
        probe.record(Check::Envelope, crate::json::envelope(&probe.json(), &json!(1)));
    }
    Ok(true)
}

pub(crate) fn is_complete(response: &SendMessageResponse) -> CheckResult {
    if let Some(task) = response.task() {
        require(!task.id.is_empty() && task.state() != TaskState::Unspecified, "the task lacks an id or a state")?;
        let is_complete = task.artifacts.iter().all(|each| !each.artifact_id.is_empty() && !each.parts.is_empty());
        return require(is_complete, "an artifact lacks an id or parts");
    }
    let message = response.message().ok_or_else(|| NotPassed::Failed("the reply has no task and no message".into()))?;
    let is_complete = !message.message_id.is_empty() && !message.parts.is_empty() && message.role() == Role::Agent;
    require(is_complete, "the message lacks an id, parts or the agent's role")
}

pub(crate) async fn check(probe: &mut Probe) {
    probe.check(Check::GetTask, get).await;
    probe.check(Check::HistoryLength, without_history).await;
    probe.check(Check::ListTasks, list).await;
    probe.check(Check::PageSize, small_page).await;
}

async fn get(probe: &mut Probe) -> CheckResult {
    let sent = probe.task()?;
    let got: Task = probe.call(Request::GetTask((&sent.id).into())).await?;
    require(got.id == sent.id && got.context_id == sent.context_id, "it is another task")?;
    let changed = format!("it was {}, and is now {}", sent.state(), got.state());
    require(!sent.state().is_terminal() || got.state() == sent.state(), changed)
}

async fn without_history(probe: &mut Probe) -> CheckResult {
    let request = GetTaskRequest::new(probe.task()?.id).with_history_length(0);
    let got: Task = probe.call(Request::GetTask(request)).await?;
    require(got.history.is_empty(), format!("it gave {} messages", got.history.len()))
}

async fn list(probe: &mut Probe) -> CheckResult {
    let own = probe.task()?;
    let page: ListTasksResponse =
        probe.call(Request::ListTasks(ListTasksRequest::new().with_context_id(&own.context_id))).await?;
    require(page.tasks.iter().all(|task| task.context_id == own.context_id), "it lists tasks of other contexts")?;
    require(page.tasks.iter().any(|task| task.id == own.id), "it does not list the task")?;
    require(page.tasks.iter().all(|task| task.artifacts.is_empty()), "it gives artifacts unasked")?;
    let json = probe.json();
    let has_token = json.get("result").unwrap_or(&json)["nextPageToken"].is_string();
    require(has_token || probe.binding == Binding::Grpc, "nextPageToken is left out")
}

async fn small_page(probe: &mut Probe) -> CheckResult {
    let page: ListTasksResponse = probe.call(Request::ListTasks(ListTasksRequest::new().with_page_size(1))).await?;
    require(page.tasks.len() <= 1, format!("a page of 1 has {} tasks", page.tasks.len()))
}

/// Gets one task over each binding, and compares each answer with the first.
pub(crate) async fn agreement(probes: &mut [Probe]) -> Vec<Finding> {
    let Some((first, others)) = probes.split_first_mut() else { return Vec::new() };
    let mut reference = None;
    if let Some(task) = first.task.clone().filter(|task| task.state().is_settled()) {
        reference = first.call::<Task>(Request::GetTask(task.id.into())).await.ok();
    }
    let mut findings = Vec::new();
    for other in others {
        let compare = async |probe: &mut Probe| {
            let expected = reference.as_ref().ok_or(NotPassed::Skipped("the first binding gave no settled task"))?;
            let got: Task = probe.call(Request::GetTask((&expected.id).into())).await?;
            let expected = comparable(expected.clone());
            let got = comparable(got);
            ["contextId", "status", "artifacts", "history"].into_iter().try_for_each(|field| {
                require(
                    expected[field] == got[field],
                    format!("over {}, {field} is {}", first.binding, expected[field]),
                )
            })
        };
        other.check(Check::Agreement, compare).await;
        findings.append(&mut other.findings);
    }
    findings
}

/// The task as JSON without its status's time, which bindings may round differently.
fn comparable(mut task: Task) -> serde_json::Value {
    if let Some(status) = &mut task.status {
        status.timestamp = None;
    }
    json!(task)
}
