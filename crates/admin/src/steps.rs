//! A task's steps, read from the records that they store as checkpoints.

use std::collections::HashMap;
use std::ops::Bound;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use triwire_core::Timestamp;
use triwire_core::log::Checkpoint;
use triwire_server::store::RunState;

use crate::excerpt;

/// Of a step that is tried again and again, only the latest attempts are shown.
const MOST_ATTEMPTS: usize = 50;

/// One step or wait of a task.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct StepDetail {
    /// Its name.
    pub name: String,
    /// `done`, `failed`, `retrying`, `parked`, `started`, `sleeping`, `listening`, `dropped`, `deferred` or `dismissed`; or
    /// `new`, once an operator has resumed it.
    pub stage: String,
    /// It began, and nobody knows whether it had its effect.
    pub is_in_doubt: bool,
    /// Its latest 50 attempts, or its wait.
    pub attempts: Vec<Attempt>,
    /// The start of its result's JSON.
    pub result: Option<String>,
}

/// One attempt of a step, or the time that a wait took.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Attempt {
    /// When it began.
    pub began: Timestamp,
    /// When it ended, if it has.
    pub ended: Option<Timestamp>,
    /// Why it failed, if it did.
    pub cause: Option<String>,
}

/// The fields of a stored record that an operator needs.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub(crate) struct Record {
    pub(crate) stage: String,
    failure: Option<Failure>,
    began: i64,
    time: i64,
    until: Option<i64>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
struct Failure {
    kind: String,
    cause: String,
}

impl Record {
    fn read(json: &Value) -> Self {
        Self::deserialize(json).unwrap_or_default()
    }

    pub(crate) fn is_parked(&self) -> bool {
        self.stage == "parked"
    }

    pub(crate) fn is_in_doubt(&self) -> bool {
        self.failure.as_ref().is_some_and(|failure| failure.kind == "inDoubt")
    }

    /// A wait without a deadline stores the last possible one.
    pub(crate) fn until(&self) -> Option<Timestamp> {
        self.until.filter(|until| *until < i64::MAX).map(Timestamp::from_unix_millis)
    }

    pub(crate) fn cause(&self) -> Option<String> {
        self.failure.as_ref().map(|failure| match &*failure.kind {
            "timeout" => "it ran out of time".into(),
            "inDoubt" => "it is in doubt: it began, and its result is not known".into(),
            _ => failure.cause.clone(),
        })
    }
}

/// The checkpoints whose keys begin so, each with the rest of its key.
pub(crate) fn with_prefix<'a>(run_state: &'a RunState, prefix: &'a str) -> impl Iterator<Item = (&'a str, &'a Value)> {
    let from_there = run_state.checkpoints.range::<str, _>((Bound::Included(prefix), Bound::Unbounded));
    from_there.map_while(move |(key, saved)| Some((key.strip_prefix(prefix)?, &saved.value.0)))
}

/// The agent's steps, by name.
pub(crate) fn records(run_state: &RunState) -> impl Iterator<Item = (&str, Record)> {
    let of_agent = with_prefix(run_state, Checkpoint::STEP).filter(|(name, _)| !is_ours(name));
    of_agent.map(|(name, json)| (name, Record::read(json)))
}

pub(crate) fn is_ours(name: &str) -> bool {
    name.starts_with("triwire/")
}

/// The step that most needs an operator: one that is parked, or else is being retried, or else failed last.
pub(crate) fn failing(run_state: &RunState) -> Option<(&str, Record)> {
    let urgency = |record: &Record| ["failed", "retrying", "parked"].iter().position(|stage| *stage == record.stage);
    let failing = records(run_state).filter(|(_, record)| urgency(record).is_some());
    failing.max_by_key(|(_, record)| (urgency(record), record.time))
}

/// Gathers steps from a log, which has each record as often as it was written.
#[derive(Default)]
pub(crate) struct History {
    steps: Vec<StepDetail>,
    places: HashMap<String, usize>,
}

impl History {
    pub(crate) fn add(&mut self, saved: &Checkpoint) {
        let Some(name) = saved.key.strip_prefix(Checkpoint::STEP).filter(|name| !is_ours(name)) else { return };
        let place = *self.places.entry(name.into()).or_insert_with(|| {
            self.steps.push(StepDetail { name: name.into(), ..StepDetail::default() });
            self.steps.len() - 1
        });
        let step = &mut self.steps[place];
        let record = Record::read(&saved.value.0);
        step.add_attempt(&record);
        step.is_in_doubt = record.is_in_doubt();
        step.result = saved.value.get("result").map(|result| excerpt(&result.to_string()));
        step.stage = record.stage;
    }

    /// In the order in which they began.
    pub(crate) fn into_steps(mut self) -> Vec<StepDetail> {
        self.steps.sort_by_key(|step| step.attempts.first().map_or(i64::MAX, |first| first.began.unix_millis()));
        self.steps
    }
}

impl StepDetail {
    fn add_attempt(&mut self, record: &Record) {
        let began = Timestamp::from_unix_millis(record.began);
        // An attempt that stored its start is stored again at its end. An operator's decision is no attempt.
        self.attempts.pop_if(|last| last.began == began && last.ended.is_none());
        if record.began == 0 || record.stage == "new" || self.stage == "parked" {
            return;
        }
        if self.attempts.len() == MOST_ATTEMPTS {
            self.attempts.remove(0);
        }
        let has_ended = !matches!(&*record.stage, "started" | "sleeping" | "listening");
        let ended = has_ended.then(|| Timestamp::from_unix_millis(record.time));
        self.attempts.push(Attempt { began, ended, cause: record.cause().filter(|_| has_ended) });
    }
}
