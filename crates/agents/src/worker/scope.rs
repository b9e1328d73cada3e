//! Following one piece of a worker's work to its end: a turn, a clean-up, or an attempt at a step.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use futures_util::FutureExt;
use serde_json::value::RawValue;
use tokio::task::unconstrained;
use tokio::time::{Instant, timeout_at};
use triwire_core::{BoxFuture, StreamResponse, TaskState, Value, from_json, new_id};
use triwire_server::{AgentError, Turn};

use super::connection::{Channel, Connection};
use super::events::{self, Settled};
use super::frames::{Ended, FromWorker, ToWorker};

/// How long an executor may go on after it has settled its task, as to save a session, before the task shows that.
const LINGER: Duration = Duration::from_secs(2);
const MOST_REQUESTS: usize = 1024;
/// The id of the one request that we make ourselves. A worker counts from 1.
const WAITING_FOR_ACCESS: u64 = 0;

/// What the scopes of one run share.
pub(super) struct Run<'a> {
    pub(super) turn: &'a Turn,
    pub(super) worker: Arc<Connection>,
    /// Each attempt that is under way holds a clone.
    pub(super) attempts: Arc<()>,
}

pub(super) enum Finish {
    Returned(Ended),
    Settled(Settled),
    /// The worker has gone.
    Lost,
}

pub(super) struct Scope<'a> {
    run: &'a Run<'a>,
    channel: Channel,
    /// A plain list, so that the driver of steps sees each wait itself, and can tell when nothing else goes on.
    requests: Vec<(u64, BoxFuture<'a, Result<Value, AgentError>>)>,
    replies: u64,
    is_idle: bool,
    has_reported: bool,
    settled: Option<Settled>,
    lingers_until: Option<Instant>,
}

impl<'a> Scope<'a> {
    pub(super) fn open(run: &'a Run<'a>, first: &ToWorker) -> Self {
        Self {
            run,
            channel: run.worker.open(first),
            requests: Vec::new(),
            replies: 0,
            is_idle: false,
            has_reported: false,
            settled: None,
            lingers_until: None,
        }
    }

    pub(super) async fn finish(mut self) -> Result<Finish, AgentError> {
        loop {
            let next = match self.lingers_until {
                Some(deadline) => timeout_at(deadline, self.next_frame()).await,
                None => Ok(self.next_frame().await),
            };
            let frame = match next {
                Ok(Some(frame)) => frame,
                Ok(None) => return Ok(self.settled_or(Finish::Lost)),
                Err(_) if self.waits_for_access() => continue,
                Err(_) => {
                    self.channel.farewell = Some(ToWorker::Release(()));
                    return Ok(self.settled_or(Finish::Lost));
                }
            };
            self.is_idle = false;
            let unreadable = |error| format!("the worker sent what cannot be read: {error}");
            match from_json(frame.get().as_bytes()).map_err(unreadable)? {
                FromWorker::Event(event) => self.report(*event).await?,
                FromWorker::EventV03(event) => self.report(triwire_v03::read_in_any_spelling(event)?).await?,
                FromWorker::Request(..) if self.requests.len() >= MOST_REQUESTS => {
                    return Err(format!("a turn can wait for at most {MOST_REQUESTS} things at once").into());
                }
                FromWorker::Request(id, request) => self.requests.push((id, Box::pin(request.perform(self.run, id)))),
                FromWorker::Abandon(abandoned) => self.requests.retain(|(id, _)| *id != abandoned),
                FromWorker::Idle(replies) => self.is_idle = replies == self.replies,
                FromWorker::End(ended) => {
                    self.channel.farewell = None;
                    return Ok(self.settled_or(Finish::Returned(ended)));
                }
            }
        }
    }

    fn settled_or(&mut self, otherwise: Finish) -> Finish {
        self.settled.take().map_or(otherwise, Finish::Settled)
    }

    /// `None` once the worker has gone.
    async fn next_frame(&mut self) -> Option<Box<RawValue>> {
        poll_fn(|cx| {
            self.poll_requests(cx);
            if self.is_idle && !self.requests.is_empty() && Arc::strong_count(&self.run.attempts) == 1 {
                // This takes our waker back from the queue, which would keep the run from being suspended.
                return unconstrained(self.channel.frames.recv()).now_or_never().map_or(Poll::Pending, Poll::Ready);
            }
            self.channel.frames.poll_recv(cx)
        })
        .await
    }

    fn poll_requests(&mut self, cx: &mut Context) {
        self.requests.retain_mut(|(id, request)| {
            let Poll::Ready(result) = request.as_mut().poll(cx) else { return true };
            self.channel.send(&ToWorker::Reply(*id, result.into()));
            self.replies += 1;
            self.is_idle = false;
            false
        });
    }

    async fn report(&mut self, event: StreamResponse) -> Result<(), AgentError> {
        if self.settled.as_ref().is_some_and(|settled| settled.state.is_terminal()) {
            return Ok(());
        }
        // The executor goes on, so a pause is over. Only an artifact may follow a question and leave it standing.
        self.requests.retain(|(id, _)| *id != WAITING_FOR_ACCESS);
        if event.state().is_some() || self.lingers_until.is_none() {
            self.settled = None;
            self.lingers_until = None;
        }
        let is_first = !std::mem::replace(&mut self.has_reported, true);
        let mut reported = pin!(events::report(self.run.turn, event, is_first));
        let beside_requests = poll_fn(|cx| match reported.as_mut().poll(cx) {
            Poll::Pending => {
                self.poll_requests(cx);
                Poll::Pending
            }
            ready => ready,
        });
        if let Some(settled) = beside_requests.await? {
            self.settled = Some(settled);
            self.lingers_until = Some(Instant::now() + LINGER);
        }
        Ok(())
    }

    /// An executor may say that it needs access, and keep running until it has that. The task shows so meanwhile.
    fn waits_for_access(&mut self) -> bool {
        let Some(Settled { state: TaskState::AuthRequired, message }) = self.settled.clone() else { return false };
        let turn = self.run.turn;
        let pause = async move {
            let explanation = message.unwrap_or_else(|| "The agent needs access.".into());
            turn.ask_for_auth(&format!("access-{}", new_id()), explanation).await.map(|_| Value::Null)
        };
        self.requests.push((WAITING_FOR_ACCESS, Box::pin(pause)));
        self.lingers_until = None;
        true
    }
}
