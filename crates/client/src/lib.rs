//! Calls any A2A agent. A [`ClientFactory`] reads the agent's card and picks a transport; the [`Client`] that it gives
//! is the same for all of them.
//!
//! ```no_run
//! # async fn call() -> triwire_core::Result<()> {
//! use triwire_client::ClientFactory;
//!
//! let agent = ClientFactory::new().prefer(["GRPC"]).connect("http://127.0.0.1:41241").await?;
//! let mut events = agent.stream("hello").await?;
//! while let Some(event) = events.next().await {
//!     print!("{}", event?.text());
//! }
//! # Ok(()) }
//! ```

mod card;
mod client;
mod factory;
mod follow;
mod send;
mod stream;
mod transport;

pub use card::{FoundCard, read_card, with_scheme as agent_url};
pub use client::Client;
pub use factory::ClientFactory;
pub use stream::TaskStream;
pub use transport::{Endpoint, Transport};
pub use triwire_auth::{Credential, Keys, OAuth2, Token, TrustStore};
pub use triwire_http::client::{HttpClient, Wire, without_secrets};
