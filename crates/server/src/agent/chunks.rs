use triwire_core::{Artifact, Parts};

use crate::{AgentError, Turn};

/// Writes one artifact in pieces, each of which reaches readers at once. Made by [`Turn::chunks`].
#[derive(Debug)]
#[must_use = "nothing is written until `send` or `finish`"]
pub struct Chunks {
    turn: Turn,
    name: String,
    begun: bool,
}

impl Chunks {
    pub(super) fn new(turn: Turn, name: String, begun: bool) -> Self {
        Self { turn, name, begun }
    }

    /// Adds a piece. Text joins the text before it.
    pub async fn send(&mut self, content: impl Into<Parts>) -> Result<(), AgentError> {
        self.write(content.into(), false).await
    }

    /// Adds the last piece, which may be `""`, and tells readers that the artifact is whole.
    pub async fn finish(mut self, content: impl Into<Parts>) -> Result<(), AgentError> {
        self.write(content.into(), true).await
    }

    async fn write(&mut self, Parts(parts): Parts, last: bool) -> Result<(), AgentError> {
        let append = std::mem::replace(&mut self.begun, true);
        let mut chunk = Artifact::default().with_artifact_id(&self.name);
        chunk.parts = parts;
        if !append {
            chunk.name.clone_from(&self.name);
        }
        self.turn.emit_artifact(chunk, append, last).await
    }
}
