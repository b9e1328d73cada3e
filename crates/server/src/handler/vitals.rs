//! What an operator can ask of a handler. None of it costs a call anything.

use super::Handler;
use crate::Store;

/// What a handler has going at one moment.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Load {
    /// Tasks that have a run here.
    pub running_tasks: usize,
    /// Streams that are open here.
    pub open_streams: usize,
    /// Webhooks that this handler has yet to bring up to date.
    pub webhooks_behind: usize,
}

impl Handler {
    /// Counts its runs, streams and deliveries, for metrics.
    pub fn load(&self) -> Load {
        let operations = &self.operations;
        // Until the handler stops, the tokio task that starts deliveries is tracked among them.
        let dispatcher = usize::from(!operations.storage.closed.is_cancelled());
        Load {
            running_tasks: operations.quotas.runs.taken(),
            open_streams: operations.quotas.streams.taken(),
            webhooks_behind: operations.deliveries.tracker.len().saturating_sub(dispatcher),
        }
    }

    /// Where it keeps tasks.
    pub fn store(&self) -> &dyn Store {
        &*self.operations.storage.store
    }

    /// Whether any of its agents [is ready](crate::Agent::is_ready).
    pub fn has_ready_agent(&self) -> bool {
        let host = self.operations.host();
        host.others.iter().chain([&host.first]).any(|profile| profile.agent.is_ready())
    }

    /// Whether [`Handler::shutdown`] has begun.
    pub fn is_stopping(&self) -> bool {
        self.operations.runner.tracker.is_closed()
    }
}
