//! Waiting for the caller: the answer to a question, or the next message in the inbox.

use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use triwire_core::log::{Checkpoint, Entry};
use triwire_core::{Message, Task, new_id};
use triwire_schema::{Form, JsonSchema, Schema};

use super::journal::with_prefix;
use super::record::misuse;
use super::slot::{Busy, Slot};
use super::waiters::Question;
use super::{Record, Stage, clock};
use crate::store::RunState;
use crate::{AgentError, Outcome, Turn};

/// The key of the checkpoint that says which step asked the latest question, and by which message.
const ASKED: &str = "triwire/asked";
/// Begins the names of the steps that read the inbox.
const READING: &str = "triwire/inbox/";

#[derive(Default)]
pub(super) struct Inbox {
    pub(super) messages: Vec<Arc<Checkpoint>>,
    /// How many of them the task has read, in any run.
    read: usize,
    /// How often this run has looked.
    looks: usize,
}

impl Inbox {
    pub(super) fn new(run_state: &RunState) -> Self {
        let prefix = Record::key(READING);
        let looks = with_prefix(&run_state.checkpoints, &prefix);
        let read = looks.filter(|(_, saved)| saved.value["result"].is_number()).count();
        Self { messages: run_state.inbox.clone(), read, looks: 0 }
    }
}

impl Turn {
    /// Pauses the task with a question, and gives the caller's answer. The question has a [`Form`] with `T`'s schema,
    /// unless any text will do. An answer that does not fit gets the question again, with what was wrong. The name is a
    /// [step](Turn::step)'s.
    ///
    /// Other branches go on meanwhile. The answer begins no new turn, so [`Turn::message`] stays what
    /// it was. Of several questions at once, the caller gets one after the other.
    ///
    /// ```
    /// use triwire_server::{AgentError, Turn};
    ///
    /// async fn book(turn: Turn) -> Result<String, AgentError> {
    ///     let nights: u32 = turn.ask("nights", "For how many nights?").await?;
    ///     Ok(format!("{nights} nights in {}", turn.text()))
    /// }
    /// ```
    ///
    /// # Errors
    /// If the name is taken, or the task is canceled.
    pub async fn ask<T>(&self, name: &str, question: impl Into<Message>) -> Result<T, AgentError>
    where
        T: DeserializeOwned + JsonSchema,
    {
        self.ask_form(name, question, Form::new(Schema::of::<T>())).await
    }

    /// [`Turn::ask`], for an answer that must come [from a person](Form::for_person), such as an approval.
    pub async fn ask_person<T>(&self, name: &str, question: impl Into<Message>) -> Result<T, AgentError>
    where
        T: DeserializeOwned + JsonSchema,
    {
        self.ask_form(name, question, Form::new(Schema::of::<T>()).for_person()).await
    }

    /// [`Turn::ask`], with a form of your own. It gets an id from the name.
    ///
    /// # Errors
    /// Also if the form's schema cannot be used.
    pub async fn ask_form<T: DeserializeOwned>(
        &self,
        name: &str,
        question: impl Into<Message>,
        form: Form,
    ) -> Result<T, AgentError> {
        form.schema().check_usable().map_err(|error| misuse(name, format!("cannot ask, since {error}")))?;
        let form = form.with_id(self.idempotency_key(name));
        let is_plain = form.schema().is_any_text() && !form.needs_person();
        let mut question = if is_plain { question.into() } else { form.ask(question) };
        let rounds = self.group(name)?;
        let mut round = 0;
        loop {
            round += 1;
            let answer = self.ask_message(&format!("{name}/{round}"), question.clone()).await?;
            // Files beside a plain answer do no harm.
            let answer = if is_plain && !answer.text().is_empty() { Message::user(answer.text()) } else { answer };
            question = match form.read(&answer) {
                Ok(value) => {
                    rounds.finish();
                    return Ok(value);
                }
                Err(misfit) => misfit.ask_again(&question),
            };
        }
    }

    /// [`Turn::ask`], for any answer as it came.
    pub async fn ask_message(&self, name: &str, question: impl Into<Message>) -> Result<Message, AgentError> {
        self.pause(name, Outcome::input_required(question)).await
    }

    /// [`Turn::ask_message`], but the task pauses as one that needs access. The run that the answer begins has that
    /// request's [`parameters`](Turn::parameters).
    pub async fn ask_for_auth(&self, name: &str, explanation: impl Into<Message>) -> Result<Message, AgentError> {
        self.pause(name, Outcome::auth_required(explanation)).await
    }

    async fn pause(&self, name: &str, pause: Outcome) -> Result<Message, AgentError> {
        let key = format!("{}{name}", Checkpoint::ANSWER);
        let mut slot = Slot::open(&self.0, name).await?;
        if !slot.is_finished() {
            slot.wait(clock::NEVER, Some(Question { name: name.into(), pause }), |journal| {
                journal.checkpoints.get(&key)
            })
            .await?;
            slot.finish(Ok(Value::Null)).await?;
        }
        slot.outcome::<()>()?;
        let answer = self.0.journal().checkpoints.get(&key).and_then(|saved| saved.message());
        answer.ok_or_else(|| misuse(name, "was not a question when it finished"))
    }

    /// Waits, as [`Turn::sleep`] does, for the next message that the caller has sent to the working task. Only an agent
    /// that [takes messages](crate::Agent::takes_messages) gets any.
    ///
    /// # Errors
    /// If another branch is waiting for the same, or the task is canceled.
    pub async fn next_message(&self) -> Result<Message, AgentError> {
        loop {
            if let Some(message) = self.read_inbox(clock::NEVER).await? {
                return Ok(message);
            }
        }
    }

    /// The same if one has come, without waiting for more than a commit. Later runs find what this one found.
    pub async fn try_next_message(&self) -> Result<Option<Message>, AgentError> {
        self.read_inbox(0).await
    }

    async fn read_inbox(&self, deadline: i64) -> Result<Option<Message>, AgentError> {
        let name = format!("{READING}{}/{}", super::reports::scope(&self.0.run_state), self.0.journal().inbox.looks);
        let mut slot = Slot::open(&self.0, &name).await?;
        if !slot.is_finished() {
            if deadline != clock::NEVER {
                slot.catch_up().await?;
            }
            let unread = slot.wait(deadline, None, |journal| journal.inbox.messages.get(journal.inbox.read)).await?;
            let index = unread.map(|_| {
                let inbox = &mut self.0.journal().inbox;
                inbox.read += 1;
                inbox.read - 1
            });
            slot.finish(Ok(index.into())).await?;
        }
        let index: Option<usize> = slot.outcome()?;
        let inbox = &mut self.0.journal().inbox;
        inbox.looks += 1;
        Ok(index.and_then(|index| inbox.messages.get(index)?.message()))
    }
}

impl Slot<'_> {
    /// Returns once the run has all mail that was stored before. No write of its own is stored until then.
    async fn catch_up(&mut self) -> Result<(), AgentError> {
        let _busy = Busy::new(self.context, false).await?;
        self.save(Stage::New).await?;
        self.context.unless_over(self.context.outbox.stored().await).await
    }
}

impl Question {
    /// The outcome that shows it, and the entry by which its answer will find it.
    pub(super) fn show(mut self) -> (Outcome, Entry) {
        let id = new_id();
        self.pause.message.get_or_insert_default().message_id.clone_from(&id);
        let asked = Checkpoint::new(ASKED, json!({ "name": self.name, "messageId": id }));
        (self.pause, Entry::Checkpoint(Arc::new(asked)))
    }
}

/// The name of the step whose question the task is paused with.
pub(crate) fn open_question(task: &Task, run_state: &RunState) -> Option<String> {
    let asked = &run_state.checkpoints.get(ASKED)?.value;
    let shown = task.status_message().filter(|_| task.state().is_paused())?;
    (asked["messageId"] == *shown.message_id).then(|| asked["name"].as_str().map(str::to_owned))?
}
