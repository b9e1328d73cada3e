use triwire_core::Operation;
use triwire_http::Codec;

/// A table of methods: how one version of the protocol names its operations, and writes their messages.
///
/// `triwire-v03` has the one for 0.3. Its fields are not part of the stable API.
#[derive(Debug)]
#[expect(clippy::exhaustive_structs, reason = "another of our crates builds one")]
pub struct Dialect {
    /// Reads and writes `params` and `result`.
    #[doc(hidden)]
    pub codec: &'static dyn Codec,
    /// The method for an operation, if this version has one.
    #[doc(hidden)]
    pub method: fn(Operation) -> Option<&'static str>,
    /// Whether a streaming call that fails at once still gets a stream, with the error as its only event.
    #[doc(hidden)]
    pub errors_in_stream: bool,
}

#[cfg(any(feature = "client", feature = "server"))]
pub(crate) static CURRENT: Dialect =
    Dialect { codec: &triwire_http::ProtoJson, method: |operation| Some(operation.name()), errors_in_stream: false };
