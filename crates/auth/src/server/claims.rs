//! Finding a claim, and what it grants.

use serde_json::Value;
use triwire_core::Struct;

/// The claims that hold scopes, as a list or as words.
const SCOPES: [&str; 2] = ["scope", "scp"];

/// The claim of this very name, or else the one that its dots lead to, such as `realm_access.roles`.
pub(super) fn find<'a>(claims: &'a Struct, name: &str) -> Option<&'a Value> {
    follow(&|key| claims.get(key), name)
}

/// Tries each dot in turn, since a key may have dots of its own, as a URL does.
fn follow<'a>(member: &dyn Fn(&str) -> Option<&'a Value>, path: &str) -> Option<&'a Value> {
    member(path).or_else(|| {
        path.match_indices('.').find_map(|(dot, _)| {
            let inner = member(&path[..dot])?.as_object()?;
            follow(&|key| inner.get(key), &path[dot + 1..])
        })
    })
}

/// Whether the claim is this value, or a list that holds it.
pub(super) fn has(claims: &Struct, name: &str, wanted: &Value) -> bool {
    match find(claims, name) {
        Some(Value::String(words)) if SCOPES.contains(&name) => {
            wanted == words || words.split(' ').any(|word| wanted == word)
        }
        Some(claim) => holds(claim, wanted),
        None => false,
    }
}

/// Whether a claim matches. The string `"true"` matches `true` too, since a command line gives only strings.
fn holds(claim: &Value, wanted: &Value) -> bool {
    match claim {
        Value::Array(list) => claim == wanted || list.iter().any(|item| holds(item, wanted)),
        Value::Bool(_) | Value::Number(_) => claim == wanted || wanted.as_str() == Some(&claim.to_string()),
        _ => claim == wanted,
    }
}
