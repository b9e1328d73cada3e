//! From an interface in a card to something that can be called.

use std::sync::Arc;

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

pub(crate) type Registered = (String, Arc<dyn Transport>);

/// The transports that this build has.
pub(crate) fn standard() -> Vec<Registered> {
    vec![
        #[cfg(feature = "jsonrpc")]
        (triwire_core::Binding::JsonRpc.into(), Arc::new(jsonrpc)),
        #[cfg(feature = "rest")]
        (triwire_core::Binding::Rest.into(), Arc::new(rest)),
        #[cfg(feature = "grpc")]
        (triwire_core::Binding::Grpc.into(), Arc::new(grpc)),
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
