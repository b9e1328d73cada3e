//! What `triwire` re-exports must stay, and cargo-semver-checks does not look past a crate's edge. One name stands for
//! each crate that is re-exported whole.
#![expect(unused_imports, reason = "it only has to compile")]

use triwire::{
    Auth, Bytes, CancellationToken, CardSigner, Check, Client, Credential, Grant, Handler, HttpClient, Inspector,
    IpNet, Jwt, Keys, Login, LoginProvider, OAuth2, PostgresStore, Presented, Secret, SigningKey, SqliteStore, Stream,
    Task, Token, TraceContext, TrustStore, Url, Value, Wire, async_trait, axum, http, in_current_trace, json,
    serde_json, store_contract, without_secrets,
};

mod prelude {
    use triwire::prelude::{
        Agent, AgentCard, AgentError, AgentSkill, Artifact, Auth, Binding, Caller, Client, ClientFactory, Credential,
        ErrorKind, Handler, Incoming, ListTasksRequest, Message, Outcome, Part, SecurityScheme, SendMessageRequest,
        Server, ServerOptions, Task, TaskState, Turn, Value, Wake, json,
    };
}
