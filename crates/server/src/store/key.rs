//! What stored things are found by.

use std::sync::Arc;

use serde_json::{Map, Value};
use triwire_core::part::Content;
use triwire_core::{Message, Struct};
use xxhash_rust::xxh3::Xxh3Default;

/// Whose tasks these are. Nothing crosses from one scope to another.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Scope {
    /// The tenant; empty for none.
    pub tenant: Arc<str>,
    /// The owner; empty for anonymous callers.
    pub owner: Arc<str>,
}

impl Scope {
    /// The scope of this owner in this tenant.
    pub fn new(tenant: &str, owner: &str) -> Self {
        let shared = |text: &str| if text.is_empty() { Arc::default() } else { text.into() };
        Self { tenant: shared(tenant), owner: shared(owner) }
    }
}

/// A task, as one scope asks for it. The handler makes ids, so no two tasks share one, even across scopes.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct TaskKey {
    /// Who is asking.
    pub scope: Scope,
    /// The task's id.
    pub id: Arc<str>,
}

impl TaskKey {
    /// The key of this task in this scope.
    pub fn new(scope: Scope, id: &str) -> Self {
        Self { scope, id: id.into() }
    }
}

/// A hash of a message's id and content, by which a scope knows a repeat. It lives as long as the message's task.
///
/// Stores keep these, so the hash of a given message never changes. It need not resist attack: a collision can only
/// give a caller one of its own tasks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(clippy::exhaustive_structs, reason = "a newtype")]
pub struct MessageKey(pub u128);

impl MessageKey {
    /// The key of a message as its sender wrote it. It is the same whichever binding carried the message.
    pub fn of(message: &Message) -> Self {
        let mut hash = Hash(Xxh3Default::new());
        for id in [&message.message_id, &message.context_id, &message.task_id] {
            hash.field(b'i', id);
        }
        hash.field(b'r', message.role.to_le_bytes());
        for part in &message.parts {
            hash.field(b'f', &part.filename);
            hash.field(b'y', &part.media_type);
            hash.metadata(part.metadata.as_ref());
            match &part.content {
                Some(Content::Text(text)) => hash.field(b't', text),
                Some(Content::Raw(bytes)) => hash.field(b'b', bytes),
                Some(Content::Url(url)) => hash.field(b'u', url),
                Some(Content::Data(data)) => hash.json(data),
                _ => {}
            }
        }
        message.extensions.iter().for_each(|uri| hash.field(b'e', uri));
        message.reference_task_ids.iter().for_each(|id| hash.field(b'k', id));
        hash.metadata(message.metadata.as_ref());
        Self(hash.0.digest128())
    }
}

struct Hash(Xxh3Default);

impl Hash {
    fn header(&mut self, tag: u8, length: usize) {
        self.0.update(&((length as u64) << 8 | u64::from(tag)).to_le_bytes());
    }

    fn field(&mut self, tag: u8, bytes: impl AsRef<[u8]>) {
        self.header(tag, bytes.as_ref().len());
        self.0.update(bytes.as_ref());
    }

    fn metadata(&mut self, metadata: Option<&Struct>) {
        if let Some(metadata) = metadata {
            self.header(b'm', 0);
            self.object(metadata);
        }
    }

    fn object(&mut self, object: &Map<String, Value>) {
        // A program may have switched serde_json to keep the order of fields.
        let mut fields: Vec<(&String, &Value)> = object.iter().collect();
        fields.sort_unstable_by_key(|(key, _)| *key);
        self.header(b'{', fields.len());
        for (key, value) in fields {
            self.field(b':', key);
            self.json(value);
        }
    }

    fn json(&mut self, value: &Value) {
        match value {
            Value::Null => self.header(b'0', 0),
            Value::Bool(truth) => self.header(b'?', usize::from(*truth)),
            Value::Number(number) => {
                let double = number.as_f64().unwrap_or_default();
                let whole = (double as i128 as f64 == double).then_some(double as i128);
                match number.as_i128().or(whole) {
                    Some(integer) => self.field(b'#', integer.to_le_bytes()),
                    None => self.field(b'.', double.to_le_bytes()),
                }
            }
            Value::String(text) => self.field(b'"', text),
            Value::Array(list) => {
                self.header(b'[', list.len());
                list.iter().for_each(|item| self.json(item));
            }
            Value::Object(object) => self.object(object),
        }
    }
}
