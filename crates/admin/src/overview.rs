//! How a whole server is doing.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use triwire_core::{Result, Timestamp};
use triwire_server::store::operator::{Replica, Search, Status};
use triwire_server::store::{Activity, Head, Selection, StoreError};

use crate::filter::ago;
use crate::{Operator, TaskSummary, detail, failed, operable};

const WAITING: [Status; 4] = [Status::Waiting, Status::Parked, Status::InputRequired, Status::AuthRequired];
const ENDED: [Status; 4] = [Status::Completed, Status::Failed, Status::Canceled, Status::Rejected];
/// Each failure's cause is read from its task.
const FAILURES_READ: usize = 200;
const ROWS: usize = 10;

/// How a server is doing, across its replicas.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Overview {
    /// How many tasks are in each state now.
    pub tasks: BTreeMap<Status, u64>,
    /// When the window of `ended`, `failures` and `tokens` begins.
    pub since: Timestamp,
    /// How many tasks have ended in each way.
    pub ended: BTreeMap<Status, Rate>,
    /// The causes of the latest 200 failures, the commonest first.
    pub failures: Vec<FailureGroup>,
    /// The ten tasks that have waited longest.
    pub oldest_waits: Vec<TaskSummary>,
    /// The servers that share the store. There are none unless it can be shared.
    pub replicas: Vec<ReplicaLease>,
    /// The model tokens of the tasks whose status began in the window, by caller, the most first.
    pub tokens: Vec<TokenUse>,
    /// See [`TaskPage::is_indexing`](crate::TaskPage::is_indexing).
    pub is_indexing: bool,
}

/// How often something happened in a window.
#[derive(Clone, Copy, Debug, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Rate {
    /// In all.
    pub count: usize,
    /// On average.
    pub per_minute: f64,
}

/// Failures of the same step whose causes differ only in numbers and ids.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct FailureGroup {
    /// How many there are.
    pub count: usize,
    /// The cause of the latest.
    pub cause: String,
    /// The latest.
    pub task: TaskSummary,
}

/// One of the servers that share a store.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ReplicaLease {
    /// The id of its lease.
    pub id: String,
    /// Whether it is the one that answered.
    pub is_this: bool,
    /// When it last renewed its lease.
    pub renewed: Timestamp,
    /// When its work is taken over, unless it renews that again.
    pub expires: Timestamp,
    /// The store format that its build writes.
    pub format: u32,
    /// How many tasks it holds.
    pub tasks: usize,
}

/// One caller's model tokens.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[non_exhaustive]
pub struct TokenUse {
    /// The caller's name.
    pub caller: String,
    /// Who vouches for that name.
    pub realm: String,
    /// The sum.
    pub tokens: u64,
}

impl Operator {
    /// How the server has done in the last `window`. Its time grows with the tasks that work or are in that window.
    ///
    /// # Errors
    /// If the store fails or has no index.
    pub async fn overview(&self, window: Duration) -> Result<Overview> {
        let is_indexing = !self.index.catch_up().await?;
        let since = ago(window).max(0);
        let mut recent = Search::default();
        recent.since = Some(since);
        let mut oldest_first = Search::default();
        oldest_first.oldest_first = true;

        let minutes = window.as_secs_f64().max(1.0) / 60.0;
        let ended = self.counts(&ENDED, &recent, usize::MAX).await?;
        let rates = ended.into_iter().map(|count| Rate { count, per_minute: count as f64 / minutes });
        let (oldest_waits, _) = self.page(&WAITING, &oldest_first, ROWS).await?;
        let replicas = operable(self.store())?.replicas().await.map_err(failed)?;
        Ok(Overview {
            tasks: self.totals().await?,
            since: Timestamp::from_unix_millis(since),
            ended: ENDED.into_iter().zip(rates).collect(),
            failures: self.failures(&recent).await?,
            oldest_waits: oldest_waits.into_iter().map(TaskSummary::of_listing).collect(),
            replicas: replicas.into_iter().map(lease).collect(),
            tokens: self.tokens(recent).await?,
            is_indexing,
        })
    }

    /// The store counts by the protocol's states as it writes. Only the index tells the ways of working apart.
    async fn totals(&self) -> Result<BTreeMap<Status, u64>> {
        let mut totals = BTreeMap::from_iter(Status::ALL.iter().map(|&status| (status, 0)));
        for (state, count) in self.store().count().await.map_err(failed)? {
            totals.insert(Status::of(Head::new(0, state, 0, 0, Activity::Idle)), count);
        }
        let working = self.counts(Status::WORKING, &Search::default(), usize::MAX).await?;
        totals.extend(Status::WORKING.iter().copied().zip(working.into_iter().map(|count| count as u64)));
        Ok(totals)
    }

    async fn failures(&self, recent: &Search) -> Result<Vec<FailureGroup>> {
        let mut groups: BTreeMap<(String, String), FailureGroup> = BTreeMap::new();
        for listing in self.page(&[Status::Failed], recent, FAILURES_READ).await?.0 {
            let cause = match self.store().select(&listing.key, Selection::RUN_STATE).await {
                Ok(snapshot) => detail::cause(&snapshot).unwrap_or_default(),
                Err(StoreError::NotFound) => continue,
                Err(damage @ StoreError::Damaged(_)) => damage.to_string(),
                Err(error) => return Err(failed(error)),
            };
            let words = cause.split_whitespace().filter(|word| !word.contains(|each: char| each.is_ascii_digit()));
            let kind = (listing.step.clone(), words.collect());
            groups
                .entry(kind)
                .or_insert(FailureGroup { count: 0, cause, task: TaskSummary::of_listing(listing) })
                .count += 1;
        }
        let mut groups = Vec::from_iter(groups.into_values());
        groups.sort_by_key(|group| Reverse(group.count));
        Ok(groups)
    }

    async fn tokens(&self, mut recent: Search) -> Result<Vec<TokenUse>> {
        recent.has_tokens = true;
        let mut sums: HashMap<(String, String), u64> = HashMap::new();
        let scanned = self.scan(recent, |listing| {
            let (realm, name) = listing.key.scope.realm_and_name();
            let sum = sums.entry((name.into(), realm)).or_default();
            *sum = sum.saturating_add(listing.tokens);
        });
        scanned.await?;
        let mut uses =
            Vec::from_iter(sums.into_iter().map(|((caller, realm), tokens)| TokenUse { caller, realm, tokens }));
        uses.sort_by(|one, other| other.tokens.cmp(&one.tokens).then_with(|| one.caller.cmp(&other.caller)));
        Ok(uses)
    }
}

fn lease(Replica { id, is_this, renewed, expires, format, tasks }: Replica) -> ReplicaLease {
    let [renewed, expires] = [renewed, expires].map(Timestamp::from_unix_millis);
    // As text, since JavaScript would round the number.
    ReplicaLease { id: id.to_string(), is_this, renewed, expires, format, tasks }
}
