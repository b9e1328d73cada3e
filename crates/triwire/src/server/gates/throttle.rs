//! Slows down an address whose logins keep failing.
//!
//! Past a burst, its verdicts wait in a queue, the good ones too, so that a quick answer gives no guess away. Callers that
//! have come from the address before pass the queue, and so do those whose proof cannot be guessed. So a stranger behind
//! the same router locks few out.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::net::{IpAddr, Ipv6Addr};
use std::sync::OnceLock;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::{Instant, sleep};
use triwire_core::{Caller, Error, ErrorKind, Result};

const DEFAULT_RATE: u32 = 5;
/// This many failures are answered at once.
const BURST: u32 = 50;
/// A verdict that would wait longer is not given.
const LONGEST_WAIT: Duration = Duration::from_secs(5);
const MOST_ADDRESSES: usize = 100_000;
const KNOWN_CALLERS: usize = 4096;
/// The realms of callers who are proved by a signature, or vouched for by a trusted proxy.
const UNGUESSABLE: [&str; 3] = ["jwt:", "mtls:", "ingress"];

#[derive(Debug)]
pub(super) struct Throttle {
    /// The time that each failure costs. `None` if nothing is slowed.
    cost: Option<Duration>,
    /// When each address will have paid for its failures.
    debts: Mutex<HashMap<IpAddr, Instant>>,
    /// Hashes of the pairs of address and caller that have been let in. A later one may take an earlier one's place.
    known: OnceLock<Box<[AtomicU64]>>,
    hasher: RandomState,
}

impl Throttle {
    /// `rate` is in failures a second, and 0 switches it off.
    pub(super) fn new(rate: Option<u32>) -> Self {
        Self {
            cost: Duration::from_secs(1).checked_div(rate.unwrap_or(DEFAULT_RATE)),
            debts: Mutex::default(),
            known: OnceLock::new(),
            hasher: RandomState::new(),
        }
    }

    pub(super) async fn failed(&self, address: Option<IpAddr>) -> Result<()> {
        self.wait_turn(address.map(network_of), true).await
    }

    pub(super) async fn succeeded(&self, address: Option<IpAddr>, caller: Option<&Caller>) -> Result<()> {
        let can_be_guessed = |caller: &&Caller| !UNGUESSABLE.iter().any(|realm| caller.realm().starts_with(realm));
        let Some(caller) = caller.filter(can_be_guessed) else { return Ok(()) };
        let network = address.map(network_of);
        let hash = self.hasher.hash_one((network, caller.realm(), caller.name()));
        let known = self.known.get_or_init(|| (0..KNOWN_CALLERS).map(|_| AtomicU64::new(0)).collect());
        let slot = &known[hash as usize % KNOWN_CALLERS];
        if slot.load(Relaxed) != hash {
            self.wait_turn(network, false).await?;
            slot.store(hash, Relaxed);
        }
        Ok(())
    }

    async fn wait_turn(&self, network: Option<IpAddr>, has_failed: bool) -> Result<()> {
        let Some((network, cost)) = network.zip(self.cost) else { return Ok(()) };
        let wait = self.take_turn(network, cost, has_failed)?;
        if !wait.is_zero() {
            Box::pin(sleep(wait)).await;
        }
        Ok(())
    }

    fn take_turn(&self, network: IpAddr, cost: Duration, has_failed: bool) -> Result<Duration> {
        let now = Instant::now();
        let mut debts = self.debts.lock();
        let paid_at = debts.get(&network).map_or(now, |time| now.max(*time)) + cost;
        let wait = (paid_at - now).saturating_sub(cost * BURST);
        if wait > LONGEST_WAIT {
            let message = "too many logins from this address have failed";
            return Err(Error::new(ErrorKind::RateLimited, message).with_retry_after(LONGEST_WAIT));
        }
        if has_failed {
            if debts.len() >= MOST_ADDRESSES {
                // Only those who are being slowed are worth keeping, and at most half, so that this is rare.
                *debts =
                    debts.drain().filter(|(_, time)| *time > now + cost * BURST).take(MOST_ADDRESSES / 2).collect();
            }
            debts.insert(network, paid_at);
        }
        Ok(wait)
    }
}

/// One machine has a whole /64 of IPv6.
fn network_of(address: IpAddr) -> IpAddr {
    match address {
        IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).into(),
        address => address,
    }
}

#[cfg(test)]
mod tests {
    use futures_util::future::join_all;

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn guesses_past_the_burst_wait_and_a_right_one_waits_as_long() {
        let throttle = Throttle::new(None);
        let guesser = "2001:db8::1".parse().ok();
        let same_machine = "2001:db8::2".parse().ok();
        let ann = Caller::new("ann").with_realm("bearer");
        let bob = Caller::new("bob").with_realm("bearer");
        throttle.succeeded(guesser, Some(&ann)).await.unwrap();

        let began = Instant::now();
        let verdicts = join_all((0..100).map(|_| throttle.failed(guesser))).await;
        assert_eq!(verdicts.iter().filter(|verdict| verdict.is_ok()).count(), 75);
        assert_eq!(began.elapsed(), LONGEST_WAIT);

        let began = Instant::now();
        throttle.succeeded(guesser, Some(&ann)).await.unwrap();
        throttle.succeeded(guesser, Some(&bob.clone().with_realm("jwt:issuer"))).await.unwrap();
        throttle.failed("192.0.2.1".parse().ok()).await.unwrap();
        assert_eq!(began.elapsed(), Duration::ZERO);
        throttle.succeeded(same_machine, Some(&bob)).await.unwrap();
        assert_eq!(began.elapsed(), Duration::from_millis(200));
    }
}
