//! What a reply means: a card, a response, events or an error, as our own client would read it.

use std::time::Duration;

use bytes::Bytes;
use futures_util::stream::{self, BoxStream};
use futures_util::{StreamExt, TryStreamExt};
use http::{HeaderMap, StatusCode};
use http_body::Frame;
use http_body_util::{BodyExt, Limited, StreamBody};
use parking_lot::Mutex;
use serde::Serialize;
use tokio::sync::{mpsc, oneshot};
use triwire_client::{FoundCard, HttpClient, Url, read_card, without_secrets};
use triwire_conformance::{Observer, Verdict, check_card};
use triwire_core::{AgentCard, CallContext, Error, ErrorKind, Limits, Response, Result};
use triwire_http::client::{Tolerance, Warnings};

use super::call::{Call, Purpose};
use super::{Exchange, MAX_MESSAGE_BYTES};
use crate::Step;

type Piece = Result<Frame<Bytes>>;
type Reply = http::Response<StreamBody<BoxStream<'static, Piece>>>;

/// Hands a reply over piece by piece. Its reader may stop at any time.
pub(super) struct ReplySender {
    head: Option<(oneshot::Sender<Reply>, mpsc::Receiver<Piece>)>,
    frames: mpsc::Sender<Piece>,
}

pub(super) fn reply_channel() -> (ReplySender, oneshot::Receiver<Reply>) {
    let (head, reply) = oneshot::channel();
    let (frames, body) = mpsc::channel(1);
    (ReplySender { head: Some((head, body)), frames }, reply)
}

impl ReplySender {
    pub(super) fn head(&mut self, status: StatusCode, headers: HeaderMap) {
        let Some((sender, mut frames)) = self.head.take() else { return };
        let mut reply = Reply::new(StreamBody::new(stream::poll_fn(move |cx| frames.poll_recv(cx)).boxed()));
        *reply.status_mut() = status;
        *reply.headers_mut() = headers;
        let _nobody_reads = sender.send(reply);
    }

    pub(super) async fn frame(&self, frame: Frame<Bytes>) {
        let _nobody_reads = self.frames.send(Ok(frame)).await;
    }

    /// Keeps the reader from taking what has come for the whole reply.
    pub(super) async fn break_off(self) {
        let _nobody_reads = self.frames.send(Err(Error::new(ErrorKind::Unreachable, "the copy ends here"))).await;
    }
}

impl Exchange {
    pub(super) async fn interpret(&self, purpose: Purpose, url: Url, reply: oneshot::Receiver<Reply>) {
        let read = match purpose {
            Purpose::Card => self.read_card(url, reply).await,
            Purpose::Call(call) => self.read_call(*call, &url, reply).await,
            Purpose::Unreadable(binding, reason) => {
                return self.tell(Step::Finding(Observer::unreadable_call(binding, &reason)));
            }
            Purpose::Extension(_) | Purpose::Other => return,
        };
        match read {
            Ok(()) => {}
            // Why a reply did not come whole is told with the exchange's end.
            Err(error) if error.kind() == ErrorKind::Unreachable => {}
            Err(error)
                if ["the reply", "an event"]
                    .iter()
                    .any(|what| Error::too_large(what, MAX_MESSAGE_BYTES).message() == error.message()) =>
            {
                self.error(&Error::caused_by(ErrorKind::Setup, "the tap only passed the rest on", &error));
            }
            Err(error) => self.error(&error),
        }
    }

    async fn read_card(&self, url: Url, reply: oneshot::Receiver<Reply>) -> Result<()> {
        let Some(reply) = reply.await.ok().filter(|reply| reply.status() == StatusCode::OK) else { return Ok(()) };
        let Ok(json) = Limited::new(reply.into_body(), MAX_MESSAGE_BYTES).collect().await else { return Ok(()) };
        let json = json.to_bytes();
        let mut found = FoundCard::from(read_card(&json)?);
        found.url = Some(url);
        found.json = Some(json);
        let mut findings = check_card(&found);
        // Those checks are of 1.0, and an older card would fail most of them.
        let is_old = found.card.supported_interfaces.iter().all(|each| triwire_v03::is_version(&each.protocol_version));
        findings.retain(|finding| finding.verdict == Verdict::Failed && !is_old);
        for finding in &mut findings {
            // It would be the whole card, with any secret in its addresses.
            finding.received.clear();
        }
        self.tell_with(card_step(found.card)?, findings);
        Ok(())
    }

    async fn read_call(&self, call: Call, url: &Url, reply: oneshot::Receiver<Reply>) -> Result<()> {
        let operation = call.request.operation();
        self.tell(Step::Call {
            binding: call.binding.name(),
            version: call.version.name(),
            operation: operation.name(),
            request: Box::new(redacted(call.request.clone(), |json| operation.request_from_json(json))?),
        });
        let Some(reply) = reply.await.ok().filter(|reply| !reply.status().is_redirection()) else { return Ok(()) };
        let client = call.client(&url.origin().ascii_serialization(), answering_with(reply))?;
        let mut context = CallContext::default();
        context.locals.insert(Tolerance::new(triwire_v03::read_in_any_spelling, Warnings::default()));
        match client.call(context, call.request).await?.response {
            Response::Stream(mut events) => {
                while let Some(event) = events.try_next().await? {
                    let findings = self.check(|observer| observer.event(&event.response));
                    self.tell_with(Step::Event { event: Box::new(event.response) }, findings);
                }
                self.tell_findings(self.check(Observer::end_of_stream));
            }
            response => {
                let findings = self.check(|observer| observer.response(&response));
                let result = Box::new(redacted(response, |json| operation.response_from_json(json))?);
                self.tell_with(Step::Result { result }, findings);
            }
        }
        Ok(())
    }
}

pub(crate) fn card_step(card: AgentCard) -> Result<Step> {
    Ok(Step::Card { card: Box::new(redacted(card, triwire_core::from_json)?) })
}

/// An HTTP client that sends nothing, and gives this reply to its one request.
fn answering_with(reply: Reply) -> HttpClient {
    let reply = Mutex::new(Some(reply));
    let answer =
        move |_| std::future::ready(reply.lock().take().ok_or_else(|| Error::setup("the reply has been read")));
    let mut limits = Limits::default();
    // How long to wait is the caller's choice.
    limits.stream_idle_timeout = Duration::MAX;
    limits.reply_bytes = MAX_MESSAGE_BYTES;
    limits.event_bytes = MAX_MESSAGE_BYTES;
    HttpClient::in_process(answer).with_limits(limits)
}

/// The same value without the secrets of webhooks.
fn redacted<T: Serialize>(value: T, read: impl FnOnce(&[u8]) -> Result<T>) -> Result<T> {
    let json = serde_json::to_string(&value).unwrap_or_default();
    let shown = without_secrets(&json);
    if shown == json { Ok(value) } else { read(shown.as_bytes()) }
}
