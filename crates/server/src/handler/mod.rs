//! The request handler. Every rule of the protocol lives here; bindings only translate.
//!
//! The handler starts runs (`run`) and deliveries (`push`). Runs call agents (`agent`), and all of them use the store
//! (`storage`). Nothing depends the other way.

mod access;
mod background;
mod builder;
mod cursor;
#[cfg(feature = "files")]
mod files;
mod housekeeping;
mod list;
#[cfg(feature = "steps")]
mod mail;
#[cfg(feature = "admin")]
mod operator;
mod quota;
mod send;
#[cfg(feature = "steps")]
mod signals;
mod tasks;
mod vitals;
mod webhooks;

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

pub use builder::HandlerBuilder;
use futures_util::TryFutureExt;
pub use housekeeping::Lifetimes;
#[cfg(feature = "admin")]
pub use operator::{Retried, Retry};
#[cfg(feature = "steps")]
pub use signals::Signaled;
use tokio::time::{timeout, timeout_at};
use tokio_util::sync::DropGuard;
use triwire_core::log::Entry;
use triwire_core::{
    AgentCard, BoxFuture, CallContext, Caller, Error, ErrorKind, Limits, Reply, Request, Response, Result, Service,
    ServiceParameters,
};
pub use vitals::Load;

use crate::agent::Host;
use crate::errors::ForCaller;
use crate::push::{Deliveries, Format};
use crate::run::Runner;
use crate::storage::Storage;
use crate::store::{Scope, TaskKey};
use crate::{Agent, run, validate};

/// How long webhooks have, once the last run has ended, to hear of it.
const WEBHOOK_GRACE: Duration = Duration::from_secs(3);

/// Answers all eleven operations for an agent, or for several by tenant. Clones share everything.
///
/// It needs no socket, so a test can call it directly:
///
/// ```
/// use triwire_core::{AgentCard, ServiceExt};
/// use triwire_server::{Handler, Turn};
///
/// # #[tokio::main(flavor = "current_thread")]
/// # async fn main() -> triwire_core::Result<()> {
/// let shout = |turn: Turn| async move { Ok(turn.text().to_uppercase()) };
/// let handler = Handler::new(AgentCard::new("Shouter", "Says it back, louder"), shout);
/// assert_eq!(handler.send_message("hi").await?.text(), "HI");
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct Handler {
    operations: Arc<Operations>,
    intercepted: Arc<dyn Service>,
    _stops_background_work: Arc<DropGuard>,
}

/// The protocol's operations, behind the interceptors. They read and write the store, and start runs.
struct Operations {
    access: access::Access,
    quotas: quota::Quotas,
    limits: Limits,
    lifetimes: Lifetimes,
    detect_repeats: bool,
    storage: Storage,
    runner: Runner,
    deliveries: Deliveries,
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
        &self.operations.host().first.card
    }

    /// The card of the agent that [`HandlerBuilder::agent`] added for this tenant, or else the first agent's.
    pub fn card_of(&self, tenant: &str) -> &AgentCard {
        &self.operations.host().profile(tenant).card
    }

    /// The same as it is now, if that agent's card [can change](Agent::latest_card).
    pub fn latest_card_of(&self, tenant: &str) -> Option<AgentCard> {
        self.operations.host().profile(tenant).latest_card()
    }

    /// Whether [`HandlerBuilder::agent`] added an agent for this tenant.
    pub fn has_agent(&self, tenant: &str) -> bool {
        self.operations.host().others.iter().any(|other| other.tenant == tenant)
    }

    /// The tenants that it serves, beside calls that name none.
    pub fn tenants(&self) -> &[String] {
        &self.operations.host().tenants
    }

    /// The limits that it applies.
    pub fn limits(&self) -> Limits {
        self.operations.limits
    }

    /// The same handler, to which a call that names no caller comes from this one: for tests, and for calls in this
    /// process.
    #[must_use]
    pub fn as_caller(&self, caller: impl Into<Caller>) -> Self {
        Self { intercepted: Arc::new(AsCaller(caller.into(), self.intercepted.clone())), ..self.clone() }
    }

    /// Wakes every task that is [waiting](crate::Outcome::waiting) on this key, and gives their number. If none is,
    /// the signal is kept for the first that will, so it may come before the wait is stored. Either way it is stored
    /// when this returns.
    ///
    /// The waits of durable steps hear only `signal_task`, which names one task and says what became of the signal.
    ///
    /// # Errors
    /// If the key or the value is past [its limit](Limits), or the store fails.
    pub async fn signal(&self, key: &str, value: impl Into<serde_json::Value>) -> Result<usize> {
        let Operations { storage, limits, lifetimes, .. } = &*self.operations;
        let signal = Entry::Signal(Arc::new(value.into().into()));
        validate::id("key", key, limits)?;
        validate::entry(&signal, limits)?;
        storage.store.signal(key, signal, lifetimes.early_signal).await.map_err(|error| error.for_caller(""))
    }

    /// Refuses new messages, and gives runs `grace` to end. The rest are handed over to the next server where they can
    /// be resumed, and fail otherwise. Then lets webhooks catch up, and ends each open stream with a retryable error.
    pub async fn shutdown(&self, grace: Duration) {
        let Storage { store, closed, .. } = &self.operations.storage;
        let runs = &self.operations.runner.tracker;
        let deliveries = &self.operations.deliveries.tracker;
        runs.close();
        store.drain();
        if timeout(grace, runs.wait()).await.is_err() {
            self.operations.host().overdue.cancel();
            let _store_may_be_down = timeout(2 * run::LAST_MOMENT, runs.wait()).await;
        }
        closed.cancel();
        deliveries.close();
        if timeout(WEBHOOK_GRACE, deliveries.wait()).await.is_err() {
            tracing::warn!(webhooks = deliveries.len(), "stopping with webhooks still behind");
        }
        let _store_may_be_down = timeout(2 * run::LAST_MOMENT, store.end()).await;
    }
}

impl Service for Handler {
    fn call(&self, context: CallContext, request: Request) -> BoxFuture<'_, Result<Reply>> {
        self.intercepted.call(context, request)
    }

    fn local_card(&self, tenant: &str) -> Option<Cow<'_, AgentCard>> {
        Some(self.latest_card_of(tenant).map_or(Cow::Borrowed(self.card_of(tenant)), Cow::Owned))
    }
}

struct AsCaller(Caller, Arc<dyn Service>);

impl Service for AsCaller {
    fn call(&self, mut context: CallContext, request: Request) -> BoxFuture<'_, Result<Reply>> {
        context.caller.get_or_insert_with(|| self.0.clone());
        self.1.call(context, request)
    }
}

/// Gives each call to its operation, within the call's deadline.
struct Dispatcher(Arc<Operations>);

impl Service for Dispatcher {
    fn call(&self, context: CallContext, request: Request) -> BoxFuture<'_, Result<Reply>> {
        let deadline = context.deadline;
        let reply = self.0.dispatch(context, request).unwrap_or_else(|error| Box::pin(async { Err(error) }));
        let Some(deadline) = deadline else { return reply };
        let late = |_| Error::new(ErrorKind::Timeout, "the call's deadline passed");
        Box::pin(async move { timeout_at(deadline.into(), reply).await.map_err(late)? })
    }
}

impl Operations {
    fn dispatch(self: &Arc<Self>, context: CallContext, request: Request) -> Result<BoxFuture<'_, Result<Reply>>> {
        // One future for each operation, so that a small one does not pay for the size of the largest.
        fn boxed<'a>(
            echo: ServiceParameters,
            answer: impl Future<Output = Result<impl Into<Response>>> + Send + 'a,
        ) -> BoxFuture<'a, Result<Reply>> {
            Box::pin(answer.map_ok(|response| Reply::new(response, echo)))
        }
        let scope = self.access.admit(self.host(), &context, &request)?;
        self.quotas.count_call(&scope)?;
        let profile = self.host().profile(request.tenant());
        let echo = access::echoed_extensions(profile, &context)?;
        Ok(match request {
            Request::SendMessage(request) => boxed(echo, self.send(scope, context, request)?),
            Request::SendStreamingMessage(request) => boxed(echo, self.send_streaming(scope, context, request)),
            Request::GetTask(request) => boxed(echo, self.get(scope, request)),
            Request::ListTasks(request) => boxed(echo, self.list(scope, request)),
            Request::CancelTask(request) => boxed(echo, self.cancel(scope, context, request)),
            Request::SubscribeToTask(request) => boxed(echo, self.subscribe(scope, context, request)),
            Request::CreateTaskPushNotificationConfig(request) => {
                boxed(echo, self.create_webhook(scope, Format::of(&context), request))
            }
            Request::GetTaskPushNotificationConfig(request) => boxed(echo, self.get_webhook(scope, request)),
            Request::ListTaskPushNotificationConfigs(request) => boxed(echo, self.list_webhooks(scope, request)),
            Request::DeleteTaskPushNotificationConfig(request) => boxed(echo, self.delete_webhook(scope, request)),
            Request::GetExtendedAgentCard(_) => {
                boxed(echo, std::future::ready(self.access.extended_card(profile, &context)))
            }
            other => {
                return Err(Error::new(ErrorKind::MethodNotFound, format!("no method {}", other.operation().name())));
            }
        })
    }

    fn host(&self) -> &Host {
        &self.runner.host
    }

    fn key(&self, scope: Scope, field: &str, id: &str) -> Result<TaskKey> {
        validate::id(field, id, &self.limits)?;
        Ok(TaskKey::new(scope, id))
    }
}

impl fmt::Debug for Handler {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Handler").field("agent", &self.card().name).finish_non_exhaustive()
    }
}
