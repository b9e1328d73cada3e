//! What the two ends of a file transfer share: how a card offers it, and the bytes on their way.

mod stream;

use serde_json::json;
pub use stream::FileStream;
use triwire_core::{AgentCard, AgentExtension};

/// How a card says that its agent takes uploads and serves its own links.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct FilesExtension {
    /// `PUT URL/NAME` uploads a file, and each of the agent's own links begins with `URL/`.
    pub url: String,
    /// A file of up to this size is best sent in the message itself.
    pub inline_bytes: u64,
    /// The largest file.
    pub max_bytes: u64,
}

impl FilesExtension {
    /// The extension's URI. A caller need not ask for it.
    pub const URI: &str = "urn:triwire:extension:files:v1";

    /// The extension with these parameters.
    pub fn new(url: impl Into<String>, inline_bytes: u64, max_bytes: u64) -> Self {
        Self { url: url.into(), inline_bytes, max_bytes }
    }

    /// What this card declares, if that is complete.
    pub fn of(card: &AgentCard) -> Option<Self> {
        let params = card.extension(Self::URI)?.params.as_ref()?;
        // Protobuf carries each number as a float.
        let size = |name: &str| Some(params.get(name)?.as_f64()? as u64);
        Some(Self::new(params.get("url")?.as_str()?, size("inlineBytes")?, size("maxBytes")?))
    }

    /// The extension as a card lists it.
    pub fn declaration(&self) -> AgentExtension {
        AgentExtension::new()
            .with_uri(Self::URI)
            .with_description("PUT a file to URL/NAME, and send the part that comes back.")
            .with_params(json!({ "url": self.url, "inlineBytes": self.inline_bytes, "maxBytes": self.max_bytes }))
    }
}
