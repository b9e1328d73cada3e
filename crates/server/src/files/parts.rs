//! Finding the parts in what callers are shown, and turning their references into links.

use triwire_core::part::Content;
use triwire_core::{Message, Part, Response, StreamResponse, Task, TaskStatus, send_message_response, stream_response};

use super::{FileBackend, LinkBase};
use crate::storage::Storage;
use crate::store::Scope;

/// Writes the links for one reader.
pub(crate) struct Linker<'a> {
    pub(crate) files: &'a dyn FileBackend,
    pub(crate) scope: &'a Scope,
    pub(crate) base: Option<&'a LinkBase>,
}

impl Storage {
    /// A value as a webhook of this scope gets it. No request says where the server is, so links have its own address.
    pub(crate) fn with_links<T>(&self, scope: &Scope, mut value: T, link: impl FnOnce(Linker, &mut T)) -> T {
        if let Some(files) = &self.files {
            link(Linker { files: &**files, scope, base: None }, &mut value);
        }
        value
    }
}

impl Linker<'_> {
    /// A stream's events are left for [`Linker::event`].
    pub(crate) fn response(&self, response: &mut Response) {
        match response {
            Response::Sent(sent) => match &mut sent.payload {
                Some(send_message_response::Payload::Task(task)) => self.task(task),
                Some(send_message_response::Payload::Message(message)) => self.message(message),
                _ => {}
            },
            Response::Task(task) => self.task(task),
            Response::Tasks(page) => page.tasks.iter_mut().for_each(|task| self.task(task)),
            _ => {}
        }
    }

    pub(crate) fn event(&self, event: &mut StreamResponse) {
        use stream_response::Payload;
        match &mut event.payload {
            Some(Payload::Task(task)) => self.task(task),
            Some(Payload::Message(message)) => self.message(message),
            Some(Payload::StatusUpdate(update)) => self.status(update.status.as_mut()),
            Some(Payload::ArtifactUpdate(update)) => {
                update.artifact.iter_mut().for_each(|it| self.parts(&mut it.parts))
            }
            _ => {}
        }
    }

    pub(crate) fn task(&self, task: &mut Task) {
        self.status(task.status.as_mut());
        task.history.iter_mut().for_each(|message| self.message(message));
        task.artifacts.iter_mut().for_each(|artifact| self.parts(&mut artifact.parts));
    }

    fn status(&self, status: Option<&mut TaskStatus>) {
        if let Some(message) = status.and_then(|status| status.message.as_mut()) {
            self.message(message);
        }
    }

    fn message(&self, message: &mut Message) {
        self.parts(&mut message.parts);
    }

    fn parts(&self, parts: &mut [Part]) {
        for part in parts {
            if let Some(Content::Url(url)) = &mut part.content
                && let Some(link) = self.files.link(self.scope, url, self.base)
            {
                *url = link;
            }
        }
    }
}
