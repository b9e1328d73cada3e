//! The one A2A request handler. A [`Handler`] runs an [`Agent`], keeps its tasks in a [`Store`] and calls its webhooks.
//! It knows no binding: it is a [`Service`](triwire_core::Service), which any binding can serve and any test can call.
//!
//! ```
//! use triwire_core::{AgentCard, ServiceExt};
//! use triwire_server::{Handler, Turn};
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> triwire_core::Result<()> {
//! let card = AgentCard::new("Shouter", "Says it back, louder");
//! let handler = Handler::new(card, |turn: Turn| async move { Ok(turn.text().to_uppercase()) });
//! assert_eq!(handler.send_message("hello").await?.text(), "HELLO");
//! # Ok(()) }
//! ```

mod agent;
mod handler;
pub mod push;
mod run;
pub mod store;
mod validate;

pub use agent::{Agent, AgentError, Chunks, Extension, Incoming, Next, Outcome, Turn, Wake};
/// For implementing [`Store`] and [`push::Network`].
pub use async_trait::async_trait;
pub use handler::{Handler, HandlerBuilder, Lifetimes, Load};
pub use store::{MemoryStore, Store};
