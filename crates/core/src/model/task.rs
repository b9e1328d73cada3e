//! Questions to ask of a task, and of the replies that carry one.

use std::fmt;

use serde::Deserialize;

use super::content::first_data;
use crate::{
    Artifact, CancelTaskRequest, Error, ErrorKind, GetTaskRequest, Message, Result, SendMessageResponse,
    StreamResponse, SubscribeToTaskRequest, Task, TaskState, TaskStatus, send_message_response, stream_response,
};

impl TaskState {
    /// Whether the task has ended: completed, failed, canceled or rejected.
    pub fn is_terminal(self) -> bool {
        matches!(self, Self::Completed | Self::Failed | Self::Canceled | Self::Rejected)
    }

    /// Whether the task has ended without completing: failed, canceled or rejected.
    pub fn is_unsuccessful(self) -> bool {
        self.is_terminal() && self != Self::Completed
    }

    /// Whether the task is paused for its caller: input or auth required.
    pub fn is_paused(self) -> bool {
        matches!(self, Self::InputRequired | Self::AuthRequired)
    }

    /// Whether the agent's turn is over, because the task has ended or paused.
    pub fn is_settled(self) -> bool {
        self.is_terminal() || self.is_paused()
    }
}

/// The short name, such as `INPUT_REQUIRED`.
impl fmt::Display for TaskState {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(self.as_str_name().trim_start_matches("TASK_STATE_"))
    }
}

impl Task {
    /// Where the task stands.
    pub fn state(&self) -> TaskState {
        self.status.as_ref().map_or(TaskState::Unspecified, TaskStatus::state)
    }

    /// What the agent said with the present status: progress, a question or a reason.
    ///
    /// ```
    /// # let task = triwire_core::Task::default();
    /// let said: String = task.status_message().map(|message| message.text()).unwrap_or_default();
    /// ```
    pub fn status_message(&self) -> Option<&Message> {
        self.status.as_ref()?.message.as_ref()
    }

    /// What to show a person: the text of the artifacts, one to a line, or else the status message.
    /// A paused or unsuccessful task gives its status message first, since that is the question or the reason.
    pub fn text(&self) -> String {
        let said = self.status_message().map(Message::text).unwrap_or_default();
        if self.state().is_settled() && self.state() != TaskState::Completed && !said.is_empty() {
            return said;
        }
        let results: Vec<String> = self.artifacts.iter().map(Artifact::text).filter(|text| !text.is_empty()).collect();
        if results.is_empty() { said } else { results.join("\n") }
    }

    /// The first data part of its artifacts, or else of its status message, as a type of your own. Where there is none
    /// because the task has not completed, the error is that of [`Task::completed`].
    pub fn data<'a, T: Deserialize<'a>>(&'a self) -> Result<T> {
        let results = self.artifacts.iter().flat_map(|artifact| &artifact.parts);
        let mut parts = results.chain(self.status_message().into_iter().flat_map(|said| &said.parts));
        match parts.find(|part| part.as_data().is_some()) {
            None if self.state() != TaskState::Completed => Err(self.not_completed()),
            found => first_data(found),
        }
    }

    /// A message that continues this task.
    pub fn answer(&self, message: impl Into<Message>) -> Message {
        message.into().with_task_id(&self.id).with_context_id(&self.context_id)
    }

    /// Keeps at most this many of the newest messages.
    pub fn limit_history(&mut self, length: usize) {
        self.history.drain(..self.history.len().saturating_sub(length));
    }

    /// The task if it has completed, and otherwise [`ErrorKind::TaskNotCompleted`].
    pub fn completed(self) -> Result<Self> {
        if self.state() == TaskState::Completed { Ok(self) } else { Err(self.not_completed()) }
    }

    fn not_completed(&self) -> Error {
        let reason = self.status_message().map(|message| format!(": {}", message.text())).unwrap_or_default();
        Error::new(ErrorKind::TaskNotCompleted, format!("the task is {}{reason}", self.state()))
            .with_metadata("taskId", &self.id)
            .with_metadata("state", self.state().as_str_name())
    }
}

impl SendMessageResponse {
    /// The task, unless the agent answered without one.
    pub fn task(&self) -> Option<&Task> {
        if let Some(send_message_response::Payload::Task(task)) = &self.payload { Some(task) } else { None }
    }

    /// The task, unless the agent answered without one.
    pub fn into_task(self) -> Option<Task> {
        if let Some(send_message_response::Payload::Task(task)) = self.payload { Some(task) } else { None }
    }

    /// Where the task stands, unless the agent answered without one.
    pub fn state(&self) -> Option<TaskState> {
        self.task().map(Task::state)
    }

    /// The answer, if the agent gave one without a task.
    pub fn message(&self) -> Option<&Message> {
        if let Some(send_message_response::Payload::Message(message)) = &self.payload { Some(message) } else { None }
    }

    /// [`Task::text`] or [`Message::text`].
    pub fn text(&self) -> String {
        self.task().map(Task::text).or_else(|| self.message().map(Message::text)).unwrap_or_default()
    }

    /// [`Task::data`] or [`Message::data`].
    pub fn data<'a, T: Deserialize<'a>>(&'a self) -> Result<T> {
        self.task().map(Task::data).or_else(|| self.message().map(Message::data)).unwrap_or_else(|| first_data([]))
    }

    /// The next message of this conversation: it continues a paused task, and otherwise starts one in the same context.
    pub fn answer(&self, message: impl Into<Message>) -> Message {
        match (self.task(), self.message()) {
            (Some(task), _) if task.state().is_paused() => task.answer(message),
            (Some(Task { context_id, .. }), _) | (_, Some(Message { context_id, .. })) => {
                message.into().with_context_id(context_id)
            }
            (None, None) => message.into(),
        }
    }

    /// Itself if it holds a message or a completed task, and otherwise [`ErrorKind::TaskNotCompleted`].
    pub fn completed(self) -> Result<Self> {
        match self.payload {
            Some(send_message_response::Payload::Task(task)) => Ok(Self::new().with_task(task.completed()?)),
            payload => Ok(Self { payload }),
        }
    }
}

impl StreamResponse {
    /// The status that this event announces, as a whole task or as an update.
    pub fn status(&self) -> Option<&TaskStatus> {
        match self.payload.as_ref()? {
            stream_response::Payload::Task(task) => task.status.as_ref(),
            stream_response::Payload::StatusUpdate(update) => update.status.as_ref(),
            _ => None,
        }
    }

    /// The state that this event announces.
    pub fn state(&self) -> Option<TaskState> {
        self.status().map(TaskStatus::state)
    }

    /// The artifact or chunk, if this is an artifact update.
    pub fn artifact(&self) -> Option<&Artifact> {
        match self.payload.as_ref()? {
            stream_response::Payload::ArtifactUpdate(update) => update.artifact.as_ref(),
            _ => None,
        }
    }

    /// The task that this event is about. A plain message has none.
    pub fn task_id(&self) -> Option<&str> {
        match self.payload.as_ref()? {
            stream_response::Payload::Task(task) => Some(&task.id),
            stream_response::Payload::StatusUpdate(update) => Some(&update.task_id),
            stream_response::Payload::ArtifactUpdate(update) => Some(&update.task_id),
            stream_response::Payload::Message(_) => None,
        }
    }

    /// The result text that this event adds; empty for a status. Printing it for each event prints the answer.
    pub fn text(&self) -> String {
        match &self.payload {
            Some(stream_response::Payload::Task(task)) if task.state() == TaskState::Completed => task.text(),
            Some(stream_response::Payload::Task(task)) => task.artifacts.iter().map(Artifact::text).collect(),
            Some(stream_response::Payload::Message(message)) => message.text(),
            _ => self.artifact().map(Artifact::text).unwrap_or_default(),
        }
    }
}

impl From<SendMessageResponse> for StreamResponse {
    fn from(response: SendMessageResponse) -> Self {
        match response.payload {
            Some(send_message_response::Payload::Task(task)) => Self::new().with_task(task),
            Some(send_message_response::Payload::Message(message)) => Self::new().with_message(message),
            None => Self::new(),
        }
    }
}

/// A task's id alone makes each of these requests.
macro_rules! from_task_id {
    ($($request:ty),*) => {$(
        from_task_id!($request: &str, &String, String);
    )*};
    ($request:ty: $($id:ty),*) => {$(
        impl From<$id> for $request {
            fn from(id: $id) -> Self {
                Self::new(id)
            }
        }
    )*};
}
from_task_id!(GetTaskRequest, CancelTaskRequest, SubscribeToTaskRequest);
