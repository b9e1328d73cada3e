//! From an interface in a card to something that can be called.

use std::sync::Arc;

#[cfg(any(feature = "jsonrpc", feature = "rest", feature = "grpc"))]
use triwire_core::Binding;
use triwire_core::{Error, Result, Service};
use triwire_http::client::{HttpClient, Url};

/// What a [`Transport`] is asked to reach.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Endpoint<'a> {
    /// The interface's address.
    pub url: &'a str,
    /// The URL that served the card, if one did.
    pub card_url: Option<&'a Url>,
    /// The factory's pool of connections.
    pub http: &'a HttpClient,
}

impl Endpoint<'_> {
    /// The address as a URL. A bare `host:port` says nothing about TLS, so it follows the card's own scheme.
    pub fn full_url(&self) -> Result<Url> {
        let parse = |url: &str| Url::parse(url).map_err(|_| Error::setup(format!("{:?} is not a URL", self.url)));
        match self.card_url {
            _ if self.url.contains("://") => parse(self.url),
            Some(card_url) => parse(&format!("{}://{}", card_url.scheme(), self.url)),
            None => crate::card::with_scheme(self.url),
        }
    }
}

/// The client half of a binding, as a [`ClientFactory`](crate::ClientFactory) knows it. A closure will do.
pub trait Transport: Send + Sync + 'static {
    /// A service that calls this endpoint. It should connect on first use.
    fn open(&self, endpoint: Endpoint<'_>) -> Result<Arc<dyn Service>>;
}

impl<F, S> Transport for F
where
    F: Fn(Endpoint<'_>) -> Result<S> + Send + Sync + 'static,
    S: Service,
{
    fn open(&self, endpoint: Endpoint<'_>) -> Result<Arc<dyn Service>> {
        Ok(Arc::new(self(endpoint)?))
    }
}

#[derive(Clone)]
pub(crate) struct Registered {
    pub(crate) binding: String,
    /// Whether it speaks 0.3, and not 1.0.
    pub(crate) is_old: bool,
    pub(crate) transport: Arc<dyn Transport>,
}

/// The transports that this build has.
pub(crate) fn standard() -> Vec<Registered> {
    let both = [
        #[cfg(feature = "jsonrpc")]
        in_both_versions(Binding::JsonRpc, jsonrpc, |client| client.with_dialect(&triwire_v03::JSONRPC)),
        #[cfg(feature = "rest")]
        in_both_versions(Binding::Rest, rest, |client| client.with_dialect(&triwire_v03::REST)),
        #[cfg(feature = "grpc")]
        in_both_versions(Binding::Grpc, grpc, |client| client.with_dialect(&triwire_v03::GRPC)),
    ];
    both.into_iter().flat_map(<[Registered; 2]>::into_iter).collect()
}

#[cfg(any(feature = "jsonrpc", feature = "rest", feature = "grpc"))]
fn in_both_versions<S: Service + Clone>(
    binding: Binding,
    open: fn(Endpoint) -> Result<S>,
    old: fn(S) -> S,
) -> [Registered; 2] {
    let open_old = move |endpoint: Endpoint| open(endpoint).map(old).map(triwire_v03::Remote);
    [
        Registered { binding: binding.into(), is_old: false, transport: Arc::new(open) },
        Registered { binding: binding.into(), is_old: true, transport: Arc::new(open_old) },
    ]
}

#[cfg(feature = "jsonrpc")]
fn jsonrpc(endpoint: Endpoint<'_>) -> Result<triwire_jsonrpc::JsonRpcClient> {
    Ok(triwire_jsonrpc::JsonRpcClient::new(endpoint.url)?.with_http(endpoint.http.clone()))
}

#[cfg(feature = "rest")]
fn rest(endpoint: Endpoint<'_>) -> Result<triwire_rest::RestClient> {
    Ok(triwire_rest::RestClient::new(endpoint.url)?.with_http(endpoint.http.clone()))
}

#[cfg(feature = "grpc")]
fn grpc(endpoint: Endpoint<'_>) -> Result<triwire_grpc::GrpcClient> {
    Ok(triwire_grpc::GrpcClient::new(endpoint.full_url()?.as_str())?.with_http(endpoint.http.clone()))
}
