//! Every message in ProtoJSON and in protobuf, against prost-reflect.

use std::sync::LazyLock;

use prost::Message as _;
use prost_reflect::{DescriptorPool, DynamicMessage, Kind, MessageDescriptor, SerializeOptions};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use triwire_core::{ErrorKind, Part, Task, WriteJson, from_json};

use crate::{arbitrary, check};

pub(crate) static POOL: LazyLock<DescriptorPool> = LazyLock::new(|| {
    let mut compiler = protox::Compiler::new([concat!(env!("CARGO_MANIFEST_DIR"), "/../../proto")]).unwrap();
    compiler.open_file("lf/a2a/v1/a2a.proto").unwrap().descriptor_pool()
});

macro_rules! messages {
    ($($name:ident)*) => {
        #[test]
        fn every_message_is_encoded_as_prost_reflect_encodes_it() {
            let file = POOL.get_file_by_name("lf/a2a/v1/a2a.proto").unwrap();
            for message in file.messages() {
                match message.name() {
                    $(name if name.eq_ignore_ascii_case(stringify!($name)) => agrees::<triwire_core::$name>(&message),)*
                    name => panic!("add {name} to the list in this file"),
                }
            }
        }
    };
}

messages! {
    Part Message Artifact TaskStatus Task TaskStatusUpdateEvent TaskArtifactUpdateEvent StreamResponse
    SendMessageConfiguration SendMessageRequest SendMessageResponse GetTaskRequest ListTasksRequest
    ListTasksResponse CancelTaskRequest SubscribeToTaskRequest AuthenticationInfo TaskPushNotificationConfig
    GetTaskPushNotificationConfigRequest ListTaskPushNotificationConfigsRequest
    ListTaskPushNotificationConfigsResponse DeleteTaskPushNotificationConfigRequest GetExtendedAgentCardRequest
    AgentCard AgentInterface AgentProvider AgentCapabilities AgentExtension AgentSkill AgentCardSignature
    StringList SecurityRequirement SecurityScheme ApiKeySecurityScheme HttpAuthSecurityScheme
    OAuth2SecurityScheme OpenIdConnectSecurityScheme MutualTlsSecurityScheme OAuthFlows
    AuthorizationCodeOAuthFlow ClientCredentialsOAuthFlow ImplicitOAuthFlow PasswordOAuthFlow DeviceCodeOAuthFlow
}

fn agrees<T: prost::Message + Default + PartialEq + std::fmt::Debug + Serialize + DeserializeOwned + WriteJson>(
    descriptor: &MessageDescriptor,
) {
    check(48, arbitrary::message(descriptor), |input| {
        let theirs = DynamicMessage::deserialize(descriptor.clone(), input).unwrap();
        let ours = T::decode(&*theirs.encode_to_vec()).unwrap();

        let bytes = ours.encode_to_vec();
        assert_eq!(bytes.len(), ours.encoded_len());
        assert_eq!(json!(DynamicMessage::decode(descriptor.clone(), &*bytes).unwrap()), json!(theirs));

        let mut text = Vec::new();
        ours.write_json(&mut text);
        assert_eq!(String::from_utf8(text.clone()).unwrap(), serde_json::to_string(&ours).unwrap());
        let written: Value = serde_json::from_slice(&text).unwrap();
        assert_eq!(doubles(written), with_required(json!(theirs), descriptor));

        let verbose =
            SerializeOptions::new().use_proto_field_name(true).use_enum_numbers(true).skip_default_fields(false);
        for options in [SerializeOptions::new(), verbose] {
            let text = theirs.serialize_with_options(serde_json::value::Serializer, &options).unwrap().to_string();
            let read: T = from_json(text.as_bytes()).unwrap();
            assert_eq!(T::decode(&*read.encode_to_vec()).unwrap(), ours);
        }
    });
}

/// We write a whole double as `1` and prost-reflect as `1.0`, so numbers are compared by value.
fn doubles(json: Value) -> Value {
    match json {
        Value::Number(number) => number.as_f64().into(),
        Value::Array(items) => items.into_iter().map(doubles).collect(),
        Value::Object(fields) => fields.into_iter().map(|(key, value)| (key, doubles(value))).collect(),
        other => other,
    }
}

/// The one way in which A2A departs from ProtoJSON: a required field is written even when it is empty.
fn with_required(mut json: Value, descriptor: &MessageDescriptor) -> Value {
    if descriptor.package_name() != "lf.a2a.v1" {
        return doubles(json);
    }
    let required = POOL.get_extension_by_name("triwire.required").unwrap();
    let everything = SerializeOptions::new().skip_default_fields(false);
    let empty = DynamicMessage::new(descriptor.clone());
    let empty = empty.serialize_with_options(serde_json::value::Serializer, &everything).unwrap();
    for field in descriptor.fields() {
        let name = field.json_name();
        let inner = if field.is_map() {
            field.kind().as_message().unwrap().map_entry_value_field().kind()
        } else {
            field.kind()
        };
        match (json.get_mut(name), inner) {
            (Some(value), Kind::Message(inner)) => {
                let children: Vec<&mut Value> = match value {
                    Value::Array(items) if field.is_list() => items.iter_mut().collect(),
                    Value::Object(entries) if field.is_map() => entries.values_mut().collect(),
                    one => vec![one],
                };
                children.into_iter().for_each(|child| *child = with_required(child.take(), &inner));
            }
            (None, _) if field.options().has_extension(&required) && empty.get(name).is_some() => {
                json[name] = empty[name].clone();
            }
            _ => {}
        }
    }
    doubles(json)
}

#[test]
fn damaged_input_is_refused_or_read_and_then_written_without_a_panic() {
    let descriptor = POOL.get_message_by_name("lf.a2a.v1.Task").unwrap();
    let damage = proptest::arbitrary::any::<(proptest::sample::Index, u8)>();
    check(256, (arbitrary::message(&descriptor), damage), |(input, (place, byte))| {
        let damaged = |mut bytes: Vec<u8>| {
            bytes.insert(place.index(bytes.len() + 1), byte);
            bytes
        };
        let protobuf = DynamicMessage::deserialize(descriptor.clone(), &input).unwrap().encode_to_vec();
        let read = [Task::decode(&*damaged(protobuf)).ok(), from_json(&damaged(input.to_string().into())).ok()];
        for task in read.into_iter().flatten() {
            from_json::<Task>(json!(task).to_string().as_bytes()).unwrap();
        }
    });
}

#[test]
fn a_double_that_json_has_no_number_for_becomes_text() {
    for (double, text) in [(f64::NAN, "NaN"), (f64::INFINITY, "Infinity"), (f64::NEG_INFINITY, "-Infinity")] {
        let bytes = prost_reflect::prost_types::Value::from(double).encode_to_vec();
        assert_eq!(triwire_core::ProtoValue::decode(&*bytes).unwrap().0, text);
    }
}

#[test]
fn null_is_an_absent_field_but_for_data() {
    let read = |json: &str| from_json::<Part>(json.as_bytes()).unwrap();
    assert_eq!(read(r#"{"data":null,"text":"hi","raw":null,"metadata":null,"filename":null}"#), Part::text("hi"));
    assert_eq!(read(r#"{"text":"hi","data":null}"#), Part::text("hi"));
    assert_eq!(read(r#"{"text":null,"data":null}"#), Part::data(Value::Null));
}

#[test]
fn broken_json_is_told_apart_from_json_of_the_wrong_shape() {
    for (json, kind) in [
        ("{", ErrorKind::Parse),
        ("{} x", ErrorKind::Parse),
        ("[]", ErrorKind::InvalidParams),
        (r#"{"id":1}"#, ErrorKind::InvalidParams),
    ] {
        assert_eq!(from_json::<Task>(json.as_bytes()).unwrap_err().kind(), kind, "{json}");
    }
}
