//! The addresses that a card gives.

use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;

use http::uri::Authority;
use http::{HeaderMap, header};
use ipnet::IpNet;
use triwire_core::{AgentInterface, Binding, Error, PROTOCOL_VERSION, Result};
use triwire_http::Version;
use url::Url;

use super::catalog::Listed;
use super::options::ServerOptions;
use super::v03;

/// Where the keys that sign the card are served.
pub(super) const JWKS_PATH: &str = "/.well-known/jwks.json";

/// Where each part is served. A path has a slash before it and none after, so the root is empty.
#[derive(Clone, Debug, Default)]
pub(super) struct Paths {
    pub(super) jsonrpc: String,
    pub(super) rest: String,
    /// The prefix, under which the card, the inspector and custom bindings are.
    pub(super) card: String,
}

pub(super) fn normal_path(path: &str) -> String {
    path.split('/').filter(|segment| !segment.is_empty()).flat_map(|segment| ["/", segment]).collect()
}

/// What goes into a path for each tenant, `/NAME`, and last the empty one of the agent at the root.
pub(super) fn tenant_segments(tenants: &[String]) -> impl Iterator<Item = String> {
    tenants.iter().map(|tenant| format!("/{tenant}")).chain([String::new()])
}

/// What is known of a request's connection. A mounted server may know nothing.
#[derive(Clone, Debug, Default)]
pub(crate) struct ConnectionInfo {
    pub(crate) peer: Option<SocketAddr>,
    pub(crate) local: Option<SocketAddr>,
    /// The client certificate that TLS verified, as DER.
    pub(crate) certificate: Option<Arc<[u8]>>,
}

#[derive(Debug)]
pub(super) struct Addresses {
    pub(super) paths: Paths,
    pub(super) bindings: Vec<Binding>,
    /// The name and the path of each custom binding.
    pub(super) custom_bindings: Vec<(&'static str, String)>,
    /// The versions of the protocol that are served beside 1.0.
    pub(super) other_versions: &'static [&'static Version],
    pub(super) tls: bool,
    /// Whether `/metrics` has a port of its own.
    pub(super) has_metrics_port: bool,
    /// Where the inspector is, if it is served.
    pub(super) inspector: Option<String>,
    /// The path of the operator's API, if that is on.
    pub(super) admin: Option<String>,
    /// The path of uploads and downloads, if the server keeps files.
    pub(super) files: Option<String>,
    /// What the catalog lists, if one is served.
    pub(super) catalog: Option<Listed>,
    /// Whether gRPC's address is `host:port` on the shared port too.
    pub(super) has_bare_grpc: bool,
    public: Option<Base>,
    public_grpc: Option<String>,
    grpc_port: Option<u16>,
    pub(super) trusted_proxies: Vec<IpNet>,
}

/// What a caller puts before our paths.
#[derive(Clone, Debug)]
pub(super) struct Base {
    secure: bool,
    authority: Authority,
    prefix: String,
}

impl Base {
    fn origin(&self) -> String {
        format!("{}://{}", if self.secure { "https" } else { "http" }, self.authority)
    }

    pub(super) fn url(&self, path: &str) -> String {
        format!("{}{}{path}", self.origin(), self.prefix)
    }

    fn parse(text: &str) -> Option<Self> {
        let url =
            Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https") && url.query().is_none())?;
        Some(Self {
            secure: url.scheme() == "https",
            authority: dialable(url.authority())?,
            prefix: normal_path(url.path()),
        })
    }
}

impl Addresses {
    pub(super) fn new(options: &ServerOptions, paths: Paths, tls: bool) -> Result<Self> {
        let unusable = |flag: &str, text: &str, like: &str| {
            Error::setup(format!("{flag}: {text:?} is not an address such as {like}"))
        };
        let public = options
            .public_url
            .as_deref()
            .map(|text| Base::parse(text).ok_or_else(|| unusable("--public-url", text, "https://agent.example.com")));
        let public_grpc = options.public_grpc_url.clone();
        if let Some(text) =
            public_grpc.as_deref().filter(|text| dialable(text).is_none() && Base::parse(text).is_none())
        {
            return Err(unusable("--public-grpc-url", text, "agent.example.com:443"));
        }
        let mut bindings = Vec::new();
        for binding in options.bindings() {
            if !bindings.contains(binding) {
                bindings.push(*binding);
            }
        }
        Ok(Self {
            admin: None,
            catalog: None,
            files: None,
            has_bare_grpc: false,
            inspector: (options.inspector == Some(true)).then(|| format!("{}/inspector", paths.card)),
            paths,
            bindings,
            custom_bindings: Vec::new(),
            other_versions: if options.no_v03 == Some(true) { &[] } else { v03::VERSIONS },
            tls,
            has_metrics_port: options.monitoring.metrics_port.is_some(),
            public: public.transpose()?,
            public_grpc,
            grpc_port: options.grpc_port,
            trusted_proxies: options.trusted_proxy.clone(),
        })
    }

    pub(super) fn serves_v03(&self) -> bool {
        self.other_versions.iter().any(|version| version.is_named("0.3"))
    }

    /// The address that every card gives, if no request can change it.
    pub(super) fn fixed(&self) -> Option<&Base> {
        self.public.as_ref()
    }

    /// Makes the address fixed: the public URL, or else this one.
    pub(super) fn fix(&mut self, local: Option<SocketAddr>) -> Option<Base> {
        if local.is_some() {
            self.public = Some(self.local_base(local));
        }
        self.public.clone()
    }

    /// The public URL, or else where a client on this machine finds a server that listens here.
    pub(super) fn local_base(&self, local: Option<SocketAddr>) -> Base {
        self.base(&HeaderMap::new(), None, &ConnectionInfo { local, ..ConnectionInfo::default() })
    }

    /// The hosts in the public addresses.
    pub(super) fn public_hosts(&self) -> impl Iterator<Item = String> {
        let grpc =
            self.public_grpc.as_deref().and_then(|text| dialable(text).or(Base::parse(text).map(|at| at.authority)));
        self.public.iter().map(|base| base.authority.clone()).chain(grpc).map(|authority| authority.host().into())
    }

    /// Whether forwarded headers can change a card.
    pub(super) fn depends_on_proxy(&self) -> bool {
        self.public.is_none() && !self.trusted_proxies.is_empty()
    }

    /// The public URL, or else the address that this request was sent to.
    pub(super) fn base(&self, headers: &HeaderMap, target: Option<&Authority>, connection: &ConnectionInfo) -> Base {
        if let Some(public) = &self.public {
            return public.clone();
        }
        let peer = connection.peer.map(|peer| peer.ip().to_canonical());
        let trusted = peer.is_some_and(|peer| self.trusted_proxies.iter().any(|range| range.contains(&peer)));
        let forwarded = |name: &str| if trusted { forwarded(headers, name) } else { None };
        let named = [forwarded("host"), target.map(Authority::as_str), header_text(headers, header::HOST.as_str())];
        let authority = named
            .into_iter()
            .flatten()
            .find_map(dialable)
            .or_else(|| dialable(&reachable(connection.local?).to_string()));
        let authority = authority.unwrap_or(Authority::from_static("localhost"));
        let secure = forwarded("proto").map_or(self.tls, |scheme| scheme.eq_ignore_ascii_case("https"));
        let default_port = if secure { "443" } else { "80" };
        let port = forwarded("port").filter(|port| authority.port().is_none() && *port != default_port);
        let authority = port.and_then(|port| dialable(&format!("{authority}:{port}"))).unwrap_or(authority);
        Base { secure, authority, prefix: normal_path(forwarded("prefix").unwrap_or_default()) }
    }

    /// The standard bindings, the custom ones, the card's own interfaces, and last the standard bindings in other versions.
    /// One of the card's own that has only a path is taken to be on this server.
    pub(super) fn interfaces(&self, base: &Base, tenant: &str, own: &[AgentInterface]) -> Vec<AgentInterface> {
        let standard = self.bindings.iter().map(|&binding| {
            binding.at(match binding {
                Binding::JsonRpc if !tenant.is_empty() => base.url(&format!("{}/{tenant}", self.paths.jsonrpc)),
                Binding::JsonRpc if self.paths.jsonrpc.is_empty() => base.url("/"),
                Binding::JsonRpc => base.url(&self.paths.jsonrpc),
                Binding::Grpc => self.grpc(base),
                _ => base.url(&self.paths.rest),
            })
        });
        let tenant_segment = if tenant.is_empty() { String::new() } else { format!("/{tenant}") };
        let custom = self.custom_bindings.iter().map(|(name, path)| {
            AgentInterface::new(
                base.url(&format!("{}{tenant_segment}{path}", self.paths.card)),
                *name,
                PROTOCOL_VERSION,
            )
        });
        let mut interfaces: Vec<_> = standard.clone().chain(custom).map(|each| each.with_tenant(tenant)).collect();
        for mut interface in own.iter().cloned() {
            if interface.url.starts_with('/') {
                interface.url = base.url(&interface.url);
            }
            interfaces.push(interface);
        }
        for version in self.other_versions {
            // A call of 0.3 cannot name a tenant, and only JSON-RPC's address does.
            let usable =
                standard.clone().filter(|each| tenant.is_empty() || each.protocol_binding == Binding::JsonRpc.name());
            interfaces.extend(usable.map(|each| each.with_protocol_version(version.name())));
        }
        interfaces
    }

    /// Google's ADK refuses a card with any address outside its origin, and the JS and Python gRPC clients dial only
    /// `host:port`. On the shared port we write the origin, which breaks nobody who does not use gRPC.
    fn grpc(&self, base: &Base) -> String {
        let own_port = || Some(format!("{}:{}", base.authority.host(), self.grpc_port?));
        let shared_port = || if self.has_bare_grpc { base.authority.to_string() } else { base.origin() };
        self.public_grpc.clone().or_else(own_port).unwrap_or_else(shared_port)
    }
}

/// Where a request comes from: its peer, or the last address before our trusted proxies in `X-Forwarded-For`.
pub(super) fn client_address(headers: &HeaderMap, connection: &ConnectionInfo, proxies: &[IpNet]) -> Option<IpAddr> {
    let is_proxy = |address: IpAddr| proxies.iter().any(|range| range.contains(&address));
    let mut address = connection.peer?.ip().to_canonical();
    if !is_proxy(address) {
        return Some(address);
    }
    let lines = headers.get_all("x-forwarded-for").into_iter().filter_map(|line| line.to_str().ok());
    for hop in lines.flat_map(|line| line.split(',')).rev().map(str::trim) {
        match hop.parse::<IpAddr>().or_else(|_| hop.parse::<SocketAddr>().map(|with_port| with_port.ip())) {
            Ok(earlier) if is_proxy(address) => address = earlier.to_canonical(),
            _ => break,
        }
    }
    Some(address)
}

/// A listening address as somebody on this machine can dial it.
pub(crate) fn reachable(address: SocketAddr) -> SocketAddr {
    let ip = match address.ip().to_canonical() {
        IpAddr::V4(ip) if ip.is_unspecified() => std::net::Ipv4Addr::LOCALHOST.into(),
        IpAddr::V6(ip) if ip.is_unspecified() => std::net::Ipv6Addr::LOCALHOST.into(),
        ip => ip,
    };
    SocketAddr::new(ip, address.port())
}

/// A host and port that a caller could connect to: no wildcard address, and no user.
fn dialable(text: &str) -> Option<Authority> {
    let authority: Authority = text.parse().ok()?;
    let wildcard = authority.host().trim_matches(['[', ']']).parse::<IpAddr>().is_ok_and(|ip| ip.is_unspecified());
    (!wildcard && !authority.host().is_empty() && !text.contains('@')).then_some(authority)
}

fn header_text<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}

/// What the outermost proxy saw, from `X-Forwarded-*` or else from RFC 7239's `Forwarded`.
fn forwarded<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    let first = |header: &str| header_text(headers, header)?.split(',').next().map(str::trim);
    first(&format!("x-forwarded-{name}")).or_else(|| {
        let mut pairs = first(header::FORWARDED.as_str())?.split(';').filter_map(|pair| pair.trim().split_once('='));
        pairs.find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| value.trim_matches('"'))
    })
}
