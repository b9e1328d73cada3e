//! The protocol's messages, under the names and types that prost gives them.

use anyhow::{Context, Result, bail};
use heck::{ToSnakeCase, ToUpperCamelCase};
use prost_reflect::{DescriptorPool, ExtensionDescriptor, FieldDescriptor, Kind, MessageDescriptor};

pub(super) struct Message {
    pub(super) name: String,
    pub(super) fields: Vec<Field>,
}

pub(super) struct Field {
    pub(super) name: String,
    pub(super) json_name: String,
    pub(super) required: bool,
    pub(super) shape: Shape,
    /// The type of one value: the element of a list, the value of a map.
    pub(super) value: Type,
}

pub(super) enum Shape {
    Plain,
    Optional,
    List,
    Map,
    /// A member of the oneof stored in `field`, as the enum variant `variant`.
    OneOf {
        field: String,
        variant: String,
    },
}

pub(super) enum Type {
    String,
    Bool,
    Int,
    Bytes,
    Enum(String),
    Message(String),
}

impl Type {
    pub(super) fn rust(&self) -> &str {
        match self {
            Self::String => "String",
            Self::Bool => "bool",
            Self::Int => "i32",
            Self::Bytes => "bytes::Bytes",
            Self::Enum(name) | Self::Message(name) => name,
        }
    }
}

pub(super) fn messages(pool: &DescriptorPool) -> Result<Vec<Message>> {
    let required = pool.get_extension_by_name("triwire.required").context("the `required` option is missing")?;
    let ours = pool.all_messages().filter(|message| message.package_name() == super::PACKAGE);
    ours.filter(|message| !message.is_map_entry())
        .map(|message| {
            let fields = message.fields().map(|each| field(&message, &each, &required)).collect::<Result<_>>()?;
            Ok(Message { name: message.name().to_upper_camel_case(), fields })
        })
        .collect()
}

fn field(message: &MessageDescriptor, field: &FieldDescriptor, required: &ExtensionDescriptor) -> Result<Field> {
    let (shape, kind) = match (field.containing_oneof().filter(|oneof| !oneof.is_synthetic()), field.kind()) {
        (Some(oneof), kind) => {
            let (module, name) = (message.name().to_snake_case(), oneof.name().to_upper_camel_case());
            let variant = format!("{module}::{name}::{}", field.name().to_upper_camel_case());
            (Shape::OneOf { field: oneof.name().into(), variant }, kind)
        }
        (None, Kind::Message(entry)) if field.is_map() => (Shape::Map, entry.map_entry_value_field().kind()),
        (None, kind) if field.is_list() => (Shape::List, kind),
        (None, kind) if field.supports_presence() => (Shape::Optional, kind),
        (None, kind) => (Shape::Plain, kind),
    };
    let value = match kind {
        Kind::String => Type::String,
        Kind::Bool => Type::Bool,
        Kind::Int32 => Type::Int,
        Kind::Bytes => Type::Bytes,
        Kind::Enum(named) => Type::Enum(named.name().to_upper_camel_case()),
        Kind::Message(named) if named.full_name() == "google.protobuf.Value" => Type::Message("ProtoValue".into()),
        Kind::Message(named) => Type::Message(named.name().to_upper_camel_case()),
        other => bail!("{}: the generator has no rule for {other:?}", field.full_name()),
    };
    let required = field.options().get_extension(required).as_bool() == Some(true);
    Ok(Field { name: field.name().into(), json_name: field.json_name().into(), required, shape, value })
}
