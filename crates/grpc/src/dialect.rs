use triwire_core::{Error, Operation};
use triwire_http::Codec;

/// Another version of the protocol: its service, its methods and their messages.
///
/// `triwire-v03` has the one for 0.3. Its fields are not part of the stable API.
#[derive(Debug)]
#[expect(clippy::exhaustive_structs, reason = "another of our crates builds one")]
pub struct Dialect {
    /// Reads and writes the messages.
    #[doc(hidden)]
    pub codec: &'static dyn Codec,
    /// The service's full name.
    #[doc(hidden)]
    pub service: &'static str,
    /// The method for an operation, if this version has one.
    #[doc(hidden)]
    pub method: fn(Operation) -> Option<&'static str>,
    /// The status code and the message that report an error.
    #[doc(hidden)]
    pub status: fn(&Error) -> (i32, String),
}
