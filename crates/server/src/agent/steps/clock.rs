//! The time as steps see it, in Unix milliseconds.

use std::time::{Duration, Instant, SystemTime};

use triwire_core::Timestamp;

/// The deadline of a wait that has none.
pub(super) const NEVER: i64 = i64::MAX;

/// The wall clock, moved by as much as a test has moved tokio's paused clock.
pub(crate) fn now() -> i64 {
    let real = Instant::now();
    let of_runtime = tokio::time::Instant::now().into_std();
    let now =
        SystemTime::now() + of_runtime.saturating_duration_since(real) - real.saturating_duration_since(of_runtime);
    Timestamp::from(now).unix_millis()
}

/// Rounded up, so that no wait ends early.
pub(super) fn after(start: i64, time: Duration) -> i64 {
    let millis = time.as_nanos().div_ceil(1_000_000) + u128::from(!time.is_zero());
    start.saturating_add(millis.try_into().unwrap_or(NEVER))
}

pub(super) fn between(start: i64, end: i64) -> Duration {
    Duration::from_millis(end.saturating_sub(start).try_into().unwrap_or_default())
}
