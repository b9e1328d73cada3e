#![doc = include_str!("../README.md")]

pub mod catalog;
#[cfg(feature = "client")]
pub mod client;
mod codec;
mod error;
#[cfg(feature = "files")]
pub mod files;
mod host;
#[cfg(feature = "server")]
pub mod server;
mod version;

use std::time::{Duration, SystemTime};

pub use codec::{Codec, ProtoJson, no_such_method};
pub use error::{ErrorDetails, is_over_budget, kind_for_code, kind_for_operation, kind_for_status};
pub use host::HostKind;
use http::{HeaderMap, HeaderName, header};
pub use version::{V1_0, Version};

/// The media type of JSON-RPC, which REST takes too.
pub const JSON: &str = "application/json";
/// The media type of REST and of webhooks.
pub const A2A_JSON: &str = "application/a2a+json";
/// The media type of a stream.
pub const EVENT_STREAM: &str = "text/event-stream";
/// Where an agent publishes its card, and then where older agents do.
pub const CARD_PATHS: [&str; 2] = ["/.well-known/agent-card.json", "/.well-known/agent.json"];
/// The header in which a webhook's token comes back.
pub const NOTIFICATION_TOKEN: HeaderName = HeaderName::from_static("x-a2a-notification-token");

/// The `Content-Type` without its parameters; empty when there is none.
pub fn media_type(headers: &HeaderMap) -> &str {
    let value = headers.get(header::CONTENT_TYPE).and_then(|value| value.to_str().ok()).unwrap_or_default();
    let end = value.bytes().position(|byte| byte == b';').unwrap_or(value.len());
    value[..end].trim_ascii()
}

/// How long a `Retry-After` header asks us to wait.
pub fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let value = headers.get(header::RETRY_AFTER)?.to_str().ok()?;
    if let Ok(seconds) = value.parse() {
        return Some(Duration::from_secs(seconds));
    }
    let date = httpdate::parse_http_date(value).ok()?;
    Some(date.duration_since(SystemTime::now()).unwrap_or_default())
}

/// Appends a protocol value as JSON.
///
/// # Panics
///
/// If the value cannot be JSON, such as a map whose keys are not strings. No type of the protocol is like that.
pub fn write_json(buffer: &mut Vec<u8>, value: &impl serde::Serialize) {
    serde_json::to_writer(buffer, value).expect("protocol values have only strings as keys");
}
