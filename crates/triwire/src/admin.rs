//! A client of a server's operator's API.

use http::Method;
use serde_json::{Value, json};
use triwire_client::ClientFactory;
use triwire_core::{Error, ErrorKind, Result};
use triwire_http::client::{HttpRequest, Url};
use triwire_http::{ErrorDetails, JSON, kind_for_status};
use triwire_server::Signaled;

/// Reaches the steps of a server's tasks from another program. The server needs [`Server::admin`](crate::Server::admin)
/// or `--admin-key`.
///
/// ```no_run
/// use triwire::{Admin, ClientFactory, Credential, Signaled, json};
///
/// # async fn approve(key: &str, task_id: &str) -> triwire::Result<()> {
/// let admin = Admin::new(ClientFactory::new().credential(Credential::bearer(key)), "claims.internal")?;
/// if admin.signal(task_id, "approval", json!({ "by": "ann" })).await? == Signaled::TooLate {
///     println!("The claim has lapsed.");
/// }
/// # Ok(()) }
/// ```
#[derive(Clone, Debug)]
pub struct Admin {
    factory: ClientFactory,
    base: Url,
}

impl Admin {
    /// A client of the server at this base URL or host, with the factory's credentials and TLS settings.
    ///
    /// # Errors
    /// If the address is neither a host nor an `http` or `https` URL.
    pub fn new(factory: ClientFactory, address: &str) -> Result<Self> {
        Ok(Self { factory, base: triwire_client::agent_url(address)? })
    }

    /// [`Handler::signal_task`](crate::Handler::signal_task). After an error it is safe to send again.
    pub async fn signal(&self, task_id: &str, name: &str, value: impl Into<Value>) -> Result<Signaled> {
        match self.post(task_id, "signal", json!({ "name": name, "value": value.into() })).await {
            Err(error) if error.kind() == ErrorKind::TaskNotFound => Ok(Signaled::NoSuchTask),
            answer => serde_json::from_value(answer?["outcome"].take())
                .map_err(|error| Error::caused_by(ErrorKind::InvalidAgentResponse, "the outcome is unknown", &error)),
        }
    }

    /// [`Handler::resume_step`](crate::Handler::resume_step).
    pub async fn resume_step(&self, task_id: &str, step: &str) -> Result<()> {
        self.post(task_id, "resume", json!({ "step": step })).await.map(drop)
    }

    /// [`Handler::settle_step`](crate::Handler::settle_step).
    pub async fn settle_step(&self, task_id: &str, step: &str, result: impl Into<Value>) -> Result<()> {
        self.post(task_id, "settle", json!({ "step": step, "result": result.into() })).await.map(drop)
    }

    async fn post(&self, task_id: &str, action: &str, body: Value) -> Result<Value> {
        let mut url = self.base.clone();
        let no_path = |()| Error::setup("the server's address can have no path");
        url.path_segments_mut().map_err(no_path)?.pop_if_empty().extend(["admin", "tasks", task_id, action]);
        let request = HttpRequest::new(Method::POST, url, self.factory.parameters_with_credentials().await?);
        let mut reply = self.factory.http().send(request.with_body(JSON, body.to_string().into())).await?;
        let body = reply.read().await?;
        let answer: Value = serde_json::from_slice(&body).unwrap_or_default();
        let error = &answer["error"];
        match error["message"].as_str() {
            None if reply.status().is_success() && answer.is_object() => Ok(answer),
            None => Err(reply.unexpected(&body)),
            Some(message) => {
                let error = ErrorDetails::read(&error["details"]).into_error(kind_for_status(reply.status()), message);
                Err(reply.with_retry_after(error))
            }
        }
    }
}
