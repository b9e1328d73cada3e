//! Tokens that let an agent call another for its own caller.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use serde_json::json;
use triwire_core::{Caller, Error, ErrorKind, Result, ServiceParameters, Timestamp, new_id};
use triwire_http::client::HttpClient;

use super::{OAuth2, Token};
use crate::jose::encode;
use crate::{Secret, SigningKey};

/// A stream needs its token only to open, and each call gets a new one.
const SIGNED_LIFETIME: Duration = Duration::from_secs(60);
/// The caller's claims that a signed token repeats.
const PASSED_CLAIMS: [&str; 4] = ["scope", "scp", "roles", "email"];
/// How long an exchanged token is kept if its provider does not say when it expires.
const UNSTATED_LIFETIME: Duration = Duration::from_secs(300);

/// A [`Credential`](super::Credential) that names the caller of the task from which a call is made. `Turn::call`, `Delegate`
/// and `Proxy` tell it who that is. The other agent gets a token for one audience, and never the caller's own.
///
/// ```
/// use triwire_auth::{OnBehalfOf, SigningKey};
///
/// # fn main() -> triwire_core::Result<()> {
/// let credential = OnBehalfOf::signed("https://front.example.com", "pricing", SigningKey::generate()?);
/// # Ok(()) }
/// ```
#[derive(Debug)]
pub struct OnBehalfOf {
    audience: String,
    source: Source,
}

#[derive(Debug)]
enum Source {
    Signed { issuer: String, key: SigningKey },
    Exchanged { client: Box<OAuth2>, kept: Mutex<Kept> },
}

/// Exchanged tokens, by task and caller. They serve later runs, which no longer have the caller's own.
#[derive(Debug, Default)]
struct Kept {
    tokens: HashMap<(String, String), Arc<Token>>,
    /// Stale tokens are removed when there are this many.
    sweep_at: usize,
}

/// The caller for whom a call is made.
#[derive(Clone, Debug)]
pub struct Principal {
    caller: Option<Caller>,
    task_id: String,
    token: Option<Secret>,
}

impl Principal {
    /// The caller of this task, whose request had these parameters.
    pub fn new(caller: Option<&Caller>, task_id: &str, parameters: &ServiceParameters) -> Self {
        let authorization = parameters.get("authorization").and_then(|value| value.split_once(' '));
        let token = authorization.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
        // A fixed secret of our own means nothing to a provider, and must not reach one.
        let token = token.filter(|_| caller.is_some_and(|caller| caller.realm() != "bearer"));
        Self { caller: caller.cloned(), task_id: task_id.into(), token: token.map(|(_, token)| token.trim().into()) }
    }
}

impl OnBehalfOf {
    /// JWTs of one minute that this key signs. They work in any run, also after a crash.
    ///
    /// `sub` is the caller's [id](Caller::id), `preferred_username` its name, and `act` names the issuer. The claims
    /// `scope`, `scp`, `roles` and `email` are the caller's.
    pub fn signed(issuer: impl Into<String>, audience: impl Into<String>, key: SigningKey) -> Self {
        Self { audience: audience.into(), source: Source::Signed { issuer: issuer.into(), key } }
    }

    /// Tokens that this client's provider gives in exchange for the caller's bearer token (RFC 8693).
    ///
    /// The caller's token is not stored. So a resumed run can call only while this process still has the token that
    /// it got for the task.
    ///
    /// # Errors
    /// If the client names no provider. A card is never trusted to say where a caller's token goes.
    pub fn exchanged(client: OAuth2, audience: impl Into<String>) -> Result<Self> {
        if client.provider.is_none() {
            return Err(Error::setup("a token exchange needs the provider's token URL or issuer"));
        }
        Ok(Self {
            audience: audience.into(),
            source: Source::Exchanged { client: client.into(), kept: Mutex::default() },
        })
    }

    pub(super) async fn token(
        &self,
        principal: &Principal,
        refused: &[Arc<Token>],
        http: &HttpClient,
    ) -> Result<Arc<Token>> {
        let caller = principal.caller.as_ref().ok_or_else(|| cannot_act("the task has no authenticated caller"))?;
        let (client, kept) = match &self.source {
            Source::Signed { issuer, key } => return self.sign(caller, issuer, key).map(Arc::new),
            Source::Exchanged { client, kept } => (client, kept),
        };
        let key = (principal.task_id.clone(), caller.id());
        let earlier = kept.lock().tokens.get(&key).cloned();
        if let Some(token) = earlier.filter(|token| token.is_usable(refused)) {
            return Ok(token);
        }
        let subject = principal.token.as_ref().ok_or_else(|| {
            cannot_act("a token exchange needs the caller's bearer token, which a resumed run does not have")
        })?;
        let token = client.exchange(subject, &self.audience, http).await.map_err(Error::unsent)?;
        let token = Arc::new(token.or_expiring_in(UNSTATED_LIFETIME));
        kept.lock().insert(key, token.clone());
        Ok(token)
    }

    fn sign(&self, caller: &Caller, issuer: &str, key: &SigningKey) -> Result<Token> {
        let now = Timestamp::now().unix_millis() / 1000;
        let mut claims = json!({
            "iss": issuer,
            "aud": self.audience,
            "sub": caller.id(),
            "preferred_username": caller.name(),
            "act": { "sub": issuer },
            "iat": now,
            "exp": now + SIGNED_LIFETIME.as_secs().cast_signed(),
            "jti": new_id(),
        });
        if let Some(earlier_actor) = caller.claims().get("act") {
            claims["act"]["act"] = earlier_actor.clone();
        }
        for (name, value) in caller.claims().iter().filter(|(name, _)| PASSED_CLAIMS.contains(&name.as_str())) {
            claims[name] = value.clone();
        }
        let header = json!({ "alg": key.algorithm(), "typ": "JWT", "kid": key.id() });
        let signed = format!("{}.{}", encode(header.to_string()), encode(claims.to_string()));
        Ok(Token::new(format!("{signed}.{}", key.sign(signed.as_bytes())?)))
    }
}

impl Kept {
    fn insert(&mut self, key: (String, String), token: Arc<Token>) {
        if self.tokens.len() >= self.sweep_at {
            self.tokens.retain(|_, token| token.is_usable(&[]));
            self.sweep_at = 2 * self.tokens.len() + 64;
        }
        self.tokens.insert(key, token);
    }
}

/// Its field marks it as an error that the task's caller may read.
pub(super) fn cannot_act(why: &str) -> Error {
    Error::new(ErrorKind::Unauthenticated, format!("cannot act for the caller: {why}")).with_field("caller").unsent()
}
