//! Generates ProtoJSON: `Serialize` and `Deserialize` for each message.

use super::model::{Field, Message, Shape, Type};

pub(super) fn generate(messages: &[Message]) -> String {
    let imports = "use serde::de::{IgnoredAny, MapAccess};
        use serde::{Deserialize, Deserializer, Serialize, Serializer};

        use super::types::*;
        use crate::json::{Base64, Bool, Enum, Int, Object, Sink, choose, read_object, serialize_object};\n\n";
    messages.iter().fold(imports.into(), |source, message| source + &implement(message))
}

fn implement(Message { name, fields }: &Message) -> String {
    let (writes, reads): (String, String) = fields.iter().map(|field| (write_field(field), read_field(field))).unzip();
    let count = fields.len();
    format!(
        "impl Serialize for {name} {{
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {{
                serialize_object(self, serializer)
            }}
        }}

        impl<'de> Deserialize<'de> for {name} {{
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {{
                read_object(deserializer)
            }}
        }}

        impl Object for {name} {{
            const NAME: &str = {name:?};
            const FIELDS: usize = {count};

            fn write_fields<S: Sink>(&self, object: &mut S) -> Result<(), S::Error> {{
                {writes}
                Ok(())
            }}

            fn read_field<'de, A: MapAccess<'de>>(&mut self, key: &str, map: &mut A) -> Result<(), A::Error> {{
                match key {{
                    {reads}
                    _ => {{ map.next_value::<IgnoredAny>()?; }}
                }}
                Ok(())
            }}
        }}\n\n"
    )
}

fn write_field(field: &Field) -> String {
    let Field { name, json_name, .. } = field;
    let write = |place: &str| {
        let value = match &field.value {
            Type::Enum(named) => format!("&Enum::<{named}>::new({place})"),
            Type::Bytes => format!("&Base64({place})"),
            _ if place == "value" => place.into(),
            _ => format!("&{place}"),
        };
        format!("object.field({json_name:?}, {value})?;")
    };
    let (own, bound) = (write(&format!("self.{name}")), write("value"));
    match (&field.shape, &field.value) {
        (Shape::OneOf { field, variant }, _) => format!("if let Some({variant}(value)) = &self.{field} {{ {bound} }}"),
        (Shape::Optional, _) => format!("if let Some(value) = &self.{name} {{ {bound} }}"),
        _ if field.required => own,
        (Shape::Plain, Type::Bool) => format!("if self.{name} {{ {own} }}"),
        (Shape::Plain, Type::Int | Type::Enum(_)) => format!("if self.{name} != 0 {{ {own} }}"),
        _ => format!("if !self.{name}.is_empty() {{ {own} }}"),
    }
}

fn read_field(field: &Field) -> String {
    let Field { name, json_name, .. } = field;
    let keys = if name == json_name { format!("{name:?}") } else { format!("{json_name:?} | {name:?}") };
    let value = match &field.value {
        Type::Bool => "map.next_value::<Option<Bool>>()?.map(|value| value.0)".into(),
        Type::Int => "map.next_value::<Option<Int>>()?.map(|value| value.0)".into(),
        Type::Bytes => "map.next_value::<Option<Base64<_>>>()?.map(|value| value.0)".into(),
        Type::Enum(named) => format!("map.next_value::<Option<Enum<{named}>>>()?.map(|value| value.number)"),
        _ => "map.next_value::<Option<_>>()?".to_owned(),
    };
    let read = match &field.shape {
        // For a JSON value, `null` is content and not absence.
        Shape::OneOf { field: oneof, variant } if field.value.rust() == "ProtoValue" => {
            format!("choose(&mut self.{oneof}, Some({variant}(map.next_value()?)))?")
        }
        Shape::OneOf { field, variant } => format!("choose(&mut self.{field}, {value}.map({variant}))?"),
        Shape::Optional => format!("self.{name} = {value}"),
        _ => format!("self.{name} = {value}.unwrap_or_default()"),
    };
    format!("{keys} => {read},\n")
}
