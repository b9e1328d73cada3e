//! A client's credentials.

mod exchange;
mod login;
mod oauth2;
mod on_behalf;
mod plan;
mod service;
mod sources;
mod token;

use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
pub use login::{Grant, Login, LoginProvider};
pub use oauth2::OAuth2;
pub use on_behalf::{OnBehalfOf, Principal};
pub use plan::Credentials;
pub use token::Token;
use token::TokenCache;
use triwire_core::Result;

use crate::Secret;

/// One credential. The agent's card decides whether it is used, and where in a request it goes.
#[derive(Clone, Debug)]
pub struct Credential {
    kind: Kind,
    scheme: Option<String>,
}

#[derive(Clone, Debug)]
enum Kind {
    Bearer(Secret),
    ApiKey(Secret),
    Basic(Secret),
    Tokens(Arc<TokenCache>),
    OAuth2(Arc<OAuth2>),
    OnBehalf(Arc<OnBehalfOf>),
}

impl From<Kind> for Credential {
    fn from(kind: Kind) -> Self {
        Self { kind, scheme: None }
    }
}

impl From<OAuth2> for Credential {
    fn from(client: OAuth2) -> Self {
        Kind::OAuth2(Arc::new(client)).into()
    }
}

impl From<OnBehalfOf> for Credential {
    fn from(source: OnBehalfOf) -> Self {
        Kind::OnBehalf(Arc::new(source)).into()
    }
}

impl Credential {
    /// A bearer token, which also meets OAuth 2 and OpenID Connect schemes.
    pub fn bearer(token: impl Into<Secret>) -> Self {
        Kind::Bearer(token.into()).into()
    }

    /// An API key, for a header, a query or a cookie.
    pub fn api_key(key: impl Into<Secret>) -> Self {
        Kind::ApiKey(key.into()).into()
    }

    /// A name and password for HTTP Basic.
    pub fn basic(user: &str, password: impl Into<Secret>) -> Self {
        Kind::Basic(basic(user, password.into().expose())).into()
    }

    /// Bearer tokens from this function, which is called again when one expires or is refused.
    pub fn from_fn<F: Future<Output = Result<Token>> + Send + 'static>(
        fetch: impl Fn() -> F + Send + Sync + 'static,
    ) -> Self {
        Kind::Tokens(Arc::new(TokenCache::new(fetch))).into()
    }

    /// The bearer token that this command prints, such as `gcloud auth print-identity-token`. It is split into words
    /// as a shell would, and runs without one, again whenever its token is refused.
    ///
    /// # Errors
    ///
    /// If the command is empty, or has an unclosed quote.
    pub fn command(command: &str) -> Result<Self> {
        let words = sources::words(command)?;
        Ok(Self::from_fn(move || sources::run(words.clone())))
    }

    /// Google's Application Default Credentials, with the scope `cloud-platform`.
    #[cfg(feature = "google")]
    pub fn google() -> Self {
        Self::from_fn(sources::google)
    }

    /// Uses it only for the scheme that the card calls by this name, as when a card asks for two API keys.
    #[must_use]
    pub fn for_scheme(mut self, name: impl Into<String>) -> Self {
        self.scheme = Some(name.into());
        self
    }
}

fn basic(user: &str, password: &str) -> Secret {
    STANDARD.encode(format!("{user}:{password}")).into()
}
