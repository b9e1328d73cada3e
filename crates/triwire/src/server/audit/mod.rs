//! The audit log: one line for each call, refusal and operator's act, with no content and no secret.
//!
//! A request carries a [`Note`], which each layer fills in with what it learns. The line is written when the last of them
//! lets go of it.

mod log;

use std::net::IpAddr;
use std::path::Path;
use std::sync::Arc;

use futures_util::TryStreamExt;
use http::Extensions;
use log::Log;
use parking_lot::Mutex;
use serde::Serialize;
use triwire_admin::{Route, Subject};
use triwire_core::{
    BoxFuture, CallContext, Caller, Error, ErrorKind, EventStream, Reply, Request, Response, Result, Service, Timestamp,
};
use triwire_http::server::Body;

/// A caller chooses some of a line's texts, and must not fill the disk with them.
const LONGEST_TEXT: usize = 256;

#[derive(Clone, Debug)]
pub(super) struct Audit(Arc<Log>);

#[derive(Clone)]
struct Note(Arc<Pending>);

struct Pending {
    log: Arc<Log>,
    line: Mutex<Line>,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct Line {
    time: Timestamp,
    caller: Option<String>,
    #[serde(skip_serializing_if = "String::is_empty")]
    realm: String,
    address: Option<IpAddr>,
    binding: &'static str,
    operation: Option<String>,
    #[serde(skip_serializing_if = "String::is_empty")]
    tenant: String,
    #[serde(flatten)]
    subject: Subject,
    outcome: &'static str,
}

impl Audit {
    pub(super) fn open(path: &Path) -> Result<Self> {
        let unusable =
            |cause| Error::caused_by(ErrorKind::Setup, format!("cannot open the audit log {}", path.display()), &cause);
        Log::open(path).map(Arc::new).map(Self).map_err(unusable)
    }

    pub(super) fn is_writable(&self) -> bool {
        self.0.is_writable()
    }

    /// Has `answer` answer a request, and records that. `operation` is for a request that will not name its own.
    pub(super) fn record<B>(
        &self,
        mut request: http::Request<B>,
        (binding, operation): (&'static str, Option<&str>),
        address: Option<IpAddr>,
        answer: impl FnOnce(http::Request<B>) -> BoxFuture<'static, http::Response<Body>>,
    ) -> BoxFuture<'static, http::Response<Body>> {
        let operation = operation.map(String::from);
        let line =
            Line { time: Timestamp::now(), address, binding, operation, outcome: "ABANDONED", ..Line::default() };
        let note = Note(Arc::new(Pending { log: self.0.clone(), line: Mutex::new(line) }));
        request.extensions_mut().insert(note.clone());
        // A program's own middleware may have named the caller already.
        note_caller(request.extensions(), request.extensions().get());
        let response = answer(request);
        Box::pin(async move {
            let response = response.await;
            note.set_outcome(response.extensions().get().copied());
            response
        })
    }
}

impl Note {
    fn set_outcome(&self, error: Option<ErrorKind>) {
        self.0.line.lock().outcome = error.map_or("OK", ErrorKind::reason);
    }

    fn set_task(&self, id: Option<&str>) {
        if let Some(id) = id {
            self.0.line.lock().subject.task_id = Some(id.into());
        }
    }
}

impl Drop for Pending {
    fn drop(&mut self) {
        let line = self.line.get_mut();
        let Subject { task_id, owner, owner_realm, context_id, .. } = &mut line.subject;
        let optional = [&mut line.caller, task_id, owner, owner_realm, context_id].into_iter().flatten();
        for text in optional.chain([&mut line.realm, &mut line.tenant]) {
            text.truncate(text.floor_char_boundary(LONGEST_TEXT));
        }
        self.log.append(&serde_json::to_string(line).expect("a line has only strings as keys"));
    }
}

pub(super) fn note_caller(request: &Extensions, caller: Option<&Caller>) {
    if let Some(Note(note)) = request.get() {
        let mut line = note.line.lock();
        line.caller = caller.map(|caller| caller.name().into());
        line.realm = caller.map_or("", Caller::realm).into();
    }
}

pub(super) fn note_act(request: &Extensions, route: Option<Route>, subject: &Subject) {
    if let Some(Note(note)) = request.get() {
        let mut line = note.line.lock();
        line.operation = route.map(|route| format!("admin.{}", route.name()));
        line.subject = subject.clone();
    }
}

/// For work that goes on after its caller has left.
pub(super) fn note_outcome(request: &Extensions, error: Option<ErrorKind>) {
    if let Some(note) = request.get::<Note>() {
        note.set_outcome(error);
    }
}

/// A service that notes the operation and the task of each call, if there is an audit log.
pub(super) struct Noted<S>(pub(super) bool, pub(super) S);

impl<S: Service> Service for Noted<S> {
    fn call(&self, mut context: CallContext, request: Request) -> BoxFuture<'_, Result<Reply>> {
        let Self(is_audited, agent) = self;
        // It is taken out, since a run keeps its call's locals.
        let Some(note) = is_audited.then(|| context.locals.remove::<Note>()).flatten() else {
            return agent.call(context, request);
        };
        note.set_task(request.task_id());
        {
            let mut line = note.0.line.lock();
            line.operation = Some(request.operation().name().into());
            line.tenant = request.tenant().into();
        }
        Box::pin(async move {
            let mut reply = agent.call(context, request).await?;
            match reply.response {
                Response::Sent(ref sent) => note.set_task(sent.task().map(|task| &*task.id)),
                Response::Stream(events) => {
                    // Only its first event names a new task.
                    let mut note = Some(note);
                    let events = events.inspect_ok(move |event| {
                        note.take().inspect(|note| note.set_task(event.response.task_id()));
                    });
                    reply.response = EventStream::new(events).into();
                }
                _ => {}
            }
            Ok(reply)
        })
    }
}
