//! Doing what a [`Follower`] says: the sockets and the clock.

use std::fmt;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use futures_util::{FutureExt, Stream, StreamExt};
use tokio::time::{Instant, Sleep, sleep};
use triwire_core::log::Position;
use triwire_core::split::Joiner;
use triwire_core::{
    BoxFuture, Event, EventStream, GetTaskRequest, Result, SendMessageResponse, ServiceExt, StreamResponse,
    SubscribeToTaskRequest, Task, TaskState,
};

use crate::answer::{Answer, Peer};
use crate::client::within;
use crate::follow::{Action, Follower, Input, Origin, Patience};
use crate::{Changes, Client};

/// How long a stream may stay silent after its turn has ended.
const LINGER_TIME: Duration = Duration::from_secs(3);
/// How long an answer that has come waits for the agent's own copy.
const CONFIRM_TIME: Duration = Duration::from_secs(10);

/// A task's events, which it also folds into the task. Dropping it closes the stream and leaves the task running.
///
/// The streams that a [`Client`] opens reconnect by themselves. From a Triwire server each event then comes once; from
/// another, a fresh snapshot of the task comes, which [`TaskStream::changes`] reduces to what is new. A stream that
/// cannot go on while its task still runs ends with an error, so silence is never taken for success.
///
/// ```no_run
/// # async fn call(agent: triwire_client::Client) -> triwire_core::Result<()> {
/// let mut events = agent.stream("Tell me a story").await?;
/// while let Some(event) = events.next().await {
///     print!("{}", event?.text());
/// }
/// let whole = events.finish().await?.completed()?;
/// # Ok(()) }
/// ```
pub struct TaskStream {
    pub(crate) follower: Box<Follower>,
    /// Whom to ask again, and for which tenant.
    agent: Option<(Client, String)>,
    awaited: Awaited,
    has_told_failure: bool,
}

enum Awaited {
    Caller,
    Event { events: EventStream, joiner: Joiner, linger: Option<Pin<Box<Sleep>>> },
    Subscription(BoxFuture<'static, Result<EventStream>>),
    Task(BoxFuture<'static, Result<Task>>),
    Nothing,
}

impl TaskStream {
    /// Follows any stream of events.
    pub fn new(events: EventStream) -> Self {
        let answer = Answer::new(String::new(), Peer::of(None), TaskState::is_settled, Default::default());
        let follower = Box::new(Follower::new(answer, Patience::new(Duration::ZERO)));
        Self { follower, agent: None, awaited: Awaited::Nothing, has_told_failure: false }
            .reading(events, Origin::Given)
    }

    /// One that has yet to be told how it begins.
    pub(crate) fn of(client: &Client, tenant: &str, follower: Follower) -> Self {
        let agent = Some((client.clone(), tenant.into()));
        Self { follower: Box::new(follower), agent, awaited: Awaited::Nothing, has_told_failure: false }
    }

    pub(crate) fn reading(mut self, events: EventStream, origin: Origin) -> Self {
        self.awaited = Awaited::Event { events, joiner: Joiner::default(), linger: None };
        self.beginning(|follower| follower.read(origin, Instant::now()))
    }

    pub(crate) fn beginning(mut self, begin: impl FnOnce(&mut Follower) -> Action) -> Self {
        let action = begin(&mut self.follower);
        self.perform(action);
        self
    }

    /// Also gets the task at the end, from a server that may keep more than it streams, such as the history. Nothing
    /// that came in the stream is lost by that.
    #[must_use]
    pub fn with_stored_copy(mut self) -> Self {
        self.follower.doubt();
        self
    }

    /// Turns the events into [`Change`](crate::Change)s, which tell each thing once, whatever the agent repeats.
    pub fn changes(self) -> Changes {
        Changes::new(self)
    }

    /// How far the events read so far reach, if the server says. Keep it to go on from there in another process, with
    /// [`Client::subscribe_after`].
    pub fn position(&self) -> Option<Position> {
        self.follower.position
    }

    /// The next event, or `None` after the last.
    pub async fn next(&mut self) -> Option<Result<StreamResponse>> {
        StreamExt::next(self).await
    }

    /// The task, as far as the events read so far tell.
    pub fn task(&self) -> Option<&Task> {
        self.follower.answer.task()
    }

    /// Reads the remaining events, and gives what a blocking send would have.
    pub async fn finish(mut self) -> Result<SendMessageResponse> {
        while self.next().await.is_some() {}
        match self.follower.failure {
            Some(failure) => Err(failure),
            None => Ok(self.follower.answer.into_response()),
        }
    }

    /// The next of what `take` takes from the follower, and then its failure.
    pub(crate) fn poll_item<T>(
        &mut self,
        cx: &mut Context<'_>,
        take: impl Fn(&mut Follower) -> Option<T>,
    ) -> Poll<Option<Result<T>>> {
        loop {
            if let Some(item) = take(&mut self.follower) {
                return Poll::Ready(Some(Ok(item)));
            }
            let Some(input) = ready!(self.poll_input(cx)) else {
                let has_told = std::mem::replace(&mut self.has_told_failure, true);
                return Poll::Ready(if has_told { None } else { self.follower.failure.clone().map(Err) });
            };
            let action = self.follower.step(input, Instant::now());
            self.perform(action);
        }
    }

    fn poll_input(&mut self, cx: &mut Context<'_>) -> Poll<Option<Input>> {
        Poll::Ready(Some(match &mut self.awaited {
            Awaited::Caller => Input::Wanted,
            Awaited::Event { events, joiner, linger } => match (poll_joined(events, joiner, cx), linger) {
                (Poll::Ready(Some(Ok(event))), _) => Input::Event(event),
                (Poll::Ready(Some(Err(error))), _) => Input::Failed(error),
                (Poll::Ready(None), _) => Input::Closed,
                (Poll::Pending, Some(linger)) => ready!(linger.poll_unpin(cx).map(|()| Input::Closed)),
                (Poll::Pending, None) => return Poll::Pending,
            },
            Awaited::Subscription(call) => match ready!(call.poll_unpin(cx)) {
                Ok(events) => {
                    self.awaited = Awaited::Event { events, joiner: Joiner::default(), linger: None };
                    Input::Opened
                }
                Err(error) => Input::Failed(error),
            },
            Awaited::Task(call) => ready!(call.poll_unpin(cx)).map_or_else(Input::Failed, Input::Got),
            Awaited::Nothing => return Poll::Ready(None),
        }))
    }

    fn perform(&mut self, action: Action) {
        if let (Action::Read | Action::Linger, Awaited::Event { linger, .. }) = (action, &mut self.awaited) {
            *linger = (action == Action::Linger).then(|| Box::pin(sleep(LINGER_TIME)));
            return;
        }
        self.awaited = Awaited::Nothing;
        if action == Action::Stop {
            return;
        }
        let Some((client, tenant)) = &self.agent else { return };
        let client = client.clone();
        let id = self.follower.answer.id();
        let position = self.follower.position;
        let get = GetTaskRequest::new(id).with_tenant(tenant);
        self.awaited = match action {
            Action::Proceed => Awaited::Caller,
            Action::Subscribe(pause) => {
                let task = SubscribeToTaskRequest::new(id).with_tenant(tenant);
                Awaited::Subscription(after(pause, async move { client.subscription(task, position).await }))
            }
            Action::Get(pause) => Awaited::Task(after(pause, async move { ServiceExt::get_task(&client, get).await })),
            _ => Awaited::Task(Box::pin(async move {
                within(Some(std::time::Instant::now() + CONFIRM_TIME), ServiceExt::get_task(&client, get)).await
            })),
        };
    }
}

/// The next whole event. If the stream breaks among an update's chunks, the next one brings that update from its start.
fn poll_joined(events: &mut EventStream, joiner: &mut Joiner, cx: &mut Context<'_>) -> Poll<Option<Result<Event>>> {
    while let Some(event) = ready!(events.poll_next_unpin(cx)) {
        if let Some(whole) = event.and_then(|event| joiner.push(event)).transpose() {
            return Poll::Ready(Some(whole));
        }
    }
    Poll::Ready(None)
}

fn after<T>(pause: Duration, call: impl Future<Output = T> + Send + 'static) -> BoxFuture<'static, T> {
    Box::pin(async move {
        if !pause.is_zero() {
            sleep(pause).await;
        }
        call.await
    })
}

impl Stream for TaskStream {
    type Item = Result<StreamResponse>;

    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        self.poll_item(cx, |follower| follower.events.pop_front())
    }
}

impl fmt::Debug for TaskStream {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("TaskStream").field("task_id", &self.follower.answer.id()).finish_non_exhaustive()
    }
}
