//! A set of public keys, kept fresh from where it is published.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::Instant;
use triwire_core::{Error, ErrorKind, Result, from_json};
use triwire_http::client::{HttpClient, Url};

use super::Header;
use super::public::PublicKey;
use crate::fetch::{self, read_file};

/// Keys are read again at this age, so that one which was withdrawn stops working.
const FRESH_FOR: Duration = Duration::from_secs(600);
/// However many unknown key ids arrive, the source is asked at most this often.
const REFRESH_INTERVAL: Duration = Duration::from_secs(10);

/// Public keys that signatures are checked against. Clones share a cache.
///
/// A file or URL is read again when a signature names an unknown key, at most every 10 s, and otherwise every 10
/// minutes. While it cannot be read, the last good keys stay in use.
#[derive(Clone, Debug)]
pub struct Keys {
    source: Source,
    http: HttpClient,
    refresh_interval: Duration,
    cache: Arc<Cache>,
}

#[derive(Clone, Debug)]
enum Source {
    Fixed,
    File(PathBuf),
    Url(Url),
    #[cfg_attr(not(feature = "server"), expect(dead_code))]
    Issuer {
        name: String,
        discovery: Url,
    },
}

#[derive(Debug, Default)]
struct Cache {
    loaded: Mutex<Option<Loaded>>,
    /// When the source was last asked. Held while it is, so that all who wait share one answer.
    asked: Arc<tokio::sync::Mutex<Option<Instant>>>,
}

#[derive(Clone, Debug)]
struct Loaded {
    keys: Arc<[PublicKey]>,
    read: Instant,
    /// When the source last answered, or failed to.
    tried: Instant,
}

impl Keys {
    /// The keys in a JWKS, in one JWK, in a JSON object of PEM keys by id, or in one PEM public key.
    pub fn parse(text: impl AsRef<[u8]>) -> Result<Self> {
        Ok(Self::new(Source::Fixed).holding(parse(text.as_ref())?))
    }

    /// The same in a file.
    pub fn from_file(path: impl Into<PathBuf>) -> Result<Self> {
        let path = path.into();
        let keys = parse_file(&path)?;
        Ok(Self::new(Source::File(path)).holding(keys))
    }

    /// The same at an `https` URL, or a loopback one. They are fetched on first use.
    pub fn from_url(url: &str) -> Result<Self> {
        Ok(Self::new(Source::Url(fetch::secure_url(url)?)))
    }

    /// [`Keys::from_url`] or [`Keys::from_file`], as the text looks.
    pub fn at(place: &str) -> Result<Self> {
        if place.contains("://") { Self::from_url(place) } else { Self::from_file(place) }
    }

    /// Fetches through this client, which may know a private CA.
    #[must_use]
    pub fn with_http(mut self, http: HttpClient) -> Self {
        self.http = http;
        self
    }

    /// Changes how soon after one reading an unknown key may cause the next.
    #[must_use]
    pub fn with_refresh_interval(mut self, interval: Duration) -> Self {
        self.refresh_interval = interval;
        self
    }

    #[cfg(feature = "server")]
    pub(crate) fn of_issuer(issuer: &str) -> Result<Self> {
        Ok(Self::new(Source::Issuer { name: issuer.into(), discovery: fetch::discovery_url(issuer)? }))
    }

    /// Whether one of the keys made this signature. It is an error only if no keys could ever be read.
    pub(crate) async fn verify(&self, header: &Header, message: &[u8], signature: &[u8]) -> Result<bool> {
        let keys = self.that_may_include(header).await?;
        Ok(keys.iter().any(|key| key.is_named_by(header) && key.verifies(header, message, signature)))
    }

    fn new(source: Source) -> Self {
        Self { source, http: HttpClient::new(), refresh_interval: REFRESH_INTERVAL, cache: Arc::default() }
    }

    fn holding(self, keys: Vec<PublicKey>) -> Self {
        self.cache.hold(keys);
        self
    }

    async fn that_may_include(&self, header: &Header) -> Result<Arc<[PublicKey]>> {
        let loaded = self.cache.loaded.lock().clone();
        match loaded {
            Some(Loaded { keys, .. }) if matches!(self.source, Source::Fixed) => return Ok(keys),
            // After a quiet time the call waits, or a key that was withdrawn long ago would work once more.
            Some(Loaded { keys, read, tried })
                if tried.elapsed() < 2 * FRESH_FOR && keys.iter().any(|key| key.is_named_by(header)) =>
            {
                if read.elapsed() > FRESH_FOR
                    && let Ok(asked) = self.cache.asked.clone().try_lock_owned()
                {
                    tokio::spawn(self.clone().refresh(asked));
                }
                return Ok(keys);
            }
            // A task of its own, so that a caller who leaves cannot use up the one reading that is due.
            _ => drop(tokio::spawn(self.clone().refresh(self.cache.asked.clone().lock_owned().await)).await),
        }
        let keys = self.cache.loaded.lock().as_ref().map(|loaded| loaded.keys.clone());
        keys.ok_or_else(|| {
            Error::new(ErrorKind::Unavailable, "the keys that verify signatures cannot be fetched")
                .with_retry_after(self.refresh_interval)
        })
    }

    async fn refresh(self, mut asked: tokio::sync::OwnedMutexGuard<Option<Instant>>) {
        if asked.is_some_and(|asked| asked.elapsed() < self.refresh_interval) {
            return;
        }
        match self.read().await {
            Ok(Some(keys)) => self.cache.hold(keys),
            Ok(None) => {}
            Err(error) => {
                tracing::warn!(%error, "cannot read public keys");
                self.cache.loaded.lock().iter_mut().for_each(|loaded| loaded.tried = Instant::now());
            }
        }
        *asked = Some(Instant::now());
    }

    async fn read(&self) -> Result<Option<Vec<PublicKey>>> {
        let url = match &self.source {
            Source::Fixed => return Ok(None),
            Source::File(path) => return parse_file(path).map(Some),
            Source::Url(url) => url.clone(),
            Source::Issuer { name, discovery } => {
                let description = fetch::document(&self.http, discovery).await?;
                if description["issuer"] != **name {
                    return Err(Error::setup(format!("{discovery} is for {}, not {name:?}", description["issuer"])));
                }
                fetch::endpoint(&description, "jwks_uri")?
            }
        };
        PublicKey::all_in(&fetch::document(&self.http, &url).await?).map(Some)
    }
}

impl Cache {
    fn hold(&self, keys: Vec<PublicKey>) {
        *self.loaded.lock() = Some(Loaded { keys: keys.into(), read: Instant::now(), tried: Instant::now() });
    }
}

fn parse(text: &[u8]) -> Result<Vec<PublicKey>> {
    if !text.trim_ascii_start().starts_with(b"-----") {
        return PublicKey::all_in(&from_json(text).map_err(|error| Error::setup(error.message()))?);
    }
    PublicKey::from_pem(None, text).map(|key| vec![key]).ok_or_else(|| Error::setup("expected a PEM `PUBLIC KEY`"))
}

fn parse_file(path: &std::path::Path) -> Result<Vec<PublicKey>> {
    parse(&read_file(path)?).map_err(|error| Error::caused_by(ErrorKind::Setup, path.display(), &error))
}
