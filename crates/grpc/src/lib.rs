//! The gRPC binding of the A2A protocol (§10). Each half is a feature: `server` turns any
//! [`Service`] into a tower service, and `client` is a `Service` that calls a remote agent.
//!
//! ```no_run
//! # #[cfg(feature = "client")]
//! # async fn call() -> triwire_grpc::Result<()> {
//! use triwire_grpc::{GrpcClient, ServiceExt};
//!
//! let agent = GrpcClient::new("http://127.0.0.1:41241")?;
//! println!("{}", agent.send_message("hello").await?.text());
//! # Ok(()) }
//! ```

#[cfg(feature = "client")]
mod client;
mod dialect;
#[cfg(feature = "server")]
mod server;
#[cfg(feature = "server")]
mod swell;
#[cfg(any(feature = "client", feature = "server"))]
mod wire;

#[cfg(feature = "client")]
pub use client::GrpcClient;
pub use dialect::Dialect;
#[cfg(feature = "server")]
pub use server::GrpcServer;
#[doc(no_inline)]
pub use triwire_core::*;
#[cfg(feature = "client")]
pub use triwire_http::client::HttpClient;

/// The service's full name. Its methods are at `/{SERVICE_NAME}/{method}`.
pub const SERVICE_NAME: &str = "lf.a2a.v1.A2AService";
