//! The JSON-RPC 2.0 wrapping of a request and of its response.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Value, json};
use triwire_core::{Error, ErrorKind, Operation, Request, Result, StreamResponse, from_json};
use triwire_http::server::Framing;
use triwire_http::{ErrorDetails, write_json};

/// Every event of a stream repeats the id.
const LONGEST_ID: usize = 1024;

/// A request's id exactly as it was written; null when it had none, or could not be read.
#[derive(Default)]
pub(super) struct Id(Option<Box<RawValue>>);

pub(super) struct Call {
    pub(super) id: Id,
    pub(super) request: Result<Request>,
}

/// Takes any JSON in any member, so that a wrong one still gets an answer with the caller's id.
#[derive(Deserialize)]
struct Envelope<'a> {
    #[serde(borrow)]
    jsonrpc: Option<&'a RawValue>,
    #[serde(borrow)]
    id: Option<&'a RawValue>,
    #[serde(borrow)]
    method: Option<&'a RawValue>,
    #[serde(borrow)]
    params: Option<&'a RawValue>,
}

fn invalid(message: &str) -> Error {
    Error::new(ErrorKind::InvalidRequest, message)
}

impl Call {
    pub(super) fn read(body: &[u8]) -> Self {
        match Envelope::read(body) {
            Ok(envelope) => Self { id: Id(envelope.id.map(ToOwned::to_owned)), request: envelope.request() },
            Err(error) => Self { id: Id::default(), request: Err(error) },
        }
    }
}

impl<'a> Envelope<'a> {
    fn read(body: &'a [u8]) -> Result<Self> {
        let body = body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(body).trim_ascii_start();
        let Some(envelope) = serde_json::from_slice::<Self>(body).ok().filter(|_| body.starts_with(b"{")) else {
            from_json::<Value>(body)?;
            return Err(invalid("a request is one JSON object, with each member once; batches are not supported"));
        };
        match envelope.id.map(RawValue::get) {
            Some(id) if id.starts_with(['{', '[', 't', 'f']) => Err(invalid("id: must be a string or a number")),
            Some(id) if id.len() > LONGEST_ID => {
                Err(invalid(&format!("id: longer than the limit of {LONGEST_ID} bytes")))
            }
            _ => Ok(envelope),
        }
    }

    fn request(&self) -> Result<Request> {
        if text(self.jsonrpc).as_deref() != Some("2.0") {
            return Err(invalid(r#"jsonrpc: must be "2.0""#));
        }
        let method = text(self.method).ok_or_else(|| invalid("method: must be a string"))?;
        let operation = Operation::from_name(&method).ok_or_else(|| {
            let known: Vec<&str> = Operation::ALL.iter().map(|operation| operation.name()).collect();
            Error::new(ErrorKind::MethodNotFound, format!("no method {method:?}; A2A 1.0 has {}", known.join(", ")))
        })?;
        operation.request_from_json(self.params.map_or("{}", RawValue::get).as_bytes())
    }
}

fn text(member: Option<&RawValue>) -> Option<Cow<'_, str>> {
    #[derive(Deserialize)]
    struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

    serde_json::from_str::<Text>(member?.get()).ok().map(|text| text.0)
}

impl Id {
    pub(super) fn write_result(&self, buffer: &mut Vec<u8>, result: &impl Serialize) {
        self.write(buffer, br#","result":"#, result);
    }

    pub(super) fn write_error(&self, buffer: &mut Vec<u8>, error: &Error) {
        let (code, data) = (error.kind().jsonrpc_code(), ErrorDetails::of(error));
        self.write(buffer, br#","error":"#, &json!({ "code": code, "message": error.message(), "data": data }));
    }

    fn write(&self, buffer: &mut Vec<u8>, member: &[u8], value: &impl Serialize) {
        buffer.extend_from_slice(br#"{"jsonrpc":"2.0","id":"#);
        buffer.extend_from_slice(self.0.as_deref().map_or("null", RawValue::get).as_bytes());
        buffer.extend_from_slice(member);
        write_json(buffer, value);
        buffer.push(b'}');
    }
}

impl Framing for Id {
    fn event(&self, buffer: &mut Vec<u8>, event: &StreamResponse) {
        self.write_result(buffer, event);
    }

    fn error(&self, buffer: &mut Vec<u8>, error: &Error) {
        self.write_error(buffer, error);
    }
}
