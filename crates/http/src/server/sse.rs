//! Writing server-sent events.

use std::convert::Infallible;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use bytes::Bytes;
use futures_util::StreamExt;
use http::{HeaderValue, Response, header};
use http_body::Frame;
use tokio::time::{Instant, Sleep};
use triwire_core::{Error, EventStream, ServiceParameters, StreamResponse};

use super::{Body, respond};

const KEEP_ALIVE_AFTER: Duration = Duration::from_secs(15);
/// No blank line follows, because older Python clients take one for an event with no data and crash.
const KEEP_ALIVE: &[u8] = b": keep-alive\n";
/// Events that are ready share a write up to about this size. None ever waits for another.
const WRITE_BYTES: usize = 32 * 1024;

/// How a binding writes the `data` of an event. It must be one line.
pub trait Framing: Send + Unpin + 'static {
    /// Writes an event.
    fn event(&self, buffer: &mut Vec<u8>, event: &StreamResponse);
    /// Writes the error that ends the stream.
    fn error(&self, buffer: &mut Vec<u8>, error: &Error);
}

/// The response that streams these events.
pub fn event_stream(parameters: ServiceParameters, events: EventStream, framing: impl Framing) -> Response<Body> {
    let body = SseBody { events: Some(events), framing, quiet: Box::pin(tokio::time::sleep(KEEP_ALIVE_AFTER)) };
    let mut response = respond(parameters, crate::EVENT_STREAM, Body::new(body));
    response.headers_mut().insert(header::CACHE_CONTROL, HeaderValue::from_static("no-cache"));
    // nginx would otherwise hold events back until its buffer fills.
    response.headers_mut().insert("x-accel-buffering", HeaderValue::from_static("no"));
    response
}

struct SseBody<F> {
    events: Option<EventStream>,
    framing: F,
    quiet: Pin<Box<Sleep>>,
}

impl<F: Framing> SseBody<F> {
    fn ready_events(&mut self, cx: &mut Context<'_>) -> Vec<u8> {
        let mut buffer = Vec::new();
        while buffer.len() < WRITE_BYTES
            && let Some(events) = &mut self.events
            && let Poll::Ready(item) = events.poll_next_unpin(cx)
        {
            match item {
                Some(Ok(event)) => {
                    buffer.reserve(512);
                    if let Some(position) = event.position {
                        buffer.extend_from_slice(b"id: ");
                        crate::write_json(&mut buffer, &position);
                        buffer.push(b'\n');
                    }
                    buffer.extend_from_slice(b"data: ");
                    self.framing.event(&mut buffer, &event.response);
                    buffer.extend_from_slice(b"\n\n");
                }
                Some(Err(error)) => {
                    buffer.extend_from_slice(b"event: error\ndata: ");
                    self.framing.error(&mut buffer, &error);
                    buffer.extend_from_slice(b"\n\n");
                    self.events = None;
                }
                None => self.events = None,
            }
        }
        buffer
    }
}

impl<F: Framing> http_body::Body for SseBody<F> {
    type Data = Bytes;
    type Error = Infallible;

    fn poll_frame(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Result<Frame<Bytes>, Infallible>>> {
        let mut bytes = Bytes::from(self.ready_events(cx));
        if bytes.is_empty() {
            if self.events.is_none() {
                return Poll::Ready(None);
            }
            ready!(self.quiet.as_mut().poll(cx));
            bytes = Bytes::from_static(KEEP_ALIVE);
        }
        self.quiet.as_mut().reset(Instant::now() + KEEP_ALIVE_AFTER);
        Poll::Ready(Some(Ok(Frame::data(bytes))))
    }
}
