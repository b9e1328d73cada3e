//! Credentials, TLS and card signatures.

mod tls;

use std::collections::BTreeMap;

use http::request::Parts;
pub(crate) use tls::Acceptor;
pub use tls::Tls;
use triwire_auth::{Auth, CardSigner, Presented, SigningKey};
use triwire_core::{AgentCard, Caller, Error, Result};

use super::address::ConnectionInfo;
use super::gates::Refusal;

#[derive(Debug, Default)]
pub(super) struct Security {
    pub(super) accepted: Vec<Auth>,
    pub(super) accepted_by_tenant: BTreeMap<String, Vec<Auth>>,
    /// Who may use the operator's API.
    pub(super) operators: Vec<Auth>,
    /// Who may only signal through it.
    pub(super) signalers: Vec<Auth>,
    pub(super) tls: Option<Tls>,
    pub(super) signing_keys: Vec<SigningKey>,
}

impl Security {
    pub(super) fn has_tls(&self) -> bool {
        self.tls.is_some()
    }

    pub(super) fn acceptor(&self) -> Result<Option<Acceptor>> {
        self.tls.as_ref().map(Tls::acceptor).transpose()
    }

    /// `None` if everybody is let in.
    pub(super) fn gate(&self) -> Result<Option<Gate>> {
        self.gate_of(self.accepted.clone())
    }

    pub(super) fn tenant_gates(&self) -> Result<Vec<(String, Gate)>> {
        let mut gates = Vec::new();
        for (tenant, ways) in &self.accepted_by_tenant {
            gates.extend(self.gate_of(ways.clone())?.map(|gate| (tenant.clone(), gate)));
        }
        Ok(gates)
    }

    pub(super) fn has_admin_api(&self) -> bool {
        !self.operators.is_empty() || !self.signalers.is_empty()
    }

    /// `None` if nobody is let in. A caller's client certificate alone is never enough.
    #[cfg(feature = "admin")]
    pub(super) fn admin_gate(&self, ways: &[Auth]) -> Result<Option<Gate>> {
        if ways.is_empty() { Ok(None) } else { self.gate_of(ways.into()) }
    }

    fn gate_of(&self, mut ways: Vec<Auth>) -> Result<Option<Gate>> {
        let has_client_ca = self.tls.as_ref().is_some_and(Tls::is_mutual);
        match (has_client_ca, ways.iter().any(Auth::needs_certificate)) {
            (false, true) => return Err(Error::setup("client certificates need TLS with a client CA")),
            (true, false) if ways.is_empty() => ways.push(Auth::client_certificate()),
            (true, false) => ways = ways.into_iter().map(|way| way.and(Auth::client_certificate())).collect(),
            _ => {}
        }
        Ok((!ways.is_empty()).then(|| Gate(triwire_auth::Gate::new(ways))))
    }

    /// `None` if cards are not signed. Otherwise `key_url` is asked where the public keys are served.
    pub(super) fn signer(&self, key_url: impl FnOnce() -> Result<String>) -> Result<Option<CardSigner>> {
        if self.signing_keys.is_empty() {
            return Ok(None);
        }
        Ok(Some(CardSigner::new(self.signing_keys.clone()).with_key_url(key_url()?)))
    }
}

/// The check of each request's credentials.
#[derive(Clone, Debug)]
pub(super) struct Gate(triwire_auth::Gate);

impl Gate {
    /// Puts the caller in the request's extensions.
    pub(super) async fn admit(&self, head: &mut Parts, connection: &ConnectionInfo) -> Result<(), Refusal> {
        let peer = connection.peer.map(|peer| peer.ip());
        let admitted = self.0.admit(Presented::new(head, peer, connection.certificate.as_deref())).await;
        match admitted.map_err(|refusal| Refusal { error: refusal.error, challenges: refusal.challenges })? {
            Some(caller) => head.extensions.insert(caller),
            None => head.extensions.remove::<Caller>(),
        };
        Ok(())
    }

    /// Writes into a card whom it lets in.
    pub(super) fn describe(&self, card: &mut AgentCard) {
        self.0.describe(card);
    }
}
