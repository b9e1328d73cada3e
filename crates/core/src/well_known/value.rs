//! `google.protobuf.Value` and `Struct` over serde_json's types, which keep integers exact.

use std::ops::{Deref, DerefMut};

use bytes::{Buf, BufMut};
use prost::encoding::{self, DecodeContext, WireType, encode_key, encode_varint, encoded_len_varint};
use prost::{DecodeError, Message};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value as Json};

use crate::json::{WriteJson, by_serde};

/// A [`Value`](Json) in a protocol type, where it needs a protobuf encoding too.
///
/// Integers are exact in JSON; protobuf carries every number as a double.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
#[expect(clippy::exhaustive_structs, reason = "a newtype")]
pub struct ProtoValue(pub Json);

/// A JSON object, as metadata and claims are. Whatever takes one also takes `json!({…})`, or an array of pairs.
///
/// ```
/// use triwire_core::{Message, json};
///
/// let message = Message::user("hello").with_metadata(json!({ "tone": "dry", "tags": ["a", "b"] }));
/// assert_eq!(message.metadata.unwrap()["tags"][1], "b");
/// ```
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
#[expect(clippy::exhaustive_structs, reason = "a newtype")]
pub struct Struct(pub Map<String, Json>);

macro_rules! newtype {
    ($outer:ty, $inner:ty) => {
        impl Deref for $outer {
            type Target = $inner;

            fn deref(&self) -> &$inner {
                &self.0
            }
        }

        impl DerefMut for $outer {
            fn deref_mut(&mut self) -> &mut $inner {
                &mut self.0
            }
        }

        impl From<$inner> for $outer {
            fn from(inner: $inner) -> Self {
                Self(inner)
            }
        }

        impl From<$outer> for $inner {
            fn from(outer: $outer) -> Self {
                outer.0
            }
        }
    };
}
newtype!(ProtoValue, Json);
newtype!(Struct, Map<String, Json>);

impl<K: Into<String>, V: Into<Json>, const N: usize> From<[(K, V); N]> for Struct {
    fn from(fields: [(K, V); N]) -> Self {
        Self(fields.into_iter().map(|(key, value)| (key.into(), value.into())).collect())
    }
}

/// An object gives its fields, and null gives none. Any other value is kept whole, as the one field `value`.
impl From<Json> for Struct {
    fn from(value: Json) -> Self {
        match value {
            Json::Object(fields) => Self(fields),
            Json::Null => Self::default(),
            other => Self::from([("value", other)]),
        }
    }
}

impl WriteJson for ProtoValue {
    fn write_json(&self, buffer: &mut Vec<u8>) {
        by_serde(buffer, self);
    }
}

impl WriteJson for Struct {
    fn write_json(&self, buffer: &mut Vec<u8>) {
        by_serde(buffer, self);
    }
}

const NULL: u32 = 1;
const NUMBER: u32 = 2;
const STRING: u32 = 3;
const BOOL: u32 = 4;
const OBJECT: u32 = 5;
const LIST: u32 = 6;

impl Message for ProtoValue {
    fn encode_raw(&self, buf: &mut impl BufMut) {
        put_value(self, buf);
    }

    fn merge_field(
        &mut self,
        tag: u32,
        wire_type: WireType,
        buf: &mut impl Buf,
        ctx: DecodeContext,
    ) -> Result<(), DecodeError> {
        macro_rules! read {
            ($kind:ident, $start:expr) => {{
                let mut value = $start;
                encoding::$kind::merge(wire_type, &mut value, buf, ctx)?;
                value
            }};
        }
        self.0 = match tag {
            NULL => {
                read!(int32, 0);
                Json::Null
            }
            NUMBER => number(read!(double, 0.0)),
            STRING => read!(string, String::new()).into(),
            BOOL => read!(bool, false).into(),
            OBJECT => read!(message, Struct::default()).0.into(),
            LIST => read!(message, List::default()).values.into(),
            _ => return encoding::skip_field(wire_type, tag, buf, ctx),
        };
        Ok(())
    }

    fn encoded_len(&self) -> usize {
        value_len(self)
    }

    fn clear(&mut self) {
        self.0 = Json::Null;
    }
}

impl Message for Struct {
    fn encode_raw(&self, buf: &mut impl BufMut) {
        put_object(self, buf);
    }

    fn merge_field(
        &mut self,
        tag: u32,
        wire_type: WireType,
        buf: &mut impl Buf,
        ctx: DecodeContext,
    ) -> Result<(), DecodeError> {
        if tag != 1 {
            return encoding::skip_field(wire_type, tag, buf, ctx);
        }
        let mut field = Field::default();
        encoding::message::merge(wire_type, &mut field, buf, ctx)?;
        self.0.insert(field.key, field.value.unwrap_or_default().0);
        Ok(())
    }

    fn encoded_len(&self) -> usize {
        object_len(self)
    }

    fn clear(&mut self) {
        self.0.clear();
    }
}

#[derive(Message)]
struct Field {
    #[prost(string, tag = "1")]
    key: String,
    #[prost(message, optional, tag = "2")]
    value: Option<ProtoValue>,
}

#[derive(Message)]
struct List {
    #[prost(message, repeated, tag = "1")]
    values: Vec<ProtoValue>,
}

/// Makes each number such as `1.0` an integer. Protobuf carries all numbers as doubles, and peers that pass JSON through
/// it write them so.
pub fn restore_integers(json: &mut Json) {
    match json {
        Json::Array(list) => list.iter_mut().for_each(restore_integers),
        Json::Object(fields) => fields.values_mut().for_each(restore_integers),
        Json::Number(double) if double.is_f64() => *json = number(double.as_f64().unwrap_or_default()),
        _ => {}
    }
}

/// A whole double becomes an integer, so that `1` is not written `1.0`. What JSON has no number for becomes text.
fn number(double: f64) -> Json {
    const LARGEST_EXACT: f64 = (1_u64 << 53) as f64;
    match double {
        _ if double.fract() == 0.0 && double.abs() <= LARGEST_EXACT => (double as i64).into(),
        _ if double.is_nan() => "NaN".into(),
        f64::INFINITY => "Infinity".into(),
        f64::NEG_INFINITY => "-Infinity".into(),
        _ => double.into(),
    }
}

/// The size of a length-delimited field whose number is below 16.
fn delimited(len: usize) -> usize {
    1 + encoded_len_varint(len as u64) + len
}

fn value_len(value: &Json) -> usize {
    match value {
        Json::Null | Json::Bool(_) => 2,
        Json::Number(_) => 9,
        Json::String(text) => delimited(text.len()),
        Json::Object(object) => delimited(object_len(object)),
        Json::Array(list) => delimited(list_len(list)),
    }
}

fn object_len(object: &Map<String, Json>) -> usize {
    object.iter().map(|(key, value)| delimited(delimited(key.len()) + delimited(value_len(value)))).sum()
}

fn list_len(list: &[Json]) -> usize {
    list.iter().map(|value| delimited(value_len(value))).sum()
}

fn put_header(tag: u32, len: usize, buf: &mut impl BufMut) {
    encode_key(tag, WireType::LengthDelimited, buf);
    encode_varint(len as u64, buf);
}

fn put_value(value: &Json, buf: &mut impl BufMut) {
    match value {
        Json::Null => encoding::int32::encode(NULL, &0, buf),
        Json::Number(number) => encoding::double::encode(NUMBER, &number.as_f64().unwrap_or(f64::NAN), buf),
        Json::String(text) => encoding::string::encode(STRING, text, buf),
        Json::Bool(value) => encoding::bool::encode(BOOL, value, buf),
        Json::Object(object) => {
            put_header(OBJECT, object_len(object), buf);
            put_object(object, buf);
        }
        Json::Array(list) => {
            put_header(LIST, list_len(list), buf);
            for value in list {
                put_header(1, value_len(value), buf);
                put_value(value, buf);
            }
        }
    }
}

fn put_object(object: &Map<String, Json>, buf: &mut impl BufMut) {
    for (key, value) in object {
        let len = value_len(value);
        put_header(1, delimited(key.len()) + delimited(len), buf);
        encoding::string::encode(1, key, buf);
        put_header(2, len, buf);
        put_value(value, buf);
    }
}
