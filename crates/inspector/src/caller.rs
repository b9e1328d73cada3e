//! Telling one caller from another, so that the page brings a conversation back only for the one who had it.

use std::hash::{BuildHasher, Hash, RandomState};
use std::sync::LazyLock;

use http::HeaderMap;
use serde::Serialize;

use crate::Inspector;
use crate::credentials::TypedCredentials;

/// The key of the hash. It never leaves the process, so the browser's storage is of no help in guessing a credential.
static SECRET: LazyLock<RandomState> = LazyLock::new(RandomState::new);

/// What the page may store of who calls. Both parts are empty for an anonymous visitor.
#[derive(Serialize)]
pub(crate) struct Fingerprint {
    /// A keyed hash of the credentials that the visitor typed.
    typed: String,
    /// Stands for those that the page cannot see: the command's, or what the browser or a proxy adds.
    ambient: String,
}

impl Fingerprint {
    pub(crate) async fn new(inspector: &Inspector, typed: &TypedCredentials, visit: &HeaderMap) -> Self {
        let ambient = match &inspector.identify {
            Some(identify) => identify().await.map(|caller| caller.id()).unwrap_or_default(),
            // An inspector's own credentials last as long as its key does.
            None => hash(inspector.key.as_slice()),
        };
        Self { typed: hash(&typed.secrets(visit)), ambient }
    }
}

fn hash(secrets: &[impl Hash]) -> String {
    if secrets.is_empty() { String::new() } else { format!("{:016x}", SECRET.hash_one(secrets)) }
}
