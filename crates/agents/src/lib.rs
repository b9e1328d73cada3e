//! Ready-made agents. Each is written on the public API alone, so it gets every binding, store and guard.
//!
//! | Feature | Type | The agent is |
//! |---|---|---|
//! | | [`Demo`] | something to try clients on |
//! | `exec` | `Exec` | a command, in any language |
//! | `chat` | `Chat` | a model behind an OpenAI-compatible endpoint, with `Tool`s |
//! | `mcp` | `McpServer` | the same, with an MCP server's tools |
//! | `delegate` | `Delegate` | another A2A agent |

#[cfg(feature = "chat")]
mod chat;
#[cfg(feature = "delegate")]
mod delegate;
mod demo;
#[cfg(feature = "exec")]
mod exec;
#[cfg(feature = "process")]
mod program;
#[cfg(any(feature = "chat", feature = "exec"))]
mod text;

#[cfg(feature = "mcp")]
pub use chat::McpServer;
#[cfg(feature = "chat")]
pub use chat::{Chat, Tool};
#[cfg(feature = "delegate")]
pub use delegate::{Delegate, RemoteTurn, Update};
pub use demo::Demo;
#[cfg(feature = "exec")]
pub use exec::Exec;
#[cfg(feature = "process")]
pub use program::Program;
