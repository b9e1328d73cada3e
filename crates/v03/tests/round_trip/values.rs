//! JSON as the schema of 0.3 describes it. A field that holds its default is left out, as in our own output.

use base64::prelude::{BASE64_STANDARD, Engine};
use proptest::collection::{btree_map, vec};
use proptest::prelude::*;
use proptest::sample::select;
use serde_json::{Value, json};
use triwire_core::Operation::{self, *};

type Json = BoxedStrategy<Value>;

/// An object with these fields. One whose value is null is left out.
macro_rules! object {
    ($($field:literal: $value:expr),* $(,)?) => {
        vec![$($value.prop_map(|value| ($field, json!(value))).boxed()),*]
            .prop_map(|fields| fields.into_iter().filter(|(_, value)| !value.is_null()).collect::<Value>())
            .boxed()
    };
}

const ID: &str = "[a-z0-9:._-]{1,8}";
const TEXT: &str = "[a-z_ \"\n\0é😀]{1,8}";

fn maybe<T: Strategy>(value: T) -> impl Strategy<Value = Option<T::Value>> {
    proptest::option::of(value)
}

fn some<T: Strategy>(value: T) -> impl Strategy<Value = Vec<T::Value>> {
    vec(value, 1..3)
}

fn nested(keys: impl Strategy<Value = String> + Clone + 'static) -> Json {
    let scalar = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        (-(1_i64 << 53)..1 << 53).prop_map(Value::from),
        any::<i32>().prop_map(|whole| json!(f64::from(whole) + 0.25)),
        keys.clone().prop_map(Value::from),
    ];
    let deeper = move |inner: Json| {
        let object = btree_map(keys.clone(), inner.clone(), 0..4).prop_map(Value::from_iter);
        prop_oneof![1 => vec(inner, 0..3).prop_map(Value::from), 3 => object]
    };
    scalar.prop_recursive(5, 24, 3, deeper).boxed()
}

/// Users' data may have the keys that the translation looks for, and must not be touched.
fn data() -> Json {
    nested(select(&["kind", "data", "value", "file", "state", "content", "snake_case", ""]).prop_map(String::from))
}

fn metadata() -> Json {
    btree_map("kind|data|a_b|é", data(), 1..3).prop_map(Value::from_iter).boxed()
}

fn bytes() -> impl Strategy<Value = String> {
    vec(any::<u8>(), 0..12).prop_map(|bytes| BASE64_STANDARD.encode(bytes))
}

fn part() -> Json {
    let file = prop_oneof![
        object! { "bytes": bytes(), "name": maybe(TEXT), "mimeType": maybe(TEXT) },
        object! { "uri": TEXT, "name": maybe(TEXT), "mimeType": maybe(TEXT) },
    ];
    prop_oneof![
        object! { "kind": "text", "text": prop_oneof![TEXT, ""], "metadata": maybe(metadata()) },
        object! { "kind": "file", "file": file, "metadata": maybe(metadata()) },
        object! { "kind": "data", "data": prop_oneof![metadata(), Just(json!({}))], "metadata": maybe(metadata()) },
    ]
    .boxed()
}

fn message() -> Json {
    object! {
        "kind": "message", "messageId": ID, "role": "user|agent", "parts": some(part()),
        "taskId": maybe(ID), "contextId": maybe(ID), "metadata": maybe(metadata()),
        "extensions": maybe(some(TEXT)), "referenceTaskIds": maybe(some(ID)),
    }
}

pub(crate) fn message_of_1_0() -> Json {
    let content = prop_oneof![object! { "text": TEXT }, data().prop_map(|data| json!({ "data": data }))];
    let labels = object! { "filename": maybe(TEXT), "mediaType": maybe(TEXT), "metadata": maybe(metadata()) };
    let part = (content, labels).prop_map(|(content, mut part)| {
        part.as_object_mut().unwrap().extend(content.as_object().unwrap().clone());
        part
    });
    object! { "messageId": ID, "role": "ROLE_USER", "parts": some(part), "referenceTaskIds": maybe(some(ID)) }
}

fn artifact() -> Json {
    object! {
        "artifactId": ID, "parts": some(part()), "name": maybe(TEXT), "description": maybe(TEXT),
        "metadata": maybe(metadata()), "extensions": maybe(some(TEXT)),
    }
}

const RUNNING: &str = "submitted|working|unknown";
const SETTLED: &str = "input-required|auth-required|completed|canceled|failed|rejected";

fn status(states: &'static str) -> Json {
    let time = "20[0-9]{2}-0[1-9]-1[0-9]T1[0-9]:[0-5][0-9]:[0-5][0-9](\\.[0-9]{2}[1-9])?Z";
    object! { "state": states, "message": maybe(message()), "timestamp": maybe(time) }
}

fn task() -> Json {
    object! {
        "kind": "task", "id": ID, "contextId": ID, "status": prop_oneof![status(RUNNING), status(SETTLED)],
        "artifacts": maybe(some(artifact())), "history": maybe(some(message())), "metadata": maybe(metadata()),
    }
}

pub(crate) fn event() -> Json {
    let status_update = |states, is_final| {
        object! {
            "kind": "status-update", "taskId": ID, "contextId": ID, "status": status(states),
            "final": Just(is_final), "metadata": maybe(metadata()),
        }
    };
    let artifact_update = object! {
        "kind": "artifact-update", "taskId": ID, "contextId": ID, "artifact": artifact(),
        "append": maybe(Just(true)), "lastChunk": maybe(Just(true)), "metadata": maybe(metadata()),
    };
    prop_oneof![task(), message(), status_update(RUNNING, false), status_update(SETTLED, true), artifact_update].boxed()
}

fn webhook() -> Json {
    let authentication = object! { "schemes": vec("Bearer|Basic", 1), "credentials": maybe(TEXT) };
    object! { "url": TEXT, "id": maybe(ID), "token": maybe(TEXT), "authentication": maybe(authentication) }
}

fn task_webhook() -> Json {
    object! { "taskId": ID, "pushNotificationConfig": webhook() }
}

pub(crate) fn request() -> impl Strategy<Value = (Operation, Value)> {
    let configuration = object! {
        "blocking": any::<bool>(), "acceptedOutputModes": maybe(some(TEXT)), "historyLength": maybe(1..100),
        "pushNotificationConfig": maybe(webhook()),
    };
    let send = object! { "message": message(), "configuration": configuration, "metadata": maybe(metadata()) };
    let one_webhook = object! { "id": ID, "pushNotificationConfigId": maybe(ID) };
    prop_oneof![
        3 => (select(&[SendMessage, SendStreamingMessage]), send),
        1 => (Just(GetTask), object! { "id": ID, "historyLength": maybe(1..100) }),
        1 => (select(&[CancelTask, SubscribeToTask, ListTaskPushNotificationConfigs]), object! { "id": ID }),
        1 => (Just(CreateTaskPushNotificationConfig), task_webhook()),
        1 => (select(&[GetTaskPushNotificationConfig, DeleteTaskPushNotificationConfig]), one_webhook),
    ]
}

pub(crate) fn response() -> impl Strategy<Value = (Operation, Value)> {
    prop_oneof![
        (Just(SendMessage), prop_oneof![task(), message()]),
        (select(&[GetTask, CancelTask]), task()),
        (select(&[CreateTaskPushNotificationConfig, GetTaskPushNotificationConfig]), task_webhook()),
        (Just(ListTaskPushNotificationConfigs), vec(task_webhook(), 0..3).prop_map(Value::from)),
        (Just(DeleteTaskPushNotificationConfig), Just(Value::Null)),
    ]
}

pub(crate) fn card() -> impl Strategy<Value = Value> {
    let security = || maybe(some(btree_map("schemes|list|my_key", vec(ID, 0..2), 0..3)));
    let scopes = || btree_map(ID, TEXT, 0..2);
    let flows = prop_oneof![
        object! { "clientCredentials": object! { "tokenUrl": TEXT, "scopes": scopes() } },
        object! { "implicit": object! { "authorizationUrl": TEXT, "scopes": scopes() } },
    ];
    let scheme = prop_oneof![
        object! { "type": "apiKey", "in": "header|query|cookie", "name": ID, "description": maybe(TEXT) },
        object! { "type": "http", "scheme": ID, "bearerFormat": maybe(ID) },
        object! { "type": "oauth2", "flows": flows, "oauth2MetadataUrl": maybe(TEXT) },
        object! { "type": "openIdConnect", "openIdConnectUrl": TEXT },
        object! { "type": "mutualTLS" },
    ];
    let skill = object! { "id": ID, "name": TEXT, "description": TEXT, "tags": some(ID), "security": security() };
    let interfaces =
        vec![object! { "url": ID, "transport": "JSONRPC|GRPC" }, object! { "url": ID, "transport": "REST" }];
    let card = object! {
        "protocolVersion": "0\\.3\\.0", "name": TEXT, "description": TEXT, "version": ID, "iconUrl": maybe(TEXT),
        "additionalInterfaces": interfaces, "capabilities": object! { "streaming": maybe(any::<bool>()) },
        "defaultInputModes": some(ID), "defaultOutputModes": some(ID), "skills": some(skill),
        "securitySchemes": maybe(btree_map(ID, scheme, 1..3)), "security": security(),
        "supportsAuthenticatedExtendedCard": maybe(Just(true)),
    };
    card.prop_map(|mut card| {
        card["url"] = card["additionalInterfaces"][0]["url"].clone();
        card["preferredTransport"] = card["additionalInterfaces"][0]["transport"].clone();
        card
    })
}

/// The protocol's own field names, over values of any type.
pub(crate) fn junk() -> Json {
    const FIELDS: &str = "kind message task status state parts content file data metadata triwire/1.0 filename name \
        configuration config pushNotificationConfig authentication schemes security securitySchemes flows type oauth2 \
        capabilities supportsAuthenticatedExtendedCard skills url supportedInterfaces additionalInterfaces history";
    nested(select(FIELDS.split_whitespace().map(String::from).collect::<Vec<_>>()))
}
