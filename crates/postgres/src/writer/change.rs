//! Appends, as the function `append` takes them. Each is decided here, for the head that its task is thought to have,
//! and is stored only if the task still has that head. So it costs one round trip, and holds no lock between two.

use serde::{Serialize, Serializer};
use tokio::sync::oneshot;
use tokio_postgres::Row;
use triwire_core::TaskState;
use triwire_core::log::Position;
use triwire_store::{Admission, Append, Appended, Head, Keyring, StoreError, StoreResult, Watchers, Writer, rows};

use crate::row;

pub(super) struct Job {
    pub(super) append: Append,
    rows: Vec<rows::Row>,
    /// The stored form of its webhook, if it has one.
    webhook: Vec<u8>,
    presumed: Option<Head>,
    reply: oneshot::Sender<StoreResult<Appended>>,
}

impl Job {
    pub(super) fn new(
        append: Append,
        packs: bool,
        keys: &Keyring,
    ) -> (Box<Self>, oneshot::Receiver<StoreResult<Appended>>) {
        let presumed = match append.writer {
            Writer::Run(seen) | Writer::Successor(seen) => Some(seen),
            Writer::Outsider(activity) => Some(Head::new(0, TaskState::Working, 0, 0, activity)),
            _ => None,
        };
        let rows = rows::Row::of(&append.entries, packs, keys);
        let webhook = append.webhook.as_ref().map(|new| keys.write_json(&new.webhook.config)).unwrap_or_default();
        let (reply, answer) = oneshot::channel();
        (Box::new(Self { append, rows, webhook, presumed, reply }), answer)
    }

    pub(super) fn answer(self, answer: StoreResult<Appended>) {
        let _caller_may_have_left = self.reply.send(answer);
    }

    /// Answers from its row of the function's result, or gives itself back to be sent again.
    pub(super) fn settle(mut self: Box<Self>, result: &Row, watchers: &Watchers) -> Option<Box<Self>> {
        let Some(answer) = self.outcome(result).transpose() else { return Some(self) };
        if let Ok(Appended::Stored(head)) = answer {
            watchers.publish(&self.append.key.id, head, self.append.entries.clone());
        }
        self.answer(answer);
        None
    }

    fn outcome(&mut self, result: &Row) -> StoreResult<Option<Appended>> {
        let most_webhooks = self.append.webhook.as_ref().map_or(0, |new| new.limit);
        Ok(Some(match (row::get(result, 1)?, row::head(result)?) {
            ("stored", Some(head)) => Appended::Stored(head),
            ("taken", Some(head)) => Appended::Refused(head),
            ("repeat", _) => Appended::Repeat(row::text(result, 2)?.into()),
            ("full", _) => return Err(StoreError::TooManyWebhooks(most_webhooks)),
            (_, head) => match self.append.admit(head)? {
                Admission::Answer(appended) => appended,
                Admission::Write(_) if head == self.presumed => {
                    return Err(StoreError::failed("a task has no context"));
                }
                Admission::Write(_) => {
                    self.presumed = head;
                    return Ok(None);
                }
            },
        }))
    }
}

/// The arguments of one call.
#[derive(Default)]
pub(super) struct Batch<'a> {
    pub(super) locks: Vec<i64>,
    pub(super) changes: String,
    pub(super) logs: Vec<&'a [u8]>,
    pub(super) artifacts: Vec<bool>,
}

impl<'a> Batch<'a> {
    pub(super) fn of(jobs: &'a [Box<Job>]) -> Self {
        let mut batch = Self::default();
        let mut changes = Vec::new();
        for job in jobs {
            let change = Change::of(job, batch.logs.len());
            batch.locks.extend([&change.message, &change.wait_key].into_iter().flatten().map(|key| row::lock(&key.0)));
            batch.logs.extend(job.rows.iter().map(|row| row.json.as_slice()));
            batch.artifacts.extend(job.rows.iter().map(|row| row.is_artifact));
            changes.push(change);
        }
        batch.locks.sort_unstable();
        batch.changes = serde_json::to_string(&changes).expect("changes have only strings as keys");
        batch
    }
}

#[derive(Serialize)]
struct Change<'a> {
    id: Bytes,
    scope_key: Bytes,
    message: Option<Bytes>,
    /// Its places among the batch's rows, from 1.
    first: usize,
    last: usize,
    /// How many entries it has up to each row, if some are packs.
    ends: Option<Vec<Position>>,
    size: usize,
    time: Option<i64>,
    is_run: bool,
    keeps_run: bool,
    wait_key: Option<Bytes>,
    deadline: Option<i64>,
    #[serde(flatten)]
    step: Option<Step>,
    #[serde(flatten)]
    creation: Option<Creation>,
    #[serde(flatten)]
    webhook: Option<NewWebhook<'a>>,
}

/// From which head to which. A change without one only asks for the head.
#[derive(Serialize)]
struct Step {
    /// An outsider follows any position, or it could never catch a run that streams.
    old_length: Option<u64>,
    old_epoch: u64,
    old_state: i32,
    old_activity: u8,
    state: i32,
    activity: u8,
}

#[derive(Serialize)]
struct Creation {
    tenant: Bytes,
    owner: Bytes,
    context: Bytes,
    context_key: Bytes,
}

#[derive(Serialize)]
struct NewWebhook<'a> {
    webhook_key: Bytes,
    webhook: Bytes,
    format: &'a str,
    most_webhooks: i64,
}

impl<'a> Change<'a> {
    fn of(Job { append, rows, webhook, presumed, .. }: &'a Job, earlier_rows: usize) -> Self {
        let scope = &append.key.scope;
        let old = presumed.unwrap_or_default();
        let text = |text: &str| Bytes(text.into());
        let new_context = append.context_id();
        let step = match append.admit(*presumed) {
            Ok(Admission::Write(new)) => Some(Step {
                old_length: if matches!(append.writer, Writer::Outsider(_)) { None } else { Some(old.position) },
                old_epoch: old.epoch,
                old_state: old.state.into(),
                old_activity: old.activity as u8,
                state: new.state.into(),
                activity: new.activity as u8,
            }),
            _ => None,
        };
        Self {
            id: text(&append.key.id),
            message: append.message.map(|key| Bytes(rows::message_digest(scope, key))),
            scope_key: Bytes(row::scope_key(scope)),
            first: earlier_rows + 1,
            last: earlier_rows + rows.len(),
            ends: (rows.len() < append.entries.len()).then(|| ends(rows)),
            size: append.size,
            time: append.status_time(),
            is_run: matches!(append.writer, Writer::Run(_)),
            keeps_run: append.keeps_run,
            wait_key: append.wait().map(|wait| Bytes(row::digest([&wait.key]))),
            deadline: append.wait().map(|wait| wait.deadline.unix_millis()),
            creation: step.as_ref().and(new_context).map(|context| Creation {
                tenant: text(&scope.tenant),
                owner: text(&scope.owner),
                context: text(context),
                context_key: Bytes(row::context_key(scope, context)),
            }),
            step,
            webhook: append.webhook.as_ref().map(|new| NewWebhook {
                webhook_key: Bytes(row::digest([&new.webhook.config.id])),
                webhook: Bytes(webhook.clone()),
                format: &new.webhook.format,
                most_webhooks: row::bigint(new.limit),
            }),
        }
    }
}

/// How many entries there are up to each of these rows.
pub(crate) fn ends(rows: &[rows::Row]) -> Vec<Position> {
    let mut end = 0;
    let end_of = |row: &rows::Row| {
        end += row.entries;
        end
    };
    rows.iter().map(end_of).collect()
}

/// Written as PostgreSQL reads a `bytea`.
struct Bytes(Vec<u8>);

impl Serialize for Bytes {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&format!("\\x{}", hex::encode(&self.0)))
    }
}
