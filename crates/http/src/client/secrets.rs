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
const SECRET_FIELDS: [&str; 3] = ["token", "credentials", "authentication"];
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
        shown.push(if index == 0 { '?' } else { '&' });
        shown += &match pair.split_once('=') {
            Some((name, _)) if is_among(PLAIN_QUERIES, name) => pair.into(),
            Some((name, _)) => format!("{name}={SECRET}"),
            None => SECRET.into(),
        };
    }
    shown
}

/// Text that may hold the protocol's JSON, without the secrets of webhooks, or the user and query of their URLs and of
/// a card's. Text that has none stays as it is, and so do a message's parts and metadata, whatever their fields are called.
pub fn without_secrets(text: &str) -> String {
    redacted(text, &mut Vec::new()).unwrap_or_else(|| text.into())
}

/// The credentials in one request, by which to hide them where a reply quotes them.
#[derive(Clone, Default)]
pub struct KnownSecrets(Vec<String>);

impl KnownSecrets {
    /// A shorter one could not be told from other text.
    const MIN_BYTES: usize = 8;

    /// Those in a request's query, in a webhook in its body, and in each header whose name says that it holds one.
    pub fn of(url: &Url, headers: &HeaderMap, body: &[u8]) -> Self {
        let mut found = Vec::new();
        redacted(&String::from_utf8_lossy(body), &mut found);
        found.extend(
            url.query_pairs().filter(|(name, _)| !is_among(PLAIN_QUERIES, name)).map(|(_, value)| value.into()),
        );
        for (name, value) in headers {
            if ["auth", "cookie", "key", "secret", "token"].iter().any(|word| name.as_str().contains(word)) {
                let value = String::from_utf8_lossy(value.as_bytes());
                // A reply may quote a token without its scheme, or one cookie of several.
                found.extend(value.split([' ', ';', '=']).map(str::to_owned));
            }
        }
        found.retain(|secret| secret.len() >= Self::MIN_BYTES);
        Self(found)
    }

    /// Hides each of them in this text.
    pub fn hide_in(&self, text: &mut String) {
        for secret in self.0.iter().filter(|secret| text.contains(*secret)).collect::<Vec<_>>() {
            *text = text.replace(secret, SECRET);
        }
    }
}

impl std::fmt::Debug for KnownSecrets {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("KnownSecrets")
    }
}

/// `None` if nothing is to hide. What it hides goes into `found`.
fn redacted(text: &str, found: &mut Vec<String>) -> Option<String> {
    let has_field = |field: &&str| text.contains(&format!("\"{field}\""));
    let has_secret_field = SECRET_FIELDS.iter().any(has_field);
    if !has_secret_field && !has_field(&"url") {
        return None;
    }
    let (before, json) = text.split_at(if text.starts_with("data:") { "data:".len() } else { 0 });
    let Ok(mut json) = serde_json::from_str(json) else { return has_secret_field.then(|| SECRET.into()) };
    redact(&mut json, found);
    (!found.is_empty()).then(|| format!("{before}{json}"))
}

fn redact(json: &mut Value, found: &mut Vec<String>) {
    match json {
        Value::Array(list) => list.iter_mut().for_each(|item| redact(item, found)),
        Value::Object(fields) => fields.iter_mut().for_each(|(name, value)| redact_field(name, value, found)),
        _ => {}
    }
}

fn redact_field(name: &str, value: &mut Value, found: &mut Vec<String>) {
    match value {
        Value::String(secret) if SECRET_FIELDS.contains(&name) && !secret.is_empty() => {
            found.push(std::mem::replace(secret, SECRET.into()));
        }
        Value::String(address) if name == "url" => {
            if let Some(url) =
                Url::parse(address).ok().filter(|url| url.query().is_some() || !url.username().is_empty())
            {
                found.push(std::mem::replace(address, with_redacted_query(&url)));
            }
        }
        _ if CONTENT_FIELDS.contains(&name) => {}
        _ => redact(value, found),
    }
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
        let signed = without_secrets(r#"{"url": "http://ann:s3cr3t@a.test/hook?sig=s3cr3t&s3cr3t"}"#);
        assert_eq!(signed, r#"{"url":"http://a.test/hook?sig=(secret)&(secret)"}"#);
    }
}
