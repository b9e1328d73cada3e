//! One call of a tool, which is one turn of a task.

use std::time::{Duration, Instant};

use rmcp::RoleServer;
use rmcp::model::{InputRequiredResult, ProgressNotificationParam};
use rmcp::service::RequestContext;
use triwire_agents::{RemoteTurn, Update};
use triwire_client::Client;
use triwire_core::{Error, ErrorKind, GetTaskRequest, Message, Result, SendMessageResponse};
use triwire_schema::{AnsweredBy, Form};

use crate::elicitation::{Asking, Question};

/// Chunks may come thousands to the second, and a host needs only a sign of life.
const CHUNK_REPORT_INTERVAL: Duration = Duration::from_secs(1);
const CANCEL_TIMEOUT: Duration = Duration::from_secs(5);
const LOOKUP_TIME: Duration = Duration::from_secs(5);

/// How a call of a tool ends.
pub(crate) enum Ending {
    Answered(Box<SendMessageResponse>),
    Asking(InputRequiredResult),
}

/// Sends the message, and has the host's user fill in each form that follows. Any other question ends the call.
pub(crate) async fn converse(
    agent: &Client,
    mut message: Message,
    context: &RequestContext<RoleServer>,
) -> Result<Ending> {
    loop {
        let response = perform(agent, message, context).await?;
        let question =
            response.task().and_then(Question::of).and_then(|question| Some((question.request()?, question)));
        let Some(((request, question), asking)) = question.zip(Asking::of(context)) else {
            return Ok(Ending::Answered(Box::new(response)));
        };
        if let Asking::ByResult = asking {
            return Ok(Ending::Asking(question.as_result(request)));
        }
        let filled = context.ct.run_until_cancelled(context.peer.create_elicitation(request)).await;
        match filled.and_then(|filled| question.answer(filled.ok()?)) {
            Some(answer) => message = answer,
            None => return Ok(Ending::Answered(Box::new(response))),
        }
    }
}

async fn perform(
    agent: &Client,
    message: Message,
    context: &RequestContext<RoleServer>,
) -> Result<SendMessageResponse> {
    let mut turn = RemoteTurn::send(agent, message);
    if let Some(followed) = context.ct.run_until_cancelled(follow(&mut turn, context)).await {
        return followed.map(|()| turn.into_response());
    }
    match tokio::time::timeout(CANCEL_TIMEOUT, turn.cancel()).await {
        Ok(Ok(())) => {}
        failure => tracing::warn!(?failure, "the agent's task may still be running"),
    }
    Err(Error::new(ErrorKind::TaskNotCompleted, "the call was canceled"))
}

/// Completes a model's answer to a question, which has the task's id alone. Some agents, such as FastA2A, go only by the
/// context, and a form wants its answer marked.
pub(crate) async fn as_answer(agent: &Client, mut message: Message) -> Result<Message> {
    let has_data = message.parts.iter().any(|part| part.as_data().is_some());
    if message.task_id.is_empty() || !message.context_id.is_empty() && !has_data {
        return Ok(message);
    }
    let task = GetTaskRequest::new(&message.task_id).with_history_length(0);
    let Ok(task) = agent.with_timeout(LOOKUP_TIME).get_task(task).await else { return Ok(message) };
    match Form::of_task(&task).filter(|_| has_data) {
        Some(form) if form.needs_person() => {
            return Err(Error::invalid(
                "data",
                "only a person may answer this form; send a message without data to ask them again",
            ));
        }
        Some(form) => form.mark_answer(&mut message, AnsweredBy::Agent),
        None => {}
    }
    Ok(if message.context_id.is_empty() { message.with_context_id(task.context_id) } else { message })
}

async fn follow(turn: &mut RemoteTurn, context: &RequestContext<RoleServer>) -> Result<()> {
    let token = context.meta.get_progress_token();
    let mut reports = 0.0;
    let mut last_chunk_report = None::<Instant>;
    while let Some(update) = turn.next().await? {
        let message = match update {
            Update::Begun => "The task has begun".into(),
            Update::Progress(message) => message.text(),
            _ if last_chunk_report.is_some_and(|time| time.elapsed() < CHUNK_REPORT_INTERVAL) => continue,
            _ => {
                last_chunk_report = Some(Instant::now());
                "Receiving the result".into()
            }
        };
        if let Some(token) = token.clone() {
            reports += 1.0;
            let report = ProgressNotificationParam::new(token, reports).with_message(message);
            let _host_may_have_left = context.peer.notify_progress(report).await;
        }
    }
    Ok(())
}
