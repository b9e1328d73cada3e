//! The checks of the draft extensions, for a card that declares them.

use triwire_core::AgentCard;
use triwire_schema::SkillType;

use crate::Check;
use crate::report::{CheckResult, require};

pub(crate) fn check(card: &AgentCard) -> Option<(Check, CheckResult)> {
    card.extensions().iter().any(SkillType::is_extension).then(|| {
        let faults = SkillType::faults_in(card);
        (Check::SkillTypes, require(faults.is_empty(), faults.join("; ")))
    })
}
