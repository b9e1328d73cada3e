//! Matching the credentials that a client has against what a card requires.

use std::sync::Arc;

use triwire_core::security_scheme::Scheme;
use triwire_core::{AgentCard, Error, Result, SecurityRequirement, Service, ServiceParameters, o_auth_flows};
use triwire_http::client::{HttpClient, Url, is_loopback};

use super::oauth2::Provider;
use super::service::{Authenticated, Header};
use super::{Credential, Kind, OAuth2};
use crate::{API_KEY_HEADER, Secret, fetch};

/// Puts a client's credentials on its calls as an agent's card requires, and only at the origins that were allowed.
/// Clones share their tokens.
///
/// `ClientFactory` holds one, so only a client that is built without a factory needs this type.
#[derive(Clone, Debug, Default)]
pub struct Credentials {
    credentials: Vec<Credential>,
    origins: Vec<Url>,
}

/// One credential, and its place in a request.
enum Placed {
    Header(Header),
    Query(String, Secret),
}

impl Credentials {
    /// Adds a credential. Of two that fit a scheme, the first is used.
    pub fn add(&mut self, credential: Credential) {
        self.credentials.push(credential);
    }

    /// Lets credentials go to the origin of this URL.
    pub fn allow(&mut self, url: Url) {
        self.origins.push(url);
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.credentials.is_empty()
    }

    /// Refuses an address at an origin that was not allowed. All names of this machine count as one host.
    pub fn check_origin(&self, url: &Url) -> Result<()> {
        let same = |allowed: &Url| {
            (allowed.scheme(), allowed.port()) == (url.scheme(), url.port())
                && (allowed.host() == url.host() || is_loopback(allowed) && is_loopback(url))
        };
        if self.origins.iter().any(same) {
            return Ok(());
        }
        let origin = format!("{}://{}", url.scheme(), url.authority());
        Err(Error::setup(format!(
            "the card would send your credentials to {origin}; if you trust it, say so with \
             `allow_credentials_at` or --allow-credentials-at"
        )))
    }

    /// The headers for a request that no card describes, such as that for the card itself.
    pub async fn default_headers(&self, http: &HttpClient) -> Result<ServiceParameters> {
        let mut parameters = ServiceParameters::default();
        for header in self.defaults(http) {
            header.write(&mut parameters, None, &[]).await?;
        }
        Ok(parameters)
    }

    /// Wraps the service that `open` makes for `url`, so that each call has the credentials that the card requires.
    /// `open` is given another URL if a key belongs in the query. After a 401, the service replaces its tokens and
    /// tries once more.
    ///
    /// # Errors
    ///
    /// If `url`, or the card's token provider, is at an origin that was not allowed, or if `open` fails.
    pub fn authenticate(
        &self,
        card: &AgentCard,
        url: &Url,
        http: &HttpClient,
        open: impl FnOnce(Option<&Url>) -> Result<Arc<dyn Service>>,
    ) -> Result<Arc<dyn Service>> {
        self.check_origin(url)?;
        let mut headers = Vec::new();
        let mut with_query = None;
        for placed in self.choose(card, http)? {
            match placed {
                Placed::Header(header) => headers.push(header),
                Placed::Query(name, key) => {
                    with_query.get_or_insert_with(|| url.clone()).query_pairs_mut().append_pair(&name, key.expose());
                }
            }
        }
        Ok(Arc::new(Authenticated { inner: open(with_query.as_ref())?, headers }))
    }

    /// Puts the credentials that the card requires on a plain HTTP request: in its headers, or in its URL's query.
    ///
    /// # Errors
    ///
    /// If `url` is at an origin that was not allowed, or no token can be had.
    pub async fn add_to(
        &self,
        card: &AgentCard,
        http: &HttpClient,
        principal: Option<&super::Principal>,
        url: &mut Url,
        headers: &mut ServiceParameters,
    ) -> Result<()> {
        self.check_origin(url)?;
        for placed in self.choose(card, http)? {
            match placed {
                Placed::Header(header) => {
                    header.write(headers, principal, &[]).await?;
                }
                Placed::Query(name, key) => {
                    url.query_pairs_mut().append_pair(&name, key.expose());
                }
            }
        }
        Ok(())
    }

    /// Places credentials for the first of the card's requirements that they meet. If they meet none, they go in their
    /// default headers: the card may be wrong or silent, and the user meant them for this agent.
    fn choose(&self, card: &AgentCard, http: &HttpClient) -> Result<Vec<Placed>> {
        let mut first_error = None;
        for requirement in &card.security_requirements {
            match self.meet(requirement, card, http) {
                Ok(Some(placed)) if !placed.is_empty() => return Ok(placed),
                Ok(_) => {}
                Err(error) => first_error = first_error.or(Some(error)),
            }
        }
        match first_error {
            Some(error) => Err(error),
            None => Ok(self.defaults(http).into_iter().map(Placed::Header).collect()),
        }
    }

    /// Places a credential for each scheme of one requirement. Gives `None` if a scheme has none that fits.
    fn meet(&self, required: &SecurityRequirement, card: &AgentCard, http: &HttpClient) -> Result<Option<Vec<Placed>>> {
        let mut placed = Vec::new();
        for (name, scopes) in &required.schemes {
            match card.security_schemes.get(name).and_then(|scheme| scheme.scheme.as_ref()) {
                Some(Scheme::MtlsSecurityScheme(_)) if http.has_identity() => {}
                Some(scheme) => {
                    let named = self.credentials.iter().filter(|each| each.scheme.as_ref() == Some(name));
                    let mut candidates = named.chain(self.credentials.iter().filter(|each| each.scheme.is_none()));
                    match candidates.find_map(|each| self.place(&each.kind, scheme, &scopes.list, http)) {
                        Some(found) => placed.push(found?),
                        None => return Ok(None),
                    }
                }
                None => return Ok(None),
            }
        }
        Ok(Some(placed))
    }

    /// Where a credential goes under this scheme, or `None` if it does not fit the scheme.
    fn place(&self, kind: &Kind, scheme: &Scheme, scopes: &[String], http: &HttpClient) -> Option<Result<Placed>> {
        let is_http = |name: &str| matches!(scheme, Scheme::HttpAuthSecurityScheme(http) if http.scheme.eq_ignore_ascii_case(name));
        let takes_bearer = is_http("bearer")
            || matches!(scheme, Scheme::Oauth2SecurityScheme(_) | Scheme::OpenIdConnectSecurityScheme(_));
        let header = match (kind, scheme) {
            (Kind::ApiKey(key), Scheme::ApiKeySecurityScheme(wanted)) => match &*wanted.location.to_lowercase() {
                "query" => return Some(Ok(Placed::Query(wanted.name.clone(), key.clone()))),
                "cookie" => Header::fixed("cookie", &format!("{}=", wanted.name), key),
                _ => Header::fixed(&wanted.name, "", key),
            },
            (Kind::OAuth2(client), _) if takes_bearer => match self.provider(client, scheme)? {
                Ok(provider) => Header::Tokens(client.tokens(provider, scopes, http)),
                Err(error) => return Some(Err(error)),
            },
            (Kind::Basic(_), _) if is_http("basic") => default_header(kind, http)?,
            (Kind::Bearer(_) | Kind::Tokens(_) | Kind::OnBehalf(_), _) if takes_bearer => default_header(kind, http)?,
            _ => return None,
        };
        Some(Ok(Placed::Header(header)))
    }

    /// Where an OAuth 2 client gets its tokens: at its own provider, or else at the scheme's.
    fn provider(&self, client: &OAuth2, scheme: &Scheme) -> Option<Result<Provider>> {
        let (url, is_discovery) = match (&client.provider, scheme) {
            (Some(own), _) => return Some(Ok(own.clone())),
            (None, Scheme::OpenIdConnectSecurityScheme(oidc)) => (&oidc.open_id_connect_url, true),
            (None, Scheme::Oauth2SecurityScheme(oauth2)) => match oauth2.flows.as_ref()?.flow.as_ref()? {
                o_auth_flows::Flow::ClientCredentials(flow) => (&flow.token_url, false),
                _ => return None,
            },
            _ => return None,
        };
        Some(fetch::secure_url(url).and_then(|url| self.check_origin(&url).map(|()| Provider { url, is_discovery })))
    }

    /// Each credential in its default header. In reverse, so that the first credential overwrites later ones.
    fn defaults(&self, http: &HttpClient) -> Vec<Header> {
        self.credentials.iter().rev().filter_map(|credential| default_header(&credential.kind, http)).collect()
    }
}

fn default_header(kind: &Kind, http: &HttpClient) -> Option<Header> {
    Some(match kind {
        Kind::Bearer(token) => Header::fixed("authorization", "Bearer ", token),
        Kind::Basic(pair) => Header::fixed("authorization", "Basic ", pair),
        Kind::ApiKey(key) => Header::fixed(API_KEY_HEADER, "", key),
        Kind::Tokens(tokens) => Header::Tokens(tokens.clone()),
        Kind::OnBehalf(source) => Header::OnBehalf(source.clone(), http.clone()),
        Kind::OAuth2(client) => Header::Tokens(client.tokens(client.provider.clone()?, &[], http)),
    })
}
