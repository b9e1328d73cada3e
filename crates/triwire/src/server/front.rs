//! Telling the bindings apart on one port.

use std::sync::Arc;

use triwire_core::{Binding, BoxFuture, Error, ErrorKind};
use triwire_grpc::GrpcServer;
use triwire_http::CARD_PATHS;
use triwire_http::server::{Body, RequestBody};
use triwire_jsonrpc::JsonRpcServer;
use triwire_rest::RestServer;
use triwire_server::Handler;

use super::address::{Addresses, Ends};
use super::card::{Advertised, Arrival, PublicCard};

#[derive(Debug)]
pub(super) struct Front {
    pub(super) handler: Handler,
    pub(super) addresses: Arc<Addresses>,
    pub(super) card: PublicCard,
    jsonrpc: JsonRpcServer,
    rest: RestServer,
    grpc: GrpcServer,
}

impl Front {
    pub(super) fn new(handler: Handler, addresses: Addresses) -> Self {
        let (addresses, limits) = (Arc::new(addresses), handler.limits());
        let service = || Advertised { handler: handler.clone(), addresses: addresses.clone() };
        Self {
            jsonrpc: JsonRpcServer::new(service()).with_limits(limits),
            rest: RestServer::new(service()).with_limits(limits).with_prefix(&addresses.paths.rest),
            grpc: GrpcServer::new(service()).with_limits(limits),
            card: PublicCard::new(handler.card().clone(), addresses.clone()),
            handler,
            addresses,
        }
    }

    /// Boxed by binding, so that a connection holds only the future that it needs.
    pub(super) fn handle(
        self: Arc<Self>,
        mut request: http::Request<impl RequestBody>,
        ends: &Ends,
    ) -> BoxFuture<'static, http::Response<Body>> {
        if self.handler.card().has_extended_card() {
            let arrival = Arrival { target: request.uri().authority().cloned(), ends: ends.clone() };
            request.extensions_mut().insert(arrival);
        }
        let response = match self.binding(&request) {
            Some(Binding::JsonRpc) => return Box::pin(async move { self.jsonrpc.handle(request).await }),
            Some(Binding::Rest) => return Box::pin(async move { self.rest.handle(request).await }),
            Some(Binding::Grpc) => return Box::pin(async move { self.grpc.handle(request).await }),
            _ if self.is_card(request.uri().path()) => self.card.respond(&request.into_parts().0, ends),
            _ => {
                let message =
                    format!("nothing is served at {}; the card is at {}", request.uri().path(), CARD_PATHS[0]);
                let refuse =
                    if GrpcServer::is_grpc(request.headers()) { GrpcServer::refuse } else { RestServer::refuse };
                refuse(&Error::new(ErrorKind::MethodNotFound, message))
            }
        };
        Box::pin(std::future::ready(response))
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

    fn is_card(&self, path: &str) -> bool {
        CARD_PATHS.contains(&path)
            || path.strip_prefix(&self.addresses.paths.card).is_some_and(|path| CARD_PATHS.contains(&path))
    }
}
