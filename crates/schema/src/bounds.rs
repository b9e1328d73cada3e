//! Limits that keep a stranger's schema or data from taking long to check.

use serde_json::Value;

/// The values in a schema, once each `$ref` is written out.
const MAX_SCHEMA_VALUES: usize = 50_000;
const MAX_SCHEMA_DEPTH: usize = 64;
/// Each value of the data may give an error, which takes far more memory than the value.
pub(crate) const MAX_DATA_VALUES: usize = 100_000;

/// Says why a schema is past the limits.
pub(crate) fn check_schema(root: &Value) -> Result<(), String> {
    Expansion { root, open: vec!["#"], left: MAX_SCHEMA_VALUES }.walk(root, 0)
}

struct Expansion<'a> {
    root: &'a Value,
    /// The references that are being written out. A recursive one counts once.
    open: Vec<&'a str>,
    left: usize,
}

impl<'a> Expansion<'a> {
    fn walk(&mut self, value: &'a Value, depth: usize) -> Result<(), String> {
        self.left = self.left.checked_sub(1).ok_or_else(|| format!("it has more than {MAX_SCHEMA_VALUES} values"))?;
        if depth > MAX_SCHEMA_DEPTH {
            return Err(format!("it is nested more than {MAX_SCHEMA_DEPTH} deep"));
        }
        for keyword in ["$ref", "$dynamicRef", "$recursiveRef"] {
            if let Some(reference) = value[keyword].as_str().filter(|reference| !self.open.contains(reference)) {
                let target = resolve(self.root, reference);
                let target = target.ok_or_else(|| format!("it refers to {reference:?}, which is no path within it"))?;
                self.open.push(reference);
                self.walk(target, depth + 1)?;
                self.open.pop();
            }
        }
        children(value).try_for_each(|child| self.walk(child, depth + 1))
    }
}

pub(crate) fn resolve<'a>(root: &'a Value, reference: &str) -> Option<&'a Value> {
    root.pointer(reference.strip_prefix('#')?)
}

pub(crate) fn is_too_large(data: &Value) -> bool {
    let mut unvisited = vec![data];
    let mut count = 1;
    while let Some(value) = unvisited.pop() {
        let before = unvisited.len();
        unvisited.extend(children(value).take(MAX_DATA_VALUES));
        count += unvisited.len() - before;
        if count > MAX_DATA_VALUES {
            return true;
        }
    }
    false
}

fn children(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten().chain(value.as_object().into_iter().flat_map(|fields| fields.values()))
}
