use serde_json::json;
use triwire_http::ErrorDetails;
use triwire_rest::Dialect;

use crate::codec::{Encoding, Translation};
use crate::shape::Form;

/// HTTP+JSON as 0.3 has it.
pub static REST: Dialect = Dialect {
    codec: &Translation(ProtoJson),
    prefix: "/v1",
    card: "card",
    subscribes_by_get: true,
    // 0.3 does not say. Its JavaScript client reads `code`, and its conformance kit reads `error`.
    error: |_, error| {
        let (kind, data) = (error.kind(), ErrorDetails::of(error));
        json!({ "code": kind.jsonrpc_code(), "error": kind.name(), "message": error.message(), "data": data })
    },
};

#[derive(Debug)]
struct ProtoJson;

impl Encoding for ProtoJson {
    const FORM: Form = Form::Proto;
}
