//! Calling webhooks: in order, with retries, and never at a private address unless it is allowed by name.
//!
//! Each webhook is a cursor on its task's log, so one that is slow or down delays neither the task nor the others.

mod delivery;
#[cfg(feature = "files")]
mod fetch;
mod guard;
mod network;
mod sender;
mod sockets;

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

pub(crate) use delivery::Deliveries;
#[cfg(feature = "files")]
pub use fetch::Fetcher;
pub use guard::Destination;
pub use network::{Network, SystemNetwork};
use sender::Sender;
use triwire_core::{CallContext, Task, TaskPushNotificationConfig};

/// The header that names one event for one webhook. It is the same each time that the event is sent, also after a
/// restart, so a receiver can drop repeats.
pub const NOTIFICATION_ID: http::HeaderName = http::HeaderName::from_static("x-a2a-notification-id");

/// How a webhook's notifications are written, by a name that is stored with it. A binding for another version of the
/// protocol puts one in the locals of each call, and lists it in [`PushPolicy::whole_task_formats`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[expect(clippy::exhaustive_structs, reason = "a newtype")]
pub struct Format(pub &'static str);

impl Format {
    pub(crate) fn of(context: &CallContext) -> Self {
        context.locals.get().copied().unwrap_or_default()
    }
}

/// Writes a whole task as the JSON of a notification.
pub type WriteTask = fn(&Task) -> Vec<u8>;

type Report = dyn Fn(&TaskPushNotificationConfig, &str) + Send + Sync;

/// Where webhooks may point, and how they are retried.
#[derive(Clone)]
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
    /// The formats in which each notification is the whole task. Chunks that are ready together share one.
    pub whole_task_formats: Vec<(Format, WriteTask)>,
    on_loss: Option<Arc<Report>>,
}

impl PushPolicy {
    /// Calls this with the webhook and the cause whenever an event is refused for good, or given up on. Both are
    /// logged as well.
    pub fn on_loss(&mut self, report: impl Fn(&TaskPushNotificationConfig, &str) + Send + Sync + 'static) {
        self.on_loss = Some(Arc::new(report));
    }

    fn report_loss(&self, config: &TaskPushNotificationConfig, cause: &str) {
        if let Some(report) = &self.on_loss {
            report(config, cause);
        }
    }
}

impl fmt::Debug for PushPolicy {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("PushPolicy").field("allow_private", &self.allow_private).finish_non_exhaustive()
    }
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
            whole_task_formats: Vec::new(),
            on_loss: None,
        }
    }
}
