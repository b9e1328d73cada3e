//! Staying with a task when a stream breaks, a server restarts, or an agent cannot stream at all.

use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBackoff, ExponentialBuilder};
use futures_util::{StreamExt, stream};
use tokio::time::{Instant, sleep};
use triwire_core::log::Position;
use triwire_core::stream_response::Payload;
use triwire_core::{
    AgentCard, CallContext, Error, ErrorKind, Event, EventStream, GetTaskRequest, Request, Result, Service,
    ServiceParameters, StreamResponse, SubscribeToTaskRequest, Task, TaskState, resume,
};

use crate::Client;

const FIRST_PAUSE: Duration = Duration::from_millis(50);
/// Also how often an agent that cannot stream is asked, in the end.
const LONGEST_PAUSE: Duration = Duration::from_secs(2);

/// Pauses between tries, until a client's patience is over.
pub(crate) struct Retries {
    patience: Duration,
    failing_since: Option<Instant>,
    pauses: ExponentialBackoff,
}

impl Retries {
    pub(crate) fn new(patience: Duration) -> Self {
        let pauses = ExponentialBuilder::new().with_min_delay(FIRST_PAUSE).with_max_delay(LONGEST_PAUSE);
        Self { patience, failing_since: None, pauses: pauses.with_jitter().without_max_times().build() }
    }

    /// Waits for the next try, or gives the error back if there should be none.
    pub(crate) async fn after(&mut self, error: Error) -> Result<()> {
        let left = self.patience.saturating_sub(self.failing_since.get_or_insert_with(Instant::now).elapsed());
        if !error.kind().is_retryable() || left.is_zero() {
            return Err(error);
        }
        tracing::debug!(%error, "trying again");
        sleep(self.pause().max(error.retry_after().unwrap_or_default()).min(left)).await;
        Ok(())
    }

    fn pause(&mut self) -> Duration {
        self.pauses.next().unwrap_or(LONGEST_PAUSE)
    }
}

/// A client's place in one task's events.
pub(crate) struct Follower {
    client: Client,
    task: SubscribeToTaskRequest,
    pub(crate) position: Option<Position>,
    /// A send is over when its task pauses, and a subscription is not.
    ends: fn(TaskState) -> bool,
    state: TaskState,
    can_stream: bool,
    /// The stream in hand is not the one that the caller opened, so its server does not know where to end it.
    stands_in: bool,
    /// The last event, while that is a snapshot which we asked for again. The same one is not shown twice.
    snapshot: Option<StreamResponse>,
}

impl Follower {
    pub(crate) fn new(client: &Client, task: SubscribeToTaskRequest, ends: fn(TaskState) -> bool) -> Self {
        let (state, can_stream) = (TaskState::Unspecified, client.card().is_none_or(AgentCard::can_stream));
        Self {
            client: client.clone(),
            task,
            position: None,
            ends,
            state,
            can_stream,
            stands_in: !can_stream,
            snapshot: None,
        }
    }

    pub(crate) fn standing_in(self) -> Self {
        Self { stands_in: true, ..self }
    }

    /// Subscribes, or else gets the task. `finished_too` says to get a task that refuses a subscription.
    pub(crate) async fn open(&mut self, finished_too: bool) -> Result<EventStream> {
        if self.can_stream {
            let mut context = self.client.resumable_context()?;
            if let Some(position) = self.position {
                context.parameters.insert(ServiceParameters::LAST_EVENT_ID, &position.to_string())?;
            }
            match self.client.call(context, Request::SubscribeToTask(self.task.clone())).await {
                // Servers refuse a finished task in each of these ways.
                Err(error) if finished_too && is_refusal(error.kind()) => self.can_stream = false,
                reply => return reply?.response.try_into(),
            }
        }
        Ok(one_event(StreamResponse::new().with_task(self.get().await?)))
    }

    async fn get(&self) -> Result<Task> {
        self.client.get_task(GetTaskRequest::new(&self.task.id).with_tenant(&self.task.tenant)).await
    }

    /// These events, and all that follow them until the task is done, over as many connections as that takes.
    pub(crate) fn follow(mut self, mut events: EventStream) -> EventStream {
        EventStream::new(async_stream::try_stream! {
            let (mut retries, mut was_finished) = (Retries::new(self.client.settings.patience), false);
            loop {
                let mut failure = match events.next().await {
                    Some(Ok(event)) => {
                        retries.failing_since = None;
                        if self.is_news(&event) {
                            if self.stands_in && self.snapshot.is_none() {
                                retries = Retries::new(self.client.settings.patience);
                            }
                            yield event;
                        }
                        if self.stands_in && (self.ends)(self.state) {
                            return;
                        }
                        continue;
                    }
                    Some(Err(error)) if self.task.id.is_empty() => Err(error)?,
                    _ if self.task.id.is_empty() || self.state.is_terminal() => return,
                    Some(Err(_)) if self.position.is_some() && (self.ends)(self.state) => return,
                    // Some servers refuse a finished task only once its stream is open.
                    Some(Err(error)) if self.stands_in && self.can_stream && is_refusal(error.kind()) => {
                        self.can_stream = false;
                        None
                    }
                    Some(Err(error)) => Some(error),
                    None if self.is_whole() || was_finished => return,
                    // Nothing follows the last event of a finished task, but a proxy's cut looks the same.
                    None if self.position.is_some() && self.state == TaskState::Unspecified => {
                        was_finished = self.get().await.is_ok_and(|task| task.state().is_terminal());
                        None
                    }
                    None if self.snapshot.is_some() => None,
                    None => Some(crate::stream::ended_early(self.state)),
                };
                events = loop {
                    match failure {
                        Some(error) => retries.after(self.about_task(error)).await?,
                        None => sleep(retries.pause()).await,
                    }
                    match Box::pin(self.open(true)).await {
                        Ok(events) => break events,
                        Err(error) => failure = Some(error),
                    }
                };
                self.stands_in = true;
            }
        })
    }

    fn is_news(&mut self, event: &Event) -> bool {
        if self.task.id.is_empty() {
            self.task.id = event.response.task_id().unwrap_or_default().into();
        }
        self.state = event.response.state().unwrap_or(self.state);
        self.position = event.position;
        if !self.stands_in || !matches!(event.response.payload, Some(Payload::Task(_))) {
            self.snapshot = None;
            return true;
        }
        self.snapshot.replace(event.response.clone()).as_ref() != Some(&event.response)
    }

    /// Whether a stream that has ended in order told all there is.
    fn is_whole(&self) -> bool {
        match self.position {
            // Other servers close a subscription too when its task pauses.
            None if self.can_stream => self.state.is_settled(),
            _ => (self.ends)(self.state),
        }
    }

    fn about_task(&self, error: Error) -> Error {
        if error.kind().is_retryable() { error.with_metadata("taskId", &self.task.id) } else { error }
    }
}

fn is_refusal(kind: ErrorKind) -> bool {
    use ErrorKind::{InvalidParams, MethodNotFound, TaskNotFound, UnsupportedOperation};
    matches!(kind, UnsupportedOperation | InvalidParams | TaskNotFound | MethodNotFound)
}

pub(crate) fn one_event(response: StreamResponse) -> EventStream {
    EventStream::new(stream::iter([Ok(Event::new(response, None))]))
}

impl Client {
    /// Asks for the positions of events, unless the card shows that the agent has none.
    pub(crate) fn resumable_context(&self) -> Result<CallContext> {
        let mut context = CallContext::default();
        if self.card().is_none_or(|card| card.extension(resume::URI).is_some()) {
            context.parameters.add_extension(resume::URI)?;
        }
        Ok(context)
    }
}
