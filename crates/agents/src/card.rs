//! Serving another program's agent under a card of ours.

use triwire_core::{AgentCard, AgentExtension, AgentSkill, SecurityRequirement};

/// A card that says of the agent what theirs does, and nothing of its addresses, credentials or signatures.
pub(crate) fn adopt(theirs: AgentCard, holds_here: impl Fn(&AgentExtension) -> bool) -> AgentCard {
    let mut card = AgentCard::new(&theirs.name, &theirs.description);
    let extensions = theirs.extensions().iter().filter(|extension| holds_here(extension)).cloned();
    card.capabilities.get_or_insert_default().extensions.extend(extensions);
    let unguarded = |skill: AgentSkill| skill.with_security_requirements(Vec::<SecurityRequirement>::new());
    replace_unless_empty(&mut card.skills, theirs.skills.into_iter().map(unguarded).collect());
    replace_unless_empty(&mut card.default_input_modes, theirs.default_input_modes);
    replace_unless_empty(&mut card.default_output_modes, theirs.default_output_modes);
    replace_unless_empty(&mut card.version, theirs.version);
    card.provider = theirs.provider;
    card.documentation_url = theirs.documentation_url;
    card.icon_url = theirs.icon_url;
    card
}

fn replace_unless_empty<T: Default + PartialEq>(ours: &mut T, theirs: T) {
    if theirs != T::default() {
        *ours = theirs;
    }
}
