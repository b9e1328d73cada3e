//! What a fake plays: the recorded agent's answer to each message.

use prost::Message as _;
use triwire_core::{AgentCard, Artifact, Error, ErrorKind, Message, Part, Request, Struct, Task};

use crate::recording::describe_parts;

#[derive(Debug, Default)]
pub(super) struct Script {
    pub(super) card: Option<AgentCard>,
    pub(super) extended_card: Option<AgentCard>,
    pub(super) turns: Vec<RecordedTurn>,
    /// The calls that failed and named a task which no message had begun.
    pub(super) failed_calls: Vec<(Request, Error)>,
}

#[derive(Debug)]
pub(super) struct RecordedTurn {
    /// Where its call is in the file.
    pub(super) line: usize,
    /// What the caller has said in the task. The last began this turn.
    pub(super) said: Vec<Said>,
    /// The turn before it: in its task, or else in its context.
    pub(super) follows: Option<usize>,
    pub(super) answer: Answer,
}

/// A message without its ids. Two are equal if their content is, since labels get lost between versions.
#[derive(Clone, Debug)]
pub(super) struct Said {
    /// In protobuf, where the numbers 1 and 1.0 are the same.
    parts: Vec<Vec<u8>>,
    /// The rest of each part, and the message's metadata.
    labels: (Vec<Part>, Option<Struct>),
    description: String,
}

#[derive(Debug)]
pub(super) enum Answer {
    Reply(Message),
    Refusal(Error),
    Work(Box<Work>),
}

#[derive(Debug, Default)]
pub(super) struct Work {
    pub(super) acts: Vec<Act>,
    pub(super) metadata: Option<Struct>,
    pub(super) end: End,
}

#[derive(Debug)]
pub(super) enum Act {
    Progress(Message),
    Artifact {
        artifact: Artifact,
        append: bool,
        last: bool,
    },
    /// Here the caller got or subscribed to the task, and found it working.
    Looked,
}

#[derive(Debug, Default)]
pub(super) enum End {
    #[default]
    Unseen,
    CanceledByCaller,
    /// With the status of this task.
    Settled(Box<Task>),
}

impl Said {
    pub(super) fn of(message: &Message) -> Self {
        let mut labels = message.parts.clone();
        let take_content = |part: &mut Part| {
            let mut bare = Part::default();
            bare.content = part.content.take();
            bare.encode_to_vec()
        };
        Self {
            parts: labels.iter_mut().map(take_content).collect(),
            labels: (labels, message.metadata.clone()),
            description: describe_parts(&message.parts),
        }
    }

    pub(super) fn has_labels_of(&self, other: &Self) -> bool {
        self.labels == other.labels
    }
}

impl PartialEq for Said {
    fn eq(&self, other: &Self) -> bool {
        self.parts == other.parts
    }
}

impl RecordedTurn {
    /// Whether the recording shows how the agent ended it.
    pub(super) fn has_own_end(&self) -> bool {
        !matches!(&self.answer, Answer::Work(work) if !matches!(work.end, End::Settled(_)))
    }
}

impl Script {
    /// The error for a conversation that no turn has. It names the most similar one.
    pub(super) fn no_match(&self, said: &[Said]) -> Error {
        let asked = describe(said);
        let likeness = |turn: &RecordedTurn| strsim::sorensen_dice(&asked, &describe(&turn.said));
        // Among equals, the earliest.
        let nearest = self.turns.iter().rev().max_by(|a, b| likeness(a).total_cmp(&likeness(b)));
        let advice = match nearest {
            Some(turn) => format!("The nearest, at line {}, is {}", turn.line, describe(&turn.said)),
            None => "It has no messages at all".into(),
        };
        Error::new(ErrorKind::InvalidParams, format!("The recording has no answer to {asked}. {advice}."))
    }
}

/// The last message first, and only the one before it, since an error's text is cut short.
fn describe(said: &[Said]) -> String {
    let latest: Vec<&str> = said.iter().rev().take(2).map(|each| &*each.description).collect();
    latest.join(" after ")
}
