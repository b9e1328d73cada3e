use triwire_core::{Error, Operation};
use triwire_http::Codec;

/// Another version of the protocol: its service, its methods and their messages.
#[derive(Debug)]
pub struct Dialect {
    /// Reads and writes the messages.
    pub codec: &'static dyn Codec,
    /// The service's full name.
    pub service: &'static str,
    /// The method for an operation, if this version has one.
    pub method: fn(Operation) -> Option<&'static str>,
    /// The status code and the message that report an error.
    pub status: fn(&Error) -> (i32, String),
}
