//! Reading a request's body, within the limits on size and time and within its server's budget.

use std::pin::pin;
use std::sync::LazyLock;
use std::time::Duration;

use bytes::Bytes;
use futures_util::future::{Either, poll_immediate, select};
use http::{HeaderMap, StatusCode, header};
use http_body_util::BodyExt;
use triwire_core::{Error, ErrorKind, Limits, Result};

use super::{BodyBudget, RequestBody, check_decoded_size, decoded_size, discard, status_of, within_body_timeout};
use crate::error::over_budget;

/// A body is kept, and counted, in blocks of about this size. One buffer that doubled would hold more than has arrived.
const BLOCK_BYTES: usize = 32 * 1024;
/// A body of one block that arrives within this time is not counted, so most requests never take the budget's lock.
const UNCOUNTED_TIME: Duration = Duration::from_millis(100);

/// [`BodyBudget::read_json`], with one budget for all callers of this function.
///
/// # Errors
///
/// Those of [`BodyBudget::read_json`].
pub async fn read_json_body(
    headers: &HeaderMap,
    body: impl RequestBody,
    limits: &Limits,
) -> Result<Bytes, (StatusCode, Error)> {
    static BUDGET: LazyLock<BodyBudget> = LazyLock::new(BodyBudget::default);
    BUDGET.read_json(headers, body, limits).await
}

impl BodyBudget {
    /// Reads a body that is either empty or declared to be JSON.
    ///
    /// Requiring the type keeps a web page from posting a form to an agent on the visitor's own machine.
    ///
    /// # Errors
    ///
    /// Those of [`read`](Self::read), or if the body is compressed or has another type. The error comes with its HTTP
    /// status.
    pub async fn read_json(
        &self,
        headers: &HeaderMap,
        body: impl RequestBody,
        limits: &Limits,
    ) -> Result<Bytes, (StatusCode, Error)> {
        let with_status = |error| (status_of(&error), error);
        let bytes = self.read(body, limits).await.map_err(with_status)?;
        check_decoded_size(&bytes, limits, decoded_size::of_json).map_err(with_status)?;
        let unsupported =
            |message| (StatusCode::UNSUPPORTED_MEDIA_TYPE, Error::new(ErrorKind::ContentTypeNotSupported, message));
        // Some clients name a charset in this header, and send plain JSON.
        if let Some(encoding) = headers.get(header::CONTENT_ENCODING)
            && str::from_utf8(&bytes).is_err()
        {
            let message =
                format!("the request's Content-Encoding is {encoding:?}; send it as plain UTF-8, uncompressed");
            return Err(unsupported(message));
        }
        let media_type = crate::media_type(headers);
        if bytes.is_empty() || is_json(media_type) {
            return Ok(bytes);
        }
        let media_type = media_type.to_ascii_lowercase();
        Err(unsupported(format!("the request's Content-Type is {media_type:?}; send {}", crate::JSON)))
    }

    /// Reads a body to its end.
    ///
    /// # Errors
    ///
    /// If the body is past the limits on size or time, or breaks off. `Unavailable` if it must make room for others.
    pub fn read(&self, body: impl RequestBody, limits: &Limits) -> impl Future<Output = Result<Bytes>> {
        let declared = usize::try_from(body.size_hint().lower()).unwrap_or(usize::MAX);
        self.read_until(body, limits, move |_, length| {
            if length.max(declared) > limits.request_bytes {
                return Err(Error::too_large("the request", limits.request_bytes));
            }
            Ok(false)
        })
    }

    /// Reads a body that has a framing of its own, until it ends or `is_complete` says that enough has arrived.
    ///
    /// `is_complete` gets the body's first bytes, which are all of them up to 32 KiB, and its length so far. It must
    /// refuse a length that is past [`Limits::request_bytes`].
    ///
    /// # Errors
    ///
    /// Those of [`read`](Self::read), and of `is_complete`.
    pub async fn read_until(
        &self,
        body: impl RequestBody,
        limits: &Limits,
        is_complete: impl Fn(&[u8], usize) -> Result<bool>,
    ) -> Result<Bytes> {
        let mut reader = Reader { body, is_complete, full_blocks: Vec::new(), block: Vec::new(), length: 0 };
        // Most bodies come with their headers, and need no timer.
        let first_block = match poll_immediate(reader.fill_block()).await {
            Some(progress) => Ok(progress),
            None => Box::pin(tokio::time::timeout(UNCOUNTED_TIME, reader.fill_block())).await,
        };
        let read = match first_block {
            Ok(Ok(Progress::Complete)) => Ok(()),
            Ok(Err(error)) => Err(error),
            // Boxed, so that the future of a small request stays small.
            _ => Box::pin(within_body_timeout(limits, self.read_counted(&mut reader, limits.pending_bytes))).await,
        };
        match read {
            Ok(()) => Ok(reader.into_bytes()),
            Err(error) => {
                discard(reader.body);
                Err(error)
            }
        }
    }

    async fn read_counted(
        &self,
        reader: &mut Reader<impl RequestBody, impl Fn(&[u8], usize) -> Result<bool>>,
        limit: usize,
    ) -> Result<()> {
        let (share, mut refused) = self.share();
        while share.grow_to(reader.length + BLOCK_BYTES, limit) {
            let Either::Right((progress, _)) = select(&mut refused, pin!(reader.fill_block())).await else { break };
            if progress? == Progress::Complete {
                return Ok(());
            }
        }
        let message = format!("the server is at its limit of {limit} bytes of requests that are still being read");
        Err(over_budget(message))
    }
}

fn is_json(media_type: &str) -> bool {
    let has_suffix = media_type.as_bytes().last_chunk::<5>().is_some_and(|end| end.eq_ignore_ascii_case(b"+json"));
    has_suffix || media_type.eq_ignore_ascii_case(crate::JSON)
}

/// A body, and what has arrived of it. The bytes are copied, since a tiny frame would keep a whole read buffer alive.
struct Reader<B, F> {
    body: B,
    is_complete: F,
    full_blocks: Vec<Vec<u8>>,
    block: Vec<u8>,
    length: usize,
}

#[derive(PartialEq, Eq)]
enum Progress {
    BlockFull,
    Complete,
}

impl<B: RequestBody, F: Fn(&[u8], usize) -> Result<bool>> Reader<B, F> {
    /// Nothing is lost if this future is dropped.
    async fn fill_block(&mut self) -> Result<Progress> {
        while !(self.is_complete)(self.full_blocks.first().unwrap_or(&self.block), self.length)? {
            if self.block.len() >= BLOCK_BYTES {
                self.block.shrink_to_fit();
                self.full_blocks.push(std::mem::take(&mut self.block));
                return Ok(Progress::BlockFull);
            }
            let Some(frame) = self.body.frame().await else { break };
            let frame = frame.map_err(|error| {
                Error::caused_by(ErrorKind::InvalidRequest, "the request body broke off", &*error.into())
            })?;
            if let Some(data) = frame.data_ref() {
                self.block.extend_from_slice(data);
                self.length += data.len();
            }
        }
        Ok(Progress::Complete)
    }

    fn into_bytes(mut self) -> Bytes {
        if self.full_blocks.is_empty() {
            return self.block.into();
        }
        self.full_blocks.push(self.block);
        self.full_blocks.concat().into()
    }
}
