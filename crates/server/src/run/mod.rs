//! One run of an agent: from a stored message to the status that settles its task.

mod outbox;
mod writer;

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join;
use outbox::Outbox;
use tokio_util::sync::CancellationToken;
use triwire_core::log::Entry;
use triwire_core::{Message, Role, Task, TaskState, new_id};

use crate::agent::Circumstances;
use crate::handler::Shared;
use crate::store::{Head, TaskKey, Watch};
use crate::{AgentError, Next, Outcome, Turn, validate};

/// How long a run that outlasts its server's grace period has to clean up.
pub(crate) const LAST_MOMENT: Duration = Duration::from_millis(500);

pub(crate) struct Run {
    pub(crate) shared: Arc<Shared>,
    pub(crate) key: TaskKey,
    pub(crate) task: Arc<Task>,
    pub(crate) circumstances: Circumstances,
    pub(crate) outbox: Outbox,
    pub(crate) cancel: CancellationToken,
}

impl Run {
    /// Runs the agent on a task whose history ends with the message to act on, and whose log stands at `head`.
    pub(crate) fn start(
        shared: Arc<Shared>,
        key: TaskKey,
        task: Arc<Task>,
        circumstances: Circumstances,
        head: Head,
        watch: Watch,
    ) -> impl Future<Output = ()> {
        let outbox = Outbox::new(&task, head.size, shared.limits.task_bytes);
        let run = Arc::new(Self { shared, key, task, circumstances, outbox, cancel: CancellationToken::new() });
        // The agent is polled first, so all that it emits without waiting shares one append.
        async move {
            join(run.work(), writer::write(&run, head, watch)).await;
        }
    }

    pub(crate) fn message(&self) -> &Message {
        self.task.history.last().expect("a run begins with a message")
    }

    pub(crate) async fn emit(&self, entry: Entry) -> Result<(), AgentError> {
        self.outbox.push(self.prepared(entry)?).await
    }

    async fn work(self: &Arc<Self>) {
        let mut agent = Next(0).start(self, Turn(self.clone()));
        let grace = tokio::select! {
            biased;
            result = &mut agent => return self.finish(result),
            () = self.cancel.cancelled() => self.shared.cancel_grace,
            () = self.shared.overdue.cancelled() => {
                self.finish(Ok(Outcome::failed("The server shut down before the task was done.")));
                self.cancel.cancel();
                LAST_MOMENT
            }
        };
        let _ignored = Box::pin(tokio::time::timeout(grace, agent)).await;
    }

    fn finish(&self, result: Result<Outcome, AgentError>) {
        if self.cancel.is_cancelled() {
            return;
        }
        let failure = |error: AgentError| self.failure(&error.report(&self.key.id));
        let entries = result.and_then(|Outcome { state, message, result }| {
            let result = result.map(|artifact| self.prepared(Entry::artifact(artifact, false, true))).transpose()?;
            Ok((result, self.prepared(Entry::status(state, message))?))
        });
        let (result, status) = entries.unwrap_or_else(|error| (None, failure(error)));
        self.outbox.finish(result.into_iter().chain([status]), failure);
    }

    fn failure(&self, reason: &str) -> Entry {
        let failed = Entry::status(TaskState::Failed, Some(self.task.answer(Message::agent(reason))));
        self.circumstances.extensions.mark(failed)
    }

    /// Fills in what the agent need not, and refuses what could not be read back.
    fn prepared(&self, mut entry: Entry) -> Result<Entry, AgentError> {
        match &mut entry {
            Entry::Status(change) => {
                if let Some(message) = &mut change.status.message {
                    sign(message, &self.task.id, &self.task.context_id);
                }
            }
            Entry::Artifact(change) if change.artifact.artifact_id.is_empty() => change.artifact.artifact_id = new_id(),
            _ => {}
        }
        let entry = self.circumstances.extensions.mark(entry);
        validate::entry(&entry, &self.shared.limits)?;
        Ok(entry)
    }
}

/// Makes a message the agent's own, in this task and context.
pub(crate) fn sign(message: &mut Message, task_id: &str, context_id: &str) {
    if message.message_id.is_empty() {
        message.message_id = new_id();
    }
    message.set_role(Role::Agent);
    task_id.clone_into(&mut message.task_id);
    context_id.clone_into(&mut message.context_id);
}
