//! Finding tasks of any caller.

use futures_util::future::try_join_all;
use serde::{Deserialize, Serialize};
use triwire_core::{Result, Timestamp};
use triwire_server::store::operator::{Listing, Search, Status};
use triwire_server::store::{Place, Snapshot, TaskKey};

use crate::filter::{Filter, page_token};
use crate::{Operator, failed, index, operable};

/// Counting stops here for each state, so that a search is as quick in a large store as in a small one.
const MOST_COUNTED: usize = 10_000;

/// A task as a search shows it. A text that it does not have is empty.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct TaskSummary {
    /// Its id.
    pub id: String,
    /// Its context.
    pub context_id: String,
    /// Where it stands.
    pub state: Status,
    /// When its status began.
    pub since: Timestamp,
    /// Its tenant.
    pub agent: String,
    /// Its owner's name.
    pub caller: String,
    /// Who vouches for that name.
    pub realm: String,
    /// Its typed skill.
    pub skill: String,
    /// Its step that is parked, is being retried or has failed.
    pub step: String,
    /// How many model tokens it has used.
    pub tokens: u64,
}

impl TaskSummary {
    pub(crate) fn of_listing(listing: Listing) -> Self {
        let Listing { key, context_id, status, time, skill, step, tokens, .. } = listing;
        let (realm, caller) = key.scope.realm_and_name();
        Self {
            id: key.id.to_string(),
            context_id,
            state: status,
            since: Timestamp::from_unix_millis(time),
            agent: key.scope.tenant.to_string(),
            caller: caller.into(),
            realm,
            skill,
            step,
            tokens,
        }
    }

    pub(crate) fn of_snapshot(key: &TaskKey, snapshot: &Snapshot) -> Self {
        let Snapshot { task, head, .. } = snapshot;
        let listing = Listing::of_head(key.clone(), 0, task.context_id.clone(), *head, Place::of(task).time);
        Self::of_listing(index::completed(listing, snapshot))
    }
}

/// A page of the tasks that meet a [`Filter`].
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct TaskPage {
    /// The newest status first.
    pub tasks: Vec<TaskSummary>,
    /// Where to go on, if more follow.
    pub next_page_token: Option<String>,
    /// How many meet it, over all pages.
    pub count: usize,
    /// False if there may be more, since counting stops at 10,000 of one state.
    pub is_count_exact: bool,
    /// The index has yet to take in some tasks, as after it was first switched on.
    pub is_indexing: bool,
}

impl Operator {
    /// The tasks that meet a filter.
    ///
    /// # Errors
    /// If the filter's page is invalid, or the store fails or has no index.
    pub async fn tasks(&self, filter: &Filter) -> Result<TaskPage> {
        let mut search = filter.search()?;
        let statuses = filter.statuses();
        let size = filter.page_size()?;
        let is_indexing = !self.index.catch_up().await?;
        let (listings, next_page_token) = self.page(&statuses, &search, size).await?;
        search.after = None;
        let counts = self.counts(&statuses, &search, MOST_COUNTED).await?;
        Ok(TaskPage {
            tasks: listings.into_iter().map(TaskSummary::of_listing).collect(),
            next_page_token,
            count: counts.iter().sum(),
            is_count_exact: counts.iter().all(|count| *count < MOST_COUNTED),
            is_indexing,
        })
    }

    /// The first listings of any of these statuses, and the token of the next page.
    pub(crate) async fn page(
        &self,
        statuses: &[Status],
        search: &Search,
        size: usize,
    ) -> Result<(Vec<Listing>, Option<String>)> {
        let store = operable(self.store())?;
        let of_each = try_join_all(statuses.iter().map(|status| store.search(*status, search, size + 1)));
        let mut listings = of_each.await.map_err(failed)?.concat();
        search.sort(&mut listings);
        let next = (listings.len() > size).then(|| page_token(&listings[size - 1]));
        listings.truncate(size);
        listings.retain(|listing| search.matches(listing));
        Ok((listings, next))
    }

    /// Gives `visit` every listing that matches, a page at a time.
    pub(crate) async fn scan(&self, mut search: Search, mut visit: impl FnMut(Listing)) -> Result<()> {
        const PAGE: usize = 1000;
        let store = operable(self.store())?;
        for &status in Status::ALL {
            loop {
                let listings = store.search(status, &search, PAGE).await.map_err(failed)?;
                let next = listings.get(PAGE - 1).map(|last| (last.time, last.number));
                listings.into_iter().filter(|listing| search.matches(listing)).for_each(&mut visit);
                search.after = next;
                if next.is_none() {
                    break;
                }
            }
        }
        Ok(())
    }

    pub(crate) async fn counts(&self, statuses: &[Status], search: &Search, most: usize) -> Result<Vec<usize>> {
        let store = operable(self.store())?;
        try_join_all(statuses.iter().map(|status| store.count_matches(*status, search, most))).await.map_err(failed)
    }
}
