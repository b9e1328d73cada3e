//! Sending a message and following its task.

use std::time::{Duration, Instant};

use futures_util::{StreamExt, stream};
use triwire_core::log::Position;
use triwire_core::stream_response::Payload;
use triwire_core::{
    AgentCard, CancelTaskRequest, Error, ErrorKind, EventStream, GetTaskRequest, Request, Result, SendMessageRequest,
    SendMessageResponse, Service, ServiceExt, SubscribeToTaskRequest, Task, TaskState, resume,
};

use crate::client::within;
use crate::follow::{Follower, Retries, one_event};
use crate::{Client, TaskStream};

impl Client {
    /// Sends a message, and waits until its task ends or pauses, even if the agent answers sooner.
    ///
    /// The result is `Ok` whatever state the task reached; [`SendMessageResponse::completed`] insists on success.
    pub async fn send(&self, message: impl Into<SendMessageRequest>) -> Result<SendMessageResponse> {
        let request = message.into();
        let waits = request.configuration.as_ref().is_none_or(|configuration| !configuration.return_immediately);
        let (tenant, length) = (request.tenant.clone(), history_length(&request));
        let send = async {
            let response = self.persist(request, |request| self.send_message(request)).await?;
            let Some(running) = response.task().filter(|task| waits && !task.state().is_settled()) else {
                return Ok(response);
            };
            self.settled(&running.id, &tenant, length).await
        };
        within(self.deadline(), send).await
    }

    /// Sends a message, and returns as soon as its task exists.
    pub async fn submit(&self, message: impl Into<SendMessageRequest>) -> Result<SendMessageResponse> {
        let mut request = message.into();
        request.configuration.get_or_insert_default().return_immediately = true;
        self.send(request).await
    }

    /// [`Client::send`], but a task that has not ended or paused within this time is canceled, and the error is
    /// [`ErrorKind::Timeout`]. The cancel has the same time again. An error has the task's id in its metadata, unless
    /// the agent never named the task, which then cannot be canceled either.
    pub async fn send_or_cancel(
        &self,
        message: impl Into<SendMessageRequest>,
        timeout: Duration,
    ) -> Result<SendMessageResponse> {
        let (agent, request) = (self.with_timeout(timeout), message.into());
        let (deadline, tenant, length) = (agent.deadline(), request.tenant.clone(), history_length(&request));
        let response = agent.submit(request).await?;
        let Some(task) = response.task().filter(|task| !task.state().is_settled()) else { return Ok(response) };
        let mut error = match within(deadline, agent.settled(&task.id, &tenant, length)).await {
            Err(error) => error,
            settled => return settled,
        };
        // A proxy's timeout has the same kind, and says nothing about the task.
        if deadline.is_some_and(|deadline| Instant::now() >= deadline) {
            let cancel = agent.cancel_task(CancelTaskRequest::new(&task.id).with_tenant(tenant)).await;
            let fate = cancel.map_or_else(|cause| format!("could not be canceled: {cause}"), |_| "is canceled".into());
            error = Error::new(ErrorKind::Timeout, format!("{error}; its task {fate}"));
        }
        Err(error.with_metadata("taskId", &task.id))
    }

    /// What a send that had waited would have given.
    async fn settled(&self, id: &str, tenant: &str, history_length: usize) -> Result<SendMessageResponse> {
        let mut task = Box::pin(self.wait(SubscribeToTaskRequest::new(id).with_tenant(tenant))).await?;
        task.limit_history(history_length);
        Ok(SendMessageResponse::new().with_task(task))
    }

    /// Sends a message, and streams its task's events until it ends or pauses. An agent that cannot stream is polled,
    /// and each change is a whole task.
    pub async fn stream(&self, message: impl Into<SendMessageRequest>) -> Result<TaskStream> {
        let request = message.into();
        let task = SubscribeToTaskRequest::default().with_tenant(&request.tenant);
        let events = if self.card().is_none_or(AgentCard::can_stream) {
            within(self.deadline(), self.persist(request, |request| self.begin_stream(request))).await?
        } else {
            one_event(self.submit(request).await?.into())
        };
        Ok(TaskStream::new(Follower::new(self, task, TaskState::is_settled).follow(events)))
    }

    /// Streams a task as it stands, and then its events until it ends.
    pub async fn subscribe(&self, task: impl Into<SubscribeToTaskRequest>) -> Result<TaskStream> {
        let mut follower = Follower::new(self, task.into(), TaskState::is_terminal);
        let events = follower.open(false).await?;
        Ok(TaskStream::new(follower.follow(events)))
    }

    /// Streams exactly the events after one that [`TaskStream::position`] gave, also if the task has ended since.
    /// The stream's own [`task`](TaskStream::task) then holds only what they add.
    pub async fn subscribe_after(
        &self,
        task: impl Into<SubscribeToTaskRequest>,
        position: Position,
    ) -> Result<TaskStream> {
        let mut follower = Follower::new(self, task.into(), TaskState::is_terminal);
        follower.position = Some(position);
        let events = follower.open(false).await?;
        Ok(TaskStream::after(position, follower.follow(events)))
    }

    /// Streams a task as it stands, whatever its state, and then its events until it ends or pauses.
    pub async fn attach(&self, task: impl Into<SubscribeToTaskRequest>) -> Result<TaskStream> {
        let mut follower = Follower::new(self, task.into(), TaskState::is_settled);
        let events = follower.open(true).await?;
        Ok(TaskStream::new(follower.standing_in().follow(events)))
    }

    /// A task, once it has ended or paused.
    pub async fn wait(&self, task: impl Into<SubscribeToTaskRequest>) -> Result<Task> {
        let task = task.into();
        let wait = async {
            let get = GetTaskRequest::new(&task.id).with_tenant(&task.tenant);
            let (mut stream, mut is_sure) = (self.attach(task).await?, false);
            while let Some(event) = stream.next().await {
                is_sure = stream.position().is_some() || matches!(event?.payload, Some(Payload::Task(_)));
            }
            let folded = stream.finish().await?.into_task().unwrap_or_default();
            // Without positions, an event may repeat what the snapshot before it held.
            let stored = if is_sure { None } else { self.get_task(get).await.ok() };
            Ok(stored.filter(|stored| stored.state() == folded.state()).unwrap_or(folded))
        };
        within(self.deadline(), wait).await
    }

    /// Only the first event shows which task the message began, so until then the send may have to be repeated.
    async fn begin_stream(&self, request: SendMessageRequest) -> Result<EventStream> {
        let reply = self.call(self.resumable_context()?, Request::SendStreamingMessage(request)).await?;
        let mut events = EventStream::try_from(reply.response)?;
        let first = events.next().await.transpose()?;
        Ok(EventStream::new(stream::iter(first.map(Ok)).chain(events)))
    }

    /// Sends a message again while its fate is unknown, if that cannot run it twice.
    async fn persist<T, F: Future<Output = Result<T>>>(
        &self,
        request: SendMessageRequest,
        send: impl Fn(SendMessageRequest) -> F,
    ) -> Result<T> {
        if self.settings.patience.is_zero()
            || !self.settings.resends && !self.card().is_some_and(resume::detects_duplicates)
        {
            return send(request).await;
        }
        let mut retries = None;
        loop {
            let error = match send(request.clone()).await {
                Err(error) => error,
                sent => return sent,
            };
            // A first try that never left, or was refused, has a known fate. One with a task is under way.
            let is_lost = error.kind() == ErrorKind::Unreachable && !error.is_unsent();
            if retries.is_none() && !is_lost && !error.metadata().contains_key("taskId") {
                return Err(error);
            }
            retries.get_or_insert_with(|| Box::new(Retries::new(self.settings.patience))).after(error).await?;
        }
    }
}

fn history_length(request: &SendMessageRequest) -> usize {
    let asked = request.configuration.as_ref().and_then(|configuration| configuration.history_length);
    asked.and_then(|length| length.try_into().ok()).unwrap_or(usize::MAX)
}
