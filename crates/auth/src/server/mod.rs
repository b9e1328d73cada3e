//! The ways to be let in.

mod check;
mod claims;
mod connection;
mod gate;
mod jwt;
mod secrets;

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use check::AnyCheck;
pub use check::{Check, Presented};
pub use gate::{Gate, Refusal};
use ipnet::IpNet;
pub use jwt::Jwt;
use secrets::{Location, Secrets, SecretsFile};
use serde_json::Value;
use triwire_core::{Caller, Error, ErrorKind, Result, SecurityScheme};

use crate::{API_KEY_HEADER, Secret};

/// One way to be let in, which becomes one of the card's security requirements. A server that accepts several lets
/// in whoever meets any; [`Auth::and`] asks for two things at once.
///
/// ```
/// use triwire_auth::{Auth, Jwt};
///
/// # fn main() -> triwire_core::Result<()> {
/// let partners = Auth::api_key([("acme", "a long random key")]);
/// let staff = Auth::new(Jwt::oidc("https://login.example.com", "my-agent")?).scopes(["tasks"]);
/// let services = Auth::client_certificate().and(Auth::bearer([("billing", "another long secret")]));
/// # Ok(()) }
/// ```
#[derive(Clone)]
#[must_use]
pub struct Auth(Vec<RequiredCheck>);

/// One check, and the scopes and claims that its caller must have.
#[derive(Clone)]
struct RequiredCheck {
    check: Arc<dyn AnyCheck>,
    scopes: Vec<String>,
    claims: Vec<(String, Value)>,
}

impl<C: Check> From<C> for Auth {
    fn from(check: C) -> Self {
        Self::new(check)
    }
}

impl Auth {
    /// Whoever passes this check: a [`Jwt`], or one of your own.
    pub fn new(check: impl Check) -> Self {
        Self(vec![RequiredCheck { check: Arc::new(check), scopes: Vec::new(), claims: Vec::new() }])
    }

    /// These callers, each by its key in the header `X-API-Key`.
    pub fn api_key(keys: impl IntoIterator<Item = (impl Into<Caller>, impl Into<Secret>)>) -> Self {
        Self::api_key_in_header(API_KEY_HEADER, keys)
    }

    /// These callers, each by its key in this header.
    pub fn api_key_in_header(
        name: &str,
        keys: impl IntoIterator<Item = (impl Into<Caller>, impl Into<Secret>)>,
    ) -> Self {
        Self::new(Secrets::new(Location::Header(name.into()), keys))
    }

    /// These callers, each by its key in this query parameter. Proxies log URLs, so prefer a header.
    pub fn api_key_in_query(
        name: &str,
        keys: impl IntoIterator<Item = (impl Into<Caller>, impl Into<Secret>)>,
    ) -> Self {
        Self::new(Secrets::new(Location::Query(name.into()), keys))
    }

    /// These callers, each by its key in this cookie.
    pub fn api_key_in_cookie(
        name: &str,
        keys: impl IntoIterator<Item = (impl Into<Caller>, impl Into<Secret>)>,
    ) -> Self {
        Self::new(Secrets::new(Location::Cookie(name.into()), keys))
    }

    /// These callers, each by its bearer token.
    pub fn bearer(tokens: impl IntoIterator<Item = (impl Into<Caller>, impl Into<Secret>)>) -> Self {
        Self::new(Secrets::new(Location::Bearer, tokens))
    }

    /// [`Auth::api_key`] for a file with one `NAME=KEY` to a line. A change of it holds within a second.
    ///
    /// # Errors
    /// If the file cannot be read now, or has another kind of line than that, an empty one or a `#` comment.
    pub fn api_key_file(path: impl Into<PathBuf>) -> Result<Self> {
        SecretsFile::new(Location::Header(API_KEY_HEADER.into()), path.into()).map(Self::new)
    }

    /// [`Auth::bearer`] for such a file.
    ///
    /// # Errors
    /// As [`Auth::api_key_file`].
    pub fn bearer_file(path: impl Into<PathBuf>) -> Result<Self> {
        SecretsFile::new(Location::Bearer, path.into()).map(Self::new)
    }

    /// These callers, each by its name and password in HTTP Basic.
    pub fn basic(passwords: impl IntoIterator<Item = (impl Into<Caller>, impl Into<Secret>)>) -> Self {
        Self::new(Secrets::new(Location::Basic, passwords))
    }

    /// Whoever has a certificate from the server's client CA. Its name is its first URI (a SPIFFE id, say), else its
    /// common name, else its first DNS name.
    pub fn client_certificate() -> Self {
        Self::new(connection::Certificate)
    }

    /// Whoever an ingress names in this header, if the request comes straight from one of these addresses. The ingress
    /// must drop that header from what callers send. `scheme` tells callers how to sign on there.
    pub fn ingress(header: &str, proxies: impl IntoIterator<Item = IpNet>, scheme: SecurityScheme) -> Self {
        Self::new(connection::Ingress { header: header.into(), proxies: proxies.into_iter().collect(), scheme })
    }

    /// The [`Caller`] that your own tower middleware put in the request's extensions. A request with none is refused.
    pub fn middleware(scheme: SecurityScheme) -> Self {
        Self::from_fn("login", scheme, |request| Ok(request.head.extensions.get().cloned()))
    }

    /// Whoever this function names; see [`Check`], which can also wait.
    pub fn from_fn(
        name: &str,
        scheme: SecurityScheme,
        check: impl Fn(Presented<'_>) -> Result<Option<Caller>> + Send + Sync + 'static,
    ) -> Self {
        Self::new(check::FromFn { name: name.into(), scheme, check })
    }

    /// Whoever shows no credential at all, as the anonymous caller. A wrong credential is still refused.
    pub fn anonymous() -> Self {
        Self(Vec::new())
    }

    /// Requires `other` as well. The caller is the one that the first check names.
    pub fn and(mut self, other: impl Into<Self>) -> Self {
        self.0.extend(other.into().0);
        self
    }

    /// Asks that the last check's caller has all of these scopes; see [`Caller::has_scope`]. For a caller with
    /// no claim of scopes at all, such as a program from Entra ID, the claim `roles` stands in.
    pub fn scopes(mut self, scopes: impl IntoIterator<Item = impl Into<String>>) -> Self {
        if let Some(last) = self.0.last_mut() {
            last.scopes.extend(scopes.into_iter().map(Into::into));
        }
        self
    }

    /// Asks that the last check's caller has this claim, with this value or with a list that holds it. The name is
    /// that of a claim, or else a path such as `realm_access.roles`.
    pub fn claim(mut self, name: impl Into<String>, value: impl Into<Value>) -> Self {
        if let Some(last) = self.0.last_mut() {
            last.claims.push((name.into(), value.into()));
        }
        self
    }

    /// Whether it asks for a client certificate, which a server can verify only over TLS with a client CA.
    pub fn needs_certificate(&self) -> bool {
        use triwire_core::security_scheme::Scheme::MtlsSecurityScheme;
        self.0.iter().any(|required| matches!(required.check.scheme().scheme, Some(MtlsSecurityScheme(_))))
    }
}

impl RequiredCheck {
    fn authorize(&self, caller: &Caller) -> Result<()> {
        let lacks =
            |what: &str, name: &str| Err(Error::new(ErrorKind::Forbidden, format!("needs the {what} {name:?}")));
        if let Some(scope) = self.scopes.iter().find(|scope| !caller.meets_scope(scope)) {
            return lacks("scope", scope);
        }
        match self.claims.iter().find(|(name, wanted)| !claims::has(caller.claims(), name, wanted)) {
            Some((name, _)) => lacks("right value of the claim", name),
            None => Ok(()),
        }
    }
}

impl fmt::Debug for Auth {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_list().entries(self.0.iter().map(|required| required.check.name())).finish()
    }
}
