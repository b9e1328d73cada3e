//! The agents that one handler serves.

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
    #[cfg(feature = "files")]
    pub(crate) fetcher: crate::files::Fetcher,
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
    pub(crate) extensions: Extensions,
    pub(crate) card: AgentCard,
    /// `None` if the agent does not enforce them.
    pub(crate) input_modes: Option<InputModes>,
}

impl Profile {
    pub(crate) fn new(tenant: String, mut card: AgentCard, agent: Box<dyn AnyAgent>) -> Self {
        agent.describe(&mut card);
        let mut extensions = Extensions::default();
        for declared in card.extensions().iter().filter(|each| each.uri != resume::URI) {
            extensions.add(declared.clone());
        }
        let input_modes = agent.enforces_input_modes(&card).then(|| InputModes::of([&card]));
        Self {
            tenant,
            resumable: agent.is_resumable(),
            #[cfg(feature = "steps")]
            has_inbox: false,
            agent,
            extensions,
            input_modes,
            card,
        }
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
