//! An agent inside somebody else's server.

use std::collections::BTreeSet;
use std::net::SocketAddr;
use std::sync::Arc;

use axum::Router;
use axum::extract::ConnectInfo;
use axum::routing::{MethodFilter, get_service, on_service};
use triwire_core::Binding;
use triwire_grpc::{GrpcServer, SERVICE_NAME};
use triwire_http::CARD_PATHS;
use triwire_http::server::{Body, RequestBody};
use triwire_server::Handler;

use super::address::Ends;
use super::front::Front;
use super::monitor::Probe;
use super::options::Stopping;
use super::security::JWKS_PATH;

const REST_ROUTES: [&str; 5] = ["/message:send", "/message:stream", "/tasks", "/tasks/{*task}", "/extendedAgentCard"];
const V03_REST_ROUTES: [&str; 4] = ["/v1/message:send", "/v1/message:stream", "/v1/tasks/{*task}", "/v1/card"];

/// An agent that your own server serves. Made by [`Server::mount`](crate::Server::mount).
///
/// ```no_run
/// # use triwire::prelude::*;
/// # async fn serve(app: axum::Router, server: Server) -> Result<(), Box<dyn std::error::Error>> {
/// let agent = server.prefix("/a2a").mount().await?;
/// let listener = tokio::net::TcpListener::bind("127.0.0.1:8080").await?;
/// axum::serve(listener, app.merge(agent.router()))
///     .with_graceful_shutdown(async move {
///         let _ = tokio::signal::ctrl_c().await;
///         agent.shutdown().await;
///     })
///     .await?;
/// # Ok(()) }
/// ```
#[derive(Clone, Debug)]
pub struct Mounted {
    front: Arc<Front>,
    stopping: Stopping,
}

impl Mounted {
    pub(super) fn new(front: Front, stopping: Stopping) -> Self {
        Self { front: Arc::new(front), stopping }
    }

    /// Routes to merge into your router: the JSON bindings and any inspector under the prefix, the card and gRPC at the root.
    /// It has no fallback, and claims no other path.
    ///
    /// Forwarded headers count only if your server gives `ConnectInfo<SocketAddr>`.
    pub fn router<S: Clone + Send + Sync + 'static>(&self) -> Router<S> {
        let addresses = &self.front.addresses;
        let paths = &addresses.paths;
        let tenants = self.handler().tenants().iter().map(|tenant| format!("/{tenant}"));
        let tenants: Vec<String> = tenants.chain([String::new()]).collect();
        let cards = tenants.iter().flat_map(|tenant| CARD_PATHS.map(|path| format!("{tenant}{path}")));
        let mut routes: BTreeSet<String> = cards.flat_map(|path| [format!("{}{path}", paths.card), path]).collect();
        routes.extend(self.front.guards.signer.iter().map(|_| format!("{}{JWKS_PATH}", paths.card)));
        let rest_bases: Vec<String> = tenants.iter().map(|tenant| format!("{}{tenant}", paths.rest)).collect();
        let mut posts = Vec::new();
        for binding in &addresses.bindings {
            match binding {
                Binding::JsonRpc => posts.extend(tenants.iter().map(|tenant| format!("{}{tenant}", paths.jsonrpc))),
                Binding::Grpc => {
                    routes.extend(GrpcServer::SERVICES.iter().map(|service| format!("/{service}/{{method}}")))
                }
                _ => {
                    routes.extend(rest_bases.iter().flat_map(|base| REST_ROUTES.map(|route| format!("{base}{route}"))))
                }
            }
        }
        let in_v03 = |binding| addresses.v03 && addresses.bindings.contains(&binding);
        routes.extend(V03_REST_ROUTES.iter().filter(|_| in_v03(Binding::Rest)).map(|route| paths.rest.clone() + route));
        routes.extend(in_v03(Binding::Grpc).then(|| format!("/{}/{{method}}", triwire_v03::SERVICE_NAME)));
        let service = self.grpc_service();
        let router = routes.iter().fold(Router::new(), |router, route| router.route_service(route, service.clone()));
        #[cfg(feature = "inspector")]
        let router = super::inspector::paths(addresses)
            .fold(router, |to, (path, method)| to.route(&path, on_service(method, service.clone())));
        // Only POST and its preflight, which leaves the application its pages.
        let post = on_service(MethodFilter::POST.or(MethodFilter::OPTIONS), service);
        let posts = posts.into_iter().flat_map(|path| [format!("{path}/"), path]).filter(|path| !path.is_empty());
        posts.fold(router, |router, path| router.route(&path, post.clone()))
    }

    /// `/healthz`, `/health`, `/readyz`, `/metrics` and gRPC health, to merge, to nest, or to serve on another port.
    pub fn monitoring<S: Clone + Send + Sync + 'static>(&self) -> Router<S> {
        let grpc = Router::new().route_service(&format!("{}{{method}}", Probe::GRPC_HEALTH), self.grpc_service());
        Probe::PATHS.iter().fold(grpc, |router, (path, _)| router.route(path, get_service(self.grpc_service())))
    }

    /// The gRPC binding, for `add_service` of your tonic server. Say where that listens with the option `grpc_port` or
    /// `public_grpc_url`.
    pub fn grpc_service(&self) -> GrpcService {
        GrpcService(self.front.clone())
    }

    /// The same for callers of protocol 0.3, whose service has another name. Add both, or set the option `no_v03`.
    pub fn grpc_service_v03(&self) -> GrpcServiceV03 {
        GrpcServiceV03(self.grpc_service())
    }

    /// The handler behind the bindings, to call in this process.
    pub fn handler(&self) -> &Handler {
        &self.front.handler
    }

    /// Serves on, unready, for the drain delay, gives running tasks the grace period to end, and then closes the
    /// streams that would keep your server open.
    pub async fn shutdown(&self) {
        self.front.monitor.draining.cancel();
        tokio::time::sleep(self.stopping.delay).await;
        self.handler().shutdown(self.stopping.grace).await;
    }
}

/// An agent as a tonic service. Made by [`Mounted::grpc_service`].
#[derive(Clone, Debug)]
pub struct GrpcService(Arc<Front>);

/// The same under its name in protocol 0.3. Made by [`Mounted::grpc_service_v03`].
#[derive(Clone, Debug)]
pub struct GrpcServiceV03(GrpcService);

triwire_http::tower_service!(GrpcService);
triwire_http::tower_service!(GrpcServiceV03);

impl tonic::server::NamedService for GrpcService {
    const NAME: &'static str = SERVICE_NAME;
}

impl tonic::server::NamedService for GrpcServiceV03 {
    const NAME: &'static str = triwire_v03::SERVICE_NAME;
}

impl GrpcServiceV03 {
    async fn handle(&self, request: http::Request<impl RequestBody>) -> http::Response<Body> {
        self.0.handle(request).await
    }
}

impl GrpcService {
    async fn handle(&self, request: http::Request<impl RequestBody>) -> http::Response<Body> {
        let peer = request.extensions().get::<ConnectInfo<SocketAddr>>().map(|info| info.0);
        self.0.clone().handle(request, &Ends { peer, ..Ends::default() }).await
    }
}
