//! The HTTP+JSON (REST) binding of the A2A protocol (§11). Each half is a feature: `server` turns any
//! [`Service`] into a tower service, and `client` is a `Service` that calls a remote agent.
//!
//! ```no_run
//! # #[cfg(feature = "client")]
//! # async fn call() -> triwire_rest::Result<()> {
//! use triwire_rest::{RestClient, ServiceExt};
//!
//! let agent = RestClient::new("http://127.0.0.1:41241")?;
//! println!("{}", agent.send_message("hello").await?.text());
//! # Ok(()) }
//! ```

#[cfg(feature = "client")]
mod client;
mod dialect;
#[cfg(any(feature = "client", feature = "server"))]
mod path;
#[cfg(feature = "server")]
mod server;

#[cfg(feature = "client")]
pub use client::RestClient;
pub use dialect::Dialect;
#[cfg(feature = "server")]
pub use server::RestServer;
#[doc(no_inline)]
pub use triwire_core::*;
#[cfg(feature = "client")]
pub use triwire_http::client::HttpClient;
