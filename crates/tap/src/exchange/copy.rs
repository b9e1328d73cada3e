//! The copy of a reply, on its way from the proxy to the exchange's observation.

use std::io::Write;

use bytes::Bytes;
use flate2::write::GzDecoder;
use http::{HeaderMap, StatusCode, header};
use http_body::Frame;
use tokio::sync::mpsc;
use triwire_core::Error;

use crate::Ending;

/// The traffic waits while so many pieces are unread, so a long stream takes no more memory than a short one.
const MAX_UNREAD: usize = 4;
/// Compressed bytes are inflated so many at a time, since each may stand for a thousand.
const INFLATE_BYTES: usize = 4096;

pub(super) enum Piece {
    Head(StatusCode, HeaderMap),
    Data(Bytes),
    Trailers(HeaderMap),
    Complete,
    Failed(Ending, Error),
}

/// Dropping it before the end says that the caller has left.
pub(crate) struct Copier(mpsc::Sender<Piece>);

impl Copier {
    pub(super) fn new() -> (Self, mpsc::Receiver<Piece>) {
        let (sender, receiver) = mpsc::channel(MAX_UNREAD);
        (Self(sender), receiver)
    }

    pub(crate) async fn head(&self, status: StatusCode, headers: &HeaderMap) {
        self.send(Piece::Head(status, headers.clone())).await;
    }

    pub(crate) fn frame(&self, frame: &Frame<Bytes>) -> impl Future<Output = ()> + use<'_> {
        self.send(match frame.data_ref() {
            Some(data) => Piece::Data(data.clone()),
            None => Piece::Trailers(frame.trailers_ref().cloned().unwrap_or_default()),
        })
    }

    pub(crate) async fn complete(&self) {
        self.send(Piece::Complete).await;
    }

    pub(crate) async fn fail(&self, ending: Ending, error: Error) {
        self.send(Piece::Failed(ending, error)).await;
    }

    async fn send(&self, piece: Piece) {
        // This fails only if a watcher has panicked, and the traffic goes on without it.
        let _ = self.0.send(piece).await;
    }
}

/// Undoes the `Content-Encoding` of the copy.
pub(super) enum Inflater {
    Identity,
    Gzip(Box<GzDecoder<Vec<u8>>>),
    Unknown,
}

impl Inflater {
    pub(super) fn of(headers: &HeaderMap) -> Self {
        match headers.get(header::CONTENT_ENCODING).map(|coding| coding.as_bytes().to_ascii_lowercase()).as_deref() {
            None | Some(b"identity") => Self::Identity,
            Some(b"gzip") => Self::Gzip(Box::new(GzDecoder::new(Vec::new()))),
            Some(_) => Self::Unknown,
        }
    }

    /// Takes some bytes from the front of `data`, and gives what they stand for. `None` if that cannot be known.
    pub(super) fn inflate(&mut self, data: &mut Bytes) -> Option<Bytes> {
        match self {
            Self::Identity => Some(std::mem::take(data)),
            Self::Gzip(decoder) => {
                let compressed = data.split_to(data.len().min(INFLATE_BYTES));
                decoder.write_all(&compressed).and_then(|()| decoder.flush()).ok()?;
                Some(std::mem::take(decoder.get_mut()).into())
            }
            Self::Unknown => None,
        }
    }
}
