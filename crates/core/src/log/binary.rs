//! Entries as bytes, for a store that keeps many logs in memory. The form may change, so it must never reach a file.
//!
//! Protobuf would not do: it turns each number in metadata into a double.

use std::sync::Arc;

use bytes::Bytes;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{ArtifactChange, Entry, StatusChange};
use crate::part::Content;
use crate::{Artifact, Message, Part, Struct, Task, TaskStatus, Timestamp};

/// The ids of a log's task and context. Its entries repeat them, and each repeat takes one byte.
pub type Ids<'a> = [&'a str; 2];

/// The bytes of these entries. `None` if some JSON in them may nest too deeply to be read back.
pub fn encode<'a>(entries: impl IntoIterator<Item = &'a Entry>, ids: Ids) -> Option<Vec<u8>> {
    let mut writer = Writer { bytes: Vec::with_capacity(1024), ids, is_readable: true };
    for entry in entries {
        writer.entry(entry);
    }
    writer.is_readable.then_some(writer.bytes)
}

/// The entries that [`encode`] was given with the same ids. Artifacts that are not wanted are skipped unread.
pub fn decode<'a>(bytes: &'a [u8], ids: Ids<'a>, wants_artifacts: bool) -> impl Iterator<Item = Entry> {
    let mut reader = Reader { bytes, ids };
    std::iter::from_fn(move || reader.entry(wants_artifacts))
}

/// A length below this takes one byte. Any other follows this byte in full.
const LONG: u8 = u8::MAX;
/// serde_json reads 127 levels, and JSON with fewer opening brackets than this has fewer levels.
const MANY_BRACKETS: usize = 127;

struct Writer<'a> {
    bytes: Vec<u8>,
    ids: Ids<'a>,
    is_readable: bool,
}

impl Writer<'_> {
    fn entry(&mut self, entry: &Entry) {
        match entry {
            Entry::Created(task) => task.write(self.tag(b'c')),
            Entry::Received(message) => message.write(self.tag(b'r')),
            Entry::Status(StatusChange { status, metadata }) => {
                status.write(self.tag(b's'));
                metadata.write(self);
            }
            Entry::Artifact(ArtifactChange { artifact, append, last_chunk, metadata }) => {
                self.tag(b'a').skippable(|to| {
                    artifact.write(to);
                    append.write(to);
                    last_chunk.write(to);
                    metadata.write(to);
                });
            }
            private => self.tag(b'p').json(private),
        }
    }

    /// Puts the length of what `write` adds before that.
    fn skippable(&mut self, write: impl FnOnce(&mut Self)) {
        self.bytes.extend_from_slice(&[0; size_of::<usize>()]);
        let start = self.bytes.len();
        write(self);
        let length = self.bytes.len() - start;
        self.bytes[start - size_of::<usize>()..start].copy_from_slice(&length.to_ne_bytes());
    }

    fn length(&mut self, length: usize) {
        if length < usize::from(LONG) {
            self.bytes.push(length as u8);
        } else {
            self.bytes.push(LONG);
            self.bytes.extend_from_slice(&length.to_ne_bytes());
        }
    }

    fn tag(&mut self, tag: u8) -> &mut Self {
        self.bytes.push(tag);
        self
    }

    fn slice(&mut self, bytes: &[u8]) {
        self.length(bytes.len());
        self.bytes.extend_from_slice(bytes);
    }

    fn json(&mut self, value: &impl Serialize) {
        let json = serde_json::to_vec(value).expect("protocol values have only strings as keys");
        self.is_readable &= json.iter().filter(|byte| matches!(byte, b'[' | b'{')).count() < MANY_BRACKETS;
        self.slice(&json);
    }
}

struct Reader<'a> {
    bytes: &'a [u8],
    ids: Ids<'a>,
}

impl<'a> Reader<'a> {
    fn entry(&mut self, wants_artifacts: bool) -> Option<Entry> {
        while !wants_artifacts && self.bytes.first() == Some(&b'a') {
            self.byte()?;
            let length = usize::from_ne_bytes(self.array()?);
            self.bytes.split_off(..length)?;
        }
        Some(match self.byte()? {
            b'c' => Entry::Created(Arc::new(self.value()?)),
            b'r' => Entry::Received(self.value()?),
            b's' => Entry::Status(StatusChange { status: self.value()?, metadata: self.value()? }),
            b'a' => {
                let _length = usize::from_ne_bytes(self.array()?);
                Entry::Artifact(ArtifactChange {
                    artifact: self.value()?,
                    append: self.value()?,
                    last_chunk: self.value()?,
                    metadata: self.value()?,
                })
            }
            _ => self.json()?,
        })
    }

    fn value<T: Binary>(&mut self) -> Option<T> {
        let mut value = T::default();
        value.read(self)?;
        Some(value)
    }

    fn byte(&mut self) -> Option<u8> {
        self.bytes.split_off_first().copied()
    }

    fn array<const N: usize>(&mut self) -> Option<[u8; N]> {
        self.bytes.split_off(..N)?.try_into().ok()
    }

    fn length(&mut self) -> Option<usize> {
        match self.byte()? {
            LONG => self.array().map(usize::from_ne_bytes),
            short => Some(short.into()),
        }
    }

    fn slice(&mut self) -> Option<&'a [u8]> {
        let length = self.length()?;
        self.bytes.split_off(..length)
    }

    fn json<T: DeserializeOwned>(&mut self) -> Option<T> {
        serde_json::from_slice(self.slice()?).ok()
    }
}

/// Values are read in place, into their defaults. Returning them would copy a message once for each level around it.
trait Binary: Default {
    fn write(&self, to: &mut Writer);
    fn read(&mut self, from: &mut Reader) -> Option<()>;
}

/// A struct is its fields in order. All must be named, so a new one does not compile until it is kept.
macro_rules! structs {
    ($($name:ident { $($field:ident),* })*) => {$(
        impl Binary for $name {
            fn write(&self, to: &mut Writer) {
                let Self { $($field),* } = self;
                $($field.write(to);)*
            }

            fn read(&mut self, from: &mut Reader) -> Option<()> {
                $(self.$field.read(from)?;)*
                Some(())
            }
        }
    )*};
}

structs! {
    Task { id, context_id, status, artifacts, history, metadata }
    TaskStatus { state, message, timestamp }
    Message { message_id, context_id, task_id, role, parts, metadata, extensions, reference_task_ids }
    Artifact { artifact_id, name, description, parts, metadata, extensions }
    Part { content, metadata, filename, media_type }
    Timestamp { seconds, nanos }
}

macro_rules! integers {
    ($($name:ty),*) => {$(
        impl Binary for $name {
            fn write(&self, to: &mut Writer) {
                to.bytes.extend_from_slice(&self.to_ne_bytes());
            }

            fn read(&mut self, from: &mut Reader) -> Option<()> {
                *self = Self::from_ne_bytes(from.array()?);
                Some(())
            }
        }
    )*};
}

integers!(i32, i64);

impl Binary for Option<Content> {
    fn write(&self, to: &mut Writer) {
        match self {
            Some(Content::Text(text)) => text.write(to.tag(b't')),
            Some(Content::Url(url)) => url.write(to.tag(b'u')),
            Some(Content::Raw(bytes)) => to.tag(b'r').slice(bytes),
            Some(Content::Data(value)) => to.tag(b'd').json(value),
            None => to.bytes.push(b'0'),
        }
    }

    fn read(&mut self, from: &mut Reader) -> Option<()> {
        *self = match from.byte()? {
            b't' => Some(Content::Text(from.value()?)),
            b'u' => Some(Content::Url(from.value()?)),
            b'r' => Some(Content::Raw(Bytes::copy_from_slice(from.slice()?))),
            b'd' => Some(Content::Data(from.json()?)),
            _ => None,
        };
        Some(())
    }
}

/// The lowest lengths stand for the [`Ids`].
impl Binary for String {
    fn write(&self, to: &mut Writer) {
        match to.ids.iter().position(|id| id == self) {
            Some(index) => to.length(index),
            None => {
                to.length(to.ids.len() + self.len());
                // Most strings are empty, and copying nothing would still take a call.
                if !self.is_empty() {
                    to.bytes.extend_from_slice(self.as_bytes());
                }
            }
        }
    }

    fn read(&mut self, from: &mut Reader) -> Option<()> {
        let number = from.length()?;
        match number.checked_sub(from.ids.len()) {
            None => *self = from.ids[number].into(),
            Some(0) => {}
            Some(length) => *self = str::from_utf8(from.bytes.split_off(..length)?).ok()?.into(),
        }
        Some(())
    }
}

impl Binary for Struct {
    fn write(&self, to: &mut Writer) {
        to.json(self);
    }

    fn read(&mut self, from: &mut Reader) -> Option<()> {
        *self = from.json()?;
        Some(())
    }
}

impl Binary for bool {
    fn write(&self, to: &mut Writer) {
        to.bytes.push(u8::from(*self));
    }

    fn read(&mut self, from: &mut Reader) -> Option<()> {
        *self = from.byte()? != 0;
        Some(())
    }
}

impl<T: Binary> Binary for Option<T> {
    fn write(&self, to: &mut Writer) {
        self.is_some().write(to);
        if let Some(value) = self {
            value.write(to);
        }
    }

    fn read(&mut self, from: &mut Reader) -> Option<()> {
        let is_some: bool = from.value()?;
        if is_some { self.get_or_insert_default().read(from) } else { Some(()) }
    }
}

impl<T: Binary> Binary for Vec<T> {
    fn write(&self, to: &mut Writer) {
        to.length(self.len());
        for item in self {
            item.write(to);
        }
    }

    fn read(&mut self, from: &mut Reader) -> Option<()> {
        let count = from.length()?;
        if count > 0 {
            *self = std::iter::repeat_with(T::default).take(count).collect();
        }
        self.iter_mut().try_for_each(|item| item.read(from))
    }
}

impl<T: Binary> Binary for Box<T> {
    fn write(&self, to: &mut Writer) {
        T::write(self, to);
    }

    fn read(&mut self, from: &mut Reader) -> Option<()> {
        T::read(self, from)
    }
}
