//! What tasks of any caller are found by.

use std::fmt::Write;

use serde::{Deserialize, Serialize};
use triwire_core::TaskState;
use xxhash_rust::xxh3::xxh3_64;

use crate::{Activity, Head, Scope, TaskKey};

/// A task's state as an operator sees it, which tells the ways of working apart. Stores keep these numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Status {
    /// It has a run, or is about to.
    Running = 0,
    /// It waits for a signal or a time.
    Waiting = 1,
    /// A step has given up, and waits for an operator.
    Parked = 2,
    /// It waits for its caller's answer.
    InputRequired = 3,
    /// It waits for access.
    AuthRequired = 4,
    /// It has ended well.
    Completed = 5,
    /// It has failed.
    Failed = 6,
    /// It was canceled, or has expired.
    Canceled = 7,
    /// Its agent would not do it.
    Rejected = 8,
}

impl Status {
    /// Each, at the index of its number.
    pub const ALL: &[Self] = &[
        Self::Running,
        Self::Waiting,
        Self::Parked,
        Self::InputRequired,
        Self::AuthRequired,
        Self::Completed,
        Self::Failed,
        Self::Canceled,
        Self::Rejected,
    ];

    /// Those that a caller sees as working.
    pub const WORKING: &[Self] = &[Self::Running, Self::Waiting, Self::Parked];

    /// As far as a head tells, which does not show a parked step.
    #[doc(hidden)]
    pub fn of(head: Head) -> Self {
        match head.state {
            TaskState::InputRequired => Self::InputRequired,
            TaskState::AuthRequired => Self::AuthRequired,
            TaskState::Completed => Self::Completed,
            TaskState::Failed => Self::Failed,
            TaskState::Canceled => Self::Canceled,
            TaskState::Rejected => Self::Rejected,
            _ if head.activity == Activity::Waiting => Self::Waiting,
            _ => Self::Running,
        }
    }

    /// Its name, as in JSON.
    pub fn name(self) -> &'static str {
        [
            "running",
            "waiting",
            "parked",
            "input-required",
            "auth-required",
            "completed",
            "failed",
            "canceled",
            "rejected",
        ][self as usize]
    }
}

#[doc(hidden)]
impl Head {
    /// A number that rises with each append.
    pub fn version(&self) -> u64 {
        self.position + self.epoch
    }
}

#[doc(hidden)]
impl Scope {
    /// The realm and the name of its owner, as in [`Caller::id`](triwire_core::Caller::id). Both are empty for
    /// anonymous callers.
    pub fn realm_and_name(&self) -> (String, &str) {
        let (realm, name) = self.escaped_realm_and_name();
        (realm.replace("%20", " ").replace("%25", "%"), name)
    }

    fn escaped_realm_and_name(&self) -> (&str, &str) {
        self.owner.split_once(' ').unwrap_or(("", &self.owner))
    }
}

/// One task, as a search finds it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[expect(clippy::exhaustive_structs, reason = "a store must keep each")]
pub struct Listing {
    /// The task.
    pub key: TaskKey,
    /// The store's own number for it, which orders tasks of the same time.
    pub number: i64,
    /// Its context.
    pub context_id: String,
    /// The [`Head::version`] that this describes.
    pub version: u64,
    /// Where it stands.
    pub status: Status,
    /// When its status began, in Unix milliseconds.
    pub time: i64,
    /// The id of its skill; empty for none.
    pub skill: String,
    /// The name of its step that is failing or has failed; empty for none.
    pub step: String,
    /// How many model tokens it has used.
    pub tokens: u64,
}

impl Listing {
    /// The listing of a task whose log has not been read.
    pub fn of_head(key: TaskKey, number: i64, context_id: String, head: Head, time: i64) -> Self {
        let (version, status) = (head.version(), Status::of(head));
        Self { key, number, context_id, version, status, time, skill: String::new(), step: String::new(), tokens: 0 }
    }

    /// The numbers that an SQL store keeps: task, version, status, time, tokens, step, caller, skill, agent and context.
    pub fn numbers(&self) -> [i64; 10] {
        let [step, caller, skill, agent, context] = self.labels().map(hash);
        let [version, tokens] = [self.version, self.tokens].map(|count| count.try_into().unwrap_or(i64::MAX));
        [self.number, version, self.status as i64, self.time, tokens, step, caller, skill, agent, context]
    }

    /// In the order of [`LABELS`].
    fn labels(&self) -> [&str; 5] {
        [&self.step, self.key.scope.escaped_realm_and_name().1, &self.skill, &self.key.scope.tenant, &self.context_id]
    }
}

/// The columns that hold a text's hash. Those that narrow a search the most come first, and all but the last have an index.
const LABELS: [&str; 5] = ["step", "caller", "skill", "agent", "context"];

/// Stores keep these. No text is 0, so that an index can leave that out.
fn hash(text: &str) -> i64 {
    if text.is_empty() { 0 } else { (xxh3_64(text.as_bytes()) >> 1 | 1).cast_signed() }
}

/// Which listings to find. A condition that is `None` allows all.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Search {
    /// The name of the failing step.
    pub step: Option<String>,
    /// The owner's name, in any realm; empty for anonymous callers.
    pub caller: Option<String>,
    /// The skill's id.
    pub skill: Option<String>,
    /// The tenant; empty for the agent at the root.
    pub agent: Option<String>,
    /// The context's id.
    pub context: Option<String>,
    /// Only those whose status began at this Unix millisecond or later.
    pub since: Option<i64>,
    /// Only those whose status began before this one.
    pub before: Option<i64>,
    /// Only those that have used model tokens.
    pub has_tokens: bool,
    /// By default the newest come first.
    pub oldest_first: bool,
    /// Only those that come after this time and number, in its order.
    pub after: Option<(i64, i64)>,
}

impl Search {
    /// Whether a listing meets every condition.
    pub fn matches(&self, listing: &Listing) -> bool {
        let place = (listing.time, listing.number);
        self.labels().into_iter().zip(listing.labels()).all(|(wanted, label)| wanted.is_none_or(|it| it == label))
            && self.since.is_none_or(|since| listing.time >= since)
            && self.before.is_none_or(|before| listing.time < before)
            && (listing.tokens > 0 || !self.has_tokens)
            && self.after.is_none_or(|after| if self.oldest_first { place > after } else { place < after })
    }

    /// Puts listings in its order.
    pub fn sort(&self, listings: &mut [Listing]) {
        listings.sort_unstable_by_key(|listing| (listing.time, listing.number));
        if !self.oldest_first {
            listings.reverse();
        }
    }

    /// The end of a query on a table `l` of [`Listing::numbers`], from `WHERE` on. It holds only numbers.
    ///
    /// It compares hashes, so check each result with [`Search::matches`] before acting on it.
    pub fn sql(&self, status: Status, limit: usize) -> String {
        let mut sql = format!("WHERE l.status = {}", status as u8);
        let mut add =
            |condition: std::fmt::Arguments| write!(sql, " AND {condition}").expect("a string takes any text");
        let labels = LABELS.into_iter().zip(self.labels()).filter_map(|(column, text)| Some((column, hash(text?))));
        for (rank, (column, hash)) in labels.enumerate() {
            // The sum keeps a planner from the index of any but the first, and the inequality lets it use a partial one.
            match (rank, hash) {
                (0, 1..) => add(format_args!("l.{column} = {hash} AND l.{column} <> 0")),
                (0, _) => add(format_args!("l.{column} = 0")),
                _ => add(format_args!("l.{column} + 0 = {hash}")),
            }
        }
        let (beyond, direction) = if self.oldest_first { (">", "ASC") } else { ("<", "DESC") };
        if let Some(since) = self.since {
            add(format_args!("l.time >= {since}"));
        }
        if let Some(before) = self.before {
            add(format_args!("l.time < {before}"));
        }
        if let Some((time, number)) = self.after {
            add(format_args!("(l.time, l.task) {beyond} ({time}, {number})"));
        }
        if self.has_tokens {
            add(format_args!("l.tokens > 0"));
        }
        format!("{sql} ORDER BY l.time {direction}, l.task {direction} LIMIT {}", limit.min(i32::MAX as usize))
    }

    fn labels(&self) -> [Option<&str>; 5] {
        [&self.step, &self.caller, &self.skill, &self.agent, &self.context].map(Option::as_deref)
    }
}
