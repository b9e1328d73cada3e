//! The agent's addresses, and the tap's for each of them.
//!
//! Paths stay as they are. An interface at another origin than the card's gets a prefix that numbers that origin, but for
//! gRPC, whose address has no path: its calls are known by their content type.

use http::request;
use parking_lot::Mutex;
use triwire_client::{Url, agent_url};
use triwire_core::{AgentCard, Binding};
use triwire_grpc::GrpcServer;
use triwire_http::{CARD_PATHS, HostKind};

const ORIGIN_PREFIX: &str = "/.tap/";
/// An agent could name new ones in each card.
const MAX_ORIGINS: usize = 100;

pub(super) struct Addresses {
    agent: Url,
    known: Mutex<Known>,
}

#[derive(Default)]
struct Known {
    /// Those with a prefix. One keeps its number when a card no longer names it.
    origins: Vec<Url>,
    /// Those of the latest card, if one has been seen.
    interfaces: Option<Vec<Interface>>,
    /// The tap's path to which a request for the card was last redirected.
    moved_card: Option<String>,
}

struct Interface {
    binding: Binding,
    is_v03: bool,
    url: Url,
}

impl Addresses {
    pub(super) fn new(agent: Url) -> Self {
        Self { agent, known: Mutex::default() }
    }

    pub(super) fn agent(&self) -> &Url {
        &self.agent
    }

    pub(super) fn has_card(&self) -> bool {
        self.known.lock().interfaces.is_some()
    }

    /// Whether a client would look for a card at this path.
    pub(super) fn is_card(&self, path: &str) -> bool {
        CARD_PATHS.iter().any(|known| path.ends_with(known))
            || path != "/" && path == self.agent.path()
            || self.known.lock().moved_card.as_deref() == Some(path)
    }

    pub(super) fn learn(&self, card: &AgentCard) {
        let mut interfaces = Vec::new();
        for interface in &card.supported_interfaces {
            let Some(url) = self.resolve(&interface.url) else { continue };
            let binding = interface.protocol_binding.parse().ok();
            if binding != Some(Binding::Grpc) {
                self.prefix(&url);
            }
            let is_v03 = triwire_v03::is_version(&interface.protocol_version);
            interfaces.extend(binding.map(|binding| Interface { binding, is_v03, url }));
        }
        if !interfaces.is_empty() {
            self.known.lock().interfaces = Some(interfaces);
        }
    }

    /// The tap's address for one in a card, in the same form. `None` for one that needs no change, or is not HTTP.
    pub(super) fn on_tap(&self, address: &str, tap: &str) -> Option<String> {
        let url = self.resolve(address).filter(|_| !address.starts_with('/'))?;
        let (scheme, rest) = address.split_once("://").map_or(("", address), |(_, rest)| ("http://", rest));
        let path = rest.find(['/', '?', '#']).map_or("", |start| &rest[start..]);
        let known = self.known.lock();
        let mut here = known.interfaces.iter().flatten().filter(|interface| interface.url == url).peekable();
        let is_only_grpc = here.peek().is_some() && here.all(|interface| interface.binding == Binding::Grpc);
        drop(known);
        let prefix = if is_only_grpc { String::new() } else { self.prefix(&url)? };
        Some(format!("{scheme}{tap}{prefix}{path}"))
    }

    /// The tap's path and query for a redirect to this URL, if that is at one of the agent's origins.
    pub(super) fn redirect(&self, target: &Url, is_card: bool) -> Option<String> {
        let is_known =
            self.known.lock().origins.iter().chain([&self.agent]).any(|each| each.origin() == target.origin());
        let path = is_known.then(|| self.prefix(target))?? + target.path();
        if is_card {
            self.known.lock().moved_card = Some(path.clone());
        }
        Some(target.query().map_or_else(|| path.clone(), |query| format!("{path}?{query}")))
    }

    /// Where a request to the tap goes.
    pub(super) fn upstream(&self, head: &request::Parts) -> Url {
        let known = self.known.lock();
        let path = head.uri.path();
        let (mut url, path) = if let Some((origin, path)) = known.prefixed(path) {
            (origin.clone(), path.into())
        } else if let Some(interface) = known.grpc(path).filter(|_| GrpcServer::is_grpc(&head.headers)) {
            (interface.url.clone(), path.into())
        } else if CARD_PATHS.contains(&path) {
            (self.agent.clone(), self.card_path(path))
        } else {
            (self.agent.clone(), path.into())
        };
        url.set_path(&path);
        let is_own_card = CARD_PATHS.contains(&head.uri.path());
        url.set_query(head.uri.query().or(self.agent.query().filter(|_| is_own_card)));
        url
    }

    /// The binding and the path of each interface at this URL's origin.
    pub(super) fn interfaces_at(&self, url: &Url) -> Vec<(Binding, String)> {
        let known = self.known.lock();
        let here = known.interfaces.iter().flatten().filter(|interface| interface.url.origin() == url.origin());
        here.map(|interface| (interface.binding, interface.url.path().trim_end_matches('/').into())).collect()
    }

    /// The tap's root has the agent's card, even if the agent is under a path.
    fn card_path(&self, well_known: &str) -> String {
        match self.agent.path() {
            path if path.ends_with(".json") => path.into(),
            path => format!("{}{well_known}", path.trim_end_matches('/')),
        }
    }

    fn resolve(&self, address: &str) -> Option<Url> {
        let mut url =
            if address.starts_with('/') { self.agent.join(address).ok()? } else { agent_url(address).ok()? };
        if HostKind::of(url.host_str()?) == HostKind::Unspecified {
            url.set_host(self.agent.host_str()).ok()?;
        }
        Some(url)
    }

    fn prefix(&self, url: &Url) -> Option<String> {
        if url.origin() == self.agent.origin() {
            return Some(String::new());
        }
        let origins = &mut self.known.lock().origins;
        let is_it = |origin: &Url| origin.origin() == url.origin();
        if !origins.iter().any(is_it) && origins.len() < MAX_ORIGINS {
            origins.push(url.clone());
        }
        origins.iter().position(is_it).map(|number| format!("{ORIGIN_PREFIX}{number}"))
    }
}

impl Known {
    /// The origin that a path's prefix stands for, and the rest of the path.
    fn prefixed<'a>(&self, path: &'a str) -> Option<(&Url, &'a str)> {
        let rest = path.strip_prefix(ORIGIN_PREFIX)?;
        let (number, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
        Some((self.origins.get(number.parse::<usize>().ok()?)?, path))
    }

    /// The gRPC interface of the method's version, or else the first.
    fn grpc(&self, method: &str) -> Option<&Interface> {
        let is_v03 = method.trim_start_matches('/').starts_with(triwire_v03::SERVICE_NAME);
        let grpc = self.interfaces.iter().flatten().filter(|interface| interface.binding == Binding::Grpc);
        grpc.min_by_key(|interface| interface.is_v03 != is_v03)
    }
}
