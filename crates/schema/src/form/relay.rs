//! Passing a form on, by the draft's rules for intermediaries.

use triwire_core::Message;

use super::wire::{Role, Tag};

/// Passes another agent's forms up to our caller, and the answers back down. It changes ids and nothing that was
/// answered, and leaves it to the asking agent to check that.
#[derive(Clone, Copy, Debug)]
pub struct Relay<'a> {
    prefix: &'a str,
}

impl<'a> Relay<'a> {
    /// One for a remote task. The ids of its forms get this prefix, which sets them apart from others in our own task.
    pub fn new(prefix: &'a str) -> Self {
        Self { prefix }
    }

    /// Makes the other agent's question ours. `asked_by` is its name, unless it asks for yet another.
    pub fn up(self, question: &mut Message, asked_by: Option<&str>) {
        for part in &mut question.parts {
            if let Some((mut tag, _)) = Tag::of(part, Role::InputSchema) {
                tag.id = tag.id.map(|id| format!("{}{id}", self.prefix));
                tag.asked_by = tag.asked_by.or(asked_by.map(str::to_owned));
                tag.put_on(part);
            }
        }
    }

    /// Makes our caller's answer one for the other agent. An answer to some other question does not reach it.
    pub fn down(self, answer: &mut Message) {
        for part in &mut answer.parts {
            let Some((mut tag, _)) = Tag::of(part, Role::StructuredInput) else { continue };
            let Some(id) = tag.id.take() else { continue };
            match id.strip_prefix(self.prefix) {
                Some(own) => Tag { id: Some(own.into()), ..tag }.put_on(part),
                // With no data and an id that no form has, the other agent asks again.
                None => *part = Tag { id: Some(String::new()), ..tag }.on(serde_json::json!({})),
            }
        }
    }
}
