//! A skill's types, as a card declares them.

mod wire;

use serde::de::DeserializeOwned;
use serde_json::Value;
use triwire_core::{
    AgentCard, AgentExtension, Error, ErrorKind, Message, Part, Result, SendMessageResponse, read_json,
};

use crate::{Schema, Violation};

/// What a skill takes and gives: a media type and a schema for each. A data part with the input's type calls the skill.
#[derive(Clone, Debug, PartialEq)]
pub struct SkillType {
    id: String,
    input: Typed,
    output: Option<Typed>,
}

#[derive(Clone, Debug, PartialEq)]
struct Typed {
    media_type: String,
    schema: Schema,
}

impl SkillType {
    /// The types of the skill with this id. Their media types are made from it.
    pub fn new(id: impl Into<String>, input: Schema, output: Option<Schema>) -> Self {
        let id = id.into();
        let allowed = |each: char| if each.is_ascii_alphanumeric() { each.to_ascii_lowercase() } else { '-' };
        let stem: String = id.chars().map(allowed).collect();
        let typed =
            |side, schema| Typed { media_type: format!("application/vnd.triwire.{stem}.{side}.v1+json"), schema };
        Self { input: typed("input", input), output: output.map(|schema| typed("output", schema)), id }
    }

    /// The same with media types of your own, such as `application/vnd.example.order.v2+json`.
    #[must_use]
    pub fn with_media_types(mut self, input: impl Into<String>, output: impl Into<String>) -> Self {
        self.input.media_type = input.into();
        if let Some(typed) = &mut self.output {
            typed.media_type = output.into();
        }
        self
    }

    /// Those of each skill in this card that has types. A schema that it gives by a URL is not fetched, and takes anything.
    pub fn all_in(card: &AgentCard) -> Vec<Self> {
        wire::read(card)
    }

    /// Those of one skill in this card.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::InvalidParams`], with the ids of the skills that have types, if this one is not among them.
    pub fn find(card: &AgentCard, id: &str) -> Result<Self> {
        let all = Self::all_in(card);
        all.iter().find(|skill| skill.id == id).cloned().ok_or_else(|| {
            let what = if card.skills.iter().any(|skill| skill.id == id) { "no types for the" } else { "no" };
            let ids: Vec<&str> = all.iter().map(Self::id).collect();
            let others = if ids.is_empty() { "none".into() } else { ids.join(", ") };
            Error::new(
                ErrorKind::InvalidParams,
                format!("the card has {what} skill {id:?}; with types it has {others}"),
            )
        })
    }

    /// The extensions that declare these in a card.
    pub fn extensions<'a>(skills: impl IntoIterator<Item = &'a Self>) -> Vec<AgentExtension> {
        wire::extensions(&skills.into_iter().collect::<Vec<_>>()).into()
    }

    /// Whether this is one of those extensions.
    pub fn is_extension(extension: &AgentExtension) -> bool {
        wire::URIS.contains(&&*extension.uri)
    }

    /// Each rule that the card's declarations break.
    pub fn faults_in(card: &AgentCard) -> Vec<String> {
        wire::faults(card)
    }

    /// The skill's id.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// The schema of its input.
    pub fn input(&self) -> &Schema {
        &self.input.schema
    }

    /// The media type of its input.
    pub fn input_media_type(&self) -> &str {
        &self.input.media_type
    }

    /// The schema of its result, if that is data.
    pub fn output(&self) -> Option<&Schema> {
        self.output.as_ref().map(|output| &output.schema)
    }

    /// The media type of that.
    pub fn output_media_type(&self) -> Option<&str> {
        self.output.as_ref().map(|output| &*output.media_type)
    }

    /// Whether a part asks for this skill by its media type.
    pub fn is_called_by(&self, part: &Part) -> bool {
        !part.media_type.is_empty() && wire::matches(&self.input.media_type, &part.media_type)
    }

    /// The part that calls the skill with this input.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::InvalidParams`], with the field, if the input does not fit.
    pub fn input_part(&self, input: Value) -> Result<Part> {
        self.input.part(input, "input")
    }

    /// The part that holds this result. It has no media type if the skill declares none.
    ///
    /// # Errors
    ///
    /// The same, if the result does not fit.
    pub fn output_part(&self, output: Value) -> Result<Part> {
        match &self.output {
            Some(typed) => typed.part(output, "output"),
            None => Ok(Part::data(output)),
        }
    }

    /// Checks a part that was made elsewhere, if it says that it is of the skill's output type.
    ///
    /// # Errors
    ///
    /// The same, if it is not.
    pub fn check_output(&self, part: &Part) -> Result<()> {
        match self.output.as_ref().filter(|typed| wire::matches(&typed.media_type, &part.media_type)) {
            Some(typed) => typed.part(part.as_data().cloned().unwrap_or_default(), "output").map(drop),
            None => Ok(()),
        }
    }

    /// A skill's result among all that its agent gave, as a type of your own: the last data that has a media type, or else
    /// the last data, the text or nothing.
    ///
    /// # Errors
    ///
    /// If that is not a `T`.
    pub fn read_result<T: DeserializeOwned>(response: &SendMessageResponse) -> Result<T> {
        let said = response.message().or_else(|| response.task()?.status_message());
        let artifacts = response.task().into_iter().flat_map(|task| &task.artifacts);
        let parts = said.into_iter().flat_map(|said| &said.parts).chain(artifacts.flat_map(|each| &each.parts));
        let data = parts.filter(|part| part.as_data().is_some()).max_by_key(|part| !part.media_type.is_empty());
        let read = match data.and_then(Part::as_data) {
            Some(data) => crate::schema::read_typed(data),
            None => Message::agent(response.text()).parse(),
        };
        read.or_else(|error| if data.is_some() { Err(error) } else { read_json(Value::Null).map_err(|_| error) })
    }
}

impl Typed {
    fn part(&self, data: Value, field: &str) -> Result<Part> {
        match &*self.schema.violations(&data) {
            [] => Ok(Part::data(data).with_media_type(&self.media_type)),
            violations => Err(Violation::to_error(violations, field)),
        }
    }
}
