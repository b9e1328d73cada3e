//! The request handler. Every rule of the protocol lives here; bindings only translate.

mod builder;
mod cursor;
mod list;
mod send;
mod tasks;
mod webhooks;

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

pub use builder::HandlerBuilder;
use tokio::sync::Semaphore;
use tokio::time::timeout;
use tokio_util::sync::{CancellationToken, DropGuard};
use tokio_util::task::TaskTracker;
use triwire_core::{
    AgentCard, BoxFuture, CallContext, Error, ErrorKind, Limits, PROTOCOL_VERSION, Reply, Request, Response, Result,
    Service, ServiceParameters, is_protocol_version,
};

use crate::agent::AnyAgent;
use crate::push::Sender;
use crate::store::{Scope, Store, TaskKey};
use crate::validate::{self, InputModes};
use crate::{Agent, run};

/// How long webhooks have, once the last run has ended, to hear of it.
const WEBHOOK_GRACE: Duration = Duration::from_secs(3);

/// Answers all eleven operations for one agent. Clones share everything.
#[derive(Clone)]
pub struct Handler {
    shared: Arc<Shared>,
    _stops_background_work: Arc<DropGuard>,
}

pub(crate) struct Shared {
    pub(crate) agent: Box<dyn AnyAgent>,
    pub(crate) store: Arc<dyn Store>,
    pub(crate) limits: Limits,
    pub(crate) cancel_grace: Duration,
    pub(crate) sender: Sender,
    /// Closed when a shutdown begins.
    pub(crate) runs: TaskTracker,
    pub(crate) deliveries: TaskTracker,
    /// Canceled when a shutdown's grace period has passed.
    pub(crate) overdue: CancellationToken,
    /// Canceled when no run is left, so that nothing more will be stored.
    pub(crate) closed: CancellationToken,
    card: AgentCard,
    extended_card: Option<AgentCard>,
    anonymous_extended_card: bool,
    input_modes: InputModes,
    detect_repeats: bool,
    run_permits: Arc<Semaphore>,
    stream_permits: Arc<Semaphore>,
}

/// A retryable refusal.
pub(crate) fn try_later(reason: impl Into<String>) -> Error {
    Error::new(ErrorKind::Unavailable, reason).with_retry_after(Duration::from_secs(1))
}

impl Handler {
    /// A handler with the default settings and a memory store.
    ///
    /// # Panics
    /// Outside a tokio runtime.
    pub fn new(card: AgentCard, agent: impl Agent) -> Self {
        Self::builder(card, agent).build()
    }

    /// A handler whose settings can be changed first.
    pub fn builder(card: AgentCard, agent: impl Agent) -> HandlerBuilder {
        HandlerBuilder::new(card, Box::new(agent))
    }

    /// The card, with the capabilities that are really switched on.
    pub fn card(&self) -> &AgentCard {
        &self.shared.card
    }

    /// The limits that it applies.
    pub fn limits(&self) -> Limits {
        self.shared.limits
    }

    /// Refuses new messages, gives runs `grace` to end and fails the rest. Then lets webhooks catch up, and ends each
    /// stream that is still open with a retryable error.
    pub async fn shutdown(&self, grace: Duration) {
        let Shared { runs, deliveries, overdue, closed, .. } = &*self.shared;
        runs.close();
        if timeout(grace, runs.wait()).await.is_err() {
            overdue.cancel();
            let _store_may_be_down = timeout(2 * run::LAST_MOMENT, runs.wait()).await;
        }
        closed.cancel();
        deliveries.close();
        if timeout(WEBHOOK_GRACE, deliveries.wait()).await.is_err() {
            tracing::warn!(webhooks = deliveries.len(), "stopping with webhooks still behind");
        }
    }
}

impl Service for Handler {
    fn call(&self, context: CallContext, request: Request) -> BoxFuture<'_, Result<Reply>> {
        // One future for each operation, so that a small one does not pay for the size of the largest.
        fn boxed<'a>(
            answer: impl Future<Output = Result<impl Into<Response>>> + Send + 'a,
        ) -> BoxFuture<'a, Result<Reply>> {
            Box::pin(futures_util::TryFutureExt::map_ok(answer, |response| response.into().into()))
        }
        let shared = &self.shared;
        let scope = match shared.admit(&context, &request) {
            Ok(scope) => scope,
            Err(error) => return Box::pin(async { Err(error) }),
        };
        match request {
            Request::SendMessage(request) => boxed(shared.send(scope, context, request)),
            Request::SendStreamingMessage(request) => boxed(shared.send_streaming(scope, context, request)),
            Request::GetTask(request) => boxed(shared.get(scope, request)),
            Request::ListTasks(request) => boxed(shared.list(scope, request)),
            Request::CancelTask(request) => boxed(shared.cancel(scope, request)),
            Request::SubscribeToTask(request) => boxed(shared.subscribe(scope, request)),
            Request::CreateTaskPushNotificationConfig(request) => boxed(shared.create_webhook(scope, request)),
            Request::GetTaskPushNotificationConfig(request) => boxed(shared.get_webhook(scope, request)),
            Request::ListTaskPushNotificationConfigs(request) => boxed(shared.list_webhooks(scope, request)),
            Request::DeleteTaskPushNotificationConfig(request) => boxed(shared.delete_webhook(scope, request)),
            Request::GetExtendedAgentCard(_) => boxed(std::future::ready(shared.extended_card(&context))),
            other => {
                let error = Error::new(ErrorKind::MethodNotFound, format!("no method {}", other.operation().name()));
                Box::pin(async { Err(error) })
            }
        }
    }
}

impl Shared {
    /// What every operation checks first. Gives the scope that the call is confined to.
    fn admit(&self, context: &CallContext, request: &Request) -> Result<Scope> {
        // §3.6.2 reads no version as 0.3, but only a 1.0 caller, such as a plain curl, knows these operations' names.
        let version = context.parameters.get(ServiceParameters::VERSION).unwrap_or_default();
        if !version.is_empty() && !is_protocol_version(version) {
            let message = format!("this agent speaks A2A {PROTOCOL_VERSION}, not {version:?}");
            return Err(Error::new(ErrorKind::VersionNotSupported, message));
        }
        if !request.tenant().is_empty() {
            return Err(Error::invalid("tenant", "this agent has no such tenant"));
        }
        Ok(Scope::new(request.tenant(), context.caller.as_ref().map_or("", |caller| caller.name())))
    }

    fn key(&self, scope: Scope, field: &str, id: &str) -> Result<TaskKey> {
        validate::id(field, id, &self.limits)?;
        Ok(TaskKey::new(scope, id))
    }

    fn extended_card(&self, context: &CallContext) -> Result<AgentCard> {
        if !self.card.has_extended_card() {
            return Err(Error::new(ErrorKind::UnsupportedOperation, "this agent has no extended card"));
        }
        let missing = || Error::new(ErrorKind::ExtendedAgentCardNotConfigured, "no extended card is configured");
        let card = self.extended_card.as_ref().ok_or_else(missing)?;
        if context.caller.is_none() && !self.anonymous_extended_card {
            return Err(Error::new(ErrorKind::Unauthenticated, "the extended card is for authenticated callers"));
        }
        Ok(card.clone())
    }
}

impl fmt::Debug for Handler {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Handler").field("agent", &self.card().name).finish_non_exhaustive()
    }
}
