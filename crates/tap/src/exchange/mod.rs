//! Turning a copy of one request and its reply into records. Nothing here can change what passes.

mod call;
mod copy;
mod meaning;

use std::sync::Arc;
use std::time::Instant;

use bytes::Bytes;
pub(crate) use call::{CallReader, Purpose, is_grpc_call};
pub(crate) use copy::Copier;
use copy::{Inflater, Piece};
use http::request;
use http_body::Frame;
pub(crate) use meaning::card_step;
use meaning::{ReplySender, reply_channel};
use parking_lot::Mutex;
use tokio::sync::mpsc;
use triwire_client::{Url, Wire};
use triwire_conformance::{Finding, Observer};
use triwire_core::{Error, ErrorKind, Timestamp};
use triwire_http::client::{BodySteps, KnownSecrets};

use crate::{Ending, Record, Step};

/// A larger request, reply or event is passed on unread.
pub(crate) const MAX_MESSAGE_BYTES: usize = 16 << 20;

type Watcher = dyn Fn(&Record) + Send + Sync;

#[derive(Clone, Default)]
pub(crate) struct Watchers(Vec<Arc<Watcher>>);

impl Watchers {
    pub(crate) fn add(&mut self, watcher: impl Fn(&Record) + Send + Sync + 'static) {
        self.0.push(Arc::new(watcher));
    }

    pub(crate) fn tell(&self, exchange: u64, step: Step) {
        let record = Record { exchange, time: Timestamp::now(), step };
        for watcher in &self.0 {
            watcher(&record);
        }
    }
}

struct Exchange {
    number: u64,
    watchers: Watchers,
    secrets: KnownSecrets,
    /// Only a call has one.
    observer: Option<Mutex<Observer>>,
}

/// Begins to observe a request, whose body is given if it is whole. The future ends once the copier has got the reply.
pub(crate) fn begin(
    number: u64,
    head: &request::Parts,
    url: &Url,
    body: Option<&Bytes>,
    purpose: Purpose,
    watchers: Watchers,
) -> (Copier, impl Future<Output = ()> + Send + use<>) {
    let began = Instant::now();
    let (binding, observer) = match &purpose {
        Purpose::Call(call) => {
            (Some(call.binding), Some(Mutex::new(Observer::new(call.binding, call.version.name(), &call.request))))
        }
        Purpose::Unreadable(binding, _) | Purpose::Extension(binding) => (Some(*binding), None),
        Purpose::Card | Purpose::Other => (None, None),
    };
    let secrets = KnownSecrets::of(url, &head.headers, body.filter(|_| binding.is_some()).map_or(&[], |body| body));
    let exchange = Exchange { number, watchers, secrets, observer };
    let request = Wire::request(&head.method, url, &head.headers, body.map(|body| &**body).zip(binding));
    let url = url.clone();
    let (copier, pieces) = Copier::new();
    let observation = async move {
        exchange.wire(request);
        let shows_body = binding.is_some();
        let (sender, reply) = reply_channel();
        let ((ending, error), ()) =
            tokio::join!(exchange.transcribe(pieces, shows_body, sender), exchange.interpret(purpose, url, reply));
        if let Some(error) = error {
            exchange.error(&error);
        }
        let milliseconds = began.elapsed().as_millis().try_into().unwrap_or(u64::MAX);
        exchange.tell(Step::End { ending, milliseconds });
    };
    (copier, observation)
}

impl Exchange {
    /// Records the reply as it is on the wire, and hands it on to be interpreted. Gives how it ended.
    async fn transcribe(
        &self,
        mut pieces: mpsc::Receiver<Piece>,
        shows_body: bool,
        mut reply: ReplySender,
    ) -> (Ending, Option<Error>) {
        let mut inflater = Inflater::Identity;
        let mut steps = None;
        let mut unread = None;
        let (ending, error) = loop {
            match pieces.recv().await {
                Some(Piece::Head(status, headers)) => {
                    self.wire(Wire::reply(status, &headers));
                    inflater = Inflater::of(&headers);
                    steps = shows_body.then(|| BodySteps::new(&headers, MAX_MESSAGE_BYTES));
                    reply.head(status, headers);
                }
                Some(Piece::Data(mut data)) => {
                    while !data.is_empty() && unread.is_none() {
                        let Some(plain) = inflater.inflate(&mut data) else {
                            unread = Some(Error::new(
                                ErrorKind::Setup,
                                "the tap cannot inflate the reply, and only passed it on",
                            ));
                            break;
                        };
                        if let Some(steps) = &mut steps {
                            steps.push(&plain, |step| self.wire(step));
                        }
                        reply.frame(Frame::data(plain)).await;
                    }
                }
                Some(Piece::Trailers(trailers)) => {
                    self.wire(Wire::trailers(&trailers));
                    reply.frame(Frame::trailers(trailers)).await;
                }
                Some(Piece::Complete) => break (Ending::Complete, unread.filter(|_| shows_body)),
                Some(Piece::Failed(ending, error)) => break (ending, Some(error)),
                None => break (Ending::CallerLeft, None),
            }
        };
        if let Some(step) = steps.as_mut().and_then(BodySteps::finish) {
            self.wire(step);
        }
        if ending != Ending::Complete || error.is_some() {
            reply.break_off().await;
        }
        (ending, error)
    }

    fn wire(&self, step: Wire) {
        let findings = self.check(|observer| observer.wire(&step));
        self.tell_with(Step::Wire(step), findings);
    }

    fn error(&self, error: &Error) {
        let findings = self.check(|observer| observer.error(error));
        self.tell_with(Step::Error { reason: error.kind().reason(), message: error.to_string() }, findings);
    }

    fn check(&self, check: impl FnOnce(&mut Observer) -> Vec<Finding>) -> Vec<Finding> {
        self.observer.as_ref().map(|observer| check(&mut observer.lock())).unwrap_or_default()
    }

    fn tell_with(&self, step: Step, findings: Vec<Finding>) {
        self.tell(step);
        self.tell_findings(findings);
    }

    fn tell_findings(&self, findings: Vec<Finding>) {
        for finding in findings {
            self.tell(Step::Finding(finding));
        }
    }

    fn tell(&self, mut step: Step) {
        // An error may quote the credential that it refuses.
        match &mut step {
            Step::Wire(Wire::Body { text, .. })
            | Step::Error { message: text, .. }
            | Step::Finding(Finding { detail: text, .. }) => self.secrets.hide_in(text),
            Step::Wire(Wire::Reply { headers, .. } | Wire::Trailers { headers, .. }) => {
                headers.iter_mut().for_each(|(_, value)| self.secrets.hide_in(value));
            }
            _ => {}
        }
        self.watchers.tell(self.number, step);
    }
}
