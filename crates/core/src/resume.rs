//! The extension by which a stream goes on where it broke, and a message can safely be sent again.
//!
//! A card declares it with the parameters `replay` and `duplicateDetection`. Each event then has a
//! [`Position`], and a subscription with `Last-Event-ID` gets exactly the events after that one.

use crate::log::Position;
use crate::stream_response::Payload;
use crate::{AgentCard, AgentExtension, StreamResponse, Struct};

/// The extension's URI. On gRPC, it is also the key of an event's position in that event's metadata.
pub const URI: &str = "urn:triwire:extension:resume:v1";

const DUPLICATE_DETECTION: &str = "duplicateDetection";

/// The extension as a card lists it.
pub fn declaration(detects_duplicates: bool) -> AgentExtension {
    AgentExtension::new()
        .with_uri(URI)
        .with_description("Streams resume from Last-Event-ID.")
        .with_params([("replay", true), (DUPLICATE_DETECTION, detects_duplicates)])
}

/// Whether the card says that a message which is sent again gets its first task, and runs nothing twice.
pub fn detects_duplicates(card: &AgentCard) -> bool {
    let declared = card.extension(URI).and_then(|extension| extension.params.as_ref()?.get(DUPLICATE_DETECTION));
    declared.is_some_and(|declared| *declared == true)
}

/// Writes a position into an event's metadata, for a binding that has no other place for it.
pub fn put_position(event: &mut StreamResponse, position: Position) {
    if let Some(metadata) = metadata(event) {
        metadata.get_or_insert_default().insert(URI.into(), position.into());
    }
}

/// Takes out what [`put_position`] wrote, and leaves the event as it was before.
pub fn take_position(event: &mut StreamResponse) -> Option<Position> {
    let metadata = metadata(event)?;
    let position = metadata.as_mut()?.remove(URI)?;
    metadata.take_if(|rest| rest.is_empty());
    position.as_u64()
}

fn metadata(event: &mut StreamResponse) -> Option<&mut Option<Struct>> {
    Some(match event.payload.as_mut()? {
        Payload::Task(task) => &mut task.metadata,
        Payload::Message(message) => &mut message.metadata,
        Payload::StatusUpdate(update) => &mut update.metadata,
        Payload::ArtifactUpdate(update) => &mut update.metadata,
    })
}
