//! The limits on what one owner stores, and on uploads at once.
//!
//! What an owner has stored is counted by listing it, since other replicas write too. Between two counts, a server
//! adds what it writes itself.

use std::collections::HashMap;
use std::pin::pin;
use std::time::{Duration, Instant};

use futures_util::TryStreamExt;
use parking_lot::Mutex;
use triwire_core::{Error, ErrorKind, Result};

use crate::FilePolicy;
use crate::bucket::Bucket;
use crate::layout::Owner;

/// A file counts as at least this much, which bounds the number of files too.
const LEAST_BYTES: u64 = 16 * 1024;
/// A count is trusted for this many times as long as it took. So few files are counted often, and many seldom.
const TRUST_FACTOR: u32 = 100;
const LONGEST_TRUST: Duration = Duration::from_secs(300);

pub(crate) struct Quotas {
    policy: FilePolicy,
    owners: Mutex<HashMap<Owner, Usage>>,
}

#[derive(Default)]
struct Usage {
    /// What the last count found.
    counted: u64,
    trusted_until: Option<Instant>,
    /// All that this server has finished writing, and how much of that came before the last count.
    written: u64,
    written_before_count: u64,
    /// What the files that are being written have so far.
    reserved: u64,
    writers: usize,
    uploads: usize,
}

impl Usage {
    fn bytes(&self) -> u64 {
        self.counted + (self.written - self.written_before_count) + self.reserved
    }

    fn is_trusted(&self) -> bool {
        self.trusted_until.is_some_and(|until| Instant::now() < until)
    }
}

/// The room of one file that is being written. Dropping it gives the room back.
pub(crate) struct Reservation<'a> {
    quotas: &'a Quotas,
    owner: Owner,
    bytes: u64,
    is_upload: bool,
}

impl Quotas {
    pub(crate) fn new(policy: FilePolicy) -> Self {
        Self { policy, owners: Mutex::default() }
    }

    /// Makes room for a file that has this many bytes, or may grow to more.
    pub(crate) async fn reserve(
        &self,
        bucket: &Bucket,
        owner: &Owner,
        size: u64,
        is_upload: bool,
    ) -> Result<Reservation<'_>> {
        self.check_size(size)?;
        let mut reservation = self.admit(owner, is_upload)?;
        if let Some(written) = reservation.with_usage(|usage| (!usage.is_trusted()).then_some(usage.written)) {
            let began = Instant::now();
            let counted = count(bucket, owner).await?;
            reservation.with_usage(|usage| {
                usage.counted = counted;
                usage.written_before_count = written;
                usage.trusted_until = Some(Instant::now() + (began.elapsed() * TRUST_FACTOR).min(LONGEST_TRUST));
            });
        }
        reservation.grow_to(size)?;
        Ok(reservation)
    }

    /// Some of this owner's files have gone, so the next write counts again.
    pub(crate) fn recount(&self, owner: &Owner) {
        if let Some(usage) = self.owners.lock().get_mut(owner) {
            usage.trusted_until = None;
        }
    }

    fn admit(&self, owner: &Owner, is_upload: bool) -> Result<Reservation<'_>> {
        let mut owners = self.owners.lock();
        owners.retain(|_, usage| usage.writers > 0 || usage.is_trusted());
        let limit = self.policy.uploads;
        if is_upload && owners.values().map(|usage| usage.uploads).sum::<usize>() >= limit {
            return Err(Error::try_later(format!("the server is at its limit of {limit} uploads at once")));
        }
        let usage = owners.entry(owner.clone()).or_default();
        let share = limit.div_ceil(2);
        if is_upload && usage.uploads >= share {
            let message = format!("this caller is at its limit of {share} uploads at once");
            return Err(Error::new(ErrorKind::RateLimited, message).with_retry_after(Duration::from_secs(1)));
        }
        usage.writers += 1;
        usage.uploads += usize::from(is_upload);
        Ok(Reservation { quotas: self, owner: owner.clone(), bytes: 0, is_upload })
    }

    fn check_size(&self, size: u64) -> Result<()> {
        let limit = self.policy.file_bytes;
        if size > limit {
            return Err(Error::too_large("the file", limit.try_into().unwrap_or(usize::MAX)));
        }
        Ok(())
    }
}

impl Reservation<'_> {
    /// The most that it could ever grow to.
    pub(crate) fn most_bytes(&self) -> u64 {
        self.quotas.policy.file_bytes.min(self.quotas.policy.caller_bytes)
    }

    pub(crate) fn grow_to(&mut self, size: u64) -> Result<()> {
        self.quotas.check_size(size)?;
        let more = size.max(LEAST_BYTES).saturating_sub(self.bytes);
        let limit = self.quotas.policy.caller_bytes;
        self.with_usage(|usage| {
            if more > 0 && usage.bytes().saturating_add(more) > limit {
                let message = format!("this caller's files would take more than the limit of {limit} bytes");
                return Err(Error::new(ErrorKind::TooLarge, message));
            }
            usage.reserved += more;
            Ok(())
        })?;
        self.bytes += more;
        Ok(())
    }

    /// The file is stored, and keeps its room.
    pub(crate) fn keep(mut self) {
        let bytes = std::mem::take(&mut self.bytes);
        self.with_usage(|usage| {
            usage.reserved -= bytes;
            usage.written += bytes;
        });
    }

    fn with_usage<T>(&self, work: impl FnOnce(&mut Usage) -> T) -> T {
        work(self.quotas.owners.lock().get_mut(&self.owner).expect("an owner with a writer is not forgotten"))
    }
}

impl Drop for Reservation<'_> {
    fn drop(&mut self) {
        self.with_usage(|usage| {
            usage.reserved -= self.bytes;
            usage.writers -= 1;
            usage.uploads -= usize::from(self.is_upload);
        });
    }
}

async fn count(bucket: &Bucket, owner: &Owner) -> Result<u64> {
    let mut files = pin!(bucket.files(Some(owner)));
    let mut bytes = 0;
    while let Some((_, listing)) = files.try_next().await? {
        bytes += listing.content.map_or(0, |content| content.size).max(LEAST_BYTES);
    }
    Ok(bytes)
}
