//! An encrypted file: the keyring's header, and then segments that each open alone, so that a range can be read.

use std::ops::Range;

use bytes::{Bytes, BytesMut};
use triwire_core::Result;
use triwire_http::files::FileStream;
use triwire_server::store::{Cipher, Keyring, StoreError};

use crate::bucket::failed;

/// How many of the file's bytes each segment but the last holds.
const SEGMENT: u64 = 64 * 1024;
const STORED_SEGMENT: u64 = SEGMENT + Cipher::TAG_BYTES as u64;
pub(crate) const HEADER: u64 = Keyring::HEADER_BYTES as u64;

/// The size of the file that is stored in this many bytes.
pub(crate) fn plain_size(stored: u64) -> u64 {
    let segments = stored.saturating_sub(HEADER);
    segments.saturating_sub(segments.div_ceil(STORED_SEGMENT) * Cipher::TAG_BYTES as u64)
}

/// How many bytes a file of this size is stored in.
pub(crate) fn stored_size(plain: u64) -> u64 {
    plain.saturating_add(HEADER + plain.div_ceil(SEGMENT).max(1) * Cipher::TAG_BYTES as u64)
}

/// The stored bytes that hold this range of a file of this size. The range is not empty.
pub(crate) fn stored_range(range: &Range<u64>, size: u64) -> Range<u64> {
    let end = HEADER + range.end.div_ceil(SEGMENT) * STORED_SEGMENT;
    HEADER + range.start / SEGMENT * STORED_SEGMENT..end.min(stored_size(size))
}

/// Encrypts a file as it passes.
pub(crate) struct Sealer {
    cipher: Cipher,
    index: u64,
    /// The header, until it has been given.
    ready: Vec<u8>,
    /// Held back until it is known whether more follows.
    segment: Vec<u8>,
}

impl Sealer {
    /// `None` if there is no key.
    pub(crate) fn new(keys: &Keyring) -> Option<Self> {
        let (header, cipher) = keys.begin_sealing()?;
        Some(Self { cipher, index: 0, ready: header.into(), segment: Vec::new() })
    }

    /// Gives what can be stored so far.
    pub(crate) fn add(&mut self, mut plain: &[u8]) -> Bytes {
        while !plain.is_empty() {
            if self.segment.len() as u64 == SEGMENT {
                self.seal(false);
            }
            let (fitting, rest) = plain.split_at(plain.len().min(SEGMENT as usize - self.segment.len()));
            self.segment.extend_from_slice(fitting);
            plain = rest;
        }
        std::mem::take(&mut self.ready).into()
    }

    pub(crate) fn finish(mut self) -> Bytes {
        self.seal(true);
        self.ready.into()
    }

    fn seal(&mut self, is_last: bool) {
        self.cipher.seal(self.index, is_last, &mut self.segment);
        self.index += 1;
        self.ready.append(&mut self.segment);
    }
}

/// This range of a file of this size, from the bytes of its [`stored_range`].
pub(crate) fn open(cipher: Cipher, mut stored: FileStream, range: Range<u64>, size: u64) -> FileStream {
    let chunks = async_stream::try_stream! {
        let mut buffer = BytesMut::new();
        for index in range.start / SEGMENT..range.end.div_ceil(SEGMENT) {
            let start = index * SEGMENT;
            let end = size.min(start + SEGMENT);
            let mut segment = take(&mut stored, &mut buffer, (end - start) as usize + Cipher::TAG_BYTES).await?;
            cipher.open(index, end == size, &mut segment).map_err(failed)?;
            yield Bytes::from(segment).slice((range.start.max(start) - start) as usize..(range.end.min(end) - start) as usize);
        }
    };
    FileStream::new::<Bytes, triwire_core::Error>(chunks)
}

async fn take(stored: &mut FileStream, buffer: &mut BytesMut, length: usize) -> Result<Vec<u8>> {
    while buffer.len() < length {
        let cut = || failed(StoreError::damaged("an encrypted file is cut"));
        buffer.extend_from_slice(&stored.chunk().await?.ok_or_else(cut)?);
    }
    Ok(buffer.split_to(length).into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn every_range_of_a_file_of_any_size_reads_back_and_a_file_cut_at_a_segment_does_not() {
        let keys = Keyring::new([[7; 32]]).unwrap();
        let read = async |stored: &[u8], range: Range<u64>| {
            let size = plain_size(stored.len() as u64);
            let held = stored_range(&range, size);
            let bytes = stored[held.start as usize..held.end as usize].to_vec();
            open(keys.begin_opening(stored).unwrap(), bytes.into(), range, size).bytes(usize::MAX).await
        };
        let edges = [0, 1, SEGMENT - 1, SEGMENT, SEGMENT + 1, 2 * SEGMENT, 2 * SEGMENT + 5];
        for size in edges {
            let plain = Vec::from_iter((0..size).map(|index| (index % 251) as u8));
            let mut sealer = Sealer::new(&keys).unwrap();
            let mut stored = Vec::from_iter(plain.chunks(40_000).flat_map(|chunk| sealer.add(chunk)));
            stored.extend(sealer.finish());
            assert_eq!((stored.len() as u64, plain_size(stored.len() as u64)), (stored_size(size), size));
            for range in edges.iter().flat_map(|&start| edges.map(|end| start..end)) {
                if !range.is_empty() && range.end <= size {
                    assert!(
                        read(&stored, range.clone()).await.unwrap() == plain[range.start as usize..range.end as usize]
                    );
                }
            }
            if size > SEGMENT {
                assert!(read(&stored[..(HEADER + STORED_SEGMENT) as usize], 0..SEGMENT).await.is_err());
            }
        }
    }
}
