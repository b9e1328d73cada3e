use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use triwire_core::{AgentCard, Caller, Error, Interceptor, Interceptors, Limits, Result};

use super::access::{Access, add_tenant};
use super::quota::Quotas;
use super::{Dispatcher, Handler, Lifetimes, Operations, background, housekeeping};
use crate::agent::{AnyAgent, Extensions, Host, Profile};
use crate::push::{Deliveries, PushPolicy};
use crate::run::Runner;
use crate::storage::Storage;
use crate::{Agent, Extension, MemoryStore, Store};

/// The settings of a [`Handler`].
///
/// Streaming and webhooks are on, unless the card's capabilities say `false`.
#[must_use]
pub struct HandlerBuilder {
    first: Profile,
    others: Vec<Profile>,
    tenants: Vec<String>,
    store: Option<Arc<dyn Store>>,
    #[cfg(feature = "files")]
    files: Option<Arc<dyn crate::files::FileBackend>>,
    limits: Limits,
    lifetimes: Lifetimes,
    push: PushPolicy,
    access: Access,
    extensions: Extensions,
    interceptors: Interceptors,
    detect_repeats: bool,
    is_operated: bool,
    cancel_grace: Duration,
}

impl HandlerBuilder {
    pub(super) fn new(card: AgentCard, agent: Box<dyn AnyAgent>) -> Self {
        Self {
            first: Profile::new(String::new(), card, agent),
            others: Vec::new(),
            tenants: Vec::new(),
            lifetimes: Lifetimes::default(),
            store: None,
            #[cfg(feature = "files")]
            files: None,
            limits: Limits::default(),
            push: PushPolicy::default(),
            access: Access::default(),
            extensions: Extensions::default(),
            interceptors: Interceptors::default(),
            detect_repeats: true,
            is_operated: false,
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

    /// The store that it will keep tasks in.
    #[doc(hidden)]
    pub fn task_store(&mut self) -> Arc<dyn Store> {
        self.store.get_or_insert_with(|| Arc::new(MemoryStore::new())).clone()
    }

    /// Keeps large files here, instead of in the tasks' logs.
    #[doc(hidden)]
    #[cfg(feature = "files")]
    pub fn files(mut self, files: Arc<dyn crate::files::FileBackend>) -> Self {
        self.files = Some(files);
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

    /// Says [`Agent::is_resumable`] for an agent that is a closure: the one that was added last.
    pub fn resumable(mut self) -> Self {
        self.others.last_mut().unwrap_or(&mut self.first).resumable = true;
        self
    }

    /// Says [`Agent::takes_messages`] for every task of an agent that is a closure: the one that was added last.
    #[cfg(feature = "steps")]
    pub fn inbox(mut self) -> Self {
        self.others.last_mut().unwrap_or(&mut self.first).has_inbox = true;
        self
    }

    /// Stores each turn's caller and trace, and counts model tokens, for the operator's API.
    #[cfg(feature = "admin")]
    pub fn operated(mut self) -> Self {
        self.is_operated = true;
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
        self.access.extended_card.get_or_insert_with(|| self.first.card.clone());
        self.access.tailor_card = Some(Box::new(change));
        self
    }

    /// Also serves calls that name this tenant, whose tasks are apart from all others. Any other tenant is refused.
    ///
    /// # Errors
    /// If the name could not be the first segment of a REST path.
    pub fn tenant(mut self, name: impl Into<String>) -> Result<Self> {
        add_tenant(&mut self.tenants, name.into())?;
        Ok(self)
    }

    /// Serves another agent, with its own card, to the calls that name this tenant. It shares the store, limits,
    /// extensions and interceptors with the first, but not the extended card.
    ///
    /// # Errors
    /// If the tenant has an agent already, or [`HandlerBuilder::tenant`] would refuse its name.
    pub fn agent(mut self, tenant: impl Into<String>, card: AgentCard, agent: impl Agent) -> Result<Self> {
        let tenant = tenant.into();
        if self.others.iter().any(|other| other.tenant == tenant) {
            return Err(Error::setup(format!("the tenant {tenant:?} has an agent already")));
        }
        add_tenant(&mut self.tenants, tenant.clone())?;
        self.others.push(Profile::new(tenant, card, Box::new(agent)));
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
        self.first.complete(&self.extensions, self.detect_repeats, self.access.extended_card.as_mut());
        for other in &mut self.others {
            other.complete(&self.extensions, self.detect_repeats, None);
        }
        let storage = Storage::new(self.task_store());
        #[cfg(feature = "files")]
        let storage = Storage { files: self.files, ..storage };
        let host = Host {
            #[cfg(feature = "files")]
            fetcher: crate::push::Fetcher::new(self.push.clone()),
            first: self.first,
            others: self.others,
            tenants: self.tenants,
            storage: storage.clone(),
            limits: self.limits,
            is_operated: self.is_operated,
            overdue: CancellationToken::new(),
        };
        let runner = Runner {
            host: Arc::new(host),
            tracker: TaskTracker::new(),
            cancel_grace: self.cancel_grace,
            time_limit: self.lifetimes.run,
            resume_attempts: self.lifetimes.resume_attempts,
        };
        let deliveries = Deliveries::new(storage.clone(), self.push);
        let operations = Arc::new(Operations {
            access: self.access,
            quotas: Quotas::new(&self.limits),
            limits: self.limits,
            lifetimes: self.lifetimes,
            detect_repeats: self.detect_repeats,
            storage,
            runner,
            deliveries,
        });
        let stop = operations.storage.closed.child_token();
        operations.storage.store.limit_claims(operations.quotas.runs.room());
        operations.storage.store.begin();
        operations.deliveries.tracker.spawn(background::dispatch(operations.clone(), stop.clone()));
        tokio::spawn(housekeeping::sweep(operations.clone(), stop.clone()));
        #[cfg(feature = "files")]
        let service = super::files::serve(Dispatcher(operations.clone()), &stop);
        #[cfg(not(feature = "files"))]
        let service = Arc::new(Dispatcher(operations.clone()));
        let intercepted = self.interceptors.around(service);
        Handler { operations, intercepted, _stops_background_work: Arc::new(stop.drop_guard()) }
    }
}

impl fmt::Debug for HandlerBuilder {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("HandlerBuilder").field("agent", &self.first.card.name).finish_non_exhaustive()
    }
}
