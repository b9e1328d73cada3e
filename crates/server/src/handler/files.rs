//! The handler's part in files: references go into the log, and links come out.

use std::sync::Arc;

use futures_util::TryStreamExt;
use tokio_util::sync::CancellationToken;
use triwire_core::{
    BoxFuture, CallContext, Caller, Error, ErrorKind, EventStream, Message, Reply, Request, Response, Result, Service,
};

use super::{Dispatcher, Handler, Operations};
use crate::files::parts::Linker;
use crate::files::{FileBackend, LinkBase};
use crate::store::{Scope, TaskKey};

/// Each file of a message costs several calls of the file store, while its sender waits.
const MOST_FILES: usize = 100;

#[doc(hidden)]
impl Handler {
    /// The scope that this caller's tasks and files are in. The tenant is empty for none.
    ///
    /// # Errors
    /// If there is no such tenant.
    pub fn scope_of(&self, tenant: &str, caller: Option<&Caller>) -> Result<Scope> {
        if !self.operations.host().serves(tenant) {
            return Err(Error::invalid("tenant", "this agent has no such tenant"));
        }
        Ok(self.operations.access.scope(tenant, caller))
    }

    /// Counts an upload or a download as a call of its owner, and as an open stream until the result is dropped.
    ///
    /// # Errors
    /// If the owner or the server is at its limit of either.
    pub fn admit_transfer(&self, scope: &Scope) -> Result<impl Send + use<>> {
        self.operations.quotas.count_call(scope)?;
        self.operations.quotas.streams.take(scope)
    }
}

impl Operations {
    /// Makes a task hold the files of a caller's message. It comes before the message is stored.
    pub(super) async fn attach_files(&self, key: &TaskKey, message: &mut Message) -> Result<()> {
        let Some(files) = &self.storage.files else { return Ok(()) };
        let wanted: Vec<_> = message.parts.iter_mut().enumerate().filter(|(_, part)| files.wants(part)).collect();
        if wanted.len() > MOST_FILES {
            return Err(Error::invalid("message.parts", format_args!("has more than the limit of {MOST_FILES} files")));
        }
        for (index, part) in wanted {
            files.attach(key, &message.message_id, part).await.map_err(|error| match error.kind() {
                ErrorKind::InvalidParams => Error::invalid(format!("message.parts[{index}]"), error.message()),
                _ => error,
            })?;
        }
        Ok(())
    }
}

/// The operations as callers get them. If there are files, it also sweeps those until `stop`.
pub(super) fn serve(dispatcher: Dispatcher, stop: &CancellationToken) -> Arc<dyn Service> {
    let Some(files) = dispatcher.0.storage.files.clone() else { return Arc::new(dispatcher) };
    let swept = files.clone();
    tokio::spawn(stop.clone().run_until_cancelled_owned(async move { swept.sweep().await }));
    Arc::new(WithLinks { dispatcher, files })
}

/// The operations, with a link in the place of each reference in their replies.
struct WithLinks {
    dispatcher: Dispatcher,
    files: Arc<dyn FileBackend>,
}

impl Service for WithLinks {
    fn call(&self, context: CallContext, request: Request) -> BoxFuture<'_, Result<Reply>> {
        // A link is made for the reader's own scope, so no reference in a task can lead to another owner's file.
        let scope = self.dispatcher.0.access.scope(request.tenant(), context.caller.as_ref());
        let base = context.locals.get::<LinkBase>().cloned();
        Box::pin(async move {
            let mut reply = self.dispatcher.call(context, request).await?;
            Linker { files: &*self.files, scope: &scope, base: base.as_ref() }.response(&mut reply.response);
            if let Response::Stream(events) = reply.response {
                let files = self.files.clone();
                let linked = events.map_ok(move |mut event| {
                    Linker { files: &*files, scope: &scope, base: base.as_ref() }.event(&mut event.response);
                    event
                });
                reply.response = EventStream::new(linked).into();
            }
            Ok(reply)
        })
    }
}
