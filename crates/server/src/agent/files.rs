//! Writing and reading files in a turn, in the same way wherever their bytes are.

use bytes::Bytes;
use triwire_core::log::Entry;
use triwire_core::part::Content;
use triwire_core::{BoxFuture, Error, ErrorKind, Message, Part};
use triwire_http::files::FileStream;

use super::RunContext;
use crate::{AgentError, Outcome, Turn};

impl Turn {
    /// Stores a file as it is read, and gives the part that stands for it. Callers see it once that part is in an
    /// artifact or a message. On a server that has no place for files, the part holds the bytes.
    ///
    /// Each call makes another file, so an agent that takes steps calls it in one.
    ///
    /// ```
    /// use triwire_core::Part;
    /// use triwire_server::{AgentError, Turn};
    ///
    /// async fn copy(turn: Turn) -> Result<Part, AgentError> {
    ///     let original = &turn.message().parts[0];
    ///     turn.write_file("copy", &original.media_type, turn.open_file(original).await?).await
    /// }
    /// ```
    ///
    /// # Errors
    /// A public one if the file is past a limit or its owner's quota. After any other, as when the place is down, a step tries again.
    pub async fn write_file(
        &self,
        name: &str,
        media_type: &str,
        content: impl Into<FileStream>,
    ) -> Result<Part, AgentError> {
        let content = content.into();
        let Some(files) = &self.0.host.storage.files else {
            let bytes = content.bytes(self.0.host.limits.task_bytes).await.map_err(for_agent)?;
            return Ok(Part::file(name, media_type, bytes));
        };
        let writing = self.0.cancel.run_until_cancelled(files.write(&self.0.key, name, media_type, content));
        writing.await.ok_or("the turn is over")?.map_err(for_agent)
    }

    /// The content of a part, whether it came inline or is a file of this server's.
    ///
    /// # Errors
    /// For a link to anywhere else, which only [`Turn::fetch_file`] follows.
    pub async fn open_file(&self, part: &Part) -> Result<FileStream, AgentError> {
        let foreign = || AgentError::public("This agent does not fetch links. Send the file itself.");
        self.open_own(part).await?.ok_or_else(foreign)
    }

    /// What [`Turn::open_file`] gives, all in memory. It may be as large as [a task](triwire_core::Limits::task_bytes).
    pub async fn read_file(&self, part: &Part) -> Result<Bytes, AgentError> {
        self.open_file(part).await?.bytes(self.0.host.limits.task_bytes).await.map_err(for_agent)
    }

    /// [`Turn::open_file`], which also follows a link to another server. That may lead only where a webhook may.
    pub async fn fetch_file(&self, part: &Part) -> Result<FileStream, AgentError> {
        match self.open_own(part).await? {
            Some(content) => Ok(content),
            None => self.0.host.fetcher.get(part.as_url().unwrap_or_default()).await.map_err(for_agent),
        }
    }

    /// A message as another program can use it, since that cannot open this server's files. They come inline for as
    /// long as they fit in one request, and the rest as signed links.
    pub async fn export_files(&self, mut message: Message) -> Result<Message, AgentError> {
        let Some(files) = &self.0.host.storage.files else { return Ok(message) };
        let scope = &self.0.key.scope;
        // JSON carries three bytes in four, and the rest of the request needs some room too.
        let mut room = self.0.host.limits.request_bytes / 3 * 2;
        for part in &mut message.parts {
            let Some(link) = part.as_url().and_then(|url| files.signed_link(scope, url)) else { continue };
            let content = self.open_file(part).await?;
            part.content = Some(if content.size().is_some_and(|size| size <= room as u64) {
                let bytes = content.bytes(room).await.map_err(for_agent)?;
                room -= bytes.len();
                Content::Raw(bytes)
            } else {
                Content::Url(link)
            });
        }
        Ok(message)
    }

    async fn open_own(&self, part: &Part) -> Result<Option<FileStream>, AgentError> {
        match (part.as_url(), &self.0.host.storage.files) {
            (Some(url), Some(files)) => files.open(&self.0.key.scope, url).await.map_err(for_agent),
            _ => Ok(FileStream::of_inline(part)),
        }
    }
}

impl RunContext {
    /// Makes the task hold the files of an entry, before that is queued.
    pub(super) async fn attach_files(&self, entry: &mut Entry) -> Result<(), AgentError> {
        match entry {
            Entry::Status(change) => match &mut change.status.message {
                Some(message) => self.attach(&mut message.parts, false).await,
                None => Ok(()),
            },
            Entry::Artifact(change) => {
                self.attach(&mut change.artifact.parts, change.append || !change.last_chunk).await
            }
            _ => Ok(()),
        }
    }

    /// The same turn, with the files of its outcome attached.
    pub(crate) fn attaching_outcome<'a>(
        &'a self,
        turn: BoxFuture<'a, Result<Outcome, AgentError>>,
    ) -> BoxFuture<'a, Result<Outcome, AgentError>> {
        if self.host.storage.files.is_none() {
            return turn;
        }
        Box::pin(async move {
            let mut outcome = turn.await?;
            if let Some(result) = &mut outcome.result {
                self.attach(&mut result.parts, false).await?;
            }
            if let Some(message) = &mut outcome.message {
                self.attach(&mut message.parts, false).await?;
            }
            Ok(outcome)
        })
    }

    /// The bytes of a chunk stay where they are, since readers join them with those of the next.
    async fn attach(&self, parts: &mut [Part], is_chunk: bool) -> Result<(), AgentError> {
        let Some(files) = &self.host.storage.files else { return Ok(()) };
        for part in parts {
            let is_inline = part.as_raw().is_some();
            if !files.wants(part) || is_inline && is_chunk {
                continue;
            }
            match files.attach(&self.key, &self.key.id, part).await {
                // The work is done, and the log may have room for its result.
                Err(cause) if is_inline => tracing::warn!(task_id = &*self.key.id, %cause, "a file stays in the log"),
                attached => attached.map_err(for_agent)?,
            }
        }
        Ok(())
    }
}

/// What is wrong with a file is for the caller to read. A step tries again after anything else.
fn for_agent(error: Error) -> AgentError {
    match error.kind() {
        ErrorKind::TooLarge | ErrorKind::InvalidParams => AgentError::public(error.message()),
        _ => error.into(),
    }
}
