//! Following one turn of another agent's task.

use std::fmt;

use triwire_client::{Change, Changes, Client, TaskStream};
use triwire_core::{Artifact, BoxFuture, ErrorKind, Message, Result, SendMessageRequest, SendMessageResponse, Task};

/// Something new in a [`RemoteTurn`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Update {
    /// The agent has answered with a task, whose ids are now known.
    Begun,
    /// The agent says how the work is going.
    Progress(Message),
    /// An artifact, or a piece of one.
    #[non_exhaustive]
    Artifact {
        /// The content.
        artifact: Artifact,
        /// Whether it adds to the artifact with its id, instead of replacing it.
        append: bool,
        /// Whether the artifact is now whole.
        last: bool,
    },
}

/// One turn of another agent's task, as a series of [`Update`]s. They are the same whether the agent streams, must be
/// polled, or repeats itself after a broken connection.
///
/// Nothing is sent before the first [`next`](Self::next). Dropping it leaves the task running.
#[must_use = "nothing is sent before the first `next`"]
pub struct RemoteTurn {
    agent: Client,
    /// The call that opens the stream, until it has finished.
    opening: Option<BoxFuture<'static, Result<TaskStream>>>,
    changes: Option<Changes>,
    /// The id and the artifacts that the caller gave.
    known: Task,
    /// Whether `next` was called, so that the message may have been sent.
    polled: bool,
}

impl RemoteTurn {
    /// The turn that this message begins.
    pub fn send(agent: &Client, request: impl Into<SendMessageRequest>) -> Self {
        let client = agent.clone();
        let request = request.into();
        let task_id = request.message.as_ref().map(|message| message.task_id.clone()).unwrap_or_default();
        Self::new(agent, &task_id, Box::pin(async move { client.stream(request).await }))
    }

    /// The turn that this task is in, or has last ended.
    pub fn attach(agent: &Client, task_id: &str) -> Self {
        let client = agent.clone();
        let id = task_id.to_owned();
        Self::new(agent, task_id, Box::pin(async move { client.reattach(id).await }))
    }

    /// Leaves out of the updates what these artifacts already hold.
    pub fn knowing(mut self, artifacts: impl IntoIterator<Item = Artifact>) -> Self {
        self.known.artifacts = artifacts.into_iter().collect();
        self.changes = self.changes.map(|changes| changes.knowing(self.known.artifacts.clone()));
        self
    }

    /// The next update, or `None` once the task has ended or paused. It may be dropped and called again.
    pub async fn next(&mut self) -> Result<Option<Update>> {
        self.polled = true;
        if let Some(opening) = &mut self.opening {
            let stream = opening.await;
            self.opening = None;
            self.changes = Some(stream?.changes().knowing(std::mem::take(&mut self.known.artifacts)));
        }
        let Some(changes) = &mut self.changes else { return Ok(None) };
        while let Some(change) = changes.next().await.transpose()? {
            let progress = match change {
                Change::Begun => return Ok(Some(Update::Begun)),
                Change::Artifact { artifact, append, last, .. } => {
                    return Ok(Some(Update::Artifact { artifact, append, last }));
                }
                Change::Status(status) if !status.state().is_settled() => status.message,
                // A message within a task is progress. The task's final status has all such messages joined.
                Change::Message { message, .. } if changes.task().is_some() => Some(message),
                _ => None,
            };
            if let Some(message) = progress.filter(|message| !message.parts.is_empty()) {
                return Ok(Some(Update::Progress(message)));
            }
        }
        Ok(None)
    }

    /// The task, as far as it is known.
    pub fn task(&self) -> Option<&Task> {
        self.changes.as_ref().and_then(Changes::task).or(Some(&self.known)).filter(|task| !task.id.is_empty())
    }

    /// The agent's answer, if it gave one without a task.
    pub fn reply(&self) -> Option<&Message> {
        self.changes.as_ref()?.reply()
    }

    /// What a blocking send would have given, once [`next`](Self::next) has given `None`.
    pub fn into_response(self) -> SendMessageResponse {
        self.changes.map_or_else(|| SendMessageResponse::new().with_task(self.known), Changes::into_response)
    }

    /// Cancels the task, first waiting for its id if need be. One that has ended meanwhile is no error.
    pub async fn cancel(mut self) -> Result<()> {
        while self.polled && self.task().is_none() && self.next().await?.is_some() {}
        let Some(task) = self.task() else { return Ok(()) };
        match self.agent.cancel_task(&task.id).await {
            Err(error) if error.kind() != ErrorKind::TaskNotCancelable => Err(error),
            _ => Ok(()),
        }
    }

    fn new(agent: &Client, id: &str, opening: BoxFuture<'static, Result<TaskStream>>) -> Self {
        let known = Task::default().with_id(id);
        Self { agent: agent.clone(), opening: Some(opening), changes: None, known, polled: false }
    }
}

impl fmt::Debug for RemoteTurn {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("RemoteTurn").field("task_id", &self.task().map(|task| &task.id)).finish_non_exhaustive()
    }
}
