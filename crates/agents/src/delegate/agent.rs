//! A delegate as a whole agent.

use triwire_core::{AgentCard, AgentExtension, SendMessageConfiguration, SendMessageRequest, Task, TaskState};
use triwire_schema::{Form, SkillType};
use triwire_server::{Agent, AgentError, Outcome, Turn};

use super::{Delegate, content};
use crate::{card, outcome};

impl Delegate {
    /// What the other agent's card says that it does, without where it is or how it is guarded.
    pub fn card(&self) -> AgentCard {
        let Some(theirs) = self.agent.card().cloned() else { return AgentCard::new("Proxy", "Calls another agent.") };
        // Typed parts and forms pass through, so what declares them holds here too.
        let is_ours_too = |each: &AgentExtension| SkillType::is_extension(each) || each.uri == Form::extension().uri;
        let mut card = card::adopt(theirs, |each| is_ours_too(each) || self.passes(&each.uri));
        for extension in &mut card.capabilities.get_or_insert_default().extensions {
            extension.required &= self.passes(&extension.uri);
        }
        card
    }

    /// Ends our turn as the other agent ended its own: with its question, its reason or its last word.
    pub fn outcome(task: &Task) -> Outcome {
        let message = task.status_message().filter(|message| !message.parts.is_empty()).map(content);
        match task.state() {
            TaskState::Canceled => Outcome::failed("The other agent's task was canceled."),
            state => outcome::like_theirs(state, message),
        }
    }
}

impl Agent for Delegate {
    /// Cards often list less than their agents take, so the other agent decides, unless the program chose other modes.
    fn enforces_input_modes(&self, card: &AgentCard) -> bool {
        !input_modes(card).eq(input_modes(&self.card()))
    }

    async fn run(&self, turn: Turn) -> Result<Outcome, AgentError> {
        let mut request = SendMessageRequest::new(turn.message().clone());
        request.metadata = turn.metadata().cloned();
        let modes = turn.configuration().map(|configuration| &configuration.accepted_output_modes);
        request.configuration = modes.map(|modes| SendMessageConfiguration::new().with_accepted_output_modes(modes));
        let response = self.for_turn(&turn)?.follow(&turn, request).await?;
        // An operator's retry must know that this task is of no further use.
        if let Some(task) = response.task().filter(|task| task.state().is_unsuccessful()) {
            self.remember(&turn, task).await;
        }
        if let Some(mut metadata) =
            response.task().and_then(|task| task.metadata.clone()).filter(|_| self.passes_extensions)
        {
            // Another Triwire's notes on its task, such as its skill, would be taken for ours.
            metadata.retain(|key, _| !key.starts_with("triwire/"));
            turn.merge_metadata(metadata).await?;
        }
        Ok(match (response.task(), response.message()) {
            (Some(task), _) => Self::outcome(task),
            (None, Some(reply)) if !reply.parts.is_empty() => reply.parts.clone().into(),
            (None, _) => Outcome::completed(),
        })
    }

    fn is_resumable(&self) -> bool {
        true
    }

    async fn clean_up(&self, turn: Turn) -> Result<(), AgentError> {
        self.cancel(&turn).await
    }
}

fn input_modes(card: &AgentCard) -> impl Iterator<Item = &String> {
    card.default_input_modes.iter().chain(card.skills.iter().flat_map(|skill| &skill.input_modes))
}
