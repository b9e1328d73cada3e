#![doc = include_str!("../README.md")]

#[cfg(feature = "admin")]
pub mod admin;
#[cfg(feature = "server-core")]
pub mod binding;
#[cfg(feature = "server-core")]
mod receiver;
#[cfg(feature = "server-core")]
mod server;
#[cfg(feature = "tap")]
pub mod tap;

#[cfg(feature = "admin")]
pub use admin::Admin;
#[cfg(feature = "mount")]
#[doc(no_inline)]
pub use axum;
#[cfg(feature = "server-core")]
#[doc(no_inline)]
pub use ipnet::IpNet;
#[cfg(feature = "server-core")]
pub use receiver::{PushEndpoint, PushReceiver};
#[cfg(feature = "inspector")]
pub use server::RunningInspector;
#[cfg(all(feature = "mount", feature = "v03"))]
pub use server::mount::GrpcServiceV03;
#[cfg(feature = "mount")]
pub use server::mount::{GrpcService, Mounted};
#[cfg(feature = "options")]
pub use server::options::{ConfigFile, SecurityOptions, StoreOption};
#[cfg(feature = "security")]
pub use server::security::Tls;
#[cfg(feature = "server-core")]
pub use server::{Running, Server, options::FileOptions, options::MonitoringOptions, options::ServerOptions};
#[cfg(feature = "logging")]
pub use server::{options::LogFilter, options::LogFormat, telemetry::Telemetry};
#[cfg(feature = "steps")]
pub use triwire_agents::{Calls, RemoteCall};
#[doc(hidden)] // For the command.
pub use triwire_auth::read_file;
#[cfg(feature = "security")]
pub use triwire_auth::{Auth, Check, Jwt, Presented};
pub use triwire_auth::{CardSigner, HttpClient, Keys, Secret, SigningKey, TrustStore, Url};
#[cfg(feature = "client")]
pub use triwire_auth::{Grant, Login, LoginProvider};
#[cfg(feature = "client")]
pub use triwire_client::*;
pub use triwire_core::*;
#[cfg(feature = "files")]
pub use triwire_files::{FilePolicy, FileStore};
#[cfg(feature = "inspector")]
pub use triwire_inspector::{Feed, Inspector};
#[cfg(feature = "postgres")]
pub use triwire_postgres::PostgresStore;
#[cfg(feature = "steps")]
#[doc(inline)]
pub use triwire_schema as schema;
#[cfg(feature = "server-core")]
pub use triwire_server::*;
#[cfg(feature = "sqlite")]
pub use triwire_sqlite::SqliteStore;
pub use triwire_trace::{TraceContext, in_current_trace};

/// What most programs need.
pub mod prelude {
    #[cfg(feature = "security")]
    pub use crate::Auth;
    #[cfg(feature = "steps")]
    pub use crate::Calls as _;
    #[cfg(feature = "server-core")]
    pub use crate::{Agent, AgentError, Handler, Incoming, Outcome, Server, ServerOptions, Turn, Wake};
    pub use crate::{
        AgentCard, AgentSkill, Artifact, Binding, Caller, ErrorKind, ListTasksRequest, Message, Part, SecurityScheme,
        SendMessageRequest, Task, TaskState, Value, json,
    };
    #[cfg(feature = "client")]
    pub use crate::{Client, ClientFactory, Credential};
    #[cfg(feature = "skills")]
    pub use crate::{Skill, Skills};
}

/// Fetches the card of the agent at this address, and gives a client for its favourite transport.
/// [`ClientFactory`] has the settings.
#[cfg(feature = "client")]
pub async fn connect(address: &str) -> Result<Client> {
    ClientFactory::new().connect(address).await
}
