//! The list of the agents at one address, in the format of the AI Catalog specification 1.0.

use serde::{Deserialize, Serialize};
use triwire_core::AgentCard;

const CARD_MEDIA_TYPE: &str = "application/a2a-agent-card+json";

/// A list of agents, and perhaps of other things, such as MCP servers.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Catalog {
    /// The version of the specification.
    #[serde(default)]
    pub spec_version: String,
    /// What it lists.
    pub entries: Vec<CatalogEntry>,
}

/// One thing in a [`Catalog`].
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct CatalogEntry {
    /// A URI that names it.
    pub identifier: String,
    /// Its name for people.
    pub display_name: String,
    /// What kind of thing it is.
    pub media_type: String,
    /// Where its document is. An agent's is its card.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
    /// What it does.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub description: String,
    /// Its own version.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub version: String,
}

impl Catalog {
    /// Where a server publishes its catalog.
    pub const PATH: &str = "/.well-known/ai-catalog.json";
    /// The media type of a catalog.
    pub const MEDIA_TYPE: &str = "application/ai-catalog+json";

    /// A catalog of these entries.
    pub fn new(entries: Vec<CatalogEntry>) -> Self {
        Self { spec_version: "1.0".into(), entries }
    }

    /// The entries that are A2A agents.
    pub fn agents(&self) -> impl Iterator<Item = &CatalogEntry> {
        self.entries.iter().filter(|entry| entry.media_type == CARD_MEDIA_TYPE)
    }
}

impl CatalogEntry {
    /// The entry of the agent whose card is at this URL.
    pub fn of_agent(card: &AgentCard, url: String) -> Self {
        Self {
            identifier: url.clone(),
            display_name: card.name.clone(),
            media_type: CARD_MEDIA_TYPE.into(),
            url: Some(url),
            description: card.description.clone(),
            version: card.version.clone(),
        }
    }
}
