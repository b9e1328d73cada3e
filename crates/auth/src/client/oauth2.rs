//! The grants of OAuth 2 that need no person: client credentials (RFC 6749, §4.4) and token exchange (RFC 8693).

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use triwire_core::{Error, ErrorKind, Result};
use triwire_http::client::{HttpClient, Url};

use super::exchange::{Identity, post, reason, seconds};
use super::token::{Token, TokenCache};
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
    tokens: Mutex<HashMap<(Provider, String), Arc<TokenCache>>>,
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
    /// Whether the URL is that of a discovery document, and not of the token endpoint.
    pub(super) is_discovery: bool,
}

impl OAuth2 {
    /// The client with this id and secret.
    pub fn new(id: impl Into<String>, secret: impl Into<Secret>) -> Self {
        let client = Registration { id: id.into(), secret: secret.into(), secret_in_body: false, parameters: vec![] };
        Self { client, provider: None, tokens: Mutex::default() }
    }

    /// Gets tokens from this OpenID Connect issuer.
    ///
    /// # Errors
    ///
    /// If the URL is neither `https` nor on loopback.
    pub fn issuer(self, issuer: &str) -> Result<Self> {
        Ok(Self { provider: Some(Provider { url: fetch::discovery_url(issuer)?, is_discovery: true }), ..self })
    }

    /// Gets tokens from this endpoint.
    ///
    /// # Errors
    ///
    /// If the URL is neither `https` nor on loopback.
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

    pub(super) fn tokens(&self, provider: Provider, scopes: &[String], http: &HttpClient) -> Arc<TokenCache> {
        let mut all = self.tokens.lock();
        let tokens = all.entry((provider, scopes.join(" "))).or_insert_with_key(|key| {
            let client = self.client.clone();
            let key = key.clone();
            let http = http.clone();
            Arc::new(TokenCache::new(move || client.clone().grant(key.clone(), http.clone())))
        });
        tokens.clone()
    }

    /// A token for this audience, in exchange for the subject's.
    pub(super) async fn exchange(&self, subject: &Secret, audience: &str, http: &HttpClient) -> Result<Token> {
        let provider = self.provider.clone().ok_or_else(|| Error::setup("the OAuth 2 client names no provider"))?;
        let fields = [
            ("grant_type", "urn:ietf:params:oauth:grant-type:token-exchange"),
            ("subject_token", subject.expose()),
            ("subject_token_type", "urn:ietf:params:oauth:token-type:access_token"),
            ("audience", audience),
        ];
        self.client.request(provider, &fields, http).await
    }
}

impl Registration {
    async fn grant(self, (provider, scope): (Provider, String), http: HttpClient) -> Result<Token> {
        self.request(provider, &[("grant_type", "client_credentials"), ("scope", &scope)], &http).await
    }

    async fn request(&self, provider: Provider, fields: &[(&str, &str)], http: &HttpClient) -> Result<Token> {
        let url = if provider.is_discovery {
            fetch::endpoint(&fetch::document(http, &provider.url).await?, "token_endpoint")?
        } else {
            provider.url
        };
        let client = Identity { id: &self.id, secret: Some(self.secret.expose()), secret_in_body: self.secret_in_body };
        let (status, reply) = post(http, url.clone(), client, fields, &self.parameters).await?;
        let Some(token) = reply["access_token"].as_str() else {
            let kind = if status.is_server_error() { ErrorKind::Unavailable } else { ErrorKind::Unauthenticated };
            return Err(Error::new(kind, format!("no token from {url}: {status} {}", reason(&reply))));
        };
        Ok(Token::with_lifetime(token, seconds(&reply["expires_in"])))
    }
}
