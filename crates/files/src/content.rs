//! Moving a file's bytes into and out of the store, with little of them in memory.

use std::io::SeekFrom;
use std::ops::Range;

use bytes::Bytes;
use futures_util::TryStreamExt;
use object_store::path::Path;
use object_store::{GetOptions, GetResultPayload, ObjectStore, ObjectStoreExt, WriteMultipart};
use tokio::io::{AsyncReadExt, AsyncSeekExt};
use triwire_core::{Error, Result};
use triwire_http::files::FileStream;

use crate::bucket::{Bucket, failed};
use crate::layout::{ABOUT, CONTENT, Content, FileKey, SEALED};
use crate::sealed::{self, Sealer};

/// S3 takes no smaller part of a multipart upload, and no more parts than this.
const LEAST_PART_BYTES: u64 = 5 << 20;
const MOST_PARTS: u64 = 10_000;
/// One part is filled while another is sent.
const PARTS_IN_MEMORY: usize = 2;

impl Bucket {
    /// Stores a file's content, encrypted if there is a key. Nothing of it shows until all is there.
    ///
    /// It may have up to `most_bytes`. `grow_to` hears of its size as it comes, and may refuse that.
    pub(crate) async fn write(
        &self,
        file: &FileKey,
        content: &mut FileStream,
        most_bytes: u64,
        mut grow_to: impl FnMut(u64) -> Result<()>,
    ) -> Result<()> {
        let mut sealer = Sealer::new(&self.keys);
        let largest = sealed::stored_size(content.size().unwrap_or(most_bytes));
        let mut upload = Upload {
            objects: &*self.objects,
            path: self.path(file, if sealer.is_some() { SEALED } else { CONTENT }),
            part_bytes: largest.div_ceil(MOST_PARTS).max(LEAST_PART_BYTES) as usize,
            first_part: Vec::new(),
            multipart: Multipart(None),
        };
        let mut size = 0;
        while let Some(chunk) = content.chunk().await? {
            size += chunk.len() as u64;
            grow_to(size)?;
            upload.add(&sealer.as_mut().map_or(chunk.clone(), |sealer| sealer.add(&chunk))).await?;
        }
        if let Some(declared) = content.size().filter(|declared| *declared != size) {
            return Err(Error::invalid("the file", format_args!("has {size} bytes, and not {declared} as was said")));
        }
        upload.add(&sealer.map(Sealer::finish).unwrap_or_default()).await?;
        upload.finish().await
    }

    /// Begins to read these bytes of a file, which must have them.
    pub(crate) async fn read(&self, file: &FileKey, content: Content, range: Range<u64>) -> Result<FileStream> {
        let size = range.end - range.start;
        if size == 0 {
            return Ok(Vec::new().into());
        }
        if !content.is_sealed {
            return self.read_object(&self.path(file, CONTENT), range).await;
        }
        let cipher = self.keys.begin_opening(&self.header(file).await?).map_err(failed)?;
        let stored = self.read_object(&self.path(file, SEALED), sealed::stored_range(&range, content.size)).await?;
        Ok(sealed::open(cipher, stored, range, content.size).with_size(size))
    }

    /// Puts a file under the key that writes. False if it was under that already.
    pub(crate) async fn reseal(&self, file: &FileKey, content: Content) -> Result<bool> {
        let is_stale = !content.is_sealed || !self.header(file).await?.starts_with(self.keys.prefix());
        if is_stale {
            self.write(file, &mut self.read(file, content, 0..content.size).await?, content.size, |_| Ok(())).await?;
        }
        self.delete(file, CONTENT).await?;
        self.reseal_object(&self.path(file, ABOUT)).await?;
        Ok(is_stale)
    }

    async fn header(&self, file: &FileKey) -> Result<Bytes> {
        self.objects.get_range(&self.path(file, SEALED), 0..sealed::HEADER).await.map_err(failed)
    }

    async fn read_object(&self, path: &Path, range: Range<u64>) -> Result<FileStream> {
        let size = range.end - range.start;
        let options = GetOptions { range: Some(range.clone().into()), ..GetOptions::default() };
        let content = match self.objects.get_opts(path, options).await.map_err(failed)?.payload {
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

/// One object on its way in: in one request if it is small, and otherwise in parts.
struct Upload<'a> {
    objects: &'a dyn ObjectStore,
    path: Path,
    part_bytes: usize,
    first_part: Vec<u8>,
    multipart: Multipart,
}

impl Upload<'_> {
    async fn add(&mut self, bytes: &[u8]) -> Result<()> {
        if self.multipart.0.is_none() && self.first_part.len() + bytes.len() > self.part_bytes {
            let begun = self.objects.put_multipart(&self.path).await.map_err(failed)?;
            let writer = self.multipart.0.insert(WriteMultipart::new_with_chunk_size(begun, self.part_bytes));
            writer.write(&std::mem::take(&mut self.first_part));
        }
        let Some(writer) = &mut self.multipart.0 else {
            self.first_part.extend_from_slice(bytes);
            return Ok(());
        };
        for piece in bytes.chunks(self.part_bytes) {
            writer.write(piece);
            writer.wait_for_capacity(PARTS_IN_MEMORY).await.map_err(failed)?;
        }
        Ok(())
    }

    async fn finish(mut self) -> Result<()> {
        match self.multipart.0.take() {
            Some(writer) => writer.finish().await.map(drop).map_err(failed),
            None => self.objects.put(&self.path, self.first_part.into()).await.map(drop).map_err(failed),
        }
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
