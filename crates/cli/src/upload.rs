//! The files of `send --file`: in the message if they are small, and otherwise uploaded first.

use std::fs::File;
use std::io::Cursor;

use tokio::io::{AsyncRead, AsyncReadExt};
use triwire::part::Content;
use triwire::{Client, FileStream, Message, Part};

use crate::failure::Failure;
use crate::output::Transfer;
use crate::parts::unreadable;

/// A file that is not read until the agent's card has said whether it takes uploads.
pub(crate) struct LocalFile {
    /// Which part of the message it fills.
    index: usize,
    source: String,
    /// `None` for standard input.
    file: Option<File>,
}

impl LocalFile {
    /// Opens a path, or standard input for `-`.
    pub(crate) fn open(index: usize, source: &str) -> Result<Self, Failure> {
        let file =
            (source != "-").then(|| File::open(source)).transpose().map_err(|cause| unreadable(source, cause))?;
        if file.as_ref().is_some_and(|file| file.metadata().is_ok_and(|about| about.is_dir())) {
            return Err(unreadable(source, "it is a folder"));
        }
        Ok(Self { index, source: source.into(), file })
    }

    /// Gives its part the bytes, or the link to their upload.
    pub(crate) async fn fill(self, client: &Client, message: &mut Message) -> Result<(), Failure> {
        let Self { index, source, file } = self;
        // A pipe has neither a size nor a time.
        let about = file.as_ref().and_then(|file| file.metadata().ok()).filter(|about| about.is_file());
        let mut reader: Box<dyn AsyncRead + Send + Unpin> = match file {
            Some(file) => Box::new(tokio::fs::File::from_std(file)),
            None => Box::new(tokio::io::stdin()),
        };
        let inline_bytes = client.uploads().map_or(u64::MAX, |uploads| uploads.inline_bytes);
        let mut start = Vec::new();
        let read = (&mut reader).take(inline_bytes.saturating_add(1)).read_to_end(&mut start).await;
        if read.map_err(|cause| unreadable(&source, cause))? as u64 <= inline_bytes {
            message.parts[index].content = Some(Content::Raw(start.into()));
            return Ok(());
        }

        // A retry with the same --message-id is known as one only if its file gets the same link.
        let key = about.as_ref().map(|about| {
            let version = format!("{} {index} {} {:?}", message.message_id, about.len(), about.modified().ok());
            format!("{:032x}", xxhash_rust::xxh3::xxh3_128(version.as_bytes()))
        });
        let Part { filename, media_type, content, .. } = &mut message.parts[index];
        let whole = FileStream::from_reader(Cursor::new(start).chain(reader)).with_size(about.map(|about| about.len()));
        let (_bar, whole) = Transfer::of(&source, whole);
        let uploaded = match key {
            Some(key) => client.upload_once(&key, filename, media_type, whole).await?,
            None => client.upload(filename, media_type, whole).await?,
        };
        *content = uploaded.content;
        Ok(())
    }
}
