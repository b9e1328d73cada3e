#![doc = include_str!("../README.md")]

mod agent;
mod errors;
#[doc(hidden)] // It joins the handler to `triwire-files`.
#[cfg(feature = "files")]
pub mod files;
mod handler;
pub mod push;
mod run;
#[cfg(feature = "skills")]
mod skills;
mod storage;
pub mod store;
#[cfg(feature = "steps")]
pub mod testing;
mod validate;

#[cfg(feature = "steps")]
pub use agent::steps::{Deferred, Group, Step};
pub use agent::{Agent, AgentError, Chunks, Extension, Incoming, IntoOutcome, Next, Outcome, Turn};
/// For implementing [`Store`] and [`push::Network`].
pub use async_trait::async_trait;
#[cfg(feature = "steps")]
pub use handler::Signaled;
pub use handler::{Handler, HandlerBuilder, Lifetimes, Load};
#[cfg(feature = "admin")]
#[doc(hidden)] // `triwire-admin` decides what a retry may take over.
pub use handler::{Retried, Retry};
#[cfg(feature = "skills")]
pub use skills::{Skill, SkillOutput, Skills};
#[doc(no_inline)]
pub use tokio_util::sync::CancellationToken;
#[cfg(feature = "files")]
pub use triwire_http::files::FileStream;
#[cfg(feature = "store-contract")]
pub use triwire_store::store_contract;
pub use triwire_store::{MemoryStore, Store, Wake};

/// The key in a task's metadata that names its skill, so that a deploy cannot send its later turns to another.
#[doc(hidden)] // `triwire-admin` finds tasks by it.
pub const SKILL_ID: &str = "triwire/skill";
