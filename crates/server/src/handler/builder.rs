use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use triwire_core::{AgentCard, Limits};

use super::{Handler, Shared};
use crate::agent::AnyAgent;
use crate::push::{self, PushPolicy, Sender};
use crate::validate::InputModes;
use crate::{MemoryStore, Store};

/// The settings of a [`Handler`].
///
/// Streaming and webhooks are on, unless the card's capabilities say `false`.
#[must_use]
pub struct HandlerBuilder {
    card: AgentCard,
    agent: Box<dyn AnyAgent>,
    store: Option<Arc<dyn Store>>,
    limits: Limits,
    push: PushPolicy,
    extended_card: Option<AgentCard>,
    anonymous_extended_card: bool,
    detect_repeats: bool,
    cancel_grace: Duration,
}

impl HandlerBuilder {
    pub(super) fn new(card: AgentCard, agent: Box<dyn AnyAgent>) -> Self {
        Self {
            card,
            agent,
            store: None,
            limits: Limits::default(),
            push: PushPolicy::default(),
            extended_card: None,
            anonymous_extended_card: false,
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

    /// Changes where webhooks may point, and how they are retried.
    pub fn push(mut self, change: impl FnOnce(&mut PushPolicy)) -> Self {
        change(&mut self.push);
        self
    }

    /// Offers this card to authenticated callers.
    pub fn extended_card(mut self, card: AgentCard) -> Self {
        self.extended_card = Some(card);
        self
    }

    /// Gives the extended card to anonymous callers too, which §13.3 forbids.
    pub fn allow_anonymous_extended_card(mut self) -> Self {
        self.anonymous_extended_card = true;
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
        if let Some(extended) = &mut self.extended_card {
            capabilities.extended_agent_card = Some(true);
            extended.capabilities = Some(capabilities.clone());
        }
        let permits = |limit: usize| Arc::new(Semaphore::new(limit.min(Semaphore::MAX_PERMITS)));
        let shared = Arc::new(Shared {
            agent: self.agent,
            store: self.store.unwrap_or_else(|| Arc::new(MemoryStore::new())),
            limits: self.limits,
            cancel_grace: self.cancel_grace,
            sender: Sender::new(self.push),
            runs: TaskTracker::new(),
            deliveries: TaskTracker::new(),
            overdue: CancellationToken::new(),
            closed: CancellationToken::new(),
            input_modes: InputModes::of([&self.card].into_iter().chain(&self.extended_card)),
            card: self.card,
            extended_card: self.extended_card,
            anonymous_extended_card: self.anonymous_extended_card,
            detect_repeats: self.detect_repeats,
            run_permits: permits(self.limits.running_tasks),
            stream_permits: permits(self.limits.open_streams),
        });
        let stop = shared.closed.child_token();
        shared.deliveries.spawn(push::dispatch(shared.clone(), stop.clone()));
        Handler { shared, _stops_background_work: Arc::new(stop.drop_guard()) }
    }
}

impl fmt::Debug for HandlerBuilder {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("HandlerBuilder").field("agent", &self.card.name).finish_non_exhaustive()
    }
}
