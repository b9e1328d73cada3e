//! Reading the usual call in one pass: a faultless one of 1.0, whose method comes before its parameters.

use std::fmt;

use serde::Deserializer;
use serde::de::{Error, MapAccess, Visitor};
use serde_json::value::RawValue;
use triwire_core::{Operation, Request};

/// The id and the request. Any other call gives `None`, and is left to the reader that can say what is wrong.
pub(super) fn read(body: &[u8]) -> Option<(&RawValue, Request)> {
    let mut source = serde_json::Deserializer::from_str(str::from_utf8(body).ok()?);
    source.deserialize_map(Members).ok().filter(|_| source.end().is_ok())
}

struct Members;

impl<'de> Visitor<'de> for Members {
    type Value = (&'de RawValue, Request);

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a call")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<Self::Value, A::Error> {
        let unusual = || A::Error::custom("an unusual call");
        let (mut version, mut id, mut operation, mut request) = (None, None, None, None);
        while let Some(name) = members.next_key()? {
            match (name, operation) {
                ("jsonrpc", _) if version.is_none() => version = Some(members.next_value()?),
                ("id", _) if id.is_none() => id = Some(members.next_value()?),
                ("method", None) => operation = Some(Operation::from_name(members.next_value()?).ok_or_else(unusual)?),
                ("params", Some(operation)) if request.is_none() => request = Some(members.next_value_seed(operation)?),
                _ => return Err(unusual()),
            }
        }
        id.zip(request).filter(|_| version == Some("2.0")).ok_or_else(unusual)
    }
}
