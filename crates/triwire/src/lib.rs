#![doc = include_str!("../README.md")]

#[cfg(feature = "server")]
mod receiver;
#[cfg(feature = "server")]
mod server;

#[cfg(feature = "server")]
#[doc(no_inline)]
pub use axum;
#[cfg(feature = "server")]
pub use receiver::{PushEndpoint, PushReceiver};
#[cfg(feature = "inspector")]
pub use server::RunningInspector;
#[cfg(feature = "server")]
pub use server::{
    GrpcService, GrpcServiceV03, LogFilter, LogFormat, MonitoringOptions, Mounted, Running, SecurityOptions, Server,
    ServerOptions, StoreOption, Telemetry, Tls,
};
#[doc(hidden)]
pub use triwire_auth::read_file;
#[cfg(feature = "server")]
pub use triwire_auth::{Auth, Check, IpNet, Jwt, Presented};
pub use triwire_auth::{CardSigner, HttpClient, Keys, Secret, SigningKey, TrustStore, Url};
#[cfg(feature = "client")]
pub use triwire_auth::{Grant, Login, LoginProvider};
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
    pub use crate::{
        AgentCard, AgentSkill, Artifact, Binding, Caller, ErrorKind, ListTasksRequest, Message, Part, SecurityScheme,
        SendMessageRequest, Task, TaskState, Value, json,
    };
    #[cfg(feature = "client")]
    pub use crate::{Client, ClientFactory, Credential};
}

/// Fetches the card of the agent at this address, and gives a client for its favourite transport.
/// [`ClientFactory`] has the settings.
#[cfg(feature = "client")]
pub async fn connect(address: &str) -> Result<Client> {
    ClientFactory::new().connect(address).await
}
