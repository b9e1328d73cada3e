//! Serving the operator's API under `/admin`, behind credentials of its own.

use std::sync::Arc;

use http::request::Parts;
use http::{HeaderValue, Method, StatusCode, header};
use serde_json::Value;
use triwire_admin::{Operator, Route, Subject};
use triwire_core::{Caller, Error, ErrorKind, Result};
use triwire_http::JSON;
use triwire_http::server::{self, Body, RequestBody};
use triwire_rest::RestServer;

use super::address::ConnectionInfo;
use super::audit;
use super::front::Front;
use super::gates::Refusal;

impl Front {
    pub(super) async fn with_operator(mut self) -> Result<Self> {
        let handler = self.handler.clone();
        self.operator = match (&self.guards.operators, &self.guards.signalers) {
            (Some(_), _) => Some(Operator::with_index(handler).await?),
            (None, Some(_)) => Some(Operator::new(handler)),
            (None, None) => None,
        };
        Ok(self)
    }

    /// What follows `/admin` in a path, if that is on and the path is within it.
    pub(super) fn admin_path<'a>(&self, path: &'a str) -> Option<&'a str> {
        super::bindings::path_below(self.addresses.admin.as_ref()?, path)
    }

    pub(super) async fn operate(
        self: Arc<Self>,
        request: http::Request<impl RequestBody>,
        connection: ConnectionInfo,
    ) -> http::Response<Body> {
        let mut response = self.respond_to_operator(request, connection).await;
        response.headers_mut().insert(header::CACHE_CONTROL, HeaderValue::from_static("no-store"));
        response.headers_mut().insert(Route::HEADER, HeaderValue::from_static("1"));
        response
    }

    async fn respond_to_operator(
        self: Arc<Self>,
        request: http::Request<impl RequestBody>,
        connection: ConnectionInfo,
    ) -> http::Response<Body> {
        let (mut head, body) = request.into_parts();
        let found = self.admin_path(head.uri.path()).and_then(Route::at);
        let route = found.as_ref().map(|(route, _)| *route);
        audit::note_act(&head.extensions, route, &Subject::default());
        if let Err(refusal) = self.admit_operator(route, &mut head, &connection).await {
            server::discard(body);
            return refusal.respond(RestServer::refuse);
        }
        let Some((route, id)) = found.filter(|(route, _)| route.method() == head.method) else {
            server::discard(body);
            return refuse_route(route, &head);
        };
        let body = match self.bindings.budget.read_json(&head.headers, body, &self.handler.limits()).await {
            Ok(body) => body,
            Err((status, error)) => return with_status(RestServer::refuse(&error), status),
        };
        // In a task of its own, so that an operator who hangs up leaves no erasure half done.
        let answering = tokio::spawn(async move { self.answer_operator(route, &id, &head, &body).await });
        let lost = |_| Err(Error::new(ErrorKind::Internal, "the operator's request was cut short"));
        match answering.await.unwrap_or_else(lost) {
            Ok(answer) => server::respond_whole(Default::default(), JSON, answer.to_string()),
            Err(error) => RestServer::refuse(&error),
        }
    }

    async fn admit_operator(
        &self,
        route: Option<Route>,
        head: &mut Parts,
        connection: &ConnectionInfo,
    ) -> Result<(), Refusal> {
        let guards = &self.guards;
        let gates = Vec::from_iter(guards.operators.iter().chain(&guards.signalers));
        let passed = guards.gates.admit_at_any(&gates, head, connection).await?;
        let is_operator = passed == 0 && guards.operators.is_some();
        if !is_operator && route != Some(Route::Act("signal")) {
            return Err(Error::new(ErrorKind::Forbidden, "this credential may only signal a task").into());
        }
        Ok(())
    }

    async fn answer_operator(&self, route: Route, id: &str, head: &Parts, body: &[u8]) -> Result<Value> {
        // Any page can post without a body, and the browser would add the operator's cookie or certificate.
        if body.is_empty() && head.method == Method::POST && head.headers.contains_key(header::ORIGIN) {
            return Err(Error::new(ErrorKind::Forbidden, "a request from a web page needs a JSON body"));
        }
        let operator = self.operator.as_ref().ok_or_else(|| Error::new(ErrorKind::Internal, "there is no operator"))?;
        let mut subject = Subject::default();
        let answer = operator.answer(route, id, head.uri.query().unwrap_or_default(), body, &mut subject).await;
        audit::note_act(&head.extensions, Some(route), &subject);
        audit::note_outcome(&head.extensions, answer.as_ref().err().map(Error::kind));
        if answer.is_ok() && head.method == Method::POST && !subject.dry_run {
            let operator = head.extensions.get::<Caller>().map_or("", Caller::name);
            tracing::info!(operator, action = route.name(), task_id = subject.task_id, "an operator has acted");
        }
        answer
    }
}

/// `route` is the one at the request's path, if there is any.
fn refuse_route(route: Option<Route>, head: &Parts) -> http::Response<Body> {
    let message = format!("the operator's API has no {} {}", head.method, head.uri.path());
    let response = RestServer::refuse(&Error::new(ErrorKind::MethodNotFound, message));
    match route {
        Some(route) => server::method_not_allowed(response, if route.method() == Method::GET { "GET" } else { "POST" }),
        None => response,
    }
}

fn with_status(mut response: http::Response<Body>, status: StatusCode) -> http::Response<Body> {
    *response.status_mut() = status;
    response
}
