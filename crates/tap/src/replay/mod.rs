//! A fake of a recorded agent. It is an ordinary agent, so a handler gives it ids, tasks, lists and webhooks.

mod compile;
mod fault;
mod fresh;
mod script;
mod work;

use std::collections::HashMap;
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use compile::{Compiler, named_task};
pub use fault::Fault;
use parking_lot::Mutex;
use script::{Act, Answer, End, Said, Script};
use tokio::sync::broadcast;
use triwire_agents::Delegate;
use triwire_core::{
    AgentCard, Binding, Call, CallContext, Error, ErrorKind, Event, EventStream, Interceptor, Message, Reply, Request,
    Response, Result, Role, SendMessageConfiguration, Task, resume,
};
use triwire_server::{Agent, AgentError, Incoming, Outcome, Turn};

/// How long a task waits for its caller to look at it, where the recorded caller did.
const PATIENCE: Duration = Duration::from_secs(2);
const MAX_UNREAD_LOOKS: usize = 1024;
const MAX_CONTEXTS: usize = 100_000;
/// The checkpoint with the turn that a task has played last.
const PLAYED: &str = "played";

/// Answers each message as the agent in a recording did, with fresh ids and on any binding.
///
/// A message matches by the content of its parts, and of those before it in its task. One that matches nothing is refused
/// as `InvalidParams`, with the nearest that was recorded.
///
/// It is an [`Agent`] and an [`Interceptor`], and a server needs it as both: `triwire::Server::replaying` does that.
#[derive(Clone, Debug)]
#[must_use]
pub struct Replay {
    card: AgentCard,
    shared: Arc<Shared>,
}

#[derive(Debug)]
struct Shared {
    script: Script,
    /// How often each turn has been played.
    played: Mutex<Vec<usize>>,
    /// The turn that was played last in each context.
    contexts: Mutex<HashMap<String, usize>>,
    faults: Mutex<Vec<Fault>>,
    /// The id of each task that a caller has got or subscribed to.
    looks: broadcast::Sender<String>,
}

/// What the interceptor keeps of a call until its reply.
#[derive(Clone)]
struct Pending {
    task: Option<String>,
    faults: Vec<Fault>,
    is_stream: bool,
    /// The turn that answers its message.
    chosen: Arc<OnceLock<usize>>,
}

impl Replay {
    /// Reads the recording in this file.
    ///
    /// # Errors
    ///
    /// If it cannot be read, or is no recording. The error names the line.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let about = |cause: &dyn std::error::Error| Error::caused_by(ErrorKind::Setup, path.display(), cause);
        let file = File::open(path).map_err(|cause| about(&cause))?;
        Self::read(BufReader::new(file)).map_err(|cause| about(&cause))
    }

    /// Reads a recording from anywhere else.
    ///
    /// # Errors
    ///
    /// As for [`open`](Self::open).
    pub fn read(recording: impl BufRead) -> Result<Self> {
        let mut compiler = Compiler::default();
        crate::recording::read(recording, |exchange, number, line| compiler.take(exchange, number, line))?;
        let script = compiler.finish();
        if script.card.is_none() && script.turns.is_empty() {
            return Err(Error::setup("the recording has no card and no message"));
        }
        let card = script.card.clone().map_or_else(|| AgentCard::new("Replay", "Plays a recording."), unattached);
        let played = Mutex::new(vec![0; script.turns.len()]);
        let looks = broadcast::Sender::new(MAX_UNREAD_LOOKS);
        Ok(Self {
            card,
            shared: Arc::new(Shared { script, played, contexts: Mutex::default(), faults: Mutex::default(), looks }),
        })
    }

    /// The recorded card, without its addresses, credentials and signatures.
    pub fn card(&self) -> AgentCard {
        self.card.clone()
    }

    /// The same with another card.
    pub fn with_card(self, card: AgentCard) -> Self {
        Self { card, ..self }
    }

    /// The extended card, if one was recorded.
    pub fn extended_card(&self) -> Option<AgentCard> {
        self.shared.script.extended_card.clone().map(unattached)
    }

    /// Whether the recorded card gave gRPC's address as `host:port`, the only form that some clients can dial.
    #[doc(hidden)]
    pub fn has_bare_grpc_address(&self) -> bool {
        let mut interfaces = self.shared.script.card.iter().flat_map(|card| &card.supported_interfaces);
        interfaces.any(|each| each.protocol_binding.parse() == Ok(Binding::Grpc) && !each.url.contains("://"))
    }

    /// Lets this go wrong from now on, also in a clone that is being served.
    pub fn inject(&self, fault: Fault) {
        self.shared.faults.lock().push(fault);
    }

    /// The recorded turns for this conversation. A refusal counts only if the same was never answered.
    fn candidates(&self, said: &[Said]) -> Result<Vec<usize>> {
        let turns = &self.shared.script.turns;
        let (refused, answered): (Vec<usize>, Vec<usize>) = (0..turns.len())
            .filter(|&index| turns[index].said == said)
            .partition(|&index| matches!(turns[index].answer, Answer::Refusal(_)));
        match refused.first().map(|&index| &turns[index].answer) {
            _ if !answered.is_empty() => Ok(answered),
            Some(Answer::Refusal(error)) => Err(error.clone()),
            _ => Err(self.shared.script.no_match(said)),
        }
    }

    /// The turn to play after the one that was played last in this task or context. Equally good ones take turns.
    fn choose(&self, said: &[Said], last: Option<usize>, is_unattended: bool) -> Result<usize> {
        let turns = &self.shared.script.turns;
        let said_in = |turn: Option<usize>| turn.map(|index| &turns[index].said);
        let candidates = self.candidates(said)?;
        let mut played = self.shared.played.lock();
        let rank = |&index: &usize| {
            let turn = &turns[index];
            let has_labels = turn.said.iter().zip(said).all(|(recorded, given)| recorded.has_labels_of(given));
            let fits = [
                has_labels,
                is_unattended || turn.has_own_end(),
                said_in(turn.follows) == said_in(last),
                turn.follows == last,
            ];
            (fits.map(|fits| !fits), played[index])
        };
        let chosen = candidates.into_iter().min_by_key(rank).ok_or_else(|| self.shared.script.no_match(said))?;
        played[chosen] += 1;
        Ok(chosen)
    }

    fn remember(&self, context_id: &str, call: &Call) {
        let Some(&turn) = call.context.locals.get::<Pending>().and_then(|pending| pending.chosen.get()) else { return };
        let mut contexts = self.shared.contexts.lock();
        if contexts.len() >= MAX_CONTEXTS {
            contexts.clear();
        }
        contexts.insert(context_id.into(), turn);
    }
}

impl Agent for Replay {
    async fn reply(&self, incoming: &Incoming) -> Result<Option<Message>, AgentError> {
        let last = self.shared.contexts.lock().get(&incoming.message().context_id).copied();
        let chosen = self.choose(&[Said::of(incoming.message())], last, is_unattended(incoming.configuration()));
        let chosen = chosen.map_err(AgentError::refusal)?;
        if let Some(pending) = incoming.local::<Pending>() {
            pending.chosen.get_or_init(|| chosen);
        }
        Ok(if let Answer::Reply(reply) = &self.shared.script.turns[chosen].answer {
            Some(fresh::message(reply))
        } else {
            None
        })
    }

    async fn check_answer(&self, incoming: &Incoming, task: &Task) -> Result<(), AgentError> {
        let mut said = said_in(task);
        said.push(Said::of(incoming.message()));
        self.candidates(&said).map(drop).map_err(AgentError::refusal)
    }

    /// The recording shows what the agent took, whatever its card says.
    fn enforces_input_modes(&self, _: &AgentCard) -> bool {
        false
    }

    async fn run(&self, turn: Turn) -> Result<Outcome, AgentError> {
        let is_unattended = is_unattended(turn.configuration());
        let mut looks = is_unattended.then(|| self.shared.looks.subscribe());
        let pending = turn.local::<Pending>().ok_or("a replay must be its server's interceptor too")?;
        let chosen = match pending.chosen.get() {
            Some(&first) => first,
            None => self.choose(&said_in(turn.task()), turn.restore(PLAYED)?, is_unattended)?,
        };
        pending.chosen.get_or_init(|| chosen);
        turn.checkpoint(PLAYED, &chosen).await?;
        let Answer::Work(work) = &self.shared.script.turns[chosen].answer else {
            return Err("no task was recorded".into());
        };
        for act in &work.acts {
            match act {
                Act::Progress(message) => turn.progress(fresh::message(message)).await?,
                Act::Artifact { artifact, append, last } => {
                    turn.emit_artifact(fresh::artifact(artifact, &turn.task().id), *append, *last).await?;
                }
                // Without this wait, the task would have ended before a caller that polls or subscribes could see it work.
                Act::Looked => {
                    if let Some(ids) = &mut looks
                        && tokio::time::timeout(PATIENCE, until_look(ids, &turn.task().id)).await.is_err()
                    {
                        looks = None;
                    }
                }
            }
        }
        if let Some(metadata) = &work.metadata {
            turn.merge_metadata(metadata.clone()).await?;
        }
        match &work.end {
            End::Settled(task) => Ok(Delegate::outcome(task)),
            End::Unseen if !is_unattended => Ok(Outcome::failed("The recording ends while this task is working.")),
            // Its caller would never learn the task's id.
            End::CanceledByCaller if !is_unattended && !pending.is_stream => {
                Ok(Outcome::failed("In the recording, the caller cancels this task."))
            }
            End::Unseen | End::CanceledByCaller => {
                turn.canceled().await;
                Err("canceled".into())
            }
        }
    }
}

impl Interceptor for Replay {
    async fn before(&self, context: &mut CallContext, request: &mut Request) -> Result<Option<Response>> {
        let operation = request.operation();
        let asked: Option<Fault> = context.parameters.get(Fault::HEADER).map(str::parse).transpose()?;
        let mut faults: Vec<Fault> = asked.into_iter().collect();
        faults.extend(self.shared.faults.lock().iter_mut().filter_map(|fault| fault.take(operation).then_some(*fault)));
        for fault in &faults {
            fault.before_call().await?;
        }
        let task = named_task(request);
        let is_same = |recorded: &Request| recorded.operation() == operation && named_task(recorded) == task;
        if let Some((_, error)) = self.shared.script.failed_calls.iter().find(|(recorded, _)| is_same(recorded)) {
            return Err(error.clone());
        }
        context.locals.insert(Pending {
            task: task.map(str::to_owned),
            faults,
            is_stream: operation.is_streaming(),
            chosen: Arc::default(),
        });
        Ok(None)
    }

    async fn after(&self, call: &Call, result: &mut Result<Reply>) {
        let (Some(Pending { task, faults, .. }), Ok(reply)) = (call.context.locals.get(), result) else { return };
        if let Some(id) = task {
            let _no_task_waits = self.shared.looks.send(id.clone());
        }
        if let Response::Sent(sent) = &reply.response {
            self.remember(compile::context_of(&sent.clone().into()), call);
        }
        if let Response::Stream(events) = &mut reply.response {
            let whole = std::mem::replace(events, EventStream::new(futures_util::stream::empty()));
            *events = faults.iter().fold(whole, |events, fault| fault.on_stream(events));
        }
    }

    fn event(&self, call: &Call, event: &mut Result<Event>) {
        if let Ok(event) = event {
            self.remember(compile::context_of(&event.response), call);
        }
    }
}

/// Whether the caller does not wait for the task's end.
fn is_unattended(configuration: Option<&SendMessageConfiguration>) -> bool {
    configuration.is_some_and(|configuration| configuration.return_immediately)
}

async fn until_look(ids: &mut broadcast::Receiver<String>, task: &str) {
    // If some were missed, one of them may have been it.
    while ids.recv().await.is_ok_and(|id| id != task) {}
}

fn said_in(task: &Task) -> Vec<Said> {
    task.history.iter().filter(|message| message.role() == Role::User).map(Said::of).collect()
}

/// The card without what belongs to the recorded server. Ours adds its own.
fn unattached(mut card: AgentCard) -> AgentCard {
    card.supported_interfaces.clear();
    card.signatures.clear();
    card.security_schemes.clear();
    card.security_requirements.clear();
    for skill in &mut card.skills {
        skill.security_requirements.clear();
    }
    let capabilities = card.capabilities.get_or_insert_default();
    // A card that is silent has neither, while our server would offer both.
    capabilities.streaming.get_or_insert(false);
    capabilities.push_notifications.get_or_insert(false);
    capabilities.extended_agent_card = None;
    capabilities.extensions.retain(|extension| extension.uri != resume::URI);
    card
}
