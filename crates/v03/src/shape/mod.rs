//! How each message of 1.0 looks in 0.3. A shape rewrites the message's JSON, in either direction.
//!
//! Reading never fails here: what makes no sense is left for the reader and the checks of 1.0, which name the field.

mod call;
mod content;
mod task;
mod webhook;

pub(crate) use call::{Exchange, SEND};
use heck::ToLowerCamelCase;
use serde::Serialize;
use serde_json::{Map, Value};
pub(crate) use task::{EVENT, TASK};

pub(crate) type Object = Map<String, Value>;

/// The metadata key under which fields that 0.3 lacks travel through it.
const CARRIED: &str = "triwire/1.0";

/// The two kinds of JSON that 0.3 has. Each number is that form's column in a table of field names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Form {
    /// JSON-RPC's own, with `kind` tags.
    Tagged = 1,
    /// The JSON of its protobuf, for REST and gRPC.
    Proto = 2,
}

pub(crate) struct Shape {
    /// The protobuf message.
    #[cfg_attr(not(feature = "grpc"), allow(dead_code))]
    pub(crate) name: &'static str,
    /// The tag of the tagged form.
    kind: Option<&'static str>,
    /// Fields that hold other messages, by their names in 1.0.
    nested: &'static [(&'static str, &'static Shape)],
    /// A field's name in 1.0, in the tagged form and in the proto form. Any of them is read.
    renamed: &'static [[&'static str; 3]],
    /// What else changes on the way to 1.0. It sees the new names, and nested messages as 0.3 has them.
    up: fn(&mut Object, Form),
    /// What else changes on the way to 0.3. It sees the same names and nested messages as `up`.
    down: fn(&mut Object, Form),
}

/// A message that is the same in both versions.
pub(crate) const SAME: Shape =
    Shape { name: "Empty", kind: None, nested: &[], renamed: &[], up: |_, _| {}, down: |_, _| {} };

impl Shape {
    /// From 0.3 to the ProtoJSON of 1.0.
    pub(crate) fn read(&self, mut value: Value, form: Form) -> Value {
        self.upgrade(&mut value, form);
        value
    }

    /// From a value of 1.0 to 0.3.
    pub(crate) fn write(&self, value: &impl Serialize, form: Form) -> Value {
        let mut value = serde_json::to_value(value).expect("protocol values have only strings as keys");
        self.downgrade(&mut value, form);
        value
    }

    fn upgrade(&self, value: &mut Value, form: Form) {
        for object in objects(value) {
            camel_case(object);
            for [current, tagged, proto] in self.renamed {
                rename(object, tagged, current);
                rename(object, proto, current);
            }
            (self.up)(object, form);
            for (field, shape) in self.nested {
                if let Some(value) = object.get_mut(*field) {
                    shape.upgrade(value, form);
                }
            }
        }
    }

    fn downgrade(&self, value: &mut Value, form: Form) {
        for object in objects(value) {
            for (field, shape) in self.nested {
                if let Some(value) = object.get_mut(*field) {
                    shape.downgrade(value, form);
                }
            }
            (self.down)(object, form);
            for names in self.renamed {
                rename(object, names[0], names[form as usize]);
            }
            if form == Form::Tagged {
                put(object, "kind", self.kind);
            }
        }
    }
}

/// An object, or each object of a list.
pub(crate) fn objects(value: &mut Value) -> impl Iterator<Item = &mut Object> {
    let values = match value {
        Value::Array(list) => list.as_mut_slice(),
        one => std::slice::from_mut(one),
    };
    values.iter_mut().filter_map(Value::as_object_mut)
}

/// Removes a field. A null counts as none, since some writers spell out what is unset.
pub(crate) fn take(object: &mut Object, field: &str) -> Option<Value> {
    object.remove(field).filter(|value| !value.is_null())
}

fn take_object(object: &mut Object, field: &str) -> Option<Object> {
    let Value::Object(mut inner) = take(object, field)? else { return None };
    camel_case(&mut inner);
    Some(inner)
}

/// Sets a field, if there is a value.
pub(crate) fn put(object: &mut Object, field: &str, value: Option<impl Into<Value>>) {
    if let Some(value) = value {
        object.insert(field.to_owned(), value.into());
    }
}

pub(crate) fn rename(object: &mut Object, from: &str, to: &str) {
    if from != to {
        let value = take(object, from);
        put(object, to, value);
    }
}

pub(crate) fn text<'a>(object: &'a Object, field: &str) -> &'a str {
    object.get(field).and_then(Value::as_str).unwrap_or_default()
}

/// ProtoJSON lets a field go by its protobuf name too.
pub(crate) fn camel_case(object: &mut Object) {
    for name in object.keys().filter(|name| name.contains('_')).cloned().collect::<Vec<_>>() {
        rename(object, &name, &name.to_lower_camel_case());
    }
}

fn put_metadata(object: &mut Object, key: &str, value: impl Into<Value>) {
    object.entry("metadata").or_insert(Value::Null)[key] = value.into();
}

/// Removes one key of the metadata, and the metadata too if that was all.
fn take_metadata(object: &mut Object, key: &str) -> Option<Value> {
    let metadata = object.get_mut("metadata")?.as_object_mut()?;
    let value = metadata.remove(key)?;
    if metadata.is_empty() {
        object.remove("metadata");
    }
    Some(value)
}

/// Moves fields that 0.3 lacks into the metadata.
fn carry(object: &mut Object, fields: &[&str]) {
    let carried: Object = fields.iter().filter_map(|field| object.remove_entry(*field)).collect();
    if !carried.is_empty() {
        put_metadata(object, CARRIED, carried);
    }
}

/// The reverse of [`carry`].
fn restore(object: &mut Object, fields: &[&str]) {
    if let Some(Value::Object(carried)) = take_metadata(object, CARRIED) {
        object.extend(carried.into_iter().filter(|(field, _)| fields.contains(&field.as_str())));
    }
}

/// From `input-required` to `TASK_STATE_INPUT_REQUIRED`, say.
fn long_name(object: &mut Object, field: &str, prefix: &str) {
    if let Some(Value::String(name)) = object.get_mut(field).filter(|name| *name != "") {
        *name = format!("{prefix}{}", name.trim_start_matches(prefix).to_ascii_uppercase().replace('-', "_"));
    }
}

fn short_name(object: &mut Object, field: &str, prefix: &str) {
    if let Some(Value::String(name)) = object.get_mut(field) {
        *name = name.trim_start_matches(prefix).to_ascii_lowercase().replace('_', "-");
    }
}
