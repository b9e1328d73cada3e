//! The options file. It is read as flags, so that one parser checks a setting wherever it came from.

use std::fmt;
use std::path::Path;

use toml::{Table, Value};
use triwire_core::{Error, ErrorKind, Result};

/// A TOML file of options, or one table of it. A program with options of its own takes those out, and gives the rest to
/// [`ServerOptions::with_file`](super::ServerOptions::with_file).
#[derive(Clone, Default)]
pub struct ConfigFile {
    /// The file's path, and the table's name if it is one.
    place: String,
    table: Table,
}

impl ConfigFile {
    /// Reads a file.
    ///
    /// # Errors
    /// If it cannot be read, or is not TOML. The message names the line and quotes nothing, since it may hold a secret.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        let mut file = Self { place: path.as_ref().display().to_string(), table: Table::new() };
        let text = std::fs::read_to_string(path).map_err(|error| file.error(error))?;
        file.table = text.parse().map_err(|error: toml::de::Error| {
            let line = text[..error.span().map_or(0, |span| span.start)].matches('\n').count() + 1;
            file.error(format_args!("line {line}: {}", error.message()))
        })?;
        Ok(file)
    }

    /// Takes out the tables `[KEY.NAME]`, each with its name.
    ///
    /// # Errors
    /// If that key holds anything else.
    pub fn take_tables(&mut self, key: &str) -> Result<Vec<(String, Self)>> {
        let Some(tables) = self.table.remove(key) else { return Ok(Vec::new()) };
        let misshapen = || self.error(format_args!("{key}: expected tables, each headed [{key}.NAME]"));
        let Value::Table(tables) = tables else { return Err(misshapen()) };
        let named = |(name, table)| match table {
            Value::Table(table) => {
                let place = format!("{} [{key}.{name}]", self.place);
                Ok((name, Self { place, table }))
            }
            _ => Err(misshapen()),
        };
        tables.into_iter().map(named).collect()
    }

    /// Takes out the settings whose flags are wanted. Each is a flag's name, without its dashes, and one value.
    ///
    /// # Errors
    /// If a value is not text, a whole number, a boolean or a list of those.
    pub fn take_settings(&mut self, is_wanted: impl Fn(&str) -> bool) -> Result<Vec<(String, String)>> {
        let mut settings = Vec::new();
        for (key, value) in std::mem::take(&mut self.table) {
            let flag = key.replace('_', "-");
            if !is_wanted(&flag) {
                self.table.insert(key, value);
                continue;
            }
            for value in value.as_array().map_or(std::slice::from_ref(&value), Vec::as_slice) {
                let value = match value {
                    Value::String(text) => text.clone(),
                    Value::Integer(number) => number.to_string(),
                    Value::Boolean(truth) => truth.to_string(),
                    _ => {
                        let expected = "expected text, a whole number, true, false or a list of those";
                        return Err(self.error(format_args!("{key}: {expected}")));
                    }
                };
                settings.push((flag.clone(), value));
            }
        }
        Ok(settings)
    }

    /// An error that says where it is.
    pub fn error(&self, problem: impl fmt::Display) -> Error {
        Error::new(ErrorKind::Setup, format!("{}: {problem}", self.place))
    }
}

/// Leaves out the settings, which may be secrets.
impl fmt::Debug for ConfigFile {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("ConfigFile").field("place", &self.place).finish_non_exhaustive()
    }
}
