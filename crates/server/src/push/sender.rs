//! One attempt to post one event.

use std::io;
use std::net::{IpAddr, SocketAddr};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use bytes::Bytes;
use http::uri::Authority;
use http::{HeaderMap, HeaderValue, Request, StatusCode, Uri, header};
use http_body_util::{BodyExt, Full, Limited};
use hyper_rustls::{HttpsConnector, HttpsConnectorBuilder};
use hyper_util::client::legacy::Client;
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use tokio::net::TcpStream;
use tower::util::BoxCloneSyncService;
use triwire_core::{Error, ErrorKind, Result, TaskPushNotificationConfig};
use url::Url;

use super::PushPolicy;
use super::guard::Guard;
use super::sockets::{Lane, Permit, Sockets};
use crate::validate;

/// The longest URL, token or credential. Servers refuse longer header lines anyway.
const LONGEST_FIELD: usize = 8 * 1024;
/// A reply's body is read only so that its connection can be used again.
const LONGEST_REPLY: usize = 16 * 1024;

type Dialler = BoxCloneSyncService<Uri, TokioIo<TcpStream>, io::Error>;

pub(crate) struct Sender {
    pub(super) policy: Arc<PushPolicy>,
    /// Made on first use, since loading the system's certificates takes a while.
    client: OnceLock<Client<HttpsConnector<Dialler>, Full<Bytes>>>,
    sockets: Sockets,
}

pub(super) struct Notification {
    pub(super) id: String,
    pub(super) media_type: &'static str,
    pub(super) body: Bytes,
}

/// A socket for one request to a webhook.
pub(super) struct Reservation<'a> {
    uri: Uri,
    headers: HeaderMap,
    _socket: Permit<'a>,
}

pub(super) enum Attempt {
    Delivered,
    /// The receiver will never take this event.
    Refused(String),
    Failed {
        cause: String,
        retry_after: Option<Duration>,
    },
}

impl Sender {
    pub(crate) fn new(policy: PushPolicy) -> Self {
        Self { policy: Arc::new(policy), client: OnceLock::new(), sockets: Sockets::default() }
    }

    /// Refuses a webhook that could never be called. `path` goes before the field that an error names.
    pub(crate) fn check(&self, path: &str, config: &TaskPushNotificationConfig) -> Result<()> {
        self.target(path, config).map(drop)
    }

    fn target(&self, path: &str, config: &TaskPushNotificationConfig) -> Result<(Uri, HeaderMap)> {
        Ok((self.uri(&format!("{path}url"), &config.url)?, headers(path, config)?))
    }

    pub(super) fn uri(&self, field: &str, text: &str) -> Result<Uri> {
        validate::within(field, text, LONGEST_FIELD)?;
        let malformed = || Error::invalid(field, "must be an http or https URL");
        let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https")).ok_or_else(malformed)?;
        if !url.username().is_empty() || url.password().is_some() {
            return Err(Error::invalid(field, "must not hold credentials; put them in `authentication`"));
        }
        if !url.host().is_some_and(|host| Guard(&self.policy.allow_private).admits(&host)) {
            return Err(Error::invalid(field, "is a private address, which this server has not been told to allow"));
        }
        // The parsed form goes on, so that the address that was checked is the one that is dialled.
        url.as_str().parse().map_err(|_| malformed())
    }

    /// Waits until a webhook of this owner's has its turn.
    pub(super) async fn reserve(
        &self,
        owner: Arc<str>,
        config: &TaskPushNotificationConfig,
    ) -> Result<Reservation<'_>> {
        let (uri, headers) = self.target("", config)?;
        let host = uri.authority().map_or("", Authority::as_str).into();
        Ok(Reservation { uri, headers, _socket: self.sockets.acquire(Lane { owner, host }).await })
    }

    /// The time limit starts now.
    pub(super) async fn post(&self, reservation: Reservation<'_>, notification: &Notification) -> Attempt {
        let Reservation { uri, headers, _socket } = reservation;
        let mut request = Request::new(Full::new(notification.body.clone()));
        *request.method_mut() = http::Method::POST;
        *request.uri_mut() = uri;
        *request.headers_mut() = headers;
        request.headers_mut().insert(header::CONTENT_TYPE, HeaderValue::from_static(notification.media_type));
        request.headers_mut().extend(HeaderValue::try_from(&notification.id).map(|id| (super::NOTIFICATION_ID, id)));
        let deadline = tokio::time::Instant::now() + self.policy.timeout;
        let failed = |cause: String| Attempt::Failed { cause, retry_after: None };
        let response = match tokio::time::timeout_at(deadline, self.client().request(request)).await {
            Ok(Ok(response)) => response,
            Ok(Err(error)) => return failed(Error::caused_by(ErrorKind::Unreachable, "no answer", &error).to_string()),
            Err(_) => return failed(format!("no answer within {:?}", self.policy.timeout)),
        };
        let (head, body) = response.into_parts();
        let _unread = tokio::time::timeout_at(deadline, Limited::new(body, LONGEST_REPLY).collect()).await;
        match head.status {
            status if status.is_success() => Attempt::Delivered,
            status if is_final(status) => Attempt::Refused(status.to_string()),
            status => {
                Attempt::Failed { cause: status.to_string(), retry_after: triwire_http::retry_after(&head.headers) }
            }
        }
    }

    pub(super) fn client(&self) -> &Client<HttpsConnector<Dialler>, Full<Bytes>> {
        self.client.get_or_init(|| {
            let mut roots = rustls::RootCertStore::empty();
            roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
            let tls = rustls::ClientConfig::builder_with_provider(rustls::crypto::aws_lc_rs::default_provider().into())
                .with_safe_default_protocol_versions()
                .expect("the default provider has the default versions")
                .with_root_certificates(roots)
                .with_no_client_auth();
            let policy = self.policy.clone();
            let dialler = Dialler::new(tower::service_fn(move |uri| dial(policy.clone(), uri)));
            let connector = HttpsConnectorBuilder::new().with_tls_config(tls).https_or_http().enable_http1();
            Client::builder(TokioExecutor::new())
                .pool_timer(TokioTimer::new())
                .pool_idle_timeout(Duration::from_secs(4))
                .build(connector.wrap_connector(dialler))
        })
    }
}

/// A redirect could lead anywhere, and these others fault the event itself. Even 401 and 404 can pass, in a deploy.
fn is_final(status: StatusCode) -> bool {
    status.is_redirection() || matches!(status.as_u16(), 400 | 410 | 413 | 415 | 422)
}

fn headers(path: &str, config: &TaskPushNotificationConfig) -> Result<HeaderMap> {
    let secret = |field: &str, text: &str| {
        validate::within(format_args!("{path}{field}"), text, LONGEST_FIELD)?;
        let unfit = |_| Error::invalid(format!("{path}{field}"), "must not hold line breaks or control characters");
        let mut value = HeaderValue::from_str(text).map_err(unfit)?;
        value.set_sensitive(true);
        Ok::<_, Error>(value)
    };
    let mut headers = HeaderMap::new();
    if !config.token.is_empty() {
        headers.insert(triwire_http::NOTIFICATION_TOKEN, secret("token", &config.token)?);
    }
    if let Some(info) = &config.authentication {
        if info.scheme.is_empty() {
            return Err(Error::required(format!("{path}authentication.scheme")));
        }
        let authorization = secret("authentication", &format!("{} {}", info.scheme, info.credentials))?;
        if !info.credentials.is_empty() {
            headers.insert(header::AUTHORIZATION, authorization);
        }
    }
    Ok(headers)
}

async fn dial(policy: Arc<PushPolicy>, uri: Uri) -> io::Result<TokioIo<TcpStream>> {
    let host = uri.host().unwrap_or_default();
    let port = uri.port_u16().unwrap_or(if uri.scheme_str() == Some("https") { 443 } else { 80 });
    let mut addresses = match host.trim_matches(['[', ']']).parse::<IpAddr>() {
        Ok(address) => vec![address],
        Err(_) => policy.network.resolve(host).await?,
    };
    addresses.retain(|&address| Guard(&policy.allow_private).allows(host, address));
    let mut failure = io::Error::other(format!("{host} has no public or allowed address"));
    // An address that drops packets must leave time for the next.
    let patience = policy.timeout / addresses.len().clamp(1, 3) as u32;
    for address in addresses {
        match tokio::time::timeout(patience, policy.network.dial(SocketAddr::new(address, port))).await {
            Ok(Ok(socket)) => return socket.set_nodelay(true).map(|()| TokioIo::new(socket)),
            Ok(Err(error)) => failure = error,
            Err(elapsed) => failure = elapsed.into(),
        }
    }
    Err(failure)
}
