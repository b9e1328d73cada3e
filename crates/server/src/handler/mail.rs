//! A caller's message to a task's steps: the answer to their question, or one for their inbox. Neither begins a turn.

use std::sync::Arc;

use triwire_core::log::{Entry, Resumption};
use triwire_core::{Error, Message, Result, TaskState};

use super::Operations;
use crate::agent::RequestDetails;
use crate::agent::steps::{mail, open_question};
use crate::store::{Activity, Append, RunState, Snapshot, TaskKey, Writer};

impl Operations {
    /// The append that gives the task this message, if it is for the task's steps.
    pub(super) fn as_mail(&self, key: &TaskKey, task: &Snapshot, message: &Message) -> Result<Option<Append>> {
        let profile = self.host().profile(&key.scope.tenant);
        let append = if let Some(question) = open_question(&task.task, &task.run_state) {
            let extensions =
                RequestDetails::restored(key, task.run_state.origin.as_deref(), &profile.extensions()).extensions;
            // Another branch may have a run going while the question is shown. If not, this begins one.
            let keeps_run = task.head.activity == Activity::Running;
            let entries = [
                Some(mail::with_message(Some(&question), message, task.head.position)),
                (!keeps_run).then_some(Entry::Resumed(Resumption::Signal)),
                Some(extensions.annotate(Entry::status(TaskState::Working, None))),
            ];
            let entries: Arc<[Entry]> = entries.into_iter().flatten().collect();
            let mut append = Append::new(key.clone(), Writer::Successor(task.head), entries);
            append.keeps_run = keeps_run;
            append
        } else if !task.head.state.is_settled() && profile.takes_message(&task.task) {
            mail::append(key.clone(), task, mail::with_message(None, message, task.head.position), true)
        } else {
            return Ok(None);
        };
        if append.keeps_run && !self.storage.store.takes_mail() {
            return Err(Error::try_later("the task takes no message while it runs").with_metadata("taskId", &*key.id));
        }
        Ok(Some(append))
    }

    /// The request as the run after an answer sees it. That replays the turn, so only the headers are the answer's.
    pub(super) fn replaying(&self, key: &TaskKey, run_state: &RunState, answer: RequestDetails) -> RequestDetails {
        let extensions = &self.host().profile(&key.scope.tenant).extensions();
        let mut details = RequestDetails::restored(key, run_state.origin.as_deref(), extensions);
        // Only a resumable agent's caller is stored. The one who answers owns the task too.
        details.context.caller = details.context.caller.or(answer.context.caller);
        details.context.parameters = answer.context.parameters;
        details.context.locals = answer.context.locals;
        details
    }
}
