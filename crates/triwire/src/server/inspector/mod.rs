//! The inspector of this server's own agent. Its calls come in by the front, as those of the visitor.

mod alone;

use std::sync::Arc;

pub use alone::RunningInspector;
use axum::routing::MethodFilter;
use bytes::Bytes;
use http::request::Parts;
use http::uri::PathAndQuery;
use http::{HeaderValue, Method, Uri, header};
use http_body_util::Full;
use triwire_auth::Keys;
use triwire_core::{Error, Result};
use triwire_grpc::GrpcServer;
use triwire_http::CARD_PATHS;
use triwire_http::server::{Body, RequestBody};
use triwire_inspector::{Inspector, Route};
use url::form_urlencoded::{self, byte_serialize};

use super::address::{Addresses, Ends};
use super::front::Front;

pub(super) fn route<B>(front: &Front, request: &http::Request<B>) -> Option<Route> {
    Route::at(request.method(), request.uri().path().strip_prefix(front.addresses.inspector.as_ref()?)?)
}

/// Each path with its one method, which leaves a tenant called `inspector` its endpoint.
pub(super) fn paths(addresses: &Addresses) -> impl Iterator<Item = (String, MethodFilter)> {
    let method = |path| Route::at(&Method::GET, path).map_or(MethodFilter::POST, |_| MethodFilter::GET);
    addresses
        .inspector
        .iter()
        .flat_map(move |page| Route::paths().map(move |path| (format!("{page}{path}"), method(path))))
}

pub(super) async fn visit(
    front: Arc<Front>,
    route: Route,
    request: http::Request<impl RequestBody>,
    ends: Ends,
) -> http::Response<Body> {
    let (visit, body) = request.into_parts();
    inspector(front, visit.clone(), ends).handle(route, http::Request::from_parts(visit, body)).await
}

fn inspector(front: Arc<Front>, visit: Parts, ends: Ends) -> Inspector {
    let base = front.addresses.base(&visit.headers, visit.uri.authority(), &ends).url("");
    let mut query = form_urlencoded::parse(visit.uri.query().unwrap_or_default().as_bytes());
    let tenant = query.find(|(name, _)| name == "tenant").map(|(_, tenant)| tenant);
    let tenant =
        tenant.map(|name| format!("/{}", String::from_iter(byte_serialize(name.as_bytes())))).unwrap_or_default();
    let card_url = format!("{base}{}{tenant}{}", front.addresses.paths.card, CARD_PATHS[0]);
    let own_keys = front.guards.signer.as_ref().and_then(|signer| Keys::parse(signer.jwks().to_string()).ok());
    let limits = front.handler.limits();
    let inspector = Inspector::in_process(card_url, &visit.headers.clone(), move |call| {
        let answer = as_visitors(call, &visit, &base).map(|call| front.clone().route(call, &ends));
        Box::pin(async { Ok(answer?.await) })
    });
    own_keys.into_iter().fold(inspector.limits(limits), Inspector::trust)
}

/// The call as it would have arrived from the visitor: past any proxy's prefix, and through the same middleware.
fn as_visitors(call: http::Request<Bytes>, visit: &Parts, base: &str) -> Result<http::Request<Full<Bytes>>> {
    let (mut call, body) = call.into_parts();
    let target = match GrpcServer::is_grpc(&call.headers) {
        true => call.uri.path_and_query().cloned(),
        false => under(base, &call.uri),
    };
    let elsewhere = || Error::setup("this inspector calls only its own server; `triwire inspect` calls any other");
    call.uri = target.ok_or_else(elsewhere)?.into();
    // HTTP/2 has the host in the address.
    let host = visit.uri.authority().and_then(|host| HeaderValue::from_str(host.as_str()).ok());
    host.map(|host| call.headers.insert(header::HOST, host));
    call.extensions = visit.extensions.clone();
    Ok(http::Request::from_parts(call, Full::new(body)))
}

fn under(base: &str, address: &Uri) -> Option<PathAndQuery> {
    let (base, address) = (url::Url::parse(base).ok()?, address.to_string());
    address.strip_prefix(base.as_str().trim_end_matches('/')).filter(|rest| rest.starts_with('/'))?.parse().ok()
}
