//! Which skill a message is for, and with what input.

use std::borrow::Cow;

use serde_json::Value;
use triwire_core::{Error, ErrorKind, Message, Part, Result};
use triwire_schema::Violation;

use super::Skill;

/// A skill's input, and the part that it came in.
pub(super) struct Input<'a> {
    pub(super) value: Cow<'a, Value>,
    index: usize,
    is_data: bool,
}

pub(super) enum Route<'s, 'm> {
    /// The message names this skill. Its input has not been checked.
    Named(&'s Skill, Result<Input<'m>>),
    /// It names none, and fits this one alone.
    Fits(&'s Skill),
    /// It names none, and fits so many.
    Unclear(Vec<&'s Skill>),
}

pub(super) fn route<'s, 'm>(skills: &'s [Skill], message: &'m Message) -> Route<'s, 'm> {
    if skills.is_empty() {
        return Route::Unclear(Vec::new());
    }
    let mut typed = skills.iter().filter(|skill| message.parts.iter().any(|part| skill.types.is_called_by(part)));
    match (typed.next(), typed.next()) {
        (Some(skill), None) => return Route::Named(skill, Input::for_skill(skill, message)),
        (Some(first), Some(second)) => return Route::Unclear(vec![first, second]),
        _ => {}
    }
    if let Some(skill) = skills.iter().find(|skill| after_id(skill, message).is_some()) {
        // Words that begin with one skill's id are never another's input.
        return Input::after_id(skill, message)
            .map_or(Route::Unclear(Vec::new()), |input| Route::Named(skill, Ok(input)));
    }
    let Some(input) = Input::first(message) else { return Route::Unclear(Vec::new()) };
    let fitting: Vec<&Skill> = skills.iter().filter(|skill| skill.violations(&input.value).is_empty()).collect();
    if let [skill] = *fitting { Route::Fits(skill) } else { Route::Unclear(fitting) }
}

/// The rest of a message's first text, if its first word is this skill's id.
fn after_id<'a>(skill: &Skill, message: &'a Message) -> Option<&'a str> {
    let rest = message.parts.first()?.as_text()?.trim().strip_prefix(skill.id())?;
    (rest.is_empty() || rest.starts_with(char::is_whitespace)).then(|| rest.trim_start())
}

impl<'a> Input<'a> {
    /// The input of a message that is known to be for this skill.
    pub(super) fn for_skill(skill: &Skill, message: &'a Message) -> Result<Self> {
        let Some(index) = message.parts.iter().position(|part| skill.types.is_called_by(part)) else {
            let input = Self::after_id(skill, message).or_else(|| Self::first(message));
            return input.ok_or_else(|| Error::invalid("message.parts", "has no data and no text"));
        };
        let not_json = || Error::invalid(format!("message.parts[{index}]"), "must hold its JSON as data");
        Self::data(message, index).ok_or_else(not_json)
    }

    /// For a caller that cannot give a media type: the skill's id as text, and then JSON or a data part.
    fn after_id(skill: &Skill, message: &'a Message) -> Option<Self> {
        let rest = after_id(skill, message)?;
        Self::first_data(message).or_else(|| skill.types.input().value_in(rest).map(Self::typed))
    }

    /// The first data part, or else the text: as JSON if it is an object or a list.
    pub(super) fn first(message: &'a Message) -> Option<Self> {
        Self::first_data(message).or_else(|| {
            message.parts.iter().find_map(Part::as_text)?;
            Some(Self::typed(message.data().unwrap_or_else(|_| message.text().into())))
        })
    }

    fn first_data(message: &'a Message) -> Option<Self> {
        (0..message.parts.len()).find_map(|index| Self::data(message, index))
    }

    fn data(message: &'a Message, index: usize) -> Option<Self> {
        Some(Self { value: Cow::Borrowed(message.parts[index].as_data()?), index, is_data: true })
    }

    fn typed(value: Value) -> Self {
        Self { value: Cow::Owned(value), index: 0, is_data: false }
    }

    pub(super) fn check(&self, skill: &Skill) -> Result<()> {
        let field = format!("message.parts[{}].{}", self.index, if self.is_data { "data" } else { "text" });
        match &*skill.violations(&self.value) {
            [] => Ok(()),
            violations => Err(Violation::to_error(violations, &field)),
        }
    }
}

/// What to tell a caller whose message fits these skills, which are none or several. Words get a reply, and JSON an error.
pub(super) fn advice(skills: &[Skill], fitting: &[&Skill], message: &Message) -> Result<Message> {
    const HOW: &str = "Put a skill's id before its input, or give the data that skill's media type.";
    let Some(input) = Input::first(message).filter(|input| !input.value.is_string()) else {
        let line = |skill: &Skill| {
            let fields: Vec<String> = skill.types.input().fields().iter().map(ToString::to_string).collect();
            let takes = if fields.is_empty() { "{}".into() } else { fields.join(", ") };
            format!("\n- {}: {} It takes {takes}.", skill.id(), skill.description())
        };
        return Ok(Message::agent(format!("My skills are:{}\n\n{HOW}", skills.iter().map(line).collect::<String>())));
    };
    if let [only] = skills {
        input.check(only)?;
    }
    let why = if fitting.is_empty() {
        let first_violation =
            |skill: &Skill| Some(format!("{} ({})", skill.id(), skill.violations(&input.value).first()?));
        format!("fits none of the skills {}", skills.iter().filter_map(first_violation).collect::<Vec<_>>().join(", "))
    } else {
        format!("could be for the skills {}", fitting.iter().map(|skill| skill.id()).collect::<Vec<_>>().join(", "))
    };
    Err(Error::new(ErrorKind::InvalidParams, format!("{HOW} This message {why}")).with_field("message.parts"))
}
