//! Telling one caller from another, so that the page brings a conversation back only for the one who had it.

use std::hash::{BuildHasher, Hash, RandomState};
use std::sync::LazyLock;

use http::HeaderMap;
use serde::Serialize;
use triwire_core::AgentCard;
use triwire_core::security_scheme::Scheme;

use crate::credentials::TypedCredentials;

/// The key of the hash. It never leaves the process, so the browser's storage is of no help in guessing a credential.
static SECRET: LazyLock<RandomState> = LazyLock::new(RandomState::new);

/// Keyed hashes of a caller's credentials. Each is empty if there are none of its kind.
#[derive(Serialize)]
pub(crate) struct Fingerprint {
    /// Of those that the visitor typed.
    typed: String,
    /// Of those that the page cannot see: the command's, or what the browser or a proxy adds.
    ambient: String,
}

impl Fingerprint {
    /// An inspector with a `key` calls with credentials of its own, and one without passes on the visitor's headers.
    pub(crate) fn new(typed: &TypedCredentials, visit: &HeaderMap, card: &AgentCard, key: Option<&str>) -> Self {
        let ambient = match key {
            Some(key) => hash(&[key]),
            None => {
                let names = credential_headers(card).filter(|name| !typed.has_header(name));
                hash(&names.flat_map(|name| visit.get_all(name)).collect::<Vec<_>>())
            }
        };
        Self { typed: hash(&typed.secrets(visit)), ambient }
    }
}

/// The headers in which an agent with this card looks for credentials.
fn credential_headers(card: &AgentCard) -> impl Iterator<Item = &str> {
    let of_keys = card.security_schemes.values().filter_map(|scheme| match &scheme.scheme {
        Some(Scheme::ApiKeySecurityScheme(key)) if key.location.eq_ignore_ascii_case("cookie") => Some("cookie"),
        Some(Scheme::ApiKeySecurityScheme(key)) => Some(&*key.name),
        _ => None,
    });
    of_keys.chain(["authorization"])
}

fn hash(secrets: &[impl Hash]) -> String {
    if secrets.is_empty() { String::new() } else { format!("{:016x}", SECRET.hash_one(secrets)) }
}
