#![doc = include_str!("../README.md")]

mod answer;
mod card;
mod catalog;
mod changes;
mod client;
mod factory;
#[cfg(feature = "files")]
mod files;
mod follow;
mod send;
#[cfg(feature = "skills")]
mod skills;
mod stream;
mod tasks;
mod transport;

pub use answer::Change;
pub use card::{FoundCard, read_card, with_scheme as agent_url};
pub use changes::Changes;
pub use client::Client;
pub use factory::ClientFactory;
pub use stream::TaskStream;
pub use transport::{Endpoint, Transport};
pub use triwire_auth::{Credential, Keys, OAuth2, OnBehalfOf, Principal, Token, TrustStore};
pub use triwire_http::Version;
pub use triwire_http::catalog::{Catalog, CatalogEntry};
pub use triwire_http::client::{HttpClient, Url, Wire, without_secrets};
#[cfg(feature = "files")]
pub use triwire_http::files::{FileStream, FilesExtension};
