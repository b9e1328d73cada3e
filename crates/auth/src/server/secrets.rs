//! Callers that are known by a secret of their own.

use std::borrow::Cow;
use std::path::PathBuf;

use aws_lc_rs::digest::{Digest, SHA256, digest};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use cookie::Cookie;
use subtle::ConstantTimeEq;
use triwire_core::{ApiKeySecurityScheme, Caller, Error, HttpAuthSecurityScheme, Result, SecurityScheme};

use super::check::{Check, Presented, unauthenticated};
use crate::{Reloading, Secret};

#[derive(Clone)]
pub(super) enum Location {
    Header(String),
    Query(String),
    Cookie(String),
    Bearer,
    Basic,
}

/// Only digests are kept, so a comparison shows neither a secret's content nor its length.
pub(super) struct Secrets {
    place: Location,
    known: Vec<(Caller, Digest)>,
}

impl Secrets {
    pub(super) fn new(
        place: Location,
        known: impl IntoIterator<Item = (impl Into<Caller>, impl Into<Secret>)>,
    ) -> Self {
        let realm = match &place {
            Location::Header(name) => format!("apiKey:header:{}", name.to_ascii_lowercase()),
            Location::Query(name) => format!("apiKey:query:{name}"),
            Location::Cookie(name) => format!("apiKey:cookie:{name}"),
            Location::Bearer => "bearer".into(),
            Location::Basic => "basic".into(),
        };
        let known = known.into_iter().map(|(caller, secret)| -> (Caller, Secret) { (caller.into(), secret.into()) });
        // An empty secret, as from an unset environment variable, must not let anybody in.
        let known = known.filter(|(_, secret)| !secret.expose().is_empty()).map(|(caller, secret)| {
            let sent = match place {
                Location::Basic => STANDARD.encode(format!("{}:{}", caller.name(), secret.expose())).into(),
                _ => secret,
            };
            let caller = if caller.realm().is_empty() { caller.with_realm(&realm) } else { caller };
            (caller, digest(&SHA256, sent.expose().as_bytes()))
        });
        Self { known: known.collect(), place }
    }

    fn presented<'a>(&self, request: Presented<'a>) -> Option<Cow<'a, str>> {
        match &self.place {
            Location::Header(name) => request.header(name).map(Cow::from),
            Location::Bearer | Location::Basic => request.authorization(self.name()).map(Cow::from),
            Location::Query(name) => {
                let mut pairs = form_urlencoded::parse(request.head.uri.query()?.as_bytes());
                pairs.find(|(key, _)| key == name).map(|(_, value)| value)
            }
            Location::Cookie(name) => {
                let lines =
                    request.head.headers.get_all(http::header::COOKIE).into_iter().flat_map(|line| line.to_str());
                let cookie = lines.flat_map(Cookie::split_parse).flatten().find(|cookie| cookie.name() == name)?;
                Some(cookie.value_trimmed().to_owned().into())
            }
        }
    }
}

impl Check for Secrets {
    fn name(&self) -> &str {
        match self.place {
            Location::Bearer => "bearer",
            Location::Basic => "basic",
            _ => "apiKey",
        }
    }

    fn scheme(&self) -> SecurityScheme {
        let (location, name) = match &self.place {
            Location::Header(name) => ("header", name),
            Location::Query(name) => ("query", name),
            Location::Cookie(name) => ("cookie", name),
            Location::Bearer | Location::Basic => {
                return SecurityScheme::new().with_http_auth_security_scheme(HttpAuthSecurityScheme::new(self.name()));
            }
        };
        SecurityScheme::new().with_api_key_security_scheme(ApiKeySecurityScheme::new(location, name))
    }

    async fn check(&self, request: Presented<'_>) -> Result<Option<Caller>> {
        let Some(presented) = self.presented(request) else { return Ok(None) };
        let presented = digest(&SHA256, presented.as_bytes());
        let matching = self.known.iter().filter(|(_, known)| known.as_ref().ct_eq(presented.as_ref()).into());
        // `fold`, unlike `find`, compares every secret, so the time taken does not tell which one matched.
        let caller = matching.fold(None, |first, (caller, _)| first.or(Some(caller)));
        caller.cloned().map(Some).ok_or_else(|| unauthenticated(format!("the {} credential is wrong", self.name())))
    }
}

/// Secrets from a file with one `NAME=SECRET` to a line, which is read again when it changes.
pub(super) struct SecretsFile {
    name: String,
    secrets: Reloading<Secrets>,
}

impl SecretsFile {
    pub(super) fn new(place: Location, path: PathBuf) -> Result<Self> {
        let shown = path.display().to_string();
        let parse = move |contents: &[Vec<u8>]| {
            let text = String::from_utf8_lossy(&contents[0]);
            let lines =
                text.lines().map(str::trim).zip(1..).filter(|(line, _)| !line.is_empty() && !line.starts_with('#'));
            let pairs = lines.map(|(line, number)| {
                let is_bare = |text: &str| !text.contains(char::is_whitespace) && !text.starts_with(['"', '\'']);
                let pair = Secret::split_named(line).filter(|(name, secret)| is_bare(name) && is_bare(secret));
                pair.ok_or_else(|| {
                    Error::setup(format!(
                        "{shown}, line {number}: expected NAME=SECRET, with no quotes or spaces in either"
                    ))
                })
            });
            Ok(Secrets::new(place.clone(), pairs.collect::<Result<Vec<_>>>()?))
        };
        let secrets = Reloading::new(vec![path], parse)?;
        Ok(Self { name: secrets.get().name().into(), secrets })
    }
}

impl Check for SecretsFile {
    fn name(&self) -> &str {
        &self.name
    }

    fn scheme(&self) -> SecurityScheme {
        self.secrets.get().scheme()
    }

    async fn check(&self, request: Presented<'_>) -> Result<Option<Caller>> {
        self.secrets.get().check(request).await
    }
}
