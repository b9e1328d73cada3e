use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use triwire_core::{AgentCard, Caller, Interceptor, Interceptors, Limits, Result, resume};

use super::access::Access;
use super::quota::Quotas;
use super::{Handler, Lifetimes, Operations, Shared, background, housekeeping};
use crate::agent::{AnyAgent, Extensions};
use crate::push::{PushPolicy, Sender};
use crate::validate::InputModes;
use crate::{Extension, MemoryStore, Store};

/// The settings of a [`Handler`].
///
/// Streaming and webhooks are on, unless the card's capabilities say `false`.
#[must_use]
pub struct HandlerBuilder {
    card: AgentCard,
    agent: Box<dyn AnyAgent>,
    store: Option<Arc<dyn Store>>,
    limits: Limits,
    lifetimes: Lifetimes,
    resumable: bool,
    push: PushPolicy,
    access: Access,
    extensions: Extensions,
    interceptors: Interceptors,
    detect_repeats: bool,
    cancel_grace: Duration,
}

impl HandlerBuilder {
    pub(super) fn new(card: AgentCard, agent: Box<dyn AnyAgent>) -> Self {
        let mut extensions = Extensions::default();
        card.extensions().iter().filter(|each| each.uri != resume::URI).for_each(|each| extensions.add(each.clone()));
        Self {
            card,
            resumable: agent.is_resumable(),
            agent,
            lifetimes: Lifetimes::default(),
            store: None,
            limits: Limits::default(),
            push: PushPolicy::default(),
            access: Access::default(),
            extensions,
            interceptors: Interceptors::default(),
            detect_repeats: true,
            cancel_grace: Duration::from_secs(5),
        }
    }

    /// Keeps tasks here, instead of in a [`MemoryStore`] with the default limit.
    pub fn store(self, store: impl Store) -> Self {
        self.shared_store(Arc::new(store))
    }

    /// The same, for a store that the program keeps a handle on. Give a store to one handler at a time.
    pub fn shared_store(mut self, store: Arc<dyn Store>) -> Self {
        self.store = Some(store);
        self
    }

    /// Changes the limits.
    pub fn limits(mut self, change: impl FnOnce(&mut Limits)) -> Self {
        change(&mut self.limits);
        self
    }

    /// Changes how long tasks, runs and signals last.
    pub fn lifetimes(mut self, change: impl FnOnce(&mut Lifetimes)) -> Self {
        change(&mut self.lifetimes);
        self
    }

    /// Says [`Agent::is_resumable`](crate::Agent::is_resumable) for an agent that is a closure.
    pub fn resumable(mut self) -> Self {
        self.resumable = true;
        self
    }

    /// Changes where webhooks may point, and how they are retried.
    pub fn push(mut self, change: impl FnOnce(&mut PushPolicy)) -> Self {
        change(&mut self.push);
        self
    }

    /// Offers this card to authenticated callers.
    pub fn extended_card(mut self, card: AgentCard) -> Self {
        self.access.extended_card = Some(card);
        self
    }

    /// Offers each authenticated caller the extended card, or else the public one, as this function changes it.
    pub fn extended_card_for(mut self, change: impl Fn(&Caller, &mut AgentCard) + Send + Sync + 'static) -> Self {
        self.access.extended_card.get_or_insert_with(|| self.card.clone());
        self.access.tailor_card = Some(Box::new(change));
        self
    }

    /// Also serves calls that name this tenant, whose tasks are apart from all others. Any other tenant is refused.
    pub fn tenant(mut self, name: impl Into<String>) -> Result<Self> {
        self.access.add_tenant(name.into())?;
        Ok(self)
    }

    /// Lets callers share tasks and limits: those for whom this gives the same name, such as a team's, own them
    /// together. With `None`, a caller owns its own.
    pub fn owner(mut self, owner: impl Fn(&Caller) -> Option<String> + Send + Sync + 'static) -> Self {
        self.access.owner = Some(Box::new(owner));
        self
    }

    /// Declares an extension in the card, and runs it for the callers that ask.
    pub fn extension(mut self, extension: impl Extension) -> Self {
        self.extensions.add(extension);
        self
    }

    /// Runs this around each call, after authentication.
    pub fn interceptor(mut self, interceptor: impl Interceptor) -> Self {
        self.interceptors.push(interceptor);
        self
    }

    /// Gives the extended card to anonymous callers too, which §13.3 forbids.
    pub fn allow_anonymous_extended_card(mut self) -> Self {
        self.access.anonymous_extended_card = true;
        self
    }

    /// Runs a message again when it is sent again. By default a repeat gets the task of the first.
    pub fn allow_repeated_messages(mut self) -> Self {
        self.detect_repeats = false;
        self
    }

    /// How long a canceled run has to clean up before it is dropped: 5 s.
    pub fn cancel_grace(mut self, grace: Duration) -> Self {
        self.cancel_grace = grace;
        self
    }

    /// Starts the handler. Its background work ends when its last clone is dropped.
    ///
    /// # Panics
    /// Outside a tokio runtime.
    pub fn build(mut self) -> Handler {
        let capabilities = self.card.capabilities.get_or_insert_default();
        capabilities.streaming.get_or_insert(true);
        capabilities.push_notifications.get_or_insert(true);
        capabilities.extensions =
            self.extensions.declarations().cloned().chain([resume::declaration(self.detect_repeats)]).collect();
        if let Some(extended) = &mut self.access.extended_card {
            capabilities.extended_agent_card = Some(true);
            extended.capabilities = Some(capabilities.clone());
        }
        let shared = Arc::new(Shared {
            agent: self.agent,
            store: self.store.unwrap_or_else(|| Arc::new(MemoryStore::new())),
            limits: self.limits,
            lifetimes: self.lifetimes,
            resumable: self.resumable,
            cancel_grace: self.cancel_grace,
            sender: Sender::new(self.push),
            runs: TaskTracker::new(),
            deliveries: TaskTracker::new(),
            overdue: CancellationToken::new(),
            closed: CancellationToken::new(),
            input_modes: InputModes::of([&self.card].into_iter().chain(&self.access.extended_card)),
            card: self.card,
            access: self.access,
            extensions: self.extensions,
            detect_repeats: self.detect_repeats,
            quotas: Quotas::new(&self.limits),
        });
        let stop = shared.closed.child_token();
        shared.store.begin();
        shared.deliveries.spawn(background::dispatch(shared.clone(), stop.clone()));
        tokio::spawn(housekeeping::sweep(shared.clone(), stop.clone()));
        let intercepted = self.interceptors.around(Arc::new(Operations(shared.clone())));
        Handler { shared, intercepted, _stops_background_work: Arc::new(stop.drop_guard()) }
    }
}

impl fmt::Debug for HandlerBuilder {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("HandlerBuilder").field("agent", &self.card.name).finish_non_exhaustive()
    }
}
