//! A binding from [`Server::binding`](crate::Server::binding), with what the server does on its behalf.

use std::fmt;
use std::sync::Arc;

use bytes::Bytes;
use http::{HeaderMap, Request, Response, StatusCode, Uri};
use triwire_core::{BoxFuture, CallContext, Error, Limits, Reply, Result, Service};
use triwire_http::server::{self, Body, BodyBudget, RequestBody};

use crate::binding::ServerBinding;

/// A browser sends these to any origin, without a preflight. The empty one is a body with no `Content-Type`.
const POSTED_BY_ANY_PAGE: [&str; 4] = ["", "text/plain", "application/x-www-form-urlencoded", "multipart/form-data"];

/// A [`ServerBinding`] behind a pointer.
trait AnyBinding: Send + Sync {
    fn handle(&self, request: Request<Bytes>, agent: Arc<dyn Service>) -> BoxFuture<'_, Response<Body>>;
    fn refuse(&self, error: &Error) -> Response<Body>;
}

impl<B: ServerBinding> AnyBinding for B {
    fn handle(&self, request: Request<Bytes>, agent: Arc<dyn Service>) -> BoxFuture<'_, Response<Body>> {
        Box::pin(ServerBinding::handle(self, request, agent))
    }

    fn refuse(&self, error: &Error) -> Response<Body> {
        ServerBinding::refuse(self, error)
    }
}

/// A binding as it was given to the server.
pub(in crate::server) struct CustomBinding {
    pub(in crate::server) name: &'static str,
    /// Where it is served, after the server's prefix and any tenant.
    pub(in crate::server) path: String,
    binding: Box<dyn AnyBinding>,
}

impl CustomBinding {
    pub(in crate::server) fn new(path: String, binding: impl ServerBinding) -> Self {
        Self { name: binding.name(), path, binding: Box::new(binding) }
    }
}

impl fmt::Debug for CustomBinding {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("CustomBinding").field("name", &self.name).field("path", &self.path).finish_non_exhaustive()
    }
}

/// A custom binding that serves an agent.
#[derive(Debug)]
pub(in crate::server) struct CustomServer {
    pub(super) custom: CustomBinding,
    /// Each path at which it is served, with the tenant that the path names, or an empty one.
    pub(super) bases: Vec<(String, String)>,
    pub(super) service: Arc<dyn Service>,
    pub(super) limits: Limits,
    pub(super) budget: BodyBudget,
}

impl CustomServer {
    /// The tenant and the rest of the path, if the path is this binding's.
    pub(super) fn split<'a>(&self, path: &'a str) -> Option<(&str, &'a str)> {
        self.bases.iter().find_map(|(base, tenant)| Some((tenant.as_str(), path_below(base, path)?)))
    }

    pub(super) fn refuse(&self, error: &Error) -> Response<Body> {
        let mut response = self.custom.binding.refuse(error);
        response.extensions_mut().insert(error.kind());
        response
    }

    pub(in crate::server) async fn handle(&self, request: Request<impl RequestBody>) -> Response<Body> {
        let (mut head, body) = request.into_parts();
        let body = match self.read_body(&head.headers, body).await {
            Ok(body) => body,
            Err((status, error)) => {
                let mut response = self.refuse(&error);
                *response.status_mut() = status;
                return response;
            }
        };
        let (tenant, rest) = self.split(head.uri.path()).expect("the request was routed here by its path");
        let agent = AsCaller {
            service: self.service.clone(),
            context: server::call_context(head.clone()),
            tenant: tenant.into(),
        };
        head.uri = relative_uri(rest, head.uri.query());

        let mut response = self.custom.binding.handle(Request::from_parts(head, body), Arc::new(agent)).await;
        let status = response.status();
        if status.as_u16() >= 400 {
            // The metrics take a call's outcome from here.
            response.extensions_mut().get_or_insert(triwire_http::kind_for_status(status));
        }
        self.budget.count_reply(response, &self.limits)
    }

    /// Reads a body within the limits. A refusal comes with its HTTP status.
    async fn read_body(&self, headers: &HeaderMap, body: impl RequestBody) -> Result<Bytes, (StatusCode, Error)> {
        let media_type = triwire_http::media_type(headers).to_ascii_lowercase();
        let is_json = media_type == triwire_http::JSON || media_type.ends_with("+json");
        // The standard bindings' reader also bounds what JSON takes once parsed, and refuses what any page can post.
        if is_json || POSTED_BY_ANY_PAGE.contains(&media_type.as_str()) {
            return self.budget.read_json(headers, body, &self.limits).await;
        }
        self.budget.read(body, &self.limits).await.map_err(|error| (server::status_of(&error), error))
    }
}

/// What follows `base` in a path that is `base` itself or lies under it.
pub(crate) fn path_below<'a>(base: &str, path: &'a str) -> Option<&'a str> {
    path.strip_prefix(base).filter(|rest| rest.is_empty() || rest.starts_with('/'))
}

fn relative_uri(path: &str, query: Option<&str>) -> Uri {
    let path = if path.is_empty() { "/" } else { path };
    let text = match query {
        Some(query) => format!("{path}?{query}"),
        None => path.into(),
    };
    text.parse().expect("the end of a valid URI is valid")
}

/// The agent as one request sees it. The context is filled in here, since a binding that forgot the caller would let
/// all callers share their tasks.
struct AsCaller {
    service: Arc<dyn Service>,
    context: CallContext,
    tenant: String,
}

impl Service for AsCaller {
    fn call(&self, own: CallContext, mut request: triwire_core::Request) -> BoxFuture<'_, Result<Reply>> {
        let mut context = self.context.clone();
        context.caller = context.caller.or(own.caller);
        context.deadline = own.deadline;
        context.locals.extend(own.locals);
        context.parameters.headers_mut().extend(HeaderMap::from(own.parameters));
        if !self.tenant.is_empty() {
            request.set_tenant(self.tenant.clone());
        }
        self.service.call(context, request)
    }
}
