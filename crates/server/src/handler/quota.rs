//! The limits on what the server, and each owner of tasks, may have going at once.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::Instant;
use triwire_core::{Error, ErrorKind, Limits, Result};

use crate::store::{Room, Scope};

const SECOND: Duration = Duration::from_secs(1);

pub(crate) struct Quotas {
    pub(crate) runs: Places,
    pub(crate) streams: Places,
    rate: Option<u32>,
    /// For each owner, the time at which its calls so far would have ended if they had come at exactly the rate.
    busy_until: Mutex<HashMap<Arc<str>, Instant>>,
}

/// A number of places, of which one owner may take only some.
pub(crate) struct Places {
    what: &'static str,
    limit: usize,
    free: Arc<Semaphore>,
    owner_limit: Option<usize>,
    taken: Arc<Taken>,
}

type Taken = Mutex<HashMap<Arc<str>, usize>>;

/// One place, until it is dropped.
pub(crate) struct Permit {
    _of_server: OwnedSemaphorePermit,
    of_owner: Option<(Arc<Taken>, Arc<str>)>,
}

impl Quotas {
    pub(super) fn new(limits: &Limits) -> Self {
        Self {
            runs: Places::new("running tasks", limits.running_tasks, limits.caller_running_tasks),
            streams: Places::new("open streams", limits.open_streams, limits.caller_open_streams),
            rate: limits.caller_rate,
            busy_until: Mutex::default(),
        }
    }

    /// Refuses a call over the owner's rate, by the generic cell rate algorithm, with bursts of one second's calls.
    // Not `governor`: it would add several crates to each server to save five lines, and idle owners still need a sweep.
    pub(super) fn count_call(&self, scope: &Scope) -> Result<()> {
        let Some(rate) = self.rate else { return Ok(()) };
        let now = Instant::now();
        let mut busy_until = self.busy_until.lock();
        // Forget idle owners when the map is full, and leave it room so that this stays rare.
        if busy_until.len() == busy_until.capacity() {
            busy_until.retain(|_, until| *until > now);
            let owners = busy_until.len();
            busy_until.reserve(owners);
        }
        let until = busy_until.entry(scope.owner.clone()).or_insert(now);
        let next = now.max(*until) + SECOND.checked_div(rate).unwrap_or(2 * SECOND);
        if next > now + SECOND {
            return Err(over_limit(format!("{rate} calls a second"), next - (now + SECOND)));
        }
        *until = next;
        Ok(())
    }
}

impl Places {
    fn new(what: &'static str, limit: usize, owner_limit: Option<usize>) -> Self {
        let free = Arc::new(Semaphore::new(limit.min(Semaphore::MAX_PERMITS)));
        Self { what, limit, free, owner_limit, taken: Arc::default() }
    }

    pub(crate) fn taken(&self) -> usize {
        self.limit.min(Semaphore::MAX_PERMITS) - self.free.available_permits()
    }

    /// Gives the number of free places, whenever it is asked.
    pub(crate) fn room(&self) -> Room {
        let free = self.free.clone();
        Arc::new(move || free.available_permits())
    }

    /// A place for work that was accepted earlier, and so must not be refused.
    pub(crate) async fn wait(&self) -> Permit {
        let permit = self.free.clone().acquire_owned().await.expect("the semaphore is never closed");
        Permit { _of_server: permit, of_owner: None }
    }

    pub(crate) fn take(&self, scope: &Scope) -> Result<Permit> {
        let full = |_| Error::try_later(format!("the server is at its limit of {} {}", self.limit, self.what));
        let mut permit = Permit { _of_server: self.free.clone().try_acquire_owned().map_err(full)?, of_owner: None };
        if let Some(limit) = self.owner_limit {
            let mut taken = self.taken.lock();
            if taken.get(&scope.owner).copied().unwrap_or_default() >= limit {
                return Err(over_limit(format!("{limit} {}", self.what), SECOND));
            }
            *taken.entry(scope.owner.clone()).or_default() += 1;
            permit.of_owner = Some((self.taken.clone(), scope.owner.clone()));
        }
        Ok(permit)
    }
}

impl Drop for Permit {
    fn drop(&mut self) {
        if let Some((taken, owner)) = &self.of_owner {
            let mut taken = taken.lock();
            match taken.get_mut(owner) {
                Some(count @ 2..) => *count -= 1,
                _ => {
                    taken.remove(owner);
                }
            }
        }
    }
}

fn over_limit(limit: String, wait: Duration) -> Error {
    // Whole milliseconds, which is what every binding can carry.
    let wait = Duration::from_millis(wait.as_millis() as u64 + 1);
    Error::new(ErrorKind::RateLimited, format!("this caller is at its limit of {limit}")).with_retry_after(wait)
}
