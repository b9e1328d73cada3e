//! The JSON-RPC binding of the A2A protocol (§9). Each half is a feature: `server` turns any
//! [`Service`] into a tower service, and `client` is a `Service` that calls a remote agent.
//!
//! ```no_run
//! # #[cfg(feature = "client")]
//! # async fn call() -> triwire_jsonrpc::Result<()> {
//! use triwire_jsonrpc::{JsonRpcClient, ServiceExt};
//!
//! let agent = JsonRpcClient::new("http://127.0.0.1:41241")?;
//! println!("{}", agent.send_message("hello").await?.text());
//! # Ok(()) }
//! ```

#[cfg(feature = "client")]
mod client;
mod dialect;
#[cfg(feature = "server")]
mod server;

#[cfg(feature = "client")]
pub use client::JsonRpcClient;
pub use dialect::Dialect;
#[cfg(feature = "server")]
pub use server::JsonRpcServer;
#[doc(no_inline)]
pub use triwire_core::*;
#[cfg(feature = "client")]
pub use triwire_http::client::HttpClient;
