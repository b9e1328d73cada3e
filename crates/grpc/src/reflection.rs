//! Server reflection, by which a tool such as grpcurl learns the service's methods and messages.

use std::convert::Infallible;
use std::sync::{Arc, LazyLock};

use http_body_util::BodyExt;
use tokio::sync::Semaphore;
use tonic::codec::CompressionEncoding::{Deflate, Gzip};
use tonic_reflection::server::Builder;
use tower::ServiceExt;
use triwire_core::{Error, ErrorKind};
use triwire_http::server::{self, Body, RequestBody};

use crate::{DESCRIPTOR, GrpcServer, SERVICE_NAME};

pub(crate) const V1: &str = "grpc.reflection.v1.ServerReflection";
pub(crate) const V1ALPHA: &str = "grpc.reflection.v1alpha.ServerReflection";
/// A request holds only a name, and tonic reserves its declared length before any of it has arrived.
const LARGEST_REQUEST: usize = 4096;
/// A call stays open for as long as its caller likes.
const OPEN_CALLS: usize = 1000;

/// One server's reflection.
#[derive(Clone, Debug)]
pub(crate) struct Reflection {
    places: Arc<Semaphore>,
}

impl Reflection {
    pub(crate) fn new() -> Self {
        Self { places: Arc::new(Semaphore::new(OPEN_CALLS)) }
    }

    /// Answers a call to [`V1`], or else to [`V1ALPHA`].
    pub(crate) async fn answer(&self, is_v1: bool, request: http::Request<impl RequestBody>) -> http::Response<Body> {
        let Ok(place) = self.places.clone().try_acquire_owned() else {
            server::discard(request.into_body());
            let message = format!("the server is at its limit of {OPEN_CALLS} open calls of reflection");
            return GrpcServer::refuse(&Error::new(ErrorKind::Unavailable, message));
        };
        let holding_place = move |frame| {
            let _until_the_body_is_dropped = &place;
            frame
        };
        reflect(is_v1, request).await.map(|body| Body::new(body.map_frame(holding_place)))
    }
}

async fn reflect(is_v1: bool, request: http::Request<impl RequestBody>) -> http::Response<tonic::body::Body> {
    type Reflector = tower::util::BoxCloneSyncService<
        http::Request<tonic::body::Body>,
        http::Response<tonic::body::Body>,
        Infallible,
    >;
    static REFLECTORS: LazyLock<(Reflector, Reflector)> = LazyLock::new(|| {
        let described = |reflection| {
            Builder::configure()
                .with_service_name(SERVICE_NAME)
                .with_service_name(reflection)
                // So that a tool can ask for health, which a server in front of this one may answer.
                .register_encoded_file_descriptor_set(tonic_health::pb::FILE_DESCRIPTOR_SET)
                .register_encoded_file_descriptor_set(DESCRIPTOR)
                // So that a tool can print an error's details.
                .register_encoded_file_descriptor_set(tonic_types::pb::FILE_DESCRIPTOR_SET)
        };
        let v1 = described(V1).build_v1().expect("the generated descriptor is valid");
        let v1alpha = described(V1ALPHA).build_v1alpha().expect("the generated descriptor is valid");
        (
            Reflector::new(
                v1.accept_compressed(Gzip).accept_compressed(Deflate).max_decoding_message_size(LARGEST_REQUEST),
            ),
            Reflector::new(
                v1alpha.accept_compressed(Gzip).accept_compressed(Deflate).max_decoding_message_size(LARGEST_REQUEST),
            ),
        )
    });
    let reflector = if is_v1 { &REFLECTORS.0 } else { &REFLECTORS.1 };
    let Ok(response) = reflector.clone().oneshot(request.map(tonic::body::Body::new)).await;
    response
}
