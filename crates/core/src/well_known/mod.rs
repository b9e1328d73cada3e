//! Our forms of protobuf's well-known types.

mod timestamp;
mod value;

pub use timestamp::Timestamp;
pub use value::{ProtoValue, Struct, restore_integers};
