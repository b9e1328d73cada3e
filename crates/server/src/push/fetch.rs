//! Fetching a stranger's link, under the guard that webhooks have.

use std::fmt;
use std::time::Duration;

use http::{Request, header};
use http_body_util::Full;
use triwire_core::{Error, ErrorKind, Result};
use triwire_http::files::FileStream;
use url::Url;

use super::{PushPolicy, Sender};

const MOST_REDIRECTS: usize = 5;
/// How long a body may make no progress.
const PATIENCE: Duration = Duration::from_secs(60);

/// Fetches links, but only from public addresses and those that its policy allows. It sends no credentials.
pub struct Fetcher(Sender);

impl Fetcher {
    /// A fetcher with the allowed destinations, the network and the time for an answer that this policy has.
    pub fn new(policy: PushPolicy) -> Self {
        Self(Sender::new(policy))
    }

    /// Begins to read what is at this address. Each redirect passes the guard anew.
    ///
    /// # Errors
    /// `InvalidParams` if the address is refused or has no file, and `Unreachable` if another try may help.
    pub async fn get(&self, link: &str) -> Result<FileStream> {
        let mut link = link.to_owned();
        for _ in 0..=MOST_REDIRECTS {
            let mut request = Request::new(Full::default());
            *request.uri_mut() = self.0.uri("url", &link)?;
            let time = self.0.policy.timeout;
            let response = tokio::time::timeout(time, self.0.client().request(request))
                .await
                .map_err(|_| Error::new(ErrorKind::Unreachable, format!("the link gave no answer within {time:?}")))?
                .map_err(|cause| Error::caused_by(ErrorKind::Unreachable, "the link gave no answer", &cause))?;
            let status = response.status();
            if status.is_success() {
                return Ok(FileStream::from_body(response.into_body(), PATIENCE));
            }
            let location = response.headers().get(header::LOCATION).filter(|_| status.is_redirection());
            let next = location.and_then(|location| Url::parse(&link).ok()?.join(location.to_str().ok()?).ok());
            let may_pass = status.is_server_error() || status == http::StatusCode::TOO_MANY_REQUESTS;
            let kind = if may_pass { ErrorKind::Unreachable } else { ErrorKind::InvalidParams };
            link = next.ok_or_else(|| Error::new(kind, format!("the link answered {status}")))?.into();
        }
        Err(Error::new(ErrorKind::InvalidParams, format!("the link redirects more than {MOST_REDIRECTS} times")))
    }
}

impl fmt::Debug for Fetcher {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_tuple("Fetcher").field(&self.0.policy).finish()
    }
}
