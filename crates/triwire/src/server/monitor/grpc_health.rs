//! Readiness, as gRPC's health checking protocol asks for it.

use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::stream::{self, BoxStream};
use futures_util::{FutureExt, StreamExt};
use tonic::codec::CompressionEncoding::{Deflate, Gzip};
use tonic::{Request, Response, Status};
use tonic_health::pb::health_check_response::ServingStatus;
use tonic_health::pb::health_server::{Health, HealthServer};
use tonic_health::pb::{HealthCheckRequest, HealthCheckResponse};
use tower::ServiceExt;
use triwire_grpc::GrpcServer;
use triwire_http::server::{self, Body};

use super::Monitor;
use crate::server::v03;

/// The empty name is the server as a whole.
const SERVICES: [&str; 2] = ["", triwire_grpc::SERVICE_NAME];
/// How often the store is asked while anybody watches.
const PERIOD: Duration = Duration::from_secs(1);
/// Small, since a request holds only a name and anybody may send one.
const LARGEST_REQUEST: usize = 1024;

pub(super) async fn respond(monitor: Arc<Monitor>, request: http::Request<tonic::body::Body>) -> http::Response<Body> {
    let limits = monitor.handler.limits();
    let service = HealthServer::new(Checks(monitor)).max_decoding_message_size(LARGEST_REQUEST);
    let service = service.accept_compressed(Gzip).accept_compressed(Deflate);
    let answer = service.oneshot(request).map(|Ok(response)| Ok(response.map(Body::new)));
    server::within_body_timeout(&limits, answer).await.unwrap_or_else(|late| GrpcServer::refuse(&late))
}

fn is_known(service: &str) -> bool {
    let mut others = v03::VERSIONS.iter().filter_map(|version| triwire_grpc::Dialect::of(version));
    SERVICES.contains(&service) || others.any(|dialect| dialect.service == service)
}

#[derive(Clone)]
struct Checks(Arc<Monitor>);

impl Checks {
    async fn status(&self, service: &str, since: Instant) -> ServingStatus {
        if !is_known(service) {
            return ServingStatus::ServiceUnknown;
        }
        self.0.readiness(since).await.map_or(ServingStatus::NotServing, |()| ServingStatus::Serving)
    }

    /// Waits for a status other than `last`. Gives `None` once a draining server has reported that, since an open
    /// stream would hold up its exit.
    async fn change(&self, service: &str, last: Option<ServingStatus>) -> Option<ServingStatus> {
        let mut since = Instant::now();
        loop {
            let was_draining = self.0.is_draining();
            let status = self.status(service, since).await;
            if last != Some(status) {
                return Some(status);
            } else if was_draining {
                return None;
            }
            since = Instant::now();
            self.0.draining.run_until_cancelled(tokio::time::sleep(PERIOD)).await;
        }
    }
}

#[tonic::async_trait]
impl Health for Checks {
    type WatchStream = BoxStream<'static, Result<HealthCheckResponse, Status>>;

    async fn check(&self, request: Request<HealthCheckRequest>) -> Result<Response<HealthCheckResponse>, Status> {
        match self.status(&request.get_ref().service, Instant::now()).await {
            ServingStatus::ServiceUnknown => Err(Status::not_found("no such service")),
            status => Ok(Response::new(HealthCheckResponse { status: status.into() })),
        }
    }

    async fn watch(&self, request: Request<HealthCheckRequest>) -> Result<Response<Self::WatchStream>, Status> {
        let full = |_| Status::unavailable("the server is at its limit of open watches of health");
        let place = self.0.health_watches.clone().try_acquire_owned().map_err(full)?;
        let start = (self.clone(), request.into_inner().service, None, place);
        let changes = stream::unfold(start, |(checks, service, last, place)| async move {
            let status = checks.change(&service, last).await?;
            Some((Ok(HealthCheckResponse { status: status.into() }), (checks, service, Some(status), place)))
        });
        Ok(Response::new(changes.boxed()))
    }
}
