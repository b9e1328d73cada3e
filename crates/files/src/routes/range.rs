//! Which bytes of a file a request asks for, by RFC 9110, section 14.

use std::ops::Range;

use http::{HeaderMap, HeaderValue, Response, StatusCode, header};

#[derive(Debug)]
pub(super) enum Wanted {
    Whole,
    Part(Range<u64>),
    /// Only bytes that the file does not have.
    Beyond,
}

impl Wanted {
    /// A server may ignore `Range`, and we do where it is malformed or has several ranges.
    pub(super) fn of(headers: &HeaderMap, etag: &HeaderValue, size: u64) -> Self {
        let is_same_file = headers.get(header::IF_RANGE).is_none_or(|known| known == etag);
        let asked = headers.get(header::RANGE).filter(|_| is_same_file);
        match asked.and_then(|asked| parse(asked.to_str().ok()?, size)) {
            None => Self::Whole,
            Some(range) if range.is_empty() => Self::Beyond,
            Some(range) => Self::Part(range),
        }
    }

    /// Sets a response's status and headers, and gives the bytes for its body.
    pub(super) fn answer<B>(self, response: &mut Response<B>, size: u64) -> Range<u64> {
        let (status, content_range, range) = match self {
            Self::Whole => (StatusCode::OK, None, 0..size),
            Self::Part(range) => {
                (StatusCode::PARTIAL_CONTENT, Some(format!("bytes {}-{}/{size}", range.start, range.end - 1)), range)
            }
            Self::Beyond => (StatusCode::RANGE_NOT_SATISFIABLE, Some(format!("bytes */{size}")), 0..0),
        };
        *response.status_mut() = status;
        let headers = response.headers_mut();
        headers.insert(header::CONTENT_LENGTH, (range.end - range.start).into());
        if let Some(text) = content_range {
            headers.insert(header::CONTENT_RANGE, text.try_into().expect("digits are a valid header"));
        }
        range
    }
}

/// The range within a file of this size, which is empty if the file has none of it.
fn parse(header: &str, size: u64) -> Option<Range<u64>> {
    let (first, last) = header.strip_prefix("bytes=")?.trim().split_once('-')?;
    if first.is_empty() {
        return Some(size.saturating_sub(last.parse().ok()?)..size);
    }
    let first: u64 = first.parse().ok()?;
    let last: u64 = if last.is_empty() { u64::MAX } else { last.parse().ok()? };
    (first <= last).then(|| first..last.saturating_add(1).min(size))
}
