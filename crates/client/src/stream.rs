use std::pin::Pin;
use std::task::{Context, Poll, ready};

use futures_util::{Stream, StreamExt};
use triwire_core::log::{Fold, Position};
use triwire_core::stream_response::Payload;
use triwire_core::{
    Error, ErrorKind, EventStream, Message, Result, SendMessageResponse, StreamResponse, Task, TaskState,
};

/// A task's events, which it also folds into the task. Dropping it closes the stream and leaves the task running.
///
/// The streams that a [`Client`](crate::Client) opens reconnect by themselves. From a Triwire server each event then
/// comes once; from another, a fresh snapshot of the task comes. A stream that cannot go on while its task still runs
/// ends with an error, so silence is never taken for success.
#[derive(Debug)]
pub struct TaskStream {
    events: Option<EventStream>,
    fold: Fold,
    reply: Option<Message>,
    failure: Option<Error>,
    position: Option<Position>,
}

impl TaskStream {
    /// Follows any stream of events.
    pub fn new(events: EventStream) -> Self {
        Self { events: Some(events), fold: Fold::default(), reply: None, failure: None, position: None }
    }

    pub(crate) fn after(position: Position, events: EventStream) -> Self {
        Self { position: Some(position), ..Self::new(events) }
    }

    /// How far the events read so far reach, if the server says. Keep it to go on from there in another process, with
    /// [`Client::subscribe_after`](crate::Client::subscribe_after).
    pub fn position(&self) -> Option<Position> {
        self.position
    }

    /// The next event, or `None` after the last.
    pub async fn next(&mut self) -> Option<Result<StreamResponse>> {
        StreamExt::next(self).await
    }

    /// The task, as far as the events read so far tell.
    pub fn task(&self) -> Option<&Task> {
        Some(self.fold.task()).filter(|task| !task.id.is_empty())
    }

    /// Reads the remaining events, and gives what a blocking send would have.
    pub async fn finish(mut self) -> Result<SendMessageResponse> {
        while self.next().await.is_some() {}
        let has_task = self.task().is_some();
        match (self.failure, self.reply) {
            (Some(failure), _) => Err(failure),
            (None, Some(reply)) if !has_task => Ok(SendMessageResponse::new().with_message(reply)),
            (None, _) => Ok(SendMessageResponse::new().with_task(self.fold.into_task())),
        }
    }

    fn ended_early(&self) -> Option<Error> {
        match self.task() {
            _ if self.reply.is_some() => None,
            Some(task) if task.state().is_settled() => None,
            Some(task) => Some(ended_early(task.state()).with_metadata("taskId", &task.id)),
            None if self.position.is_some() => None,
            None => Some(Error::new(ErrorKind::InvalidAgentResponse, "the stream ended with no event")),
        }
    }
}

pub(crate) fn ended_early(state: TaskState) -> Error {
    Error::new(ErrorKind::Unreachable, format!("the stream ended while the task was {state}"))
}

impl Stream for TaskStream {
    type Item = Result<StreamResponse>;

    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        let Some(events) = &mut self.events else { return Poll::Ready(None) };
        self.failure = match ready!(events.poll_next_unpin(cx)) {
            Some(Ok(event)) => {
                self.position = event.position;
                self.fold.observe(&event.response);
                if let (Some(Payload::Message(message)), None) = (&event.response.payload, self.task()) {
                    self.reply = Some(message.clone());
                }
                return Poll::Ready(Some(Ok(event.response)));
            }
            Some(Err(error)) => Some(error),
            None => self.ended_early(),
        };
        self.events = None;
        Poll::Ready(self.failure.clone().map(Err))
    }
}
