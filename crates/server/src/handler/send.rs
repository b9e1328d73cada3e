//! Sending a message: blocking, returning at once, or streaming.

use std::sync::Arc;

use futures_util::{FutureExt, stream};
use http::HeaderValue;
use tokio::sync::oneshot;
use triwire_core::log::Entry;
use triwire_core::{
    CallContext, Error, ErrorKind, Event, EventStream, Message, Result, SendMessageRequest, SendMessageResponse,
    ServiceParameters, StreamResponse, Task, TaskState, Timestamp, new_id,
};

use super::Operations;
use super::access::active_extensions;
use super::cursor::Cursor;
use crate::agent::{Extensions, RequestDetails, fill_in_agent_message};
use crate::errors::ForCaller;
use crate::push::Format;
use crate::run::Start;
use crate::store::{
    Activity, Append, Appended, Detail, Head, MessageKey, NewWebhook, RunState, Scope, Snapshot, Tail, TaskKey,
    Webhook, Writer,
};
use crate::{Incoming, validate};

/// What a message led to.
enum Begun {
    Reply(Box<Message>),
    Task(Cursor),
}

/// What is stored with a message that has passed every check.
struct Accepted {
    scope: Scope,
    key: Option<MessageKey>,
    webhook: Option<Box<Webhook>>,
    origin: Option<Entry>,
    /// The turn begins in its agent's queue.
    queued: bool,
    extensions: Extensions,
}

impl Accepted {
    /// The entries that begin a turn.
    fn entries(&self, message: Entry) -> Arc<[Entry]> {
        let entries = [message, self.extensions.annotate(Entry::status(TaskState::Working, None))];
        if self.origin.is_none() && !self.queued {
            return Arc::new(entries);
        }
        entries
            .into_iter()
            .chain(self.origin.clone())
            .chain(self.queued.then(|| RunState::queued_entry(true)))
            .collect()
    }
}

/// A cursor for the caller, and what to run from unless the message is a repeat.
type Stored = (Cursor, Option<(Head, RunState)>);

impl Operations {
    /// The request is checked before the future is made, which then holds only a box and is cheap to move.
    pub(super) fn send(
        self: &Arc<Self>,
        scope: Scope,
        context: CallContext,
        request: SendMessageRequest,
    ) -> Result<impl Future<Output = Result<SendMessageResponse>>> {
        let at_once = request.configuration.as_ref().is_some_and(|configuration| configuration.return_immediately);
        let history_length = history_length(&request)?;
        let incoming = self.check(context, request)?;
        Ok(async move {
            let mut task = match self.begin(scope, incoming, !at_once).await? {
                Begun::Reply(message) => return Ok(SendMessageResponse::new().with_message(*message)),
                Begun::Task(cursor) if at_once => Arc::unwrap_or_clone(cursor.task),
                Begun::Task(cursor) => self.settled(cursor).await?,
            };
            task.limit_history(history_length);
            Ok(SendMessageResponse::new().with_task(task))
        })
    }

    pub(super) async fn send_streaming(
        self: &Arc<Self>,
        scope: Scope,
        context: CallContext,
        request: SendMessageRequest,
    ) -> Result<EventStream> {
        let permit = self.stream_permit(&scope)?;
        let history_length = history_length(&request)?;
        Ok(match self.begin(scope, self.check(context, request)?, false).await? {
            Begun::Reply(message) => {
                EventStream::new(stream::iter([Ok(Event::new(StreamResponse::new().with_message(*message), None))]))
            }
            Begun::Task(cursor) => self.stream(cursor, history_length, TaskState::is_settled, permit),
        })
    }

    fn check(&self, context: CallContext, request: SendMessageRequest) -> Result<Box<Incoming>> {
        let SendMessageRequest { tenant, message, mut configuration, metadata, .. } = request;
        let mut message = message.ok_or_else(|| Error::required("message"))?;
        // A parsed `Vec` has spare capacity, which the store would keep.
        message.parts.shrink_to_fit();
        validate::message(&message, &self.limits)?;
        validate::metadata("metadata", metadata.as_ref(), &self.limits)?;
        if let Some(modes) = &self.host().profile(&tenant).input_modes {
            modes.check(&message)?;
        }
        if let Some(webhook) = configuration.as_mut().and_then(|each| each.task_push_notification_config.as_mut()) {
            self.check_webhook(&tenant, "configuration.taskPushNotificationConfig.", webhook)?;
        }
        let configuration = configuration.map(Box::new);
        let extensions = active_extensions(self.host().profile(&tenant), &context);
        let details = RequestDetails { tenant, configuration, metadata, context, extensions };
        Ok(Box::new(Incoming { message, details }))
    }

    /// `blocks` says that the caller will wait for the turn's end in any case.
    async fn begin(self: &Arc<Self>, scope: Scope, mut incoming: Box<Incoming>, blocks: bool) -> Result<Begun> {
        // Taken before the check, so that a shutdown that has begun by then waits for this run.
        let tracked = self.runner.tracker.token();
        if self.runner.tracker.is_closed() {
            return Err(Error::try_later("the server is shutting down"));
        }
        let permit = self.quotas.runs.take(&scope)?;
        if incoming.message.task_id.is_empty()
            && let Some(reply) = self.reply(&incoming).await?
        {
            return Ok(Begun::Reply(reply));
        }

        if !blocks {
            copy_headers(&mut incoming.details.context.parameters);
        }

        let (tell, told) = oneshot::channel();
        let operations = self.clone();
        let mut running = Box::pin(async move {
            let _held = (tracked, permit);
            if let Some(run) = Box::pin(operations.accept(scope, incoming, tell)).await {
                run.await;
            }
        });
        // Once the run has to wait, it gets a tokio task of its own, so a caller that leaves cannot strand it.
        if !blocks || running.as_mut().now_or_never().is_none() {
            tokio::spawn(running);
        }
        let cursor = told.await.map_err(|_| Error::new(ErrorKind::Internal, "the message could not be stored"))?;
        cursor.map(Begun::Task)
    }

    async fn reply(&self, incoming: &Incoming) -> Result<Option<Box<Message>>> {
        let reply = self.host().profile(incoming.tenant()).agent.reply(incoming).await;
        let Some(mut reply) = reply.map_err(|error| error.for_caller(""))? else { return Ok(None) };
        let context_id = &incoming.message.context_id;
        fill_in_agent_message(&mut reply, "", &if context_id.is_empty() { new_id() } else { context_id.clone() });
        incoming.details.extensions.add_metadata(&mut reply.metadata);
        let invalid =
            |error| Error::new(ErrorKind::InvalidAgentResponse, format!("the agent's reply is invalid: {error}"));
        validate::message(&reply, &self.limits).map_err(invalid)?;
        Ok(Some(reply))
    }

    /// Stores the message, tells the caller where it went, and gives the run that should follow.
    async fn accept(
        &self,
        scope: Scope,
        mut incoming: Box<Incoming>,
        tell: oneshot::Sender<Result<Cursor>>,
    ) -> Option<impl Future<Output = ()>> {
        let Incoming { message, details } = &mut *incoming;
        let webhook = details.configuration.as_mut().and_then(|each| each.task_push_notification_config.take());
        let key = self.detect_repeats.then(|| MessageKey::of(message));
        let webhook = webhook.map(|config| Box::new(Webhook::new(config, Format::of(&details.context).0)));
        let profile = self.host().profile(&scope.tenant);
        let queued = profile.agent.queues_turns() && self.storage.store.is_durable();
        let origin = if profile.resumable || queued || self.host().is_operated { details.origin() } else { None };
        let accepted = Accepted { scope, key, webhook, origin, queued, extensions: details.extensions.clone() };
        let stored = if message.task_id.is_empty() {
            self.create(std::mem::take(message), accepted).await
        } else {
            Box::pin(self.answer(&incoming, accepted)).await
        };
        let details = incoming.details;
        let (told, run) = match stored {
            Ok((cursor, Some((head, run_state)))) => {
                let key = cursor.key.clone();
                let task = cursor.task.clone();
                let watch = cursor.watch.clone();
                #[cfg(feature = "steps")]
                let details =
                    if run_state.resumed.is_some() { self.replaying(&key, &run_state, details) } else { details };
                (Ok(cursor), Some(self.runner.run(Start { key, task, run_state, details, head, watch })))
            }
            stored => (stored.map(|(cursor, _)| cursor), None),
        };
        let _caller_may_have_left = tell.send(told);
        run
    }

    async fn create(&self, mut message: Message, accepted: Accepted) -> Result<Stored> {
        message.task_id = new_id();
        if message.context_id.is_empty() {
            message.context_id = new_id();
        }
        let key = TaskKey::new(accepted.scope.clone(), &message.task_id);
        #[cfg(feature = "files")]
        if self.storage.files.is_some() {
            Box::pin(self.attach_files(&key, &mut message)).await?;
        }
        let task = submitted(message, &accepted.extensions);

        let watch = self.storage.store.watch(&key);
        let entries = accepted.entries(Entry::Created(task.clone()));
        match self.store_message(Append::new(key.clone(), Writer::Creator, entries.clone()), &accepted, 0).await? {
            Appended::Stored(head) => {
                let known = Tail::new(head.position, entries);
                let mut run_state = RunState::default();
                run_state.queued = accepted.queued;
                Ok((Cursor { key, watch, task, position: 1, known }, Some((head, run_state))))
            }
            Appended::Repeat(id) => Ok((Box::pin(self.attach(TaskKey::new(key.scope, &id))).await?, None)),
            _ => Err(Error::new(ErrorKind::Internal, "the task could not be created")),
        }
    }

    async fn answer(&self, incoming: &Incoming, accepted: Accepted) -> Result<Stored> {
        let key = TaskKey::new(accepted.scope.clone(), &incoming.message.task_id);
        let watch = self.storage.store.watch(&key);
        loop {
            let snapshot = self.storage.load(&key, Detail::Whole).await?;
            let context_id = &incoming.message.context_id;
            if !context_id.is_empty() && *context_id != snapshot.task.context_id {
                return Err(Error::invalid("message.contextId", "is not the context of the task that taskId names"));
            }
            let message = snapshot.task.answer(incoming.message.clone());
            #[cfg(feature = "files")]
            let mut message = message;
            #[cfg(feature = "files")]
            if !snapshot.head.state.is_terminal() {
                self.attach_files(&key, &mut message).await?;
            }
            let profile = self.host().profile(&key.scope.tenant);
            if profile.takes_message(&snapshot.task)
                && let Err(error) = profile.agent.check_answer(incoming, &snapshot.task).await
            {
                // A repeat was accepted for an earlier question, and need not suit this one.
                let is_repeat = self.detect_repeats && snapshot.task.history.contains(&message);
                return if is_repeat { Ok((self.attach(key).await?, None)) } else { Err(error.for_caller(&key.id)) };
            }
            #[cfg(feature = "steps")]
            if let Some(append) = self.as_mail(&key, &snapshot, &message)? {
                match self.store_mail(append, snapshot, &accepted, &watch).await? {
                    Some(stored) => return Ok(stored),
                    None => continue,
                }
            }
            let entries = accepted.entries(Entry::Received(Box::new(message)));
            let append = Append::new(key.clone(), Writer::Successor(snapshot.head), entries.clone());
            match self.store_message(append, &accepted, snapshot.task.size() + snapshot.run_state.size()).await? {
                Appended::Stored(head) => {
                    let Snapshot { task, run_state, .. } =
                        snapshot.extend(head, entries.iter()).map_err(|error| error.for_caller(&key.id))?;
                    return Ok((Cursor::at_end(key, watch, Arc::new(task), head.position), Some((head, run_state))));
                }
                Appended::Repeat(id) => return Ok((self.attach(TaskKey::new(key.scope, &id)).await?, None)),
                // It paused after we read it.
                Appended::Refused(head) if head.state.is_paused() && head.activity != Activity::Due => {}
                Appended::Refused(head) => {
                    let state = if head.activity == Activity::Due { TaskState::Working } else { head.state };
                    let message = format!("the task is {state}, and only a paused task takes another message");
                    return Err(Error::new(ErrorKind::UnsupportedOperation, message).with_metadata("taskId", &*key.id));
                }
                _ => return Err(Error::new(ErrorKind::Internal, "the message could not be stored")),
            }
        }
    }

    /// `None` if the task has moved on since the snapshot.
    #[cfg(feature = "steps")]
    async fn store_mail(
        &self,
        append: Append,
        snapshot: Snapshot,
        accepted: &Accepted,
        watch: &crate::store::Watch,
    ) -> Result<Option<Stored>> {
        let key = append.key.clone();
        let entries = append.entries.clone();
        let begins_run = entries.iter().any(|entry| matches!(entry, Entry::Resumed(_)));
        Ok(match self.store_message(append, accepted, snapshot.task.size() + snapshot.run_state.size()).await? {
            Appended::Stored(head) if head.position == snapshot.head.position + entries.len() as u64 => {
                let Snapshot { task, run_state, .. } =
                    snapshot.extend(head, entries.iter()).map_err(|error| error.for_caller(&key.id))?;
                let cursor = Cursor::at_end(key, watch.clone(), Arc::new(task), head.position);
                Some((cursor, begins_run.then_some((head, run_state))))
            }
            // The task's run has written since the snapshot.
            Appended::Stored(_) => Some((self.attach(key).await?, None)),
            Appended::Repeat(id) => Some((self.attach(TaskKey::new(key.scope, &id)).await?, None)),
            _ => None,
        })
    }

    async fn store_message(&self, mut append: Append, accepted: &Accepted, size_so_far: usize) -> Result<Appended> {
        if size_so_far + append.size > self.limits.task_bytes {
            return Err(Error::too_large("the task", self.limits.task_bytes));
        }
        let id = append.key.id.clone();
        append.message = accepted.key;
        append.webhook = accepted.webhook.clone().map(|mut webhook| {
            webhook.config.task_id = id.to_string();
            Box::new(NewWebhook::new(*webhook, self.limits.webhooks_per_task))
        });
        self.storage.store.append(append).await.map_err(|error| error.for_caller(&id))
    }
}

/// The task that a message begins. Its fields are set in place, since each of the builders would copy it whole.
fn submitted(message: Message, extensions: &Extensions) -> Arc<Task> {
    let mut task = Task::default();
    task.id.clone_from(&message.task_id);
    task.context_id.clone_from(&message.context_id);
    let status = task.status.get_or_insert_default();
    status.set_state(TaskState::Submitted);
    status.timestamp = Some(Timestamp::now());
    task.history = vec![message];
    extensions.add_metadata(&mut task.metadata);
    Arc::new(task)
}

/// Headers are slices of their connection's read buffer, and a long run would keep all 8 KiB of that.
fn copy_headers(parameters: &mut ServiceParameters) {
    for value in parameters.headers_mut().values_mut() {
        if let Ok(mut copy) = HeaderValue::from_bytes(value.as_bytes()) {
            copy.set_sensitive(value.is_sensitive());
            *value = copy;
        }
    }
}

fn history_length(request: &SendMessageRequest) -> Result<usize> {
    let length = request.configuration.as_ref().and_then(|configuration| configuration.history_length);
    validate::history_length("configuration.historyLength", length)
}
