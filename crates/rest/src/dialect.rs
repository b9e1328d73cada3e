use http::StatusCode;
use serde_json::Value;
use triwire_core::Error;
use triwire_http::Codec;

/// What differs between versions of the protocol. The routes are otherwise the same.
///
/// `triwire-v03` has the one for 0.3. Its fields are not part of the stable API.
#[derive(Debug)]
#[expect(clippy::exhaustive_structs, reason = "another of our crates builds one")]
pub struct Dialect {
    /// Reads and writes bodies.
    #[doc(hidden)]
    pub codec: &'static dyn Codec,
    /// What goes before each route, such as `/v1`.
    #[doc(hidden)]
    pub prefix: &'static str,
    /// The extended card's route, without a slash.
    #[doc(hidden)]
    pub card: &'static str,
    /// Whether a client subscribes by GET, rather than by POST. A server takes both.
    #[doc(hidden)]
    pub subscribes_by_get: bool,
    /// The body that reports an error.
    #[doc(hidden)]
    pub error: fn(StatusCode, &Error) -> Value,
}

#[cfg(any(feature = "client", feature = "server"))]
pub(crate) static CURRENT: Dialect = Dialect {
    codec: &triwire_http::ProtoJson,
    prefix: "",
    card: "extendedAgentCard",
    subscribes_by_get: false,
    error: |status, error| {
        let (code, status, details) =
            (status.as_u16(), error.kind().grpc_name(), triwire_http::ErrorDetails::of(error));
        serde_json::json!({ "error": { "code": code, "status": status, "message": error.message(), "details": details } })
    },
};
