//! Putting the tap's addresses into a card. Every other byte stays, so unknown fields and their order do too.

use std::ops::Range;

use bytes::{BufMut, Bytes};
use http::header;
use prost::encoding::{self, DecodeContext, WireType};
use serde::Deserialize;
use serde_json::value::RawValue;
use triwire_client::read_card;
use triwire_core::json;
use triwire_http::server::Body;

use super::addresses::Addresses;
use super::body::Buffered;
use crate::exchange::MAX_MESSAGE_BYTES;

/// A flag for compression, and the length.
const GRPC_FRAME_HEADER: usize = 5;
/// The field that lists interfaces in 1.0, and is the first one's URL in 0.3.
const MAIN_FIELD: u32 = 3;
/// The field that lists further interfaces in 0.3.
const ADDITIONAL_INTERFACES: u32 = 15;
const INTERFACE_URL: u32 = 1;

/// How a reply holds its card.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Form {
    Json,
    Protobuf,
    ProtobufV03,
}

type OnTap<'a> = &'a dyn Fn(&str) -> Option<String>;

/// The response with the card that it holds rewritten. Anything else passes as it is.
pub(super) async fn rewrite(
    response: http::Response<Body>,
    form: Form,
    addresses: &Addresses,
    tap: &str,
) -> http::Response<Body> {
    let (mut head, body) = response.into_parts();
    if http_body::Body::is_end_stream(&body) {
        return http::Response::from_parts(head, body);
    }
    let mut body = Buffered::read(body, MAX_MESSAGE_BYTES).await;
    if let Buffered::Whole { data, .. } = &mut body {
        let on_tap = |address: &str| addresses.on_tap(address, tap);
        let rewritten = if form == Form::Json {
            if let Ok(card) = read_card(data) {
                addresses.learn(&card);
            }
            in_json(data, &on_tap)
        } else {
            in_grpc_frame(data, form, &on_tap)
        };
        if let Some(rewritten) = rewritten {
            *data = Bytes::from(rewritten);
            if let Some(length) = head.headers.get_mut(header::CONTENT_LENGTH) {
                *length = data.len().into();
            }
        } else {
            tracing::warn!("the tap cannot read a reply that should be a card; a caller that can will go past the tap");
        }
    }
    http::Response::from_parts(head, body.into_body())
}

/// The fields with addresses, in a card of either version, in an interface, or in a JSON-RPC reply.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Holder<'a> {
    #[serde(borrow)]
    url: Option<&'a RawValue>,
    #[serde(borrow, alias = "supported_interfaces")]
    supported_interfaces: Option<Vec<Holder<'a>>>,
    #[serde(borrow, alias = "additional_interfaces")]
    additional_interfaces: Option<Vec<Holder<'a>>>,
    #[serde(borrow)]
    result: Option<Box<Holder<'a>>>,
}

impl<'a> Holder<'a> {
    fn urls(self) -> Vec<&'a str> {
        let lists = [self.supported_interfaces, self.additional_interfaces, self.result.map(|card| vec![*card])];
        let inner = lists.into_iter().flatten().flatten().flat_map(Self::urls);
        self.url.map(RawValue::get).into_iter().chain(inner).collect()
    }
}

fn in_json(json: &[u8], on_tap: OnTap<'_>) -> Option<Vec<u8>> {
    let json = str::from_utf8(json).ok()?;
    let urls = serde_json::from_str::<Holder<'_>>(json.trim_start_matches('\u{feff}')).ok()?.urls();
    let mut changes: Vec<(Range<usize>, String)> = Vec::new();
    for literal in urls {
        if let Some(address) = serde_json::from_str::<String>(literal).ok().and_then(|address| on_tap(&address)) {
            // The literal is borrowed from the document, so its address gives its place.
            let start = literal.as_ptr().addr() - json.as_ptr().addr();
            changes.push((start..start + literal.len(), json!(address).to_string()));
        }
    }
    changes.sort_by_key(|(place, _)| place.start);
    let mut rewritten = json.to_owned();
    for (place, address) in changes.into_iter().rev() {
        rewritten.replace_range(place, &address);
    }
    Some(rewritten.into())
}

fn in_grpc_frame(frame: &[u8], form: Form, on_tap: OnTap<'_>) -> Option<Vec<u8>> {
    let Some(([0, ..], card)) = frame.split_first_chunk::<GRPC_FRAME_HEADER>() else { return None };
    let url = |address: &[u8]| on_tap(str::from_utf8(address).ok()?).map(String::into_bytes);
    let interface =
        |message: &[u8]| map_fields(message, |field, value| if field == INTERFACE_URL { url(value) } else { None });
    let card = map_fields(card, |field, value| match (field, form) {
        (MAIN_FIELD, Form::ProtobufV03) => url(value),
        (MAIN_FIELD, Form::Protobuf) | (ADDITIONAL_INTERFACES, Form::ProtobufV03) => interface(value),
        _ => None,
    })?;
    let mut frame = vec![0];
    frame.put_u32(card.len().try_into().ok()?);
    frame.extend(card);
    Some(frame)
}

/// A protobuf message in which `change` may replace each string or inner message, by its field's number.
fn map_fields(mut message: &[u8], change: impl Fn(u32, &[u8]) -> Option<Vec<u8>>) -> Option<Vec<u8>> {
    let mut changed = Vec::new();
    while !message.is_empty() {
        let start = message;
        let (field, wire_type) = encoding::decode_key(&mut message).ok()?;
        if wire_type == WireType::LengthDelimited {
            let mut value = Vec::new();
            encoding::bytes::merge(wire_type, &mut value, &mut message, DecodeContext::default()).ok()?;
            encoding::bytes::encode(field, &change(field, &value).unwrap_or(value), &mut changed);
        } else {
            encoding::skip_field(wire_type, field, &mut message, DecodeContext::default()).ok()?;
            changed.extend_from_slice(&start[..start.len() - message.len()]);
        }
    }
    Some(changed)
}
