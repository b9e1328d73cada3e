//! The options file. It is read as flags, so that one parser checks a setting wherever it came from.

use std::path::Path;

use toml::{Table, Value};
use triwire_core::{Error, Result};

pub(super) fn flags(path: &Path) -> Result<Vec<String>> {
    let text = std::fs::read_to_string(path).map_err(|error| Error::setup(error.to_string()))?;
    let table: Table = text.parse().map_err(|error: toml::de::Error| {
        // toml's own report quotes the line, which may hold a secret.
        let line = text[..error.span().map_or(0, |span| span.start)].matches('\n').count() + 1;
        Error::setup(format!("line {line}: {}", error.message()))
    })?;
    let mut flags = Vec::new();
    for (key, value) in &table {
        for value in value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice) {
            let value = match value {
                Value::String(text) => text.clone(),
                Value::Integer(number) => number.to_string(),
                Value::Boolean(truth) => truth.to_string(),
                _ => {
                    return Err(Error::setup(format!(
                        "{key}: expected text, a whole number, true, false or a list of those"
                    )));
                }
            };
            flags.push(format!("--{}={value}", key.replace('_', "-")));
        }
    }
    Ok(flags)
}
