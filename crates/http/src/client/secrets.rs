//! What is hidden when traffic is shown or recorded.

use http::HeaderMap;
use serde_json::Value;

use super::Url;

const SECRET: &str = "(secret)";
/// Any other header may hold a credential.
const PLAIN_HEADERS: &str = "a2a-extensions a2a-version accept accept-encoding accept-language age allow \
    cache-control connection content-encoding content-length content-type date etag expires grpc-accept-encoding \
    grpc-encoding grpc-message grpc-status grpc-status-details-bin grpc-timeout host if-modified-since if-none-match \
    keep-alive last-event-id last-modified origin retry-after server te traceparent transfer-encoding user-agent vary \
    www-authenticate x-a2a-extensions x-accel-buffering x-content-type-options x-powered-by";
/// Any other name in a query may be that of an API key.
const PLAIN_QUERIES: &str = "A2A-Version contextId historyLength includeArtifacts pageSize pageToken status \
    statusTimestampAfter tenant";
/// The fields of the protocol that hold a webhook's secrets.
const SECRET_FIELDS: [&str; 2] = ["token", "credentials"];
/// The fields in which a sender chooses the names, so that a `token` there is not the protocol's.
const CONTENT_FIELDS: [&str; 5] = ["parts", "content", "metadata", "capabilities", "securitySchemes"];

fn is_among(names: &str, name: &str) -> bool {
    names.split(' ').any(|each| each == name)
}

pub(super) fn redacted_headers(headers: &HeaderMap) -> Vec<(String, String)> {
    let pairs = headers.iter().map(|(name, value)| match is_among(PLAIN_HEADERS, name.as_str()) {
        true => (name.to_string(), String::from_utf8_lossy(value.as_bytes()).into()),
        false => (name.to_string(), SECRET.into()),
    });
    pairs.collect()
}

pub(super) fn with_redacted_query(url: &Url) -> String {
    let mut shown = super::redacted_url(url);
    for (index, pair) in url.query().into_iter().flat_map(|query| query.split('&')).enumerate() {
        let name = pair.split('=').next().unwrap_or_default();
        shown.push(if index == 0 { '?' } else { '&' });
        shown += &if is_among(PLAIN_QUERIES, name) { pair.into() } else { format!("{name}={SECRET}") };
    }
    shown
}

/// Text that may hold the protocol's JSON, without the secrets of webhooks. Text that has none stays as it is, and so
/// do a message's parts and metadata, whatever their fields are called.
pub fn without_secrets(text: &str) -> String {
    if !SECRET_FIELDS.iter().any(|field| text.contains(&format!("\"{field}\""))) {
        return text.into();
    }
    let (before, json) = text.split_at(if text.starts_with("data:") { "data:".len() } else { 0 });
    let Ok(mut json) = serde_json::from_str(json) else { return SECRET.into() };
    if redact(&mut json) > 0 { format!("{before}{json}") } else { text.into() }
}

/// Gives the number of secrets that it hid.
fn redact(json: &mut Value) -> usize {
    match json {
        Value::Array(list) => list.iter_mut().map(redact).sum(),
        Value::Object(fields) => fields.iter_mut().map(|(name, value)| redact_field(name, value)).sum(),
        _ => 0,
    }
}

fn redact_field(name: &str, value: &mut Value) -> usize {
    if SECRET_FIELDS.contains(&name) && value.as_str().is_some_and(|secret| !secret.is_empty()) {
        *value = SECRET.into();
        return 1;
    }
    if CONTENT_FIELDS.contains(&name) { 0 } else { redact(value) }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn content_stays_as_sent_whatever_its_fields_are_called() {
        for text in [
            r#"{"params": {"message": {"parts": [{"data": {"token": "ETH", "n": 1.50}}]}}}"#,
            r#"data: {"message": {"content": [{"data": {"data": {"credentials": "PhD"}}}], "metadata": {"token": "a"}}}"#,
            r#"{"securitySchemes": {"token": {"scopes": {"token": "Reads"}}}, "security": [{"token": []}]}"#,
        ] {
            assert_eq!(without_secrets(text), text);
        }
    }

    #[test]
    fn a_webhooks_secrets_are_hidden_beside_content_and_in_an_error_that_quotes_them() {
        let call = |secret| {
            let webhook =
                json!({ "url": "http://a.test", "token": secret, "authentication": { "credentials": secret } });
            let message = json!({ "parts": [{ "data": { "token": "ETH" } }] });
            json!({ "message": message, "configuration": { "webhook": webhook }, "error": { "data": [webhook] } })
        };
        assert_eq!(without_secrets(&call("s3cr3t").to_string()), call(SECRET).to_string());
        assert_eq!(without_secrets(r#"{"token": "s3cr3t", "url"#), SECRET);
    }
}
