//! The checks on what callers send and agents emit. Each error names its field.

mod modes;

use std::fmt::Display;

pub(crate) use modes::InputModes;
use serde_json::Value;
use triwire_core::log::Entry;
use triwire_core::{Error, Limits, Message, Part, Result, Role, Struct};

pub(crate) fn entry(entry: &Entry, limits: &Limits) -> Result<()> {
    match entry {
        Entry::Status(change) => {
            if let Some(said) = &change.status.message {
                message(said, limits)?;
            }
            metadata("metadata", change.metadata.as_ref(), limits)
        }
        Entry::Artifact(change) => {
            id("artifact.artifactId", &change.artifact.artifact_id, limits)?;
            parts("artifact", &change.artifact.parts, limits)?;
            metadata("artifact.metadata", change.artifact.metadata.as_ref(), limits)?;
            metadata("metadata", change.metadata.as_ref(), limits)
        }
        Entry::Checkpoint(saved) => {
            id("key", &saved.key, limits).and_then(|()| private_value(entry, &saved.value, limits))
        }
        Entry::Signal(value) => private_value(entry, value, limits),
        Entry::Waiting(wait) => id("key", &wait.key, limits),
        _ => Ok(()),
    }
}

/// Checks the value of a checkpoint or a signal.
fn private_value(entry: &Entry, value: &Value, limits: &Limits) -> Result<()> {
    if is_deeper(value, limits.nesting) {
        return Err(too_deep("value", limits));
    }
    if entry.size() > limits.checkpoint_bytes {
        return Err(Error::too_large("a checkpoint or signal", limits.checkpoint_bytes));
    }
    Ok(())
}

pub(crate) fn message(message: &Message, limits: &Limits) -> Result<()> {
    id("message.messageId", &message.message_id, limits)?;
    optional_id("message.contextId", &message.context_id, limits)?;
    optional_id("message.taskId", &message.task_id, limits)?;
    for (index, referenced) in message.reference_task_ids.iter().enumerate() {
        optional_id(format_args!("message.referenceTaskIds[{index}]"), referenced, limits)?;
    }
    if message.role() == Role::Unspecified {
        return Err(Error::invalid("message.role", "must be ROLE_USER or ROLE_AGENT"));
    }
    parts("message", &message.parts, limits)?;
    metadata("message.metadata", message.metadata.as_ref(), limits)
}

fn parts(owner: &str, parts: &[Part], limits: &Limits) -> Result<()> {
    if parts.is_empty() {
        return Err(Error::invalid(format!("{owner}.parts"), "needs at least one part"));
    }
    for (index, part) in parts.iter().enumerate() {
        if part.content.is_none() {
            return Err(Error::invalid(format!("{owner}.parts[{index}]"), "needs one of text, raw, url and data"));
        }
        if part.as_data().is_some_and(|data| is_deeper(data, limits.nesting)) {
            return Err(too_deep(format_args!("{owner}.parts[{index}].data"), limits));
        }
        metadata(format_args!("{owner}.parts[{index}].metadata"), part.metadata.as_ref(), limits)?;
    }
    Ok(())
}

pub(crate) fn id(field: &str, id: &str, limits: &Limits) -> Result<()> {
    if id.is_empty() { Err(Error::required(field)) } else { optional_id(field, id, limits) }
}

pub(crate) fn optional_id(field: impl Display, id: &str, limits: &Limits) -> Result<()> {
    within(field, id, limits.id_bytes)
}

pub(crate) fn within(field: impl Display, text: &str, limit: usize) -> Result<()> {
    if text.len() <= limit {
        return Ok(());
    }
    Err(Error::invalid(field.to_string(), format_args!("is longer than the limit of {limit} bytes")))
}

/// How many messages of a history to keep.
pub(crate) fn history_length(field: &str, length: Option<i32>) -> Result<usize> {
    length.map_or(Ok(usize::MAX), |length| length.try_into().map_err(|_| Error::invalid(field, "must not be negative")))
}

pub(crate) fn metadata(field: impl Display, metadata: Option<&Struct>, limits: &Limits) -> Result<()> {
    let mut values = metadata.into_iter().flat_map(|metadata| metadata.values());
    if values.any(|value| is_deeper(value, limits.nesting.saturating_sub(1))) {
        return Err(too_deep(field, limits));
    }
    Ok(())
}

fn too_deep(field: impl Display, limits: &Limits) -> Error {
    Error::invalid(field.to_string(), format_args!("is past the limit on nesting, which is {} levels", limits.nesting))
}

pub(crate) fn is_deeper(value: &Value, levels: usize) -> bool {
    match value {
        Value::Array(list) => levels == 0 || list.iter().any(|item| is_deeper(item, levels - 1)),
        Value::Object(object) => levels == 0 || object.values().any(|item| is_deeper(item, levels - 1)),
        _ => false,
    }
}
