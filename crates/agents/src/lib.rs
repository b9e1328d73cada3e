#![doc = include_str!("../README.md")]

#[cfg(feature = "delegate")]
mod call;
#[cfg(feature = "chat")]
mod chat;
#[cfg(feature = "delegate")]
mod delegate;
mod demo;
#[cfg(feature = "exec")]
mod exec;
#[cfg(any(feature = "exec", feature = "mcp"))]
mod program;
#[cfg(any(feature = "chat", feature = "exec"))]
mod text;

#[cfg(feature = "delegate")]
pub use call::{Calls, RemoteCall};
#[cfg(feature = "mcp")]
pub use chat::McpServer;
#[cfg(feature = "chat")]
pub use chat::{Chat, Tool};
#[cfg(feature = "delegate")]
pub use delegate::{Delegate, RemoteTurn, Update};
pub use demo::Demo;
#[cfg(feature = "exec")]
pub use exec::Exec;
#[cfg(any(feature = "exec", feature = "mcp"))]
pub use program::Program;
#[doc(no_inline)]
pub use schemars;
