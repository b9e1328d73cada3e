use std::convert::Infallible;
use std::time::{Duration, Instant};

use futures_util::{TryFutureExt, TryStreamExt, stream};
use http::HeaderMap;
use http_body::Frame;
use http_body_util::StreamBody;
use tonic::Status;
use tonic::server::NamedService;
use tonic_types::{ErrorDetails, StatusExt};
use triwire_core::{
    Error, ErrorKind, EventStream, Limits, Operation, Reply, Request, Response, Result, Service, ServiceParameters,
    resume,
};
use triwire_http::Version;
use triwire_http::server::{self, Body, BodyBudget, RequestBody, VersionTable};

use crate::dialect::{Dialect, SERVICE_NAME, V1_0};
use crate::event_body::{EventBody, success};
#[cfg(feature = "server")]
use crate::reflection::{self, Reflection};
use crate::wire::{self, MEDIA_TYPE};
use crate::{compression, decoded_size, message};

/// Serves a [`Service`] over gRPC, with reflection under the feature `server`. It is a tower service that needs HTTP/2, and a service for
/// tonic's `Server::add_service`.
#[derive(Clone, Debug)]
pub struct GrpcServer {
    versions: VersionTable<Dialect>,
    limits: Limits,
    budget: BodyBudget,
    #[cfg(feature = "server")]
    reflection: Reflection,
}

triwire_http::tower_service!(GrpcServer);

impl NamedService for GrpcServer {
    const NAME: &'static str = SERVICE_NAME;
}

impl GrpcServer {
    /// The encoded `FileDescriptorSet` of the protocol, to register with a reflection service of your own.
    pub const DESCRIPTOR: &[u8] = crate::DESCRIPTOR;

    /// The services that this answers for: the protocol, and both versions of reflection.
    pub const SERVICES: &[&str] = &[
        SERVICE_NAME,
        #[cfg(feature = "server")]
        reflection::V1,
        #[cfg(feature = "server")]
        reflection::V1ALPHA,
    ];

    /// Serves this service, within the default limits.
    pub fn new(service: impl Service) -> Self {
        Self {
            versions: VersionTable::new(&V1_0, service),
            limits: Limits::default(),
            budget: BodyBudget::default(),
            #[cfg(feature = "server")]
            reflection: Reflection::new(),
        }
    }

    /// Answers another version of the protocol too, with this service, which [`Version::served`] makes from one of 1.0.
    /// A version that has no dialect for this binding is left out.
    #[must_use]
    pub fn with_version(mut self, version: &'static Version, service: impl Service) -> Self {
        self.versions.add(version, service);
        self
    }

    /// Answers for the service of another dialect too.
    #[must_use]
    pub fn also(mut self, dialect: &'static Dialect, service: impl Service) -> Self {
        self.versions.add_dialect(dialect, service);
        self
    }

    /// Changes the limits on a request's size and time.
    #[must_use]
    pub fn with_limits(mut self, limits: Limits) -> Self {
        self.limits = limits;
        self
    }

    /// Reads requests and writes replies within this budget, which other bindings may share, and not within one of
    /// its own.
    #[must_use]
    pub fn with_budget(mut self, budget: BodyBudget) -> Self {
        self.budget = budget;
        self
    }

    /// Whether a request with these headers is a gRPC call.
    pub fn is_grpc(headers: &HeaderMap) -> bool {
        matches!(triwire_http::media_type(headers), MEDIA_TYPE | "application/grpc+proto")
    }

    /// Answers one HTTP request.
    pub async fn handle(&self, request: http::Request<impl RequestBody>) -> http::Response<Body> {
        if !Self::is_grpc(request.headers()) {
            let error = Error::new(ErrorKind::ContentTypeNotSupported, format!("gRPC calls are {MEDIA_TYPE}"));
            let mut response = Self::refuse(&error);
            *response.status_mut() = http::StatusCode::UNSUPPORTED_MEDIA_TYPE;
            return response;
        }
        let (head, body) = request.into_parts();
        let path = head.uri.path();
        let (name, method) = path.trim_start_matches('/').split_once('/').unwrap_or_default();
        #[cfg(feature = "server")]
        if matches!(name, reflection::V1 | reflection::V1ALPHA) {
            let is_v1 = name == reflection::V1;
            return Box::pin(self.reflection.answer(is_v1, http::Request::from_parts(head, body))).await;
        }
        let find = |dialect: &Dialect| if dialect.service == name { dialect.operation(method) } else { None };
        let Some((dialect, service, operation)) = self.versions.select(&head, find) else {
            return Self::refuse(&Error::new(ErrorKind::MethodNotFound, format!("no gRPC method {path}")));
        };
        let Reply { response, parameters, .. } = match self.answer(dialect, service, operation, head, body).await {
            Ok(reply) => reply,
            Err(error) => return failure(dialect, &error),
        };
        let write = move |response| match response {
            Ok(Response::Stream(events)) => {
                server::respond(parameters, MEDIA_TYPE, Body::new(EventBody::new(dialect, events)))
            }
            Ok(response) => respond_once(dialect, parameters, operation, &response),
            Err(error) => failure(dialect, &error),
        };
        self.budget.write_reply(operation, response, &self.limits, write).await
    }

    /// The response to a request that is refused unread, as by a layer in front.
    pub fn refuse(error: &Error) -> http::Response<Body> {
        failure(&V1_0, error)
    }

    async fn answer(
        &self,
        dialect: &Dialect,
        service: &dyn Service,
        operation: Operation,
        head: http::request::Parts,
        body: impl RequestBody,
    ) -> Result<Reply> {
        let deadline = timeout(&head.headers).and_then(|timeout| Instant::now().checked_add(timeout));
        let request = self.read(dialect, operation, &head.headers, body).await?;
        let mut context = server::call_context(head);
        context.deadline = deadline;
        let reply = service.call(context, request).map_ok(with_positions);
        let Some(deadline) = deadline else { return reply.await };
        let late = |_| Error::new(ErrorKind::Timeout, "the call's deadline passed");
        tokio::time::timeout_at(deadline.into(), reply).await.map_err(late)?
    }

    async fn read(
        &self,
        dialect: &Dialect,
        operation: Operation,
        headers: &HeaderMap,
        body: impl RequestBody,
    ) -> Result<Request> {
        let message = message::read(headers, body, &self.budget, &self.limits).await?;
        server::check_decoded_size(&message, &self.limits, decoded_size::of_protobuf)?;
        dialect.codec.read_request(operation, &message)
    }
}

/// A gRPC message has no id beside it, so an event's position goes into its metadata.
fn with_positions(mut reply: Reply) -> Reply {
    if reply.parameters.has_extension(resume::URI)
        && let Response::Stream(events) = reply.response
    {
        reply.response = Response::Stream(EventStream::new(events.map_ok(|mut event| {
            if let Some(position) = event.position {
                resume::put_position(&mut event.response, position);
            }
            event
        })));
    }
    reply
}

fn timeout(headers: &HeaderMap) -> Option<Duration> {
    let value = headers.get(wire::TIMEOUT)?.to_str().ok()?;
    let (amount, unit) = value.split_at_checked(value.len().checked_sub(1)?)?;
    let unit = match unit {
        "H" => Duration::from_secs(3600),
        "M" => Duration::from_secs(60),
        "S" => Duration::from_secs(1),
        "m" => Duration::from_millis(1),
        "u" => Duration::from_micros(1),
        "n" => Duration::from_nanos(1),
        _ => return None,
    };
    unit.checked_mul(amount.parse().ok()?)
}

fn failure(dialect: &Dialect, error: &Error) -> http::Response<Body> {
    let mut response = into_status(dialect, error).into_http();
    response.extensions_mut().insert(error.kind());
    compression::advertise(response.headers_mut());
    response
}

pub(crate) fn into_status(dialect: &Dialect, error: &Error) -> Status {
    let kind = error.kind();
    let metadata: std::collections::HashMap<String, String> = error.metadata().clone().into_iter().collect();
    let mut details = ErrorDetails::with_error_info(kind.reason(), kind.domain(), metadata);
    if let Some(field) = error.field() {
        details.add_bad_request_violation(field, error.message());
    }
    if let Some(delay) = error.retry_after() {
        details.set_retry_info(Some(delay));
    }
    let (code, message) = (dialect.status)(error);
    Status::with_error_details(code.into(), message, details)
}

/// One message, and the status that says success.
fn respond_once(
    dialect: &Dialect,
    parameters: ServiceParameters,
    operation: Operation,
    response: &Response,
) -> http::Response<Body> {
    match wire::frame(response.protobuf_len(), |buffer| dialect.codec.write_response(buffer, operation, response)) {
        Ok(frame) => {
            let frames = [Frame::data(frame.into()), Frame::trailers(success())].map(Ok::<_, Infallible>);
            server::respond(parameters, MEDIA_TYPE, Body::new(StreamBody::new(stream::iter(frames))))
        }
        Err(error) => failure(dialect, &error),
    }
}
