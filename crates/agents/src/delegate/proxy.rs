//! A proxy that starts while its agent is down, and follows changes of that agent's card.

use std::fmt;
use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::Mutex;
use triwire_client::{Client, ClientFactory};
use triwire_core::{AgentCard, Result};
use triwire_server::{Agent, AgentError, Outcome, Turn};

use super::Delegate;

/// How often an agent is looked for until it has first answered.
const FIRST_CONTACT: Duration = Duration::from_secs(2);

type CardChange = dyn Fn(&mut AgentCard) + Send + Sync;

/// Serves another agent as a [`Delegate`] does, under a card that it keeps fresh. While that agent is down, its last card
/// stays, and its tasks fail with the cause.
///
/// ```no_run
/// use triwire::{ClientFactory, Server};
/// use triwire_agents::Proxy;
///
/// # async fn serve() -> triwire::Result<()> {
/// let proxy = Proxy::new(ClientFactory::new(), "http://127.0.0.1:9999").keep_fresh(std::time::Duration::from_secs(60));
/// Server::new(proxy.card(), proxy).serve("127.0.0.1:41241").await
/// # }
/// ```
#[derive(Clone)]
pub struct Proxy {
    upstream: Arc<Upstream>,
    passes_extensions: bool,
    change_card: Option<Arc<CardChange>>,
}

struct Upstream {
    factory: ClientFactory,
    address: String,
    client: Mutex<Client>,
}

impl Proxy {
    /// A proxy of the agent at this address. It fetches nothing yet.
    pub fn new(factory: ClientFactory, address: &str) -> Self {
        let client = Mutex::new(factory.connect_lazy(address));
        let upstream = Arc::new(Upstream { factory, address: address.into(), client });
        Self { upstream, passes_extensions: false, change_card: None }
    }

    /// See [`Delegate::passing_extensions`].
    #[must_use]
    pub fn passing_extensions(self) -> Self {
        Self { passes_extensions: true, ..self }
    }

    /// Changes each edition of the card, as to give it a name of your own.
    #[must_use]
    pub fn with_card(self, change: impl Fn(&mut AgentCard) + Send + Sync + 'static) -> Self {
        Self { change_card: Some(Arc::new(change)), ..self }
    }

    /// Fetches the card this often, for as long as the proxy or a clone of it lives.
    ///
    /// # Panics
    /// Outside a tokio runtime.
    #[must_use]
    pub fn keep_fresh(self, period: Duration) -> Self {
        tokio::spawn(keep_fresh(Arc::downgrade(&self.upstream), period));
        self
    }

    /// Fetches the card now.
    ///
    /// # Errors
    /// If the agent is down, or its card cannot be used. The proxy then keeps what it had.
    pub async fn refresh(&self) -> Result<()> {
        self.upstream.refresh().await
    }

    /// What the other agent's latest card says that it does.
    pub fn card(&self) -> AgentCard {
        let mut card = self.delegate().card();
        if let Some(change) = &self.change_card {
            change(&mut card);
        }
        card
    }

    fn delegate(&self) -> Delegate {
        Delegate { passes_extensions: self.passes_extensions, ..Delegate::new(self.upstream.client.lock().clone()) }
    }
}

impl Upstream {
    async fn refresh(&self) -> Result<()> {
        self.factory.forget_cards();
        let found = self.factory.card(&self.address).await?;
        let has_changed = self.client.lock().card() != Some(&found.card);
        if has_changed {
            *self.client.lock() = self.factory.client(found)?;
        }
        Ok(())
    }

    fn pause(&self, period: Duration) -> Duration {
        if self.client.lock().card().is_some() { period } else { period.min(FIRST_CONTACT) }
    }
}

async fn keep_fresh(upstream: Weak<Upstream>, period: Duration) {
    let mut was_up = true;
    while let Some(pause) = upstream.upgrade().map(|upstream| upstream.pause(period)) {
        tokio::time::sleep(pause).await;
        let Some(upstream) = upstream.upgrade() else { return };
        let refreshed = upstream.refresh().await;
        if let Err(error) = &refreshed
            && was_up
        {
            tracing::warn!(%error, "the card of a proxied agent cannot be fetched");
        }
        was_up = refreshed.is_ok();
    }
}

impl Agent for Proxy {
    fn latest_card(&self) -> Option<AgentCard> {
        Some(self.card())
    }

    /// Cards often list less than their agents take, so the other agent decides.
    fn enforces_input_modes(&self, _: &AgentCard) -> bool {
        false
    }

    async fn run(&self, turn: Turn) -> Result<Outcome, AgentError> {
        self.delegate().run(turn).await
    }

    fn is_resumable(&self) -> bool {
        true
    }

    async fn clean_up(&self, turn: Turn) -> Result<(), AgentError> {
        self.delegate().cancel(&turn).await
    }
}

impl fmt::Debug for Proxy {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Proxy").finish_non_exhaustive()
    }
}
