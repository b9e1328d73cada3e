//! Stands in for `security` when that feature is off. No method or option can then ask for credentials, TLS or a
//! signature, so the enums here have no values.

use std::sync::Arc;

use http::request::Parts;
use tokio::net::TcpStream;
use triwire_auth::CardSigner;
use triwire_core::{AgentCard, Result};

use super::address::ConnectionInfo;
use super::gates::Refusal;

#[derive(Debug, Default)]
pub(super) struct Security {}

impl Security {
    pub(super) fn has_tls(&self) -> bool {
        false
    }

    pub(super) fn has_admin_api(&self) -> bool {
        false
    }

    pub(super) fn acceptor(&self) -> Result<Option<Acceptor>> {
        Ok(None)
    }

    pub(super) fn gate(&self) -> Result<Option<Gate>> {
        Ok(None)
    }

    pub(super) fn tenant_gates(&self) -> Result<Vec<(String, Gate)>> {
        Ok(Vec::new())
    }

    pub(super) fn signer(&self, _key_url: impl FnOnce() -> Result<String>) -> Result<Option<CardSigner>> {
        Ok(None)
    }
}

#[derive(Clone)]
pub(crate) enum Acceptor {}

impl Acceptor {
    pub(super) async fn accept(self, _: TcpStream) -> std::io::Result<(TcpStream, Option<Arc<[u8]>>)> {
        match self {}
    }
}

#[derive(Clone, Debug)]
pub(super) enum Gate {}

impl Gate {
    pub(super) async fn admit(&self, _: &mut Parts, _: &ConnectionInfo) -> Result<(), Refusal> {
        match *self {}
    }

    pub(super) fn describe(&self, _: &mut AgentCard) {
        match *self {}
    }
}
