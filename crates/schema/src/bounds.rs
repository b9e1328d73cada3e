//! Limits that keep a stranger's schema or data from taking long to check.

use std::collections::BTreeSet;

use regex::RegexBuilder;
use serde_json::Value;

/// The values in a schema, once each `$ref` is written out.
const MAX_SCHEMA_VALUES: usize = 50_000;
const MAX_SCHEMA_DEPTH: usize = 64;
/// Each value of the data may give an error, which takes far more memory than the value.
pub(crate) const MAX_DATA_VALUES: usize = 100_000;
pub(crate) const REFERENCES: [&str; 3] = ["$ref", "$dynamicRef", "$recursiveRef"];
const MAX_PATTERNS: usize = 256;
const MAX_PATTERN_BYTES: usize = 4 << 10;
/// A pattern that compiles to more than this, as `\p{L}{100}` does, may take up to 10 MiB.
const LARGE_PATTERN_BYTES: usize = 256 << 10;
const MAX_LARGE_PATTERNS: usize = 4;

/// Says why a schema is past the limits.
pub(crate) fn check_schema(root: &Value) -> Result<(), String> {
    let mut expansion = Expansion { root, open: vec!["#"], left: MAX_SCHEMA_VALUES, patterns: BTreeSet::new() };
    expansion.walk(root, 0)?;
    check_patterns(&expansion.patterns)
}

fn check_patterns(patterns: &BTreeSet<&str>) -> Result<(), String> {
    if patterns.len() > MAX_PATTERNS || patterns.iter().map(|pattern| pattern.len()).sum::<usize>() > MAX_PATTERN_BYTES
    {
        return Err(format!(
            "it has more than {MAX_PATTERNS} patterns, or more than {MAX_PATTERN_BYTES} bytes of them"
        ));
    }
    let mut large = 0;
    for pattern in patterns {
        // In JSON Schema these two classes are ASCII, and so small.
        let alike = pattern.replace(r"\w", "[a-z]").replace(r"\d", "[0-9]");
        match RegexBuilder::new(&alike).size_limit(LARGE_PATTERN_BYTES).build() {
            Err(regex::Error::CompiledTooBig(_)) => large += 1,
            Err(regex::Error::Syntax(why)) if why.contains("not supported") => {
                return Err(format!("its pattern {pattern:?} has look-around or a backreference"));
            }
            _ => {}
        }
        if large > MAX_LARGE_PATTERNS {
            return Err(format!("it has more than {MAX_LARGE_PATTERNS} very large patterns"));
        }
    }
    Ok(())
}

struct Expansion<'a> {
    root: &'a Value,
    /// The references that are being written out. A recursive one counts once.
    open: Vec<&'a str>,
    left: usize,
    patterns: BTreeSet<&'a str>,
}

impl<'a> Expansion<'a> {
    fn walk(&mut self, value: &'a Value, depth: usize) -> Result<(), String> {
        self.left = self.left.checked_sub(1).ok_or_else(|| format!("it has more than {MAX_SCHEMA_VALUES} values"))?;
        if depth > MAX_SCHEMA_DEPTH {
            return Err(format!("it is nested more than {MAX_SCHEMA_DEPTH} deep"));
        }
        self.patterns.extend(value["pattern"].as_str());
        self.patterns.extend(value["patternProperties"].as_object().into_iter().flatten().map(|(key, _)| &**key));
        for keyword in REFERENCES {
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

/// How many values the data has, or `None` past the limit.
pub(crate) fn count_values(data: &Value) -> Option<usize> {
    let mut unvisited = vec![data];
    let mut count = 1;
    while let Some(value) = unvisited.pop() {
        let before = unvisited.len();
        unvisited.extend(children(value).take(MAX_DATA_VALUES));
        count += unvisited.len() - before;
        if count > MAX_DATA_VALUES {
            return None;
        }
    }
    Some(count)
}

pub(crate) fn children(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten().chain(value.as_object().into_iter().flat_map(|fields| fields.values()))
}
