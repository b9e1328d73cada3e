//! Times as text, and as the system has them.

use std::time::SystemTime;

use triwire_core::Timestamp;

use crate::arbitrary::SECONDS;
use crate::check;

#[test]
fn a_time_is_read_in_any_zone_and_written_in_utc() {
    for (read, written) in [
        ("2026-01-31T09:30:00Z", "2026-01-31T09:30:00Z"),
        ("2026-01-31T09:30:00", "2026-01-31T09:30:00Z"),
        ("2026-01-31t09:30:00z", "2026-01-31T09:30:00Z"),
        ("2026-01-31T09:30:00+05:30", "2026-01-31T04:00:00Z"),
        ("2025-12-31T23:30:00.5-01:00", "2026-01-01T00:30:00.500Z"),
        ("2026-01-31T09:30:00.12345", "2026-01-31T09:30:00.123450Z"),
        ("1969-12-31T23:59:59.999999999Z", "1969-12-31T23:59:59.999999999Z"),
        ("0001-01-01T00:00:00Z", "0001-01-01T00:00:00Z"),
        ("9999-12-31T23:59:59.999999999Z", "9999-12-31T23:59:59.999999999Z"),
    ] {
        assert_eq!(read.parse::<Timestamp>().unwrap().to_string(), written);
    }
}

#[test]
fn what_is_no_time_or_out_of_range_is_refused_with_an_example() {
    for text in ["", "now", "1769851800", "2026-02-30T00:00:00Z", "0000-12-31T23:59:59Z", "9999-12-31T23:59:59-01:00"] {
        assert!(text.parse::<Timestamp>().unwrap_err().message().contains("such as 2026-"), "{text}");
    }
}

#[test]
fn a_time_survives_each_conversion_and_keeps_its_order() {
    let millis = SECONDS.start() * 1000..SECONDS.end() * 1000;
    check(512, (millis.clone(), millis), |(a, b)| {
        let time = Timestamp::from_unix_millis(a);
        assert_eq!(time.unix_millis(), a);
        assert_eq!(Timestamp::from(SystemTime::from(time)), time);
        assert_eq!(time.to_string().parse(), Ok(time));
        assert_eq!(time.cmp(&Timestamp::from_unix_millis(b)), a.cmp(&b));
    });
}

#[test]
fn numbers_out_of_range_are_written_as_the_nearest_time() {
    assert_eq!(Timestamp::from_unix_millis(i64::MAX).to_string(), "9999-12-31T23:59:59.807Z");
    assert_eq!(Timestamp::from_unix_millis(i64::MIN).to_string(), "0001-01-01T00:00:00.192Z");
}
