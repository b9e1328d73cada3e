//! Sending a message and following its task.

use std::time::{Duration, Instant};

use futures_util::{StreamExt, stream};
use triwire_core::send_message_response::Payload;
use triwire_core::{
    CancelTaskRequest, Error, ErrorKind, Event, EventStream, Request, Result, SendMessageRequest, SendMessageResponse,
    Service, ServiceExt, Task, TaskState, resume,
};
use triwire_http::is_over_budget;

use crate::client::within;
use crate::follow::{Origin, Patience};
use crate::{Client, TaskStream};

impl Client {
    /// Sends a message, and waits until its task ends or pauses, even if the agent answers sooner.
    ///
    /// The result is `Ok` whatever state the task reached; [`SendMessageResponse::completed`] insists on success.
    ///
    /// # Errors
    /// Those of [any call](Client). [`ErrorKind::InvalidParams`] or [`ErrorKind::ContentTypeNotSupported`] if the agent refuses the
    /// message, and [`ErrorKind::UnsupportedOperation`] if its task takes no more. After a timeout the task goes on.
    pub async fn send(&self, message: impl Into<SendMessageRequest>) -> Result<SendMessageResponse> {
        let request = message.into();
        let waits = request.configuration.as_ref().is_none_or(|configuration| !configuration.return_immediately);
        let tenant = request.tenant.clone();
        let length = history_length(&request);
        let send = async {
            self.ready().await?;
            if self.only_streams() {
                return Box::pin(async { finished(self.stream(request).await?, length).await }).await;
            }
            let mut response = self.send_plainly(request).await?;
            match &mut response.payload {
                Some(Payload::Task(task)) if waits && !task.state().is_settled() => {
                    return Box::pin(self.settled(std::mem::take(task), &tenant, length)).await;
                }
                Some(Payload::Task(task)) => self.bring_answer_forward(task),
                _ => {}
            }
            Ok(response)
        };
        within(self.settings.deadline(), send).await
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
        let agent = self.with_timeout(timeout);
        let request = message.into();
        let deadline = agent.settings.deadline();
        let tenant = request.tenant.clone();
        let length = history_length(&request);
        let response = agent.submit(request).await?;
        let Some(task) = response.task().filter(|task| !task.state().is_settled()) else { return Ok(response) };
        let mut error = match within(deadline, agent.settled(task.clone(), &tenant, length)).await {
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
    async fn settled(&self, running: Task, tenant: &str, history_length: usize) -> Result<SendMessageResponse> {
        let stream = TaskStream::of(self, tenant, self.follower("", TaskState::is_settled));
        finished(stream.beginning(|follower| follower.begin_with(running)), history_length).await
    }

    /// Sends a message, and streams its task's events until it ends or pauses. An agent that cannot stream is polled,
    /// and each change is a whole task.
    ///
    /// # Errors
    /// As [`Client::send`]. Later ones are items of the stream.
    pub async fn stream(&self, message: impl Into<SendMessageRequest>) -> Result<TaskStream> {
        let request = message.into();
        within(self.settings.deadline(), async {
            self.ready().await?;
            let agent = self.peer();
            let is_answer = request.message.as_ref().is_some_and(|sent| !sent.task_id.is_empty());
            let follower = self.follower("", TaskState::is_settled).answering(is_answer);
            if !follower.can_subscribe() && !self.only_streams() {
                // Polling could not tell the pause that an answer ends from the next one.
                return self.poll(request, is_answer && !agent.is_triwire).await;
            }
            // Some cards promise streams that their agents lack.
            let spare = (self.card().is_some() && !agent.is_triwire && !self.only_streams()).then(|| request.clone());
            let stream = TaskStream::of(self, &request.tenant, follower);
            match (self.persist(request, |request| self.begin_stream(request)).await, spare) {
                (Err(error), Some(request))
                    if matches!(error.kind(), ErrorKind::UnsupportedOperation | ErrorKind::MethodNotFound) =>
                {
                    let stream = self.poll(request, true).await?;
                    self.settings
                        .warnings
                        .warn(&format!("the agent does not stream, though its card says so: {error}"));
                    Ok(stream)
                }
                (events, _) => Ok(stream.reading(events?, Origin::Send)),
            }
        })
        .await
    }

    /// Sends a message with a plain call, and gets its task again and again.
    async fn poll(&self, mut request: SendMessageRequest, waits: bool) -> Result<TaskStream> {
        request.configuration.get_or_insert_default().return_immediately = !waits;
        let stream =
            TaskStream::of(self, &request.tenant, self.follower("", TaskState::is_settled).without_subscribing());
        let response = self.send_plainly(request).await?;
        Ok(match response.payload {
            Some(Payload::Task(task)) => stream.beginning(|follower| follower.begin_with(task)),
            _ => stream.reading(EventStream::new(stream::iter([Ok(Event::new(response.into(), None))])), Origin::Send),
        })
    }

    /// Agno's card names the address of its streams, which takes no other call.
    fn only_streams(&self) -> bool {
        self.interface().is_some_and(|interface| interface.url.ends_with("/message:stream"))
    }

    async fn send_plainly(&self, request: SendMessageRequest) -> Result<SendMessageResponse> {
        let response = self.persist(request, |request| self.send_message(request)).await?;
        if response.payload.is_none() {
            return Err(Error::new(ErrorKind::InvalidAgentResponse, "the reply has neither a task nor a message"));
        }
        Ok(response)
    }

    /// Only the first event shows which task the message began, so until then the send may have to be repeated.
    async fn begin_stream(&self, request: SendMessageRequest) -> Result<EventStream> {
        let reply = self.call(self.resumable_context()?, Request::SendStreamingMessage(request)).await?;
        let mut events = EventStream::try_from(reply.response)?;
        let first = events.next().await.transpose()?;
        Ok(EventStream::new(stream::iter(first.map(Ok)).chain(events)))
    }

    /// Sends a message again while its fate is unknown or the server's budget is full, if that cannot run it twice.
    async fn persist<T, F: Future<Output = Result<T>>>(
        &self,
        request: SendMessageRequest,
        send: impl Fn(SendMessageRequest) -> F,
    ) -> Result<T> {
        let may_repeat = self.settings.resends || self.card().is_some_and(resume::detects_duplicates);
        if self.settings.patience.is_zero() || !may_repeat && !self.peer().is_triwire {
            return send(request).await;
        }
        if !may_repeat {
            return Box::pin(self.outwait_budget(request, send)).await;
        }
        let mut patience = None;
        loop {
            let error = match send(request.clone()).await {
                Err(error) => error,
                sent => return sent,
            };
            // A first try that never left, or was refused, has a known fate. One with a task is under way.
            let is_lost = error.kind() == ErrorKind::Unreachable && !error.is_unsent();
            if patience.is_none() && !is_lost && !error.metadata().contains_key("taskId") && !is_over_budget(&error) {
                return Err(error);
            }
            let patience = patience.get_or_insert_with(|| Box::new(Patience::new(self.settings.patience)));
            tokio::time::sleep(patience.after(error, tokio::time::Instant::now())?).await;
        }
    }
}

async fn finished(stream: TaskStream, history_length: usize) -> Result<SendMessageResponse> {
    let mut response = stream.finish().await?;
    if let Some(Payload::Task(task)) = &mut response.payload {
        task.limit_history(history_length);
    }
    Ok(response)
}

fn history_length(request: &SendMessageRequest) -> usize {
    let asked = request.configuration.as_ref().and_then(|configuration| configuration.history_length);
    asked.and_then(|length| length.try_into().ok()).unwrap_or(usize::MAX)
}
