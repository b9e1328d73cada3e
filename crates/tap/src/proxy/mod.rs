//! The reverse proxy.

mod addresses;
mod body;
mod card;

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use addresses::Addresses;
use body::Buffered;
use http::{HeaderMap, HeaderName, Method, StatusCode, header, request};
use parking_lot::Mutex;
use tokio_util::task::TaskTracker;
use triwire_client::{ClientFactory, HttpClient, Url, agent_url};
use triwire_core::{Binding, Error, Operation, Result};
use triwire_grpc::GrpcServer;
use triwire_http::client::redacted_url;
use triwire_http::server::{self, Body, RequestBody};

use crate::exchange::{self, CallReader, Copier, MAX_MESSAGE_BYTES, Purpose, Watchers};
use crate::{Ending, Record};

/// How long a call waits while the tap looks for a card that has not passed it.
const CARD_TIMEOUT: Duration = Duration::from_secs(10);
/// How long after a vain search no call waits for another.
const SEARCH_PAUSE: Duration = Duration::from_secs(300);

/// Stands between a caller and one agent, and tells its watchers what passes.
///
/// Requests and replies go on as they come, on every binding and in every version, with the caller's own credentials.
/// Only the addresses in a card become the tap's, so that the caller's next calls come by it too.
///
/// It is a tower service for a whole port, without TLS. The server around it must speak HTTP/2 too, and check `Host`.
#[derive(Clone)]
#[must_use]
pub struct Tap {
    addresses: Arc<Addresses>,
    http: HttpClient,
    watchers: Watchers,
    reader: Arc<CallReader>,
    exchanges: Arc<AtomicU64>,
    observations: TaskTracker,
    next_search: Arc<Mutex<Option<Instant>>>,
}

triwire_http::tower_service!(Tap);

impl Tap {
    /// A tap in front of the agent with this URL, host or card's URL. It connects on first use.
    ///
    /// # Errors
    ///
    /// If that is not an address.
    pub fn new(agent: &str) -> Result<Self> {
        Ok(Self {
            addresses: Arc::new(Addresses::new(agent_url(agent)?)),
            http: HttpClient::new(),
            watchers: Watchers::default(),
            reader: Arc::new(CallReader::new()),
            exchanges: Arc::default(),
            observations: TaskTracker::new(),
            next_search: Arc::default(),
        })
    }

    /// Connects with this client's TLS settings.
    pub fn http_client(self, http: HttpClient) -> Self {
        Self { http, ..self }
    }

    /// Tells this function each record, in order for each exchange. One that is slow holds the traffic up.
    pub fn watch(mut self, watcher: impl Fn(&Record) + Send + Sync + 'static) -> Self {
        self.watchers.add(watcher);
        self
    }

    /// Waits until no exchange is open, and the watchers have had every record. They run a little behind the traffic.
    pub async fn until_idle(&self) {
        self.observations.close();
        self.observations.wait().await;
    }

    /// Passes one request on, and gives the agent's reply, or 502 if none comes.
    pub async fn handle(&self, request: http::Request<impl RequestBody>) -> http::Response<Body> {
        let (mut head, body) = request.into_parts();
        let wants_card = head.method == Method::GET && self.addresses.is_card(head.uri.path());
        if !wants_card {
            self.learn_addresses().await;
        }
        let url = self.addresses.upstream(&head);
        let is_grpc = GrpcServer::is_grpc(&head.headers);
        // Other gRPC services, such as reflection, may answer before their request ends.
        let request = if is_grpc && !exchange::is_grpc_call(url.path()) {
            Buffered::Partial(Body::new(body))
        } else {
            Buffered::read(Body::new(body), MAX_MESSAGE_BYTES).await
        };
        let purpose = match request.whole() {
            _ if wants_card => Purpose::Card,
            Some(bytes) => self.reader.read(&head, &url, bytes, &self.addresses.interfaces_at(&url)).await,
            None => Purpose::Other,
        };
        let card_form = match &purpose {
            Purpose::Card => Some(card::Form::Json),
            Purpose::Call(call) if call.request.operation() == Operation::GetExtendedAgentCard => {
                Some(match call.binding {
                    Binding::Grpc if triwire_v03::is_version(call.version.name()) => card::Form::ProtobufV03,
                    Binding::Grpc => card::Form::Protobuf,
                    _ => card::Form::Json,
                })
            }
            _ => None,
        };
        let number = self.exchanges.fetch_add(1, Ordering::Relaxed) + 1;
        let (copier, observation) =
            exchange::begin(number, &head, &url, request.whole(), purpose, self.watchers.clone());
        self.observations.spawn(observation);

        let tap = authority(&head);
        if card_form.is_some() {
            // A compressed card could not be rewritten.
            head.headers.remove(header::ACCEPT_ENCODING);
            head.headers.remove("grpc-accept-encoding");
        }
        let mut response = self.forward(url.clone(), head, request.into_body(), copier).await;
        if response.status().is_redirection() {
            self.redirect(response.headers_mut(), &url, wants_card, &tap);
        }
        match card_form {
            Some(form) if response.status() == StatusCode::OK => {
                card::rewrite(response, form, &self.addresses, &tap).await
            }
            _ => response,
        }
    }

    async fn forward(&self, url: Url, mut head: request::Parts, body: Body, copier: Copier) -> http::Response<Body> {
        remove_hop_by_hop(&mut head.headers);
        head.headers.remove(header::HOST);
        match self.http.forward(url, head, body).await {
            Ok(response) => {
                let (mut head, body) = response.into_parts();
                copier.head(head.status, &head.headers).await;
                remove_hop_by_hop(&mut head.headers);
                let mut response = http::Response::new(body::copied(&head.headers, body, copier).await);
                *response.status_mut() = head.status;
                *response.headers_mut() = head.headers;
                response
            }
            Err(error) => {
                let response = bad_gateway(&error);
                copier.fail(Ending::Unreachable, error).await;
                response
            }
        }
    }

    /// A caller that has kept the card asks for none, but the tap needs it to know where each binding is.
    async fn learn_addresses(&self) {
        if self.addresses.has_card() || self.next_search.lock().is_some_and(|time| Instant::now() < time) {
            return;
        }
        let factory = ClientFactory::new().http_client(self.http.clone()).timeout(CARD_TIMEOUT);
        match factory.card(self.addresses.agent().as_str()).await {
            Ok(found) => {
                self.addresses.learn(&found.card);
                if let Ok(step) = exchange::card_step(found.card) {
                    self.watchers.tell(0, step);
                }
            }
            // The call will fail as quickly, and say why.
            Err(error) if error.is_unsent() => {}
            Err(error) => {
                tracing::warn!("the tap has no card, and sends each call to the agent's own origin: {error}");
                *self.next_search.lock() = Some(Instant::now() + SEARCH_PAUSE);
            }
        }
    }

    /// Keeps a caller that is redirected within the agent on the tap.
    fn redirect(&self, headers: &mut HeaderMap, from: &Url, wants_card: bool, tap: &str) {
        let Some(location) = headers.get_mut(header::LOCATION) else { return };
        let Some((text, target)) = location.to_str().ok().and_then(|text| Some((text, from.join(text).ok()?))) else {
            return;
        };
        match self.addresses.redirect(&target, wants_card) {
            Some(path) if path == text => {}
            Some(path) => *location = format!("http://{tap}{path}").try_into().unwrap_or_else(|_| location.clone()),
            None if wants_card => tracing::warn!("the card has moved to {}, so tap that", redacted_url(&target)),
            None => {}
        }
    }
}

/// The name by which the caller reached the tap.
fn authority(head: &request::Parts) -> String {
    let in_header = || head.headers.get(header::HOST)?.to_str().ok();
    head.uri.authority().map(|authority| authority.as_str()).or_else(in_header).unwrap_or("localhost").into()
}

/// Removes the headers that are about one connection (RFC 9110, section 7.6.1). gRPC needs its `TE: trailers`.
fn remove_hop_by_hop(headers: &mut HeaderMap) {
    let listed = headers.get_all(header::CONNECTION).iter().filter_map(|names| names.to_str().ok());
    let listed: Vec<HeaderName> =
        listed.flat_map(|names| names.split(',')).filter_map(|name| name.trim().parse().ok()).collect();
    for name in listed {
        headers.remove(name);
    }
    for name in ["connection", "keep-alive", "proxy-connection", "transfer-encoding", "upgrade"] {
        headers.remove(name);
    }
    if headers.get(header::TE).is_some_and(|codings| codings != "trailers") {
        headers.remove(header::TE);
    }
}

/// In no binding's own form, so that nobody takes it for the agent's. gRPC clients read it as `UNAVAILABLE`.
fn bad_gateway(error: &Error) -> http::Response<Body> {
    let text = format!("The tap got {error}\n");
    server::respond_error(error, StatusCode::BAD_GATEWAY, "text/plain; charset=utf-8", text.into())
}

impl fmt::Debug for Tap {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Tap").finish_non_exhaustive()
    }
}
