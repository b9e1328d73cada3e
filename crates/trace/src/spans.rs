//! The spans: a call that we make, a call that we serve, a run of an agent, and a step of a run.

use std::time::Instant;

use futures_util::StreamExt;
use tracing::field::Empty;
use tracing::{Span, info_span};
use triwire_core::stream_response::Payload;
use triwire_core::{
    BoxFuture, CallContext, Error, EventStream, Reply, Request, Response, Result, Service, ServiceParameters,
    StreamResponse, Task,
};

use crate::TraceContext;
use crate::context::within;

/// Ids are cut to this length, since a span records them before the request's limits are checked.
const MAX_ID_BYTES: usize = 128;

macro_rules! call_span {
    ($name:literal, $kind:literal, $request:expr, $binding:expr) => {
        info_span!(
            target: "triwire",
            $name,
            otel.name = $request.operation().name(),
            otel.kind = $kind,
            otel.status_code = Empty,
            binding = $binding,
            tenant = Empty,
            task_id = Empty,
            context_id = Empty,
            trace_id = Empty,
            error = Empty,
        )
    };
}

/// Makes a call in a span of its own. It continues the trace that its parameters name, or else the current one.
pub fn call(service: &dyn Service, mut context: CallContext, request: Request) -> BoxFuture<'_, Result<Reply>> {
    let span = call_span!("call", "client", request, Empty);
    let parent = TraceContext::of(&context.parameters).or_else(TraceContext::current);
    if span.is_disabled() {
        if let Some(parent) = &parent {
            parent.write(&mut context.parameters);
        }
        return service.call(context, request);
    }
    traced(service, span, parent, context, request, |_| true)
}

/// Answers a call in a span of its own, which continues the caller's trace. The service then finds that span's context
/// in the parameters. `binding` is the name that a card gives it, such as `JSONRPC`.
pub fn serve<'a>(
    service: &'a dyn Service,
    binding: &str,
    context: CallContext,
    request: Request,
) -> BoxFuture<'a, Result<Reply>> {
    let span = call_span!("serve", "server", request, binding);
    let parent = TraceContext::of(&context.parameters);
    match parent {
        None if span.is_disabled() => service.call(context, request),
        Some(_) if span.is_disabled() => Box::pin(within(span, parent, service.call(context, request))),
        // A caller's mistake is no failure of the server.
        _ => traced(service, span, parent, context, request, |error| error.kind().http_status() >= 500),
    }
}

/// Does an agent's work on a task in a span named `what`, in the trace of the call that had these parameters.
/// `outcome` says how it ended, and whether that is a failure.
///
/// Only `triwire-server` runs agents, so this is not part of the stable API.
#[doc(hidden)]
pub fn run<'a, T: 'a>(
    what: &'static str,
    agent: &str,
    task: &Task,
    parameters: &ServiceParameters,
    work: BoxFuture<'a, T>,
    outcome: fn(&T) -> (&'static str, bool),
) -> BoxFuture<'a, T> {
    let span = info_span!(
        target: "triwire",
        parent: None,
        "run",
        otel.name = what,
        otel.status_code = Empty,
        agent,
        task_id = task.id,
        context_id = task.context_id,
        trace_id = Empty,
        outcome = Empty,
    );
    let parent = TraceContext::of(parameters);
    if span.is_disabled() && parent.is_none() {
        return work;
    }
    let own = join(&span, parent);
    let began = Instant::now();
    Box::pin(within(span.clone(), own, async move {
        let ended = work.await;
        let (outcome, failed) = outcome(&ended);
        span.record("outcome", outcome).record("otel.status_code", failed.then_some("error"));
        tracing::info!(target: "triwire", seconds = began.elapsed().as_secs_f64(), "a run ended");
        ended
    }))
}

/// Does one attempt of an agent's step in a span of its own, inside the current one. Attempts count from 1.
pub async fn step<T, E>(name: &str, attempt: u32, work: impl Future<Output = Result<T, E>>) -> Result<T, E> {
    let span = info_span!(target: "triwire", "step", otel.name = name, otel.status_code = Empty, attempt);
    let result = tracing::Instrument::instrument(work, span.clone()).await;
    span.record("otel.status_code", result.is_err().then_some("error"));
    result
}

/// Puts a span in its parent's trace, and gives the context for what happens inside it.
fn join(span: &Span, parent: Option<TraceContext>) -> Option<TraceContext> {
    if span.is_disabled() {
        return parent;
    }
    if let Some(parent) = &parent {
        parent.set_as_parent_of(span);
    }
    let own = TraceContext::of_span(span).or(parent);
    span.record("trace_id", own.as_ref().map(TraceContext::trace_id));
    own
}

fn traced(
    service: &dyn Service,
    span: Span,
    parent: Option<TraceContext>,
    mut context: CallContext,
    request: Request,
    is_failure: fn(&Error) -> bool,
) -> BoxFuture<'_, Result<Reply>> {
    let own = join(&span, parent);
    if let Some(own) = &own {
        own.write(&mut context.parameters);
    }
    let mut recorder =
        CallRecorder { span: span.clone(), began: Instant::now(), has_task: false, has_context: false, is_failure };
    recorder.request(&request);
    let reply = span.in_scope(|| service.call(context, request));
    Box::pin(within(span, own, async move { recorder.result(reply.await) }))
}

/// Adds to a call's span what becomes known, each thing once. The span lasts as long as this does.
struct CallRecorder {
    span: Span,
    began: Instant,
    has_task: bool,
    has_context: bool,
    is_failure: fn(&Error) -> bool,
}

impl CallRecorder {
    fn request(&mut self, request: &Request) {
        self.id("tenant", request.tenant());
        match request {
            Request::SendMessage(send) | Request::SendStreamingMessage(send) => {
                if let Some(message) = &send.message {
                    self.ids(&message.task_id, &message.context_id);
                }
            }
            Request::ListTasks(list) => self.ids("", &list.context_id),
            other => self.ids(other.task_id().unwrap_or_default(), ""),
        }
    }

    fn result(mut self, result: Result<Reply>) -> Result<Reply> {
        let mut reply = result.inspect_err(|error| self.error(error))?;
        match reply.response {
            Response::Task(ref task) => self.ids(&task.id, &task.context_id),
            Response::Sent(ref sent) => {
                if let Some(task) = sent.task() {
                    self.ids(&task.id, &task.context_id);
                }
                if let Some(message) = sent.message() {
                    self.ids(&message.task_id, &message.context_id);
                }
            }
            Response::Stream(events) => {
                reply.response = Response::Stream(EventStream::new(events.inspect(move |event| match event {
                    Ok(event) => self.event(&event.response),
                    Err(error) => self.error(error),
                })));
            }
            _ => {}
        }
        Ok(reply)
    }

    fn event(&mut self, event: &StreamResponse) {
        match &event.payload {
            Some(Payload::Task(task)) => self.ids(&task.id, &task.context_id),
            Some(Payload::Message(message)) => self.ids(&message.task_id, &message.context_id),
            Some(Payload::StatusUpdate(update)) => self.ids(&update.task_id, &update.context_id),
            Some(Payload::ArtifactUpdate(update)) => self.ids(&update.task_id, &update.context_id),
            _ => {}
        }
    }

    /// Records only the kind, since an error's message may quote the request.
    fn error(&self, error: &Error) {
        self.span.record("error", error.kind().reason());
        self.span.record("otel.status_code", (self.is_failure)(error).then_some("error"));
    }

    fn ids(&mut self, task: &str, context: &str) {
        self.has_task = self.has_task || self.id("task_id", task);
        self.has_context = self.has_context || self.id("context_id", context);
    }

    /// Records an id unless it is empty, and returns whether it did.
    fn id(&self, field: &str, id: &str) -> bool {
        if !id.is_empty() {
            self.span.record(field, &id[..id.floor_char_boundary(MAX_ID_BYTES)]);
        }
        !id.is_empty()
    }
}

impl Drop for CallRecorder {
    fn drop(&mut self) {
        let seconds = self.began.elapsed().as_secs_f64();
        self.span.in_scope(|| tracing::info!(target: "triwire", seconds, "a call ended"));
    }
}
