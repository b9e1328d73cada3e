//! Where one binding of a server is.

use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;

use clap::ValueEnum;
use hyper::Uri;
use serde_json::Value;
use tokio_rustls::TlsConnector;
use tokio_rustls::rustls::pki_types::CertificateDer;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::{ClientConfig, RootCertStore, crypto};

use super::Options;
use super::client::Client;
use crate::Result;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Binding {
    #[value(name = "jsonrpc")]
    JsonRpc,
    Rest,
    Grpc,
}

impl Binding {
    pub fn name(self) -> &'static str {
        match self {
            Self::JsonRpc => "JSONRPC",
            Self::Rest => "HTTP+JSON",
            Self::Grpc => "GRPC",
        }
    }
}

#[derive(Clone)]
pub struct Endpoint {
    pub binding: Binding,
    pub address: SocketAddr,
    pub host: String,
    pub path: String,
    pub authorization: Option<String>,
    pub tls: Option<TlsConnector>,
    pub turns: Option<u64>,
}

impl Endpoint {
    pub async fn discover(options: &Options) -> Result<Self> {
        Self::of(options.binding, options).await
    }

    /// Finds the binding's 1.0 interface in the server's card.
    pub async fn of(binding: Binding, options: &Options) -> Result<Self> {
        let card = Client::connect(&Self::parse(&options.url, Binding::Rest, options)?).await?.card().await?;
        let is_wanted = |each: &&Value| each["protocolBinding"] == binding.name() && each["protocolVersion"] == "1.0";
        let interface = card["supportedInterfaces"].as_array().into_iter().flatten().find(is_wanted);
        Self::parse(
            interface.and_then(|each| each["url"].as_str()).ok_or("the card lacks that binding")?,
            binding,
            options,
        )
    }

    /// The only way to name a target: it refuses all but loopback, and resolves no name.
    fn parse(url: &str, binding: Binding, options: &Options) -> Result<Self> {
        let uri: Uri = url.parse()?;
        let ip = uri.host().and_then(|host| host.trim_matches(['[', ']']).parse().ok()).filter(IpAddr::is_loopback);
        let address =
            SocketAddr::from(ip.zip(uri.port_u16()).ok_or_else(|| format!("{url}: not a loopback address and port"))?);
        let path = match binding {
            Binding::JsonRpc if uri.path().is_empty() => "/",
            Binding::JsonRpc => uri.path(),
            _ => uri.path().trim_end_matches('/'),
        };
        Ok(Self {
            binding,
            address,
            host: address.to_string(),
            path: path.into(),
            authorization: options.bearer.as_ref().map(|token| format!("Bearer {token}")),
            tls: options.ca.as_deref().map(trusting).transpose()?,
            turns: options.turns,
        })
    }
}

fn trusting(certificate: &std::path::Path) -> Result<TlsConnector> {
    let mut roots = RootCertStore::empty();
    roots.add(CertificateDer::from_pem_file(certificate)?)?;
    let config = ClientConfig::builder_with_provider(crypto::aws_lc_rs::default_provider().into());
    Ok(Arc::new(config.with_safe_default_protocol_versions()?.with_root_certificates(roots).with_no_client_auth())
        .into())
}
