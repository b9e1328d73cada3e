//! Which tasks an operator means.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use triwire_core::{Error, Result, Timestamp};
use triwire_server::store::operator::{Listing, Search, Status};

const DEFAULT_PAGE: usize = 50;
const LARGEST_PAGE: usize = 1000;

/// The conditions that a task must meet, and the page of those that do. It is the query of the routes that search.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
#[non_exhaustive]
pub struct Filter {
    /// Any of these; all, if there is none.
    #[serde(rename = "state", with = "states", skip_serializing_if = "Vec::is_empty")]
    pub states: Vec<Status>,
    /// The tenant; empty for the agent at the root.
    pub agent: Option<String>,
    /// The id of its typed skill.
    pub skill: Option<String>,
    /// Its owner's name; empty for anonymous callers.
    pub caller: Option<String>,
    /// Its context's id.
    pub context: Option<String>,
    /// The name of its step that is parked, is being retried or has failed.
    pub step: Option<String>,
    /// Its status began at least this long ago.
    #[serde(with = "age")]
    pub older_than: Option<Duration>,
    /// Its status began at most this long ago.
    #[serde(with = "age")]
    pub newer_than: Option<Duration>,
    /// The most tasks on the page: 50, and up to 1,000.
    pub limit: Option<usize>,
    /// Where the last page said to go on.
    pub page_token: Option<String>,
}

impl Filter {
    /// The tasks that are in any of these states. Set its other fields to narrow it.
    pub fn in_states(states: impl IntoIterator<Item = Status>) -> Self {
        Self { states: Vec::from_iter(states), ..Self::default() }
    }

    /// Reads names such as `failed,waiting`. `working` is running, waiting and parked.
    ///
    /// # Errors
    /// If one is no state's. The message lists those that are.
    pub fn parse_states(names: &str) -> Result<Vec<Status>> {
        let mut states = Vec::new();
        for name in names.split(',').map(str::trim).filter(|name| !name.is_empty()) {
            let name = name.to_lowercase().replace('_', "-");
            match Status::ALL.iter().copied().find(|status| status.name() == name) {
                Some(status) => states.push(status),
                None if name == "working" => states.extend(Status::WORKING),
                None => {
                    let known = Vec::from_iter(Status::ALL.iter().map(|status| status.name())).join(", ");
                    return Err(Error::invalid("state", format_args!("{name:?} is none of working, {known}")));
                }
            }
        }
        Ok(states)
    }

    /// Whether any task could fail to meet it.
    pub fn has_condition(&self) -> bool {
        let texts = [&self.agent, &self.skill, &self.caller, &self.context, &self.step];
        !self.states.is_empty()
            || texts.into_iter().any(Option::is_some)
            || self.older_than.or(self.newer_than).is_some()
    }

    pub(crate) fn statuses(&self) -> Vec<Status> {
        Status::ALL.iter().copied().filter(|status| self.states.is_empty() || self.states.contains(status)).collect()
    }

    pub(crate) fn page_size(&self) -> Result<usize> {
        let size = Some(self.limit.unwrap_or(DEFAULT_PAGE)).filter(|size| (1..=LARGEST_PAGE).contains(size));
        size.ok_or_else(|| Error::invalid("limit", format_args!("must be from 1 to {LARGEST_PAGE}")))
    }

    pub(crate) fn search(&self) -> Result<Search> {
        let mut search = Search::default();
        search.agent.clone_from(&self.agent);
        search.skill.clone_from(&self.skill);
        search.caller.clone_from(&self.caller);
        search.context.clone_from(&self.context);
        search.step.clone_from(&self.step);
        // A time is cut to its millisecond, so one in the very millisecond is old enough.
        search.before = self.older_than.map(|age| ago(age) + 1);
        search.since = self.newer_than.map(ago);
        search.after = place_of(self.page_token.as_deref())?;
        Ok(search)
    }
}

/// In Unix milliseconds.
pub(crate) fn ago(age: Duration) -> i64 {
    Timestamp::now().unix_millis().saturating_sub(age.as_millis().try_into().unwrap_or(i64::MAX))
}

pub(crate) fn page_token(last: &Listing) -> String {
    format!("{}.{}", last.time, last.number)
}

pub(crate) fn place_of(page_token: Option<&str>) -> Result<Option<(i64, i64)>> {
    let Some(token) = page_token.filter(|token| !token.is_empty()) else { return Ok(None) };
    let place = token.split_once('.').and_then(|(time, number)| time.parse().ok().zip(number.parse().ok()));
    place.map(Some).ok_or_else(|| Error::invalid("pageToken", "is not one that a page gave"))
}

/// States as one text, since a query has no lists.
mod states {
    use serde::{Deserialize, Deserializer, Serializer, de};

    use super::{Filter, Status};

    pub(super) fn serialize<S: Serializer>(states: &[Status], serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&Vec::from_iter(states.iter().map(|status| status.name())).join(","))
    }

    pub(super) fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Status>, D::Error> {
        Filter::parse_states(&String::deserialize(deserializer)?).map_err(de::Error::custom)
    }
}

/// A duration as a text such as `90m`.
pub(crate) mod age {
    use std::time::Duration;

    use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

    pub(crate) fn serialize<S: Serializer>(age: &Option<Duration>, serializer: S) -> Result<S::Ok, S::Error> {
        age.map(|age| humantime::format_duration(age).to_string()).serialize(serializer)
    }

    pub(crate) fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Duration>, D::Error> {
        let text = String::deserialize(deserializer)?;
        let unreadable = |why| de::Error::custom(format_args!("{text:?} is not a time such as 90m: {why}"));
        humantime::parse_duration(&text).map(Some).map_err(unreadable)
    }
}
