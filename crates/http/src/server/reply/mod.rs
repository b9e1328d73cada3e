//! Writing replies within a server's budget, so that callers who do not read theirs cannot fill its memory.

mod body;
mod ledger;

use body::CountedBody;
use futures_util::{FutureExt, StreamExt, stream};
pub(super) use ledger::Ledger;
use triwire_core::stream_response::Payload;
use triwire_core::{Error, EventStream, Limits, Operation, Response, Result, Task};

use super::{Body, BodyBudget};
use crate::error::over_budget;

/// A reply or an event of this size or less is not counted. A larger one leaves in blocks of this size.
const BLOCK_BYTES: usize = 64 * 1024;
/// A larger reply is encoded off the runtime's threads.
const HEAVY_BYTES: usize = 4 << 20;

impl BodyBudget {
    /// Has `write` make the HTTP response to a call, which is then [counted](Self::count_reply) until its caller has
    /// read it. For a heavy reply, `write` runs off the runtime's threads.
    ///
    /// If there is no room for a large task or page, or for a stream that begins with a large task, `write` gets a
    /// retryable error in its place.
    pub async fn write_reply(
        &self,
        operation: Operation,
        response: Response,
        limits: &Limits,
        write: impl FnOnce(Result<Response>) -> http::Response<Body> + Send + 'static,
    ) -> http::Response<Body> {
        if let Response::Stream(events) = response {
            let events = self.admit_stream(operation, events, limits.pending_bytes);
            return self.count_reply(write(events.map(Response::Stream)), limits);
        }
        let size = reply_size(&response);
        if size <= BLOCK_BYTES {
            return write(Ok(response));
        }
        // Boxed, so that the future of a small reply stays small.
        let written = Box::pin(self.write_large(operation, response, size, limits.pending_bytes, write)).await;
        self.count_reply(written, limits)
    }

    /// Counts each large frame of a response's body until its caller has read it. The body ends in an error if the
    /// caller stalls while the budget is full.
    pub fn count_reply(&self, response: http::Response<Body>, limits: &Limits) -> http::Response<Body> {
        response.map(|body| Body::new(CountedBody::new(body, self.replies.clone(), limits.pending_bytes)))
    }

    async fn write_large(
        &self,
        operation: Operation,
        response: Response,
        size: usize,
        limit: usize,
        write: impl FnOnce(Result<Response>) -> http::Response<Body> + Send + 'static,
    ) -> http::Response<Body> {
        // Only what is stored can be asked for again.
        if let Some(task) = tasks_of(&response).first()
            && let Err(refusal) = self.admit(operation, task, size, limit)
        {
            return write(Err(refusal));
        }
        if size <= HEAVY_BYTES {
            return write(Ok(response));
        }
        let share = self.replies.share(size);
        let turn = self.replies.encoders.clone().acquire_owned().await;
        let writing = tokio::task::spawn_blocking(move || {
            let _turn = turn;
            (write(Ok(response)), share)
        });
        match writing.await.map_err(|error| error.try_into_panic()) {
            Ok((written, _share)) => written,
            Err(Ok(panic)) => std::panic::resume_unwind(panic),
            // The runtime is shutting down, and will drop this future.
            Err(Err(_)) => std::future::pending().await,
        }
    }

    /// A stream's first event may hold a whole task. This is the last moment at which the call can be refused.
    fn admit_stream(&self, operation: Operation, mut events: EventStream, limit: usize) -> Result<EventStream> {
        if self.replies.is_empty() {
            return Ok(events);
        }
        let Some(first) = events.next().now_or_never() else { return Ok(events) };
        let Some(first) = first else { return Ok(EventStream::new(stream::empty())) };
        if let Ok(event) = &first
            && let Some(Payload::Task(task)) = &event.response.payload
            && task.size() > BLOCK_BYTES
        {
            self.admit(operation, task, task.size(), limit)?;
        }
        Ok(EventStream::new(stream::iter([first]).chain(events)))
    }

    /// Makes room for a reply of this size that begins with this task, or refuses it.
    fn admit(&self, operation: Operation, task: &Task, size: usize, limit: usize) -> Result<()> {
        // A message has had its effect by now, so its reply is the last to be refused, and then says where it went.
        let is_send = matches!(operation, Operation::SendMessage | Operation::SendStreamingMessage);
        let limit = if is_send { limit.saturating_mul(2) } else { limit };
        if self.replies.make_room(size, limit) {
            return Ok(());
        }
        let message = format!("the server is at its limit of {limit} bytes of replies that callers have yet to read");
        Err(if is_send { Error::try_later(message).with_metadata("taskId", &task.id) } else { over_budget(message) })
    }
}

fn tasks_of(response: &Response) -> &[Task] {
    match response {
        Response::Sent(sent) => sent.task().map(std::slice::from_ref).unwrap_or_default(),
        Response::Task(task) => std::slice::from_ref(task),
        Response::Tasks(page) => &page.tasks,
        _ => &[],
    }
}

/// About how many bytes a reply holds.
fn reply_size(response: &Response) -> usize {
    match tasks_of(response) {
        [] => response.protobuf_len(),
        tasks => tasks.iter().map(Task::size).sum(),
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use http_body::Body as _;
    use http_body_util::BodyExt;
    use triwire_core::{Artifact, Error, Event, SendMessageResponse, StreamResponse, TaskState, TaskStatus};

    use super::*;
    use crate::is_over_budget;

    const MIB: usize = 1 << 20;

    fn task(size: usize) -> Task {
        Task::new("task", TaskStatus::new(TaskState::Completed)).with_artifacts([Artifact::from("x".repeat(size))])
    }

    /// Writes a reply within a budget of 4 MiB, as a body of its size, and reads the first block.
    async fn begun(budget: &BodyBudget, operation: Operation, response: impl Into<Response>) -> Result<Body> {
        let mut limits = Limits::default();
        limits.pending_bytes = 4 * MIB;
        let write = |response: Result<Response>| {
            let mut written = http::Response::new(Body::whole(vec![0; response.as_ref().map_or(0, reply_size)]));
            written.extensions_mut().insert(response.err());
            written
        };
        let (mut head, mut body) = budget.write_reply(operation, response.into(), &limits, write).await.into_parts();
        let _first_block = body.frame().await;
        head.extensions.remove::<Option<Error>>().flatten().map_or(Ok(body), Err)
    }

    async fn get(budget: &BodyBudget, size: usize) -> Result<Body> {
        begun(budget, Operation::GetTask, task(size)).await
    }

    #[tokio::test(start_paused = true)]
    async fn a_full_budget_refuses_a_large_reply_and_serves_a_smaller_one() {
        let budget = BodyBudget::default();
        let first = get(&budget, 3 * MIB).await.unwrap();
        assert!(is_over_budget(&get(&budget, 3 * MIB).await.unwrap_err()));
        get(&budget, 3 * MIB / 2).await.unwrap();
        let left = first.size_hint().exact().unwrap();
        assert_eq!(first.collect().await.unwrap().to_bytes().len() as u64, left);
        get(&budget, 3 * MIB).await.unwrap();
        assert!(budget.replies.is_empty());
    }

    #[tokio::test(start_paused = true)]
    async fn a_stalled_reply_gives_way_and_one_that_is_being_read_does_not() {
        let budget = BodyBudget::default();
        let mut slow = get(&budget, MIB).await.unwrap();
        let stalled = get(&budget, 2 * MIB).await.unwrap();
        for _ in 0..3 {
            tokio::time::advance(Duration::from_secs(4)).await;
            slow.frame().await.unwrap().unwrap();
        }
        let newest = get(&budget, 5 * MIB / 2).await.unwrap();
        assert!(stalled.collect().await.is_err());
        assert!(slow.collect().await.is_ok() && newest.collect().await.is_ok());
    }

    #[tokio::test(start_paused = true)]
    async fn a_sender_is_refused_only_past_twice_the_budget_and_is_told_its_task() {
        let budget = BodyBudget::default();
        let sent = SendMessageResponse::new().with_task(task(3 * MIB));
        let _unread = get(&budget, 3 * MIB).await.unwrap();
        let _past_the_budget = begun(&budget, Operation::SendMessage, sent.clone()).await.unwrap();
        let first = Event::new(StreamResponse::new().with_task(task(3 * MIB)), None);
        let streamed = EventStream::new(stream::iter([Ok(first)]));
        for error in [
            begun(&budget, Operation::SendMessage, sent).await.unwrap_err(),
            begun(&budget, Operation::SendStreamingMessage, streamed).await.unwrap_err(),
        ] {
            assert!(error.metadata()["taskId"] == "task" && !is_over_budget(&error), "{error:?}");
        }
    }

    #[tokio::test]
    async fn only_a_heavy_reply_is_encoded_on_another_thread() {
        let runtime = std::thread::current().id();
        for (size, is_elsewhere) in [(10, false), (MIB, false), (5 * MIB, true)] {
            let write = move |_| {
                assert_eq!(std::thread::current().id() != runtime, is_elsewhere);
                http::Response::default()
            };
            BodyBudget::default().write_reply(Operation::GetTask, task(size).into(), &Limits::default(), write).await;
        }
    }
}
