use triwire_core::Operation;
use triwire_http::Codec;

/// A table of methods: how one version of the protocol names its operations, and writes their messages.
#[derive(Debug)]
pub struct Dialect {
    /// Reads and writes `params` and `result`.
    pub codec: &'static dyn Codec,
    /// The method for an operation, if this version has one.
    pub method: fn(Operation) -> Option<&'static str>,
    /// Whether a streaming call that fails at once still gets a stream, with the error as its only event.
    pub errors_in_stream: bool,
}

#[cfg(any(feature = "client", feature = "server"))]
pub(crate) static CURRENT: Dialect =
    Dialect { codec: &triwire_http::ProtoJson, method: |operation| Some(operation.name()), errors_in_stream: false };
