//! Finding and reading an agent's card.

mod address;
mod cache;

pub(crate) use address::usable;
pub use address::with_scheme;
use bytes::Bytes;
pub(crate) use cache::Cache;
use cache::Entry;
use http::{Method, StatusCode, header};
use serde_json::{Value, json};
use triwire_core::{AgentCard, Error, ErrorKind, Result, ServiceParameters, from_json};
use triwire_http::client::{HttpClient, HttpRequest, Url};
use triwire_http::{CARD_PATHS, JSON};

/// A card, and where it came from.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct FoundCard {
    /// The card.
    pub card: AgentCard,
    /// The URL that served it, if one did.
    pub url: Option<Url>,
    /// The document as it was received, which is what signatures cover.
    pub json: Option<Bytes>,
}

impl From<AgentCard> for FoundCard {
    fn from(card: AgentCard) -> Self {
        Self { card, url: None, json: None }
    }
}

/// Reads a card from its JSON, as a server or a file has it, in the layout of 1.0 or of 0.3.
///
/// # Errors
///
/// [`ErrorKind::InvalidCard`] if it is not JSON, or not a card.
pub fn read_card(json: &[u8]) -> Result<AgentCard> {
    let invalid = |why: &str| Error::new(ErrorKind::InvalidCard, format!("not an agent card: {why}"));
    let unreadable =
        |cause: &dyn std::error::Error| Error::caused_by(ErrorKind::InvalidCard, "not an agent card", cause);
    if json.starts_with(b"\xff\xfe") || json.starts_with(b"\xfe\xff") {
        return Err(invalid("it is UTF-16; save it as UTF-8"));
    }
    let mut document: Value = from_json(json).map_err(|error| unreadable(&error))?;
    repair(&mut document);
    let card = triwire_v03::card::read(document).map_err(|error| unreadable(&error))?;
    if card.supported_interfaces.is_empty() && card.skills.is_empty() && card.capabilities.is_none() {
        return Err(invalid("it has no supportedInterfaces, url, capabilities or skills"));
    }
    Ok(card)
}

/// Mends what deployed cards get wrong in fields that only describe the agent.
fn repair(card: &mut Value) {
    let into_text = |value: &mut Value| {
        if !value.is_string() && !value.is_null() {
            *value = value.to_string().into();
        }
    };
    if let Some(version) = card.get_mut("version") {
        into_text(version);
    }
    for skill in card.get_mut("skills").and_then(Value::as_array_mut).into_iter().flatten() {
        if let Some(Value::Array(examples)) = skill.get_mut("examples") {
            examples.iter_mut().for_each(into_text);
        }
    }
    if let Some(provider) = card.get_mut("provider").filter(|provider| provider.is_string()) {
        *provider = json!({ "organization": provider });
    }
}

pub(crate) async fn fetch(
    http: &HttpClient,
    cache: &Cache,
    address: &str,
    card_path: Option<&str>,
    parameters: &ServiceParameters,
) -> Result<FoundCard> {
    let candidate_urls = candidate_urls(&with_scheme(address)?, card_path);
    if let Some(entry) = candidate_urls.iter().filter_map(|url| cache.get(url, parameters)).find(Entry::is_fresh) {
        return Ok(entry.found);
    }
    let mut first_failure = None;
    for url in candidate_urls {
        match fetch_at(http, cache, url, parameters).await {
            Err(error) if matches!(error.kind(), ErrorKind::CardNotFound | ErrorKind::InvalidCard) => {
                first_failure.get_or_insert(error);
            }
            found => return found,
        }
    }
    Err(first_failure.unwrap_or_else(|| Error::new(ErrorKind::CardNotFound, "no place to look for a card")))
}

async fn fetch_at(http: &HttpClient, cache: &Cache, url: Url, parameters: &ServiceParameters) -> Result<FoundCard> {
    let mut request = HttpRequest::new(Method::GET, url.clone(), parameters.clone()).with_header(header::ACCEPT, JSON);
    let entry = cache.get(&url, parameters);
    request.headers_mut().extend(entry.as_ref().map(Entry::conditions).unwrap_or_default());
    let mut reply = http.send(request.with_visible_reply()).await?;
    let body = reply.read().await?;
    if reply.status() == StatusCode::NOT_MODIFIED
        && let Some(Entry { found, mut headers, .. }) = entry
    {
        headers.remove(header::AGE);
        headers.extend(reply.headers().clone());
        cache.put(url, parameters, &found, headers);
        return Ok(found);
    }
    if !reply.status().is_success() {
        return Err(not_found("no agent card", reply.unexpected(&body)));
    }
    let card = read_card(&body).map_err(|error| Error::new(error.kind(), format!("{} is {error}", reply.url())))?;
    let found = FoundCard { card, url: Some(url.clone()), json: Some(body) };
    cache.put(url, parameters, &found, reply.take_parameters().into());
    Ok(found)
}

/// Takes a refusal to mean that the document is not there, unless it is about credentials or may pass.
pub(crate) fn not_found(what: &str, error: Error) -> Error {
    match error.kind() {
        ErrorKind::Unauthenticated | ErrorKind::Forbidden | ErrorKind::Timeout => error,
        kind if kind.is_retryable() => error,
        _ => Error::caused_by(ErrorKind::CardNotFound, what, &error),
    }
}

/// The URLs to try, in order. A path in the address is tried first as the agent's prefix, then as the card's own path.
fn candidate_urls(address: &Url, card_path: Option<&str>) -> Vec<Url> {
    let under = |path: &str| {
        let mut url = address.clone();
        url.set_path(&format!("{}/{}", address.path().trim_end_matches('/'), path.trim_start_matches('/')));
        url
    };
    match card_path {
        Some(path) => vec![under(path)],
        None if address.path().ends_with(".json") => vec![address.clone()],
        None => CARD_PATHS.into_iter().map(under).chain((address.path() != "/").then(|| address.clone())).collect(),
    }
}
