//! The front door: the one layer before all bindings, which guards each request, routes it and counts it.

use std::convert::Infallible;
use std::sync::Arc;

use futures_util::FutureExt;
use tower::{Layer, ServiceExt};
use triwire_core::{Binding, BoxFuture, Error, ErrorKind, Result};
use triwire_http::CARD_PATHS;
use triwire_http::catalog::Catalog;
use triwire_http::server::{self, Body, RequestBody};
use triwire_server::Handler;

use super::address::{Addresses, ConnectionInfo, JWKS_PATH, client_address};
use super::bindings::{BindingId, Bindings, CustomBinding};
use super::callers::PathTenant;
use super::card::{Cards, RequestTarget};
use super::guards::Guards;
use super::monitor::{Calls, CustomMetrics, Monitor, Probe};

type ResponseFuture = BoxFuture<'static, http::Response<Body>>;

#[derive(Debug)]
pub(super) struct Front {
    pub(super) handler: Handler,
    pub(super) addresses: Arc<Addresses>,
    pub(super) cards: Arc<Cards>,
    pub(super) guards: Guards,
    pub(super) monitor: Arc<Monitor>,
    #[cfg(feature = "files")]
    pub(super) files: Option<Arc<triwire_files::FileRoutes>>,
    pub(super) bindings: Bindings,
    #[cfg(feature = "admin")]
    pub(super) operator: Option<triwire_admin::Operator>,
}

impl Front {
    pub(super) fn new(
        handler: Handler,
        addresses: Addresses,
        guards: Guards,
        custom_bindings: Vec<CustomBinding>,
        metrics: CustomMetrics,
    ) -> Result<Self> {
        let addresses = Arc::new(addresses);
        if let Some(unknown) = guards.gates.tenants().find(|tenant| !handler.tenants().contains(tenant)) {
            return Err(Error::setup(format!("permissions are set for the tenant {unknown:?}, which is not served")));
        }
        let cards = Arc::new(Cards::new(&handler, &addresses, &guards)?);
        let bindings = Bindings::new(&handler, &addresses, &cards, &guards, custom_bindings)?;
        let monitor = Arc::new(Monitor::new(handler.clone(), guards.audit.clone(), metrics, &bindings.names()));
        Ok(Self {
            #[cfg(feature = "admin")]
            operator: None,
            #[cfg(feature = "files")]
            files: None,
            handler,
            addresses,
            cards,
            guards,
            monitor,
            bindings,
        })
    }

    pub(super) fn handle<B: RequestBody>(
        self: Arc<Self>,
        request: http::Request<B>,
        connection: &ConnectionInfo,
    ) -> ResponseFuture {
        if let Err(error) = self.guards.check_host(&request) {
            let binding = self.bindings.find(&request);
            let name = binding.map_or("HTTP", |binding| self.bindings.name(binding));
            return self.audited(request, connection, (name, None), |front, request| {
                ready(front.refuse(binding, request, &error))
            });
        }
        // Before CORS, since an origin that may call the agent may not use its inspector or the operator's API.
        #[cfg(feature = "inspector")]
        if super::inspector::serves(&self.addresses, &request) {
            return self.inspect(request, connection);
        }
        #[cfg(feature = "admin")]
        if let Some(_within) = self.admin_path(request.uri().path()) {
            #[cfg(feature = "inspector")]
            if let Some(page) = triwire_inspector::console(request.method(), _within) {
                return ready(page);
            }
            return self.audited(request, connection, ("admin", None), |front, request| {
                Box::pin(front.operate(request, connection.clone()))
            });
        }
        let Some(cors) = self.guards.cors.clone() else { return self.route(request, connection) };
        let connection = connection.clone();
        let route = move |request: http::Request<B>| self.clone().route(request, &connection).map(Ok::<_, Infallible>);
        Box::pin(cors.layer(tower::service_fn(route)).oneshot(request).map(|Ok(response)| response))
    }

    /// Answers on the port that has only the probes. Who may reach it is the network's business.
    pub(super) fn on_metrics_port(&self, request: http::Request<impl RequestBody>) -> ResponseFuture {
        let unknown = || Error::new(ErrorKind::MethodNotFound, "this port has only /metrics, /healthz and /readyz");
        match self.guards.check_host(&request).and_then(|()| Probe::at(request.uri().path()).ok_or_else(unknown)) {
            Ok(probe) => self.monitor.clone().respond(probe, request),
            Err(error) => ready(self.refuse(None, request, &error)),
        }
    }

    /// Serves the inspector, whose calls of the agent come back to [`Front::route`] as those of its visitor.
    #[cfg(feature = "inspector")]
    fn inspect(
        self: Arc<Self>,
        request: http::Request<impl RequestBody>,
        connection: &ConnectionInfo,
    ) -> ResponseFuture {
        let (head, body) = request.into_parts();
        let front = self.clone();
        let visitor = connection.clone();
        let route = move |call| front.clone().route(call, &visitor);
        let inspector = super::inspector::for_visit(&self.addresses, &self.guards, &head, connection, route);
        let inspector = inspector.limits(self.handler.limits()).budget(self.bindings.budget.clone());
        Box::pin(async move { inspector.handle(http::Request::from_parts(head, body)).await })
    }

    /// Has `answer` answer a request, and puts that in the audit log, if there is one.
    fn audited<B: RequestBody>(
        self: Arc<Self>,
        request: http::Request<B>,
        connection: &ConnectionInfo,
        binding_and_operation: (&'static str, Option<&str>),
        answer: impl FnOnce(Arc<Self>, http::Request<B>) -> ResponseFuture,
    ) -> ResponseFuture {
        let Some(audit) = self.guards.audit.clone() else { return answer(self, request) };
        if !audit.is_writable() {
            let error = Error::new(ErrorKind::Unavailable, "the audit log cannot be written");
            return ready(self.refuse(self.bindings.find(&request), request, &error));
        }
        let address = client_address(request.headers(), connection, &self.addresses.trusted_proxies);
        audit.record(request, binding_and_operation, address, |request| answer(self, request))
    }

    /// Only the cards, the keys and health are answered without credentials; every binding is behind the gate.
    fn route(self: Arc<Self>, request: http::Request<impl RequestBody>, connection: &ConnectionInfo) -> ResponseFuture {
        #[cfg(feature = "files")]
        if let Some(files) = self.files.clone().filter(|files| files.serves(request.uri().path())) {
            let operation = if request.method() == http::Method::PUT { "files.upload" } else { "files.download" };
            return self.audited(request, connection, ("HTTP", Some(operation)), |front, request| {
                Box::pin(front.transfer(files, request, connection.clone()))
            });
        }
        if let Some(binding) = self.bindings.find(&request) {
            let name = self.bindings.name(binding);
            return self.audited(request, connection, (name, None), |front, request| {
                match front.guards.gates.are_open() {
                    true => front.call(binding, request, connection),
                    false => Box::pin(front.authenticate(Some(binding), request, connection.clone())),
                }
            });
        }
        match self.probe(request.uri().path()) {
            Some(Probe::Metrics) if self.guards.gates.of("").is_some() => {
                self.audited(request, connection, ("HTTP", Some("metrics")), |front, request| {
                    Box::pin(front.authenticate(None, request, connection.clone()))
                })
            }
            Some(probe) => self.monitor.clone().respond(probe, request),
            None => ready(self.serve_public(request, connection)),
        }
    }

    /// Answers a request if the gate lets it in. Without a binding, the request is for the metrics.
    async fn authenticate(
        self: Arc<Self>,
        binding: Option<BindingId>,
        request: http::Request<impl RequestBody>,
        connection: ConnectionInfo,
    ) -> http::Response<Body> {
        let (mut head, body) = request.into_parts();
        let gates = &self.guards.gates;
        let admitted = match binding {
            Some(binding) => {
                let tenant = self.bindings.tenant_in_path(binding, head.uri.path());
                gates.admit_call(tenant, &mut head, &connection).await
            }
            None => gates.admit("", &mut head, &connection).await,
        };
        let request = http::Request::from_parts(head, body);
        if let Err(refusal) = admitted {
            return refusal.respond(|error| self.refuse(binding, request, error));
        }
        let response = match binding {
            Some(binding) => self.call(binding, request, &connection),
            None => self.monitor.clone().respond(Probe::Metrics, request),
        };
        response.await
    }

    /// Refuses a request unread, and counts that if it was for a binding.
    fn refuse(
        &self,
        binding: Option<BindingId>,
        request: http::Request<impl RequestBody>,
        error: &Error,
    ) -> http::Response<Body> {
        if let Some(binding) = binding {
            self.monitor.calls.refused(binding.index(), error.kind());
        }
        self.bindings.refuse(binding, request, error)
    }

    /// Hands a request to its binding, and counts it.
    fn call(
        self: Arc<Self>,
        binding: BindingId,
        mut request: http::Request<impl RequestBody>,
        connection: &ConnectionInfo,
    ) -> ResponseFuture {
        if self.handler.card().has_extended_card() {
            let target =
                RequestTarget { authority: request.uri().authority().cloned(), connection: connection.clone() };
            request.extensions_mut().insert(target);
        }
        #[cfg(feature = "files")]
        self.add_link_base(&mut request, connection);
        if binding == BindingId::Standard(Binding::JsonRpc)
            && let Some(tenant) = self.bindings.jsonrpc_tenant(&request)
        {
            request.extensions_mut().insert(PathTenant(tenant.clone()));
        }
        // Each arm boxes a future of its own, so that a connection holds only as much as its binding needs.
        macro_rules! counted {
            ($server:expr) => {
                Box::pin(Calls::scope(async move {
                    let call = self.monitor.calls.begin(binding.index());
                    call.end($server.handle(request).await)
                }))
            };
        }
        match binding {
            BindingId::Standard(Binding::JsonRpc) => counted!(self.bindings.jsonrpc),
            BindingId::Standard(Binding::Grpc) => counted!(self.bindings.grpc),
            BindingId::Standard(_) => counted!(self.bindings.rest),
            BindingId::Custom(index) => counted!(self.bindings.custom[index]),
        }
    }

    /// Looks a path up under the prefix and then at the root, since cards, keys and probes are served at both.
    fn find_in_both<T>(&self, path: &str, find: impl Fn(&str) -> Option<T>) -> Option<T> {
        path.strip_prefix(&self.addresses.paths.card).and_then(&find).or_else(|| find(path))
    }

    fn probe(&self, path: &str) -> Option<Probe> {
        let probe = self.find_in_both(path, Probe::at)?;
        if probe == Probe::Metrics && self.addresses.has_metrics_port { None } else { Some(probe) }
    }

    /// Answers with a card, the catalog or the signing keys, or else says that nothing is at the path.
    fn serve_public(
        &self,
        request: http::Request<impl RequestBody>,
        connection: &ConnectionInfo,
    ) -> http::Response<Body> {
        let path = request.uri().path();
        if let Some(cards) = self.find_in_both(path, |path| self.cards.at(path)) {
            return cards.respond(&request.into_parts().0, connection);
        }
        let is_at = |known: &str| self.find_in_both(path, |path| (path == known).then_some(())).is_some();
        if let Some(listed) = self.addresses.catalog.filter(|_| is_at(Catalog::PATH)) {
            return self
                .serve_catalog(listed, &self.addresses.base(request.headers(), request.uri().authority(), connection));
        }
        if let Some(signer) = &self.guards.signer
            && is_at(JWKS_PATH)
        {
            return server::respond_whole(Default::default(), triwire_http::JSON, signer.jwks().to_string());
        }
        let why = if self.bindings.is_v03_while_off(path) { ", a route of A2A 0.3, which is switched off" } else { "" };
        let message = format!("nothing is served at {path}{why}; the card is at {}", CARD_PATHS[0]);
        self.refuse(None, request, &Error::new(ErrorKind::MethodNotFound, message))
    }
}

fn ready(response: http::Response<Body>) -> ResponseFuture {
    Box::pin(std::future::ready(response))
}
