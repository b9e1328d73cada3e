#![doc = include_str!("../README.md")]

mod error;
mod generated;
mod heap;
mod json;
mod limits;
pub mod log;
mod model;
pub mod resume;
mod service;
pub mod split;
mod well_known;

pub use self::json::{WriteJson, from_json, read_json};
pub use error::{Error, ErrorKind, Result};
pub use generated::types::*;
pub use limits::Limits;
pub use model::{Binding, Caller, Parts, new_id};
pub use service::{
    BoxFuture, Call, CallContext, Event, EventStream, Interceptor, Interceptors, Operation, Reply, Request, Response,
    Service, ServiceExt, ServiceParameters,
};
pub use well_known::{ProtoValue, Struct, Timestamp, restore_integers};
#[doc(no_inline)]
pub use {bytes::Bytes, futures_core::Stream, http, serde_json, serde_json::Value, serde_json::json};

/// The version of the protocol that these types describe.
pub const PROTOCOL_VERSION: &str = "1.0";

/// Whether a version, such as `1.0` or `1.0.1`, is [`PROTOCOL_VERSION`]. Patch numbers do not count (§3.6).
pub fn is_protocol_version(version: &str) -> bool {
    version.trim().strip_prefix(PROTOCOL_VERSION).is_some_and(|patch| patch.is_empty() || patch.starts_with('.'))
}
