//! Matching a message's parts against the media types in a card.

use triwire_core::part::Content;
use triwire_core::{AgentCard, Error, ErrorKind, Message, Part, Result};

/// The media types that an agent's cards or any of their skills take, in lower case and without parameters.
#[derive(Debug)]
pub(crate) struct InputModes(Vec<String>);

impl InputModes {
    pub(crate) fn of<'a>(cards: impl IntoIterator<Item = &'a AgentCard>) -> Self {
        let declared = cards.into_iter().flat_map(|card| {
            card.default_input_modes.iter().chain(card.skills.iter().flat_map(|skill| &skill.input_modes))
        });
        let mut modes: Vec<String> = declared
            .map(|mode| essence(mode))
            .map(|mode| if mode == "text" { "text/*".into() } else { mode })
            .collect();
        modes.sort_unstable();
        modes.dedup();
        if modes.iter().any(|mode| mode == "*/*") {
            modes.clear();
        }
        Self(modes)
    }

    pub(crate) fn check(&self, message: &Message) -> Result<()> {
        let refused = message.parts.iter().enumerate().find(|(_, part)| !self.0.is_empty() && !self.takes(part));
        let Some((index, part)) = refused else { return Ok(()) };
        let what = match &part.content {
            _ if !part.media_type.is_empty() => format!("{:?}", part.media_type),
            Some(Content::Text(_)) => "text".into(),
            Some(Content::Data(_)) => "JSON data".into(),
            _ => "files".into(),
        };
        let field = format!("message.parts[{index}]");
        let message = format!("{field}: this agent does not take {what}; it takes {}", self.0.join(", "));
        Err(Error::new(ErrorKind::ContentTypeNotSupported, message).with_field(field))
    }

    /// A part that names no type passes if any mode could describe it.
    fn takes(&self, part: &Part) -> bool {
        let declared = essence(&part.media_type);
        let is_text = |mode: &str| mode.starts_with("text/");
        let is_json = |mode: &str| mode.ends_with("json");
        self.0.iter().any(|mode| match &part.content {
            _ if !declared.is_empty() => {
                mode.strip_suffix('*').map_or(*mode == declared, |kind| declared.starts_with(kind))
            }
            Some(Content::Text(_)) => is_text(mode),
            Some(Content::Data(_)) => is_json(mode) || mode == "application/*",
            _ => !is_text(mode) && !is_json(mode),
        })
    }
}

fn essence(media_type: &str) -> String {
    media_type.split(';').next().unwrap_or_default().trim().to_ascii_lowercase()
}
