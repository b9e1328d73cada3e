//! The calling side: one HTTP client for every binding, gRPC too, so that all share their TLS and proxy settings.

mod forward;
mod gaps;
mod in_process;
mod reply;
mod secrets;
mod sse;
mod tolerance;
mod unread;
mod wiretap;

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use bytes::Bytes;
use http::{HeaderMap, HeaderValue, Method, header};
use in_process::InProcess;
pub use reply::HttpReply;
use reqwest::redirect::{Attempt, Policy};
use reqwest::{Certificate, Identity};
pub use secrets::{KnownSecrets, without_secrets};
pub use tolerance::Tolerance;
use triwire_core::{Binding, Error, ErrorKind, Limits, PROTOCOL_VERSION, Result, ServiceParameters};
pub use unread::{Unread, Warnings};
use url::Position;
#[doc(no_inline)]
pub use url::Url;
use wiretap::Wiretap;
pub use wiretap::{BodySteps, Wire};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// Shorter than the five seconds after which Node and uvicorn close an idle connection, perhaps under a request.
const IDLE_CONNECTION: Duration = Duration::from_secs(4);
/// gRPC servers hang up on clients that ping more often.
const PING_INTERVAL: Duration = Duration::from_secs(300);
const MAX_REDIRECTS: usize = 5;

/// A pool of connections, with the limits on what is read from them. Clones share the pool.
#[derive(Clone, Debug, Default)]
pub struct HttpClient {
    limits: Limits,
    tls: Arc<Tls>,
    wiretap: Option<Wiretap>,
    in_process: Option<InProcess>,
    pools: Arc<Pools>,
}

/// Made on first use, by `[purpose][uses TLS][needs HTTP/2]`: plain HTTP then loads no certificates and needs none.
type Pools = [[[OnceLock<Result<reqwest::Client>>; 2]; 2]; 2];

#[derive(Clone, Copy)]
enum Purpose {
    Call,
    /// Passing on somebody else's request.
    Forward,
}

#[derive(Clone, Debug, Default)]
struct Tls {
    authorities: Vec<Certificate>,
    identity: Option<Identity>,
    accepts_any: bool,
}

/// A request for an [`HttpClient`] to send.
#[derive(Debug)]
pub struct HttpRequest {
    inner: reqwest::Request,
    binding: Option<Binding>,
    has_visible_reply: bool,
}

impl HttpRequest {
    /// A request with these service parameters. It names our protocol version unless they name another.
    pub fn new(method: Method, url: Url, parameters: ServiceParameters) -> Self {
        let mut inner = reqwest::Request::new(method, url);
        *inner.headers_mut() = parameters.into();
        inner.headers_mut().entry(ServiceParameters::VERSION).or_insert(HeaderValue::from_static(PROTOCOL_VERSION));
        Self { inner, binding: None, has_visible_reply: false }
    }

    /// Sets a header.
    #[must_use]
    pub fn with_header(mut self, name: header::HeaderName, value: &'static str) -> Self {
        self.headers_mut().insert(name, HeaderValue::from_static(value));
        self
    }

    /// Sets the body and its type.
    #[must_use]
    pub fn with_body(mut self, media_type: &'static str, body: Vec<u8>) -> Self {
        *self.inner.body_mut() = Some(body.into());
        self.with_header(header::CONTENT_TYPE, media_type)
    }

    /// Names the binding in errors. gRPC needs HTTP/2, also without TLS.
    #[must_use]
    pub fn over(mut self, binding: Binding) -> Self {
        self.binding = Some(binding);
        self
    }

    /// Lets a wiretap see the reply's body, as it does a binding's. Not for a reply that may hold a credential.
    #[must_use]
    pub fn with_visible_reply(mut self) -> Self {
        self.has_visible_reply = true;
        self
    }

    /// The headers so far.
    pub fn headers_mut(&mut self) -> &mut HeaderMap {
        self.inner.headers_mut()
    }
}

impl HttpClient {
    /// A client with the default limits.
    pub fn new() -> Self {
        Self::default()
    }

    /// A client that opens no connection: this function answers each request, whatever its address.
    pub fn in_process<F, B>(answer: impl Fn(http::Request<Bytes>) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<http::Response<B>>> + Send + 'static,
        B: http_body::Body<Data = Bytes, Error: Into<Box<dyn std::error::Error + Send + Sync>>>
            + Send
            + Unpin
            + 'static,
    {
        Self { in_process: Some(InProcess::new(answer)), ..Self::default() }
    }

    /// Changes the limits on replies and streams.
    #[must_use]
    pub fn with_limits(mut self, limits: Limits) -> Self {
        self.limits = limits;
        self
    }

    /// Trusts the certificate authorities in this PEM text, beside the system's.
    pub fn with_ca(self, pem: &[u8]) -> Result<Self> {
        let authorities = Certificate::from_pem_bundle(pem).ok().filter(|found| !found.is_empty());
        let authorities = authorities.ok_or_else(|| Error::setup("the CA is not a PEM certificate"))?;
        Ok(self.with_tls(|tls| tls.authorities.extend(authorities)))
    }

    /// Shows this certificate to servers that ask for one. Both are PEM text.
    pub fn with_identity(self, certificate: &[u8], key: &[u8]) -> Result<Self> {
        let identity = Identity::from_pem(&[certificate, key].join(&b'\n'));
        let identity =
            identity.map_err(|_| Error::setup("expected a PEM client certificate and its unencrypted key"))?;
        Ok(self.with_tls(|tls| tls.identity = Some(identity)))
    }

    /// Checks no server's certificate, so that anybody on the way can pose as it.
    #[must_use]
    pub fn danger_accept_any_certificate(self) -> Self {
        self.with_tls(|tls| tls.accepts_any = true)
    }

    /// Shows each step of each exchange to this function, after any that was added before.
    #[must_use]
    pub fn with_wiretap(mut self, watch: impl Fn(Wire) + Send + Sync + 'static) -> Self {
        let earlier = self.wiretap.take();
        self.wiretap = Some(Wiretap(Arc::new(move |step| {
            if let Some(earlier) = &earlier {
                earlier.0(step.clone());
            }
            watch(step);
        })));
        self
    }

    /// Whether it has a client certificate.
    pub fn has_identity(&self) -> bool {
        self.tls.identity.is_some()
    }

    fn with_tls(mut self, change: impl FnOnce(&mut Tls)) -> Self {
        change(Arc::make_mut(&mut self.tls));
        Self { pools: Arc::default(), ..self }
    }

    /// The limits on replies and streams.
    pub fn limits(&self) -> Limits {
        self.limits
    }

    /// Sends a request, and returns once the reply's headers have come.
    ///
    /// # Errors
    ///
    /// `Unreachable` if no reply came. A reply with any status is a success here.
    pub async fn send(&self, request: HttpRequest) -> Result<HttpReply> {
        let HttpRequest { inner: request, binding, has_visible_reply } = request;
        if let Some(tap) = &self.wiretap {
            tap.request(&request, binding);
        }
        let (url, mut response) = match &self.in_process {
            Some(server) => (describe(request.url(), binding), server.answer(request).await?),
            None => {
                let response = self.execute(request, binding, Purpose::Call).await?;
                (describe(response.url(), binding), response)
            }
        };
        if let Some(tap) = &self.wiretap {
            response = tap.reply(response, has_visible_reply || binding.is_some());
        }
        Ok(HttpReply::new(response, url, self.limits))
    }

    async fn execute(
        &self,
        request: reqwest::Request,
        binding: Option<Binding>,
        purpose: Purpose,
    ) -> Result<reqwest::Response> {
        let needs_http2 = binding == Some(Binding::Grpc);
        let tls = request.url().scheme() == "https";
        let pool = &self.pools[purpose as usize][usize::from(tls)][usize::from(needs_http2)];
        let pool = pool.get_or_init(|| new_pool(purpose, tls.then_some(&self.tls), needs_http2));
        pool.as_ref().map_err(Error::clone)?.execute(request).await.map_err(|error| {
            let what = format!("no answer from {}", error.url().map(|url| describe(url, binding)).unwrap_or_default());
            let unsent = error.is_connect();
            let error = Error::caused_by(ErrorKind::Unreachable, what, root_cause(&error.without_url()));
            if unsent { error.unsent() } else { error }
        })
    }
}

fn describe(url: &Url, binding: Option<Binding>) -> String {
    binding.map_or_else(|| redacted_url(url), |binding| format!("{} ({binding})", redacted_url(url)))
}

/// Reads an `http` or `https` address.
pub fn parse_url(url: &str) -> Result<Url> {
    let parsed = Url::parse(url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    parsed.ok_or_else(|| Error::setup(format!("{url:?} is not an http or https URL")))
}

/// Whether this address is on this machine.
#[doc(hidden)]
pub fn is_loopback(url: &Url) -> bool {
    crate::HostKind::of(url.host_str().unwrap_or_default()) == crate::HostKind::Loopback
}

/// An address as errors show it: without the query and the user, which can hold credentials.
pub fn redacted_url(url: &Url) -> String {
    [&url[..Position::BeforeUsername], &url[Position::BeforeHost..Position::AfterPath]].concat()
}

fn root_cause<'a>(error: &'a (dyn std::error::Error + 'static)) -> &'a dyn std::error::Error {
    // One of our own errors says all of its causes itself.
    let causes = std::iter::successors(Some(error), |error| if error.is::<Error>() { None } else { error.source() });
    causes.last().unwrap_or(error)
}

fn new_pool(purpose: Purpose, tls: Option<&Tls>, needs_http2: bool) -> Result<reqwest::Client> {
    let mut builder = reqwest::Client::builder()
        .connect_timeout(CONNECT_TIMEOUT)
        .pool_idle_timeout(IDLE_CONNECTION)
        .http2_keep_alive_interval(PING_INTERVAL);
    builder = match purpose {
        Purpose::Call => {
            builder.user_agent(concat!("triwire/", env!("CARGO_PKG_VERSION"))).redirect(Policy::custom(within_origin))
        }
        // Another crate of the program may have switched on reqwest's decompression.
        Purpose::Forward => builder.redirect(Policy::none()).no_gzip().no_deflate().no_brotli().no_zstd(),
    };
    builder = match tls.cloned() {
        Some(tls) => {
            let builder = builder.tls_danger_accept_invalid_certs(tls.accepts_any);
            let builder = builder.tls_certs_merge(tls.authorities);
            match tls.identity {
                Some(identity) => builder.identity(identity),
                None => builder,
            }
        }
        None => builder.tls_certs_only([]),
    };
    if needs_http2 {
        builder = builder.http2_prior_knowledge();
    }
    if needs_http2 && tls.is_none() {
        // A plain HTTP proxy would be sent HTTP/2 that it cannot read.
        builder = builder.no_proxy();
    }
    builder.build().map_err(|error| Error::caused_by(ErrorKind::Setup, "cannot set up an HTTP client", &error))
}

/// Any header may hold a credential, so a redirect never takes a request to another origin.
fn within_origin(attempt: Attempt) -> reqwest::redirect::Action {
    let same_origin = attempt.previous().iter().all(|earlier| earlier.origin() == attempt.url().origin());
    if same_origin && attempt.previous().len() <= MAX_REDIRECTS { attempt.follow() } else { attempt.stop() }
}
