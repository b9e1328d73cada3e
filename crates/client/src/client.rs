use std::sync::Arc;
use std::time::{Duration, Instant};

use triwire_core::{
    AgentCard, AgentInterface, BoxFuture, CallContext, CancelTaskRequest, DeleteTaskPushNotificationConfigRequest,
    Error, ErrorKind, GetExtendedAgentCardRequest, GetTaskPushNotificationConfigRequest, GetTaskRequest,
    ListTaskPushNotificationConfigsRequest, ListTaskPushNotificationConfigsResponse, ListTasksRequest,
    ListTasksResponse, Reply, Request, Result, SendMessageRequest, SendMessageResponse, Service, ServiceExt,
    ServiceParameters, SubscribeToTaskRequest, Task, TaskPushNotificationConfig,
};

use crate::TaskStream;

/// Calls one agent, over any transport or in this process. Clones are cheap and share their connections.
#[derive(Clone, Debug)]
pub struct Client {
    service: Arc<dyn Service>,
    chosen: Option<Arc<(AgentCard, AgentInterface)>>,
    parameters: ServiceParameters,
    timeout: Option<Duration>,
}

/// These do what [`ServiceExt`] does, without the import.
macro_rules! plain_calls {
    ($($(#[$doc:meta])* $method:ident($request:ty) -> $response:ty;)*) => {$(
        $(#[$doc])*
        pub async fn $method(&self, request: impl Into<$request>) -> Result<$response> {
            ServiceExt::$method(self, request.into()).await
        }
    )*};
}

impl Client {
    /// A client of any service: a handler in this process, or one binding's client half.
    pub fn new(service: impl Service) -> Self {
        Self { service: Arc::new(service), chosen: None, parameters: ServiceParameters::default(), timeout: None }
    }

    pub(crate) fn remote(
        service: Arc<dyn Service>,
        card: AgentCard,
        interface: AgentInterface,
        parameters: ServiceParameters,
        timeout: Option<Duration>,
    ) -> Self {
        Self { service, chosen: Some(Arc::new((card, interface))), parameters, timeout }
    }

    /// The agent's card, if the client was made from one.
    pub fn card(&self) -> Option<&AgentCard> {
        self.chosen.as_deref().map(|(card, _)| card)
    }

    /// The interface that was chosen from the card.
    pub fn interface(&self) -> Option<&AgentInterface> {
        self.chosen.as_deref().map(|(_, interface)| interface)
    }

    /// A client whose calls each have this long. By default they have no limit, since a task may take days.
    ///
    /// For a stream the time covers only its opening. Running out of time does not cancel the task.
    #[must_use]
    pub fn with_timeout(&self, timeout: Duration) -> Self {
        Self { timeout: Some(timeout), ..self.clone() }
    }

    /// A client whose calls carry this service parameter, as a header or as gRPC metadata.
    pub fn with_parameter(&self, name: &str, value: &str) -> Result<Self> {
        let mut client = self.clone();
        client.parameters.insert(name, value)?;
        Ok(client)
    }

    /// Sends a message, and waits until its task ends or pauses.
    ///
    /// The result is `Ok` whatever state the task reached; [`SendMessageResponse::completed`] insists on success.
    pub async fn send(&self, message: impl Into<SendMessageRequest>) -> Result<SendMessageResponse> {
        self.send_message(message.into()).await
    }

    /// Sends a message, and returns as soon as its task exists.
    pub async fn submit(&self, message: impl Into<SendMessageRequest>) -> Result<SendMessageResponse> {
        let mut request = message.into();
        request.configuration.get_or_insert_default().return_immediately = true;
        self.send_message(request).await
    }

    /// Sends a message, and streams its task's events until it ends or pauses.
    pub async fn stream(&self, message: impl Into<SendMessageRequest>) -> Result<TaskStream> {
        self.send_streaming_message(message.into()).await.map(TaskStream::new)
    }

    /// Streams a task as it stands, and then its events until it ends.
    pub async fn subscribe(&self, task: impl Into<SubscribeToTaskRequest>) -> Result<TaskStream> {
        self.subscribe_to_task(task.into()).await.map(TaskStream::new)
    }

    /// Gets the card that authenticated callers see.
    pub async fn extended_card(&self) -> Result<AgentCard> {
        self.get_extended_card(GetExtendedAgentCardRequest::new()).await
    }

    plain_calls! {
        /// Gets a task as it stands, by its id or by a whole request.
        get_task(GetTaskRequest) -> Task;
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
        if let Some(interface) = self.interface().filter(|interface| !interface.tenant.is_empty()) {
            request.set_tenant(&interface.tenant);
        }
        let own = std::mem::replace(&mut context.parameters, self.parameters.clone());
        context.parameters.headers_mut().extend(http::HeaderMap::from(own));
        context.deadline = context.deadline.or_else(|| Instant::now().checked_add(self.timeout?));
        Box::pin(within(context.deadline, self.service.call(context, request)))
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
