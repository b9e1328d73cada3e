//! What an operator can ask of a server: whether it lives, whether it is ready, and its metrics.

mod calls;
#[cfg_attr(not(feature = "grpc-extras"), path = "../without/grpc_health.rs")]
mod grpc_health;
mod metrics;
mod polled;

use std::sync::Arc;
use std::time::Instant;

pub(super) use calls::{Calls, Observed};
use http::{HeaderValue, Method, StatusCode, header};
pub(super) use metrics::CustomMetrics;
use polled::Polled;
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;
use triwire_core::{BoxFuture, Error, ErrorKind, TaskState};
use triwire_http::server::{self, Body, RequestBody};
use triwire_rest::RestServer;
use triwire_server::Handler;
use triwire_server::store::{Scope, StoreError, TaskKey};

use super::audit::Audit;

const TEXT: &str = "text/plain; charset=utf-8";
/// As many watches of health may be open as streams, but a low limit on those leaves this many.
const FEWEST_HEALTH_WATCHES: usize = 1000;

/// A monitoring endpoint.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Probe {
    Live,
    Ready,
    Metrics,
    GrpcHealth,
}

impl Probe {
    pub(super) const PATHS: [(&str, Self); 4] =
        [("/healthz", Self::Live), ("/health", Self::Live), ("/readyz", Self::Ready), ("/metrics", Self::Metrics)];
    /// The prefix of the paths of gRPC's health service.
    pub(super) const GRPC_HEALTH: &str = "/grpc.health.v1.Health/";

    pub(super) fn at(path: &str) -> Option<Self> {
        let in_http = Self::PATHS.into_iter().find_map(|(known, probe)| (known == path).then_some(probe));
        in_http.or_else(|| path.starts_with(Self::GRPC_HEALTH).then_some(Self::GrpcHealth))
    }
}

/// Answers the monitoring endpoints, and holds the counts that they report.
#[derive(Debug)]
pub(super) struct Monitor {
    pub(super) calls: Calls,
    /// Canceled when the server is told to stop.
    pub(super) draining: CancellationToken,
    handler: Handler,
    audit: Option<Audit>,
    custom_metrics: CustomMetrics,
    store_answers: Polled<()>,
    task_counts: Polled<Vec<(TaskState, u64)>>,
    /// The places for gRPC's watches of health. They need no credentials, so they must not take those of streams.
    #[cfg_attr(not(feature = "grpc-extras"), expect(dead_code))]
    health_watches: Arc<Semaphore>,
}

impl Monitor {
    pub(super) fn new(
        handler: Handler,
        audit: Option<Audit>,
        custom_metrics: CustomMetrics,
        binding_names: &[&'static str],
    ) -> Self {
        let watches = handler.limits().open_streams.clamp(FEWEST_HEALTH_WATCHES, Semaphore::MAX_PERMITS);
        Self {
            calls: Calls::new(binding_names),
            draining: CancellationToken::new(),
            handler,
            audit,
            custom_metrics,
            store_answers: Polled::default(),
            task_counts: Polled::default(),
            health_watches: Arc::new(Semaphore::new(watches)),
        }
    }

    pub(super) fn respond(
        self: Arc<Self>,
        probe: Probe,
        request: http::Request<impl RequestBody>,
    ) -> BoxFuture<'static, http::Response<Body>> {
        if probe == Probe::GrpcHealth {
            return Box::pin(grpc_health::respond(self, request.map(tonic::body::Body::new)));
        }
        let (head, body) = request.into_parts();
        server::discard(body);
        Box::pin(self.respond_in_http(probe, head.method))
    }

    async fn respond_in_http(self: Arc<Self>, probe: Probe, method: Method) -> http::Response<Body> {
        if method != Method::GET && method != Method::HEAD {
            let error = Error::new(ErrorKind::MethodNotFound, "this is fetched by GET");
            return server::method_not_allowed(RestServer::refuse(&error), "GET, HEAD");
        }
        let (status, media_type, text) = match probe {
            Probe::Metrics => (StatusCode::OK, metrics::MEDIA_TYPE, metrics::scrape(&self).await.to_string()),
            Probe::Ready => match self.readiness(Instant::now()).await {
                Ok(()) => (StatusCode::OK, TEXT, "ok\n".into()),
                Err(reason) => (StatusCode::SERVICE_UNAVAILABLE, TEXT, format!("{reason}\n")),
            },
            _ => (StatusCode::OK, TEXT, "ok\n".into()),
        };
        let text = if method == Method::HEAD { String::new() } else { text };
        let mut response = server::respond_whole(Default::default(), media_type, text);
        *response.status_mut() = status;
        response.headers_mut().insert(header::CACHE_CONTROL, HeaderValue::from_static("no-store"));
        response
    }

    fn is_draining(&self) -> bool {
        self.draining.is_cancelled() || self.handler.is_stopping()
    }

    /// Whether the server is ready for calls, or else why not. A check of the store from before `since` is not reused.
    async fn readiness(&self, since: Instant) -> Result<(), &'static str> {
        if self.is_draining() {
            return Err("draining");
        }
        if !self.handler.has_ready_agent() {
            return Err("the agent is not ready");
        }
        if !self.handler.store().is_writable() {
            return Err("the store takes no writes");
        }
        if self.audit.as_ref().is_some_and(|audit| !audit.is_writable()) {
            return Err("the audit log cannot be written");
        }
        // No task has this id, so a working store answers "not found", which counts as success.
        let key = TaskKey::new(Scope::new("", ""), "readiness");
        let asking = async {
            match self.handler.store().read(&key, 0).await {
                Err(StoreError::Failed(cause)) => Err(StoreError::Failed(cause)),
                _ => Ok(()),
            }
        };
        self.store_answers.since(since, asking).await.ok_or("the store does not answer")
    }
}
