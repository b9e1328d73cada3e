//! Text into and out of a turn, for agents that deal only in text.

use triwire_core::Part;
use triwire_core::part::Content;
use triwire_server::Turn;
#[cfg(feature = "exec")]
use triwire_server::{AgentError, Chunks};

/// Each part as text, one to a line: JSON written out, a text file's content, a link's address.
pub(crate) fn of_parts<'a>(parts: impl IntoIterator<Item = &'a Part>) -> String {
    let text = |part: &Part| match &part.content {
        Some(Content::Text(text) | Content::Url(text)) => text.clone(),
        Some(Content::Data(data)) => data.to_string(),
        _ => match part.as_raw().and_then(|bytes| str::from_utf8(bytes).ok()) {
            Some(text) => text.trim_start_matches('\u{feff}').into(),
            None => format!("[a file of type {:?}]", part.media_type),
        },
    };
    parts.into_iter().map(text).collect::<Vec<_>>().join("\n")
}

/// The number of this turn in its task, from 0. Each earlier turn left a message and a question in the history.
pub(crate) fn turn_number(turn: &Turn) -> usize {
    turn.task().history.iter().rposition(|message| std::ptr::eq(message, turn.message())).unwrap_or_default() / 2
}

/// The artifact that holds the text of the turn with this number: `output`, `output-2` and so on.
pub(crate) fn artifact_name(stem: &str, turn: usize) -> String {
    if turn == 0 { stem.into() } else { format!("{stem}-{}", turn + 1) }
}

/// The text that one turn streams. A turn that has none leaves no artifact.
#[cfg(feature = "exec")]
pub(crate) struct Output {
    chunks: Chunks,
    pub(crate) written: usize,
}

#[cfg(feature = "exec")]
impl Output {
    pub(crate) fn new(turn: &Turn, stem: &str) -> Self {
        Self { chunks: turn.chunks(artifact_name(stem, turn_number(turn))), written: 0 }
    }

    pub(crate) async fn write(&mut self, text: String) -> Result<(), AgentError> {
        self.written += text.len();
        if text.is_empty() { Ok(()) } else { self.chunks.send(text).await }
    }

    pub(crate) async fn finish(self) -> Result<(), AgentError> {
        if self.written == 0 { Ok(()) } else { self.chunks.finish("").await }
    }
}
