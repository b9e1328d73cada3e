//! The memory that a server's unread replies share.
//!
//! Nothing polls a body whose caller has stopped reading, so it could never be told to let go of its bytes. It therefore
//! leaves them here between polls, where they can be dropped to make room.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use bytes::Bytes;
use parking_lot::Mutex;
use tokio::sync::Semaphore;
use tokio::time::Instant;

use crate::server::Body;

/// A reply of which nothing was read for this long may be dropped. Socket buffers hide a slow reader's progress for a
/// few seconds.
const STALLED_AFTER: Duration = Duration::from_secs(5);
/// How many heavy replies are encoded at once.
const ENCODERS: usize = 2;

#[derive(Debug)]
pub(in crate::server) struct Ledger {
    bytes: AtomicUsize,
    shares: AtomicUsize,
    parked: Mutex<Parked>,
    pub(super) encoders: Arc<Semaphore>,
}

#[derive(Debug, Default)]
struct Parked {
    /// By ticket, so the one that has waited longest is first.
    frames: BTreeMap<u64, (Instant, Unsent)>,
    next_ticket: u64,
}

/// What is left of a large frame, and the body that follows it.
#[derive(Debug)]
pub(super) struct Unsent {
    pub(super) frame: Bytes,
    pub(super) rest: Body,
    pub(super) _share: Share,
}

/// One reply's part of the budget, until it is dropped.
pub(super) struct Share {
    ledger: Arc<Ledger>,
    bytes: usize,
}

impl Default for Ledger {
    fn default() -> Self {
        let encoders = Arc::new(Semaphore::new(ENCODERS));
        Self { bytes: AtomicUsize::new(0), shares: AtomicUsize::new(0), parked: Mutex::default(), encoders }
    }
}

impl Ledger {
    pub(super) fn is_empty(&self) -> bool {
        self.shares.load(Relaxed) == 0
    }

    /// Drops stalled replies until this many bytes more would fit in `limit`, or none is left. Says whether a new reply
    /// of that size is welcome: if it fits, is alone, or takes no more than an equal share.
    pub(super) fn make_room(&self, bytes: usize, limit: usize) -> bool {
        while self.bytes.load(Relaxed) + bytes > limit {
            if self.take_stalled().is_none() {
                return self.is_empty() || bytes <= limit / (self.shares.load(Relaxed) + 1);
            }
        }
        true
    }

    pub(super) fn share(self: &Arc<Self>, bytes: usize) -> Share {
        self.bytes.fetch_add(bytes, Relaxed);
        self.shares.fetch_add(1, Relaxed);
        Share { ledger: self.clone(), bytes }
    }

    /// Keeps a frame until its caller wants more of it, and gives the ticket for that.
    pub(super) fn park(&self, unsent: Unsent) -> u64 {
        let parked = &mut *self.parked.lock();
        parked.next_ticket += 1;
        parked.frames.insert(parked.next_ticket, (Instant::now(), unsent));
        parked.next_ticket
    }

    /// `None` if the frame was dropped to make room.
    pub(super) fn take(&self, ticket: u64) -> Option<Unsent> {
        self.parked.lock().frames.remove(&ticket).map(|(_, unsent)| unsent)
    }

    fn take_stalled(&self) -> Option<Unsent> {
        let mut parked = self.parked.lock();
        let longest = parked.frames.first_entry()?;
        (longest.get().0.elapsed() >= STALLED_AFTER).then(|| longest.remove().1)
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        self.ledger.bytes.fetch_sub(self.bytes, Relaxed);
        self.ledger.shares.fetch_sub(1, Relaxed);
    }
}

/// Without its ledger, which may hold this very share.
impl std::fmt::Debug for Share {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.debug_struct("Share").field("bytes", &self.bytes).finish_non_exhaustive()
    }
}
