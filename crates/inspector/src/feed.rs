//! Traffic that the page did not cause, such as a tap's.

use std::collections::VecDeque;
use std::sync::Arc;

use futures_util::StreamExt;
use serde::Serialize;
use serde_json::json;
use serde_json::value::{RawValue, to_raw_value};
use tokio::sync::watch;

use crate::lines::{Line, Lines};

/// What is kept for a page that opens later, or reads slowly.
const MAX_BYTES: usize = 4 << 20;
const MAX_RECORD_BYTES: usize = 256 << 10;

/// The records of a tap, for [an inspector](crate::Inspector::feed) to show among its wire traffic. Clones share them.
///
/// It keeps the latest 4 MiB, and never waits for a page.
#[derive(Clone, Debug, Default)]
pub struct Feed(Arc<watch::Sender<Recent>>);

#[derive(Debug, Default)]
struct Recent {
    records: VecDeque<Box<RawValue>>,
    /// How many came before those.
    dropped: usize,
    bytes: usize,
}

impl Feed {
    /// One with no records yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a record of this exchange, which serializes as a line of a recording.
    pub fn push(&self, exchange: u64, record: &impl Serialize) {
        let size_alone = |size: usize| json!({ "exchange": exchange, "kind": "body", "text": format!("({size} bytes, too many to show)") });
        let record = to_raw_value(record).and_then(|record| match record.get().len() {
            size if size > MAX_RECORD_BYTES => to_raw_value(&size_alone(size)),
            _ => Ok(record),
        });
        let Ok(record) = record else { return };
        self.0.send_modify(|recent| {
            recent.bytes += record.get().len();
            recent.records.push_back(record);
            while recent.bytes > MAX_BYTES
                && let Some(oldest) = recent.records.pop_front()
            {
                recent.bytes -= oldest.get().len();
                recent.dropped += 1;
            }
        });
    }

    pub(crate) fn lines(&self) -> Lines {
        let mut recent = self.0.subscribe();
        let lines = async_stream::stream! {
            let mut next = 0;
            loop {
                let (missed, records) = {
                    let recent = recent.borrow_and_update();
                    let records: Vec<_> = recent.records.range(next.max(recent.dropped) - recent.dropped..).cloned().collect();
                    (recent.dropped.saturating_sub(next), records)
                };
                next += missed + records.len();
                yield Ok(Line::Tapped { records, missed });
                if recent.changed().await.is_err() {
                    return;
                }
            }
        };
        lines.boxed()
    }
}
