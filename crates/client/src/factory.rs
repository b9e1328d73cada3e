use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use triwire_core::{
    AgentCard, AgentInterface, Binding, Error, ErrorKind, Limits, PROTOCOL_VERSION, Result, ServiceParameters,
    is_protocol_version,
};
use triwire_http::client::HttpClient;

use crate::client::within;
use crate::transport::{self, Registered};
use crate::{Client, Endpoint, FoundCard, Transport, card};

/// How long to wait for a card when no timeout is set.
const CARD_TIMEOUT: Duration = Duration::from_secs(30);

/// Makes [`Client`]s. Those from one factory, or from its clones, share their connections.
#[derive(Clone)]
#[must_use]
pub struct ClientFactory {
    http: HttpClient,
    transports: Vec<Registered>,
    preferred: Vec<String>,
    parameters: ServiceParameters,
    timeout: Option<Duration>,
    card_path: Option<String>,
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
            transports: transport::standard(),
            preferred: Vec::new(),
            parameters: ServiceParameters::default(),
            timeout: None,
            card_path: None,
            endpoint: None,
        }
    }

    /// Puts these bindings, in this order, before the card's own. One that a card lacks is skipped.
    pub fn prefer(mut self, bindings: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.preferred = bindings.into_iter().map(Into::into).collect();
        self
    }

    /// Adds a transport for the binding that cards call by this name, or replaces a standard one.
    pub fn register(mut self, binding: impl Into<String>, transport: impl Transport) -> Self {
        self.transports.insert(0, (binding.into(), Arc::new(transport)));
        self
    }

    /// Gives each call this long; see [`Client::with_timeout`].
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = Some(timeout);
        self
    }

    /// Sends these service parameters with each call, and with the request for the card.
    pub fn parameters(mut self, parameters: ServiceParameters) -> Self {
        self.parameters = parameters;
        self
    }

    /// Changes the limits on what clients read.
    pub fn limits(mut self, change: impl FnOnce(&mut Limits)) -> Self {
        let mut limits = self.http.limits();
        change(&mut limits);
        self.http = self.http.with_limits(limits);
        self
    }

    /// Looks for the card at this path under an agent's address, instead of at the well-known ones.
    pub fn card_path(mut self, path: impl Into<String>) -> Self {
        self.card_path = Some(path.into());
        self
    }

    /// Calls this address, whatever the card says.
    pub fn endpoint(mut self, url: impl Into<String>) -> Self {
        self.endpoint = Some(url.into());
        self
    }

    /// Fetches the card of the agent at a base URL, at a bare host, or at the card's own URL.
    pub async fn card(&self, address: &str) -> Result<FoundCard> {
        let deadline = std::time::Instant::now().checked_add(self.timeout.unwrap_or(CARD_TIMEOUT));
        within(deadline, card::fetch(&self.http, address, self.card_path.as_deref(), &self.parameters)).await
    }

    /// Fetches an agent's card, and gives a client for it.
    pub async fn connect(&self, address: &str) -> Result<Client> {
        self.client(self.card(address).await?)
    }

    /// A client for the agent that this card describes.
    pub fn client(&self, card: impl Into<FoundCard>) -> Result<Client> {
        let FoundCard { card, url: card_url, .. } = card.into();
        let (mut interface, transport) = self.choose(&card)?;
        if let Some(url) = &self.endpoint {
            interface.url.clone_from(url);
        }
        let endpoint = Endpoint { url: &interface.url, card_url: card_url.as_ref(), http: &self.http };
        let service = transport.open(endpoint).map_err(|error| match self.endpoint {
            Some(_) => error,
            None => Error::new(
                ErrorKind::InvalidCard,
                format!("the card's {} address: {error}", interface.protocol_binding),
            ),
        })?;
        Ok(Client::remote(service, card, interface, self.parameters.clone(), self.timeout))
    }

    fn choose(&self, card: &AgentCard) -> Result<(AgentInterface, &dyn Transport)> {
        let offered = &card.supported_interfaces;
        let usable = offered.iter().filter(|each| is_protocol_version(&each.protocol_version)).filter_map(|each| {
            let (_, transport) = self.transports.iter().find(|(name, _)| same_binding(name, &each.protocol_binding))?;
            Some((each, &**transport))
        });
        let rank = |each: &AgentInterface| {
            self.preferred.iter().position(|name| same_binding(name, &each.protocol_binding)).unwrap_or(usize::MAX)
        };
        let (interface, transport) = usable.min_by_key(|(each, _)| rank(each)).ok_or_else(|| {
            let offers = offered.iter().map(|each| format!("{} {}", each.protocol_binding, each.protocol_version));
            let ours: Vec<&str> = self.transports.iter().map(|(name, _)| name.as_str()).collect();
            let message = format!(
                "the card's supportedInterfaces are {:?}, and this client speaks {ours:?} at version {PROTOCOL_VERSION}",
                offers.collect::<Vec<_>>()
            );
            Error::new(ErrorKind::InvalidCard, message)
        })?;
        for skipped in self.preferred.iter().take(rank(interface)) {
            tracing::warn!("the agent does not offer {skipped}; using {}", interface.protocol_binding);
        }
        Ok((interface.clone(), transport))
    }
}

fn same_binding(a: &str, b: &str) -> bool {
    a.eq_ignore_ascii_case(b) || a.parse::<Binding>().is_ok_and(|standard| b.parse() == Ok(standard))
}

impl fmt::Debug for ClientFactory {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("ClientFactory").field("preferred", &self.preferred).finish_non_exhaustive()
    }
}
