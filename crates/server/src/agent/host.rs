//! The agents that one handler serves.

use std::borrow::Cow;

use tokio_util::sync::CancellationToken;
use triwire_core::{AgentCard, Limits, Task, resume};

use super::{AnyAgent, Extensions};
use crate::storage::Storage;
use crate::validate::InputModes;

/// The agents by tenant, and what all of their turns use.
pub(crate) struct Host {
    /// Serves each tenant that has no agent of its own.
    pub(crate) first: Profile,
    pub(crate) others: Vec<Profile>,
    pub(crate) tenants: Vec<String>,
    pub(crate) storage: Storage,
    pub(crate) limits: Limits,
    /// Tasks keep what only an operator needs.
    pub(crate) is_operated: bool,
    #[cfg(feature = "files")]
    pub(crate) fetcher: crate::push::Fetcher,
    /// Canceled when a shutdown's grace period has passed.
    pub(crate) overdue: CancellationToken,
}

/// One agent, with all that differs from the others.
pub(crate) struct Profile {
    /// Empty for the first agent.
    pub(crate) tenant: String,
    pub(crate) agent: Box<dyn AnyAgent>,
    pub(crate) resumable: bool,
    /// Every task takes messages, whatever the agent says.
    #[cfg(feature = "steps")]
    pub(crate) has_inbox: bool,
    extensions: Extensions,
    /// The handler's own extensions, if the agent's card can change and they must be added again.
    installed: Option<Extensions>,
    /// As it was at the start.
    pub(crate) card: AgentCard,
    /// `None` if the agent does not enforce them.
    pub(crate) input_modes: Option<InputModes>,
}

impl Profile {
    pub(crate) fn new(tenant: String, mut card: AgentCard, agent: Box<dyn AnyAgent>) -> Self {
        agent.describe(&mut card);
        let extensions = declared_in(&card);
        let input_modes = agent.enforces_input_modes(&card).then(|| InputModes::of([&card]));
        Self {
            tenant,
            resumable: agent.is_resumable(),
            #[cfg(feature = "steps")]
            has_inbox: false,
            agent,
            extensions,
            installed: None,
            input_modes,
            card,
        }
    }

    pub(crate) fn extensions(&self) -> Cow<'_, Extensions> {
        self.latest().map_or(Cow::Borrowed(&self.extensions), |(_, extensions)| Cow::Owned(extensions))
    }

    /// The card as it is now, if it can change.
    pub(crate) fn latest_card(&self) -> Option<AgentCard> {
        let (mut card, extensions) = self.latest()?;
        let resuming = self.card.extensions().iter().filter(|each| each.uri == resume::URI);
        card.capabilities.clone_from(&self.card.capabilities);
        card.capabilities.get_or_insert_default().extensions =
            extensions.declarations().chain(resuming).cloned().collect();
        Some(card)
    }

    fn latest(&self) -> Option<(AgentCard, Extensions)> {
        let installed = self.installed.as_ref()?;
        let card = self.agent.latest_card()?;
        let mut extensions = declared_in(&card);
        extensions.add_all(installed);
        Some((card, extensions))
    }

    /// Whether this task takes another message now: as an answer, or into its inbox.
    pub(crate) fn takes_message(&self, task: &Task) -> bool {
        #[cfg(feature = "steps")]
        if !task.state().is_settled() {
            return self.has_inbox || self.agent.takes_messages(task);
        }
        task.state().is_paused()
    }

    /// Adds the handler's extensions, and makes the cards say what is really switched on.
    pub(crate) fn complete(&mut self, installed: &Extensions, detect_repeats: bool, extended: Option<&mut AgentCard>) {
        self.extensions.add_all(installed);
        self.installed = self.agent.latest_card().map(|_| installed.clone());
        let capabilities = self.card.capabilities.get_or_insert_default();
        capabilities.streaming.get_or_insert(true);
        capabilities.push_notifications.get_or_insert(true);
        capabilities.extensions =
            self.extensions.declarations().cloned().chain([resume::declaration(detect_repeats)]).collect();
        if let Some(extended) = extended {
            capabilities.extended_agent_card = Some(true);
            self.agent.describe(extended);
            extended.capabilities = Some(capabilities.clone());
            if let Some(modes) = &mut self.input_modes {
                *modes = InputModes::of([&self.card, &*extended]);
            }
        }
    }
}

fn declared_in(card: &AgentCard) -> Extensions {
    let mut extensions = Extensions::default();
    for declared in card.extensions().iter().filter(|each| each.uri != resume::URI) {
        extensions.add(declared.clone());
    }
    extensions
}

impl Host {
    /// Whether this tenant is served. A store may hold the tasks of one that has since been removed.
    pub(crate) fn serves(&self, tenant: &str) -> bool {
        tenant.is_empty() || self.tenants.iter().any(|known| known == tenant)
    }

    /// The agent that serves this tenant.
    pub(crate) fn profile(&self, tenant: &str) -> &Profile {
        self.others.iter().find(|other| other.tenant == tenant).unwrap_or(&self.first)
    }
}
