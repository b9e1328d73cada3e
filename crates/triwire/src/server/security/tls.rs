//! Serving TLS.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::server::WebPkiClientVerifier;
use rustls::{RootCertStore, ServerConfig};
use tokio::net::TcpStream;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::server::TlsStream;
use triwire_auth::{Reloading, read_file};
use triwire_core::{Error, ErrorKind, Result};

/// A server's certificate, and the authorities whose client certificates it accepts.
#[derive(Clone)]
pub struct Tls {
    chain: Vec<CertificateDer<'static>>,
    key: Arc<PrivateKeyDer<'static>>,
    client_authorities: Vec<CertificateDer<'static>>,
    /// Where the chain and the key came from, if from files.
    files: Option<[PathBuf; 2]>,
    client_ca_file: Option<PathBuf>,
}

impl Tls {
    /// A certificate chain and its unencrypted key, as PEM text.
    ///
    /// # Errors
    ///
    /// If either is not PEM of its kind, or the key is encrypted.
    pub fn from_pem(chain: impl AsRef<[u8]>, key: impl AsRef<[u8]>) -> Result<Self> {
        let key = PrivateKeyDer::from_pem_slice(key.as_ref());
        let key = key.map_err(|_| Error::setup("the TLS key is not an unencrypted PEM private key"))?;
        let chain = certificates("the TLS certificate", chain.as_ref())?;
        Ok(Self { chain, key: Arc::new(key), client_authorities: Vec::new(), files: None, client_ca_file: None })
    }

    /// A certificate chain and its unencrypted key, from PEM files. New connections get a renewed pair within a second.
    pub fn from_files(chain: impl AsRef<Path>, key: impl AsRef<Path>) -> Result<Self> {
        let files = Some([chain.as_ref().into(), key.as_ref().into()]);
        Ok(Self { files, ..Self::from_pem(read_file(chain)?, read_file(key)?)? })
    }

    /// Mutual TLS with the authorities in this PEM text. Every call then needs a client certificate, unless one of the
    /// server's own [`Auth`](crate::Auth)s says when. The card never does.
    pub fn client_ca(mut self, pem: impl AsRef<[u8]>) -> Result<Self> {
        self.client_authorities.extend(certificates("the client CA", pem.as_ref())?);
        Ok(self)
    }

    /// The same for a PEM file, which is read again when it changes.
    pub fn client_ca_file(self, path: impl Into<PathBuf>) -> Result<Self> {
        let path = path.into();
        certificates("the client CA", &read_file(&path)?)?;
        Ok(Self { client_ca_file: Some(path), ..self })
    }

    pub(super) fn is_mutual(&self) -> bool {
        !self.client_authorities.is_empty() || self.client_ca_file.is_some()
    }

    pub(super) fn acceptor(&self) -> Result<Acceptor> {
        let paths = self.files.iter().flatten().chain(&self.client_ca_file).cloned().collect();
        let tls = self.clone();
        let acceptor = move |contents: &[Vec<u8>]| {
            let config = tls.with_contents(contents)?.config();
            let config = config.map_err(|cause| Error::caused_by(ErrorKind::Setup, "cannot set up TLS", &*cause))?;
            Ok(Arc::new(config).into())
        };
        Ok(Acceptor(Arc::new(Reloading::new(paths, acceptor)?)))
    }

    /// The same with what its files hold now: the chain and the key, and then the client CA.
    fn with_contents(&self, contents: &[Vec<u8>]) -> Result<Self> {
        let mut tls = self.clone();
        if let (Some(_), [chain, key, ..]) = (&self.files, contents) {
            Self { chain: tls.chain, key: tls.key, .. } = Self::from_pem(chain, key)?;
        }
        match self.client_ca_file.as_ref().and(contents.last()) {
            Some(authorities) => tls.client_ca(authorities),
            None => Ok(tls),
        }
    }

    fn config(&self) -> Result<ServerConfig, Box<dyn std::error::Error + Send + Sync>> {
        // Named here, since the process-wide choice panics if a program also links ring.
        let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
        let mut verifier = WebPkiClientVerifier::no_client_auth();
        if self.is_mutual() {
            let mut roots = RootCertStore::empty();
            self.client_authorities.iter().try_for_each(|authority| roots.add(authority.clone()))?;
            let builder = WebPkiClientVerifier::builder_with_provider(roots.into(), provider.clone());
            // A missing certificate is refused later, with a 401 that says so.
            verifier = builder.allow_unauthenticated().build()?;
        }
        let mut config = ServerConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()?
            .with_client_cert_verifier(verifier)
            .with_single_cert(self.chain.clone(), self.key.clone_key())?;
        config.alpn_protocols = vec![b"h2".into(), b"http/1.1".into()];
        Ok(config)
    }
}

/// Performs the server's side of a handshake.
#[derive(Clone)]
pub(crate) struct Acceptor(Arc<Reloading<TlsAcceptor>>);

impl Acceptor {
    /// Gives the secured socket, and the client's verified certificate as DER if it showed one.
    pub(in crate::server) async fn accept(
        self,
        socket: TcpStream,
    ) -> std::io::Result<(TlsStream<TcpStream>, Option<Arc<[u8]>>)> {
        let socket = self.0.get().accept(socket).await?;
        let chain = socket.get_ref().1.peer_certificates().unwrap_or_default();
        let certificate = chain.first().map(|own| own[..].into());
        Ok((socket, certificate))
    }
}

fn certificates(what: &str, pem: &[u8]) -> Result<Vec<CertificateDer<'static>>> {
    let found = CertificateDer::pem_slice_iter(pem).collect::<Result<Vec<_>, _>>();
    found.ok().filter(|found| !found.is_empty()).ok_or_else(|| Error::setup(format!("{what} is not a PEM certificate")))
}

impl fmt::Debug for Tls {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Tls").field("mutual", &self.is_mutual()).finish_non_exhaustive()
    }
}
