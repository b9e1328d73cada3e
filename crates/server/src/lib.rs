#![doc = include_str!("../README.md")]

mod agent;
mod handler;
pub mod push;
mod run;
pub mod store;
mod validate;

pub use agent::{Agent, AgentError, Chunks, Extension, Incoming, IntoOutcome, Next, Outcome, Turn, Wake};
/// For implementing [`Store`] and [`push::Network`].
pub use async_trait::async_trait;
pub use handler::{Handler, HandlerBuilder, Lifetimes, Load};
pub use store::{MemoryStore, Store};
#[doc(no_inline)]
pub use tokio_util::sync::CancellationToken;
