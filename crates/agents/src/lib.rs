#![doc = include_str!("../README.md")]

#[cfg(feature = "delegate")]
mod call;
#[cfg(any(feature = "delegate", feature = "worker"))]
mod card;
#[cfg(feature = "chat")]
mod chat;
#[cfg(any(feature = "exec", feature = "worker"))]
mod declaration;
#[cfg(feature = "delegate")]
mod delegate;
mod demo;
#[cfg(feature = "exec")]
mod exec;
#[cfg(any(feature = "delegate", feature = "worker"))]
mod outcome;
#[cfg(any(feature = "exec", feature = "mcp", feature = "worker"))]
mod program;
#[cfg(any(feature = "chat", feature = "exec"))]
mod text;
#[cfg(feature = "worker")]
mod worker;

#[cfg(feature = "delegate")]
pub use call::{Calls, RemoteCall};
#[cfg(feature = "mcp")]
pub use chat::McpServer;
#[cfg(feature = "chat")]
pub use chat::{Chat, Tool};
#[cfg(feature = "delegate")]
pub use delegate::{Delegate, Proxy, RemoteTurn, Update};
pub use demo::Demo;
#[cfg(feature = "exec")]
pub use exec::Exec;
#[cfg(any(feature = "exec", feature = "mcp", feature = "worker"))]
pub use program::Program;
#[doc(no_inline)]
pub use schemars;
#[cfg(feature = "worker")]
pub use worker::{PlainReplies, Worker, Workers};
