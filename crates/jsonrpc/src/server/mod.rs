mod envelope;
mod usual;

use std::sync::Arc;

use envelope::{Call, Id, Responses};
use futures_util::stream;
use http::{Method, StatusCode};
use triwire_core::{Error, ErrorKind, EventStream, Limits, Reply, Response, Service};
use triwire_http::JSON;
use triwire_http::server::{self, Body, RequestBody};

use crate::dialect::{CURRENT, Dialect};

/// Serves a [`Service`] over JSON-RPC. It is a tower service that answers at whatever path it is given.
#[derive(Clone, Debug)]
pub struct JsonRpcServer {
    tables: Arc<Vec<Table>>,
    limits: Limits,
}

/// A dialect's methods, and the service that answers them.
#[derive(Clone, Debug)]
struct Table {
    dialect: &'static Dialect,
    service: Arc<dyn Service>,
}

triwire_http::tower_service!(JsonRpcServer);

impl JsonRpcServer {
    /// Serves this service, within the default limits.
    pub fn new(service: impl Service) -> Self {
        Self { tables: Arc::default(), limits: Limits::default() }.also(&CURRENT, service)
    }

    /// Answers the methods of another dialect too, at the same endpoint.
    #[must_use]
    pub fn also(mut self, dialect: &'static Dialect, service: impl Service) -> Self {
        Arc::make_mut(&mut self.tables).push(Table { dialect, service: Arc::new(service) });
        self
    }

    /// Changes the limits on a request's size and time.
    #[must_use]
    pub fn with_limits(mut self, limits: Limits) -> Self {
        self.limits = limits;
        self
    }

    /// Answers one HTTP request.
    pub async fn handle(&self, request: http::Request<impl RequestBody>) -> http::Response<Body> {
        let (head, body) = request.into_parts();
        if head.method != Method::POST {
            let error = Error::new(ErrorKind::InvalidRequest, "JSON-RPC calls are sent by POST");
            return server::method_not_allowed(Self::refuse(&error), "POST");
        }
        let Call { id, request } = match server::read_json_body(&head.headers, body, &self.limits).await {
            Ok(body) => Call::read(&body, &self.tables),
            Err((status, error)) => return failure(&Id::default(), status, &error),
        };
        let (Table { dialect, service }, request) = match request {
            Ok(found) => found,
            Err(error) => return failure(&id, status_of(&error), &error),
        };
        let operation = request.operation();
        match service.call(server::call_context(head), request).await {
            Ok(Reply { response: Response::Stream(events), parameters, .. }) => {
                server::event_stream(parameters, events, Responses(id, dialect.codec))
            }
            Ok(Reply { response, parameters, .. }) => {
                let mut body = Vec::with_capacity(1024);
                id.write_result(&mut body, |body| dialect.codec.write_response(body, operation, &response));
                server::respond_whole(parameters, JSON, body)
            }
            Err(error) if dialect.errors_in_stream && operation.is_streaming() && status_of(&error).is_success() => {
                let (kind, events) = (error.kind(), EventStream::new(stream::iter([Err(error)])));
                let mut response = server::event_stream(Default::default(), events, Responses(id, dialect.codec));
                response.extensions_mut().insert(kind);
                response
            }
            Err(error) => failure(&id, status_of(&error), &error),
        }
    }

    /// The response to a request that is turned away unread, as by a layer in front.
    pub fn refuse(error: &Error) -> http::Response<Body> {
        failure(&Id::default(), status_of(error), error)
    }
}

/// JSON-RPC errors travel in a 200, but for those that proxies and HTTP clients act on.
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
