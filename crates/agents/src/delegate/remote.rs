//! Following one turn of another agent's task.

use std::collections::VecDeque;
use std::fmt;
use std::time::Duration;

use async_stream::try_stream;
use backon::{ExponentialBuilder, Retryable};
use futures_util::stream::BoxStream;
use futures_util::{Stream, StreamExt};
use triwire_client::Client;
use triwire_core::log::Fold;
use triwire_core::stream_response::Payload;
use triwire_core::{
    AgentCard, Artifact, ErrorKind, Message, Result, SendMessageRequest, SendMessageResponse, StreamResponse, Task,
    TaskState,
};

use super::updates::{self, Update};

/// One turn of another agent's task, as a series of [`Update`]s. They are the same whether the agent streams, must be
/// polled, or repeats itself after a broken connection.
///
/// Nothing is sent before the first [`next`](Self::next). Dropping it leaves the task running.
#[must_use = "nothing is sent before the first `next`"]
pub struct RemoteTurn {
    agent: Client,
    events: BoxStream<'static, Result<StreamResponse>>,
    fold: Fold,
    reply: Option<Message>,
    updates: VecDeque<Update>,
    polled: bool,
    begun: bool,
}

impl RemoteTurn {
    /// The turn that this message begins.
    pub fn send(agent: &Client, request: impl Into<SendMessageRequest>) -> Self {
        let request = request.into();
        let task_id = request.message.as_ref().map(|message| message.task_id.clone()).unwrap_or_default();
        Self::new(agent, &task_id, sent(agent.clone(), request, !task_id.is_empty()))
    }

    /// The turn that this task is in, or has last ended.
    pub fn attach(agent: &Client, task_id: &str) -> Self {
        Self::new(agent, task_id, attached(agent.clone(), task_id.into()))
    }

    /// Leaves out of the updates what these artifacts already hold.
    pub fn knowing(mut self, artifacts: impl IntoIterator<Item = Artifact>) -> Self {
        self.fold = self.fold.into_task().with_artifacts(artifacts).into();
        self
    }

    /// The next update, or `None` once the task has ended or paused. It may be dropped and called again.
    pub async fn next(&mut self) -> Result<Option<Update>> {
        self.polled = true;
        while self.updates.is_empty() {
            let Some(event) = self.events.next().await.transpose()? else { break };
            match &event.payload {
                Some(Payload::Message(reply)) if self.fold.task().status.is_none() => self.reply = Some(reply.clone()),
                _ if !std::mem::replace(&mut self.begun, true) => self.updates.push_back(Update::Begun),
                _ => {}
            }
            if self.reply.is_none() {
                self.updates.extend(updates::between(self.fold.task(), &event));
                self.fold.observe(&event);
            }
        }
        Ok(self.updates.pop_front())
    }

    /// The task, as far as it is known.
    pub fn task(&self) -> Option<&Task> {
        Some(self.fold.task()).filter(|task| !task.id.is_empty())
    }

    /// The agent's answer, if it gave one without a task.
    pub fn reply(&self) -> Option<&Message> {
        self.reply.as_ref()
    }

    /// What a blocking send would have given, once [`next`](Self::next) has given `None`.
    pub fn into_response(self) -> SendMessageResponse {
        match self.reply {
            Some(reply) => SendMessageResponse::new().with_message(reply),
            None => SendMessageResponse::new().with_task(self.fold.into_task()),
        }
    }

    /// Cancels the task, first waiting for its id if need be. One that has ended meanwhile is no error.
    pub async fn cancel(mut self) -> Result<()> {
        while self.polled && self.task().is_none() && self.next().await?.is_some() {}
        let Some(task) = self.task() else { return Ok(()) };
        match self.agent.cancel_task(&task.id).await {
            Err(error) if error.kind() != ErrorKind::TaskNotCancelable => Err(error),
            _ => Ok(()),
        }
    }

    fn new(agent: &Client, id: &str, events: impl Stream<Item = Result<StreamResponse>> + Send + 'static) -> Self {
        let (events, fold) = (events.fuse().boxed(), Task::default().with_id(id).into());
        Self { agent: agent.clone(), events, fold, reply: None, updates: VecDeque::new(), polled: false, begun: false }
    }
}

impl fmt::Debug for RemoteTurn {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("RemoteTurn").field("task_id", &self.fold.task().id).finish_non_exhaustive()
    }
}

fn sent(agent: Client, request: SendMessageRequest, is_answer: bool) -> impl Stream<Item = Result<StreamResponse>> {
    try_stream! {
        // Polling could not tell the pause that an answer ends from the next one.
        if is_answer && !agent.card().is_none_or(AgentCard::can_stream) {
            yield agent.send(request).await?.into();
            return;
        }
        let mut events = agent.stream(request).await?;
        let mut may_be_stale = is_answer;
        while let Some(event) = events.next().await.transpose()? {
            // Some servers begin an answer's stream with the pause that it ends, and some stay open through a pause.
            let is_stale = std::mem::take(&mut may_be_stale) && matches!(event.payload, Some(Payload::Task(_)));
            let is_last = !is_stale && event.state().is_some_and(TaskState::is_settled);
            yield event;
            if is_last {
                break;
            }
        }
    }
}

/// After a crash the other agent may be starting too, so it gets about a minute.
fn attached(agent: Client, id: String) -> impl Stream<Item = Result<StreamResponse>> {
    let pauses = ExponentialBuilder::new().with_min_delay(Duration::from_millis(100)).with_max_times(15);
    let pauses = pauses.with_max_delay(Duration::from_secs(5)).with_jitter();
    try_stream! {
        let attach = (|| agent.attach(&id)).retry(pauses).sleep(tokio::time::sleep);
        for await event in attach.when(|error| error.kind().is_retryable()).await? {
            yield event?;
        }
    }
}
