//! The A2A protocol without a runtime or I/O: its types, its errors, the task state machine, and the [`Service`] seam
//! that every handler, binding and client meets at.
//!
//! The types are generated from the protocol's protobuf definition. They encode as protobuf through [`prost`] and as
//! ProtoJSON through [`serde`]. All are non-exhaustive, so build them with `new` and the `with_*` setters:
//!
//! ```
//! use triwire_core::{Message, Part};
//!
//! let message = Message::user([Part::text("Describe this"), Part::url("https://example.com/cat.png")])
//!     .with_context_id("pets");
//! assert_eq!(message.text(), "Describe this");
//! ```

mod error;
mod generated;
mod json;
mod limits;
pub mod log;
mod model;
pub mod resume;
mod service;
mod well_known;

pub use error::{Error, ErrorKind, Result};
pub use generated::types::*;
pub use json::{WriteJson, from_json, read_json};
pub use limits::Limits;
pub use model::{Binding, Parts, new_id};
pub use service::{
    BoxFuture, Call, CallContext, Caller, Event, EventStream, Interceptor, Interceptors, Operation, Reply, Request,
    Response, Service, ServiceExt, ServiceParameters,
};
pub use well_known::{Struct, Timestamp, Value};

/// The version of the protocol that these types describe.
pub const PROTOCOL_VERSION: &str = "1.0";

/// Whether a version, such as `1.0` or `1.0.1`, is [`PROTOCOL_VERSION`]. Patch numbers do not count (§3.6).
pub fn is_protocol_version(version: &str) -> bool {
    version.trim().strip_prefix(PROTOCOL_VERSION).is_some_and(|patch| patch.is_empty() || patch.starts_with('.'))
}
