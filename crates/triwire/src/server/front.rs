//! The one layer in front of the bindings: it guards each request, and tells the bindings apart on one port.

use std::convert::Infallible;
use std::sync::Arc;

use futures_util::FutureExt;
use http::header;
use tower::{Layer, ServiceExt};
use triwire_auth::{Gate, Presented};
use triwire_core::{Binding, BoxFuture, Error, ErrorKind, Result};
use triwire_grpc::GrpcServer;
use triwire_http::CARD_PATHS;
use triwire_http::server::{self, Body, RequestBody};
use triwire_jsonrpc::JsonRpcServer;
use triwire_rest::RestServer;
use triwire_server::Handler;
use triwire_v03::Served;

use super::address::{Addresses, Ends};
use super::callers::{ForAdk, InV03};
use super::card::{Advertised, Arrival, Cards};
use super::security::{Guards, JWKS_PATH};

type Answer = BoxFuture<'static, http::Response<Body>>;

#[derive(Debug)]
pub(super) struct Front {
    pub(super) handler: Handler,
    pub(super) addresses: Arc<Addresses>,
    pub(super) cards: Arc<Cards>,
    pub(super) guards: Guards,
    jsonrpc: JsonRpcServer,
    rest: RestServer,
    grpc: GrpcServer,
}

impl Front {
    pub(super) fn new(handler: Handler, addresses: Addresses, guards: Guards) -> Result<Self> {
        let (addresses, limits) = (Arc::new(addresses), handler.limits());
        let cards = Arc::new(Cards::new(handler.card().clone(), addresses.clone(), &guards)?);
        let service = || ForAdk(Advertised { handler: handler.clone(), cards: cards.clone() });
        let mut jsonrpc = JsonRpcServer::new(service()).with_limits(limits);
        let mut rest = RestServer::new(service()).with_limits(limits).with_prefix(&addresses.paths.rest);
        let mut grpc = GrpcServer::new(service()).with_limits(limits);
        if addresses.v03 {
            jsonrpc = jsonrpc.also(&triwire_v03::JSONRPC, Served(InV03(service())));
            rest = rest.also(&triwire_v03::REST, Served(InV03(service())));
            grpc = grpc.also(&triwire_v03::GRPC, Served(InV03(service())));
        }
        Ok(Self { jsonrpc, rest, grpc, cards, guards, handler, addresses })
    }

    pub(super) fn handle<B: RequestBody>(self: Arc<Self>, request: http::Request<B>, ends: &Ends) -> Answer {
        if let Some(Err(error)) = self.guards.hosts.as_ref().map(|hosts| hosts.check(&request)) {
            return ready(refuse(self.binding(&request), request, &error));
        }
        let Some(cors) = self.guards.cors.clone() else { return self.route(request, ends) };
        let ends = ends.clone();
        let route = move |request: http::Request<B>| self.clone().route(request, &ends).map(Ok::<_, Infallible>);
        Box::pin(cors.layer(tower::service_fn(route)).oneshot(request).map(|Ok(response)| response))
    }

    /// Only what is published is answered without credentials; every binding is behind the gate.
    fn route(self: Arc<Self>, request: http::Request<impl RequestBody>, ends: &Ends) -> Answer {
        match self.binding(&request) {
            Some(binding) if self.guards.gate.is_some() => Box::pin(self.authenticate(binding, request, ends.clone())),
            Some(binding) => self.call(binding, request, ends),
            None => ready(self.publish(request, ends)),
        }
    }

    async fn authenticate(
        self: Arc<Self>,
        binding: Binding,
        request: http::Request<impl RequestBody>,
        ends: Ends,
    ) -> http::Response<Body> {
        let (mut head, body) = request.into_parts();
        let gate: &Gate = self.guards.gate.as_ref().expect("only a server with a gate authenticates");
        match gate.admit(Presented::new(&head, ends.peer.map(|peer| peer.ip()), ends.certificate.as_deref())).await {
            Ok(Some(caller)) => drop(head.extensions.insert(caller)),
            Ok(None) => drop(head.extensions.remove::<triwire_core::Caller>()),
            Err(refusal) => {
                tracing::debug!(reason = %refusal.error, "a call was not let in");
                let mut response = refuse(Some(binding), http::Request::from_parts(head, body), &refusal.error);
                let challenges = refusal.challenges.into_iter().map(|challenge| (header::WWW_AUTHENTICATE, challenge));
                response.headers_mut().extend(challenges);
                return response;
            }
        }
        self.call(binding, http::Request::from_parts(head, body), &ends).await
    }

    /// Boxed by binding, so that a connection holds only the future that it needs.
    fn call(self: Arc<Self>, binding: Binding, mut request: http::Request<impl RequestBody>, ends: &Ends) -> Answer {
        if self.handler.card().has_extended_card() {
            let arrival = Arrival { target: request.uri().authority().cloned(), ends: ends.clone() };
            request.extensions_mut().insert(arrival);
        }
        match binding {
            Binding::JsonRpc => Box::pin(async move { self.jsonrpc.handle(request).await }),
            Binding::Grpc => Box::pin(async move { self.grpc.handle(request).await }),
            _ => Box::pin(async move { self.rest.handle(request).await }),
        }
    }

    fn publish(&self, request: http::Request<impl RequestBody>, ends: &Ends) -> http::Response<Body> {
        let path = request.uri().path();
        let is_at = |wanted: &str| path == wanted || path.strip_prefix(&self.addresses.paths.card) == Some(wanted);
        if CARD_PATHS.into_iter().any(is_at) {
            return self.cards.respond(&request.into_parts().0, ends);
        }
        if let Some(signer) = self.guards.signer.as_ref().filter(|_| is_at(JWKS_PATH)) {
            return server::respond_whole(Default::default(), triwire_http::JSON, signer.jwks().to_string());
        }
        let message = format!("nothing is served at {path}; the card is at {}", CARD_PATHS[0]);
        let binding = GrpcServer::is_grpc(request.headers()).then_some(Binding::Grpc);
        refuse(binding, request, &Error::new(ErrorKind::MethodNotFound, message))
    }

    fn binding<B>(&self, request: &http::Request<B>) -> Option<Binding> {
        let path = request.uri().path();
        let binding = if GrpcServer::is_grpc(request.headers()) {
            Binding::Grpc
        } else if path.trim_end_matches('/') == self.addresses.paths.jsonrpc {
            Binding::JsonRpc
        } else {
            self.rest.serves(path).then_some(Binding::Rest)?
        };
        self.addresses.bindings.contains(&binding).then_some(binding)
    }
}

fn ready(response: http::Response<Body>) -> Answer {
    Box::pin(std::future::ready(response))
}

/// Turns a request away unread, in the words of its binding.
fn refuse(binding: Option<Binding>, request: http::Request<impl RequestBody>, error: &Error) -> http::Response<Body> {
    server::discard(request.into_body());
    match binding {
        Some(Binding::JsonRpc) => JsonRpcServer::refuse(error),
        Some(Binding::Grpc) => GrpcServer::refuse(error),
        _ => RestServer::refuse(error),
    }
}
