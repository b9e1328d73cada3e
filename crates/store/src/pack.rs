//! Consecutive chunks of one text, kept as that text and their lengths. Each chunk can still be had back exactly.

use serde::{Deserialize, Serialize};
use triwire_core::log::{ArtifactChange, Entry};
use triwire_core::part::Content;

/// A reader that wants one chunk reads its whole pack, so packs are small.
const MOST_CHUNKS: usize = 4096;
const MOST_BYTES: usize = 32 * 1024;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Pack {
    /// What each chunk is, but for its text.
    like: ArtifactChange,
    text: String,
    lengths: Vec<u16>,
}

/// A stretch of a log.
pub(crate) enum Piece<'a> {
    Entry(&'a Entry),
    Chunks(Box<Pack>),
}

/// The same entries, with each series of two or more like chunks as a pack.
pub(crate) fn pieces<'a>(entries: impl IntoIterator<Item = &'a Entry>) -> Vec<Piece<'a>> {
    let mut pieces = Vec::new();
    for entry in entries {
        let was_packed = match pieces.last_mut() {
            Some(Piece::Chunks(pack)) => pack.add(entry),
            Some(last) => last.pair_with(entry),
            None => false,
        };
        if !was_packed {
            pieces.push(Piece::Entry(entry));
        }
    }
    pieces
}

impl Piece<'_> {
    /// Turns a single chunk into a pack with the next, if that is like it.
    fn pair_with(&mut self, next: &Entry) -> bool {
        let Self::Entry(first) = self else { return false };
        let Some(mut pack) = text_chunk(next).and_then(|_| Pack::of(first)) else { return false };
        let fits = pack.add(next);
        if fits {
            *self = Self::Chunks(Box::new(pack));
        }
        fits
    }
}

impl Pack {
    /// A pack of this one entry, if that is a short chunk of text.
    pub(crate) fn of(entry: &Entry) -> Option<Self> {
        let (change, text) = text_chunk(entry)?;
        Some(Self { like: with_text(change, ""), text: text.into(), lengths: vec![text.len() as u16] })
    }

    /// Takes the next entry, if it is like the others and there is room.
    pub(crate) fn add(&mut self, entry: &Entry) -> bool {
        text_chunk(entry).is_some_and(|(change, text)| self.extend(change, text, &[text.len() as u16]))
    }

    /// The same for all the chunks of the next pack.
    #[cfg(feature = "rows")]
    pub(crate) fn join(&mut self, next: &Self) -> bool {
        self.extend(&next.like, &next.text, &next.lengths)
    }

    fn extend(&mut self, like: &ArtifactChange, text: &str, lengths: &[u16]) -> bool {
        let has_room = self.count() + lengths.len() <= MOST_CHUNKS && self.text.len() + text.len() <= MOST_BYTES;
        let fits = has_room && self.like.has_labels_of(like);
        if fits {
            self.text.push_str(text);
            self.lengths.extend_from_slice(lengths);
        }
        fits
    }

    pub(crate) fn count(&self) -> usize {
        self.lengths.len()
    }

    /// Gives up spare capacity, and says how much memory it then takes.
    pub(crate) fn shrink(&mut self) -> usize {
        self.text.shrink_to_fit();
        self.lengths.shrink_to_fit();
        Entry::Artifact(self.like.clone()).size() + self.text.len() + size_of_val(&*self.lengths)
    }

    /// Whether it holds chunks of text whose lengths divide that, as it does unless it was damaged.
    #[cfg(feature = "rows")]
    pub(crate) fn is_sound(&self) -> bool {
        let mut end = 0;
        let ends_a_character = |length: &u16| {
            end += usize::from(*length);
            self.text.is_char_boundary(end)
        };
        let is_chunk = self.like.append && self.like.artifact.parts.len() == 1;
        is_chunk && self.lengths.iter().all(ends_a_character) && end == self.text.len()
    }

    /// The entries that it holds, but for the first `skipped`.
    pub(crate) fn entries(&self, skipped: usize) -> impl Iterator<Item = Entry> {
        let mut start: usize = self.lengths.iter().take(skipped).copied().map(usize::from).sum();
        self.lengths.iter().skip(skipped).map(move |length| {
            let text = &self.text[start..][..usize::from(*length)];
            start += text.len();
            Entry::Artifact(with_text(&self.like, text))
        })
    }

    /// One entry that folds as all of them do.
    #[cfg(feature = "rows")]
    pub(crate) fn joined(&self) -> Entry {
        Entry::Artifact(with_text(&self.like, &self.text))
    }
}

fn text_chunk(entry: &Entry) -> Option<(&ArtifactChange, &str)> {
    let Entry::Artifact(change) = entry else { return None };
    let [part] = &change.artifact.parts[..] else { return None };
    part.as_text().filter(|text| change.append && text.len() <= MOST_BYTES).map(|text| (change, text))
}

fn with_text(like: &ArtifactChange, text: &str) -> ArtifactChange {
    let mut change = like.clone();
    change.artifact.parts[0].content = Some(Content::Text(text.into()));
    change
}
