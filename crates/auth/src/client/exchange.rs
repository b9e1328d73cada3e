//! One request to an OAuth 2 provider, and the reading of its reply.

use std::time::Duration;

use http::{Method, StatusCode};
use serde_json::Value;
use triwire_core::{Result, ServiceParameters};
use triwire_http::client::{HttpClient, HttpRequest, Url};

use crate::fetch;

/// Posts a form. `basic` is the client's id and secret, unless they are among the fields.
pub(super) async fn post(
    http: &HttpClient,
    url: Url,
    basic: Option<(&str, &str)>,
    fields: &[(&str, &str)],
) -> Result<(StatusCode, Value)> {
    let mut headers = ServiceParameters::default();
    if let Some((id, secret)) = basic {
        let encoded = |text: &str| form_urlencoded::byte_serialize(text.as_bytes()).collect::<String>();
        headers.insert("authorization", &format!("Basic {}", super::basic(&encoded(id), &encoded(secret)).expose()))?;
    }
    // RFC 6749 reads an empty field as a missing one, and not all providers do.
    let fields = fields.iter().filter(|(_, value)| !value.is_empty());
    let form = form_urlencoded::Serializer::new(String::new()).extend_pairs(fields).finish();
    let request = HttpRequest::new(Method::POST, url, headers);
    fetch::exchange(http, request.with_body("application/x-www-form-urlencoded", form.into())).await
}

/// Some providers write the number as text.
pub(super) fn seconds(value: &Value) -> Option<Duration> {
    let seconds = value.as_u64().or_else(|| value.as_str()?.parse().ok())?;
    Some(Duration::from_secs(seconds.min(u32::MAX.into())))
}

/// Why the provider refused.
pub(super) fn reason(reply: &Value) -> String {
    ["error", "error_description"].iter().flat_map(|key| reply[key].as_str()).collect::<Vec<_>>().join(": ")
}
