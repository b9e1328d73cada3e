//! How much memory an entry takes. Limits count this and not the encoded size, which can be fifty times smaller.

use serde_json::{Map, Value as Json};

use super::{Checkpoint, Entry, Origin, Wait};
use crate::part::Content;
use crate::{Artifact, Caller, Message, Part, ProtoValue, SendMessageConfiguration, Struct, Task, TaskStatus};

/// What an allocator adds to a block, on average.
const BLOCK: usize = 16;
/// One node of the B-tree behind a JSON object. It has room for eleven fields, and is seldom full.
const NODE: usize = 11 * size_of::<(String, Json)>() + BLOCK;
const FIELDS_PER_NODE: usize = 6;

impl Entry {
    /// About how many bytes of memory this entry takes.
    pub fn size(&self) -> usize {
        size_of::<Self>()
            + match self {
                Self::Created(task) => boxed(&**task),
                Self::Received(message) => boxed(&**message),
                Self::Status(change) => boxed(&*change.status) + change.metadata.heap(),
                Self::Artifact(change) => change.artifact.heap() + change.metadata.heap(),
                Self::Checkpoint(checkpoint) => boxed(&**checkpoint),
                Self::Origin(origin) => boxed(&**origin),
                Self::Waiting(wait) => boxed(&**wait),
                Self::Signal(value) => boxed(&**value),
                Self::HandedOver | Self::Resumed(_) => 0,
            }
    }
}

trait Heap {
    /// The bytes that this value owns outside itself.
    fn heap(&self) -> usize;
}

fn block(bytes: usize) -> usize {
    if bytes == 0 { 0 } else { bytes + BLOCK }
}

fn boxed<T: Heap>(value: &T) -> usize {
    block(size_of::<T>()) + value.heap()
}

impl Heap for String {
    fn heap(&self) -> usize {
        block(self.capacity())
    }
}

impl<T: Heap> Heap for Option<T> {
    fn heap(&self) -> usize {
        self.as_ref().map_or(0, T::heap)
    }
}

impl<T: Heap> Heap for Vec<T> {
    fn heap(&self) -> usize {
        block(self.capacity() * size_of::<T>()) + self.iter().map(T::heap).sum::<usize>()
    }
}

impl Heap for Json {
    fn heap(&self) -> usize {
        match self {
            Self::String(text) => text.heap(),
            Self::Array(list) => list.heap(),
            Self::Object(object) => object.heap(),
            Self::Null | Self::Bool(_) | Self::Number(_) => 0,
        }
    }
}

impl Heap for Map<String, Json> {
    fn heap(&self) -> usize {
        let fields: usize = self.iter().map(|(key, value)| key.heap() + value.heap()).sum();
        self.len().div_ceil(FIELDS_PER_NODE) * NODE + fields
    }
}

impl Heap for Content {
    fn heap(&self) -> usize {
        match self {
            Self::Text(text) | Self::Url(text) => text.heap(),
            Self::Raw(bytes) => block(bytes.len()),
            Self::Data(value) => value.0.heap(),
        }
    }
}

impl Heap for Caller {
    fn heap(&self) -> usize {
        block(self.realm().len()) + block(self.name().len()) + boxed(self.claims())
    }
}

macro_rules! sum_of_fields {
    ($($owner:ty { $($field:tt),* })*) => {$(
        impl Heap for $owner {
            fn heap(&self) -> usize {
                0 $(+ self.$field.heap())*
            }
        }
    )*};
}

sum_of_fields! {
    Struct { 0 }
    ProtoValue { 0 }
    Checkpoint { key, value }
    Origin { caller, extensions, configuration, metadata, trace }
    (String, String) { 0, 1 }
    SendMessageConfiguration { accepted_output_modes }
    Wait { key }
    Part { content, metadata, filename, media_type }
    Message { message_id, context_id, task_id, parts, metadata, extensions, reference_task_ids }
    Artifact { artifact_id, name, description, parts, metadata, extensions }
    TaskStatus { message }
    Task { id, context_id, status, artifacts, history, metadata }
}
