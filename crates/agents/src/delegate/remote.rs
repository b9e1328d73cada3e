//! Following one turn of another agent's task, by stream or by polling.

use std::collections::VecDeque;
use std::fmt;
use std::time::Duration;

use async_stream::try_stream;
use backon::{BackoffBuilder, ExponentialBuilder};
use futures_util::stream::BoxStream;
use futures_util::{Stream, StreamExt};
use tokio::time::sleep;
use triwire_client::{Client, TaskStream};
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
pub struct RemoteTurn {
    agent: Client,
    events: BoxStream<'static, Result<StreamResponse>>,
    fold: Fold,
    reply: Option<Message>,
    updates: VecDeque<Update>,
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
    #[must_use]
    pub fn knowing(mut self, artifacts: impl IntoIterator<Item = Artifact>) -> Self {
        self.fold = self.fold.into_task().with_artifacts(artifacts).into();
        self
    }

    /// The next update, or `None` once the task has ended or paused. It may be dropped and called again.
    pub async fn next(&mut self) -> Result<Option<Update>> {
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

    /// What a blocking send would have given, once [`next`](Self::next) has given `None`.
    pub fn into_response(self) -> SendMessageResponse {
        match self.reply {
            Some(reply) => SendMessageResponse::new().with_message(reply),
            None => SendMessageResponse::new().with_task(self.fold.into_task()),
        }
    }

    /// Cancels the task, first waiting for its id if need be. One that has ended meanwhile is no error.
    pub async fn cancel(mut self) -> Result<()> {
        while self.task().is_none() && self.next().await?.is_some() {}
        let Some(task) = self.task() else { return Ok(()) };
        match self.agent.cancel_task(&task.id).await {
            Err(error) if error.kind() != ErrorKind::TaskNotCancelable => Err(error),
            _ => Ok(()),
        }
    }

    fn new(agent: &Client, id: &str, events: impl Stream<Item = Result<StreamResponse>> + Send + 'static) -> Self {
        let (events, fold) = (events.fuse().boxed(), Task::default().with_id(id).into());
        Self { agent: agent.clone(), events, fold, reply: None, updates: VecDeque::new(), begun: false }
    }
}

impl fmt::Debug for RemoteTurn {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("RemoteTurn").field("task_id", &self.fold.task().id).finish_non_exhaustive()
    }
}

fn streams(agent: &Client) -> bool {
    agent.card().is_none_or(AgentCard::can_stream)
}

fn sent(agent: Client, request: SendMessageRequest, is_answer: bool) -> impl Stream<Item = Result<StreamResponse>> {
    try_stream! {
        if streams(&agent) {
            for await event in until_settled(agent.stream(request).await?, is_answer) {
                yield event?;
            }
            return;
        }
        // An answer blocks, since a reply at once may still show the pause that it ends.
        let response = if is_answer { agent.send(request).await } else { agent.submit(request).await }?;
        let running = response.task().filter(|task| !task.state().is_settled()).map(|task| task.id.clone());
        yield response.into();
        if let Some(id) = running {
            for await event in attached(agent, id) {
                yield event?;
            }
        }
    }
}

fn attached(agent: Client, id: String) -> impl Stream<Item = Result<StreamResponse>> {
    try_stream! {
        if streams(&agent) {
            match patiently(|| agent.subscribe(&id)).await {
                // A task that has ended takes no subscription.
                Err(error) if error.kind() == ErrorKind::UnsupportedOperation => {}
                events => {
                    for await event in until_settled(events?, false) {
                        yield event?;
                    }
                    return;
                }
            }
        }
        let pauses = ExponentialBuilder::new().with_min_delay(Duration::from_millis(50)).without_max_times();
        for pause in pauses.with_max_delay(Duration::from_secs(2)).build() {
            let task = patiently(|| agent.get_task(&id)).await?;
            let is_settled = task.state().is_settled();
            yield StreamResponse::new().with_task(task);
            if is_settled {
                break;
            }
            sleep(pause).await;
        }
    }
}

/// A subscription stays open through a pause, and the stream of an answer may begin with the pause that it ends.
fn until_settled(mut events: TaskStream, mut may_be_stale: bool) -> impl Stream<Item = Result<StreamResponse>> {
    try_stream! {
        while let Some(event) = events.next().await.transpose()? {
            let is_stale = std::mem::take(&mut may_be_stale) && matches!(event.payload, Some(Payload::Task(_)));
            let is_last = event.state().is_some_and(if is_stale { TaskState::is_terminal } else { TaskState::is_settled });
            yield event;
            if is_last {
                break;
            }
        }
    }
}

/// Repeats a call that changes nothing, for about a minute, while the agent is down or busy.
async fn patiently<T, Call: Future<Output = Result<T>>>(call: impl Fn() -> Call) -> Result<T> {
    let pauses = ExponentialBuilder::new().with_min_delay(Duration::from_millis(100)).with_max_times(15);
    let mut pauses = pauses.with_max_delay(Duration::from_secs(5)).with_jitter().build();
    loop {
        let pause = match (call().await, pauses.next()) {
            (Err(error), Some(pause)) if error.kind().is_retryable() => pause,
            (result, _) => return result,
        };
        sleep(pause).await;
    }
}
