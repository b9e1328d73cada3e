//! Writing a stream's events. tonic's writer would keep a buffer as large as the largest event while the stream is open.

use std::convert::Infallible;
use std::pin::Pin;
use std::task::{Context, Poll};

use bytes::Bytes;
use futures_util::StreamExt;
use http::{HeaderMap, HeaderValue};
use http_body::Frame;
use tonic::Status;
use triwire_core::{Error, EventStream, Result, StreamResponse};

use crate::dialect::Dialect;
use crate::server::into_status;
use crate::wire;

/// Events that are ready share a write up to about this size. None ever waits for another.
const WRITE_BYTES: usize = 32 * 1024;
/// Room for most events, which is cheaper than measuring each.
const USUAL_EVENT_BYTES: usize = 256;

/// The events, and then the trailers that say how the stream ended.
pub(crate) struct EventBody {
    dialect: &'static Dialect,
    state: State,
}

enum State {
    Open(EventStream),
    /// Only the trailers are left.
    Ended(Result<()>),
    Closed,
}

impl EventBody {
    pub(crate) fn new(dialect: &'static Dialect, events: EventStream) -> Self {
        Self { dialect, state: State::Open(events) }
    }

    fn ready_events(&mut self, cx: &mut Context<'_>) -> Vec<u8> {
        let mut buffer = Vec::new();
        while buffer.len() < WRITE_BYTES
            && let State::Open(events) = &mut self.state
            && let Poll::Ready(item) = events.poll_next_unpin(cx)
        {
            let length = buffer.len();
            match item.map(|event| self.write(&mut buffer, &event?.response)) {
                Some(Ok(())) => {}
                end => {
                    buffer.truncate(length);
                    self.state = State::Ended(end.unwrap_or(Ok(())));
                }
            }
        }
        buffer
    }

    fn write(&self, buffer: &mut Vec<u8>, event: &StreamResponse) -> Result<()> {
        wire::append_frame(buffer, USUAL_EVENT_BYTES, |buffer| self.dialect.codec.write_event(buffer, event))
    }

    fn trailers(&self, error: Option<&Error>) -> HeaderMap {
        let Some(error) = error else { return success() };
        let mut trailers = HeaderMap::new();
        into_status(self.dialect, error).add_header(&mut trailers).expect("a status is escaped to fit in headers");
        trailers
    }
}

/// The trailers of a call that succeeded.
pub(crate) fn success() -> HeaderMap {
    HeaderMap::from_iter([(Status::GRPC_STATUS, HeaderValue::from_static("0"))])
}

impl http_body::Body for EventBody {
    type Data = Bytes;
    type Error = Infallible;

    fn poll_frame(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Result<Frame<Bytes>, Infallible>>> {
        let events = self.ready_events(cx);
        if !events.is_empty() {
            return Poll::Ready(Some(Ok(Frame::data(events.into()))));
        }
        let trailers = match &self.state {
            State::Open(_) => return Poll::Pending,
            State::Ended(end) => self.trailers(end.as_ref().err()),
            State::Closed => return Poll::Ready(None),
        };
        self.state = State::Closed;
        Poll::Ready(Some(Ok(Frame::trailers(trailers))))
    }

    fn is_end_stream(&self) -> bool {
        matches!(self.state, State::Closed)
    }
}
