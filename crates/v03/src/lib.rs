#![doc = include_str!("../README.md")]

pub mod card;
#[cfg(any(feature = "jsonrpc", feature = "rest", feature = "grpc"))]
mod codec;
#[cfg(feature = "grpc")]
mod grpc;
#[cfg(feature = "jsonrpc")]
mod jsonrpc;
mod remote;
#[cfg(feature = "rest")]
mod rest;
mod served;
#[cfg_attr(not(any(feature = "jsonrpc", feature = "rest", feature = "grpc")), allow(dead_code, unused_imports))]
mod shape;

use std::sync::Arc;

#[cfg(feature = "grpc")]
pub use grpc::{GRPC, SERVICE_NAME};
#[cfg(feature = "jsonrpc")]
pub use jsonrpc::JSONRPC;
pub use remote::{PlainSubscription, Remote};
#[cfg(feature = "rest")]
pub use rest::REST;
pub use served::Served;
use shape::{EVENT, Form, SEND, TASK};
use triwire_core::{Result, SendMessageRequest, ServiceParameters, StreamResponse, Task, from_json};
use triwire_http::Version;

/// This version, for a binding's server or a client factory: its dialects, with [`Served`] and [`Remote`].
/// It stands for 0.2 too, whose calls 0.3 kept.
pub static V0_3: Version = Version::new(VERSION)
    .with_aliases(&["0.2"])
    .with_dialects(&[
        #[cfg(feature = "jsonrpc")]
        &JSONRPC,
        #[cfg(feature = "rest")]
        &REST,
        #[cfg(feature = "grpc")]
        &GRPC,
    ])
    .with_adapters(|service| Arc::new(Served(service)), |client| Arc::new(Remote(client)));

/// This version, as cards and requests name it.
pub const VERSION: &str = "0.3";
/// The header in which 0.3 asks for extensions, and echoes them.
pub const EXTENSIONS: &str = "x-a2a-extensions";

/// Whether a version is 0.3, or 0.2, whose calls 0.3 kept. Patch numbers do not count.
pub fn is_version(version: &str) -> bool {
    V0_3.is_named(version)
}

/// What a webhook that was registered in 0.3 gets for each event: the whole task.
pub fn notification(task: &Task) -> Vec<u8> {
    write_task(task).to_string().into_bytes()
}

/// A task as 0.3's JSON-RPC writes it.
pub fn write_task(task: &Task) -> serde_json::Value {
    TASK.write(task, Form::Tagged)
}

/// A send's parameters as 0.3's JSON-RPC writes them.
pub fn write_send(request: &SendMessageRequest) -> serde_json::Value {
    SEND.write(request, Form::Tagged)
}

/// Reads what a 0.3 agent sends to a webhook.
pub fn read_notification(json: &[u8]) -> Result<StreamResponse> {
    read_in_any_spelling(from_json(json)?)
}

/// Reads an event, a task or a message, whether it is spelled as in 0.3, as in 1.0, or as a mix of both.
///
/// # Errors
///
/// If a field has the wrong type in every spelling. JSON that is none of the three gives an event with no payload.
pub fn read_in_any_spelling(json: serde_json::Value) -> Result<StreamResponse> {
    triwire_core::read_json(EVENT.read(json, Form::Tagged))
}

/// Copies a parameter to the name that the other version knows.
fn copy_parameter(parameters: &mut ServiceParameters, from: &'static str, to: &'static str) {
    let headers = parameters.headers_mut();
    if !headers.contains_key(to) {
        for value in headers.get_all(from).iter().cloned().collect::<Vec<_>>() {
            headers.append(to, value);
        }
    }
}
