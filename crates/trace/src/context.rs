//! The two headers of W3C trace context, and the one that is current.

use std::sync::Arc;

use tracing::{Instrument, Span};
use triwire_core::ServiceParameters;
use triwire_core::http::HeaderName;

const PARENT: &str = "traceparent";
const STATE: &str = "tracestate";
const PARENT_LENGTH: usize = 55;
/// The length of `tracestate` that the W3C asks everybody to pass on. A longer state is left out.
const MAX_STATE_BYTES: usize = 512;

tokio::task_local! {
    static CURRENT: Option<TraceContext>;
}

/// A place in a distributed trace.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TraceContext {
    parent: Arc<str>,
    state: Arc<str>,
}

impl TraceContext {
    /// The context with these values of `traceparent` and `tracestate`, unless the first is malformed.
    pub fn new(parent: &str, state: &str) -> Option<Self> {
        let (known, more) = parent.split_at_checked(PARENT_LENGTH)?;
        let mut fields = known.split('-');
        let mut hex = |digits: usize| {
            let is_hex = |field: &str| field.bytes().all(|digit| matches!(digit, b'0'..=b'9' | b'a'..=b'f'));
            fields.next().filter(|field| field.len() == digits && is_hex(field))
        };
        let version = hex(2)?;
        let trace = hex(32)?;
        let span = hex(16)?;
        let flags = hex(2)?;
        let is_zero = |id: &str| id.bytes().all(|digit| digit == b'0');
        // A later version may add fields, and is read as the one that we know.
        let ends_well = more.is_empty() || version != "00" && more.starts_with('-');
        if version == "ff" || !ends_well || is_zero(trace) || is_zero(span) {
            return None;
        }
        let is_text = state.len() <= MAX_STATE_BYTES && state.bytes().all(|byte| matches!(byte, b' '..=b'~' | b'\t'));
        Some(Self {
            parent: format!("00-{trace}-{span}-{flags}").into(),
            state: if is_text { state } else { "" }.into(),
        })
    }

    /// The context that a call carries.
    pub fn of(parameters: &ServiceParameters) -> Option<Self> {
        // Every call asks, and a name given as text would be checked each time.
        static NAME: HeaderName = HeaderName::from_static(PARENT);
        let parent = str::from_utf8(parameters.headers().get(&NAME)?.as_bytes()).ok()?;
        let states = parameters.headers().get_all(STATE).into_iter().filter_map(|state| state.to_str().ok());
        Self::new(parent, &states.collect::<Vec<_>>().join(","))
    }

    /// The context that a call made from here would continue.
    pub fn current() -> Option<Self> {
        Self::of_span(&Span::current()).or_else(|| CURRENT.try_with(Clone::clone).ok().flatten())
    }

    /// The value of `traceparent`.
    pub fn parent(&self) -> &str {
        &self.parent
    }

    /// The value of `tracestate`; empty for none.
    pub fn state(&self) -> &str {
        &self.state
    }

    /// The trace's id, as 32 hex digits.
    pub fn trace_id(&self) -> &str {
        &self.parent[3..35]
    }

    /// Makes a call carry this context instead of any other.
    pub fn write(&self, parameters: &mut ServiceParameters) {
        parameters.headers_mut().remove(STATE);
        for (name, value) in [(PARENT, self.parent()), (STATE, self.state())] {
            if !value.is_empty() {
                parameters.insert(name, value).expect("both were checked to be text");
            }
        }
    }

    #[cfg(not(feature = "otel"))]
    pub(crate) fn of_span(_: &Span) -> Option<Self> {
        None
    }

    #[cfg(not(feature = "otel"))]
    pub(crate) fn set_as_parent_of(&self, _: &Span) {}
}

/// Keeps a future in the current span and trace, for one that is given to `tokio::spawn`.
pub fn in_current_trace<F: Future>(future: F) -> impl Future<Output = F::Output> {
    within(Span::current(), TraceContext::current(), future)
}

pub(crate) fn within<F: Future>(
    span: Span,
    context: Option<TraceContext>,
    future: F,
) -> impl Future<Output = F::Output> {
    CURRENT.scope(context, future.instrument(span))
}
