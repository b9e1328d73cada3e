//! The JSON of the draft Structured Input, version 1.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use triwire_core::{AgentExtension, Part};

use crate::Violation;

pub(super) const URI: &str = "https://github.com/a2aproject/experimental-ext-structured-input/tree/main/v1";
pub(super) const PERSON: &str = "person";

#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Role {
    InputSchema,
    ValidationError,
    StructuredInput,
}

/// What a part's metadata holds under the draft's URI.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub(super) struct Tag {
    #[serde(rename = "type")]
    pub(super) role: Role,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) answer_from: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) asked_by: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) answered_by: Option<String>,
}

impl Tag {
    pub(super) fn new(role: Role) -> Self {
        Self { role, id: None, answer_from: None, asked_by: None, answered_by: None }
    }

    /// The tag and the data of a part that has this role.
    pub(super) fn of(part: &Part, role: Role) -> Option<(Self, &Value)> {
        let tag = Self::deserialize(part.metadata.as_ref()?.get(URI)?).ok()?;
        part.as_data().filter(|_| tag.role == role).map(|data| (tag, data))
    }

    /// Whether a part has a tag that cannot be read.
    pub(super) fn is_garbled_on(part: &Part) -> bool {
        part.metadata.as_ref().and_then(|metadata| metadata.get(URI)).is_some_and(|tag| Self::deserialize(tag).is_err())
    }

    pub(super) fn on(&self, data: Value) -> Part {
        let media_type = if self.role == Role::InputSchema { "application/schema+json" } else { "" };
        let mut part = Part::data(data).with_media_type(media_type);
        self.put_on(&mut part);
        part
    }

    pub(super) fn put_on(&self, part: &mut Part) {
        part.metadata.get_or_insert_default().insert(URI.into(), json!(self));
    }
}

pub(super) fn extension() -> AgentExtension {
    AgentExtension::new()
        .with_uri(URI)
        .with_description("A question may come with the JSON Schema of its answer.")
        .with_params([("jsonschema_draft", "2020-12")])
}

pub(super) fn violations_part(violations: &[Violation]) -> Part {
    let errors: Vec<Value> = violations.iter().map(Violation::to_json).collect();
    Tag::new(Role::ValidationError).on(json!({ "valid": false, "errors": errors }))
}

pub(super) fn violations_in(part: &Part) -> Vec<Violation> {
    let errors = Tag::of(part, Role::ValidationError).and_then(|(_, output)| output["errors"].as_array());
    let violation = |unit: &Value| Some(Violation::new(unit["instanceLocation"].as_str()?, unit["error"].as_str()?));
    errors.into_iter().flatten().filter_map(violation).collect()
}
