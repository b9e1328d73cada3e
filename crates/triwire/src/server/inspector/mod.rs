//! The inspector of this server's own agent. Its calls come in by the front door, as those of its visitor.

mod standalone;

use std::sync::Arc;

use bytes::Bytes;
use http::request::Parts;
use http::uri::PathAndQuery;
use http::{HeaderValue, Uri, header};
use http_body_util::Full;
pub use standalone::RunningInspector;
use triwire_auth::Keys;
use triwire_core::{BoxFuture, Caller, Error, Result};
use triwire_grpc::GrpcServer;
use triwire_http::CARD_PATHS;
use triwire_http::server::Body;
use triwire_inspector::Inspector;
use url::form_urlencoded::{self, byte_serialize};

use super::address::{Addresses, ConnectionInfo};
use super::gates::Gates;
use super::guards::Guards;

/// Whether the inspector is switched on, and this request is for it.
pub(super) fn serves<B>(addresses: &Addresses, request: &http::Request<B>) -> bool {
    addresses.inspector.is_some()
        && (request.uri().path().strip_prefix(&addresses.paths.card))
            .is_some_and(|path| Inspector::serves(request.method(), path))
}

/// The inspector for one request of the page. It hands each of its calls of the agent to `route`.
pub(super) fn for_visit(
    addresses: &Addresses,
    guards: &Guards,
    visit: &Parts,
    connection: &ConnectionInfo,
    route: impl Fn(http::Request<Full<Bytes>>) -> BoxFuture<'static, http::Response<Body>> + Send + Sync + 'static,
) -> Inspector {
    let base = addresses.base(&visit.headers, visit.uri.authority(), connection).url("");
    let card_url = format!("{base}{}{}{}", addresses.paths.card, tenant_segment(&visit.uri), CARD_PATHS[0]);
    let catalog = addresses.catalog.map(|_| format!("{base}{}", addresses.paths.card));
    let kept_visit = visit.clone();
    let inspector = Inspector::in_process(card_url, &visit.headers, move |call| {
        let response = as_from_visitor(call, &kept_visit, &base).map(&route);
        Box::pin(async { Ok(response?.await) })
    });
    let inspector = catalog.into_iter().fold(inspector, Inspector::catalog);
    let gates = guards.gates.clone();
    let visit = visit.clone();
    let connection = connection.clone();
    let inspector = inspector.visitor(move || Box::pin(caller_of(visit.clone(), gates.clone(), connection.clone())));
    match guards.signer.as_ref().and_then(|signer| Keys::parse(signer.jwks().to_string()).ok()) {
        Some(own_keys) => inspector.trust(own_keys),
        None => inspector,
    }
}

/// Whom the gate takes the visitor for, or without a gate the program's own middleware.
async fn caller_of(mut visit: Parts, gates: Arc<Gates>, connection: ConnectionInfo) -> Option<Caller> {
    let tenant = tenant_segment(&visit.uri);
    gates.admit(tenant.trim_start_matches('/'), &mut visit, &connection).await.ok()?;
    visit.extensions.remove()
}

/// `/NAME` for the page's `?tenant=NAME`, or else nothing.
fn tenant_segment(page: &Uri) -> String {
    let mut query = form_urlencoded::parse(page.query().unwrap_or_default().as_bytes());
    match query.find(|(name, _)| name == "tenant") {
        Some((_, tenant)) => format!("/{}", String::from_iter(byte_serialize(tenant.as_bytes()))),
        None => String::new(),
    }
}

/// The call as it would have arrived from the visitor: past any proxy's prefix, and through the same middleware.
fn as_from_visitor(call: http::Request<Bytes>, visit: &Parts, base: &str) -> Result<http::Request<Full<Bytes>>> {
    let (mut call, body) = call.into_parts();
    let is_grpc = GrpcServer::is_grpc(&call.headers);
    let target = if is_grpc { call.uri.path_and_query().cloned() } else { path_under(base, &call.uri) };
    let elsewhere = || Error::setup("this inspector calls only its own server; `triwire inspect` calls any other");
    call.uri = target.ok_or_else(elsewhere)?.into();
    // HTTP/2 has the host in the address.
    if let Some(host) = visit.uri.authority().and_then(|host| HeaderValue::from_str(host.as_str()).ok()) {
        call.headers.insert(header::HOST, host);
    }
    call.extensions = visit.extensions.clone();
    Ok(http::Request::from_parts(call, Full::new(body)))
}

/// What follows `base` in an address that lies under it.
fn path_under(base: &str, address: &Uri) -> Option<PathAndQuery> {
    let base = url::Url::parse(base).ok()?;
    let address = address.to_string();
    address.strip_prefix(base.as_str().trim_end_matches('/')).filter(|rest| rest.starts_with('/'))?.parse().ok()
}
