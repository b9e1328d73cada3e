//! Tokens that expire, and the cache that fetches one for all who wait.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::Mutex;
use tokio::time::Instant;
use triwire_core::{BoxFuture, Result};

use crate::Secret;

/// A token is replaced this long before it expires, or half way if it is short-lived.
const MARGIN: Duration = Duration::from_secs(30);

/// A bearer token.
#[derive(Clone, Debug)]
pub struct Token {
    pub(super) secret: Secret,
    replace_at: Option<Instant>,
}

impl Token {
    /// A token that is used until it is refused.
    pub fn new(token: impl Into<Secret>) -> Self {
        Self { secret: token.into(), replace_at: None }
    }

    /// Says how long it lasts from now.
    #[must_use]
    pub fn expiring_in(mut self, lifetime: Duration) -> Self {
        self.replace_at = Instant::now().checked_add(lifetime - MARGIN.min(lifetime / 2));
        self
    }

    /// Gives it this lifetime if it has none.
    pub(super) fn or_expiring_in(self, lifetime: Duration) -> Self {
        if self.replace_at.is_some() { self } else { self.expiring_in(lifetime) }
    }

    /// Whether it is neither stale nor among those `refused`.
    pub(super) fn is_usable(&self, refused: &[Arc<Self>]) -> bool {
        self.was_usable_at(Instant::now(), refused)
    }

    fn was_usable_at(&self, time: Instant, refused: &[Arc<Self>]) -> bool {
        self.replace_at.is_none_or(|end| time < end) && !refused.iter().any(|each| std::ptr::eq(&**each, self))
    }

    pub(super) fn with_lifetime(token: &str, lifetime: Option<Duration>) -> Self {
        match lifetime {
            Some(lifetime) => Self::new(token).expiring_in(lifetime),
            None => Self::new(token),
        }
    }
}

/// Caches one token, and fetches the next once for all concurrent callers.
pub(super) struct TokenCache {
    fetch: Box<dyn Fn() -> BoxFuture<'static, Result<Token>> + Send + Sync>,
    /// The last fetch's result, and when it came.
    latest: Mutex<Option<(Instant, Result<Arc<Token>>)>>,
}

impl TokenCache {
    pub(super) fn new<F: Future<Output = Result<Token>> + Send + 'static>(
        fetch: impl Fn() -> F + Send + Sync + 'static,
    ) -> Self {
        Self { fetch: Box::new(move || Box::pin(fetch())), latest: Mutex::default() }
    }

    /// A token that is neither stale nor among those `refused`.
    pub(super) async fn get(&self, refused: &[Arc<Token>]) -> Result<Arc<Token>> {
        let asked = Instant::now();
        let mut latest = self.latest.lock().await;
        match &*latest {
            Some((_, Ok(token))) if token.was_usable_at(asked, refused) => Ok(token.clone()),
            // Those who waited for a fetch that failed share its failure.
            Some((came, Err(error))) if *came > asked => Err(error.clone()),
            _ => {
                let fetched = (self.fetch)().await.map(Arc::new).map_err(triwire_core::Error::unsent);
                latest.insert((Instant::now(), fetched)).1.clone()
            }
        }
    }
}

impl fmt::Debug for TokenCache {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("Tokens")
    }
}
