//! Watching what a client sends and gets. Secrets are taken out of each step, so that no watcher can show one.

use std::fmt;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use bytes::Bytes;
use http::{HeaderMap, Method, StatusCode};
use http_body::Frame;
use serde::Serialize;
use triwire_core::Binding;

use super::Url;
use super::secrets::{redacted_headers, with_redacted_query, without_secrets};

/// One step of an exchange, without its secrets. Only the bodies of a binding and of a card are shown, and not those of a login.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "kind", rename_all = "camelCase")]
#[non_exhaustive]
pub enum Wire {
    /// A request is about to leave.
    #[non_exhaustive]
    Request {
        /// Such as `POST`.
        method: String,
        /// Where it goes.
        url: String,
        /// Its headers.
        headers: Vec<(String, String)>,
        /// Its JSON, or the size of its protobuf.
        body: String,
    },
    /// A reply begins.
    #[non_exhaustive]
    Reply {
        /// The HTTP status.
        status: u16,
        /// Its headers.
        headers: Vec<(String, String)>,
    },
    /// A reply's whole body, one line of an event stream, or the size of some protobuf.
    #[non_exhaustive]
    Body {
        /// The text.
        text: String,
    },
    /// gRPC's trailers.
    #[non_exhaustive]
    Trailers {
        /// The trailers.
        headers: Vec<(String, String)>,
    },
}

impl Wire {
    /// A request's step. Its body is shown only if it is a call of this binding.
    pub fn request(method: &Method, url: &Url, headers: &HeaderMap, body: Option<(&[u8], Binding)>) -> Self {
        let body = match body {
            Some((bytes, Binding::Grpc)) => protobuf(bytes),
            Some((bytes, _)) => without_secrets(&String::from_utf8_lossy(bytes)),
            None => String::new(),
        };
        let url = with_redacted_query(url);
        Self::Request { method: method.to_string(), url, headers: redacted_headers(headers), body }
    }

    /// The step with which a reply begins.
    pub fn reply(status: StatusCode, headers: &HeaderMap) -> Self {
        Self::Reply { status: status.as_u16(), headers: redacted_headers(headers) }
    }

    /// The step of a reply's trailers.
    pub fn trailers(trailers: &HeaderMap) -> Self {
        Self::Trailers { headers: redacted_headers(trailers) }
    }
}

/// As `curl --verbose` would show it.
impl fmt::Display for Wire {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let listed = |mark: char, headers: &[(String, String)]| -> String {
            headers.iter().map(|(name, value)| format!("\n{mark} {name}: {value}")).collect()
        };
        match self {
            Self::Request { method, url, headers, body } => {
                write!(f, "> {method} {url}{}", listed('>', headers))?;
                if body.is_empty() { Ok(()) } else { write!(f, "\n> {body}") }
            }
            Self::Reply { status, headers } => write!(f, "< {status}{}", listed('<', headers)),
            Self::Body { text } => write!(f, "< {}", text.replace('\n', "\n< ")),
            Self::Trailers { headers } => f.write_str(listed('<', headers).trim_start()),
        }
    }
}

/// Turns the chunks of a reply's body into [`Wire::Body`] steps.
///
/// Text is held back until it is whole, since a secret may straddle two chunks.
#[derive(Debug)]
pub struct BodySteps {
    kind: Kind,
    pending: Vec<u8>,
    /// The size of the text so far, of which `pending` is empty once that is past the limit.
    size: usize,
    limit: usize,
}

#[derive(Debug)]
enum Kind {
    Whole,
    Lines,
    Protobuf,
}

impl BodySteps {
    /// One for the reply with these headers. Of a body or a line past `limit` bytes, it gives only the size.
    pub fn new(headers: &HeaderMap, limit: usize) -> Self {
        let kind = match &*crate::media_type(headers).to_ascii_lowercase() {
            crate::EVENT_STREAM => Kind::Lines,
            other if super::reply::JSON_LINES.contains(&other) => Kind::Lines,
            other if other.starts_with("application/grpc") => Kind::Protobuf,
            _ => Kind::Whole,
        };
        Self { kind, pending: Vec::new(), size: 0, limit }
    }

    /// Takes the next chunk, and shows each step that it completes.
    pub fn push(&mut self, chunk: &[u8], mut show: impl FnMut(Wire)) {
        match self.kind {
            _ if chunk.is_empty() => {}
            Kind::Protobuf => show(Wire::Body { text: protobuf(chunk) }),
            Kind::Whole => self.hold(chunk),
            Kind::Lines => {
                for piece in chunk.split_inclusive(|byte| *byte == b'\n') {
                    self.hold(piece);
                    if piece.ends_with(b"\n")
                        && let Some(step) = self.finish()
                    {
                        show(step);
                    }
                }
            }
        }
    }

    /// The step for what is still held back, when the body has ended.
    pub fn finish(&mut self) -> Option<Wire> {
        let bytes = std::mem::take(&mut self.pending);
        let size = std::mem::take(&mut self.size);
        let text = match String::from_utf8_lossy(&bytes).trim() {
            _ if size > self.limit => format!("({size} bytes, too many to show)"),
            "" => return None,
            text => without_secrets(text),
        };
        Some(Wire::Body { text })
    }

    fn hold(&mut self, text: &[u8]) {
        self.size = self.size.saturating_add(text.len());
        if self.size > self.limit {
            self.pending = Vec::new();
        } else {
            self.pending.extend_from_slice(text);
        }
    }
}

#[derive(Clone)]
pub(super) struct Wiretap(pub(super) Arc<dyn Fn(Wire) + Send + Sync>);

impl Wiretap {
    pub(super) fn request(&self, request: &reqwest::Request, binding: Option<Binding>) {
        let body = request.body().and_then(reqwest::Body::as_bytes).zip(binding);
        self.0(Wire::request(request.method(), request.url(), request.headers(), body));
    }

    pub(super) fn reply(&self, response: reqwest::Response, shows_body: bool) -> reqwest::Response {
        self.0(Wire::reply(response.status(), response.headers()));
        if !shows_body {
            return response;
        }
        // The limits of the reply's reader bound it.
        let steps = BodySteps::new(response.headers(), usize::MAX);
        let tapped = |body| reqwest::Body::wrap(Tapped { body, steps, tap: self.clone() });
        http::Response::from(response).map(tapped).into()
    }
}

impl fmt::Debug for Wiretap {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("Wiretap")
    }
}

struct Tapped {
    body: reqwest::Body,
    steps: BodySteps,
    tap: Wiretap,
}

impl http_body::Body for Tapped {
    type Data = Bytes;
    type Error = reqwest::Error;

    fn poll_frame(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<reqwest::Result<Frame<Bytes>>>> {
        let Self { body, steps, tap: Wiretap(show) } = &mut *self;
        let next = ready!(Pin::new(body).poll_frame(cx));
        if let Some(Ok(frame)) = &next {
            if let Some(chunk) = frame.data_ref() {
                steps.push(chunk, &**show);
            }
            if let Some(trailers) = frame.trailers_ref() {
                show(Wire::trailers(trailers));
            }
        } else if let Some(step) = steps.finish() {
            show(step);
        }
        Poll::Ready(next)
    }
}

/// A reader that gives up, as at a timeout, has still got what came.
impl Drop for Tapped {
    fn drop(&mut self) {
        if let Some(step) = self.steps.finish() {
            self.tap.0(step);
        }
    }
}

fn protobuf(bytes: &[u8]) -> String {
    format!("({} bytes of protobuf)", bytes.len())
}
