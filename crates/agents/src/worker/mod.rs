//! Agents in other languages, as long-lived child processes.
//!
//! The [pool] keeps the processes alive, and each has a [connection] that carries [frames]. The [runner] gives a turn to
//! one of them, where it is a [scope] that reports [events] and makes [requests].

mod connection;
mod events;
mod frames;
mod pool;
mod reload;
mod replies;
mod requests;
mod runner;
mod scope;
mod start;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use connection::Launcher;
use pool::Pool;
pub use replies::PlainReplies;
use runner::Runner;
use triwire_core::{AgentCard, Error, ErrorKind, Message, Result, Task, Value};
use triwire_server::{Agent, AgentError, Incoming, Outcome, Skills, Turn};

use crate::{Program, card};

/// Names the agent to a worker. An argument would reach the agent's own code, which may parse its command line.
const AGENT_VARIABLE: &str = "TRIWIRE_AGENT";

/// How to run an agent that is written in Python or JavaScript: an executor of the official SDK, or a plain function.
///
/// ```no_run
/// use triwire_agents::{PlainReplies, Worker};
///
/// # async fn serve() -> triwire::Result<()> {
/// let workers = Worker::python("python3".parse()?, "app:executor").processes(2).start().await?;
/// triwire::Server::new(workers.card(), workers).interceptor(PlainReplies).serve("127.0.0.1:41241").await
/// # }
/// ```
#[derive(Debug)]
#[must_use]
pub struct Worker {
    program: Program,
    processes: usize,
    timeout: Duration,
    is_resumable: bool,
    watched: Option<PathBuf>,
    card: Option<Value>,
}

impl Worker {
    /// Any program that speaks the workers' protocol.
    pub fn new(program: Program) -> Self {
        let timeout = Duration::from_secs(120);
        Self { program, processes: 1, timeout, is_resumable: false, watched: None, card: None }
    }

    /// The agent `MODULE:NAME`. The interpreter needs the Python package `triwire`.
    pub fn python(interpreter: Program, agent: &str) -> Self {
        Self::new(interpreter.arg("-m").arg("triwire").env(AGENT_VARIABLE, agent))
    }

    /// The default export of this file. The working directory needs the npm package `triwire`.
    pub fn node(interpreter: Program, file: &Path) -> Self {
        Self::new(interpreter.arg("--eval").arg("import('triwire/worker')").env(AGENT_VARIABLE, file))
    }

    /// How many processes run: 1. All turns of a context go to the same one, so it may keep sessions in memory.
    pub fn processes(self, processes: usize) -> Self {
        Self { processes: processes.max(1), ..self }
    }

    /// How long a process may take to start, or block its event loop, and a turn wait for one: 2 minutes.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// Lets a turn run again after its process or the server has died; see [`Agent::is_resumable`].
    pub fn resumable(self) -> Self {
        Self { is_resumable: true, ..self }
    }

    /// Replaces the processes when a source file in this directory changes. The old ones finish their turns.
    pub fn reload(self, directory: impl Into<PathBuf>) -> Self {
        Self { watched: Some(directory.into()), ..self }
    }

    /// Describes the agent by this card of protocol 1.0 or 0.3, in place of the one that its code has.
    pub fn card(self, json: Value) -> Self {
        Self { card: Some(json), ..self }
    }

    /// Starts the processes, and returns once all have loaded the agent. What they print goes to standard error.
    ///
    /// # Errors
    ///
    /// If one cannot load the agent in time, or its card or a skill cannot be used.
    pub async fn start(self) -> Result<Workers> {
        let launcher = Launcher { program: self.program, timeout: self.timeout };
        let (pool, hello) = Pool::start(launcher, self.processes, self.watched).await?;
        let card = read_card(self.card.unwrap_or(hello.card))?;
        let runner = Runner { pool: Arc::new(pool), is_resumable: self.is_resumable };
        let mut skills = Skills::new();
        for declared in hello.skills {
            let runner = runner.clone();
            skills = skills.try_skill(declared.into_skill(move |turn, types, input| {
                let runner = runner.clone();
                async move { runner.take_turn(&turn, Some((&types, input))).await }
            }))?;
        }
        let skills = skills.otherwise_maybe(hello.takes_any_message.then(|| runner.clone()));
        Ok(Workers { card, runner, skills, has_inbox: hello.inbox })
    }
}

/// Our server says where the agent is and who may call it. The rest is the agent's to say.
fn read_card(json: Value) -> Result<AgentCard> {
    let unreadable = |cause| Error::caused_by(ErrorKind::Setup, "the agent's card cannot be read", &cause);
    let theirs = triwire_v03::card::read(json).map_err(unreadable)?;
    if !theirs.security_schemes.is_empty() {
        tracing::warn!("the security schemes in the agent's card are left out; only the server's own options guard it");
    }
    Ok(card::adopt(theirs, |_| true))
}

/// The running processes of a [`Worker`], as an agent. One that dies or hangs is replaced, and all end with this.
#[derive(Debug)]
pub struct Workers {
    card: AgentCard,
    runner: Runner,
    skills: Skills<Runner>,
    has_inbox: bool,
}

impl Workers {
    /// The agent's card, as it was at the start.
    pub fn card(&self) -> AgentCard {
        self.card.clone()
    }
}

impl Agent for Workers {
    fn describe(&self, card: &mut AgentCard) {
        self.skills.describe(card);
    }

    async fn reply(&self, incoming: &Incoming) -> Result<Option<Message>, AgentError> {
        self.skills.reply(incoming).await
    }

    async fn check_answer(&self, incoming: &Incoming, task: &Task) -> Result<(), AgentError> {
        self.skills.check_answer(incoming, task).await
    }

    fn takes_messages(&self, _: &Task) -> bool {
        self.has_inbox
    }

    /// The SDKs' own servers do not, so the cards that were written for them list too few.
    fn enforces_input_modes(&self, _: &AgentCard) -> bool {
        false
    }

    async fn run(&self, turn: Turn) -> Result<Outcome, AgentError> {
        self.skills.run(turn).await
    }

    fn is_ready(&self) -> bool {
        self.runner.pool.has_worker()
    }

    fn is_resumable(&self) -> bool {
        self.runner.is_resumable
    }

    async fn clean_up(&self, turn: Turn) -> Result<(), AgentError> {
        self.skills.clean_up(turn).await
    }
}
