//! A JSON Schema, and checking data against it.

use std::fmt;
use std::sync::{Arc, OnceLock};

use boon::{Compiler, SchemaIndex, Schemas, SchemeUrlLoader};
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use triwire_core::{Error, ErrorKind, Message, Result, from_json, read_json, restore_integers};

use crate::{bounds, effort};

/// Only names the schema to its compiler.
const LOCATION: &str = "urn:triwire:schema";
const MAX_VIOLATIONS: usize = 20;
/// A message may quote the data.
const MAX_MESSAGE_BYTES: usize = 300;

/// A JSON Schema, of draft 2020-12 unless its `$schema` names another.
///
/// It may come from a stranger: its size is bounded, its patterns take linear time, and no `$ref` is fetched.
///
/// ```
/// use serde_json::json;
/// use triwire_schema::Schema;
///
/// let nights = Schema::new(json!({ "type": "integer", "minimum": 1 }));
/// assert!(nights.violations(&json!(2)).is_empty());
/// assert_eq!(nights.violations(&json!(0)).len(), 1);
/// ```
#[derive(Clone)]
pub struct Schema(Arc<Inner>);

struct Inner {
    json: Value,
    compiled: OnceLock<Result<(Schemas, SchemaIndex), String>>,
}

/// One way in which data does not fit a schema.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Violation {
    /// Where in the data, as a JSON Pointer such as `/guests/0/name`. It is empty for the whole.
    pub pointer: String,
    /// Where in the schema, as a JSON Pointer.
    pub keyword: String,
    /// What is wrong there.
    pub message: String,
}

impl Schema {
    /// The schema with this JSON, which is compiled when it is first used.
    pub fn new(json: Value) -> Self {
        Self(Arc::new(Inner { json, compiled: OnceLock::new() }))
    }

    /// The schema of what a `T` can be read from. Doc comments become descriptions.
    pub fn of<T: JsonSchema>() -> Self {
        Self::generated::<T>(SchemaSettings::draft2020_12())
    }

    /// The schema of what a `T` is written as.
    pub fn of_output<T: JsonSchema>() -> Self {
        Self::generated::<T>(SchemaSettings::draft2020_12().for_serialize())
    }

    fn generated<T: JsonSchema>(mut settings: SchemaSettings) -> Self {
        // Not every tool follows `$ref`.
        settings.inline_subschemas = true;
        settings.meta_schema = None;
        Self::new(settings.into_generator().into_root_schema_for::<T>().into())
    }

    /// Its JSON.
    pub fn json(&self) -> &Value {
        &self.0.json
    }

    /// Whether any text fits it, and nothing else.
    pub fn is_any_text(&self) -> bool {
        let is_annotation = |keyword: &String| ["type", "title", "description", "$schema"].contains(&&**keyword);
        self.json()["type"] == "string" && self.json().as_object().is_some_and(|all| all.keys().all(is_annotation))
    }

    /// What somebody means who gives this text as a value: the text itself if the schema is of strings, or else its JSON.
    pub fn value_in(&self, text: &str) -> Option<Value> {
        if self.json()["type"] == "string" {
            return Some(text.into());
        }
        Message::user(text).data().or_else(|_| from_json(text.as_bytes())).ok()
    }

    /// Checks that data can be held to it.
    ///
    /// # Errors
    ///
    /// If it is no valid schema, is past the limits, or refers to anything but a path within itself.
    pub fn check_usable(&self) -> Result<()> {
        self.compiled().as_ref().map(drop).map_err(|why| Error::setup(format!("the schema cannot be used: {why}")))
    }

    /// How this data does not fit, in at most 20 ways. A schema that is [not usable](Self::check_usable) finds none.
    pub fn violations(&self, data: &Value) -> Vec<Violation> {
        let Ok((schemas, index)) = self.compiled() else { return Vec::new() };
        let Some(values) = bounds::count_values(data) else {
            return vec![Violation::new("", format!("has more than {} values", bounds::MAX_DATA_VALUES))];
        };
        if effort::is_excessive(self.json(), data, values) {
            return vec![Violation::new("", "has too many alternatives to try, for how deeply it is nested")];
        }
        let Err(error) = schemas.validate(data, *index) else { return Vec::new() };
        let output = error.basic_output();
        let units = match &output.error {
            boon::OutputError::Branch(units) => units.iter().collect(),
            boon::OutputError::Leaf(_) => vec![&output],
        };
        let violation = |unit: &boon::OutputUnit<'_, '_, '_>| match &unit.error {
            // These only say that the ones after them follow.
            boon::OutputError::Leaf(boon::ErrorKind::Group | boon::ErrorKind::Reference { .. }) => None,
            boon::OutputError::Leaf(kind) => Some(Violation {
                keyword: unit.keyword_location.clone(),
                ..Violation::new(unit.instance_location.to_string(), kind.to_string())
            }),
            boon::OutputError::Branch(_) => None,
        };
        let violations: Vec<Violation> = units.into_iter().filter_map(violation).take(MAX_VIOLATIONS).collect();
        if violations.is_empty() { vec![Violation::new("", error.kind.to_string())] } else { violations }
    }

    /// Checks the data, and reads it as a `T`, which may be stricter than its schema.
    ///
    /// # Errors
    ///
    /// At least one violation.
    pub fn read<T: DeserializeOwned>(&self, data: &Value) -> Result<T, Vec<Violation>> {
        let violations = self.violations(data);
        if !violations.is_empty() {
            return Err(violations);
        }
        read_typed(data).map_err(|error| vec![Violation::new("", error.message())])
    }

    fn compiled(&self) -> &Result<(Schemas, SchemaIndex), String> {
        self.0.compiled.get_or_init(|| {
            bounds::check_schema(self.json())?;
            let mut compiler = Compiler::new();
            // The default loader would read files.
            compiler.use_loader(Box::new(SchemeUrlLoader::new()));
            let mut schemas = Schemas::new();
            let in_one_line = |error| format!("{error:#}").split_whitespace().collect::<Vec<_>>().join(" ");
            compiler.add_resource(LOCATION, self.json().clone()).map_err(in_one_line)?;
            let index = compiler.compile(LOCATION, &mut schemas).map_err(in_one_line)?;
            Ok((schemas, index))
        })
    }
}

/// Reads data in which `1.0` is an integer too, as it is to JSON Schema. Python's SDK writes every number so.
pub(crate) fn read_typed<T: DeserializeOwned>(data: &Value) -> Result<T> {
    let mut data = data.clone();
    restore_integers(&mut data);
    read_json(data)
}

impl fmt::Debug for Schema {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "Schema({})", self.json())
    }
}

impl PartialEq for Schema {
    fn eq(&self, other: &Self) -> bool {
        self.json() == other.json()
    }
}

impl Violation {
    pub(crate) fn new(pointer: impl Into<String>, message: impl Into<String>) -> Self {
        let mut message: String = message.into();
        message.truncate(message.floor_char_boundary(MAX_MESSAGE_BYTES));
        Self { pointer: pointer.into(), keyword: String::new(), message }
    }

    /// The pointer as the protocol's errors write a field, such as `.guests[0].name`.
    fn path(&self) -> String {
        let step = |token: &str| match token.parse::<usize>() {
            Ok(index) => format!("[{index}]"),
            Err(_) => format!(".{}", token.replace("~1", "/").replace("~0", "~")),
        };
        self.pointer.split('/').skip(1).map(step).collect()
    }

    /// One [`ErrorKind::InvalidParams`] for the violations of the data in this field. It names the first one's field,
    /// and has its pointer in the metadata.
    pub fn to_error(violations: &[Self], field: &str) -> Error {
        let each: Vec<String> =
            violations.iter().map(|one| format!("{field}{}: {}", one.path(), one.message)).collect();
        let error = Error::new(ErrorKind::InvalidParams, each.join("; "));
        match violations.first() {
            Some(first) => {
                error.with_field(format!("{field}{}", first.path())).with_metadata("pointer", &first.pointer)
            }
            None => error,
        }
    }

    /// As a unit of JSON Schema's basic output.
    pub(crate) fn to_json(&self) -> Value {
        json!({ "keywordLocation": self.keyword, "instanceLocation": self.pointer, "error": self.message })
    }
}

impl fmt::Display for Violation {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.path().trim_start_matches('.') {
            "" => f.write_str(&self.message),
            path => write!(f, "{path}: {}", self.message),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn refusal(schema: Value) -> String {
        Schema::new(schema).check_usable().unwrap_err().to_string()
    }

    #[test]
    fn a_violation_names_its_field() {
        let guest = json!({ "properties": { "a/b": { "type": "string" } } });
        let schema = json!({ "properties": { "guests": { "items": { "$ref": "#/$defs/guest" } } }, "$defs": { "guest": guest } });
        let violations = Schema::new(schema).violations(&json!({ "guests": [{}, { "a/b": 1 }] }));
        let error = Violation::to_error(&violations, "data");
        assert_eq!((error.field(), &*error.metadata()["pointer"]), (Some("data.guests[1].a/b"), "/guests/1/a~1b"));
        assert_eq!(violations.len(), 1);
    }

    #[test]
    fn nothing_outside_a_schema_is_read() {
        let file = format!("file://{}/Cargo.toml", env!("CARGO_MANIFEST_DIR"));
        for reference in [&*file, "https://schemas.test/a.json", "other.json#/a", "#/missing"] {
            assert!(refusal(json!({ "items": { "$ref": reference } })).contains("no path within it"));
        }
        assert!(refusal(json!({ "$schema": file })).contains("unsupported"));
    }

    #[test]
    fn a_schema_that_doubles_at_each_reference_is_refused_and_a_recursive_one_is_not() {
        let mut definitions = json!({ "25": {} });
        for level in 0..25 {
            let next = json!({ "$ref": format!("#/$defs/{}", level + 1) });
            definitions[level.to_string()] = json!({ "allOf": [next, next] });
        }
        assert!(refusal(json!({ "$ref": "#/$defs/5", "$defs": definitions })).contains("more than"));
        let tree = Schema::new(json!({ "type": "array", "items": { "$ref": "#" } }));
        assert_eq!(tree.violations(&json!([[], [[1]]]))[0].pointer, "/1/0/0");
    }

    #[test]
    fn data_that_doubles_the_work_at_each_level_is_not_checked() {
        let variant = |name: &str| json!({ "properties": { "op": { "const": name }, "arg": { "$ref": "#" } } });
        let expression = Schema::new(json!({ "oneOf": [variant("neg"), variant("abs"), { "type": "number" }] }));
        let nested = |levels| (0..levels).fold(json!("x"), |arg, _| json!({ "op": "neg", "arg": arg }));
        assert!(!expression.violations(&nested(6))[0].message.contains("too many alternatives"));
        assert!(expression.violations(&nested(30))[0].message.contains("too many alternatives"));
    }

    #[test]
    fn patterns_that_would_take_long_to_compile_are_refused_and_usual_ones_are_not() {
        let with = |patterns: Vec<String>| json!({ "allOf": Vec::from_iter(patterns.iter().map(|it| json!({ "pattern": it }))) });
        assert!(refusal(with(vec![r"\d".repeat(5000)])).contains("bytes of them"));
        assert!(refusal(with((150..210).map(|count| format!(r"\p{{L}}{{{count}}}")).collect())).contains("very large"));
        assert!(refusal(with(vec!["^(?!x)a".into()])).contains("look-around"));
        let usual = (60..70).map(|count| format!(r"^\w{{1,{count}}}$")).chain([r"^[\p{L} ]{1,50}$".into()]);
        Schema::new(with(usual.collect())).check_usable().unwrap();
    }

    #[test]
    fn much_wrong_data_gives_few_violations_and_too_much_is_not_checked() {
        let texts = Schema::of::<Vec<String>>();
        assert_eq!(texts.violations(&json!(vec![0; 1000])).len(), MAX_VIOLATIONS);
        assert!(texts.violations(&json!(vec![""; bounds::MAX_DATA_VALUES]))[0].message.contains("more than"));
    }
}
