mod envelope;
mod one_pass;

use envelope::{Call, Id, Responses};
use futures_util::stream;
use http::{Method, StatusCode};
use triwire_core::{Error, ErrorKind, EventStream, Limits, Reply, Response, Service};
use triwire_http::server::{self, Body, BodyBudget, RequestBody, VersionTable};
use triwire_http::{JSON, Version};

use crate::dialect::{Dialect, V1_0};

/// Serves a [`Service`] over JSON-RPC. It is a tower service that answers at whatever path it is given.
#[derive(Clone, Debug)]
pub struct JsonRpcServer {
    versions: VersionTable<Dialect>,
    limits: Limits,
    budget: BodyBudget,
}

triwire_http::tower_service!(JsonRpcServer);

impl JsonRpcServer {
    /// Serves this service, within the default limits.
    pub fn new(service: impl Service) -> Self {
        Self { versions: VersionTable::new(&V1_0, service), limits: Limits::default(), budget: BodyBudget::default() }
    }

    /// Answers another version of the protocol too, with this service, which [`Version::served`] makes from one of 1.0.
    /// A version that has no dialect for this binding is left out.
    #[must_use]
    pub fn with_version(mut self, version: &'static Version, service: impl Service) -> Self {
        self.versions.add(version, service);
        self
    }

    /// Answers the methods of another dialect too, at the same endpoint.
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

    /// Answers one HTTP request.
    pub async fn handle(&self, request: http::Request<impl RequestBody>) -> http::Response<Body> {
        let (head, body) = request.into_parts();
        if head.method != Method::POST {
            let error = Error::new(ErrorKind::InvalidRequest, "JSON-RPC calls are sent by POST");
            return server::method_not_allowed(Self::refuse(&error), "POST");
        }
        let Call { id, request } = match self.budget.read_json(&head.headers, body, &self.limits).await {
            Ok(body) => Call::read(&head, &body, &self.versions),
            Err((status, error)) => return failure(&Id::default(), status, &error),
        };
        let (dialect, service, request) = match request {
            Ok(found) => found,
            Err(error) => return failure(&id, status_of(&error), &error),
        };
        let operation = request.operation();
        match service.call(server::call_context(head), request).await {
            Ok(Reply { response, parameters, .. }) => {
                let write = move |response| match response {
                    Ok(Response::Stream(events)) => {
                        server::event_stream(parameters, events, Responses { id, codec: dialect.codec })
                    }
                    Ok(response) => {
                        let mut body = Vec::with_capacity(1024);
                        id.write_result(&mut body, |body| dialect.codec.write_response(body, operation, &response));
                        server::respond_whole(parameters, JSON, body)
                    }
                    Err(error) => failure(&id, status_of(&error), &error),
                };
                self.budget.write_reply(operation, response, &self.limits, write).await
            }
            Err(error) if dialect.errors_in_stream && operation.is_streaming() && status_of(&error).is_success() => {
                let kind = error.kind();
                let events = EventStream::new(stream::iter([Err(error)]));
                let mut response =
                    server::event_stream(Default::default(), events, Responses { id, codec: dialect.codec });
                response.extensions_mut().insert(kind);
                response
            }
            Err(error) => failure(&id, status_of(&error), &error),
        }
    }

    /// The response to a request that is refused unread, as by a layer in front.
    pub fn refuse(error: &Error) -> http::Response<Body> {
        failure(&Id::default(), status_of(error), error)
    }
}

/// JSON-RPC errors travel in a 200, except those that proxies and HTTP clients act on.
fn status_of(error: &Error) -> StatusCode {
    use ErrorKind::{Forbidden, RateLimited, TooLarge, Unauthenticated, Unavailable};
    match error.kind() {
        Unauthenticated | Forbidden | TooLarge | RateLimited | Unavailable => server::status_of(error),
        _ => StatusCode::OK,
    }
}

fn failure(id: &Id, status: StatusCode, error: &Error) -> http::Response<Body> {
    let mut body = Vec::new();
    id.write_error(&mut body, error);
    server::respond_error(error, status, JSON, body)
}
