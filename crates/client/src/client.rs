use std::borrow::Cow;
use std::sync::Arc;
use std::time::{Duration, Instant};

use triwire_auth::Principal;
use triwire_core::{
    AgentCard, AgentInterface, BoxFuture, CallContext, CancelTaskRequest, DeleteTaskPushNotificationConfigRequest,
    Error, ErrorKind, GetExtendedAgentCardRequest, GetTaskPushNotificationConfigRequest, Interceptor, Interceptors,
    ListTaskPushNotificationConfigsRequest, ListTaskPushNotificationConfigsResponse, ListTasksRequest,
    ListTasksResponse, Reply, Request, Result, Service, ServiceExt, ServiceParameters, Task,
    TaskPushNotificationConfig,
};
use triwire_http::client::{Tolerance, Warnings};
use triwire_http::is_over_budget;

use crate::factory::{LazyRoutes, Routes};
use crate::follow::Patience;

/// Calls one agent, over any transport or in this process. Clones are cheap and share their connections.
///
/// ```no_run
/// use triwire_client::Client;
/// use triwire_core::{Result, TaskState};
///
/// async fn book(agent: &Client) -> Result<String> {
///     let mut response = agent.send("Book a room").await?;
///     if response.task().is_some_and(|task| task.state() == TaskState::InputRequired) {
///         response = agent.send(response.answer("In Porto")).await?;
///     }
///     Ok(response.completed()?.text())
/// }
/// ```
///
/// Any call can fail with the agent's own error, such as [`ErrorKind::Unauthenticated`], with [`ErrorKind::Timeout`] after
/// [its time](Self::with_timeout), or with [`ErrorKind::InvalidAgentResponse`] if the reply cannot be read.
/// [`ErrorKind::is_retryable`] says whether another try may help.
#[derive(Clone, Debug)]
pub struct Client {
    transport: Arc<dyn Service>,
    /// The transport behind the interceptors.
    service: Arc<dyn Service>,
    pub(crate) routes: Option<Arc<LazyRoutes>>,
    pub(crate) settings: Settings,
}

/// What a factory hands to each of its clients.
#[derive(Clone, Debug)]
pub(crate) struct Settings {
    pub(crate) parameters: ServiceParameters,
    pub(crate) interceptors: Interceptors,
    pub(crate) timeout: Option<Duration>,
    pub(crate) patience: Duration,
    pub(crate) resends: bool,
    pub(crate) poll_interval: Option<Duration>,
    pub(crate) warnings: Warnings,
    is_strict: bool,
    tenant: Option<Arc<str>>,
    pub(crate) principal: Option<Arc<Principal>>,
}

impl Settings {
    /// When a call that begins now is out of time.
    pub(crate) fn deadline(&self) -> Option<Instant> {
        self.timeout.and_then(|timeout| Instant::now().checked_add(timeout))
    }
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            parameters: ServiceParameters::default(),
            interceptors: Interceptors::default(),
            timeout: None,
            patience: Duration::from_secs(60),
            resends: false,
            poll_interval: None,
            warnings: Warnings::default(),
            is_strict: false,
            tenant: None,
            principal: None,
        }
    }
}

/// These do what [`ServiceExt`] does, without the import, and wait for a server whose budget is full.
macro_rules! plain_calls {
    ($($(#[$doc:meta])* $method:ident($request:ty) -> $response:ty;)*) => {$(
        $(#[$doc])*
        pub async fn $method(&self, request: impl Into<$request>) -> Result<$response> {
            self.outwait_budget(request.into(), |request: $request| ServiceExt::$method(self, request)).await
        }
    )*};
}

impl Client {
    /// A client of any service: a handler in this process, or one binding's client half.
    pub fn new(service: impl Service) -> Self {
        Self::with_settings(Arc::new(service), None, Settings::default())
    }

    pub(crate) fn with_settings(
        transport: Arc<dyn Service>,
        routes: Option<Arc<LazyRoutes>>,
        settings: Settings,
    ) -> Self {
        let transport: Arc<dyn Service> = Arc::new(InTime(transport));
        let service = settings.interceptors.around(transport.clone());
        Self { transport, service, routes, settings }
    }

    /// The agent's card, if the client was made from one or has fetched it.
    pub fn card(&self) -> Option<&AgentCard> {
        self.routes.as_ref()?.get().map(|routes| &routes.card)
    }

    /// The interface in use: the favourite in the card, unless a call has found that it cannot be reached.
    pub fn interface(&self) -> Option<&AgentInterface> {
        self.routes.as_ref()?.get().map(Routes::interface)
    }

    /// Fetches the card, if this client came from [`connect_lazy`](crate::ClientFactory::connect_lazy) and has none
    /// yet. Each call does that first.
    pub async fn ready(&self) -> Result<()> {
        match self.unresolved() {
            Some(routes) => Box::pin(within(self.settings.deadline(), routes.resolve())).await.map(drop),
            None => Ok(()),
        }
    }

    fn unresolved(&self) -> Option<&LazyRoutes> {
        self.routes.as_deref().filter(|routes| routes.get().is_none())
    }

    /// A client whose calls each have this long. By default they have no limit, since a task may take days.
    ///
    /// For a stream the time covers only its opening. Running out of time does not cancel the task.
    #[must_use]
    pub fn with_timeout(&self, timeout: Duration) -> Self {
        self.changed(|settings| settings.timeout = Some(timeout))
    }

    /// A client that tries this long to get a broken stream back, to learn the fate of a send, or to be served by a
    /// Triwire server whose memory for requests or replies is taken: 1 minute by default. Zero tries nothing again.
    #[must_use]
    pub fn with_patience(&self, patience: Duration) -> Self {
        self.changed(|settings| settings.patience = patience)
    }

    /// A client that follows a task by getting it this often, and opens no stream.
    #[must_use]
    pub fn with_polling(&self, interval: Duration) -> Self {
        self.changed(|settings| settings.poll_interval = Some(interval))
    }

    /// A client that also gives its warnings to this function. They name what an agent sent and the client could not
    /// use, and they always go to the log.
    #[must_use]
    pub fn with_warnings(&self, listener: impl Fn(&str) + Send + Sync + 'static) -> Self {
        self.changed(|settings| settings.warnings = Warnings::heard_by(listener))
    }

    /// A client that reads only the framing and the spelling of its interface's own version, for checking an agent.
    #[must_use]
    pub fn with_strict_reading(&self) -> Self {
        self.changed(|settings| settings.is_strict = true)
    }

    /// A client that repeats a send whose fate is unknown, even to an agent whose card does not show that it
    /// recognises a repeat. Such an agent may then do the work twice.
    #[must_use]
    pub fn with_unsafe_resending(&self) -> Self {
        self.changed(|settings| settings.resends = true)
    }

    /// A client whose calls are for this tenant, whatever the card says.
    #[must_use]
    pub fn with_tenant(&self, tenant: &str) -> Self {
        self.changed(|settings| settings.tenant = Some(tenant.into()))
    }

    /// A client whose calls are made for this caller. Only an [`OnBehalfOf`](crate::OnBehalfOf) credential sends anything
    /// of that.
    #[must_use]
    pub fn with_principal(&self, principal: Principal) -> Self {
        self.changed(|settings| settings.principal = Some(Arc::new(principal)))
    }

    /// A client whose calls carry this service parameter, as a header or as gRPC metadata.
    pub fn with_parameter(&self, name: &str, value: &str) -> Result<Self> {
        let mut client = self.clone();
        client.settings.parameters.insert(name, value)?;
        Ok(client)
    }

    /// A client whose calls ask for the extension with this URI.
    pub fn with_extension(&self, uri: &str) -> Result<Self> {
        let mut client = self.clone();
        client.settings.parameters.add_extension(uri)?;
        Ok(client)
    }

    /// A client that also runs this around each call.
    #[must_use]
    pub fn with_interceptor(&self, interceptor: impl Interceptor) -> Self {
        let client = self.changed(|settings| settings.interceptors.push(interceptor));
        Self { service: client.settings.interceptors.around(self.transport.clone()), ..client }
    }

    fn changed(&self, change: impl FnOnce(&mut Settings)) -> Self {
        let mut client = self.clone();
        change(&mut client.settings);
        client
    }

    /// The tenant that its calls are for: the one that it was given, or else the card's.
    pub(crate) fn tenant(&self) -> Option<&str> {
        let in_card = || self.interface().map(|interface| &*interface.tenant).filter(|tenant| !tenant.is_empty());
        self.settings.tenant.as_deref().or_else(in_card)
    }

    /// Makes a call again while the server refuses it for its budget, which is safe for any call.
    pub(crate) async fn outwait_budget<R: Clone, T, F: Future<Output = Result<T>>>(
        &self,
        request: R,
        call: impl Fn(R) -> F,
    ) -> Result<T> {
        let trying = async {
            let mut patience = None;
            loop {
                let error = match call(request.clone()).await {
                    Err(error) if is_over_budget(&error) => error,
                    answered => return answered,
                };
                let patience = patience.get_or_insert_with(|| Box::new(Patience::new(self.settings.patience)));
                tokio::time::sleep(patience.after(error, tokio::time::Instant::now())?).await;
            }
        };
        within(self.settings.deadline(), trying).await
    }

    /// Gets the card that authenticated callers see.
    pub async fn extended_card(&self) -> Result<AgentCard> {
        self.get_extended_card(GetExtendedAgentCardRequest::new()).await
    }

    plain_calls! {
        /// Lists a page of this caller's tasks.
        list_tasks(ListTasksRequest) -> ListTasksResponse;
        /// Cancels a task, by its id or by a whole request.
        cancel_task(CancelTaskRequest) -> Task;
        /// Adds a webhook to a task.
        create_push_config(TaskPushNotificationConfig) -> TaskPushNotificationConfig;
        /// Gets one of a task's webhooks.
        get_push_config(GetTaskPushNotificationConfigRequest) -> TaskPushNotificationConfig;
        /// Lists a task's webhooks.
        list_push_configs(ListTaskPushNotificationConfigsRequest) -> ListTaskPushNotificationConfigsResponse;
        /// Removes a webhook from a task.
        delete_push_config(DeleteTaskPushNotificationConfigRequest) -> ();
    }
}

impl Service for Client {
    fn call(&self, mut context: CallContext, mut request: Request) -> BoxFuture<'_, Result<Reply>> {
        if self.unresolved().is_some() {
            context.deadline = context.deadline.or_else(|| self.settings.deadline());
            return Box::pin(async move {
                within(context.deadline, self.ready()).await?;
                self.call(context, request).await
            });
        }
        if !self.settings.is_strict {
            context.locals.insert(Tolerance::new(triwire_v03::read_in_any_spelling, self.settings.warnings.clone()));
        }
        if let Some(tenant) = self.tenant() {
            request.set_tenant(tenant);
        }
        if let Some(principal) = &self.settings.principal {
            context.locals.insert(principal.clone());
        }
        // The call's own parameters replace the client's, but extensions add up.
        let standing = &self.settings.parameters;
        let own = &mut context.parameters;
        let merged = standing.extensions().try_for_each(|uri| own.add_extension(uri));
        let own = std::mem::replace(own, standing.clone());
        context.parameters.headers_mut().extend(http::HeaderMap::from(own));
        context.deadline = context.deadline.or_else(|| self.settings.deadline());
        match merged {
            Ok(()) => triwire_trace::call(&*self.service, context, request),
            Err(error) => Box::pin(async { Err(error) }),
        }
    }

    fn local_card(&self, tenant: &str) -> Option<Cow<'_, AgentCard>> {
        self.transport.local_card(tenant)
    }
}

/// Holds a call to its deadline, which an interceptor may have set.
struct InTime(Arc<dyn Service>);

impl Service for InTime {
    fn call(&self, context: CallContext, request: Request) -> BoxFuture<'_, Result<Reply>> {
        Box::pin(within(context.deadline, self.0.call(context, request)))
    }

    fn local_card(&self, tenant: &str) -> Option<Cow<'_, AgentCard>> {
        self.0.local_card(tenant)
    }
}

pub(crate) async fn within<T>(deadline: Option<Instant>, call: impl Future<Output = Result<T>>) -> Result<T> {
    let Some(deadline) = deadline else { return call.await };
    match tokio::time::timeout_at(deadline.into(), call).await {
        // A gRPC server knows the deadline too, and may say so first, in its own words.
        Ok(result) if result.is_ok() || Instant::now() < deadline => result,
        _ => Err(Error::new(ErrorKind::Timeout, "the agent did not answer in time")),
    }
}
