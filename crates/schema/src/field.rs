//! A schema as the fields of a flat form.

use std::fmt;

use serde::Serialize;
use serde_json::{Value, json};

use crate::{Schema, bounds};

/// Objects that are nested deeper are given as JSON.
const MAX_DEPTH: usize = 3;
/// A larger form is given as JSON.
const MAX_FIELDS: usize = 100;

/// One thing for a person to fill in. It displays as its name and what it takes. Its texts come from the schema's author.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Field {
    /// The keys that lead to it. It is empty if this field is the whole value.
    pub path: Vec<String>,
    /// What it takes.
    pub kind: FieldKind,
    /// What it is for, or nothing.
    pub description: String,
    /// Whether it must be given.
    pub is_required: bool,
    /// What to offer.
    pub default: Option<Value>,
    /// The least and the greatest number that it takes.
    pub range: (Option<f64>, Option<f64>),
}

/// What a field takes.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub enum FieldKind {
    /// A string.
    Text,
    /// A whole number.
    Integer,
    /// Any number.
    Number,
    /// Yes or no.
    Boolean,
    /// One of these values.
    Choice(Vec<Value>),
    /// Anything else, such as a list.
    Json,
}

impl Schema {
    /// Its fields, the required ones first. Those of a required object are listed in its place.
    pub fn fields(&self) -> Vec<Field> {
        let mut fields = Vec::new();
        collect(self.json(), self.json(), Vec::new(), true, &mut fields);
        if fields.len() > MAX_FIELDS { vec![field(&Value::Null, &Value::Null, Vec::new(), true)] } else { fields }
    }
}

impl Field {
    /// Its path with dots, or `value` for the whole.
    pub fn name(&self) -> String {
        if self.path.is_empty() { "value".into() } else { self.path.join(".") }
    }

    /// The value that a person means by this text.
    ///
    /// # Errors
    ///
    /// What the field takes instead.
    pub fn parse(&self, text: &str) -> Result<Value, String> {
        let word = text.trim();
        let json = serde_json::from_str::<Value>(word).ok();
        let value = match &self.kind {
            FieldKind::Text => Some(text.into()),
            FieldKind::Integer => json.filter(|number| number.is_i64() || number.is_u64()),
            FieldKind::Number => json.filter(Value::is_number),
            FieldKind::Boolean => match &*word.to_lowercase() {
                "yes" | "y" | "true" => Some(true.into()),
                "no" | "n" | "false" => Some(false.into()),
                _ => None,
            },
            FieldKind::Choice(choices) => {
                let exact = choices.iter().find(|choice| written(choice) == word);
                exact.or_else(|| choices.iter().find(|choice| written(choice).eq_ignore_ascii_case(word))).cloned()
            }
            FieldKind::Json => json,
        };
        let (least, greatest) = self.range;
        let is_outside = |number: f64| least.is_some_and(|at| number < at) || greatest.is_some_and(|at| number > at);
        value.filter(|value| !value.as_f64().is_some_and(is_outside)).ok_or_else(|| self.takes())
    }

    /// The whole value, from each field with what was given for it.
    pub fn assemble<'a>(given: impl IntoIterator<Item = (&'a Self, Option<Value>)>) -> Value {
        let mut whole = json!({});
        for (field, value) in given {
            let Some((name, parents)) = field.path.split_last() else { return value.unwrap_or_default() };
            let parent = parents.iter().fold(&mut whole, |object, key| {
                if !object[key].is_object() {
                    object[key] = json!({});
                }
                &mut object[key]
            });
            if let Some(value) = value {
                parent[name] = value;
            }
        }
        whole
    }

    fn takes(&self) -> String {
        let kind = match &self.kind {
            FieldKind::Text => "text".into(),
            FieldKind::Integer => "a whole number".into(),
            FieldKind::Number => "a number".into(),
            FieldKind::Boolean => "yes or no".into(),
            FieldKind::Choice(choices) => choices.iter().map(written).collect::<Vec<_>>().join(" | "),
            FieldKind::Json => "JSON".into(),
        };
        match self.range {
            (Some(least), Some(greatest)) => format!("{kind} from {least} to {greatest}"),
            (Some(least), None) => format!("{kind}, at least {least}"),
            (None, Some(greatest)) => format!("{kind}, at most {greatest}"),
            (None, None) => kind,
        }
    }
}

impl fmt::Display for Field {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} ({}", self.name(), self.takes())?;
        match &self.default {
            Some(default) => write!(f, "; default {})", written(default)),
            None => f.write_str(if self.is_required { ")" } else { "; optional)" }),
        }
    }
}

fn written(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

fn collect(root: &Value, outer: &Value, path: Vec<String>, is_required: bool, fields: &mut Vec<Field>) {
    let schema = unwrapped(root, outer);
    let properties = schema["properties"].as_object().filter(|_| is_required && path.len() < MAX_DEPTH);
    let Some(properties) = properties.filter(|properties| !properties.is_empty() || path.is_empty()) else {
        return fields.push(field(outer, schema, path, is_required));
    };
    // A card loses the order of an object's keys, but this list keeps that of the author.
    let required = schema["required"].as_array().map_or(&[][..], Vec::as_slice);
    let mut properties: Vec<(usize, &String, &Value)> = properties
        .iter()
        .take(MAX_FIELDS + 1)
        .map(|(name, inner)| (required.iter().position(|each| each == name).unwrap_or(usize::MAX), name, inner))
        .collect();
    properties.sort_by_key(|(place, ..)| *place);
    for (place, name, inner) in properties {
        if fields.len() <= MAX_FIELDS {
            collect(root, inner, [&path[..], std::slice::from_ref(name)].concat(), place != usize::MAX, fields);
        }
    }
}

/// The schema behind a reference, and behind the choice between it and `null` by which an optional value is written.
fn unwrapped<'a>(root: &'a Value, schema: &'a Value) -> &'a Value {
    let follow = |schema: &'a Value| schema["$ref"].as_str().and_then(|to| bounds::resolve(root, to)).unwrap_or(schema);
    let schema = follow(schema);
    match schema["anyOf"].as_array().map(Vec::as_slice) {
        Some([inner, null] | [null, inner]) if null["type"] == "null" => follow(inner),
        _ => schema,
    }
}

fn field(outer: &Value, schema: &Value, path: Vec<String>, is_required: bool) -> Field {
    let keyword = |name: &str| outer.get(name).or_else(|| schema.get(name)).filter(|value| !value.is_null());
    let kind = kind(schema);
    let is_number = matches!(kind, FieldKind::Integer | FieldKind::Number);
    let bound = |name| schema[name].as_f64().filter(|_| is_number);
    Field {
        path,
        description: keyword("description").and_then(Value::as_str).unwrap_or_default().into(),
        is_required,
        default: keyword("default").or(keyword("const")).cloned(),
        range: (bound("minimum"), bound("maximum")),
        kind,
    }
}

fn kind(schema: &Value) -> FieldKind {
    let own_choices =
        |schema: &Value| schema["enum"].as_array().cloned().or_else(|| Some(vec![schema.get("const")?.clone()]));
    let alternatives =
        schema["oneOf"].as_array().and_then(|each| each.iter().map(own_choices).collect::<Option<Vec<_>>>());
    if let Some(mut choices) = own_choices(schema).or(alternatives.map(|each| each.concat())) {
        choices.retain(|choice| !choice.is_null());
        return FieldKind::Choice(choices);
    }
    let types = schema["type"].as_array().map_or(std::slice::from_ref(&schema["type"]), Vec::as_slice);
    let types: Vec<&str> = types.iter().filter_map(Value::as_str).filter(|name| *name != "null").collect();
    match *types {
        ["string"] => FieldKind::Text,
        ["integer"] => FieldKind::Integer,
        ["number"] => FieldKind::Number,
        ["boolean"] => FieldKind::Boolean,
        _ => FieldKind::Json,
    }
}

#[cfg(test)]
mod tests {
    #![expect(dead_code, reason = "only the schemas of the types are used")]

    use schemars::JsonSchema;

    use super::*;

    #[derive(JsonSchema)]
    struct Booking {
        /// Who comes.
        name: String,
        #[schemars(range(min = 1))]
        nights: u32,
        address: Address,
        room: Option<Room>,
        breakfast: Option<bool>,
        extras: Vec<String>,
    }

    #[derive(JsonSchema)]
    struct Address {
        town: Option<String>,
    }

    #[derive(JsonSchema)]
    enum Room {
        /// With one bed.
        Single,
        Double,
    }

    #[test]
    fn a_type_becomes_fields_whose_answers_make_a_value_that_fits() {
        let schema = Schema::of::<Booking>();
        let fields = schema.fields();
        let shown: Vec<String> = fields.iter().map(Field::to_string).collect();
        let expected = [
            "name (text)",
            "nights (a whole number, at least 1)",
            "address.town (text; optional)",
            "extras (JSON)",
            "breakfast (yes or no; optional)",
            "room (Double | Single; optional)",
        ];
        assert_eq!((shown, &*fields[0].description), (expected.map(String::from).into(), "Who comes."));
        assert!(["0", "1.5", "two"].iter().all(|text| fields[1].parse(text).is_err()));

        let typed = [Some("007"), Some(" 2"), None, Some("[]"), Some("No"), Some("single")];
        let value = Field::assemble(
            fields.iter().zip(typed).map(|(field, text)| (field, text.map(|text| field.parse(text).unwrap()))),
        );
        let expected =
            json!({ "name": "007", "nights": 2, "address": {}, "extras": [], "breakfast": false, "room": "Single" });
        assert_eq!((&value, schema.violations(&value)), (&expected, vec![]));
    }

    #[test]
    fn what_is_no_small_object_is_one_field() {
        let wide: serde_json::Map<_, _> = (0..200).map(|number| (number.to_string(), json!({}))).collect();
        for schema in [json!(true), json!({ "properties": wide }), json!({ "type": "array" })] {
            assert_eq!(Schema::new(schema).fields().iter().map(Field::to_string).collect::<Vec<_>>(), ["value (JSON)"]);
        }
        let endless = Schema::new(json!({ "properties": { "next": { "$ref": "#" } }, "required": ["next"] }));
        assert_eq!(endless.fields()[0].to_string(), "next.next.next (JSON)");
    }
}
