//! How a turn ends.

use std::fmt;
use std::time::Duration;

use triwire_core::{Artifact, Error, ErrorKind, Message, Part, TaskState};

use crate::store::TaskKey;

/// How a turn settles its task. `()` is completed; text, JSON, a part or an artifact is completed with that result.
#[derive(Clone, Debug, PartialEq)]
#[must_use = "an outcome takes effect only when the agent returns it"]
pub struct Outcome {
    pub(crate) state: TaskState,
    // Boxed, since an outcome is moved many times on its way out of the agent.
    pub(crate) message: Option<Box<Message>>,
    pub(crate) result: Option<Box<Artifact>>,
    pub(crate) wait: Option<(String, Duration)>,
}

impl Outcome {
    /// The task is done.
    pub fn completed() -> Self {
        Self { state: TaskState::Completed, message: None, result: None, wait: None }
    }

    /// The task pauses with a question. The caller's answer begins the next turn.
    pub fn input_required(question: impl Into<Message>) -> Self {
        Self::with_state(TaskState::InputRequired, question)
    }

    /// The task pauses until access is granted. Say what is needed, and how to grant it.
    pub fn auth_required(explanation: impl Into<Message>) -> Self {
        Self::with_state(TaskState::AuthRequired, explanation)
    }

    /// The agent will not do this.
    pub fn rejected(reason: impl Into<Message>) -> Self {
        Self::with_state(TaskState::Rejected, reason)
    }

    /// The task has failed, for a reason that the caller may read.
    pub fn failed(reason: impl Into<Message>) -> Self {
        Self::with_state(TaskState::Failed, reason)
    }

    /// The task stays working, with no run, until [`Handler::signal`](crate::Handler::signal) names this key or this
    /// time has passed. The agent then runs again, once, and [`Turn::wake`](crate::Turn::wake) says which it was.
    ///
    /// Keys are shared by all of a store's tasks, so put the task's id in one that is meant for this task alone.
    ///
    /// With the feature `steps`, `Turn::wait_for` waits in the middle of a function, and is built on this.
    pub fn waiting(key: impl Into<String>, timeout: Duration) -> Self {
        Self { state: TaskState::Working, ..Self::completed() }.or_signal(key, timeout)
    }

    /// Lets a paused task go on without an answer too, as [`Outcome::waiting`] does. Whichever comes first counts.
    pub fn or_signal(mut self, key: impl Into<String>, timeout: Duration) -> Self {
        self.wait = (!self.state.is_terminal()).then(|| (key.into(), timeout));
        self
    }

    /// Says something with the final status.
    pub fn with_message(mut self, message: impl Into<Message>) -> Self {
        self.message = Some(Box::new(message.into()));
        self
    }

    fn with_state(state: TaskState, message: impl Into<Message>) -> Self {
        Self { state, ..Self::completed() }.with_message(message)
    }
}

impl From<()> for Outcome {
    fn from((): ()) -> Self {
        Self::completed()
    }
}

macro_rules! completed_with {
    ($($result:ty),*) => {$(
        impl From<$result> for Outcome {
            fn from(result: $result) -> Self {
                Self { result: Some(Box::new(result.into())), ..Self::completed() }
            }
        }
    )*};
}
completed_with!(&str, String, serde_json::Value, Part, Vec<Part>, Artifact);

/// What an agent's function may give in its `Ok`: anything that converts into an [`Outcome`].
#[diagnostic::on_unimplemented(
    message = "an agent cannot end its turn with `{Self}`",
    note = "give `()`, text, a `Part`, an `Artifact` or an `Outcome`; `json!(value)` writes a type that is `Serialize`"
)]
pub trait IntoOutcome {
    /// The outcome.
    fn into_outcome(self) -> Outcome;
}

#[diagnostic::do_not_recommend]
impl<T: Into<Outcome>> IntoOutcome for T {
    fn into_outcome(self) -> Outcome {
        self.into()
    }
}

/// Why a turn failed. `?` makes one from any error; that goes to the log, and the caller is told only that the agent
/// failed. [`AgentError::public`] makes one that the caller may read, and [`AgentError::refusal`] one that the caller
/// gets as a protocol error.
///
/// It does not implement `Error`, because then it could not be made from every type that does.
pub struct AgentError {
    cause: Box<dyn std::error::Error + Send + Sync>,
    shown: Shown,
    is_final: bool,
}

/// How much of an error the caller gets.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Shown {
    Nothing,
    Text,
    /// The cause, which is an [`Error`].
    Whole,
}

impl AgentError {
    /// An error whose text is meant for the caller.
    pub fn public(message: impl Into<String>) -> Self {
        Self { cause: message.into().into(), shown: Shown::Text, is_final: true }
    }

    /// Refuses a message with this protocol error, from [`Agent::reply`](crate::Agent::reply) or
    /// [`Agent::check_answer`](crate::Agent::check_answer). The caller gets its kind, text, field, metadata and delay,
    /// and nothing is stored. In a turn, whose message is stored already, it fails the task with that text.
    ///
    /// `?` never makes a refusal, since an [`Error`] from another agent is about that call, and not about this one.
    ///
    /// ```
    /// use triwire_core::Error;
    /// use triwire_server::AgentError;
    ///
    /// let refusal = AgentError::refusal(Error::invalid("message.contextId", "is not a context of this agent"));
    /// assert!(refusal.is_public());
    /// ```
    pub fn refusal(error: Error) -> Self {
        Self { cause: error.into(), shown: Shown::Whole, is_final: true }
    }

    /// Whether its text is meant for the caller.
    pub fn is_public(&self) -> bool {
        self.shown != Shown::Nothing
    }

    /// The same error, marked so that a step does not try again after it.
    #[must_use]
    pub fn into_final(self) -> Self {
        Self { is_final: true, ..self }
    }

    /// Whether it is [marked so](Self::into_final). Every public error is, since it is the caller's answer.
    pub fn is_final(&self) -> bool {
        self.is_final
    }

    /// What it was made from.
    pub fn cause(&self) -> &(dyn std::error::Error + Send + Sync + 'static) {
        &*self.cause
    }

    /// Its cause as an ordinary error, for `map_err` in a function that returns another kind, such as anyhow's.
    pub fn into_error(self) -> impl std::error::Error + Send + Sync + 'static {
        std::sync::Arc::<dyn std::error::Error + Send + Sync>::from(self.cause)
    }

    /// Its text, and those of its sources.
    pub(crate) fn causes(&self) -> Vec<String> {
        let mut texts: Vec<String> = Vec::new();
        for cause in std::iter::successors(Some::<&dyn std::error::Error>(&*self.cause), |cause| cause.source()) {
            let text = cause.to_string();
            // Some errors, and ours among them, say their causes in their own text.
            if !texts.iter().any(|earlier| earlier.contains(&text)) {
                texts.push(text);
            }
        }
        texts
    }

    /// Logs the error, and gives what the caller may be told.
    pub(crate) fn report(&self, task_id: &str) -> String {
        tracing::warn!(task_id, cause = ?self, "the agent failed");
        self.text_for_caller()
    }

    /// The same for the error that fails a task, whose caller is logged too.
    pub(crate) fn report_for(&self, task: &TaskKey) -> String {
        tracing::warn!(task_id = &*task.id, caller = &*task.scope.owner, cause = ?self, "the agent failed");
        self.text_for_caller()
    }

    fn text_for_caller(&self) -> String {
        if self.is_public() { self.cause.to_string() } else { "The agent failed.".into() }
    }

    /// The error for a call whose message was not stored.
    pub(crate) fn for_caller(&self, task_id: &str) -> Error {
        match self.cause.downcast_ref::<Error>() {
            Some(refusal) if self.shown == Shown::Whole => refusal.clone(),
            _ => Error::new(ErrorKind::Internal, self.report(task_id)),
        }
    }
}

impl<E: Into<Box<dyn std::error::Error + Send + Sync>>> From<E> for AgentError {
    fn from(cause: E) -> Self {
        Self { cause: cause.into(), shown: Shown::Nothing, is_final: false }
    }
}

impl fmt::Display for AgentError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.cause.fmt(f)
    }
}

impl fmt::Debug for AgentError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_list().entries(self.causes()).finish()
    }
}
