//! Faults in JSON that a tolerant reader lets pass.

use serde_json::Value;

use crate::report::{CheckResult, require};

/// Fields whose content is the sender's own, and follows no naming rule.
const OPAQUE: [&str; 7] = ["metadata", "data", "params", "header", "scopes", "schemes", "securitySchemes"];

pub(crate) fn check(json: &Value) -> CheckResult {
    if let Value::Array(list) = json {
        return list.iter().try_for_each(check);
    }
    json.as_object().into_iter().flatten().try_for_each(|(name, value)| {
        require(!name.contains('_'), format!("the field {name} is not in camelCase"))?;
        let text = value.as_str().unwrap_or_default();
        match &**name {
            "state" => require(text.starts_with("TASK_STATE_"), format!("the state {value} is not an enum's name")),
            "role" => require(text.starts_with("ROLE_"), format!("the role {value} is not an enum's name")),
            "timestamp" => {
                require(value.is_null() || text.ends_with('Z'), format!("the time {value} does not end in Z"))
            }
            _ if OPAQUE.contains(&&**name) => Ok(()),
            _ => check(value),
        }
    })
}

/// Checks the envelope of a JSON-RPC reply to the request with this id.
pub(crate) fn envelope(reply: &Value, id: &Value) -> CheckResult {
    require(reply["jsonrpc"] == "2.0", format!("jsonrpc is {}", reply["jsonrpc"]))?;
    require(reply["id"] == *id, format!("its id is {}, and the request's was {id}", reply["id"]))
}
