//! What a user writes, and all that a [`Turn`] stands on. Nothing here knows how runs are started.

mod allowance;
mod chunks;
mod context;
mod durable;
mod extension;
#[cfg(feature = "files")]
mod files;
mod host;
mod incoming;
mod outbox;
mod outcome;
mod related;
#[cfg(feature = "steps")]
pub(crate) mod steps;
mod turn;

pub use chunks::Chunks;
pub(crate) use context::{RunContext, fill_in_agent_message};
pub(crate) use extension::Extensions;
pub use extension::{Extension, Next};
pub(crate) use host::{Host, Profile};
pub use incoming::Incoming;
pub(crate) use incoming::RequestDetails;
pub use outcome::{AgentError, IntoOutcome, Outcome};
use triwire_core::{AgentCard, BoxFuture, Message, Task};
pub use turn::Turn;

/// Does the work of a task, one [`Turn`] at a time. Any `Fn(Turn) -> impl Future` is an agent, if the future gives a
/// `Result` of something that converts into an [`Outcome`].
///
/// The handler owns the task's life. It stores the task before `run` begins, turns an error or a panic into a failed
/// task, and keeps the run going when its caller disconnects.
///
/// ```
/// use triwire_core::Message;
/// use triwire_server::{Agent, AgentError, Incoming, Outcome, Turn};
///
/// struct Greeter;
///
/// impl Agent for Greeter {
///     async fn reply(&self, incoming: &Incoming) -> Result<Option<Message>, AgentError> {
///         Ok((incoming.message().text() == "ping").then(|| Message::agent("pong")))
///     }
///
///     async fn run(&self, turn: Turn) -> Result<Outcome, AgentError> {
///         if turn.is_first() {
///             return Ok(Outcome::input_required("What is your name?"));
///         }
///         Ok(format!("Hello, {}", turn.text()).into())
///     }
/// }
/// ```
#[diagnostic::on_unimplemented(
    note = "an agent is `|turn: Turn| async move {{ … }}` ending in `Ok(())`, or a type that implements `Agent`"
)]
pub trait Agent: Send + Sync + 'static {
    /// May add what only the agent knows to the card that it is served with, such as its skills.
    fn describe(&self, card: &mut AgentCard) {
        let _ = card;
    }

    /// The card of an agent that can change while it is served, as a proxy does. It takes the place of the one that the
    /// agent was added with. An agent gives one always or never.
    fn latest_card(&self) -> Option<AgentCard> {
        None
    }

    /// May answer a message that would begin a task. Then no task exists, and nothing is stored or recognised as a
    /// repeat, so this is for answers without side effects. [`AgentError::refusal`] refuses the message.
    fn reply(&self, incoming: &Incoming) -> impl Future<Output = Result<Option<Message>, AgentError>> + Send {
        let _ = incoming;
        async { Ok(None) }
    }

    /// May refuse a message to a paused task, or to its inbox, with [`AgentError::refusal`]. After any error the message is not stored,
    /// and the task still waits for its answer. This can be called twice for one message, so keep side effects out.
    fn check_answer(&self, incoming: &Incoming, task: &Task) -> impl Future<Output = Result<(), AgentError>> + Send {
        let _ = (incoming, task);
        async { Ok(()) }
    }

    /// Whether this task takes further messages while it works or waits. They are stored in order, and
    /// [`Turn::next_message`] reads them. By default they are refused.
    #[cfg(feature = "steps")]
    fn takes_messages(&self, task: &Task) -> bool {
        let _ = task;
        false
    }

    /// Whether the handler refuses parts that the input modes of this card do not list. An agent that passes messages
    /// on can leave that to their receiver.
    fn enforces_input_modes(&self, card: &AgentCard) -> bool {
        let _ = card;
        true
    }

    /// Takes one turn. Its result settles the task.
    fn run(&self, turn: Turn) -> impl Future<Output = Result<Outcome, AgentError>> + Send;

    /// Whether it could take a turn now. While it could not, the server tells load balancers that it is not ready.
    fn is_ready(&self) -> bool {
        true
    }

    /// Whether a turn that a crash or a restart cut short may be run again; see [`Turn::is_resumed`]. Whatever the
    /// first run did outside its task may then happen twice. By default such a task fails.
    fn is_resumable(&self) -> bool {
        false
    }

    /// Whether each turn only waits, as for a free worker, until it calls [`Turn::leave_queue`]. A turn that a crash or
    /// a restart finds still waiting is then run again, even if the agent is not resumable.
    fn queues_turns(&self) -> bool {
        false
    }

    /// Cleans up after a task that was canceled, has expired or ran past its time limit, once it has no run. The turn
    /// can be read, with its checkpoints, and takes no events. This has the cancel grace period.
    ///
    /// If the server dies first, the next one calls it. It is called at most once, except that a
    /// [resumable](Agent::is_resumable) agent gets a second call when a crash has cut the first short.
    fn clean_up(&self, turn: Turn) -> impl Future<Output = Result<(), AgentError>> + Send {
        let _ = turn;
        async { Ok(()) }
    }
}

impl<F, Run, T> Agent for F
where
    F: Fn(Turn) -> Run + Send + Sync + 'static,
    Run: Future<Output = Result<T, AgentError>> + Send,
    T: IntoOutcome,
{
    async fn run(&self, turn: Turn) -> Result<Outcome, AgentError> {
        self(turn).await.map(T::into_outcome)
    }
}

/// An [`Agent`] behind a pointer, whose panics are errors.
pub(crate) trait AnyAgent: Send + Sync {
    fn describe(&self, card: &mut AgentCard);
    fn latest_card(&self) -> Option<AgentCard>;
    fn reply<'a>(&'a self, incoming: &'a Incoming) -> BoxFuture<'a, Result<Option<Box<Message>>, AgentError>>;
    fn check_answer<'a>(&'a self, incoming: &'a Incoming, task: &'a Task) -> BoxFuture<'a, Result<(), AgentError>>;
    #[cfg(feature = "steps")]
    fn takes_messages(&self, task: &Task) -> bool;
    fn enforces_input_modes(&self, card: &AgentCard) -> bool;
    fn run(&self, turn: Turn) -> BoxFuture<'_, Result<Outcome, AgentError>>;
    fn is_ready(&self) -> bool;
    fn is_resumable(&self) -> bool;
    fn queues_turns(&self) -> bool;
    fn clean_up(&self, turn: Turn) -> BoxFuture<'_, Result<(), AgentError>>;
}

impl<A: Agent> AnyAgent for A {
    fn describe(&self, card: &mut AgentCard) {
        Agent::describe(self, card);
    }

    fn latest_card(&self) -> Option<AgentCard> {
        Agent::latest_card(self)
    }

    fn reply<'a>(&'a self, incoming: &'a Incoming) -> BoxFuture<'a, Result<Option<Box<Message>>, AgentError>> {
        Box::pin(caught(async { Ok(Agent::reply(self, incoming).await?.map(Box::new)) }))
    }

    fn check_answer<'a>(&'a self, incoming: &'a Incoming, task: &'a Task) -> BoxFuture<'a, Result<(), AgentError>> {
        Box::pin(caught(async { Agent::check_answer(self, incoming, task).await }))
    }

    #[cfg(feature = "steps")]
    fn takes_messages(&self, task: &Task) -> bool {
        Agent::takes_messages(self, task)
    }

    fn enforces_input_modes(&self, card: &AgentCard) -> bool {
        Agent::enforces_input_modes(self, card)
    }

    #[cfg(not(feature = "steps"))]
    fn run(&self, turn: Turn) -> BoxFuture<'_, Result<Outcome, AgentError>> {
        Box::pin(caught(async { Agent::run(self, turn).await }))
    }

    #[cfg(feature = "steps")]
    fn run(&self, turn: Turn) -> BoxFuture<'_, Result<Outcome, AgentError>> {
        let context = turn.0.clone();
        Box::pin(caught(async move { steps::drive(&context, std::pin::pin!(Agent::run(self, turn))).await }))
    }

    fn is_ready(&self) -> bool {
        Agent::is_ready(self)
    }

    fn is_resumable(&self) -> bool {
        Agent::is_resumable(self)
    }

    fn queues_turns(&self) -> bool {
        Agent::queues_turns(self)
    }

    fn clean_up(&self, turn: Turn) -> BoxFuture<'_, Result<(), AgentError>> {
        Box::pin(caught(async { Agent::clean_up(self, turn).await }))
    }
}

fn caught<T>(work: impl Future<Output = Result<T, AgentError>>) -> impl Future<Output = Result<T, AgentError>> {
    use futures_util::FutureExt;
    let panicked = |_| Err(AgentError::from("the agent panicked"));
    std::panic::AssertUnwindSafe(work).catch_unwind().map(move |result| result.unwrap_or_else(panicked))
}
