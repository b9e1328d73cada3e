use std::fmt;
use std::str::FromStr;
use std::time::{Duration, SystemTime};

use jiff::SignedDuration;
use jiff::civil::DateTime;
use jiff::fmt::temporal::{DateTimePrinter, Pieces};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::{Error, ErrorKind, WriteJson};

const EPOCH: DateTime = DateTime::constant(1970, 1, 1, 0, 0, 0, 0);
/// The years 1 to 9999, which are all that protobuf allows.
const SECONDS: std::ops::RangeInclusive<i64> = -62_135_596_800..=253_402_300_799;
const EXPECTED: &str = "a time such as 2026-01-31T09:30:00Z";

/// A moment in UTC. JSON carries it as RFC 3339 text; text with no zone is read as UTC.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, prost::Message)]
#[prost(skip_debug)]
pub struct Timestamp {
    #[prost(int64, tag = "1")]
    pub(crate) seconds: i64,
    #[prost(int32, tag = "2")]
    pub(crate) nanos: i32,
}

impl Timestamp {
    /// The present, to the millisecond as the specification advises.
    pub fn now() -> Self {
        Self::from_unix_millis(Self::from(SystemTime::now()).unix_millis())
    }

    /// The moment this many milliseconds after the start of 1970.
    pub fn from_unix_millis(millis: i64) -> Self {
        Self { seconds: millis.div_euclid(1000), nanos: millis.rem_euclid(1000) as i32 * 1_000_000 }
    }

    /// Whole milliseconds since the start of 1970, rounded down.
    pub fn unix_millis(self) -> i64 {
        self.seconds.saturating_mul(1000).saturating_add(i64::from(self.nanos / 1_000_000))
    }

    /// The nearest value in range, since protobuf's encoding can carry any numbers.
    fn clamped(self) -> (i64, u32) {
        (self.seconds.clamp(*SECONDS.start(), *SECONDS.end()), self.nanos.clamp(0, 999_999_999) as u32)
    }

    fn from_offset(offset: SignedDuration) -> Self {
        let nanos = offset.subsec_nanos();
        Self { seconds: offset.as_secs() - i64::from(nanos < 0), nanos: nanos.rem_euclid(1_000_000_000) }
    }

    fn print(self, mut to: impl jiff::fmt::Write) -> Result<(), jiff::Error> {
        let (seconds, nanos) = self.clamped();
        let steps = [(0, 1_000_000_000), (3, 1_000_000), (6, 1000)];
        let digits = steps.into_iter().find(|(_, step)| nanos % step == 0).map_or(9, |(digits, _)| digits);
        let time = EPOCH + SignedDuration::new(seconds, nanos as i32);
        DateTimePrinter::new().precision(Some(digits)).print_datetime(&time, &mut to)?;
        to.write_str("Z")
    }

    fn parse(text: &str) -> Option<Self> {
        let pieces = Pieces::parse(text).ok()?;
        let local = pieces.date().to_datetime(pieces.time().unwrap_or_default());
        let zone = pieces.to_numeric_offset().map_or(0, |offset| offset.seconds());
        let parsed = Self::from_offset(local.duration_since(EPOCH) - SignedDuration::from_secs(zone.into()));
        SECONDS.contains(&parsed.seconds).then_some(parsed)
    }
}

/// Stops at the end of the year 9999.
impl std::ops::Add<Duration> for Timestamp {
    type Output = Self;

    fn add(self, time: Duration) -> Self {
        let (seconds, nanos) = self.clamped();
        let time = time.saturating_add(Duration::new(0, nanos));
        let seconds = seconds.saturating_add_unsigned(time.as_secs()).min(*SECONDS.end());
        Self { seconds, nanos: time.subsec_nanos() as i32 }
    }
}

impl From<SystemTime> for Timestamp {
    fn from(time: SystemTime) -> Self {
        Self::from_offset(SignedDuration::system_until(SystemTime::UNIX_EPOCH, time).unwrap_or(SignedDuration::MAX))
    }
}

impl From<Timestamp> for SystemTime {
    fn from(time: Timestamp) -> Self {
        let (seconds, nanos) = time.clamped();
        let whole = Duration::from_secs(seconds.unsigned_abs());
        let second = if seconds < 0 { Self::UNIX_EPOCH.checked_sub(whole) } else { Some(Self::UNIX_EPOCH + whole) };
        second.unwrap_or(Self::UNIX_EPOCH) + Duration::new(0, nanos)
    }
}

impl fmt::Display for Timestamp {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.print(jiff::fmt::StdFmtWrite(f)).map_err(|_| fmt::Error)
    }
}

impl WriteJson for Timestamp {
    fn write_json(&self, buffer: &mut Vec<u8>) {
        crate::json::quoted(buffer, |buffer| self.print(buffer).expect("a buffer takes any text"));
    }
}

impl fmt::Debug for Timestamp {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl FromStr for Timestamp {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        Self::parse(text).ok_or_else(|| Error::new(ErrorKind::InvalidParams, format!("expected {EXPECTED}")))
    }
}

impl Serialize for Timestamp {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Timestamp {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        crate::json::read_text(deserializer, EXPECTED, Self::parse)
    }
}
