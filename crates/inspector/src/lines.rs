//! The back end's answers: one JSON object to a line, with the wire traffic among them as it happens.

use std::convert::Infallible;
use std::time::Duration;

use bytes::Bytes;
use futures_util::StreamExt;
use futures_util::stream::BoxStream;
use http::HeaderValue;
use http_body::Frame;
use http_body_util::StreamBody;
use serde::Serialize;
use tokio::sync::mpsc;
use triwire_client::{ClientFactory, Wire};
use triwire_core::{Error, Response, Result, StreamResponse};
use triwire_http::server::{self, Body};

use crate::card::Description;

/// Proxies close a response that is silent for a minute.
const KEEP_ALIVE_AFTER: Duration = Duration::from_secs(15);

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Line {
    Wire(Wire),
    Card(Description),
    Result(Response),
    Event(StreamResponse),
    Error { name: &'static str, message: String },
}

impl From<&Error> for Line {
    fn from(error: &Error) -> Self {
        Self::Error { name: error.kind().name(), message: error.to_string() }
    }
}

/// An error is the last item.
pub(crate) type Lines = BoxStream<'static, Result<Line>>;

/// Where the wire traffic of one answer goes. It holds only what has been read, and reading waits for the page.
pub(crate) struct Tap(mpsc::UnboundedSender<Wire>);

impl Tap {
    pub(crate) fn on(self, factory: ClientFactory) -> ClientFactory {
        factory.wiretap(move |step| drop(self.0.send(step)))
    }
}

/// The work runs only while the page reads, so a page that leaves ends its call.
pub(crate) fn respond(work: impl FnOnce(Tap) -> Lines) -> http::Response<Body> {
    let (tap, mut steps) = mpsc::unbounded_channel();
    let mut lines = work(Tap(tap));
    let body = async_stream::stream! {
        loop {
            tokio::select! {
                biased;
                Some(step) = steps.recv() => yield written(&Line::Wire(step)),
                line = lines.next() => {
                    while let Ok(step) = steps.try_recv() {
                        yield written(&Line::Wire(step));
                    }
                    let Some(line) = line else { break };
                    yield written(&line.unwrap_or_else(|error| Line::from(&error)));
                }
                () = tokio::time::sleep(KEEP_ALIVE_AFTER) => yield Bytes::from_static(b"\n"),
            }
        }
    };
    let body = StreamBody::new(body.map(|bytes| Ok::<_, Infallible>(Frame::data(bytes))));
    let mut response = server::respond(Default::default(), "application/jsonl", Body::new(body));
    response.headers_mut().insert("x-accel-buffering", HeaderValue::from_static("no"));
    response
}

fn written(line: &Line) -> Bytes {
    let mut bytes = Vec::new();
    triwire_http::write_json(&mut bytes, line);
    bytes.push(b'\n');
    bytes.into()
}
