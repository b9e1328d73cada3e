//! The ways to reach one agent. The next is tried when one cannot be reached, and so has seen nothing of the call.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use futures_util::TryFutureExt;
use triwire_core::{AgentCard, AgentInterface, BoxFuture, CallContext, Error, Reply, Request, Result, Service};

const UNKNOWN: usize = usize::MAX;

pub(super) type Route = (AgentInterface, Arc<dyn Service>);

#[derive(Debug)]
pub(crate) struct Routes {
    pub(crate) card: AgentCard,
    #[cfg(feature = "files")]
    pub(crate) files: Option<super::FileRoute>,
    /// Favourite first, and never none.
    routes: Vec<Route>,
    /// The one that answers. While that is known, no call is copied for a second try.
    working: AtomicUsize,
}

impl Routes {
    pub(super) fn new(card: AgentCard, routes: Vec<Route>) -> Self {
        Self {
            card,
            #[cfg(feature = "files")]
            files: None,
            routes,
            working: UNKNOWN.into(),
        }
    }

    pub(crate) fn interface(&self) -> &AgentInterface {
        &self.routes.get(self.working.load(Relaxed)).unwrap_or(&self.routes[0]).0
    }

    async fn search(&self, context: CallContext, request: Request) -> Result<Reply> {
        let mut failures: Vec<Error> = Vec::new();
        for (index, (interface, service)) in self.routes.iter().enumerate() {
            match service.call(context.clone(), request.clone()).await {
                Err(error) if error.is_unsent() => failures.push(error),
                answer => {
                    for error in &failures {
                        tracing::warn!("{error}; using {}", interface.protocol_binding);
                    }
                    self.working.store(index, Relaxed);
                    return answer;
                }
            }
        }
        let messages: Vec<&str> = failures.iter().map(Error::message).collect();
        Err(Error::new(failures[0].kind(), messages.join("; ")).unsent())
    }
}

impl Service for Routes {
    fn call(&self, context: CallContext, request: Request) -> BoxFuture<'_, Result<Reply>> {
        match (&self.routes[..], self.routes.get(self.working.load(Relaxed))) {
            ([(_, only)], _) => only.call(context, request),
            (_, None) => Box::pin(self.search(context, request)),
            (_, Some((_, working))) => Box::pin(working.call(context, request).inspect_err(|error| {
                if error.is_unsent() {
                    self.working.store(UNKNOWN, Relaxed);
                }
            })),
        }
    }
}
