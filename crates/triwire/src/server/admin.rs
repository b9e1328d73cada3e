//! The operator's API, under `/admin`. It has credentials of its own, and reaches the tasks of every caller.

use std::sync::Arc;

use http::{Method, StatusCode};
use serde_json::{Value, json};
use triwire_core::{Caller, Error, ErrorKind, Result};
use triwire_http::JSON;
use triwire_http::server::{self, Body, BodyBudget, RequestBody};
use triwire_rest::RestServer;
use triwire_server::{Handler, Signaled};

use super::address::ConnectionInfo;
use super::security::Gate;

#[derive(Debug)]
pub(super) struct AdminApi {
    pub(super) path: String,
    pub(super) gate: Gate,
    pub(super) gates: Arc<super::gates::Gates>,
    pub(super) handler: Handler,
    pub(super) budget: BodyBudget,
}

impl AdminApi {
    pub(super) fn serves(&self, path: &str) -> bool {
        path.strip_prefix(&self.path).is_some_and(|rest| rest.starts_with('/'))
    }

    pub(super) async fn handle(
        self: Arc<Self>,
        request: http::Request<impl RequestBody>,
        connection: ConnectionInfo,
    ) -> http::Response<Body> {
        let (mut head, body) = request.into_parts();
        if let Err(refusal) = self.gates.admit_at_any(&[&self.gate], &mut head, &connection).await {
            server::discard(body);
            return refusal.respond(RestServer::refuse);
        }
        if head.method != Method::POST {
            server::discard(body);
            let error = Error::new(ErrorKind::MethodNotFound, "the operator's API takes only POST");
            return server::method_not_allowed(RestServer::refuse(&error), "POST");
        }
        let answer = async {
            let body = self.budget.read_json(&head.headers, body, &self.handler.limits()).await?;
            let operator = head.extensions.get::<Caller>().map_or("", Caller::name);
            let acted = self.act(operator, &head.uri.path()[self.path.len()..], &body).await;
            acted.map_err(|error| (server::status_of(&error), error))
        };
        match answer.await {
            Ok(answer) => server::respond_whole(Default::default(), JSON, answer.to_string()),
            Err((status, error)) => with_status(RestServer::refuse(&error), status),
        }
    }

    async fn act(&self, operator: &str, path: &str, body: &[u8]) -> Result<Value> {
        let unknown = || Error::new(ErrorKind::MethodNotFound, format!("the operator's API has nothing at {path}"));
        let (id, action) = path.strip_prefix("/tasks/").and_then(|rest| rest.split_once('/')).ok_or_else(unknown)?;
        let body: Value = triwire_core::from_json(body).map_err(|error| Error::invalid("the body", error))?;
        let field = |name: &str| body.get(name).cloned().ok_or_else(|| Error::required(name));
        let text = |name: &str| body[name].as_str().ok_or_else(|| Error::required(name));
        let answer = match action {
            "signal" => match self.handler.signal_task(id, text("name")?, field("value")?).await? {
                Signaled::NoSuchTask => return Err(Error::task_not_found(id)),
                outcome => json!({ "outcome": outcome }),
            },
            "resume" => self.handler.resume_step(id, text("step")?).await.map(|()| json!({}))?,
            "settle" => self.handler.settle_step(id, text("step")?, field("result")?).await.map(|()| json!({}))?,
            _ => return Err(unknown()),
        };
        tracing::info!(operator, action, task_id = id, "an operator has acted");
        Ok(answer)
    }
}

fn with_status(mut response: http::Response<Body>, status: StatusCode) -> http::Response<Body> {
    *response.status_mut() = status;
    response
}
