//! Telling the page what a client would put up with in silence: broken rules, and broken connections.

use std::sync::Arc;

use futures_util::{StreamExt, stream};
use parking_lot::Mutex;
use serde_json::json;
use triwire_client::{Client, ClientFactory, FoundCard};
use triwire_conformance::{Finding, Observer};
use triwire_core::{
    AgentInterface, Binding, Call, CallContext, Error, ErrorKind, EventStream, Interceptor, Reply, Request, Response,
    Result,
};

use crate::lines::{Line, Wiretap};

/// Watches the calls of one client, which makes them one after another.
#[derive(Clone)]
pub(crate) struct Monitor {
    tap: Wiretap,
    /// `None` for a custom binding, whose rules we do not know.
    binding: Option<Binding>,
    version: String,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    /// That of the latest call.
    observer: Option<Observer>,
    is_broken: bool,
}

impl Monitor {
    pub(crate) fn new(tap: Wiretap, interface: &AgentInterface) -> Self {
        let binding = interface.protocol_binding.parse().ok();
        Self { tap, binding, version: interface.protocol_version.clone(), state: Arc::default() }
    }

    /// A client whose traffic and warnings go to the page too.
    pub(crate) fn client(self, factory: ClientFactory, found: FoundCard) -> Result<Client> {
        let tap = self.tap.clone();
        let monitor = self.clone();
        let factory =
            tap.clone().on_factory(factory).wiretap(move |step| monitor.check(|observer| observer.wire(&step)));
        let client = factory.client(found)?.with_interceptor(self);
        Ok(client.with_warnings(move |warning| tap.send(Line::Warning(warning.into()))))
    }

    fn check(&self, look: impl FnOnce(&mut Observer) -> Vec<Finding>) {
        let findings = self.state.lock().observer.as_mut().map(look).unwrap_or_default();
        for finding in findings {
            self.tap.send(Line::Finding(finding));
        }
    }

    fn on_message(&self, message: &impl serde::Serialize) {
        if self.binding == Some(Binding::Grpc) {
            self.tap.send(Line::Decoded(json!(message)));
        }
    }

    fn on_error(&self, error: &Error) {
        self.check(|observer| observer.error(error));
        let is_break = matches!(error.kind(), ErrorKind::Unreachable | ErrorKind::Unavailable);
        if is_break && !std::mem::replace(&mut self.state.lock().is_broken, true) {
            self.tap.send(Line::Broken(error.to_string()));
        }
    }

    fn on_reply(&self) {
        if std::mem::take(&mut self.state.lock().is_broken) {
            self.tap.send(Line::Resumed(true));
        }
    }

    fn watch(self, mut events: EventStream) -> EventStream {
        EventStream::new(async_stream::try_stream! {
            while let Some(event) = events.next().await {
                let event = event.inspect_err(|error| self.on_error(error))?;
                self.on_message(&event.response);
                self.check(|observer| observer.event(&event.response));
                yield event;
            }
            self.check(Observer::end_of_stream);
        })
    }
}

impl Interceptor for Monitor {
    async fn before(&self, _: &mut CallContext, request: &mut Request) -> Result<Option<Response>> {
        self.state.lock().observer = self.binding.map(|binding| Observer::new(binding, &self.version, request));
        Ok(None)
    }

    async fn after(&self, _: &Call, result: &mut Result<Reply>) {
        let response = match result {
            Ok(reply) => &mut reply.response,
            Err(error) => return self.on_error(error),
        };
        self.on_reply();
        if let Response::Stream(events) = response {
            *events = self.clone().watch(std::mem::replace(events, EventStream::new(stream::empty())));
        } else {
            self.on_message(response);
            self.check(|observer| observer.response(response));
        }
    }
}
