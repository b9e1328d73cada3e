//! Signed cards: JWS over RFC 8785 (§8.4).
//!
//! The specification signs a card with its required fields even where they are empty. The official JS and Python SDKs
//! first strip everything that is empty. We sign both forms, and mark which is which, because the stripped form does
//! not cover a security requirement without scopes.

mod signer;
mod trust;

use serde_json::{Value, json};
pub use signer::CardSigner;
use triwire_core::{Error, ErrorKind, Result};
pub use trust::TrustStore;

use crate::jose::encode;

const SPECIFIED: &str = "specified";
const STRIPPED: &str = "stripped";
const V03: &str = "0.3";

pub(crate) fn canonical(json: &Value) -> Result<Vec<u8>> {
    let canonical = serde_json_canonicalizer::to_vec(json);
    canonical.map_err(|error| Error::caused_by(ErrorKind::InvalidCard, "the card has no canonical form", &error))
}

fn payload(json: &Value) -> Result<String> {
    canonical(json).map(encode)
}

/// What the Python SDK 0.3 signs: the stripped card without its defaults, with all but ASCII escaped.
fn v03_payload(mut card: Value) -> Result<String> {
    for (field, default) in [("protocolVersion", "0.3.0"), ("preferredTransport", "JSONRPC")] {
        card.get_mut(field).filter(|value| *value == default).map(Value::take);
    }
    for scheme in card.get_mut("securitySchemes").and_then(Value::as_object_mut).into_iter().flatten() {
        scheme.1.get_mut("type").map(Value::take);
    }
    let escaped = |unit: u16| match u8::try_from(unit) {
        Ok(ascii @ ..0x7f) => char::from(ascii).to_string(),
        _ => format!("\\u{unit:04x}"),
    };
    Ok(encode(String::from_utf8_lossy(&canonical(&stripped(card))?).encode_utf16().map(escaped).collect::<String>()))
}

fn unsigned(mut card: Value) -> Value {
    card.as_object_mut().map(|fields| fields.remove("signatures"));
    card
}

/// Without each null, and each empty text, list and object, at any depth. What is left of nothing is null.
fn stripped(json: Value) -> Value {
    let kept = match json {
        Value::Array(list) => list.into_iter().map(stripped).filter(|item| !item.is_null()).collect(),
        Value::Object(fields) => fields
            .into_iter()
            .map(|(name, value)| (name, stripped(value)))
            .filter(|(_, kept)| !kept.is_null())
            .collect(),
        other => other,
    };
    if [json!(""), json!([]), json!({})].contains(&kept) { Value::Null } else { kept }
}
