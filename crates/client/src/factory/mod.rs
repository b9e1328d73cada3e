mod choice;
#[cfg(feature = "files")]
mod files;
mod lazy;
mod route;

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

#[cfg(feature = "files")]
pub(crate) use files::FileRoute;
pub(crate) use lazy::LazyRoutes;
pub(crate) use route::Routes;
use triwire_auth::{Credential, Credentials, TrustStore};
use triwire_core::{Error, ErrorKind, Interceptor, Limits, Result, ServiceParameters};
use triwire_http::client::{HttpClient, Wire, parse_url};
use triwire_http::{V1_0, Version};

use crate::client::{Settings, within};
use crate::transport::{self, Registered};
use crate::{Client, FoundCard, Transport, card};

/// How long to wait for a card when no timeout is set.
const CARD_TIMEOUT: Duration = Duration::from_secs(30);

/// Makes [`Client`]s. Those from one factory, or from its clones, share their connections, and the cards that servers
/// allow to be kept.
///
/// ```no_run
/// use std::time::Duration;
/// use triwire_client::{ClientFactory, Credential};
///
/// # async fn call(key: &str) -> triwire_core::Result<()> {
/// let factory = ClientFactory::new().prefer(["GRPC"]).credential(Credential::bearer(key)).timeout(Duration::from_secs(60));
/// let agent = factory.connect("https://agent.example").await?;
/// # Ok(()) }
/// ```
#[derive(Clone)]
#[must_use]
pub struct ClientFactory {
    http: HttpClient,
    transports: Vec<Registered>,
    preferred: Vec<String>,
    /// Whether no binding but the preferred ones will do.
    insists: bool,
    settings: Settings,
    credentials: Credentials,
    trust: Option<TrustStore>,
    card_paths: Vec<String>,
    cards: card::Cache,
    endpoint: Option<String>,
}

impl Default for ClientFactory {
    fn default() -> Self {
        Self::new()
    }
}

impl ClientFactory {
    /// A factory for JSON-RPC, REST and gRPC, which takes the card's order.
    pub fn new() -> Self {
        Self {
            http: HttpClient::new(),
            transports: transport::standard(transport::VERSIONS),
            preferred: Vec::new(),
            insists: false,
            settings: Settings::default(),
            credentials: Credentials::default(),
            trust: None,
            card_paths: Vec::new(),
            cards: card::Cache::default(),
            endpoint: None,
        }
    }

    /// Puts these bindings, in this order, before the card's own. One that a card lacks is skipped.
    pub fn prefer(mut self, bindings: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.preferred = bindings.into_iter().map(Into::into).collect();
        self.insists = false;
        self
    }

    /// Uses only these bindings, in this order. A card with none of them is an error.
    pub fn only(self, bindings: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { insists: true, ..self.prefer(bindings) }
    }

    /// Speaks only this version of the protocol. By default that is 1.0, or else 0.3 if a card offers nothing newer.
    pub fn version(mut self, version: &str) -> Result<Self> {
        self.settings.parameters.insert(ServiceParameters::VERSION, version)?;
        Ok(self)
    }

    /// Speaks this version too, over each standard binding that it has a dialect for. Of the versions that a card
    /// offers, the highest is used.
    pub fn add_version(mut self, version: &'static Version) -> Self {
        self.transports.extend(transport::standard(&[version]));
        self
    }

    /// Adds a transport for the binding that cards call by this name, or replaces a standard one.
    pub fn register(mut self, binding: impl Into<String>, transport: impl Transport) -> Self {
        self.transports
            .insert(0, Registered { binding: binding.into(), version: &V1_0, transport: Arc::new(transport) });
        self
    }

    /// Gives each call this long; see [`Client::with_timeout`].
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.settings.timeout = Some(timeout);
        self
    }

    /// Sends these service parameters with each call and with the request for the card, in place of any earlier ones
    /// of the same names. A value that is marked sensitive goes only where credentials may.
    pub fn parameters(mut self, parameters: ServiceParameters) -> Self {
        self.settings.parameters.headers_mut().extend(http::HeaderMap::from(parameters));
        self
    }

    /// Tries this long to get a broken stream back; see [`Client::with_patience`].
    pub fn patience(mut self, patience: Duration) -> Self {
        self.settings.patience = patience;
        self
    }

    /// Runs this around each call.
    pub fn interceptor(mut self, interceptor: impl Interceptor) -> Self {
        self.settings.interceptors.push(interceptor);
        self
    }

    /// Adds a credential. The card's requirements choose among them, and the request for a card that is refused
    /// without them is repeated with them. They go only to the origin that the card was fetched from.
    pub fn credential(mut self, credential: impl Into<Credential>) -> Self {
        self.credentials.add(credential.into());
        self
    }

    /// Lets credentials go to the origin of this URL as well, if a card names it.
    pub fn allow_credentials_at(mut self, url: &str) -> Result<Self> {
        self.credentials.allow(parse_url(url)?);
        Ok(self)
    }

    /// Trusts the certificate authorities in this PEM text, beside the system's.
    pub fn trust_ca(self, pem: impl AsRef<[u8]>) -> Result<Self> {
        Ok(Self { http: self.http.with_ca(pem.as_ref())?, ..self })
    }

    /// Shows this certificate to servers that ask for one. Both are PEM text.
    pub fn client_certificate(self, certificate: impl AsRef<[u8]>, key: impl AsRef<[u8]>) -> Result<Self> {
        Ok(Self { http: self.http.with_identity(certificate.as_ref(), key.as_ref())?, ..self })
    }

    /// Checks no server's certificate, so that anybody on the way can pose as the agent. Only for development.
    pub fn danger_accept_any_certificate(self) -> Self {
        Self { http: self.http.danger_accept_any_certificate(), ..self }
    }

    /// Shows what its clients send and get, without secrets, to this function.
    pub fn wiretap(self, watch: impl Fn(Wire) + Send + Sync + 'static) -> Self {
        Self { http: self.http.with_wiretap(watch), ..self }
    }

    /// Refuses each card that it fetches unless one of these keys signed it.
    pub fn verify_cards(mut self, trust: impl Into<TrustStore>) -> Self {
        self.trust = Some(trust.into());
        self
    }

    /// Calls agents on Google's Agent Engine: with Application Default Credentials, and with the card where it is there.
    #[cfg(feature = "google")]
    pub fn agent_engine(self) -> Self {
        self.credential(Credential::google()).card_path("a2a/v1/card").card_path("a2a/extendedAgentCard")
    }

    /// Changes the limits on what clients read.
    pub fn limits(mut self, change: impl FnOnce(&mut Limits)) -> Self {
        let mut limits = self.http.limits();
        change(&mut limits);
        self.http = self.http.with_limits(limits);
        self
    }

    /// Looks for the card at this path under an agent's address, instead of at the well-known ones. Several are
    /// tried in order.
    pub fn card_path(mut self, path: impl Into<String>) -> Self {
        self.card_paths.push(path.into());
        self
    }

    /// Calls this address, whatever the card says.
    pub fn endpoint(mut self, url: impl Into<String>) -> Self {
        self.endpoint = Some(url.into());
        self
    }

    /// Sends through this client, in place of the one that the settings for TLS and limits have made so far.
    pub fn http_client(self, http: HttpClient) -> Self {
        Self { http, ..self }
    }

    /// Drops the cards that it and its clones have kept, so that each is fetched again.
    pub fn forget_cards(&self) {
        self.cards.clear();
    }

    /// The pool of connections that its clients share.
    pub fn http(&self) -> &HttpClient {
        &self.http
    }

    /// Fetches the card of the agent at a base URL, at a bare host, or at the card's own URL.
    ///
    /// # Errors
    /// [`ErrorKind::CardNotFound`] if the server has none there. Also if it cannot be reached in time, or the card cannot be read or
    /// is not signed as [`ClientFactory::verify_cards`] asks.
    pub async fn card(&self, address: &str) -> Result<FoundCard> {
        let deadline = self.card_deadline();
        let found = match within(deadline, self.fetch(address, &self.settings.parameters)).await {
            // Some servers hide what a stranger may not see.
            Err(error) if !self.credentials.is_empty() && may_need_credentials(&error) => {
                let parameters = self.parameters_with_credentials().await?;
                within(deadline, self.fetch(address, &parameters)).await?
            }
            found => found?,
        };
        self.verify(&found).await?;
        Ok(found)
    }

    pub(crate) fn card_deadline(&self) -> Option<std::time::Instant> {
        std::time::Instant::now().checked_add(self.settings.timeout.unwrap_or(CARD_TIMEOUT))
    }

    /// Its service parameters, with its credentials in their usual headers, for a request that no card describes.
    pub async fn parameters_with_credentials(&self) -> Result<ServiceParameters> {
        let mut parameters = self.settings.parameters.clone();
        let credentials = self.credentials.default_headers(&self.http).await?;
        parameters.headers_mut().extend(http::HeaderMap::from(credentials));
        Ok(parameters)
    }

    /// Holds such a request to [its timeout](Self::timeout), if it has one.
    #[doc(hidden)]
    pub async fn in_time<T>(&self, request: impl Future<Output = Result<T>>) -> Result<T> {
        within(self.settings.deadline(), request).await
    }

    /// Checks a card's signature as [`ClientFactory::verify_cards`] asks, for one that came from elsewhere.
    pub async fn verify(&self, found: &FoundCard) -> Result<()> {
        let Some(trust) = &self.trust else { return Ok(()) };
        trust.verify(&found.card, found.json.as_deref(), &self.http).await.map(drop)
    }

    async fn fetch(&self, address: &str, parameters: &ServiceParameters) -> Result<FoundCard> {
        let mut paths = self.card_paths.iter().map(String::as_str);
        let mut found = card::fetch(&self.http, &self.cards, address, paths.next(), parameters).await;
        while found.as_ref().is_err_and(|error| error.kind() == ErrorKind::CardNotFound)
            && let Some(path) = paths.next()
        {
            found = card::fetch(&self.http, &self.cards, address, Some(path), parameters).await;
        }
        found
    }

    /// Fetches an agent's card, and gives a client for it.
    ///
    /// # Errors
    /// As [`ClientFactory::card`], or if the card offers no binding that this factory has.
    pub async fn connect(&self, address: &str) -> Result<Client> {
        self.client(self.card(address).await?)
    }

    /// Gives a client at once, whether or not its agent is up. Each call fetches the card until one has got it.
    pub fn connect_lazy(&self, address: &str) -> Client {
        self.client_with(LazyRoutes::at(self.clone(), address))
    }

    fn client_with(&self, routes: LazyRoutes) -> Client {
        let routes = Arc::new(routes);
        Client::with_settings(routes.clone(), Some(routes), self.settings.clone())
    }
}

fn may_need_credentials(error: &Error) -> bool {
    matches!(error.kind(), ErrorKind::Unauthenticated | ErrorKind::Forbidden | ErrorKind::CardNotFound)
}

impl fmt::Debug for ClientFactory {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("ClientFactory").field("preferred", &self.preferred).finish_non_exhaustive()
    }
}
