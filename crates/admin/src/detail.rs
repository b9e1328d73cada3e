//! All that an operator may see of one task.

use std::collections::{BTreeMap, VecDeque};

use serde::{Deserialize, Serialize};
use triwire_core::log::{Checkpoint, Entry, Resumption};
use triwire_core::{Message, Result, Timestamp};
use triwire_server::Retry;
use triwire_server::store::operator::WebhookState;
use triwire_server::store::{Activity, Selection, Snapshot, TaskKey};

use crate::steps::{self, History, StepDetail};
use crate::{Operator, RemoteTask, TaskSummary, excerpt, failed, remote, state_name};

/// Of a long timeline, the first few events and the latest are shown.
const MOST_EVENTS: usize = 500;
const FIRST_EVENTS: usize = 10;

/// One task, with what its caller never sees. Long texts are cut at 2,000 bytes.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct TaskDetail {
    /// What a search shows of it.
    pub task: TaskSummary,
    /// Why it failed, or why its step is failing.
    pub cause: Option<String>,
    /// What it waits for.
    pub waits: Vec<Awaited>,
    /// The trace of its latest turn.
    pub trace_id: Option<String>,
    /// The task that it is a retry of.
    pub retry_of: Option<String>,
    /// Its first 10 events, and the latest up to 500.
    pub timeline: Vec<Event>,
    /// How many events between those are not shown.
    pub events_left_out: usize,
    /// Its steps. An ordinary one is stored, and so shown, only once an attempt has ended.
    pub steps: Vec<StepDetail>,
    /// The tasks that it began on other agents.
    pub remote_tasks: Vec<RemoteTask>,
    /// Its webhooks.
    pub webhooks: Vec<WebhookDetail>,
    /// The JSON of each checkpoint of the agent's own.
    pub checkpoints: BTreeMap<String, String>,
}

/// Something that a task waits for.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[non_exhaustive]
pub struct Awaited {
    /// `signal`, `time`, `retry`, `operator` or `caller`.
    pub kind: String,
    /// The name of the signal or the step, or the question to the caller.
    pub name: String,
    /// When the wait ends by itself.
    pub until: Option<Timestamp>,
}

/// Something that happened to a task.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[non_exhaustive]
pub struct Event {
    /// Its own time, or else that of the latest entry before it that has one.
    pub time: Timestamp,
    /// A state's name, or `message`, `artifact`, `signal`, `operator` or `resumed`.
    pub kind: String,
    /// What was said, or what it is about.
    pub text: String,
}

/// A webhook, and how its deliveries stand.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct WebhookDetail {
    /// Its id.
    pub id: String,
    /// Its URL without the path and query, which may be a secret.
    pub origin: String,
    /// How many events it has yet to get.
    pub pending: usize,
    /// The events that were refused or given up, which a redelivery sends again.
    pub lost: Option<LostEvents>,
}

/// The latest of a webhook's losses.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[non_exhaustive]
pub struct LostEvents {
    /// When it was.
    pub time: Timestamp,
    /// Why it was.
    pub cause: String,
}

impl Operator {
    /// One task, of any caller.
    ///
    /// # Errors
    /// [`TaskNotFound`](triwire_core::ErrorKind::TaskNotFound), or if the store fails.
    pub async fn task(&self, id: &str) -> Result<TaskDetail> {
        let key = self.find(id).await?;
        let webhooks = self.webhooks(&key).await?;
        let snapshot = self.select(&key, Selection::RUN_STATE).await?;
        let Snapshot { task, head, run_state, .. } = &snapshot;

        let mut timeline = Timeline::default();
        let mut history = History::default();
        let mut pending = vec![0; webhooks.len()];
        let mut position = 0;
        while position < head.position {
            let entries = self.store().read(&key, position).await.map_err(failed)?;
            if entries.is_empty() {
                break;
            }
            for entry in entries.iter().take((head.position - position) as usize) {
                position += 1;
                timeline.add(entry);
                match entry {
                    Entry::Checkpoint(saved) => history.add(saved),
                    Entry::Created(_) | Entry::Status(_) | Entry::Artifact(_) => {
                        for (count, webhook) in pending.iter_mut().zip(&webhooks) {
                            *count += usize::from(webhook.cursor < position);
                        }
                    }
                    _ => {}
                }
            }
        }

        let traceparent = run_state.origin.as_ref().and_then(|origin| origin.trace.as_ref());
        let retry_of = task.metadata.as_ref().and_then(|metadata| metadata.get(Retry::METADATA_KEY)?.as_str());
        let own = run_state.checkpoints.iter().filter(|(key, _)| !steps::is_ours(key));
        Ok(TaskDetail {
            task: TaskSummary::of_snapshot(&key, &snapshot),
            cause: cause(&snapshot),
            waits: waits(&snapshot),
            trace_id: traceparent.and_then(|(parent, _)| parent.split('-').nth(1)).map(String::from),
            retry_of: retry_of.map(String::from),
            timeline: timeline.events.into(),
            events_left_out: timeline.left_out,
            steps: history.into_steps(),
            remote_tasks: remote::tasks(run_state),
            webhooks: webhooks.into_iter().zip(pending).map(|(state, pending)| describe(state, pending)).collect(),
            checkpoints: own.map(|(key, saved)| (key.clone(), excerpt(&saved.value.0.to_string()))).collect(),
        })
    }

    pub(crate) async fn webhooks(&self, key: &TaskKey) -> Result<Vec<WebhookState>> {
        let Some(store) = self.store().operable() else { return Ok(Vec::new()) };
        store.webhook_states(key).await.map_err(failed)
    }
}

/// The private cause if there is one, and otherwise what the caller was told.
pub(crate) fn cause(Snapshot { task, head, run_state, .. }: &Snapshot) -> Option<String> {
    use triwire_core::TaskState::{Failed, Rejected};
    if !head.state.is_terminal() {
        return steps::failing(run_state).filter(|(_, record)| record.stage != "failed")?.1.cause();
    }
    let private = run_state.checkpoints.get(Checkpoint::CAUSE).and_then(|saved| saved.value.as_str());
    let told = task.status_message().filter(|_| matches!(head.state, Failed | Rejected));
    private.map(String::from).or_else(|| told.map(text_of))
}

fn waits(Snapshot { task, head, run_state, .. }: &Snapshot) -> Vec<Awaited> {
    let awaited = |kind: &str, name: &str, until| Awaited { kind: kind.into(), name: name.into(), until };
    let mut waits = Vec::new();
    if head.state.is_paused() {
        waits.push(awaited("caller", &task.status_message().map(text_of).unwrap_or_default(), None));
    }
    if let Some(wait) = run_state.wait.as_ref().filter(|wait| head.activity == Activity::Waiting && !wait.is_of_steps())
    {
        waits.push(awaited("signal", &wait.key, Some(wait.deadline)));
    }
    for (name, record) in steps::records(run_state).filter(|_| !head.state.is_terminal()) {
        let kind = match &*record.stage {
            "listening" => "signal",
            "sleeping" => "time",
            "retrying" => "retry",
            "parked" => "operator",
            _ => continue,
        };
        waits.push(awaited(kind, name, record.until()));
    }
    waits
}

fn describe(WebhookState { webhook, loss, .. }: WebhookState, pending: usize) -> WebhookDetail {
    WebhookDetail {
        origin: url::Url::parse(&webhook.config.url).map(|url| url.origin().ascii_serialization()).unwrap_or_default(),
        id: webhook.config.id,
        pending,
        lost: loss.map(|loss| LostEvents { time: Timestamp::from_unix_millis(loss.time), cause: loss.cause }),
    }
}

/// Its text, or else its data or the names of its files.
fn text_of(message: &Message) -> String {
    let text = message.text();
    if !text.is_empty() {
        return excerpt(&text);
    }
    let parts =
        message.parts.iter().map(|part| part.as_data().map_or_else(|| part.filename.clone(), ToString::to_string));
    excerpt(&Vec::from_iter(parts).join(" "))
}

#[derive(Default)]
struct Timeline {
    events: VecDeque<Event>,
    left_out: usize,
    now: Timestamp,
    follows_message: bool,
}

impl Timeline {
    fn add(&mut self, entry: &Entry) {
        if let Some(status) = entry.new_status() {
            self.now = status.timestamp.unwrap_or(self.now);
            // A message has no time of its own, and is stored together with the status that it brings about.
            if let Some(message) = self.events.back_mut().filter(|_| self.follows_message) {
                message.time = self.now;
            }
            self.push(&state_name(status.state()), status.message.as_ref().map(text_of).unwrap_or_default());
        }
        self.follows_message =
            matches!(entry, Entry::Received(_)) || self.follows_message && entry.new_status().is_none();
        match entry {
            Entry::Created(task) => task.history.iter().for_each(|message| self.push("message", text_of(message))),
            Entry::Received(message) => self.push("message", text_of(message)),
            Entry::Artifact(change) if !change.append => {
                let artifact = &change.artifact;
                self.push(
                    "artifact",
                    excerpt(if artifact.name.is_empty() { &artifact.artifact_id } else { &artifact.name }),
                );
            }
            Entry::Checkpoint(saved) if steps::is_ours(&saved.key) => self.add_own(saved),
            Entry::Signal(value) if !value.is_null() => self.push("signal", excerpt(&value.0.to_string())),
            Entry::Resumed(Resumption::Crash) => self.push("resumed", "after its server died".into()),
            Entry::Resumed(Resumption::Handover) => self.push("resumed", "after its server stopped".into()),
            _ => {}
        }
    }

    /// A step's record, or mail, which is what reaches a task from outside.
    fn add_own(&mut self, saved: &Checkpoint) {
        self.now = saved.value["time"].as_i64().map_or(self.now, Timestamp::from_unix_millis);
        let mail = saved.key.strip_prefix(Checkpoint::MAIL).and_then(|rest| rest.split_once('/'));
        match (saved.message(), mail, saved.value.get("value")) {
            (Some(message), ..) => self.push("message", text_of(&message)),
            (_, Some(("signal", name)), Some(value)) => self.push("signal", excerpt(&format!("{name}: {value}"))),
            (_, Some(("decision", rest)), result) => {
                let step = rest.split_once('/').map_or(rest, |(_count, step)| step);
                self.push("operator", format!("{} {step}", if result.is_some() { "settled" } else { "resumed" }));
            }
            _ => {}
        }
    }

    fn push(&mut self, kind: &str, text: String) {
        if self.events.len() == MOST_EVENTS {
            self.events.remove(FIRST_EVENTS);
            self.left_out += 1;
        }
        self.events.push_back(Event { time: self.now, kind: kind.into(), text });
    }
}
