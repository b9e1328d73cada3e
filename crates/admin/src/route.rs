//! The operator's API over HTTP: each route is one method of [`Operator`].

use std::time::Duration;

use http::Method;
use percent_encoding::percent_decode_str;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use triwire_core::{Error, Result};

use crate::filter::age;
use crate::{Action, Erasure, Operator, Owner};

const DEFAULT_WINDOW: Duration = Duration::from_secs(3600);

/// A route of the operator's API.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Route {
    /// [`Operator::tasks`], with the filter as the query.
    Tasks,
    /// [`Operator::task`].
    Task,
    /// [`Operator::act`] for the action of this name, with its fields as the body.
    Act(&'static str),
    /// [`Operator::act_on_all`], with the filter as the query. The body may also have `dryRun`.
    Batch(&'static str),
    /// [`Operator::overview`], with `window` in the query: `1h`.
    Overview,
    /// [`Operator::erase`].
    Erase,
    /// [`Operator::export`], with the owner as the query.
    Export,
    /// [`Operator::rekey`], with `from` in the body.
    Rekey,
}

/// What a request was about, for an audit log. It has no content.
#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Subject {
    /// The one task.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub task_id: Option<String>,
    /// The tasks that a batch acted on.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub task_ids: Vec<String>,
    /// Those for which its action failed.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub failed_task_ids: Vec<String>,
    /// The caller whose tasks were erased or exported.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub owner: Option<String>,
    /// That caller's realm.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub owner_realm: Option<String>,
    /// The context that was erased.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub context_id: Option<String>,
    /// Nothing was to be changed.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub dry_run: bool,
}

impl Route {
    /// The header that marks an answer as this API's. While the API is off, something else answers at its paths.
    pub const HEADER: &str = "triwire-admin";

    /// Every route.
    pub fn all() -> impl Iterator<Item = Self> {
        let plain = [Self::Tasks, Self::Task, Self::Overview, Self::Erase, Self::Export, Self::Rekey];
        plain.into_iter().chain(Action::NAMES.map(Self::Act)).chain(Action::NAMES.map(Self::Batch))
    }

    /// The route at a path below `/admin`, and the task's id in that path, which is empty if it has none.
    pub fn at(path: &str) -> Option<(Self, String)> {
        let id = path.strip_prefix("/tasks/").and_then(|rest| rest.split('/').next()).unwrap_or_default();
        let route = Self::all().find(|route| route.path().replace("{id}", id) == path)?;
        Some((route, percent_decode_str(id).decode_utf8_lossy().into()))
    }

    /// Its path below `/admin`, with `{id}` for a task's id.
    pub fn path(self) -> String {
        match self {
            Self::Task => "/tasks/{id}".into(),
            Self::Act(action) => format!("/tasks/{{id}}/{action}"),
            Self::Batch(action) => format!("/batch/{action}"),
            _ => format!("/{}", self.name()),
        }
    }

    /// What the command and the audit log call it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Tasks => "tasks",
            Self::Task => "show",
            Self::Act(action) | Self::Batch(action) => action,
            Self::Overview => "overview",
            Self::Erase => "erase",
            Self::Export => "export",
            Self::Rekey => "rekey",
        }
    }

    /// GET if it changes nothing, and otherwise POST.
    pub fn method(self) -> Method {
        match self {
            Self::Tasks | Self::Task | Self::Overview | Self::Export => Method::GET,
            _ => Method::POST,
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct OverviewQuery {
    #[serde(with = "age")]
    window: Option<Duration>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RekeyBody {
    from: Option<String>,
}

/// For a route that takes no query. One that was ignored might be a `dryRun`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct NoQuery {}

impl Operator {
    /// Answers a request of someone who has been let in, and says in `subject` what it was about, even if it fails.
    ///
    /// # Errors
    /// Those of the route's method, or if the query or the body does not fit the route.
    #[doc(hidden)]
    pub async fn answer(
        &self,
        route: Route,
        id: &str,
        query: &str,
        body: &[u8],
        subject: &mut Subject,
    ) -> Result<Value> {
        subject.task_id = Some(id.to_owned()).filter(|id| !id.is_empty());
        let body = if body.is_empty() { b"{}" } else { body };
        let mut body: Map<String, Value> =
            triwire_core::from_json(body).map_err(|error| Error::invalid("the body", error))?;
        if matches!(route, Route::Task | Route::Act(_) | Route::Erase | Route::Rekey) {
            from_query::<NoQuery>(query)?;
        }
        Ok(match route {
            Route::Tasks => json!(self.tasks(&from_query(query)?).await?),
            Route::Task => json!(self.task(id).await?),
            Route::Act(name) => json!(self.act(id, &action(name, body)?).await?),
            Route::Batch(name) => {
                subject.dry_run = from_body(body.remove("dryRun").unwrap_or(false.into()))?;
                let batch = self.act_on_all(&from_query(query)?, &action(name, body)?, subject.dry_run).await?;
                for item in batch.results.iter().filter(|_| !subject.dry_run) {
                    let ids = if item.error.is_some() { &mut subject.failed_task_ids } else { &mut subject.task_ids };
                    ids.push(item.task.id.clone());
                }
                json!(batch)
            }
            Route::Overview => {
                json!(self.overview(from_query::<OverviewQuery>(query)?.window.unwrap_or(DEFAULT_WINDOW)).await?)
            }
            Route::Erase => {
                let erasure: Erasure = from_body(body.into())?;
                let Erasure { caller: owner, context: context_id, task: task_id, dry_run, .. } = erasure.clone();
                *subject = Subject { task_id, owner, context_id, dry_run, ..Subject::default() };
                let erased = self.erase(&erasure).await?;
                subject.owner = Some(erased.caller.clone());
                subject.owner_realm = Some(erased.realm.clone());
                json!(erased)
            }
            Route::Export => {
                let owner: Owner = from_query(query)?;
                subject.owner = Some(owner.caller.clone());
                let export = self.export(&owner).await?;
                subject.owner_realm = Some(export.realm.clone());
                json!(export)
            }
            Route::Rekey => json!(self.rekey(from_body::<RekeyBody>(body.into())?.from.as_deref()).await?),
        })
    }
}

fn action(name: &str, mut fields: Map<String, Value>) -> Result<Action> {
    fields.insert("action".into(), name.into());
    from_body(fields.into())
}

fn from_query<T: DeserializeOwned>(query: &str) -> Result<T> {
    serde_urlencoded::from_str(query).map_err(|error| Error::invalid("the query", error))
}

fn from_body<T: DeserializeOwned>(body: Value) -> Result<T> {
    serde_json::from_value(body).map_err(|error| Error::invalid("the body", error))
}
