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
use serde_json::Value;
use serde_json::value::RawValue;
use tokio::sync::mpsc;
use triwire_client::{ClientFactory, Wire};
use triwire_conformance::Finding;
use triwire_core::{Error, Response, Result, StreamResponse};
use triwire_http::server::{self, Body};

use crate::form::Blank;
use crate::markdown;

/// Proxies close a response that is silent for a minute.
const KEEP_ALIVE_AFTER: Duration = Duration::from_secs(15);

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Line {
    Wire(Wire),
    Card(Box<RawValue>),
    Agents(Vec<crate::catalog::Listed>),
    Result(Response),
    Event(StreamResponse),
    /// What is new in a turn that the back end follows, in the shape of an event.
    Change(Value),
    /// A message that came over gRPC, whose bytes the page cannot read.
    Decoded(Value),
    /// The events of each text.
    Markdown(Vec<Vec<markdown::Event>>),
    Form(Box<Blank>),
    /// The next records of a tap, after so many that were not kept.
    Tapped {
        records: Vec<Box<RawValue>>,
        missed: usize,
    },
    Warning(String),
    /// A rule of the specification that the agent has broken.
    Finding(Finding),
    /// Why the agent cannot be reached. The client may try again.
    Broken(String),
    /// The agent answers again.
    Resumed(bool),
    Error {
        name: &'static str,
        message: String,
        /// Whether the call surely never reached the agent.
        unsent: bool,
    },
}

impl From<&Error> for Line {
    fn from(error: &Error) -> Self {
        Self::Error { name: error.kind().name(), message: error.to_string(), unsent: error.is_unsent() }
    }
}

/// The lines of one answer. An error is the last item.
pub(crate) type Lines = BoxStream<'static, Result<Line>>;

/// Where the wire traffic of one answer goes. It holds only what has been read, and reading waits for the page.
#[derive(Clone)]
pub(crate) struct Wiretap(mpsc::UnboundedSender<Line>);

impl Wiretap {
    pub(crate) fn on_factory(self, factory: ClientFactory) -> ClientFactory {
        factory.wiretap(move |step| self.send(Line::Wire(step)))
    }

    pub(crate) fn send(&self, line: Line) {
        // This fails only once the page has left.
        let _ = self.0.send(line);
    }
}

/// The work runs only while the page reads, so a page that leaves ends its call.
pub(crate) fn respond(work: impl FnOnce(Wiretap) -> Lines) -> http::Response<Body> {
    let (tap, mut steps) = mpsc::unbounded_channel();
    let mut lines = work(Wiretap(tap));
    let body = async_stream::stream! {
        loop {
            tokio::select! {
                biased;
                Some(step) = steps.recv() => yield to_bytes(&step),
                line = lines.next() => {
                    while let Ok(step) = steps.try_recv() {
                        yield to_bytes(&step);
                    }
                    let Some(line) = line else { break };
                    yield to_bytes(&line.unwrap_or_else(|error| Line::from(&error)));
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

fn to_bytes(line: &Line) -> Bytes {
    let mut bytes = Vec::new();
    triwire_http::write_json(&mut bytes, line);
    bytes.push(b'\n');
    bytes.into()
}
