//! A command's typed skills.

use std::sync::Arc;

use serde::Deserialize;
use triwire_core::{Result, Value, from_json};
use triwire_schema::{Schema, SkillType};
use triwire_server::{Skill, Skills};

use super::Exec;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Declaration {
    id: String,
    name: Option<String>,
    description: String,
    input: Value,
    output: Option<Value>,
    #[serde(default)]
    scopes: Vec<String>,
    #[serde(default)]
    examples: Vec<Value>,
}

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
            let types = SkillType::new(declared.id, Schema::new(declared.input), declared.output.map(Schema::new));
            let called = Arc::new((exec.clone(), types.clone()));
            let mut skill = Skill::with_types(types, &declared.description, move |turn, input| {
                let called = called.clone();
                async move { called.0.take_turn(turn, Some((&called.1, input))).await }
            });
            if let Some(name) = declared.name {
                skill = skill.name(name);
            }
            skill = declared.scopes.into_iter().fold(skill, Skill::scope);
            skills = skills.try_skill(declared.examples.into_iter().fold(skill, Skill::example))?;
        }
        Ok(skills)
    }
}
