//! A file's name and media type in headers. Both are a stranger's text, and a file is never a page of our origin.

use http::{HeaderMap, HeaderValue, header};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use triwire_core::{Error, Result};

use crate::layout::About;

const OPAQUE: &str = "application/octet-stream";
/// The types that no browser runs or applies to a page, beside most images, sounds and videos.
const PASSIVE: [&str; 6] =
    ["application/json", "application/pdf", "application/zip", "text/csv", "text/markdown", "text/plain"];
/// What RFC 8187 escapes in a header's parameter.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');

/// The media type of an upload. Refuses a body that is not simply the file.
pub(super) fn uploaded_type(headers: &HeaderMap) -> Result<&str> {
    if headers.contains_key(header::CONTENT_RANGE) {
        return Err(Error::invalid("Content-Range", "is not supported; send the whole file in one request"));
    }
    if headers.get(header::CONTENT_ENCODING).is_some_and(|encoding| encoding != "identity") {
        return Err(Error::invalid("Content-Encoding", "is not supported; send the file as it is"));
    }
    if triwire_http::media_type(headers).eq_ignore_ascii_case("multipart/form-data") {
        return Err(Error::invalid("Content-Type", "is a form; send the file itself as the body, as `curl -T` does"));
    }
    match headers.get(header::CONTENT_TYPE).filter(|value| !value.is_empty()) {
        Some(value) => value.to_str().map_err(|_| Error::invalid("Content-Type", "is not ASCII")),
        None => Ok(OPAQUE),
    }
}

pub(super) fn of_download(id: &str, about: &About) -> HeaderMap {
    let plain = |text: String| HeaderValue::try_from(text).expect("only letters, digits and a few signs are left");
    HeaderMap::from_iter([
        (header::CONTENT_TYPE, plain(served_type(&about.media_type))),
        (header::CONTENT_DISPOSITION, plain(disposition(&about.name))),
        (header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff")),
        (header::CONTENT_SECURITY_POLICY, HeaderValue::from_static("sandbox; default-src 'none'")),
        (header::CACHE_CONTROL, HeaderValue::from_static("private, no-store")),
        (header::ACCEPT_RANGES, HeaderValue::from_static("bytes")),
        // A file never changes.
        (header::ETAG, plain(format!("\"{id}\""))),
    ])
}

fn served_type(declared: &str) -> String {
    let essence = declared.split(';').next().unwrap_or_default().trim().to_ascii_lowercase();
    let (kind, subtype) = essence.split_once('/').unwrap_or_default();
    // Without `+`, which leaves out SVG and all other XML.
    let is_plain =
        !subtype.is_empty() && subtype.chars().all(|each| each.is_ascii_alphanumeric() || "-.".contains(each));
    let is_passive = PASSIVE.contains(&&*essence) || matches!(kind, "image" | "audio" | "video") && is_plain;
    if is_passive { essence } else { OPAQUE.into() }
}

/// The last part of the name, in ASCII for curl and whole for browsers.
fn disposition(name: &str) -> String {
    let name = name.rsplit(['/', '\\']).next().unwrap_or_default().trim_start_matches('.');
    let name = name.replace(char::is_control, "_");
    if name.is_empty() {
        return "attachment".into();
    }
    let ascii = name.replace(|each: char| !each.is_ascii_alphanumeric() && !" -._".contains(each), "_");
    format!("attachment; filename=\"{ascii}\"; filename*=UTF-8''{}", utf8_percent_encode(&name, ESCAPED))
}
