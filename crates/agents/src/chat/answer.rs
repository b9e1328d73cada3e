//! The text that a turn streams, across the runs that a crash divides it into.

use triwire_core::Artifact;
use triwire_server::{AgentError, Chunks, Turn};

use crate::text;

/// The stem of the names of the artifacts that hold what the model says.
pub(super) const ANSWER: &str = "answer";

pub(super) struct Answer {
    turn: Turn,
    name: String,
    chunks: Chunks,
    /// All that callers have been shown, in any run.
    shown: String,
    /// How much of that this run has written, or passed in a replay.
    pub(super) written: usize,
}

impl Answer {
    pub(super) fn new(turn: &Turn) -> Self {
        let name = text::artifact_name(ANSWER, text::turn_number(turn));
        let stored = turn.task().artifacts.iter().find(|artifact| artifact.artifact_id == name);
        let shown = stored.map(Artifact::text).unwrap_or_default();
        Self { turn: turn.clone(), chunks: turn.more_chunks(&name), name, shown, written: 0 }
    }

    pub(super) async fn write(&mut self, text: String) -> Result<(), AgentError> {
        self.shown.push_str(&text);
        self.written += text.len();
        if text.is_empty() { Ok(()) } else { self.chunks.send(text).await }
    }

    /// Takes back what a crash has left of a completion, since no model can go on from there.
    pub(super) async fn drop_unfinished(&mut self) -> Result<(), AgentError> {
        if self.shown.len() == self.written {
            return Ok(());
        }
        self.shown.truncate(self.written);
        self.chunks = self.turn.chunks(&self.name);
        self.chunks.send(self.shown.clone()).await
    }

    /// Moves to the end of a completion that has finished, and gives its text, which has this length.
    pub(super) fn pass(&mut self, end: usize, length: usize) -> String {
        self.written = end;
        let text = end.checked_sub(length).and_then(|start| self.shown.get(start..end));
        // A later chat in the same turn has replaced the artifact, so this one has ended, and needs only some text.
        text.unwrap_or("…").into()
    }

    /// A turn that has no text leaves no artifact.
    pub(super) async fn finish(self) -> Result<(), AgentError> {
        if self.written == 0 { Ok(()) } else { self.chunks.finish("").await }
    }
}
