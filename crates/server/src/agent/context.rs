//! What a [`Turn`](super::Turn) and the run behind it share.

use std::sync::Arc;

use tokio_util::sync::CancellationToken;
use triwire_core::log::Entry;
use triwire_core::{Message, Role, Task, TaskState, new_id};

use super::allowance::Allowance;
use super::outbox::Outbox;
use super::{AgentError, Host, Profile, RequestDetails};
use crate::store::{RunState, TaskKey};
use crate::validate;

/// The task as one run found it, and the outbox that takes what the agent emits.
pub(crate) struct RunContext {
    pub(crate) host: Arc<Host>,
    pub(crate) key: TaskKey,
    pub(crate) task: Arc<Task>,
    pub(crate) run_state: RunState,
    pub(crate) details: RequestDetails,
    pub(crate) outbox: Outbox,
    pub(crate) cancel: CancellationToken,
    #[cfg(feature = "steps")]
    pub(crate) steps: super::steps::Steps,
}

impl RunContext {
    pub(crate) fn new(
        host: Arc<Host>,
        key: TaskKey,
        task: Arc<Task>,
        run_state: RunState,
        details: RequestDetails,
    ) -> Self {
        let outbox = Outbox::new(Allowance::new(&task, &run_state, host.limits.task_bytes));
        Self {
            #[cfg(feature = "steps")]
            steps: super::steps::Steps::new(&task, &run_state),
            host,
            key,
            task,
            run_state,
            details,
            outbox,
            cancel: CancellationToken::new(),
        }
    }

    pub(crate) fn profile(&self) -> &Profile {
        self.host.profile(&self.key.scope.tenant)
    }

    pub(crate) fn message(&self) -> &Message {
        &self.task.history[self.run_state.message_index]
    }

    pub(crate) async fn emit(&self, mut entry: Entry) -> Result<(), AgentError> {
        #[cfg(feature = "files")]
        if self.host.storage.files.is_some() {
            Box::pin(self.attach_files(&mut entry)).await?;
        }
        #[cfg(feature = "steps")]
        if self.steps.are_used() {
            return Box::pin(self.emit_unless_repeated(entry)).await;
        }
        self.prepare(&mut entry)?;
        self.outbox.push(entry).await
    }

    pub(crate) async fn leave_queue(&self) -> Result<(), AgentError> {
        if !self.run_state.queued {
            return Ok(());
        }
        if self.is_queued() {
            // A shutdown empties the queue by stopping the runs ahead. This turn must stay queued, to be handed over.
            if self.host.overdue.is_cancelled() {
                self.cancel.cancelled().await;
            }
            self.outbox.push(RunState::queued_entry(false)).await?;
        }
        self.outbox.stored().await
    }

    pub(crate) fn is_queued(&self) -> bool {
        self.run_state.queued && self.outbox.checkpoint(RunState::QUEUED_KEY).is_none()
    }

    /// The entry that fails the task for this reason.
    pub(crate) fn failure(&self, reason: &str) -> Entry {
        let failed = Entry::status(TaskState::Failed, Some(self.task.answer(Message::agent(reason))));
        self.details.extensions.annotate(failed)
    }

    /// Fills in what the agent need not, and refuses what could not be read back.
    pub(crate) fn prepare(&self, entry: &mut Entry) -> Result<(), AgentError> {
        match entry {
            Entry::Status(change) => {
                if let Some(message) = &mut change.status.message {
                    fill_in_agent_message(message, &self.task.id, &self.task.context_id);
                }
            }
            Entry::Artifact(change) if change.artifact.artifact_id.is_empty() => change.artifact.artifact_id = new_id(),
            _ => {}
        }
        if let Some(metadata) = entry.metadata_mut() {
            self.details.extensions.add_metadata(metadata);
        }
        Ok(validate::entry(entry, &self.host.limits)?)
    }
}

/// Gives a message the agent's role, this task and context, and an id if it has none.
pub(crate) fn fill_in_agent_message(message: &mut Message, task_id: &str, context_id: &str) {
    if message.message_id.is_empty() {
        message.message_id = new_id();
    }
    message.set_role(Role::Agent);
    task_id.clone_into(&mut message.task_id);
    context_id.clone_into(&mut message.context_id);
}
