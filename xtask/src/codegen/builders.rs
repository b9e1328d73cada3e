//! Generates `new` and the `with_*` setters, since a non-exhaustive struct has no literal outside its crate.

use super::model::{Field, Message, Shape, Type};

/// Types whose `new` is written by hand, because it fills in required fields itself.
const OWN_CONSTRUCTOR: [&str; 1] = ["AgentCard"];

pub(super) fn generate(messages: &[Message]) -> String {
    let imports = "use super::types::*;\nuse crate::{ProtoValue, Struct, Timestamp};\n\n";
    messages.iter().fold(imports.into(), |source, message| {
        let setters: String = message.fields.iter().map(setter).collect();
        source + &format!("impl {} {{ {}{setters} }}\n\n", message.name, constructor(message))
    })
}

fn constructor(message: &Message) -> String {
    if OWN_CONSTRUCTOR.contains(&message.name.as_str()) {
        return String::new();
    }
    let required = || message.fields.iter().filter(|field| field.required);
    let parameters: String = required().map(|field| format!("{}: {},", field.name, parameter_type(field))).collect();
    let calls: String = required().map(|field| format!(".with_{0}({0})", field.name)).collect();
    format!(
        "/// A value with the required fields set and the rest empty.
        pub fn new({parameters}) -> Self {{ Self::default(){calls} }}\n\n"
    )
}

fn parameter_type(field: &Field) -> String {
    let value = field.value.rust();
    match (&field.shape, &field.value) {
        (Shape::List, _) => format!("impl IntoIterator<Item = impl Into<{value}>>"),
        (Shape::Map, _) => format!("impl IntoIterator<Item = (impl Into<String>, impl Into<{value}>)>"),
        (_, Type::Bool | Type::Int | Type::Enum(_)) => value.into(),
        _ => format!("impl Into<{value}>"),
    }
}

fn setter(field: &Field) -> String {
    let name = &field.name;
    let value = if matches!(field.value, Type::Bool | Type::Int) { name.clone() } else { format!("{name}.into()") };
    let (place, value) = match &field.shape {
        Shape::Plain => (name, value),
        Shape::Optional => (name, format!("Some({value})")),
        Shape::List => (name, format!("{name}.into_iter().map(Into::into).collect()")),
        Shape::Map => (name, format!("{name}.into_iter().map(|(key, value)| (key.into(), value.into())).collect()")),
        Shape::OneOf { field, variant } => (field, format!("Some({variant}({value}))")),
    };
    format!(
        "/// Sets `{name}`.
        #[must_use]
        pub fn with_{name}(mut self, {name}: {}) -> Self {{ self.{place} = {value}; self }}\n\n",
        parameter_type(field)
    )
}
