//! A form or a skill's input, filled in one field to a line.

use triwire::schema::{Field, FieldKind, Form, Schema};
use triwire::{Value, from_json};

use crate::failure::Failure;
use crate::output::escape;

pub(super) enum Purpose {
    Answer(Form),
    Skill(String),
}

pub(super) struct Filling {
    pub(super) purpose: Purpose,
    fields: Vec<Field>,
    values: Vec<Option<Value>>,
}

impl Filling {
    pub(super) fn new(schema: &Schema, purpose: Purpose) -> Self {
        Self { purpose, fields: schema.fields(), values: Vec::new() }
    }

    /// The field that the next line is for. A form with no fields is confirmed by any line.
    pub(super) fn field(&self) -> Option<&Field> {
        self.fields.get(self.values.len())
    }

    pub(super) fn prompt(&self) -> String {
        self.field().map_or_else(|| "Enter to send> ".into(), |field| format!("{}> ", escape::line(&field.to_string())))
    }

    /// Takes a line, and gives the whole value once it has every field. An object in the first line is that at once.
    pub(super) fn take(&mut self, line: &str) -> Result<Option<Value>, Failure> {
        if let Some(field) = self.field() {
            let is_whole = self.values.is_empty() && field.kind != FieldKind::Json && !field.path.is_empty();
            if let Some(whole) = from_json::<Value>(line.as_bytes()).ok().filter(|json| is_whole && json.is_object()) {
                return Ok(Some(whole));
            }
            let value = match line.trim() {
                "" if field.default.is_some() || !field.is_required => field.default.clone(),
                _ => {
                    Some(field.parse(line).map_err(|takes| Failure::Usage(format!("{} takes {takes}", field.name())))?)
                }
            };
            self.values.push(value);
        }
        Ok(self.field().is_none().then(|| Field::assemble(self.fields.iter().zip(std::mem::take(&mut self.values)))))
    }
}
