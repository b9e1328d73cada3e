//! Reading a reply.

use bytes::Bytes;
use http::{HeaderMap, StatusCode, header};
use http_body_util::{BodyExt, LengthLimitError, Limited};
use triwire_core::{
    Error, ErrorKind, Event, EventStream, Limits, Operation, Reply, Response, Result, ServiceParameters,
    StreamResponse, resume,
};

use super::sse::{self, Framing};
use super::unread::{Unread, excerpt};
use super::{Tolerance, root_cause};

/// The names under which servers send one JSON document to a line.
pub(super) const JSON_LINES: [&str; 4] =
    ["application/x-ndjson", "application/ndjson", "application/jsonl", "application/x-jsonlines"];

/// A reply whose headers have come.
#[derive(Debug)]
pub struct HttpReply {
    url: String,
    head: http::response::Parts,
    body: reqwest::Body,
    limits: Limits,
    tolerance: Option<Tolerance>,
}

impl HttpReply {
    pub(super) fn new(response: reqwest::Response, url: String, limits: Limits) -> Self {
        let (head, body) = http::Response::from(response).into_parts();
        Self { url, head, body, limits, tolerance: None }
    }

    /// Makes [`HttpReply::into_events`] and [`HttpReply::into_reply`] tolerant. A binding passes what it takes from
    /// the call: `context.locals.remove()`.
    #[must_use]
    pub fn tolerating(self, tolerance: Option<Tolerance>) -> Self {
        Self { tolerance, ..self }
    }

    /// Where it came from and over which binding, for errors: without the parts of a URL that can hold credentials.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// The HTTP status.
    pub fn status(&self) -> StatusCode {
        self.head.status
    }

    /// The headers.
    pub fn headers(&self) -> &HeaderMap {
        &self.head.headers
    }

    /// The limits that the client was given.
    pub fn limits(&self) -> &Limits {
        &self.limits
    }

    /// Moves the headers out, as the reply's service parameters.
    pub fn take_parameters(&mut self) -> ServiceParameters {
        std::mem::take(&mut self.head.headers).into()
    }

    /// Whether this is a stream of server-sent events.
    pub fn is_event_stream(&self) -> bool {
        self.status().is_success() && crate::media_type(self.headers()).eq_ignore_ascii_case(crate::EVENT_STREAM)
    }

    /// Whether [`HttpReply::into_events`] can read it: server-sent events, or lines of JSON if it is tolerant.
    pub fn is_stream(&self) -> bool {
        self.is_event_stream() || self.status().is_success() && self.tolerance.is_some() && self.is_json_lines()
    }

    fn is_json_lines(&self) -> bool {
        JSON_LINES.iter().any(|name| crate::media_type(self.headers()).eq_ignore_ascii_case(name))
    }

    /// The body, for a binding that frames it in its own way.
    pub fn into_body(self) -> impl http_body::Body<Data = Bytes, Error: std::error::Error + Send + Sync> + Send {
        self.body
    }

    /// Reads the whole body.
    pub async fn read(&mut self) -> Result<Bytes> {
        let limit = self.limits.reply_bytes;
        match Limited::new(std::mem::take(&mut self.body), limit).collect().await {
            Ok(collected) => Ok(collected.to_bytes()),
            Err(error) if error.is::<LengthLimitError>() => Err(Error::too_large("the reply", limit)),
            Err(error) => {
                let what = format!("the reply from {} broke off", self.url);
                Err(Error::caused_by(ErrorKind::Unreachable, what, root_cause(&*error)))
            }
        }
    }

    /// Reads the body as server-sent events. `read` gets the data of one and [`HttpReply::url`], and gives the event
    /// or the error that it reports.
    pub fn into_events(mut self, read: impl Fn(&[u8], &str) -> Result<StreamResponse> + Send + 'static) -> Reply {
        let is_json_lines = self.is_json_lines();
        let parameters = self.take_parameters();
        // Other servers use ids too, for clock times and the like.
        let has_positions = parameters.has_extension(resume::URI);
        let framing = match self.tolerance {
            Some(_) if is_json_lines => Framing::JsonLines,
            // An event that was cut off before its id must not count.
            Some(_) if !has_positions => Framing::OpenEnded,
            _ => Framing::Standard,
        };
        let events = EventStream::new(async_stream::try_stream! {
            let mut events = sse::Events::new(self.body, framing, self.url.clone(), self.limits);
            let mut unread = Unread::new(&self.url, self.tolerance.as_ref());
            while let Some((data, id)) = events.next().await? {
                let mut response = read(data.as_bytes(), &self.url);
                if let Some(tolerance) = &self.tolerance {
                    response = tolerance.event(response, data.as_bytes());
                }
                let response = response?;
                if unread.check(&response, data.as_bytes()) {
                    let position = if has_positions { id.and_then(|id| id.parse().ok()) } else { None };
                    yield Event::new(response, position);
                }
            }
        });
        Reply::new(events, parameters)
    }

    /// The reply to a call, where `read` is what the binding made of this whole body. If that missed something, a
    /// tolerant reply reads the body again.
    ///
    /// # Errors
    ///
    /// The error in `read` if no other reading is better, or [`HttpReply::unexpected`] if the body holds no response.
    pub fn into_reply(mut self, operation: Operation, body: &[u8], read: Result<Response>) -> Result<Reply> {
        let response = match &self.tolerance {
            Some(tolerance) if self.status().is_success() => {
                tolerance.response(operation, read, body, &self.url)?.ok_or_else(|| self.unexpected(body))?
            }
            _ => read?,
        };
        Ok(Reply::new(response, self.take_parameters()))
    }

    /// The error for a reply that is not what the binding expects, such as a proxy's page.
    pub fn unexpected(&self, body: &[u8]) -> Error {
        let status = self.status();
        let media_type = crate::media_type(self.headers());
        let what = match self.headers().get(header::LOCATION) {
            Some(location) if status.is_redirection() => format!("a redirect to {location:?}"),
            _ if status.is_success() && !media_type.is_empty() => format!("{} as {media_type}", excerpt(body)),
            _ => excerpt(body),
        };
        let message = format!("{} answered {status} with {what}", self.url);
        self.with_retry_after(Error::new(crate::kind_for_status(status), message))
    }

    /// Gives an error the delay in this reply's `Retry-After`, unless it has one.
    pub fn with_retry_after(&self, error: Error) -> Error {
        match error.retry_after().or_else(|| crate::retry_after(self.headers())) {
            Some(delay) => error.with_retry_after(delay),
            None => error,
        }
    }

    /// The error for a result from this [`HttpReply::url`] that could not be read, which is the fault of the agent.
    pub fn unreadable(url: &str, error: &Error) -> Error {
        Error::caused_by(ErrorKind::InvalidAgentResponse, format!("cannot read the reply from {url}"), error)
    }
}
