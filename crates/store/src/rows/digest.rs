//! What an index holds in place of texts of any length. Stores keep these, so they never change.

use aws_lc_rs::digest::{Context, SHA256};

use crate::{MessageKey, Scope};

/// 16 bytes that stand for these parts.
pub fn digest<const N: usize>(parts: [impl AsRef<[u8]>; N]) -> Vec<u8> {
    let mut context = Context::new(&SHA256);
    for part in &parts {
        context.update(&(part.as_ref().len() as u64).to_be_bytes());
        context.update(part.as_ref());
    }
    context.finish().as_ref()[..16].to_vec()
}

/// The digest of a scope.
pub fn scope_digest(scope: &Scope) -> Vec<u8> {
    digest([&*scope.tenant, &*scope.owner])
}

/// The digest of a message's key within a scope. PostgreSQL keeps only this, so it is what moves between stores.
pub fn message_digest(scope: &Scope, key: MessageKey) -> Vec<u8> {
    digest([&scope_digest(scope)[..], &key.0.to_be_bytes()])
}
