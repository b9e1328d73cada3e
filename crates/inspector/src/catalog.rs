//! The other agents at the same address, which the page can switch to.

use futures_util::{StreamExt, stream};
use http::HeaderMap;
use serde::Serialize;
use serde::de::IgnoredAny;
use triwire_client::ClientFactory;
use triwire_core::{Error, ErrorKind, Result};
use triwire_http::CARD_PATHS;
use triwire_http::client::parse_url;

use crate::lines::{Line, Lines, Wiretap};
use crate::{Agent, Inspector};

/// An agent in a catalog.
#[derive(Serialize)]
pub(crate) struct Listed {
    name: String,
    /// What `?tenant=` opens it with. It is empty for the agent at the root.
    tenant: String,
    #[serde(skip)]
    card_url: String,
}

/// None, if there is no catalog.
pub(crate) fn list(inspector: Inspector, _: HeaderMap, _: IgnoredAny, _: Wiretap) -> Lines {
    let listing = async move {
        let agents = match &inspector.agent {
            Agent::At(address) | Agent::Listed { address, .. } => beside(&inspector.factory, address).await,
            Agent::InProcess { base, .. } => beside(&inspector.factory, base).await,
            _ => Ok(Vec::new()),
        };
        Ok(Line::Agents(agents.unwrap_or_default()))
    };
    stream::once(listing).boxed()
}

pub(crate) async fn card_url(factory: &ClientFactory, address: &str, tenant: &str) -> Result<String> {
    let listed = beside(factory, address).await?.into_iter().find(|agent| agent.tenant == tenant);
    let unlisted = || Error::new(ErrorKind::CardNotFound, format!("the catalog lists no agent {tenant:?}"));
    listed.map(|agent| agent.card_url).ok_or_else(unlisted)
}

/// Only agents below the address count, so that no catalog can lead the inspector's credentials elsewhere.
async fn beside(factory: &ClientFactory, address: &str) -> Result<Vec<Listed>> {
    let base = triwire_client::agent_url(address)?;
    let catalog = factory.catalog(address).await?;
    let listed = catalog.agents().filter_map(|entry| {
        let url = parse_url(entry.url.as_ref()?).ok().filter(|url| url.origin() == base.origin())?;
        let tenant = url.path().strip_prefix(base.path().trim_end_matches('/'))?.strip_suffix(CARD_PATHS[0])?;
        let tenant = if tenant.is_empty() { tenant } else { tenant.strip_prefix('/')? };
        Some(Listed { name: entry.display_name.clone(), tenant: tenant.into(), card_url: url.to_string() })
    });
    Ok(listed.collect())
}
