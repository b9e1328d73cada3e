//! Uploading files to an agent that keeps them, and downloading its own links.

use std::time::Duration;

use futures_util::stream;
use http::{HeaderValue, Method, StatusCode, header};
use serde_json::Value;
use tokio::time::Instant;
use triwire_core::part::Content;
use triwire_core::{AgentCard, Error, ErrorKind, Part, Result, from_json};
use triwire_http::ErrorDetails;
use triwire_http::client::{HttpReply, Url, redacted_url};
use triwire_http::files::{FileStream, FilesExtension};

use crate::Client;
use crate::client::within;
use crate::factory::FileRoute;
use crate::follow::Patience;

/// How long a download may make no progress before it counts as broken.
const SILENCE: Duration = Duration::from_secs(60);
/// The longest reply to an upload, or refusal.
const REPLY_BYTES: usize = 64 * 1024;

impl Client {
    /// What the card says of uploads, if the agent takes them.
    pub fn uploads(&self) -> Option<&FilesExtension> {
        self.file_route().map(|(route, _)| &route.extension)
    }

    /// Sends a file to the agent as it is read, and gives the part to put in a message. The agent drops a file that
    /// no message names in time.
    ///
    /// # Errors
    /// `UnsupportedOperation` if the agent takes no uploads, and `TooLarge` past its limit or the caller's quota.
    pub async fn upload(&self, name: &str, media_type: &str, content: impl Into<FileStream>) -> Result<Part> {
        let content = content.into();
        self.ready().await?;
        let unsupported = || Error::new(ErrorKind::UnsupportedOperation, "this agent takes no uploads");
        let (route, card) = self.file_route().ok_or_else(unsupported)?;
        let mut url = route.url.clone();
        // A URL's parser would drop a line break, and take dots alone for a folder.
        let name = name.replace(char::is_control, "_");
        url.path_segments_mut().expect("an http URL has a path").push(&name);
        if let Some(tenant) = self.tenant() {
            url.query_pairs_mut().append_pair("tenant", tenant);
        }
        let (url, mut head) = route.request(card, Method::PUT, url, &self.settings).await?;
        let media_type =
            HeaderValue::from_str(media_type).map_err(|_| Error::invalid("mediaType", "has a control character"))?;
        head.headers.insert(header::CONTENT_TYPE, media_type);
        head.headers.extend(content.size().map(|size| (header::CONTENT_LENGTH, size.into())));

        let shown = redacted_url(&url);
        let response = within(self.settings.deadline(), route.http.forward(url, head, content.into_body())).await?;
        let reply = accepted(response.map(|body| FileStream::from_body(body, SILENCE))).await?;
        from_json(&reply.into_body().bytes(REPLY_BYTES).await?).map_err(|error| HttpReply::unreadable(&shown, &error))
    }

    /// An [upload](Self::upload) for a message that may be sent again. The same key, name and type give the same part,
    /// so the agent knows that message for a repeat. Its link is unsigned, and so opens for this caller alone.
    ///
    /// # Errors
    /// Those of `upload`, and `InvalidParams` for a key that cannot be a header's value.
    pub async fn upload_once(
        &self,
        key: &str,
        name: &str,
        media_type: &str,
        content: impl Into<FileStream>,
    ) -> Result<Part> {
        let mut part = self.with_parameter("idempotency-key", key)?.upload(name, media_type, content).await?;
        // A signature changes with time.
        if let Some(Content::Url(link)) = &mut part.content {
            link.truncate(link.find('?').unwrap_or(link.len()));
        }
        Ok(part)
    }

    /// Whether a part links to a file that this agent serves itself.
    pub fn is_own_link(&self, part: &Part) -> bool {
        self.own_link(part).is_some()
    }

    /// The content of a part, whether it came inline or as one of the agent's own links. A download that breaks goes
    /// on from where it was, within the client's [patience](Client::with_patience).
    ///
    /// # Errors
    /// `InvalidParams` for any other link, since an agent could name any address.
    pub async fn download(&self, part: &Part) -> Result<FileStream> {
        if let Some(content) = FileStream::of_inline(part) {
            return Ok(content);
        }
        self.ready().await?;
        let url = self.own_link(part).ok_or_else(|| Error::invalid("url", "is not one of this agent's own links"))?;
        let content = self.get_from(&url, 0).await?;
        let size = content.size();
        let download = Download { client: self.clone(), url, content, received: 0 };
        let chunks = stream::try_unfold(download, async |mut download| {
            Ok::<_, Error>(download.chunk().await?.map(|chunk| (chunk, download)))
        });
        Ok(FileStream::new(chunks).with_size(size))
    }

    fn file_route(&self) -> Option<(&FileRoute, &AgentCard)> {
        let routes = self.routes.as_ref()?.get()?;
        Some((routes.files.as_ref()?, &routes.card))
    }

    fn own_link(&self, part: &Part) -> Option<Url> {
        self.file_route()?.0.own(part.as_url()?)
    }

    /// Begins to read a file at this offset.
    async fn get_from(&self, url: &Url, offset: u64) -> Result<FileStream> {
        let (route, card) = self.file_route().expect("a client with an own link has a route");
        let (url, mut head) = route.request(card, Method::GET, url.clone(), &self.settings).await?;
        if offset > 0 {
            head.headers
                .insert(header::RANGE, format!("bytes={offset}-").try_into().expect("digits are a valid header"));
        }
        let deadline = self.settings.deadline().or_else(|| Some(std::time::Instant::now() + SILENCE));
        let response = within(deadline, route.http.forward(url, head, http_body_util::Empty::new())).await?;
        let response = accepted(response.map(|body| FileStream::from_body(body, SILENCE))).await?;
        if offset > 0 && response.status() != StatusCode::PARTIAL_CONTENT {
            return Err(Error::new(ErrorKind::InvalidAgentResponse, "the download broke off, and cannot be resumed"));
        }
        let size = response.headers().get(header::CONTENT_LENGTH).and_then(|size| size.to_str().ok()?.parse().ok());
        Ok(response.into_body().with_size(size))
    }
}

/// A download, which may take several requests.
struct Download {
    client: Client,
    url: Url,
    content: FileStream,
    received: u64,
}

impl Download {
    async fn chunk(&mut self) -> Result<Option<bytes::Bytes>> {
        let mut patience = None;
        let mut read = self.content.chunk().await;
        loop {
            let error = match read {
                Ok(chunk) => {
                    self.received += chunk.as_ref().map_or(0, |chunk| chunk.len() as u64);
                    return Ok(chunk);
                }
                Err(error) => error,
            };
            let patience = patience.get_or_insert_with(|| Patience::new(self.client.settings.patience));
            tokio::time::sleep(patience.after(error, Instant::now())?).await;
            read = self.resume().await;
        }
    }

    async fn resume(&mut self) -> Result<Option<bytes::Bytes>> {
        self.content = self.client.get_from(&self.url, self.received).await?;
        self.content.chunk().await
    }
}

/// The response if it is a success, or else the error that it reports, in REST's format.
async fn accepted(response: http::Response<FileStream>) -> Result<http::Response<FileStream>> {
    let status = response.status();
    if status.is_success() {
        return Ok(response);
    }
    let body = response.into_body().bytes(REPLY_BYTES).await.unwrap_or_default();
    let body: Value = from_json(&body).unwrap_or_default();
    let message = body["error"]["message"].as_str().map_or_else(|| format!("the agent answered {status}"), Into::into);
    Err(ErrorDetails::read(&body["error"]["details"]).into_error(triwire_http::kind_for_status(status), message))
}
