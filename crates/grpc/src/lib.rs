#![doc = include_str!("../README.md")]

#[cfg(feature = "client")]
mod client;
#[cfg(feature = "server-core")]
mod compression;
#[cfg(feature = "server-core")]
mod decoded_size;
mod dialect;
#[cfg(feature = "server-core")]
mod event_body;
#[cfg(feature = "server-core")]
mod message;
#[cfg(feature = "server")]
mod reflection;
#[cfg(feature = "server-core")]
mod server;
#[cfg(any(feature = "client", feature = "server-core"))]
mod wire;

#[cfg(feature = "client")]
pub use client::GrpcClient;
pub use dialect::{Dialect, SERVICE_NAME};
#[cfg(feature = "server-core")]
pub use server::GrpcServer;
#[doc(no_inline)]
pub use triwire_core::*;
#[cfg(feature = "client")]
pub use triwire_http::client::HttpClient;

#[cfg(feature = "server-core")]
const DESCRIPTOR: &[u8] = include_bytes!("generated/descriptor.binpb");
