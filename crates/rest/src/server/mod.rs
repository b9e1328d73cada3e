mod misdirected;
mod target;

use std::sync::Arc;

use http::{HeaderMap, Method, StatusCode, header};
use target::Target;
use triwire_core::{Error, ErrorKind, Limits, Operation, Reply, Request, Response, Service, StreamResponse};
use triwire_http::server::{self, Body, BodyBudget, Framing, RequestBody, VersionTable};
use triwire_http::{A2A_JSON, JSON, Version, write_json};

use crate::dialect::{Dialect, V1_0};

/// Serves a [`Service`] over HTTP+JSON. It is a tower service for paths such as `/message:send` and `/tasks/{id}`;
/// axum's `nest_service` puts it under a prefix.
#[derive(Clone, Debug)]
pub struct RestServer {
    versions: VersionTable<Dialect>,
    limits: Limits,
    budget: BodyBudget,
    prefix: Arc<str>,
    jsonrpc_path: Option<Arc<str>>,
}

triwire_http::tower_service!(RestServer);

impl RestServer {
    /// Serves this service, within the default limits.
    pub fn new(service: impl Service) -> Self {
        let versions = VersionTable::new(&V1_0, service);
        Self {
            versions,
            limits: Limits::default(),
            budget: BodyBudget::default(),
            prefix: Arc::default(),
            jsonrpc_path: None,
        }
    }

    /// Answers another version of the protocol too, with this service, which [`Version::served`] makes from one of 1.0.
    /// A version that has no dialect for this binding is left out.
    #[must_use]
    pub fn with_version(mut self, version: &'static Version, service: impl Service) -> Self {
        self.versions.add(version, service);
        self
    }

    /// Answers the routes of another dialect too.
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

    /// Expects this before every path, such as `/a2a`, where no router strips it.
    #[must_use]
    pub fn with_prefix(mut self, prefix: &str) -> Self {
        self.prefix = prefix.trim_end_matches('/').into();
        self
    }

    /// Says where JSON-RPC is served, with no slash at the end, so that the error for a JSON-RPC call that was posted
    /// here can name the right path.
    #[must_use]
    pub fn with_jsonrpc_path(mut self, path: &str) -> Self {
        self.jsonrpc_path = Some(path.into());
        self
    }

    /// Whether this path is one of the binding's.
    pub fn serves(&self, path: &str) -> bool {
        let Some(path) = path.strip_prefix(&*self.prefix) else { return false };
        self.versions.dialects().any(|dialect| Target::find(path, dialect).is_some())
    }

    fn select<'a>(&self, head: &'a http::request::Parts) -> Option<(&'static Dialect, &dyn Service, Target<'a>)> {
        let path = head.uri.path().strip_prefix(&*self.prefix)?;
        let among = |with_prefix: bool| {
            self.versions.select(head, |dialect| {
                let has_prefix = !dialect.prefix.is_empty();
                if has_prefix == with_prefix { Target::find(path, dialect) } else { None }
            })
        };
        // Dialects with a prefix come first, since the others would take that prefix for a tenant.
        among(true).or_else(|| among(false))
    }

    /// Answers one HTTP request.
    pub async fn handle(&self, request: http::Request<impl RequestBody>) -> http::Response<Body> {
        let (head, body) = request.into_parts();
        let path = head.uri.path();
        let media_type = reply_type(&head.headers);
        let no_route = || Error::new(ErrorKind::MethodNotFound, format!("no operation at {} {path}", head.method));
        let Some((dialect, service, target)) = self.select(&head) else {
            return failure(&V1_0, StatusCode::NOT_FOUND, media_type, &no_route());
        };
        let Some(operation) = target.operation(&head.method) else {
            let mut response = failure(dialect, StatusCode::METHOD_NOT_ALLOWED, media_type, &no_route());
            response.headers_mut().insert(header::ALLOW, target.allowed_methods());
            return response;
        };
        let mut request = match self.read(dialect, operation, target.tenant, &head, body).await {
            Ok(request) => request,
            Err((status, error)) => return failure(dialect, status, media_type, &error),
        };
        target.fill(&mut request);
        let fail = move |error| failure(dialect, server::status_of(&error), media_type, &error);
        let Reply { response, parameters, .. } = match service.call(server::call_context(head), request).await {
            Ok(reply) => reply,
            Err(error) => return fail(error),
        };
        let write = move |response| match response {
            Ok(Response::Stream(events)) => server::event_stream(parameters, events, BareEvents(dialect)),
            Ok(response) => {
                let mut body = Vec::with_capacity(1024);
                match dialect.codec.write_response(&mut body, operation, &response) {
                    Ok(()) => server::respond_whole(parameters, media_type, body),
                    Err(error) => fail(error),
                }
            }
            Err(error) => fail(error),
        };
        self.budget.write_reply(operation, response, &self.limits, write).await
    }

    /// The response to a request that is refused unread, as by a layer in front.
    pub fn refuse(error: &Error) -> http::Response<Body> {
        failure(&V1_0, server::status_of(error), JSON, error)
    }

    async fn read(
        &self,
        dialect: &Dialect,
        operation: Operation,
        tenant: &str,
        head: &http::request::Parts,
        body: impl RequestBody,
    ) -> Result<Request, (StatusCode, Error)> {
        let request = if head.method == Method::POST {
            let body = self.budget.read_json(&head.headers, body, &self.limits).await?;
            let request = dialect.codec.read_request(operation, if body.is_empty() { b"{}" } else { &body });
            if misdirected::is_jsonrpc(&body, &request) {
                Err(misdirected::error(head.uri.path(), self.jsonrpc_path.as_deref(), tenant))
            } else {
                request
            }
        } else {
            let query = form_urlencoded::parse(head.uri.query().unwrap_or_default().as_bytes());
            operation.request_from_fields(serde_urlencoded::Deserializer::new(query))
        };
        request.map_err(|error| (server::status_of(&error), error))
    }
}

/// The type that the request asked for, or else the one that it used.
fn reply_type(headers: &HeaderMap) -> &'static str {
    let named_in = |name: header::HeaderName| {
        let value = headers.get(name)?.to_str().ok()?;
        [A2A_JSON, JSON].into_iter().find(|media_type| value.contains(media_type))
    };
    named_in(header::ACCEPT).or_else(|| named_in(header::CONTENT_TYPE)).unwrap_or(JSON)
}

fn failure(dialect: &Dialect, status: StatusCode, media_type: &'static str, error: &Error) -> http::Response<Body> {
    let mut body = Vec::new();
    write_json(&mut body, &(dialect.error)(status, error));
    server::respond_error(error, status, media_type, body)
}

/// Events have no wrapping in this binding.
struct BareEvents(&'static Dialect);

impl Framing for BareEvents {
    fn event(&self, buffer: &mut Vec<u8>, event: &StreamResponse) {
        let start = buffer.len();
        if let Err(error) = self.0.codec.write_event(buffer, event) {
            buffer.truncate(start);
            self.error(buffer, &error);
        }
    }

    fn error(&self, buffer: &mut Vec<u8>, error: &Error) {
        write_json(buffer, &(self.0.error)(server::status_of(error), error));
    }
}
