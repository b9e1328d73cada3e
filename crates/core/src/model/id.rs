//! Fresh ids: UUIDs of version 7. `Uuid::now_v7` would keep them in order under one lock for the whole process.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::SystemTime;

use uuid::Uuid;

/// The bits after the version, which count the ids of one millisecond (RFC 9562, section 6.2).
const COUNTER_BITS: u32 = 12;
const VERSION: u64 = 7 << COUNTER_BITS;

/// A fresh id for a task, context, message or artifact. Later ids sort after earlier ones.
pub fn new_id() -> String {
    let tick = next_tick();
    let millis = tick >> COUNTER_BITS;
    let counter = tick % (1 << COUNTER_BITS);
    let (_, variant_and_random) = Uuid::new_v4().as_u64_pair();
    let id = Uuid::from_u64_pair(millis << 16 | VERSION | counter, variant_and_random);
    id.hyphenated().encode_lower(&mut Uuid::encode_buffer()).to_owned()
}

/// The Unix millisecond and the counter as one number. It always rises, even if the clock goes back.
fn next_tick() -> u64 {
    static LAST: AtomicU64 = AtomicU64::new(0);
    let millis = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as u64;
    LAST.fetch_max(millis << COUNTER_BITS, Ordering::Relaxed);
    LAST.fetch_add(1, Ordering::Relaxed)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ids_are_uuids_of_the_present_time_in_rising_order() {
        let before = crate::Timestamp::now().unix_millis();
        let ids = Vec::from_iter(std::iter::repeat_with(new_id).take(10_000));
        assert!(ids.is_sorted_by(|earlier, later| earlier < later));
        let first = Uuid::parse_str(&ids[0]).unwrap();
        assert_eq!((first.get_version_num(), first.get_variant()), (7, uuid::Variant::RFC4122));
        assert!((before..before + 60_000).contains(&((first.as_u128() >> 80) as i64)));
    }
}
