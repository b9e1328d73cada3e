//! The checkpoints and waits of durable steps. They are no entries of their own, so that every release can parse them.

use std::sync::Arc;

use serde::Deserialize;

use super::{Checkpoint, Entry, Wait};
use crate::Message;

#[doc(hidden)]
impl Checkpoint {
    /// Begins the key of a step's record. The step's name follows.
    pub const STEP: &str = "triwire/step/";
    /// Begins the key of all mail, which is what reaches a task from outside and leaves its run going.
    pub const MAIL: &str = "triwire/mail/";
    /// The key of each message that came while the task worked or waited.
    pub const INBOX: &str = "triwire/mail/inbox";
    /// Begins the key of the answer to a question. The question's name follows.
    pub const ANSWER: &str = "triwire/mail/answer/";

    /// Follows a status that pauses the task, whose run goes on with other steps.
    pub const STILL_RUNNING: &str = "triwire/still-running";
    /// Ends such a run, once only the answer can make the task go on.
    pub const NOW_IDLE: &str = "triwire/now-idle";

    /// The key of the private cause of a task's failure, as text.
    pub const CAUSE: &str = "triwire/cause";
    /// Begins the key of each count of model tokens.
    pub const TOKENS: &str = "triwire/tokens/";
    /// The key that a retry has, with the ids of the tasks whose idempotency keys it keeps.
    pub const RETRY: &str = "triwire/retry";

    /// The caller's message, if this is one in the inbox or an answer. It is part of the task's history.
    pub fn message(&self) -> Option<Message> {
        let holds_one = self.key == Self::INBOX || self.key.starts_with(Self::ANSWER);
        holds_one.then(|| Message::deserialize(self.value.get("value")?).ok())?
    }

    /// Where a step that has finished stands among its task's others, from 0.
    pub fn step_order(&self) -> Option<u64> {
        self.key.starts_with(Self::STEP).then(|| self.value.get("order")?.as_u64())?
    }
}

#[doc(hidden)]
impl Entry {
    /// The checkpoint, if this is [mail](Checkpoint::MAIL).
    pub fn as_mail(&self) -> Option<&Arc<Checkpoint>> {
        match self {
            Self::Checkpoint(saved) if saved.key.starts_with(Checkpoint::MAIL) => Some(saved),
            _ => None,
        }
    }

    pub(super) fn is_step(&self) -> bool {
        matches!(self, Self::Checkpoint(saved) if saved.key.starts_with(Checkpoint::STEP))
    }
}

#[doc(hidden)]
impl Wait {
    /// Begins the key on which a task's steps wait. The task's id follows.
    pub const STEPS: &str = "triwire/steps/";

    /// Whether steps began this wait, and not the agent's own outcome.
    pub fn is_of_steps(&self) -> bool {
        self.key.starts_with(Self::STEPS)
    }
}
