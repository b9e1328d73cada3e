mod envelope;

use std::sync::Arc;

use envelope::{Call, Id};
use http::{Method, StatusCode};
use triwire_core::{Error, ErrorKind, Limits, Reply, Response, Service};
use triwire_http::JSON;
use triwire_http::server::{self, Body, RequestBody};

/// Serves a [`Service`] over JSON-RPC. It is a tower service that answers at whatever path it is given.
#[derive(Clone, Debug)]
pub struct JsonRpcServer {
    service: Arc<dyn Service>,
    limits: Limits,
}

triwire_http::tower_service!(JsonRpcServer);

impl JsonRpcServer {
    /// Serves this service, within the default limits.
    pub fn new(service: impl Service) -> Self {
        Self { service: Arc::new(service), limits: Limits::default() }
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
            Ok(body) => Call::read(&body),
            Err((status, error)) => return failure(&Id::default(), status, &error),
        };
        let reply = match request {
            Ok(request) => self.service.call(server::call_context(head), request).await,
            Err(error) => Err(error),
        };
        match reply {
            Ok(Reply { response: Response::Stream(events), parameters, .. }) => {
                server::event_stream(parameters, events, id)
            }
            Ok(Reply { response, parameters, .. }) => {
                let mut body = Vec::with_capacity(1024);
                id.write_result(&mut body, &response);
                server::respond_whole(parameters, JSON, body)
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
