//! What both halves need from tonic's framing.

use bytes::{Buf, Bytes};
use tonic::Status;
use tonic::codec::{BufferSettings, DecodeBuf, Decoder};

pub(crate) const MEDIA_TYPE: &str = "application/grpc";
pub(crate) const TIMEOUT: &str = "grpc-timeout";

/// A flag for compression, and the length.
pub(crate) const FRAME_HEADER: usize = 5;

/// Frames the one message of a call or a reply, which has about this size.
pub(crate) fn frame(
    size: usize,
    write: impl FnOnce(&mut Vec<u8>) -> triwire_core::Result<()>,
) -> triwire_core::Result<Vec<u8>> {
    let mut frame = Vec::new();
    append_frame(&mut frame, size, write)?;
    Ok(frame)
}

/// The same, after the frames that a buffer holds already.
pub(crate) fn append_frame(
    buffer: &mut Vec<u8>,
    size: usize,
    write: impl FnOnce(&mut Vec<u8>) -> triwire_core::Result<()>,
) -> triwire_core::Result<()> {
    let start = buffer.len();
    buffer.reserve(FRAME_HEADER + size);
    buffer.extend_from_slice(&[0; FRAME_HEADER]);
    write(buffer)?;
    let length = u32::try_from(buffer.len() - start - FRAME_HEADER);
    let length = length.map_err(|_| triwire_core::Error::too_large("a gRPC message", u32::MAX as usize))?;
    buffer[start + 1..start + FRAME_HEADER].copy_from_slice(&length.to_be_bytes());
    Ok(())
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
        // tonic's default gives each call and each open stream 8 KiB, which few messages need.
        BufferSettings::new(512, 32 * 1024)
    }
}

/// Whether this is tonic's own refusal of a message past the limit.
#[cfg(feature = "client")]
pub(crate) fn is_too_large(status: &Status) -> bool {
    status.code() == tonic::Code::OutOfRange && status.message().contains("message length too large")
}
