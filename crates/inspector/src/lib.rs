#![doc = include_str!("../README.md")]

mod call;
mod caller;
mod card;
mod catalog;
mod console;
mod credentials;
mod feed;
mod follow;
mod form;
mod guard;
mod lines;
mod markdown;
mod monitor;
mod overrides;
mod page;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
pub use console::console;
pub use feed::Feed;
use futures_util::StreamExt;
use http::{HeaderMap, Method};
use page::Route;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::json;
use triwire_client::{ClientFactory, FoundCard, HttpClient, TrustStore, read_card};
use triwire_core::{BoxFuture, Caller, Error, ErrorKind, Limits, Result};
use triwire_http::JSON;
use triwire_http::server::{self, Body, BodyBudget, RequestBody};

/// The inspector of one agent. The page can point it at no other, except those that a catalog lists below its address.
///
/// It is a tower service that answers at [its routes](Self::routes), under any prefix. The server around it must check
/// `Host`.
#[derive(Clone)]
#[must_use]
pub struct Inspector {
    factory: ClientFactory,
    agent: Agent,
    trust: Option<TrustStore>,
    limits: Limits,
    budget: BodyBudget,
    key: Option<String>,
    timeout: Option<Duration>,
    feed: Option<Feed>,
    identify: Option<Arc<Identify>>,
}

type Identify = dyn Fn() -> BoxFuture<'static, Option<Caller>> + Send + Sync;

#[derive(Clone)]
enum Agent {
    At(String),
    WithCard(Box<FoundCard>),
    InFile(PathBuf),
    /// The agent that the catalog at this address lists under this tenant.
    Listed {
        address: String,
        tenant: String,
    },
    InProcess {
        card_url: String,
        /// Where its server's catalog is, if that has one.
        base: String,
    },
}

triwire_http::tower_service!(Inspector);

impl Inspector {
    /// Where the page is, after any prefix.
    pub const PATH: &str = "/inspector";

    /// Inspects the agent at this address. Whoever has the [key](Self::key) calls with this factory's credentials.
    pub fn new(factory: ClientFactory, address: impl Into<String>) -> Self {
        Self::with_key(factory, Agent::At(address.into()))
    }

    /// Inspects the agent that this card describes. Whoever has the [key](Self::key) calls with this factory's credentials.
    pub fn of_card(factory: ClientFactory, card: impl Into<FoundCard>) -> Self {
        Self::with_key(factory, Agent::WithCard(Box::new(card.into())))
    }

    /// As [`of_card`](Self::of_card), for the card in this file. It is read anew each time, so the page shows an edit.
    pub fn of_card_file(factory: ClientFactory, path: impl Into<PathBuf>) -> Self {
        Self::with_key(factory, Agent::InFile(path.into()))
    }

    fn with_key(factory: ClientFactory, agent: Agent) -> Self {
        Self { key: Some(uuid::Uuid::new_v4().simple().to_string()), ..Self::without_key(factory, agent) }
    }

    fn without_key(factory: ClientFactory, agent: Agent) -> Self {
        Self {
            factory,
            agent,
            trust: None,
            limits: Limits::default(),
            budget: BodyBudget::default(),
            key: None,
            timeout: None,
            feed: None,
            identify: None,
        }
    }

    /// Inspects the agent that is served here, for one request of the page, whose headers are `visit`. It opens no
    /// connection and has no credentials: `answer` gets each call with those headers, as if the visitor had made it.
    ///
    /// It has no [key](Self::key), so `answer` must check each call's credentials as it would any caller's.
    pub fn in_process(
        card_url: String,
        visit: &HeaderMap,
        answer: impl Fn(http::Request<Bytes>) -> BoxFuture<'static, Result<http::Response<Body>>> + Send + Sync + 'static,
    ) -> Self {
        let visit = visit.clone();
        let http = HttpClient::in_process(move |mut request| {
            credentials::add_visitor_headers(request.headers_mut(), &visit);
            answer(request)
        });
        let factory = ClientFactory::new().http_client(http);
        Self::without_key(factory, Agent::InProcess { card_url, base: String::new() })
    }

    /// Lets the page of an inspector [in this process](Self::in_process) switch between the agents of the catalog at this
    /// base URL.
    pub fn catalog(mut self, url: String) -> Self {
        if let Agent::InProcess { base, .. } = &mut self.agent {
            *base = url;
        }
        self
    }

    /// Says who the visitor of an inspector [in this process](Self::in_process) is. The page then keeps apart the
    /// conversations of callers whom a cookie, a proxy or a certificate names, and not only of those who type credentials.
    pub fn visitor(self, identify: impl Fn() -> BoxFuture<'static, Option<Caller>> + Send + Sync + 'static) -> Self {
        Self { identify: Some(Arc::new(identify)), ..self }
    }

    /// Says whether one of these keys signed the card.
    pub fn trust(self, trust: impl Into<TrustStore>) -> Self {
        Self { trust: Some(trust.into()), ..self }
    }

    /// Gives up on an agent that takes this long to answer, or to say something new about a task that is running.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { factory: self.factory.timeout(timeout), timeout: Some(timeout), ..self }
    }

    /// Shows these records among the wire traffic, to whoever may open the page.
    pub fn feed(self, feed: Feed) -> Self {
        Self { feed: Some(feed), ..self }
    }

    /// Holds the page's requests to these limits.
    pub fn limits(self, limits: Limits) -> Self {
        Self { limits, ..self }
    }

    /// Reads the page's requests within this budget, which a server may share, and not within one of its own.
    pub fn budget(self, budget: BodyBudget) -> Self {
        Self { budget, ..self }
    }

    /// The secret that the page needs after the `#` of its address, unless the agent is in this process.
    pub fn key(&self) -> Option<&str> {
        self.key.as_deref()
    }

    /// The method and the path of each thing that it serves, for a router. The paths begin with [`PATH`](Self::PATH).
    pub fn routes() -> impl Iterator<Item = (Method, &'static str)> {
        Route::all()
    }

    /// Whether a request is for one of [its routes](Self::routes), or is the preflight of one, which it refuses. The path
    /// is what follows any prefix.
    pub fn serves(method: &Method, path: &str) -> bool {
        Route::at(method, path).is_some()
    }

    /// Answers one HTTP request.
    pub async fn handle(&self, request: http::Request<impl RequestBody>) -> http::Response<Body> {
        let path = request.uri().path();
        let route = path.rfind(Self::PATH).and_then(|start| Route::at(request.method(), &path[start..]));
        let mut response = match route {
            Some(Route::File(file)) => file.respond(),
            Some(Route::TrailingSlash) => page::redirect("../inspector"),
            Some(Route::Card) => self.serve(request, card::describe).await,
            Some(Route::Catalog) => self.serve(request, catalog::list).await,
            Some(Route::Call) => self.serve(request, call::perform).await,
            Some(Route::Markdown) => self.serve(request, |_, _, params, _| markdown::parse(params)).await,
            Some(Route::Form) => self.serve(request, |_, _, params, _| form::blank(params)).await,
            Some(Route::Feed) => {
                let lines = |inspector: Self, _, _: IgnoredAny, _| {
                    inspector.feed.as_ref().map_or_else(|| futures_util::stream::empty().boxed(), Feed::lines)
                };
                self.serve(request, lines).await
            }
            None => {
                server::discard(request.into_body());
                refuse(&Error::new(ErrorKind::MethodNotFound, "the inspector has no such route"))
            }
        };
        response.headers_mut().extend(guard::policy());
        response
    }

    /// Answers a call of the back end with the lines that `work` gives for its parameters.
    async fn serve<Params: DeserializeOwned>(
        &self,
        request: http::Request<impl RequestBody>,
        work: fn(Self, HeaderMap, Params, lines::Wiretap) -> lines::Lines,
    ) -> http::Response<Body> {
        let (head, body) = request.into_parts();
        if let Err(error) = guard::admit(&head, self.key()) {
            server::discard(body);
            return refuse(&error);
        }
        let body = self.budget.read_json(&head.headers, body, &self.limits).await.map_err(|(_, error)| error);
        let unreadable = |cause| Error::caused_by(ErrorKind::InvalidRequest, "not a request of the inspector", &cause);
        match body.and_then(|body| serde_json::from_slice(&body).map_err(unreadable)) {
            Ok(params) => lines::respond(|tap| work(self.for_page(&head.uri), head.headers, params, tap)),
            Err(error) => refuse(&error),
        }
    }

    /// The same inspector, of the agent that the page's `?tenant=` names, if it names one.
    fn for_page(&self, page: &http::Uri) -> Self {
        let mut query = form_urlencoded::parse(page.query().unwrap_or_default().as_bytes());
        match (&self.agent, query.find(|(name, _)| name == "tenant")) {
            (Agent::At(address), Some((_, tenant))) => {
                Self { agent: Agent::Listed { address: address.clone(), tenant: tenant.into() }, ..self.clone() }
            }
            _ => self.clone(),
        }
    }

    async fn find_card(&self, factory: &ClientFactory) -> Result<FoundCard> {
        match &self.agent {
            Agent::At(address) => factory.card(address).await,
            Agent::WithCard(found) => Ok((**found).clone()),
            Agent::InFile(path) => {
                let found = read_card_file(path).await?;
                factory.verify(&found).await?;
                Ok(found)
            }
            Agent::Listed { address, tenant } => {
                factory.card(&catalog::card_url(factory, address, tenant).await?).await
            }
            Agent::InProcess { card_url, .. } => {
                let mut found = factory.card(card_url).await?;
                // Without an origin to hold them to, credentials reach gRPC on its own port too. None leaves the process.
                found.url = None;
                Ok(found)
            }
        }
    }
}

async fn read_card_file(path: &Path) -> Result<FoundCard> {
    let json = tokio::fs::read(path).await;
    let json = json.map_err(|cause| Error::caused_by(ErrorKind::CardNotFound, path.display(), &cause))?;
    let card = read_card(&json).map_err(|cause| Error::caused_by(cause.kind(), path.display(), &cause))?;
    let mut found = FoundCard::from(card);
    found.json = Some(json.into());
    Ok(found)
}

fn refuse(error: &Error) -> http::Response<Body> {
    let body = json!(lines::Line::from(error)).to_string();
    server::respond_error(error, server::status_of(error), JSON, body.into())
}

impl std::fmt::Debug for Inspector {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.debug_struct("Inspector").finish_non_exhaustive()
    }
}
