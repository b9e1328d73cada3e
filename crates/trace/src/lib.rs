//! Spans for A2A calls and runs, and [W3C trace context](https://www.w3.org/TR/trace-context/) between agents.
//!
//! A server takes `traceparent` and `tracestate` from each call, the run that follows happens in that context, and each
//! call that the run makes carries it on. With the feature `otel` and a `tracing-opentelemetry` layer, our own spans
//! become links of that chain. Without them the context passes through unchanged, so the trace stays whole.
//!
//! Spans are at the level `INFO` and hold ids, never content. Nothing here is global, and where there is neither a
//! subscriber nor a context, nothing is wrapped or allocated.

mod context;
#[cfg(feature = "otel")]
mod otel;
mod spans;

pub use context::{TraceContext, in_current_trace};
pub use spans::{call, run, serve};
