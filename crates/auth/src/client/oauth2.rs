//! The client credentials grant of OAuth 2 (RFC 6749, §4.4).

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use http::Method;
use parking_lot::Mutex;
use triwire_core::{Error, ErrorKind, Result, ServiceParameters};
use triwire_http::client::{HttpClient, HttpRequest, Url};

use super::token::{Token, Tokens};
use crate::{Secret, fetch};

/// An OAuth 2 client, which gets tokens for the scopes that a card asks for and keeps them until they expire.
///
/// Its secret goes to the provider that you name here. Otherwise the card names one, and that must be at an origin
/// that credentials may go to.
#[derive(Debug)]
#[must_use]
pub struct OAuth2 {
    client: Registration,
    pub(super) provider: Option<Provider>,
    tokens: Mutex<HashMap<(Provider, String), Arc<Tokens>>>,
}

#[derive(Clone, Debug)]
struct Registration {
    id: String,
    secret: Secret,
    secret_in_body: bool,
    parameters: Vec<(String, String)>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Provider {
    pub(super) url: Url,
    /// The URL describes the provider, and is not yet its token endpoint.
    pub(super) is_discovery: bool,
}

impl OAuth2 {
    /// The client with this id and secret.
    pub fn new(id: impl Into<String>, secret: impl Into<Secret>) -> Self {
        let client = Registration { id: id.into(), secret: secret.into(), secret_in_body: false, parameters: vec![] };
        Self { client, provider: None, tokens: Mutex::default() }
    }

    /// Gets tokens from this OpenID Connect issuer.
    pub fn issuer(self, issuer: &str) -> Result<Self> {
        Ok(Self { provider: Some(Provider { url: fetch::discovery_url(issuer)?, is_discovery: true }), ..self })
    }

    /// Gets tokens from this endpoint.
    pub fn token_url(self, url: &str) -> Result<Self> {
        Ok(Self { provider: Some(Provider { url: fetch::secure_url(url)?, is_discovery: false }), ..self })
    }

    /// Adds a parameter to each request for a token, such as `audience` or `resource`. `scope` replaces the card's.
    pub fn parameter(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.client.parameters.push((name.into(), value.into()));
        self
    }

    /// Sends the secret in the request's body, for providers that do not take HTTP Basic.
    pub fn secret_in_body(mut self) -> Self {
        self.client.secret_in_body = true;
        self
    }

    pub(super) fn tokens(&self, provider: Provider, scopes: &[String], http: &HttpClient) -> Arc<Tokens> {
        let mut all = self.tokens.lock();
        let tokens = all.entry((provider, scopes.join(" "))).or_insert_with_key(|key| {
            let (client, key, http) = (self.client.clone(), key.clone(), http.clone());
            Arc::new(Tokens::new(move || client.clone().grant(key.clone(), http.clone())))
        });
        tokens.clone()
    }
}

impl Registration {
    async fn grant(self, (provider, scope): (Provider, String), http: HttpClient) -> Result<Token> {
        let url = match provider.is_discovery {
            true => fetch::endpoint(&fetch::document(&http, &provider.url).await?, "token_endpoint")?,
            false => provider.url,
        };
        let (status, reply) = fetch::exchange(&http, self.request(url.clone(), &scope)?).await?;
        let Some(token) = reply["access_token"].as_str() else {
            let kind = if status.is_server_error() { ErrorKind::Unavailable } else { ErrorKind::Unauthenticated };
            let reason: Vec<&str> = ["error", "error_description"].iter().flat_map(|key| reply[key].as_str()).collect();
            return Err(Error::new(kind, format!("no token from {url}: {status} {}", reason.join(": "))));
        };
        // Some providers write the number as text.
        let seconds = reply["expires_in"].as_u64().or_else(|| reply["expires_in"].as_str()?.parse().ok());
        Ok(seconds.map(Duration::from_secs).into_iter().fold(Token::new(token), Token::expiring_in))
    }

    fn request(&self, url: Url, scope: &str) -> Result<HttpRequest> {
        let (mut form, mut headers) = (form_urlencoded::Serializer::new(String::new()), ServiceParameters::default());
        form.append_pair("grant_type", "client_credentials").extend_pairs(&self.parameters);
        if !scope.is_empty() && !self.parameters.iter().any(|(name, _)| name == "scope") {
            form.append_pair("scope", scope);
        }
        if self.secret_in_body {
            form.append_pair("client_id", &self.id).append_pair("client_secret", self.secret.expose());
        } else {
            headers.insert("authorization", &authorization(&self.id, self.secret.expose()))?;
        }
        let request = HttpRequest::new(Method::POST, url, headers);
        Ok(request.with_body("application/x-www-form-urlencoded", form.finish().into()))
    }
}

/// The header by which a client shows its secret.
pub(super) fn authorization(id: &str, secret: &str) -> String {
    let encoded = |text: &str| form_urlencoded::byte_serialize(text.as_bytes()).collect::<String>();
    format!("Basic {}", super::basic(&encoded(id), &encoded(secret)).expose())
}
