//! The Agent2Agent (A2A) protocol, version 1.0. Write an agent once, and it is served over JSON-RPC, REST and gRPC on
//! one port:
//!
//! ```no_run
//! use triwire::prelude::*;
//!
//! #[tokio::main]
//! async fn main() -> triwire::Result<()> {
//!     let card = AgentCard::new("Shouter", "Says it back, louder");
//!     Server::new(card, |turn: Turn| async move { turn.artifact(turn.text().to_uppercase()).await })
//!         .serve("127.0.0.1:41241")
//!         .await
//! }
//! ```
//!
//! Call any agent:
//!
//! ```no_run
//! # async fn call() -> triwire::Result<()> {
//! let agent = triwire::connect("http://127.0.0.1:41241").await?;
//! println!("{}", agent.send("hello").await?.text());
//! # Ok(()) }
//! ```
//!
//! The features `server` and `client` are both on by default. `sqlite` adds the store that survives a
//! restart, `postgres` the one that replicas share, `otlp` the export of traces, `inspector` a page for trying an
//! agent, `google` Google's Application Default Credentials, and `store-contract` the tests for a store of your own.

/// The README's programs compile.
#[cfg(doctest)]
#[doc = include_str!("../../../README.md")]
struct Readme;

#[cfg(feature = "server")]
mod receiver;
#[cfg(feature = "server")]
mod server;

#[cfg(feature = "server")]
pub use receiver::{PushEndpoint, PushReceiver};
pub use serde_json::json;
#[cfg(feature = "inspector")]
pub use server::RunningInspector;
#[cfg(feature = "server")]
pub use server::{
    GrpcService, LogFormat, MonitoringOptions, Mounted, Running, SecurityOptions, Server, ServerOptions, StoreOption,
    Telemetry, Tls,
};
pub use triwire_auth::*;
#[cfg(feature = "client")]
pub use triwire_client::*;
pub use triwire_core::*;
#[cfg(feature = "inspector")]
pub use triwire_inspector::Inspector;
#[cfg(feature = "postgres")]
pub use triwire_postgres::PostgresStore;
#[cfg(feature = "server")]
pub use triwire_server::*;
#[cfg(feature = "sqlite")]
pub use triwire_sqlite::SqliteStore;
pub use triwire_trace::{TraceContext, in_current_trace};

/// What most programs need.
pub mod prelude {
    #[cfg(feature = "server")]
    pub use crate::{Agent, AgentError, Auth, Handler, Incoming, Outcome, Server, ServerOptions, Turn, Wake};
    pub use crate::{AgentCard, AgentSkill, Artifact, Binding, ErrorKind, Message, Part, Task, TaskState, json};
    #[cfg(feature = "client")]
    pub use crate::{Client, ClientFactory, Credential};
}

/// Fetches the card of the agent at this address, and gives a client for its favourite transport.
/// [`ClientFactory`] has the settings.
#[cfg(feature = "client")]
pub async fn connect(address: &str) -> Result<Client> {
    ClientFactory::new().connect(address).await
}
