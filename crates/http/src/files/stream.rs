//! The content of a file, a chunk at a time.

use std::fmt;
use std::pin::{Pin, pin};
use std::task::{Context, Poll};
use std::time::Duration;

use bytes::{Bytes, BytesMut};
use futures_util::stream::{self, BoxStream};
use futures_util::{Stream, StreamExt, TryStreamExt};
use http_body::{Body, Frame};
use http_body_util::{BodyExt, StreamBody};
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt};
use tokio::time::{Instant, timeout};
use tokio_util::io::ReaderStream;
use triwire_core::part::Content;
use triwire_core::{Error, ErrorKind, Part, Result};

type BoxError = Box<dyn std::error::Error + Send + Sync>;

/// How much is asked of a reader at once.
const CHUNK_BYTES: usize = 256 * 1024;
/// A sender must deliver this much within each timeout, so that a trickle cannot hold a transfer open for ever.
const PROGRESS_BYTES: usize = 32 * 1024;

/// The content of a file, which is never all in memory. It is a [`Stream`] of [`Bytes`].
#[must_use = "nothing is read until the stream is polled"]
pub struct FileStream {
    chunks: BoxStream<'static, Result<Bytes>>,
    size: Option<u64>,
}

impl FileStream {
    /// The bytes of any stream.
    pub fn new<B: Into<Bytes>, E: Into<BoxError>>(chunks: impl Stream<Item = Result<B, E>> + Send + 'static) -> Self {
        let chunks = chunks.map(|chunk| chunk.map(Into::into).map_err(|cause| unreadable(cause.into())));
        Self { chunks: chunks.boxed(), size: None }
    }

    /// The bytes of a reader, such as a `tokio::fs::File` or a child's output.
    pub fn from_reader(reader: impl AsyncRead + Send + 'static) -> Self {
        Self::new(ReaderStream::with_capacity(reader, CHUNK_BYTES))
    }

    /// The bytes of an HTTP body. It fails when 32 KiB of them take longer than `patience`.
    pub fn from_body(
        mut body: impl Body<Data = Bytes, Error: Into<BoxError> + Send> + Send + Unpin + 'static,
        patience: Duration,
    ) -> Self {
        let size = body.size_hint().exact();
        let stalled = move |_| {
            Error::new(ErrorKind::Timeout, format!("less than {PROGRESS_BYTES} bytes of the file came in {patience:?}"))
        };
        let chunks = async_stream::try_stream! {
            let mut waited = Duration::ZERO;
            let mut received = 0;
            loop {
                // Only the wait for the sender counts, and not the time that our own reader takes.
                let asked = Instant::now();
                let next = timeout(patience.saturating_sub(waited), body.frame()).await.map_err(stalled)?;
                let Some(frame) = next else { break };
                let chunk = frame.map_err(|cause| broke_off(cause.into()))?.into_data().unwrap_or_default();
                waited += asked.elapsed();
                received += chunk.len();
                if received >= PROGRESS_BYTES {
                    waited = Duration::ZERO;
                    received = 0;
                }
                yield chunk;
            }
        };
        Self { chunks: chunks.boxed(), size }
    }

    /// What a part holds itself: its bytes, its text or its JSON. `None` for a link.
    pub fn of_inline(part: &Part) -> Option<Self> {
        Some(match &part.content {
            Some(Content::Url(_)) => return None,
            Some(Content::Raw(bytes)) => bytes.clone().into(),
            Some(Content::Text(text)) => text.clone().into(),
            Some(Content::Data(data)) => data.to_string().into(),
            _ => Bytes::new().into(),
        })
    }

    /// Says how many bytes will come, so that too many are refused before any is sent.
    pub fn with_size(mut self, size: impl Into<Option<u64>>) -> Self {
        self.size = size.into();
        self
    }

    /// How many bytes it has in all, if that is known.
    pub fn size(&self) -> Option<u64> {
        self.size
    }

    /// Calls this with the length of each chunk that is read, as for a progress bar.
    pub fn on_progress(self, mut report: impl FnMut(u64) + Send + 'static) -> Self {
        Self { chunks: self.chunks.inspect_ok(move |chunk| report(chunk.len() as u64)).boxed(), ..self }
    }

    /// The next chunk, or `None` at the end.
    pub async fn chunk(&mut self) -> Result<Option<Bytes>> {
        self.chunks.try_next().await
    }

    /// Reads all of it into memory.
    ///
    /// # Errors
    /// `TooLarge` past `limit` bytes.
    pub async fn bytes(mut self, limit: usize) -> Result<Bytes> {
        let too_large = || Error::too_large("the file", limit);
        if self.size.is_some_and(|size| size > limit as u64) {
            return Err(too_large());
        }
        let mut whole = BytesMut::new();
        while let Some(chunk) = self.chunk().await? {
            if whole.len() + chunk.len() > limit {
                return Err(too_large());
            }
            whole.extend_from_slice(&chunk);
        }
        Ok(whole.freeze())
    }

    /// Copies all of it to a writer, flushes that, and gives the number of bytes.
    pub async fn write_to(mut self, writer: impl AsyncWrite) -> Result<u64> {
        let unwritable = |cause| Error::caused_by(ErrorKind::Internal, "cannot write the file", &cause);
        let mut writer = pin!(writer);
        let mut written = 0;
        while let Some(chunk) = self.chunk().await? {
            writer.write_all(&chunk).await.map_err(unwritable)?;
            written += chunk.len() as u64;
        }
        writer.flush().await.map_err(unwritable)?;
        Ok(written)
    }

    /// The same bytes as an HTTP body.
    pub fn into_body(self) -> impl Body<Data = Bytes, Error = Error> + Send + Unpin {
        StreamBody::new(self.chunks.map_ok(Frame::data))
    }
}

macro_rules! from_whole {
    ($($source:ty),*) => {$(
        impl From<$source> for FileStream {
            fn from(whole: $source) -> Self {
                let whole = Bytes::from(whole);
                Self { size: Some(whole.len() as u64), chunks: stream::iter([Ok(whole)]).boxed() }
            }
        }
    )*};
}
from_whole!(Bytes, Vec<u8>, String, &'static str);

impl Stream for FileStream {
    type Item = Result<Bytes>;

    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        self.chunks.poll_next_unpin(cx)
    }
}

impl fmt::Debug for FileStream {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("FileStream").field("size", &self.size).finish_non_exhaustive()
    }
}

fn unreadable(cause: BoxError) -> Error {
    match cause.downcast::<Error>() {
        Ok(ours) => *ours,
        Err(other) => Error::caused_by(ErrorKind::Internal, "cannot read the file", &*other),
    }
}

fn broke_off(cause: BoxError) -> Error {
    Error::caused_by(ErrorKind::Unreachable, "the file broke off", &*cause)
}
