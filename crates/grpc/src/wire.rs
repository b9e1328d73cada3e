//! What both halves need from tonic's framing.

use bytes::{Buf, Bytes};
use tonic::Status;
use tonic::codec::{BufferSettings, DecodeBuf, Decoder};

pub(crate) const MEDIA_TYPE: &str = "application/grpc";
pub(crate) const TIMEOUT: &str = "grpc-timeout";

/// tonic's default gives each call and each open stream 8 KiB, which few messages need.
pub(crate) fn small_buffers() -> BufferSettings {
    BufferSettings::new(512, 32 * 1024)
}

/// Yields each message undecoded, so that a fault in one becomes our error and not tonic's.
pub(crate) struct Frames;

impl Decoder for Frames {
    type Item = Bytes;
    type Error = Status;

    fn decode(&mut self, source: &mut DecodeBuf<'_>) -> Result<Option<Bytes>, Status> {
        Ok(Some(source.copy_to_bytes(source.remaining())))
    }

    fn buffer_settings(&self) -> BufferSettings {
        small_buffers()
    }
}

/// Whether this is tonic's own refusal of a message past the limit.
pub(crate) fn is_too_large(status: &Status) -> bool {
    status.code() == tonic::Code::OutOfRange && status.message().contains("message length too large")
}
