//! The operations on one task: get, cancel and subscribe.

use std::sync::Arc;

use tracing::Instrument;
use triwire_core::log::Entry;
use triwire_core::{
    CallContext, CancelTaskRequest, Error, ErrorKind, EventStream, GetTaskRequest, Result, ServiceParameters,
    SubscribeToTaskRequest, Task, TaskState, new_id,
};

use super::access::active_extensions;
use super::{Operations, background};
use crate::agent::RequestDetails;
use crate::errors::ForCaller;
use crate::store::{Activity, Append, Appended, Detail, Scope, Selection, Snapshot, TaskKey, Writer};
use crate::validate;

impl Operations {
    pub(super) async fn get(&self, scope: Scope, request: GetTaskRequest) -> Result<Task> {
        let key = self.key(scope, "id", &request.id)?;
        let history_length = validate::history_length("historyLength", request.history_length)?;
        let mut task = self.storage.load(&key, Selection::task(Detail::Whole, history_length)).await?.task;
        task.limit_history(history_length);
        Ok(task)
    }

    /// Stores the cancellation at once. The run learns of it from the store, as it would on another server.
    pub(super) async fn cancel(
        self: &Arc<Self>,
        scope: Scope,
        context: CallContext,
        request: CancelTaskRequest,
    ) -> Result<Task> {
        let key = self.key(scope, "id", &request.id)?;
        validate::metadata("metadata", request.metadata.as_ref(), &self.limits)?;
        let extensions = active_extensions(self.host().profile(&key.scope.tenant), &context);
        let CancelTaskRequest { tenant, metadata, .. } = request;
        let details = RequestDetails { tenant, configuration: None, metadata, context, extensions };
        // In a tokio task of its own, so that a caller who leaves cannot leave a cancel without its clean-up.
        let canceled = self.runner.tracker.spawn(self.clone().store_cancel(key, details).in_current_span()).await;
        canceled.map_err(|_| Error::new(ErrorKind::Internal, "the cancel could not be stored"))?
    }

    pub(super) async fn store_cancel(self: Arc<Self>, key: TaskKey, details: RequestDetails) -> Result<Task> {
        loop {
            let Snapshot { task: before, head: seen, .. } = self.storage.load(&key, Selection::STATUS).await?;
            let progress = if before.state() == TaskState::Working { before.status_message() } else { None };
            let progress = progress.map(|said| said.clone().with_message_id(new_id()));
            let canceled = details.extensions.annotate(Entry::status(TaskState::Canceled, progress));
            let append =
                self.storage.owing_clean_up(Append::new(key.clone(), Writer::Outsider(seen.activity), [canceled]));
            match self.storage.store.append(append).await.map_err(|error| error.for_caller(&key.id))? {
                // A run began or ended meanwhile.
                Appended::Refused(head) if !head.state.is_terminal() => {}
                Appended::Refused(head) if head.state != TaskState::Canceled => {
                    let message = format!("the task is already {}", head.state);
                    return Err(Error::new(ErrorKind::TaskNotCancelable, message).with_metadata("taskId", &*key.id));
                }
                appended => {
                    let after = self.storage.load(&key, Detail::Whole).await;
                    match appended {
                        Appended::Stored(head) if seen.activity == Activity::Running => {
                            background::expect_clean_up(&self, key, head)
                        }
                        Appended::Stored(head) => {
                            background::spawn_clean_up(&self, key, head, after.clone().ok(), details)
                        }
                        _ => {}
                    }
                    return Ok(after?.task);
                }
            }
        }
    }

    pub(super) async fn subscribe(
        self: &Arc<Self>,
        scope: Scope,
        context: CallContext,
        request: SubscribeToTaskRequest,
    ) -> Result<EventStream> {
        let permit = self.stream_permit(&scope)?;
        let key = self.key(scope, "id", &request.id)?;
        if let Some(last) = context.parameters.get(ServiceParameters::LAST_EVENT_ID).filter(|last| !last.is_empty()) {
            let after =
                last.parse().map_err(|_| Error::invalid("Last-Event-ID", "is not an id that this agent gave"))?;
            return self.replay(key, after, permit).await;
        }
        let cursor = self.attach(key).await?;
        if cursor.task.state().is_terminal() {
            let message = format!("the task is {}, so it has no more events; get it instead", cursor.task.state());
            return Err(Error::new(ErrorKind::UnsupportedOperation, message).with_metadata("taskId", request.id));
        }
        Ok(self.stream(cursor, usize::MAX, TaskState::is_terminal, permit))
    }
}
