//! Handing one caller all of their tasks.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};
use triwire_core::part::Content;
use triwire_core::{Error, Result, Task};
use triwire_server::store::operator::{Search, Status};
use triwire_server::store::{Scope, Selection, StoreError};

use crate::erase::only_owner;
use crate::filter::{page_token, place_of};
use crate::{Operator, failed};

const PAGE_TASKS: usize = 100;
/// A page ends with the task that takes it past this.
const PAGE_BYTES: usize = 4 << 20;

/// Whose tasks to export, and from where.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
#[non_exhaustive]
pub struct Owner {
    /// The name.
    pub caller: String,
    /// Who vouches for the name, where several do.
    pub realm: Option<String>,
    /// Where the last page said to go on. It needs that page's realm too.
    pub page_token: Option<String>,
}

impl Owner {
    /// The caller of this name, from the first page.
    pub fn new(caller: impl Into<String>) -> Self {
        Self { caller: caller.into(), ..Self::default() }
    }
}

/// A page of one caller's tasks.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Export {
    /// Who vouches for the caller's name.
    pub realm: String,
    /// The oldest status first. A task that changes meanwhile comes again on a later page.
    pub tasks: Vec<Exported>,
    /// The ids of the tasks that are left out, since they are damaged.
    pub damaged: Vec<String>,
    /// Where to go on, if more may follow.
    pub next_page_token: Option<String>,
}

/// A task as its caller would get it, with no cause or checkpoint. A stored file is a link that needs no credentials,
/// and soon expires.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[non_exhaustive]
pub struct Exported {
    /// Its tenant.
    pub agent: String,
    /// The task.
    pub task: Task,
}

impl Operator {
    /// A page of one caller's tasks, of every agent.
    ///
    /// # Errors
    /// If it names nobody, the caller has no task, or several realms have that name.
    pub async fn export(&self, owner: &Owner) -> Result<Export> {
        if owner.caller.is_empty() {
            return Err(Error::required("caller"));
        }
        let mut search = Search::default();
        search.caller = Some(owner.caller.clone());
        search.oldest_first = true;
        self.index.catch_up_fully().await?;
        let realm = match (&owner.realm, &owner.page_token) {
            (Some(realm), Some(_)) => realm.clone(),
            (realm, _) => self.only_realm(search.clone(), realm.as_deref()).await?,
        };
        search.after = place_of(owner.page_token.as_deref())?;
        let (listings, mut next_page_token) = self.page(Status::ALL, &search, PAGE_TASKS).await?;
        let mut tasks = Vec::new();
        let mut damaged = Vec::new();
        let mut bytes = 0;
        for listing in listings.iter().filter(|listing| listing.key.scope.realm_and_name().0 == realm) {
            let snapshot = match self.store().select(&listing.key, Selection::TASK).await {
                Err(StoreError::NotFound) => continue,
                Err(StoreError::Damaged(_)) => {
                    damaged.push(listing.key.id.to_string());
                    continue;
                }
                snapshot => snapshot.map_err(failed)?,
            };
            let scope = &listing.key.scope;
            tasks.push(Exported { agent: scope.tenant.to_string(), task: self.with_links(scope, snapshot.task) });
            bytes += snapshot.head.size;
            if bytes > PAGE_BYTES {
                next_page_token = Some(page_token(listing));
                break;
            }
        }
        Ok(Export { realm, tasks, damaged, next_page_token })
    }

    async fn only_realm(&self, search: Search, named: Option<&str>) -> Result<String> {
        let mut scopes = HashSet::new();
        self.scan(search, |listing| scopes.extend([listing.key.scope])).await?;
        let owner = only_owner(scopes.iter().filter(|scope| named.is_none_or(|it| it == scope.realm_and_name().0)))?;
        Ok(owner.realm_and_name().0)
    }

    fn with_links(&self, scope: &Scope, mut task: Task) -> Task {
        let Some(files) = self.handler.file_backend() else { return task };
        let messages = task.history.iter_mut().chain(task.status.as_mut().and_then(|status| status.message.as_mut()));
        let of_artifacts = task.artifacts.iter_mut().flat_map(|artifact| &mut artifact.parts);
        for part in messages.flat_map(|message| &mut message.parts).chain(of_artifacts) {
            if let Some(Content::Url(url)) = &mut part.content
                && let Some(link) = files.signed_link(scope, url)
            {
                *url = link;
            }
        }
        task
    }
}
