//! The bodies of a call's steps: all that it says to the other agent. Stores keep the JSON of their results.

use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tokio::sync::Mutex;
use tokio::time::timeout;
use triwire_client::Client;
use triwire_core::{
    Artifact, Error, ErrorKind, ListTasksRequest, Message, Part, SendMessageRequest, Task, TaskState, Timestamp, resume,
};
use triwire_schema::Relay;
use triwire_server::{AgentError, Turn};

use crate::delegate::{RemoteTurn, Update, content, exported, for_caller_of, relay_update, relayed};

/// A stream that has been silent for this long is closed.
const LIVELY: Duration = Duration::from_secs(3);
/// How long the other agent has to show a task that it has.
const ATTACH_TIME: Duration = Duration::from_secs(60);
/// The client mends a short break itself. Longer ones are left to the step's retries, which hold no run.
const CLIENT_PATIENCE: Duration = Duration::from_secs(2);

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
pub(super) enum Begun {
    Reply(Box<Message>),
    Task {
        id: String,
        context_id: String,
        /// Where the other agent is, for an operator.
        #[serde(default)]
        agent: String,
    },
}

/// Why following the remote task stopped.
#[derive(Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) enum Seen {
    Ended(Box<Task>),
    Asked { question: Box<Message>, needs_auth: bool },
    Quiet(Standing),
}

/// Enough of a working task to tell whether it has changed.
#[derive(Deserialize, PartialEq, Serialize)]
pub(super) struct Standing {
    since: Option<Timestamp>,
    size: usize,
    /// Its latest progress, if that was relayed.
    progress: Vec<Part>,
}

pub(super) struct Remote {
    /// The name of the step that sends the first message.
    pub(super) first_step: String,
    /// The id of the typed skill that it is for.
    pub(super) skill: Option<String>,
    agent: Client,
    request: SendMessageRequest,
    /// What the ids of relayed artifacts begin with. `None` if nothing is relayed.
    prefix: Option<String>,
    connection: Mutex<Connection>,
}

struct Connection {
    /// The stream of the latest message, which the next step goes on reading.
    open: Option<RemoteTurn>,
    /// What our caller has been shown.
    artifacts: Vec<Artifact>,
    progress: Vec<Part>,
}

impl Remote {
    pub(super) fn new(
        turn: &Turn,
        name: &str,
        agent: &Client,
        request: SendMessageRequest,
        relays: bool,
        is_reopened: bool,
    ) -> Self {
        let prefix = relays.then(|| format!("{name}/"));
        let connection = Connection {
            open: None,
            // This run may have relayed more than it began with, so a call that is made again replaces its artifacts.
            artifacts: prefix.as_ref().filter(|_| !is_reopened).map(|prefix| relayed(turn, prefix)).unwrap_or_default(),
            progress: turn.task().status_message().map(|said| said.parts.clone()).unwrap_or_default(),
        };
        let agent = for_caller_of(turn, agent).with_patience(CLIENT_PATIENCE);
        let agent = if request.tenant.is_empty() { agent } else { agent.with_tenant(&request.tenant) };
        Self { first_step: format!("{name}/send"), skill: None, agent, request, prefix, connection: connection.into() }
    }

    pub(super) async fn begin(&self, turn: &Turn, key: String) -> Result<Begun, AgentError> {
        self.agent.ready().await.map_err(for_step)?;
        let mut request = exported(turn, &self.agent, self.request.clone()).await?.map_err(for_step)?;
        if let (Some(id), Some(message)) = (&self.skill, &mut request.message) {
            let input = message.parts.iter().find_map(Part::as_data).cloned().unwrap_or_else(|| message.text().into());
            message.parts.retain(|part| part.as_data().is_none() && part.as_text().is_none());
            message.parts.splice(..0, self.agent.skill_message(id, &input).await.map_err(for_step)?.parts);
        }
        let context_id = self.context_id(&key).unwrap_or_default();
        request.message = Some(request.message.unwrap_or_default().with_message_id(key).with_context_id(context_id));
        let mut connection = self.connection.lock().await;
        let open = connection.send(&self.agent, request).await.map_err(for_step)?;
        match (open.task(), open.reply()) {
            (Some(task), _) => {
                let agent = self.agent.interface().map(|interface| interface.url.clone()).unwrap_or_default();
                Ok(Begun::Task { id: task.id.clone(), context_id: task.context_id.clone(), agent })
            }
            (None, Some(reply)) => Ok(Begun::Reply(Box::new(reply.clone()))),
            (None, None) => Err(AgentError::from("the other agent gave neither a task nor a message").into_final()),
        }
    }

    /// The context to send in. A Triwire server takes one of our choosing, by which a task can be found whose id a
    /// crash has kept from us.
    fn context_id(&self, key: &str) -> Option<String> {
        let message = self.request.message.as_ref()?;
        if !message.context_id.is_empty() {
            return Some(message.context_id.clone());
        }
        let is_triwire = self.agent.card().is_none_or(resume::detects_duplicates);
        (is_triwire && message.task_id.is_empty()).then(|| key.into())
    }

    /// Gives the other agent's reason, if it refuses the answer and still waits for one.
    pub(super) async fn answer(
        &self,
        turn: &Turn,
        key: String,
        answer: &Message,
    ) -> Result<Option<String>, AgentError> {
        let request = SendMessageRequest::new(answer.clone().with_message_id(key));
        let sent = match exported(turn, &self.agent, request).await? {
            Ok(request) => self.connection.lock().await.send(&self.agent, request).await.map(drop),
            Err(refusal) => Err(refusal),
        };
        let Err(error) = sent else { return Ok(None) };
        match error.kind() {
            // The task takes no answer: it got this one before our crash, or it has ended meanwhile.
            ErrorKind::UnsupportedOperation => Ok(None),
            ErrorKind::InvalidParams | ErrorKind::ContentTypeNotSupported | ErrorKind::TooLarge => {
                Ok(Some(error.message().into()))
            }
            _ => Err(for_step(error)),
        }
    }

    /// Reads the task's events until it settles or goes quiet.
    pub(super) async fn follow(&self, turn: &Turn, id: &str, last: Option<&Standing>) -> Result<Seen, AgentError> {
        let mut connection = self.connection.lock().await;
        let mut is_attaching = connection.open.is_none();
        let attach = || RemoteTurn::attach(&self.agent, id);
        let mut remote = connection.open.take().unwrap_or_else(|| attach().knowing(connection.artifacts.clone()));
        // A fresh stream begins with the progress that the task has had all along.
        let mut may_repeat = is_attaching;
        let read = loop {
            let update = match timeout(if is_attaching { ATTACH_TIME } else { LIVELY }, remote.next()).await {
                Err(_) if is_attaching => return Err("the other agent did not show its task in time".into()),
                Ok(Err(error)) if is_attaching => return Err(for_step(error)),
                Err(_) | Ok(Ok(None)) => break Ok(()),
                Ok(Err(error)) => break Err(for_step(error)),
                Ok(Ok(Some(update))) => update,
            };
            is_attaching = false;
            let Some(prefix) = &self.prefix else { continue };
            if let Update::Progress(said) = &update {
                let was_shown = said.parts == connection.progress || last.is_some_and(|it| it.progress == said.parts);
                connection.progress.clone_from(&said.parts);
                if std::mem::take(&mut may_repeat) && was_shown {
                    continue;
                }
            }
            relay_update(turn, prefix, update).await?;
        };
        let task = remote.into_response().into_task().unwrap_or_default();
        if self.prefix.is_some() {
            connection.artifacts.clone_from(&task.artifacts);
        }
        read.map(|()| self.seen(task))
    }

    fn seen(&self, mut task: Task) -> Seen {
        task.history.clear();
        let state = task.state();
        let said = task.status_message().filter(|said| !said.parts.is_empty());
        if state.is_terminal() {
            Seen::Ended(Box::new(task))
        } else if state.is_paused() {
            let mut question = Box::new(said.map_or_else(|| format!("The task is {state}.").into(), content));
            // The card is not at hand in a replay, so its name is stored with the question.
            Relay::new("").up(&mut question, self.agent.card().map(|card| &*card.name));
            Seen::Asked { question, needs_auth: state == TaskState::AuthRequired }
        } else {
            let progress = said.filter(|_| self.prefix.is_some()).map(|said| said.parts.clone()).unwrap_or_default();
            let size = task.artifacts.iter().map(|artifact| artifact.parts.len() + artifact.text().len()).sum();
            Seen::Quiet(Standing { since: task.status.and_then(|status| status.timestamp), size, progress })
        }
    }

    /// Cancels the remote task, now that ours has ended.
    pub(super) async fn cancel(self: Arc<Self>, turn: Turn) -> Result<(), AgentError> {
        let ids = match turn.step_result(&self.first_step)? {
            Some(Begun::Reply(_)) => Vec::new(),
            Some(Begun::Task { id, .. }) => vec![id],
            None => {
                let under_way = self.connection.lock().await.open.take();
                if let Some(under_way) = under_way
                    && under_way.cancel().await.is_ok()
                {
                    return Ok(());
                }
                self.search(&turn.idempotency_key(&self.first_step)).await.map_err(for_step)?
            }
        };
        for id in ids {
            match RemoteTurn::attach(&self.agent, &id).cancel().await {
                Err(error) if error.kind() != ErrorKind::TaskNotFound => return Err(for_step(error)),
                _ => {}
            }
        }
        Ok(())
    }

    /// The ids of the tasks that our first message may have begun. Sending it again would tell, but could begin one.
    async fn search(&self, key: &str) -> triwire_core::Result<Vec<String>> {
        self.agent.ready().await?;
        let Some(context_id) = self.context_id(key) else {
            tracing::warn!(step = self.first_step, "the other agent may have a task whose id is not known");
            return Ok(Vec::new());
        };
        let tasks = self.agent.list_tasks(ListTasksRequest::new().with_context_id(context_id)).await?.tasks;
        let is_ours = |task: &Task| task.history.iter().any(|message| message.message_id == key);
        Ok(tasks.into_iter().filter(is_ours).map(|task| task.id).collect())
    }
}

impl Connection {
    /// Sends a message, and reads up to the task's ids. The stream is kept from the start, for a cancel to find.
    async fn send(&mut self, agent: &Client, request: SendMessageRequest) -> triwire_core::Result<&RemoteTurn> {
        let open = self.open.insert(RemoteTurn::send(agent, request).knowing(self.artifacts.clone()));
        if let Err(error) = open.next().await {
            self.open = None;
            return Err(error);
        }
        Ok(self.open.as_ref().expect("it was put there above"))
    }
}

/// An agent that is down or busy is tried again. One that has refused would refuse again.
pub(super) fn for_step(error: Error) -> AgentError {
    let may_pass = error.kind().is_retryable() || matches!(error.kind(), ErrorKind::Internal | ErrorKind::Timeout);
    if may_pass { error.into() } else { AgentError::from(error).into_final() }
}
