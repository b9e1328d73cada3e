//! Moving a file's bytes into and out of the store, with little of them in memory.

use std::io::SeekFrom;
use std::ops::Range;

use futures_util::TryStreamExt;
use object_store::{GetOptions, GetResultPayload, ObjectStoreExt, WriteMultipart};
use tokio::io::{AsyncReadExt, AsyncSeekExt};
use triwire_core::{Error, Result};
use triwire_http::files::FileStream;

use crate::bucket::{Bucket, failed};
use crate::layout::{CONTENT, FileKey};
use crate::quota::Reservation;

/// S3 takes no smaller part of a multipart upload, and no more parts than this.
const LEAST_PART_BYTES: u64 = 5 << 20;
const MOST_PARTS: u64 = 10_000;
/// One part is filled while another is sent.
const PARTS_IN_MEMORY: usize = 2;

impl Bucket {
    /// Stores a file's content. Nothing of it shows until all is there.
    pub(crate) async fn write(
        &self,
        file: &FileKey,
        content: &mut FileStream,
        room: &mut Reservation<'_>,
    ) -> Result<()> {
        let path = self.path(file, CONTENT);
        let largest = content.size().unwrap_or(room.most_bytes());
        let part_bytes = largest.div_ceil(MOST_PARTS).max(LEAST_PART_BYTES) as usize;
        let mut size = 0;
        let mut first_part = Vec::new();
        let mut upload = Multipart(None);
        while let Some(chunk) = content.chunk().await? {
            size += chunk.len() as u64;
            room.grow_to(size)?;
            if upload.0.is_none() && first_part.len() + chunk.len() > part_bytes {
                let begun = self.objects.put_multipart(&path).await.map_err(failed)?;
                upload.0.insert(WriteMultipart::new_with_chunk_size(begun, part_bytes)).write(&first_part);
                first_part = Vec::new();
            }
            let Some(writer) = &mut upload.0 else {
                first_part.extend_from_slice(&chunk);
                continue;
            };
            for piece in chunk.chunks(part_bytes) {
                writer.write(piece);
                writer.wait_for_capacity(PARTS_IN_MEMORY).await.map_err(failed)?;
            }
        }
        if let Some(declared) = content.size().filter(|declared| *declared != size) {
            return Err(Error::invalid("the file", format_args!("has {size} bytes, and not {declared} as was said")));
        }
        match upload.0.take() {
            Some(writer) => writer.finish().await.map(drop).map_err(failed),
            None => self.objects.put(&path, first_part.into()).await.map(drop).map_err(failed),
        }
    }

    /// Begins to read these bytes of a file, which must have them.
    pub(crate) async fn read(&self, file: &FileKey, range: Range<u64>) -> Result<FileStream> {
        let size = range.end - range.start;
        if size == 0 {
            return Ok(Vec::new().into());
        }
        let options = GetOptions { range: Some(range.clone().into()), ..GetOptions::default() };
        let found = self.objects.get_opts(&self.path(file, CONTENT), options).await.map_err(failed)?;
        let content = match found.payload {
            // `object_store` would read it in pieces of 8 KiB, each on another thread.
            GetResultPayload::File(local, _) => {
                let mut local = tokio::fs::File::from_std(local);
                local.seek(SeekFrom::Start(range.start)).await.map_err(failed)?;
                FileStream::from_reader(local.take(size))
            }
            GetResultPayload::Stream(chunks) => FileStream::new(chunks.map_err(failed)),
        };
        Ok(content.with_size(size))
    }
}

/// A multipart upload that is aborted when it is dropped, since S3 would keep its parts.
struct Multipart(Option<WriteMultipart>);

impl Drop for Multipart {
    fn drop(&mut self) {
        if let Some(writer) = self.0.take()
            && let Ok(runtime) = tokio::runtime::Handle::try_current()
        {
            runtime.spawn(async {
                if let Err(cause) = writer.abort().await {
                    tracing::warn!(%cause, "the parts of an unfinished file stay in the file store");
                }
            });
        }
    }
}
