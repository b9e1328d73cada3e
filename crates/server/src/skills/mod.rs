//! An agent that is made of typed skills.

mod route;
mod skill;

use std::fmt;

use route::{Input, Route, route};
pub use skill::{Skill, SkillOutput};
use triwire_core::{AgentCard, AgentSkill, Error, ErrorKind, Message, Role, Struct, Task};
use triwire_schema::{Form, SkillType};

use crate::{Agent, AgentError, Incoming, Outcome, SKILL_ID, Turn};

/// An agent that gives each message to the [`Skill`] that it is for, and puts its skills and their schemas in its card.
///
/// A caller who may not use the skill, or whose input does not fit, is refused before a task is stored.
///
/// ```
/// use triwire_server::{AgentError, Skill, Skills, Turn};
///
/// #[derive(serde::Deserialize, schemars::JsonSchema)]
/// struct Numbers {
///     a: i32,
///     b: i32,
/// }
///
/// async fn add(_: Turn, numbers: Numbers) -> Result<i64, AgentError> {
///     Ok(i64::from(numbers.a) + i64::from(numbers.b))
/// }
///
/// let agent = Skills::new().skill(Skill::new("add", "Adds two numbers.", add).scope("maths"));
/// ```
#[must_use]
pub struct Skills<Fallback = fn(Turn) -> std::future::Ready<Result<(), AgentError>>> {
    skills: Vec<Skill>,
    fallback: Option<Fallback>,
    queues_turns: bool,
}

impl Skills {
    /// One with no skills yet.
    pub fn new() -> Self {
        Self { skills: Vec::new(), fallback: None, queues_turns: false }
    }

    /// Gives this agent each message that names no skill, and does not fit exactly one. Without it, the caller is told
    /// what the skills are.
    ///
    /// The whole is resumable only if its server says so, whatever this agent says of itself.
    pub fn otherwise<Fallback: Agent>(self, agent: Fallback) -> Skills<Fallback> {
        self.otherwise_maybe(Some(agent))
    }

    /// The same, for a program that learns only at run time whether it has such an agent.
    pub fn otherwise_maybe<Fallback: Agent>(self, fallback: Option<Fallback>) -> Skills<Fallback> {
        Skills { skills: self.skills, fallback, queues_turns: self.queues_turns }
    }
}

impl Default for Skills {
    fn default() -> Self {
        Self::new()
    }
}

impl<Fallback> Skills<Fallback> {
    /// Adds a skill.
    ///
    /// # Panics
    ///
    /// If another has its id or its input's media type, or one of its schemas [cannot be used](triwire_schema::Schema::check_usable).
    pub fn skill(self, skill: Skill) -> Self {
        self.try_skill(skill).unwrap_or_else(|error| panic!("{error}"))
    }

    /// Adds a skill that was declared at run time.
    ///
    /// # Errors
    ///
    /// Where [`skill`](Self::skill) would panic.
    pub fn try_skill(mut self, skill: Skill) -> Result<Self, Error> {
        let about = |why: &dyn fmt::Display| Error::setup(format!("the skill {:?}: {why}", skill.id()));
        let is_alike = |other: &Skill| {
            other.id() == skill.id()
                || other.types.input_media_type().eq_ignore_ascii_case(skill.types.input_media_type())
        };
        if skill.id().is_empty() || self.skills.iter().any(is_alike) {
            return Err(about(&"it needs an id and a media type of its own"));
        }
        for schema in [Some(skill.types.input()), skill.types.output()].into_iter().flatten() {
            schema.check_usable().map_err(|error| about(&error))?;
        }
        self.skills.push(skill);
        Ok(self)
    }

    /// Says that each skill only waits until it calls [`Turn::leave_queue`]; see [`Agent::queues_turns`].
    pub fn queued(self) -> Self {
        Self { queues_turns: true, ..self }
    }

    /// The skill of a task that has begun with one.
    fn skill_of(&self, task: &Task) -> Result<Option<&Skill>, AgentError> {
        if self.skills.is_empty() {
            return Ok(None);
        }
        let Some(id) = task.metadata.as_ref().and_then(|metadata| metadata.get(SKILL_ID)?.as_str()) else {
            // Its run may not have come so far yet.
            let has_asked = task.history.iter().any(|message| message.role() == Role::Agent);
            return Ok(if has_asked { None } else { self.first_route(task) });
        };
        let gone = || Error::new(ErrorKind::UnsupportedOperation, format!("this agent no longer has the skill {id:?}"));
        self.skills.iter().find(|skill| skill.id() == id).map(Some).ok_or_else(|| AgentError::refusal(gone()))
    }

    fn first_route(&self, task: &Task) -> Option<&Skill> {
        match route(&self.skills, task.history.first()?) {
            Route::Named(skill, _) | Route::Fits(skill) => Some(skill),
            Route::Unclear(_) => None,
        }
    }
}

impl<Fallback: Agent> Agent for Skills<Fallback> {
    fn describe(&self, card: &mut AgentCard) {
        match &self.fallback {
            Some(fallback) => fallback.describe(card),
            // That is the skill of a card which was given none.
            None => card.skills.retain(|listed| listed.id != "default"),
        }
        for entry in self.skills.iter().map(Skill::card_entry) {
            card.skills.retain(|listed: &AgentSkill| listed.id != entry.id);
            card.skills.push(entry);
        }
        let extensions = &mut card.capabilities.get_or_insert_default().extensions;
        let ours = SkillType::extensions(self.skills.iter().map(|skill| &skill.types));
        for extension in ours.into_iter().chain([Form::extension()]) {
            extensions.retain(|declared| declared.uri != extension.uri);
            extensions.push(extension);
        }
    }

    async fn reply(&self, incoming: &Incoming) -> Result<Option<Message>, AgentError> {
        let checked = match (route(&self.skills, incoming.message()), &self.fallback) {
            (Route::Named(skill, input), _) => skill.authorize(incoming.caller()).and_then(|()| input?.check(skill)),
            (Route::Fits(skill), _) => skill.authorize(incoming.caller()),
            (Route::Unclear(_), Some(fallback)) => return fallback.reply(incoming).await,
            (Route::Unclear(fitting), None) => {
                return route::advice(&self.skills, &fitting, incoming.message())
                    .map(Some)
                    .map_err(AgentError::refusal);
            }
        };
        checked.map(|()| None).map_err(AgentError::refusal)
    }

    async fn check_answer(&self, incoming: &Incoming, task: &Task) -> Result<(), AgentError> {
        match (self.skill_of(task)?, &self.fallback) {
            (Some(skill), _) => skill.authorize(incoming.caller()).map_err(AgentError::refusal),
            (None, Some(fallback)) => fallback.check_answer(incoming, task).await,
            (None, None) => Ok(()),
        }
    }

    fn takes_messages(&self, task: &Task) -> bool {
        match self.skill_of(task) {
            Ok(Some(skill)) => skill.has_inbox,
            _ => self.fallback.as_ref().is_some_and(|fallback| fallback.takes_messages(task)),
        }
    }

    fn enforces_input_modes(&self, card: &AgentCard) -> bool {
        self.fallback.as_ref().is_none_or(|fallback| fallback.enforces_input_modes(card))
    }

    async fn run(&self, turn: Turn) -> Result<Outcome, AgentError> {
        let task = turn.task();
        let is_named = task.metadata.as_ref().is_some_and(|metadata| metadata.contains_key(SKILL_ID));
        let (Some(skill), Some(first)) = (self.skill_of(task)?, task.history.first()) else {
            let fallback = self.fallback.as_ref().ok_or("the task has no skill")?;
            if !fallback.queues_turns() {
                turn.leave_queue().await?;
            }
            return fallback.run(turn).await;
        };
        if !is_named {
            // After a crash and a deploy, this may be another skill than the one that was checked.
            skill.authorize(turn.caller()).map_err(AgentError::refusal)?;
            turn.merge_metadata(Struct::from([(SKILL_ID, skill.id())])).await?;
            // Or the skill's first report could be stored apart from the step that follows it, and a crash repeat it.
            turn.0.outbox.restart_hold();
        }
        if !self.queues_turns {
            turn.leave_queue().await?;
        }
        skill.run(turn.clone(), &Input::for_skill(skill, first)?.value).await
    }

    fn is_ready(&self) -> bool {
        self.fallback.as_ref().is_none_or(Agent::is_ready)
    }

    fn queues_turns(&self) -> bool {
        self.queues_turns || self.fallback.as_ref().is_some_and(Agent::queues_turns)
    }

    async fn clean_up(&self, turn: Turn) -> Result<(), AgentError> {
        match (self.skill_of(turn.task()), &self.fallback) {
            (Ok(None), Some(fallback)) => fallback.clean_up(turn).await,
            _ => Ok(()),
        }
    }
}

impl<Fallback> fmt::Debug for Skills<Fallback> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Skills").field("skills", &self.skills).finish_non_exhaustive()
    }
}
