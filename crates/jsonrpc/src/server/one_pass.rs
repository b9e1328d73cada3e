//! The fast path: reading a valid call of 1.0 in one pass, if its method comes before its parameters.

use std::fmt;

use serde::Deserializer;
use serde::de::{Error, MapAccess, Visitor};
use serde_json::value::RawValue;
use triwire_core::{Operation, Request};

/// The id and the request. Any other call gives `None`, and is left to the reader that can say what is wrong.
pub(super) fn read(body: &[u8]) -> Option<(&RawValue, Request)> {
    let mut source = serde_json::Deserializer::from_str(str::from_utf8(body).ok()?);
    let mut request = None;
    let id = source.deserialize_map(Members { request: &mut request }).ok()?;
    source.end().ok()?;
    Some((id, request?))
}

/// Gives the id. The request is large, so it is left in its place and not passed back through the parser.
struct Members<'a> {
    request: &'a mut Option<Request>,
}

impl<'de> Visitor<'de> for Members<'_> {
    type Value = &'de RawValue;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a call")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<Self::Value, A::Error> {
        let give_up = || A::Error::custom("not for the fast path");
        let mut version = None;
        let mut id = None;
        let mut operation = None;
        let request = self.request;
        while let Some(name) = members.next_key()? {
            match (name, operation) {
                ("jsonrpc", _) if version.is_none() => version = Some(members.next_value()?),
                ("id", _) if id.is_none() => id = Some(members.next_value()?),
                ("method", None) => operation = Some(Operation::from_name(members.next_value()?).ok_or_else(give_up)?),
                ("params", Some(operation)) if request.is_none() => {
                    *request = Some(members.next_value_seed(operation)?)
                }
                _ => return Err(give_up()),
            }
        }
        match (version, id) {
            (Some("2.0"), Some(id)) => Ok(id),
            _ => Err(give_up()),
        }
    }
}
