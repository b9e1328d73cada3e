//! What stored things are found by.

mod generated;
mod hash;

use std::sync::Arc;

use triwire_core::Message;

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
    /// The id of a stand-in task, which a store has while a copy into it is unfinished.
    pub const UNFINISHED_COPY: &str = "triwire/unfinished-copy";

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
        let mut hash = hash::Hash::default();
        generated::hash_message(&mut hash, message);
        Self(hash.finish())
    }
}
