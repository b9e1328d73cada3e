//! From a card to a client: which interfaces to use, and in what order.

use std::cmp::Reverse;

use triwire_core::{AgentCard, AgentInterface, Binding, Error, ErrorKind, Result, ServiceParameters};
use triwire_http::client::Url;
use triwire_http::{V1_0, Version};

use super::route::{Route, Routes};
use super::{ClientFactory, LazyRoutes};
use crate::transport::{self, Registered};
use crate::{Client, Endpoint, FoundCard, Transport, card};

/// How many of a card's addresses a client tries. Each may cost a whole time-out to connect.
const MOST_ROUTES: usize = 4;

/// Service parameters that are held to the same origins as credentials.
const CREDENTIAL_HEADERS: [&str; 3] = ["authorization", "cookie", "x-api-key"];

impl ClientFactory {
    /// A client for the agent that this card describes. It falls back on the card's other addresses while the
    /// favourite cannot be reached.
    pub fn client(&self, card: impl Into<FoundCard>) -> Result<Client> {
        Ok(self.client_with(LazyRoutes::known(self.routes(card.into())?)))
    }

    pub(super) fn routes(&self, FoundCard { card, url: card_url, .. }: FoundCard) -> Result<Routes> {
        let mut routes = Vec::new();
        let mut first_fault = None;
        for (interface, transport) in self.choices(&card)? {
            match self.open(transport, &card, interface, card_url.as_ref()) {
                Ok(route) if is_another_way(&route.0, &routes) => routes.push(route),
                Ok(_) => {}
                // An address that is no address is passed over, but not one that the user must decide about.
                Err(error) if routes.is_empty() && error.kind() != ErrorKind::InvalidCard => return Err(error),
                Err(error) => first_fault = first_fault.or(Some(error)),
            }
            if routes.len() == MOST_ROUTES {
                break;
            }
        }
        let Some((first, _)) = routes.first() else { return Err(first_fault.expect("there was a choice")) };
        for skipped in self.preferred.iter().take(self.rank(first)) {
            tracing::warn!("the agent does not offer {skipped}; using {}", first.protocol_binding);
        }
        let routes = Routes::new(card, routes);
        #[cfg(feature = "files")]
        let routes = self.with_file_route(routes, card_url.as_ref());
        Ok(routes)
    }

    /// Whether its requests carry anything that may go only where credentials may.
    pub(super) fn has_secrets(&self) -> bool {
        let mut headers = self.settings.parameters.headers().iter();
        !self.credentials.is_empty()
            || headers.any(|(name, value)| value.is_sensitive() || CREDENTIAL_HEADERS.contains(&name.as_str()))
    }

    fn open(
        &self,
        transport: &dyn Transport,
        card: &AgentCard,
        interface: &AgentInterface,
        card_url: Option<&Url>,
    ) -> Result<Route> {
        let name = &interface.protocol_binding;
        let blame_card = |error: Error| match self.endpoint {
            Some(_) => error,
            None => Error::new(ErrorKind::InvalidCard, format!("the card's {name} address: {error}")),
        };
        let address = self.endpoint.clone().map_or_else(|| card::usable(&interface.url, card_url), Ok);
        let interface = interface.clone().with_url(address.map_err(blame_card)?);
        let at = Endpoint { url: &interface.url, card_url, http: &self.http };
        if !self.has_secrets() {
            return transport.open(at).map_err(blame_card).map(|service| (interface, service));
        }
        let url = at.full_url().map_err(blame_card)?;
        let mut credentials = self.credentials.clone();
        // The user named the card's origin, and any address that did not come from a server.
        if let Some(card_url) = card_url {
            credentials.allow(card_url.clone());
        }
        if card_url.is_none() || self.endpoint.is_some() {
            credentials.allow(url.clone());
        }
        let service = credentials.authenticate(card, &url, &self.http, |with_key| {
            transport.open(Endpoint { url: with_key.map_or(at.url, |url| url.as_str()), ..at }).map_err(blame_card)
        })?;
        Ok((interface, service))
    }

    fn rank(&self, interface: &AgentInterface) -> usize {
        self.preferred.iter().position(|name| same_binding(name, &interface.protocol_binding)).unwrap_or(usize::MAX)
    }

    /// The version that the user named, if any. An unknown name is sent as it is, over the transports of 1.0.
    fn required_version(&self) -> Option<&'static Version> {
        let named = self.settings.parameters.get(ServiceParameters::VERSION)?;
        let mut known = transport::VERSIONS.iter().copied().chain(self.transports.iter().map(|ours| ours.version));
        Some(known.find(|version| version.is_named(named)).unwrap_or(&V1_0))
    }

    /// The interfaces that we can speak to: by the user's preference, then the highest version, then in the card's order.
    fn choices<'c>(&self, card: &'c AgentCard) -> Result<Vec<(&'c AgentInterface, &dyn Transport)>> {
        let required = self.required_version();
        let allowed = self
            .transports
            .iter()
            .filter(|ours| required.is_none_or(|version| version.name() == ours.version.name()))
            .filter(|ours| !self.insists || self.preferred.iter().any(|name| same_binding(name, &ours.binding)));
        let offered = card.supported_interfaces.iter();
        let mut choices: Vec<_> = offered
            .clone()
            .filter_map(|each| {
                let fits = |ours: &&Registered| {
                    same_binding(&ours.binding, &each.protocol_binding) && ours.version.is_named(&each.protocol_version)
                };
                allowed.clone().find(fits).map(|ours| (each, ours))
            })
            .collect();
        if choices.is_empty() {
            let offers: Vec<_> =
                offered.map(|each| format!("{} {}", each.protocol_binding, each.protocol_version)).collect();
            let ours: Vec<_> = allowed.map(|ours| format!("{} {}", ours.binding, ours.version.name())).collect();
            let message = format!("the card's supportedInterfaces are {offers:?}, and this client speaks {ours:?}");
            return Err(Error::new(ErrorKind::InvalidCard, message));
        }
        choices.sort_by_key(|(each, ours)| (self.rank(each), Reverse(numbers(ours.version))));
        Ok(choices.into_iter().map(|(each, ours)| (each, &*ours.transport)).collect())
    }
}

/// Whether an interface leads to the same tenant as those so far, and might answer when they cannot be reached.
fn is_another_way(interface: &AgentInterface, routes: &[Route]) -> bool {
    let origin =
        |url: &str| card::with_scheme(url).map_or_else(|_| url.into(), |url| url.origin().ascii_serialization());
    routes
        .iter()
        .all(|(earlier, _)| earlier.tenant == interface.tenant && origin(&earlier.url) != origin(&interface.url))
}

/// A version's major and minor number, by which versions are ordered.
fn numbers(version: &Version) -> Vec<u32> {
    version.name().split('.').map_while(|number| number.parse().ok()).collect()
}

fn same_binding(a: &str, b: &str) -> bool {
    a.eq_ignore_ascii_case(b) || a.parse::<Binding>().is_ok_and(|standard| b.parse() == Ok(standard))
}
