//! Making a fake slow or unreliable.

use std::str::FromStr;
use std::time::Duration;

use futures_util::StreamExt;
use triwire_core::{Error, ErrorKind, EventStream, Operation, Result};

/// What goes wrong with a call of a [`Replay`](crate::Replay).
///
/// It parses from text such as `delay=2s`, `pace=50ms`, `fail=UNAVAILABLE` or `cut=3,times=1`. A call can ask for one
/// itself, with that text in the header [`Fault::HEADER`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct Fault {
    delay: Duration,
    pace: Duration,
    fail: Option<ErrorKind>,
    cut: Option<usize>,
    times: Option<usize>,
}

impl Fault {
    /// The header, or gRPC metadata, in which a call asks for a fault.
    pub const HEADER: &str = "triwire-fault";

    /// One that changes nothing yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Waits so long before it takes the call.
    pub fn delay(self, delay: Duration) -> Self {
        Self { delay, ..self }
    }

    /// Waits so long before each event of a stream.
    pub fn pace(self, pace: Duration) -> Self {
        Self { pace, ..self }
    }

    /// Answers with this error. Together with [`cut`](Self::cut), it ends the stream with it.
    pub fn fail(self, kind: ErrorKind) -> Self {
        Self { fail: Some(kind), ..self }
    }

    /// Ends a stream after so many events. Its task goes on.
    pub fn cut(self, events: usize) -> Self {
        Self { cut: Some(events), ..self }
    }

    /// Affects only so many calls, and none after those.
    pub fn times(self, calls: usize) -> Self {
        Self { times: Some(calls), ..self }
    }

    /// Whether it affects a call of this operation, which then counts.
    pub(super) fn take(&mut self, operation: Operation) -> bool {
        let is_for_any_call = !self.delay.is_zero() || self.fail.is_some() && self.cut.is_none();
        if !is_for_any_call && !operation.is_streaming() || self.times == Some(0) {
            return false;
        }
        self.times = self.times.map(|left| left - 1);
        true
    }

    pub(super) async fn before_call(self) -> Result<()> {
        wait(self.delay).await;
        self.error().filter(|_| self.cut.is_none()).map_or(Ok(()), Err)
    }

    pub(super) fn on_stream(self, events: EventStream) -> EventStream {
        let paced = events.take(self.cut.unwrap_or(usize::MAX)).then(move |event| async move {
            wait(self.pace).await;
            event
        });
        EventStream::new(paced.chain(futures_util::stream::iter(self.error().map(Err))))
    }

    fn error(self) -> Option<Error> {
        self.fail.map(|kind| Error::new(kind, "the fake was asked to fail"))
    }
}

/// A timer of no length would still wait for the clock's next tick.
async fn wait(time: Duration) {
    if !time.is_zero() {
        tokio::time::sleep(time).await;
    }
}

impl FromStr for Fault {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        text.split(',').try_fold(Self::new(), |fault, setting| {
            let (name, value) = setting.trim().split_once('=').unwrap_or_default();
            let time = || humantime::parse_duration(value).ok();
            let changed = match name {
                "delay" => time().map(|delay| fault.delay(delay)),
                "pace" => time().map(|pace| fault.pace(pace)),
                "fail" => ErrorKind::from_reason(value).map(|kind| fault.fail(kind)),
                "cut" => value.parse().ok().map(|events| fault.cut(events)),
                "times" => value.parse().ok().map(|calls| fault.times(calls)),
                _ => None,
            };
            let expected = "delay=2s, pace=50ms, fail=UNAVAILABLE, fail=INTERNAL_ERROR, cut=3 or times=1";
            changed
                .ok_or_else(|| Error::new(ErrorKind::InvalidParams, format!("{setting:?} is no fault like {expected}")))
        })
    }
}
