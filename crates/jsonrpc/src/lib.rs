#![doc = include_str!("../README.md")]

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
