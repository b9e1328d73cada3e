//! Giving a turn to a worker, and making an outcome of how that went.

use std::sync::Arc;
use std::time::Duration;

use triwire_core::{Artifact, Part, TaskState, Value};
use triwire_schema::SkillType;
use triwire_server::{Agent, AgentError, Outcome, Turn};

use super::frames::{Ended, ErrorKind, ToWorker};
use super::pool::Pool;
use super::scope::{Finish, Run, Scope};
use super::start::{self, Start};

/// The checkpoint that counts the workers that a task has lost.
const LOSSES: &str = "worker/losses";
/// The task may be what ends its workers, and with them everybody else's turns.
const MOST_LOSSES: u32 = 3;

#[derive(Clone, Debug)]
pub(super) struct Runner {
    pub(super) pool: Arc<Pool>,
    pub(super) is_resumable: bool,
}

impl Runner {
    pub(super) async fn take_turn(
        &self,
        turn: &Turn,
        call: Option<(&SkillType, Value)>,
    ) -> Result<Outcome, AgentError> {
        tokio::select! {
            biased;
            () = turn.canceled() => Err("canceled".into()),
            outcome = self.hand_over(turn, call) => outcome,
        }
    }

    async fn hand_over(&self, turn: &Turn, call: Option<(&SkillType, Value)>) -> Result<Outcome, AgentError> {
        let skill = call.as_ref().map(|(skill, _)| *skill);
        let run = self.begin(turn).await?;
        let start = Start::of_turn(turn, call).await?.for_sdk(run.worker.is_v03);
        let scope = Scope::open(&run, &ToWorker::Run(&start));
        drop(start);
        match scope.finish().await? {
            Finish::Settled(settled) => {
                if settled.state == TaskState::AuthRequired {
                    start::remember_pause_for_access(turn).await?;
                }
                Ok(settled.into_outcome())
            }
            Finish::Returned(Ended::Error { kind: ErrorKind::Rejected, message }) => Ok(Outcome::rejected(message)),
            Finish::Returned(ended) => completed_with(ended.into_result()?, skill),
            Finish::Lost => self.after_loss(turn, run.worker.fate()).await,
        }
    }

    async fn begin<'a>(&self, turn: &'a Turn) -> Result<Run<'a>, AgentError> {
        Ok(Run { turn, worker: self.pool.worker_of(&turn.task().context_id).await?, attempts: Arc::default() })
    }

    /// A wait that is over at once begins a new run, which replays the steps.
    async fn after_loss(&self, turn: &Turn, fate: &str) -> Result<Outcome, AgentError> {
        let losses = turn.restore::<u32>(LOSSES)?.unwrap_or(0) + 1;
        if !self.is_resumable || losses > MOST_LOSSES {
            return Err(AgentError::public(format!("The agent's worker {fate}.")));
        }
        turn.checkpoint(LOSSES, &losses).await?;
        Ok(Outcome::waiting(format!("worker/{}", turn.task().id), Duration::ZERO))
    }
}

fn completed_with(value: Value, skill: Option<&SkillType>) -> Result<Outcome, AgentError> {
    let is_typed = skill.is_some_and(|skill| skill.output().is_some());
    let part = match (value, skill) {
        (Value::Null, _) if !is_typed => return Ok(Outcome::completed()),
        (Value::String(text), _) if !is_typed => Part::text(text),
        (data, Some(skill)) => skill.output_part(data)?,
        (data, None) => Part::data(data),
    };
    Ok(Artifact::named("result", part).into())
}

impl Agent for Runner {
    async fn run(&self, turn: Turn) -> Result<Outcome, AgentError> {
        self.take_turn(&turn, None).await
    }

    async fn clean_up(&self, turn: Turn) -> Result<(), AgentError> {
        let run = self.begin(&turn).await?;
        let start = Start::of_clean_up(&turn).for_sdk(run.worker.is_v03);
        match Scope::open(&run, &ToWorker::CleanUp(&start)).finish().await? {
            Finish::Returned(ended) => ended.into_result().map(drop),
            Finish::Settled(_) | Finish::Lost => Ok(()),
        }
    }
}
