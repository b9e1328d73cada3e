//! What is new in an event.

use std::collections::HashMap;

use triwire_core::stream_response::Payload;
use triwire_core::{Artifact, Message, Part, StreamResponse, Task};

/// Something new in a [`RemoteTurn`](super::RemoteTurn).
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Update {
    /// The agent has answered with a task, whose ids are now known.
    Begun,
    /// The agent says how the work is going.
    Progress(Message),
    /// An artifact, or a piece of one.
    #[non_exhaustive]
    Artifact {
        /// The content.
        artifact: Artifact,
        /// Whether it adds to the artifact with its id, instead of replacing it.
        append: bool,
        /// Whether the artifact is now whole.
        last: bool,
    },
}

pub(super) fn between(known: &Task, event: &StreamResponse) -> Vec<Update> {
    let mut updates = Vec::new();
    let mut progress =
        event.status().filter(|status| !status.state().is_settled()).and_then(|now| now.message.as_ref());
    match &event.payload {
        Some(Payload::Task(task)) => {
            let by_id: HashMap<_, _> = known.artifacts.iter().map(|each| (&each.artifact_id, each)).collect();
            let last = task.state().is_settled();
            updates.extend(task.artifacts.iter().filter_map(|now| {
                let (artifact, append) = growth(by_id.get(&now.artifact_id).copied(), now)?;
                Some(Update::Artifact { artifact, append, last })
            }));
            progress = progress.filter(|now| known.status_message() != Some(now));
        }
        Some(Payload::ArtifactUpdate(update)) => {
            let (append, last) = (update.append, update.last_chunk);
            updates.extend(update.artifact.clone().map(|artifact| Update::Artifact { artifact, append, last }));
        }
        Some(Payload::Message(message)) => progress = Some(message),
        _ => {}
    }
    updates.extend(progress.filter(|message| !message.parts.is_empty()).cloned().map(Update::Progress));
    updates
}

/// What turns the artifact that was known into the present one, and whether that is appended.
fn growth(known: Option<&Artifact>, now: &Artifact) -> Option<(Artifact, bool)> {
    match known.and_then(|known| added_parts(&known.parts, &now.parts)) {
        None => Some((now.clone(), false)),
        Some(parts) if parts.is_empty() => None,
        Some(parts) => Some((Artifact::new(&now.artifact_id, parts), true)),
    }
}

/// What follows `known` in `now`, if `now` begins with it. Servers differ in whether they join chunks of text.
fn added_parts(known: &[Part], now: &[Part]) -> Option<Vec<Part>> {
    if let Some(added) = now.strip_prefix(known) {
        return Some(added.to_vec());
    }
    let text = |parts: &[Part]| parts.iter().map(Part::as_text).collect::<Option<String>>();
    let added = text(now)?.strip_prefix(&text(known)?)?.to_owned();
    Some(now.last().filter(|_| !added.is_empty()).map(|last| last.clone().with_text(added)).into_iter().collect())
}
