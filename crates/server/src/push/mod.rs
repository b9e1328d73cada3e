//! Calling webhooks: in order, with retries, and never at a private address unless it is allowed by name.
//!
//! Each webhook is a cursor on its task's log, so one that is slow or down delays neither the task nor the others.

mod delivery;
mod guard;
mod network;
mod sender;

use std::sync::Arc;
use std::time::Duration;

pub(crate) use delivery::dispatch;
pub use guard::Destination;
pub use network::{Network, SystemNetwork};
pub(crate) use sender::Sender;

/// Where webhooks may point, and how they are retried.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct PushPolicy {
    /// Private destinations that webhooks may reach all the same. None by default.
    pub allow_private: Vec<Destination>,
    /// How long one attempt may take: 10 s.
    pub timeout: Duration,
    /// The pause after a first failure, which then doubles, with jitter: 0.5 s.
    pub first_retry: Duration,
    /// The longest pause, before jitter: 1 minute.
    pub longest_retry: Duration,
    /// How long an event is tried before it is dropped, with all that wait behind it: 1 hour.
    pub give_up_after: Duration,
    /// How names are resolved and addresses dialled.
    pub network: Arc<dyn Network>,
}

impl Default for PushPolicy {
    fn default() -> Self {
        Self {
            allow_private: Vec::new(),
            timeout: Duration::from_secs(10),
            first_retry: Duration::from_millis(500),
            longest_retry: Duration::from_secs(60),
            give_up_after: Duration::from_secs(3600),
            network: Arc::new(SystemNetwork),
        }
    }
}
