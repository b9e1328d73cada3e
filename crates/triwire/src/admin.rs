//! The operator's API: its client, and what that sends and gets.

use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
#[doc(inline)]
pub use triwire_admin::*;
use triwire_client::ClientFactory;
use triwire_core::{Error, ErrorKind, Result};
use triwire_http::client::{HttpRequest, Url};
use triwire_http::{ErrorDetails, JSON, kind_for_status};
use triwire_server::Signaled;

/// Reaches the tasks of a server's callers from another program. The server needs [`Server::admin`](crate::Server::admin)
/// or `--admin-key`; for [`Admin::signal_task`] alone, [`Server::signalers`](crate::Server::signalers) or `--signal-key` will do.
///
/// Each method has the errors of [`Operator`]'s, and those of any call. After an error each is safe to send again.
///
/// ```no_run
/// use triwire::{Admin, ClientFactory, Credential, Signaled, json};
///
/// # async fn approve(key: &str, task_id: &str) -> triwire::Result<()> {
/// let admin = Admin::new(ClientFactory::new().credential(Credential::bearer(key)), "claims.internal")?;
/// if admin.signal_task(task_id, "approval", json!({ "by": "ann" })).await? == Signaled::TooLate {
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
    /// A client of the server at this base URL or host, with the factory's credentials, TLS settings and timeout.
    ///
    /// # Errors
    /// If the address is neither a host nor an `http` or `https` URL.
    pub fn new(factory: ClientFactory, address: &str) -> Result<Self> {
        Ok(Self { factory, base: triwire_client::agent_url(address)? })
    }

    /// [`Operator::tasks`].
    pub async fn tasks(&self, filter: &Filter) -> Result<TaskPage> {
        self.call(Route::Tasks, "", filter, Value::Null).await
    }

    /// [`Operator::task`].
    pub async fn task(&self, id: &str) -> Result<TaskDetail> {
        self.call(Route::Task, id, (), Value::Null).await
    }

    /// [`Operator::overview`].
    pub async fn overview(&self, window: Duration) -> Result<Overview> {
        self.call(Route::Overview, "", [("window", format!("{}ms", window.as_millis()))], Value::Null).await
    }

    /// [`Handler::signal_task`](crate::Handler::signal_task).
    pub async fn signal_task(&self, task_id: &str, name: &str, value: impl Into<Value>) -> Result<Signaled> {
        match self.act(task_id, &Action::signal(name, value)).await {
            Err(error) if error.kind() == ErrorKind::TaskNotFound => Ok(Signaled::NoSuchTask),
            acted => read(acted?.outcome.into()),
        }
    }

    /// [`Operator::act`].
    pub async fn act(&self, task_id: &str, action: &Action) -> Result<Acted> {
        self.call(Route::Act(action.name()), task_id, (), json!(action)).await
    }

    /// [`Operator::act_on_all`].
    pub async fn act_on_all(&self, filter: &Filter, action: &Action, dry_run: bool) -> Result<Batch> {
        let mut body = json!(action);
        body["dryRun"] = dry_run.into();
        self.call(Route::Batch(action.name()), "", filter, body).await
    }

    /// [`Operator::erase`].
    pub async fn erase(&self, erasure: &Erasure) -> Result<Erased> {
        self.call(Route::Erase, "", (), json!(erasure)).await
    }

    /// [`Operator::export`].
    pub async fn export(&self, owner: &Owner) -> Result<Export> {
        self.call(Route::Export, "", owner, Value::Null).await
    }

    /// [`Operator::rekey`].
    pub async fn rekey(&self, from: Option<&str>) -> Result<Rekeyed> {
        self.call(Route::Rekey, "", (), json!({ "from": from })).await
    }

    async fn call<T: DeserializeOwned>(&self, route: Route, id: &str, query: impl Serialize, body: Value) -> Result<T> {
        // A URL would drop these from its path, and the request would reach another route.
        if route.path().contains("{id}") && matches!(id, "" | "." | "..") {
            return Err(Error::task_not_found(id));
        }
        let mut url = self.base.clone();
        let path = format!("admin{}", route.path());
        let no_path = |()| Error::setup("the server's address can have no path");
        let segments = path.split('/').map(|segment| if segment == "{id}" { id } else { segment });
        url.path_segments_mut().map_err(no_path)?.pop_if_empty().extend(segments);
        let query = serde_urlencoded::to_string(query).map_err(|error| Error::invalid("the query", error))?;
        url.set_query(Some(&*query).filter(|query| !query.is_empty()));
        let exchange = async {
            let mut request = HttpRequest::new(route.method(), url, self.factory.parameters_with_credentials().await?);
            if !body.is_null() {
                request = request.with_body(JSON, body.to_string().into());
            }
            let mut reply = self.factory.http().send(request).await?;
            let body = reply.read().await?;
            Ok((reply, body))
        };
        let (reply, body) = self.factory.in_time(exchange).await?;
        let answer: Value = serde_json::from_slice(&body).unwrap_or_default();
        let error = &answer["error"];
        if reply.status().as_u16() < 500 && !reply.headers().contains_key(Route::HEADER) {
            let said = error["message"].as_str().map_or_else(|| reply.status().to_string(), String::from);
            let message = format!(
                "the operator's API did not answer: it is off without --admin-key, or this is not the server's root (the server said: {said})"
            );
            return Err(Error::new(ErrorKind::MethodNotFound, message));
        }
        match error["message"].as_str() {
            None if reply.status().is_success() && answer.is_object() => read(answer),
            None => Err(reply.unexpected(&body)),
            Some(message) => {
                let error = ErrorDetails::read(&error["details"]).into_error(kind_for_status(reply.status()), message);
                Err(reply.with_retry_after(error))
            }
        }
    }
}

fn read<T: DeserializeOwned>(answer: Value) -> Result<T> {
    let unknown =
        |error| Error::caused_by(ErrorKind::InvalidAgentResponse, "not an answer of the operator's API", &error);
    serde_json::from_value(answer).map_err(unknown)
}
