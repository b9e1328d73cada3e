//! What stands between a request and the bindings, made from a server's settings.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;

use tower_http::cors::CorsLayer;
use triwire_auth::CardSigner;
use triwire_core::{Error, Result};

use super::address::{Addresses, JWKS_PATH};
use super::audit::Audit;
use super::browser::{self, AllowedHosts};
use super::gates::Gates;
use super::security::Security;

#[derive(Debug, Default)]
pub(super) struct GuardSettings {
    pub(super) security: Security,
    pub(super) failed_login_rate: Option<u32>,
    pub(super) cors_origins: Vec<String>,
    pub(super) hosts: Vec<String>,
    pub(super) audit: Option<PathBuf>,
}

/// Each is `None` where it is switched off.
#[derive(Debug)]
pub(super) struct Guards {
    pub(super) gates: Arc<Gates>,
    #[cfg(feature = "admin")]
    pub(super) operators: Option<super::security::Gate>,
    #[cfg(feature = "admin")]
    pub(super) signalers: Option<super::security::Gate>,
    pub(super) audit: Option<Audit>,
    pub(super) cors: Option<CorsLayer>,
    pub(super) signer: Option<CardSigner>,
    hosts: Option<AllowedHosts>,
}

impl Guards {
    /// `listening` is `None` inside somebody else's server.
    pub(super) fn new(
        settings: GuardSettings,
        addresses: &mut Addresses,
        listening: Option<SocketAddr>,
    ) -> Result<Self> {
        let GuardSettings { security, failed_login_rate, cors_origins, mut hosts, audit } = settings;
        if security.has_tls() && listening.is_none() {
            return Err(Error::setup("a mounted agent has the TLS of the server that it is in"));
        }
        let loopback = listening.filter(|address| triwire_http::HostKind::of_address(address.ip()).names_loopback());
        hosts.extend(addresses.public_hosts());
        let gates = Arc::new(Gates::new(&security, failed_login_rate, &addresses.trusted_proxies)?);
        // An address that a stranger's `Host` chose must never be signed.
        let key_url = || {
            let base = addresses.fix(loopback).ok_or_else(|| Error::setup("a signed card needs --public-url"))?;
            Ok(base.url(&format!("{}{JWKS_PATH}", addresses.paths.card)))
        };
        Ok(Self {
            gates,
            #[cfg(feature = "admin")]
            operators: security.admin_gate(&security.operators)?,
            #[cfg(feature = "admin")]
            signalers: security.admin_gate(&security.signalers)?,
            audit: audit.as_deref().map(Audit::open).transpose()?,
            signer: security.signer(key_url)?,
            cors: browser::cors(&cors_origins, addresses.files.is_some())?,
            // With TLS, a page that rebinds its name would have to hold our certificate.
            hosts: (loopback.is_some() && !security.has_tls()).then_some(AllowedHosts(hosts)),
        })
    }

    pub(super) fn check_host<B>(&self, request: &http::Request<B>) -> Result<()> {
        self.hosts.as_ref().map_or(Ok(()), |hosts| hosts.check(request))
    }
}
