//! How much work a check would be, found out before it is made.
//!
//! Each alternative of a recursive schema is tried on each level of the data, so a few hundred bytes can take minutes.

use serde_json::Value;

use crate::bounds::{REFERENCES, children, resolve};

/// A comparison is one value of the data against one part of the schema. Each may leave an error in memory.
const BASE_COMPARISONS: usize = 10_000;
const COMPARISONS_FOR_EACH_VALUE: usize = 32;
const MAX_COMPARISONS: usize = 500_000;

/// Whether data with so many values would take more comparisons than its size explains.
pub(crate) fn is_excessive(root: &Value, data: &Value, values: usize) -> bool {
    let mut left = MAX_COMPARISONS.min(BASE_COMPARISONS + COMPARISONS_FOR_EACH_VALUE * values);
    let mut pending = vec![(root, data)];
    while let Some((schema, value)) = pending.pop() {
        let before = pending.len();
        pending.extend(for_the_same_value(root, schema).map(|part| (part, value)));
        pending.extend(for_its_fields(schema, value).chain(for_its_items(schema, value)).take(left + 1));
        let Some(rest) = left.checked_sub(pending.len() - before) else { return true };
        left = rest;
    }
    false
}

fn for_the_same_value<'a>(root: &'a Value, schema: &'a Value) -> impl Iterator<Item = &'a Value> {
    let referred = REFERENCES.into_iter().filter_map(|keyword| resolve(root, schema[keyword].as_str()?));
    let lists = ["allOf", "anyOf", "oneOf", "dependentSchemas", "dependencies"];
    referred.chain(those(schema, ["not", "if", "then", "else"])).chain(those(schema, lists).flat_map(children))
}

fn for_its_fields<'a>(schema: &'a Value, value: &'a Value) -> impl Iterator<Item = (&'a Value, &'a Value)> {
    value.as_object().into_iter().flatten().flat_map(move |(name, field)| {
        let own = schema["properties"].get(name).or(schema.get("additionalProperties"));
        let by_pattern = children(&schema["patternProperties"]);
        own.into_iter().chain(by_pattern).chain(schema.get("unevaluatedProperties")).map(move |part| (part, field))
    })
}

fn for_its_items<'a>(schema: &'a Value, value: &'a Value) -> impl Iterator<Item = (&'a Value, &'a Value)> {
    value.as_array().into_iter().flatten().enumerate().flat_map(move |(index, item)| {
        let keywords = ["prefixItems", "items", "additionalItems", "contains", "unevaluatedItems"];
        let parts =
            those(schema, keywords).filter_map(move |part| if part.is_array() { part.get(index) } else { Some(part) });
        parts.map(move |part| (part, item))
    })
}

fn those<'a, const N: usize>(schema: &'a Value, keywords: [&'static str; N]) -> impl Iterator<Item = &'a Value> {
    keywords.into_iter().filter_map(|keyword| schema.get(keyword))
}
