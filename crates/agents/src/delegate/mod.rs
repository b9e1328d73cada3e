//! Handing a turn to another agent.

mod agent;
mod files;
mod proxy;
mod remote;

use std::time::Duration;

pub(crate) use files::exported;
pub use proxy::Proxy;
pub use remote::{RemoteTurn, Update};
use serde::{Deserialize, Serialize};
use triwire_client::{Client, Principal};
use triwire_core::send_message_response::Payload;
use triwire_core::{
    Artifact, Error, ErrorKind, Message, Part, Result, SendMessageRequest, SendMessageResponse, Task, new_id,
};
use triwire_schema::Relay;
use triwire_server::{AgentError, Turn};
use triwire_trace::in_current_trace;

const CANCEL_TIMEOUT: Duration = Duration::from_secs(30);

/// Another agent, to hand turns to. As an [`Agent`](triwire_server::Agent) itself it hands over every turn, which
/// makes a proxy:
///
/// ```no_run
/// # async fn serve() -> triwire::Result<()> {
/// let proxy = triwire_agents::Delegate::new(triwire::connect("http://127.0.0.1:9999").await?);
/// triwire::Server::new(proxy.card(), proxy).serve("127.0.0.1:41241").await
/// # }
/// ```
///
/// For each of our tasks it keeps one remote task, and for each of our contexts one remote context. Their ids are in a
/// checkpoint, which callers never see; our own ids, and our callers' credentials, never go to the other agent. To tell it
/// who the caller is, give the client an [`OnBehalfOf`](triwire_client::OnBehalfOf) credential.
#[derive(Clone, Debug)]
pub struct Delegate {
    agent: Client,
    prefix: String,
    passes_extensions: bool,
}

/// The checkpoint that ties our task to its remote one.
#[derive(Default, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
struct Link {
    task_id: String,
    context_id: String,
    /// The id of the latest message to the other agent.
    message_id: String,
    /// The index in our history of the message that began the turn which sent it.
    #[serde(rename = "turn")]
    turn_start: usize,
    stage: Stage,
    /// Whether that message answers a question, and so could not begin a task of its own.
    #[serde(default)]
    is_answer: bool,
}

#[derive(Default, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
enum Stage {
    #[default]
    Sending,
    Delivered,
    Paused,
    Replied(Box<Message>),
}

/// The checkpoint of a remote task that has ended. Its artifacts are in our own task.
#[derive(Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
struct Ended {
    task: Task,
    artifact_ids: Vec<String>,
}

impl Delegate {
    /// A delegate that calls this client.
    pub fn new(agent: Client) -> Self {
        Self { agent, prefix: String::new(), passes_extensions: false }
    }

    /// Lists the other agent's extensions in [the card](Self::card), asks it for those that our caller asked for, and
    /// passes its task's metadata back. An extension that adds methods or states does not work through a delegate.
    #[must_use]
    pub fn passing_extensions(self) -> Self {
        Self { passes_extensions: true, ..self }
    }

    /// A delegate with a remote task of its own, for a task that needs several. The ids of its artifacts begin with
    /// `name/`.
    #[must_use]
    pub fn named(&self, name: &str) -> Self {
        Self { prefix: format!("{name}/"), ..self.clone() }
    }

    /// The same delegate, whose calls are made for this turn.
    fn for_turn(&self, turn: &Turn) -> Result<Self> {
        let mut agent = for_caller_of(turn, &self.agent);
        for uri in turn.extensions().filter(|uri| self.passes(uri)) {
            agent = agent.with_extension(uri)?;
        }
        Ok(Self { agent, ..self.clone() })
    }

    /// Triwire's own extensions are about one server's streams and files, so each hop has its own.
    fn passes(&self, uri: &str) -> bool {
        self.passes_extensions && !uri.starts_with("urn:triwire:extension:")
    }

    /// Lets the other agent work until its task ends or pauses, and gives that task. Meanwhile its progress and
    /// artifacts become this turn's, and a cancel of our task cancels it.
    ///
    /// The first call sends the message to begin a remote task. If that has asked a question, the call in our next
    /// turn sends its message as the answer. Any other call sends nothing and attaches to the task, so a run that is
    /// repeated after a crash or a wait makes nothing happen twice.
    ///
    /// Once the remote task has ended, later runs get it from our own store, and do not call the other agent.
    ///
    /// For a cancel that comes between calls, as while our task is paused, call [`Delegate::cancel`] from
    /// [`Agent::clean_up`](triwire_server::Agent::clean_up).
    pub async fn hand_over(
        &self,
        turn: &Turn,
        message: impl Into<SendMessageRequest>,
    ) -> Result<SendMessageResponse, AgentError> {
        if let Some(task) = self.ended(turn)? {
            return Ok(SendMessageResponse::new().with_task(task));
        }
        let response = self.for_turn(turn)?.follow(turn, message.into()).await?;
        if let Some(task) = response.task().filter(|task| task.state().is_terminal()) {
            self.remember(turn, task).await;
        }
        Ok(response)
    }

    async fn follow(&self, turn: &Turn, mut request: SendMessageRequest) -> Result<SendMessageResponse, AgentError> {
        if let Some(message) = &mut request.message {
            Relay::new(&self.prefix).down(message);
        }
        let mut link = self.link(turn).await?;
        let remote = match &link.stage {
            Stage::Replied(reply) => return Ok(SendMessageResponse::new().with_message((**reply).clone())),
            Stage::Sending => {
                let request = exported(turn, &self.agent, request).await?.map_err(|error| for_caller(&error))?;
                RemoteTurn::send(&self.agent, link.with_remote_ids(request))
            }
            Stage::Delivered | Stage::Paused => RemoteTurn::attach(&self.agent, &link.task_id),
        };
        let mut remote = remote.knowing(relayed(turn, &self.prefix));
        let relayed = turn.cancellation().run_until_cancelled(self.relay(turn, &mut remote, &mut link)).await;
        let Err(error) = relayed.unwrap_or_else(|| Err("canceled".into())) else {
            return Ok(self.with_own_form(remote.into_response()));
        };
        if !turn.is_handed_over() {
            // Nobody will read the rest. Spawned, since a canceled run may be dropped before the other agent answers.
            let canceling = tokio::spawn(in_current_trace(tokio::time::timeout(CANCEL_TIMEOUT, remote.cancel())));
            if let failure @ (Err(_) | Ok(Err(_))) = canceling.await? {
                tracing::warn!(?failure, "the other agent's task may still be running");
            }
        }
        Err(error)
    }

    /// A form in the remote task's question becomes one that our own task can ask with.
    fn with_own_form(&self, mut response: SendMessageResponse) -> SendMessageResponse {
        if let Some(Payload::Task(task)) = &mut response.payload
            && let Some(question) = task.status.as_mut().and_then(|status| status.message.as_mut())
        {
            Relay::new(&self.prefix).up(question, self.agent.card().map(|card| &*card.name));
        }
        response
    }

    /// Cancels the remote task of this turn's task, if it has one that has not ended.
    pub async fn cancel(&self, turn: &Turn) -> Result<(), AgentError> {
        if turn.restore::<Ended>(&self.ended_key())?.is_some() {
            return Ok(());
        }
        match turn.restore::<Link>(&self.key())?.filter(|link| !link.task_id.is_empty()) {
            Some(link) => Ok(RemoteTurn::attach(&self.for_turn(turn)?.agent, &link.task_id).cancel().await?),
            None => Ok(()),
        }
    }

    fn key(&self) -> String {
        format!("triwire/delegate/{}", self.prefix)
    }

    fn ended_key(&self) -> String {
        format!("triwire/delegated/{}", self.prefix)
    }

    async fn remember(&self, turn: &Turn, task: &Task) {
        let mut ended = Ended { task: task.clone(), artifact_ids: Vec::new() };
        ended.artifact_ids = ended.task.artifacts.drain(..).map(|artifact| artifact.artifact_id).collect();
        // The history may be past the limit on a checkpoint. If the rest is too, later runs ask the other agent.
        if turn.checkpoint(&self.ended_key(), &ended).await.is_err() {
            ended.task.history.clear();
            let _only_a_shortcut = turn.checkpoint(&self.ended_key(), &ended).await;
        }
    }

    /// The remote task, if it ended before this run, which therefore has its artifacts.
    fn ended(&self, turn: &Turn) -> Result<Option<Task>, AgentError> {
        let Some(Ended { task, artifact_ids }) = turn.restore(&self.ended_key())? else { return Ok(None) };
        let relayed = relayed(turn, &self.prefix);
        let find = |id: &String| relayed.iter().find(|artifact| artifact.artifact_id == *id).cloned();
        let artifacts: Option<Vec<_>> = artifact_ids.iter().map(find).collect();
        Ok(artifacts.map(|artifacts| task.with_artifacts(artifacts)))
    }

    /// This turn's link, restored or new. A message's id is stored before the message is sent, so that an agent which
    /// recognises repeats does not work twice after our crash.
    async fn link(&self, turn: &Turn) -> Result<Link, AgentError> {
        let turn_start = turn.task().history.iter().rposition(|message| message == turn.message()).unwrap_or_default();
        let earlier = match turn.restore::<Link>(&self.key())? {
            Some(link) if link.stage == Stage::Paused && link.turn_start != turn_start => link,
            Some(link) => return Ok(link),
            None => {
                Link { task_id: String::new(), ..turn.restore_from_context(&self.key()).await?.unwrap_or_default() }
            }
        };
        let is_answer = !earlier.task_id.is_empty();
        let link = Link { message_id: new_id(), turn_start, stage: Stage::Sending, is_answer, ..earlier };
        turn.checkpoint(&self.key(), &link).await?;
        Ok(link)
    }

    async fn relay(&self, turn: &Turn, remote: &mut RemoteTurn, link: &mut Link) -> Result<(), AgentError> {
        loop {
            match remote.next().await {
                Ok(Some(Update::Begun)) if link.stage == Stage::Sending => {
                    let task = remote.task().ok_or("the other agent's task has no id")?;
                    link.task_id.clone_from(&task.id);
                    link.context_id.clone_from(&task.context_id);
                    self.advance(turn, link, Stage::Delivered).await?;
                }
                Ok(Some(update)) => relay_update(turn, &self.prefix, update).await?,
                Ok(None) => break,
                // The remote task takes no answer: it got this one before our crash, or it has ended meanwhile.
                Err(error) if link.is_answering() && error.kind() == ErrorKind::UnsupportedOperation => {
                    *remote = RemoteTurn::attach(&self.agent, &link.task_id).knowing(relayed(turn, &self.prefix));
                    self.advance(turn, link, Stage::Delivered).await?;
                }
                Err(error) => return Err(for_caller(&error)),
            }
        }
        if let Some(reply) = remote.reply() {
            link.context_id.clone_from(&reply.context_id);
            self.advance(turn, link, Stage::Replied(Box::new(reply.clone()))).await?;
        } else if remote.task().is_some_and(|task| task.state().is_paused()) {
            self.advance(turn, link, Stage::Paused).await?;
        }
        Ok(())
    }

    async fn advance(&self, turn: &Turn, link: &mut Link, stage: Stage) -> Result<(), AgentError> {
        link.stage = stage;
        turn.checkpoint(&self.key(), link).await
    }
}

/// Makes the other agent's progress or artifact this turn's. An artifact's id gets the prefix.
pub(crate) async fn relay_update(turn: &Turn, prefix: &str, update: Update) -> Result<(), AgentError> {
    match update {
        Update::Begun => Ok(()),
        Update::Progress(message) => turn.progress(content(&message)).await,
        Update::Artifact { mut artifact, append, last } => {
            artifact.artifact_id.insert_str(0, prefix);
            if artifact.parts.is_empty() {
                artifact.parts.push(Part::text(""));
            }
            turn.emit_artifact(artifact, append, last).await
        }
    }
}

/// The remote task's artifacts as earlier runs left them in ours.
pub(crate) fn relayed(turn: &Turn, prefix: &str) -> Vec<Artifact> {
    let own = |each: &Artifact| Some(each.clone().with_artifact_id(each.artifact_id.strip_prefix(prefix)?));
    turn.task().artifacts.iter().filter_map(own).collect()
}

impl Link {
    fn is_answering(&self) -> bool {
        self.stage == Stage::Sending && !self.task_id.is_empty()
    }

    fn with_remote_ids(&self, mut request: SendMessageRequest) -> SendMessageRequest {
        let message = content(&request.message.unwrap_or_default()).with_message_id(&self.message_id);
        request.message = Some(message.with_task_id(&self.task_id).with_context_id(&self.context_id));
        request
    }
}

/// A client whose credential can tell whom this turn is for.
pub(crate) fn for_caller_of(turn: &Turn, agent: &Client) -> Client {
    agent.with_principal(Principal::new(turn.caller(), &turn.task().id, turn.parameters()))
}

/// What a message says, without the ids that belong to one side.
pub(crate) fn content(message: &Message) -> Message {
    let mut content = Message::user(message.parts.clone());
    content.metadata.clone_from(&message.metadata);
    content.extensions.clone_from(&message.extensions);
    content
}

/// The error that our caller sees. It quotes only complaints about the message, since others can name addresses and
/// ids.
fn for_caller(error: &Error) -> AgentError {
    tracing::warn!(%error, "a call to another agent failed");
    AgentError::public(match error.kind() {
        ErrorKind::ContentTypeNotSupported | ErrorKind::TooLarge => format!("The other agent refused: {error}"),
        ErrorKind::InvalidParams if error.field().is_some_and(|field| field.starts_with("message.parts")) => {
            format!("The other agent refused: {error}")
        }
        ErrorKind::Unauthenticated if error.is_unsent() && error.field() == Some("caller") => {
            format!("This agent {}.", error.message())
        }
        kind => format!("The call to the other agent failed ({}).", kind.name()),
    })
}
