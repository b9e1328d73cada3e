//! A command as an agent.

mod form;
mod lines;
mod plain;
mod skills;

use std::time::Duration;

use futures_util::TryFutureExt;
use tokio::io::AsyncWriteExt;
use tokio::process::{ChildStdin, ChildStdout};
use tokio::sync::Semaphore;
use triwire_core::{AgentCard, Caller, Error, Value};
use triwire_schema::{Form, SkillType};
use triwire_server::{Agent, AgentError, Outcome, Turn};

use crate::Program;
use crate::program::Process;
use crate::text::{self, Output};

/// Runs a command once for each turn. The message's text is its standard input, its standard output streams back as
/// the artifact `output`, and its standard error goes to the log. A non-zero exit fails the task.
///
/// Its environment has `A2A_TASK_ID`, `A2A_CONTEXT_ID` and `A2A_CALLER`, beside what [`Program`] allows.
///
/// ```no_run
/// # async fn serve() -> triwire::Result<()> {
/// let exec = triwire_agents::Exec::new("tr a-z A-Z".parse()?);
/// triwire::Server::new(exec.card(), exec).serve("127.0.0.1:41241").await
/// # }
/// ```
#[derive(Debug)]
#[must_use]
pub struct Exec {
    program: Program,
    json_lines: bool,
    time_limit: Duration,
    output_limit: usize,
    permits: Semaphore,
}

impl Exec {
    /// An agent that runs this program.
    pub fn new(program: Program) -> Self {
        let time_limit = Duration::from_secs(600);
        Self { program, json_lines: false, time_limit, output_limit: 16 << 20, permits: Semaphore::new(16) }
    }

    /// Gives the program the whole turn as one line of JSON, with the fields `text`, `message`, `task`, `earlierTasks`,
    /// `referencedTasks`, `metadata`, `configuration`, `caller` and `tenant`. It has `skill` and `input` too if
    /// the program has [skills](Self::into_skills), and `answer` after a form. Each line that it prints is one of:
    ///
    /// | Line | Effect |
    /// |---|---|
    /// | `{"text": "…"}` | adds to the artifact `output` |
    /// | `{"progress": "…"}` | says how the work is going |
    /// | `{"data": JSON}`, `{"file": "PATH"}` | adds an artifact that holds it |
    /// | `{"artifact": {…}}` | adds an artifact as A2A writes it |
    /// | `{"metadata": {…}}` | merges into the task's metadata |
    /// | `{"ask": "…"}`, `{"reject": "…"}` | how the turn ends once the program has exited |
    /// | `{"form": {"question": "…", "schema": {…}}}` | asks until an answer fits the schema; with `"person": true`, one from a person |
    /// | `{"fail": "…"}` | fails the task with this reason, and ends the program |
    pub fn json_lines(mut self) -> Self {
        self.json_lines = true;
        self
    }

    /// How long one process may run: 10 minutes.
    pub fn timeout(mut self, limit: Duration) -> Self {
        self.time_limit = limit;
        self
    }

    /// How many bytes one process may print, with the files that it returns: 16 MiB.
    pub fn max_output(mut self, bytes: usize) -> Self {
        self.output_limit = bytes;
        self
    }

    /// How many processes run at once: 16, and at least 1. Further turns wait in order, and outlive a restart.
    pub fn concurrency(mut self, processes: usize) -> Self {
        self.permits = Semaphore::new(processes.clamp(1, Semaphore::MAX_PERMITS));
        self
    }

    /// A card with the media types that it takes. It says nothing of the command, whose words may be secrets.
    pub fn card(&self) -> AgentCard {
        let card = AgentCard::new("Command", "Runs a command on each message.");
        if self.json_lines {
            return card;
        }
        card.with_default_input_modes(["text/*"]).with_default_output_modes(["text/plain"])
    }

    /// Feeds the process its input and relays its output, until it exits.
    async fn run_process(
        &self,
        turn: &Turn,
        process: &mut Process,
        (mut stdin, stdout): (ChildStdin, ChildStdout),
        input: String,
        skill: Option<&SkillType>,
    ) -> Result<Outcome, AgentError> {
        let feed = async move {
            let _need_not_read_it = stdin.write_all(input.as_bytes()).await;
            Ok(())
        };
        let mut output = Output::new(turn, "output");
        let budget = OutputBudget { left: self.output_limit, limit: self.output_limit };
        let relay = async {
            if self.json_lines {
                lines::relay(stdout, budget, turn, skill, &mut output).await
            } else {
                plain::relay(stdout, budget, &mut output).await.map(|()| Outcome::completed())
            }
        };
        let ((), outcome, status) = tokio::try_join!(feed, relay, process.wait().err_into::<AgentError>())?;
        if !status.success() {
            return Err(AgentError::public(format!("The command failed ({status}).")));
        }
        output.finish().await?;
        Ok(outcome)
    }

    async fn take_turn(&self, turn: Turn, call: Option<(&SkillType, Value)>) -> Result<Outcome, AgentError> {
        let task = turn.task();
        let answer = match form::answer(&turn) {
            Ok(answer) => answer,
            Err(question) => return Ok(Outcome::input_required(*question)),
        };
        if task.context_id.contains('\0') {
            return Ok(Outcome::rejected("A contextId with a NUL character cannot be given to a command."));
        }
        if self.permits.available_permits() == 0 {
            turn.progress("Waiting for an earlier command to end").await?;
        }
        let _permit = turn.cancellation().run_until_cancelled(self.permits.acquire()).await.ok_or("canceled")??;

        let skill = call.as_ref().map(|(skill, _)| *skill);
        let input = if self.json_lines {
            lines::input(&turn, call, answer).await?
        } else {
            text::of_parts(&turn.export_files(turn.message().clone()).await?.parts)
        };
        let program = self.program.clone().env("A2A_TASK_ID", &task.id).env("A2A_CONTEXT_ID", &task.context_id);
        turn.leave_queue().await?;
        let (mut process, stdin, stdout) = program.env("A2A_CALLER", turn.caller().map_or("", Caller::name)).start()?;
        let result = tokio::select! {
            result = self.run_process(&turn, &mut process, (stdin, stdout), input, skill) => result,
            () = turn.canceled() => Err("canceled".into()),
            () = tokio::time::sleep(self.time_limit) => {
                Err(AgentError::public(format!("The command ran past its time limit of {:?}.", self.time_limit)))
            }
        };
        process.stop().await;
        result
    }
}

impl Agent for Exec {
    fn describe(&self, card: &mut AgentCard) {
        if self.json_lines {
            card.capabilities.get_or_insert_default().extensions.push(Form::extension());
        }
    }

    async fn run(&self, turn: Turn) -> Result<Outcome, AgentError> {
        self.take_turn(turn, None).await
    }

    fn queues_turns(&self) -> bool {
        true
    }
}

/// How many more bytes a process may output.
struct OutputBudget {
    left: usize,
    limit: usize,
}

impl OutputBudget {
    /// One byte more than is left, so that a read can tell whether the output is too long.
    fn read_limit(&self) -> u64 {
        (self.left as u64).saturating_add(1)
    }

    fn spend(&mut self, bytes: usize) -> Result<(), AgentError> {
        let spent = || AgentError::public(Error::too_large("the command's output", self.limit).message());
        self.left = self.left.checked_sub(bytes).ok_or_else(spent)?;
        Ok(())
    }
}
