//! Several agents at one address: their catalog, and what stands at the root when no agent does.

use triwire_core::{AgentCard, Error, Message};
use triwire_http::CARD_PATHS;
use triwire_http::catalog::{Catalog, CatalogEntry};
use triwire_http::server::{self, Body};
use triwire_server::{Agent, AgentError, Incoming, Outcome, Turn};

use super::Server;
use super::address::Base;
use super::front::Front;

/// Which agents a catalog lists.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Listed {
    All,
    /// The root is only a [`Directory`].
    Tenants,
}

impl Server {
    /// A server with no agent at its root, and a [catalog](Self::catalog) of those that [`Server::agent`] adds.
    pub fn directory(name: &str) -> Self {
        let description = format!("Serves several agents, which {} lists.", Catalog::PATH);
        Self { catalog: Some(Listed::Tenants), ..Self::new(AgentCard::new(name, description), Directory) }
    }

    /// Lists its agents at `/.well-known/ai-catalog.json`. Anybody may read that, as they may the cards.
    pub fn catalog(self) -> Self {
        Self { catalog: self.catalog.or(Some(Listed::All)), ..self }
    }
}

/// Tells a caller who names no agent where to find one.
struct Directory;

impl Directory {
    fn refusal() -> AgentError {
        AgentError::refusal(Error::invalid("tenant", format_args!("must name one of the agents in {}", Catalog::PATH)))
    }
}

impl Agent for Directory {
    async fn reply(&self, _: &Incoming) -> Result<Option<Message>, AgentError> {
        Err(Self::refusal())
    }

    async fn run(&self, _: Turn) -> Result<Outcome, AgentError> {
        Err(Self::refusal())
    }

    /// So that the server is ready when one of its real agents is.
    fn is_ready(&self) -> bool {
        false
    }
}

impl Front {
    pub(super) fn serve_catalog(&self, listed: Listed, base: &Base) -> http::Response<Body> {
        let tenants = self.handler.tenants().iter().filter(|tenant| self.handler.has_agent(tenant));
        let root = (listed == Listed::All).then_some("");
        let entry = |tenant: &str| {
            let card = self.handler.latest_card_of(tenant).unwrap_or_else(|| self.handler.card_of(tenant).clone());
            let segment = if tenant.is_empty() { String::new() } else { format!("/{tenant}") };
            CatalogEntry::of_agent(&card, base.url(&format!("{}{segment}{}", self.addresses.paths.card, CARD_PATHS[0])))
        };
        let catalog = Catalog::new(root.into_iter().chain(tenants.map(String::as_str)).map(entry).collect());
        let mut json = Vec::new();
        triwire_http::write_json(&mut json, &catalog);
        server::respond_whole(Default::default(), Catalog::MEDIA_TYPE, json)
    }
}
