//! A skill that another program declares in JSON.

use serde::Deserialize;
use triwire_core::Value;
use triwire_schema::{Schema, SkillType};
use triwire_server::{AgentError, Outcome, Skill, Turn};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Declaration {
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

impl Declaration {
    /// `run` gets the turn, the skill's types, and input that fits them.
    pub(crate) fn into_skill<Run>(self, run: impl Fn(Turn, SkillType, Value) -> Run + Send + Sync + 'static) -> Skill
    where
        Run: Future<Output = Result<Outcome, AgentError>> + Send + 'static,
    {
        let types = SkillType::new(self.id, Schema::new(self.input), self.output.map(Schema::new));
        let own_types = types.clone();
        let mut skill =
            Skill::with_types(types, &self.description, move |turn, input| run(turn, own_types.clone(), input));
        if let Some(name) = self.name {
            skill = skill.name(name);
        }
        skill = self.scopes.into_iter().fold(skill, Skill::scope);
        self.examples.into_iter().fold(skill, Skill::example)
    }
}
