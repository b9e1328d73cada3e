#![doc = include_str!("../README.md")]

mod context;
#[cfg(feature = "otel")]
mod otel;
mod spans;

pub use context::{TraceContext, in_current_trace};
pub use spans::{call, run, serve, step};
