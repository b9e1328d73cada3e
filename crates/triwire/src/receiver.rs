//! The other end of a webhook.

use std::collections::{HashSet, VecDeque};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use http::{HeaderValue, Method, StatusCode};
use subtle::ConstantTimeEq;
use tokio::net::ToSocketAddrs;
use tokio::sync::{Mutex, mpsc};
use triwire_core::{Error, ErrorKind, Limits, Result, StreamResponse, TaskPushNotificationConfig, from_json};
use triwire_http::NOTIFICATION_TOKEN;
use triwire_http::server::{self, Body, BodyBudget, RequestBody};
use triwire_rest::RestServer;
use triwire_server::push::NOTIFICATION_ID;

use crate::server::address::reachable;
use crate::server::listener::{self, Connections};

/// Where the official Rust SDK puts the token.
const OTHER_TOKEN_HEADER: &str = "a2a-notification-token";
/// With this many events unread, the next sender waits.
const UNREAD_EVENTS: usize = 16;
/// How many notifications are remembered, in order to drop their repeats.
const REMEMBERED: usize = 16_384;

/// Receives an agent's push notifications, checks their token, drops repeats, and yields them as events.
///
/// ```no_run
/// # use triwire::{PushReceiver, SendMessageConfiguration, SendMessageRequest};
/// # async fn call(agent: triwire::Client) -> triwire::Result<()> {
/// let mut receiver = PushReceiver::bind("127.0.0.1:0").await?;
/// let configuration = SendMessageConfiguration::new().with_task_push_notification_config(receiver.config());
/// agent.submit(SendMessageRequest::new("hello").with_configuration(configuration)).await?;
/// while let Some(event) = receiver.next().await {
///     println!("{:?}", event.state());
/// }
/// # Ok(()) }
/// ```
#[derive(Debug)]
pub struct PushReceiver {
    config: TaskPushNotificationConfig,
    events: mpsc::Receiver<StreamResponse>,
    _connections: Option<Connections>,
}

/// The tower service that feeds a [`PushReceiver`]. It answers at whatever path it is given.
#[derive(Clone)]
pub struct PushEndpoint {
    token: Arc<str>,
    events: mpsc::Sender<StreamResponse>,
    recent: Arc<Mutex<Recent>>,
    budget: BodyBudget,
}

/// The hashes of the latest notifications' ids.
#[derive(Default)]
struct Recent {
    ids: HashSet<u128>,
    order: VecDeque<u128>,
}

impl Recent {
    fn is_new(&mut self, id: &HeaderValue) -> bool {
        let id = xxhash_rust::xxh3::xxh3_128(id.as_bytes());
        if !self.ids.insert(id) {
            return false;
        }
        self.order.push_back(id);
        if self.order.len() > REMEMBERED
            && let Some(oldest) = self.order.pop_front()
        {
            self.ids.remove(&oldest);
        }
        true
    }
}

triwire_http::tower_service!(PushEndpoint);

impl PushReceiver {
    /// Listens at this address, for a random token, until it is dropped.
    pub async fn bind(address: impl ToSocketAddrs) -> Result<Self> {
        let listener = listener::bind(address).await?;
        let url = format!("http://{}/", reachable(listener.address));
        let (receiver, endpoint) = Self::new(url, uuid::Uuid::new_v4().simple().to_string());
        let connections = Connections::new(&Limits::default(), None, move |request, _| {
            let endpoint = endpoint.clone();
            Box::pin(async move { endpoint.handle(request).await })
        });
        connections.accept(listener);
        Ok(Self { _connections: Some(connections), ..receiver })
    }

    /// A receiver, and the endpoint for your own server to serve at `url`. Keep the token, and webhooks that were made
    /// before a restart still work after it.
    ///
    /// ```
    /// let (receiver, endpoint) = triwire::PushReceiver::new("https://app.example/hooks/a2a", "a long random token");
    /// let app: triwire::axum::Router = triwire::axum::Router::new().route_service("/hooks/a2a", endpoint);
    /// assert_eq!(receiver.config().url, "https://app.example/hooks/a2a");
    /// ```
    pub fn new(url: impl Into<String>, token: impl Into<String>) -> (Self, PushEndpoint) {
        let config = TaskPushNotificationConfig::new(url).with_token(token);
        let (sender, events) = mpsc::channel(UNREAD_EVENTS);
        let endpoint = PushEndpoint {
            token: config.token.as_str().into(),
            events: sender,
            recent: Arc::default(),
            budget: BodyBudget::default(),
        };
        (Self { config, events, _connections: None }, endpoint)
    }

    /// The webhook to give an agent.
    pub fn config(&self) -> TaskPushNotificationConfig {
        self.config.clone()
    }

    /// The next event, of any task. `None` once no endpoint is left.
    pub async fn next(&mut self) -> Option<StreamResponse> {
        self.events.recv().await
    }
}

impl futures_util::Stream for PushReceiver {
    type Item = StreamResponse;

    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<StreamResponse>> {
        self.events.poll_recv(cx)
    }
}

impl PushEndpoint {
    async fn handle(&self, request: http::Request<impl RequestBody>) -> http::Response<Body> {
        if request.method() != Method::POST {
            let error = Error::new(ErrorKind::MethodNotFound, "notifications are sent by POST");
            return server::method_not_allowed(RestServer::refuse(&error), "POST");
        }
        match self.receive(request).await {
            Ok(()) => {
                let mut response = http::Response::new(Body::default());
                *response.status_mut() = StatusCode::NO_CONTENT;
                response
            }
            Err(error) => RestServer::refuse(&error),
        }
    }

    async fn receive(&self, request: http::Request<impl RequestBody>) -> Result<()> {
        let (head, body) = request.into_parts();
        let token = head.headers.get(NOTIFICATION_TOKEN).or(head.headers.get(OTHER_TOKEN_HEADER));
        if !token.is_some_and(|token| token.as_bytes().ct_eq(self.token.as_bytes()).into()) {
            server::discard(body);
            return Err(Error::new(ErrorKind::Unauthenticated, "the notification token is missing or wrong"));
        }
        let mut limits = Limits::default();
        // An event may be a whole task.
        limits.request_bytes = limits.reply_bytes;
        limits.task_bytes = limits.reply_bytes;
        let body = self.budget.read_json(&head.headers, body, &limits).await.map_err(|(_, error)| error)?;
        let event: StreamResponse = from_json(&body)?;
        #[cfg(feature = "v03")]
        let event = if event.payload.is_some() { event } else { triwire_v03::read_notification(&body)? };
        if event.payload.is_none() {
            return Err(Error::new(
                ErrorKind::InvalidParams,
                "expected a task, message, statusUpdate or artifactUpdate",
            ));
        }
        // Wait for a place in the channel before remembering the id, or the retry of a sender that gave up would be dropped.
        let permit =
            self.events.reserve().await.map_err(|_| Error::new(ErrorKind::Unavailable, "nobody is receiving"))?;
        let mut recent = self.recent.lock().await;
        if head.headers.get(NOTIFICATION_ID).is_none_or(|id| recent.is_new(id)) {
            permit.send(event);
        }
        Ok(())
    }
}

impl std::fmt::Debug for PushEndpoint {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.debug_struct("PushEndpoint").finish_non_exhaustive()
    }
}
