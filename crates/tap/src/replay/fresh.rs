//! What was recorded, with new ids.

use triwire_core::{Artifact, Message};
use uuid::{Builder, Uuid};
use xxhash_rust::xxh3::xxh3_128;

pub(super) fn message(recorded: &Message) -> Message {
    let mut message = Message::agent(recorded.parts.clone());
    message.metadata.clone_from(&recorded.metadata);
    message.extensions.clone_from(&recorded.extensions);
    message
}

/// A UUID becomes another, which is the same for each chunk in this task. Any other id may be a name that callers know.
pub(super) fn artifact(recorded: &Artifact, task: &str) -> Artifact {
    let mut artifact = recorded.clone();
    if Uuid::try_parse(&artifact.artifact_id).is_ok() {
        let hash = xxh3_128([task, &artifact.artifact_id].concat().as_bytes());
        artifact.artifact_id = Builder::from_random_bytes(hash.to_le_bytes()).into_uuid().to_string();
    }
    artifact
}
