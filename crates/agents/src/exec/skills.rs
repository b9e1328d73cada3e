//! A command's typed skills.

use std::sync::Arc;

use triwire_core::{Result, from_json};
use triwire_server::Skills;

use super::Exec;
use crate::declaration::Declaration;

impl Exec {
    /// An agent with the skills that this JSON declares, each of which runs the command [with JSON lines](Self::json_lines).
    ///
    /// It is a list of objects with `id`, `description` and the JSON Schema `input`, and perhaps `name`, the schema
    /// `output`, `scopes` and `examples`. The command runs only for a caller with those scopes, and input that fits.
    /// Each line `data` must fit `output`.
    ///
    /// # Errors
    ///
    /// If it is not such a list, or a skill [cannot be added](Skills::try_skill).
    pub fn into_skills(self, declarations: &[u8]) -> Result<Skills> {
        let exec = Arc::new(self.json_lines());
        let mut skills = Skills::new().queued();
        for declared in from_json::<Vec<Declaration>>(declarations)? {
            let exec = exec.clone();
            skills = skills.try_skill(declared.into_skill(move |turn, types, input| {
                let exec = exec.clone();
                async move { exec.take_turn(turn, Some((&types, input))).await }
            }))?;
        }
        Ok(skills)
    }
}
