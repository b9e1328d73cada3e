//! Any value of a protobuf message, as JSON, made from the message's descriptor alone.

use base64::Engine;
use proptest::collection::{btree_map, vec};
use proptest::prelude::*;
use proptest::sample::select;
use prost_reflect::{FieldDescriptor, Kind, MessageDescriptor};
use serde_json::{Value, json};

pub(crate) const SECONDS: std::ops::RangeInclusive<i64> = -62_135_596_800..=253_402_300_799;

pub(crate) fn message(descriptor: &MessageDescriptor) -> BoxedStrategy<Value> {
    match descriptor.full_name() {
        "google.protobuf.Value" => return value(),
        "google.protobuf.Struct" => return object(value()),
        "google.protobuf.Timestamp" => return timestamp(),
        _ => {}
    }
    // A oneof is one slot with a choice of members, and any other field is a slot by itself.
    let alone = descriptor.fields().filter(|field| field.containing_oneof().is_none()).map(|field| vec![field]);
    let slots = alone.chain(descriptor.oneofs().map(|oneof| oneof.fields().collect()));
    let slots = slots.map(|members| prop::option::weighted(0.7, prop::strategy::Union::new(members.iter().map(field))));
    slots.collect::<Vec<_>>().prop_map(|fields| fields.into_iter().flatten().collect()).boxed()
}

fn field(field: &FieldDescriptor) -> BoxedStrategy<(String, Value)> {
    let values = match field.kind() {
        Kind::Message(entry) if field.is_map() => object(single(&entry.map_entry_value_field().kind())),
        kind if field.is_list() => list(single(&kind)),
        kind => single(&kind),
    };
    (Just(field.json_name().to_owned()), values).boxed()
}

fn single(kind: &Kind) -> BoxedStrategy<Value> {
    match kind {
        Kind::Bool => any::<bool>().prop_map_into().boxed(),
        Kind::Int32 => prop_oneof![any::<i32>(), select(&[0, 1, -1, i32::MIN, i32::MAX][..])].prop_map_into().boxed(),
        Kind::String => text().prop_map_into().boxed(),
        Kind::Bytes => {
            vec(any::<u8>(), 0..100).prop_map(|raw| base64::prelude::BASE64_STANDARD.encode(raw).into()).boxed()
        }
        // Two numbers past the last stand for values of a later version.
        Kind::Enum(names) => (0..names.values().len() + 2).prop_map_into().boxed(),
        Kind::Message(descriptor) => message(descriptor),
        other => panic!("the protocol has a new kind of field: {other:?}"),
    }
}

fn text() -> impl Strategy<Value = String> {
    vec(any::<char>(), 0..6).prop_map(String::from_iter)
}

fn list(items: impl Strategy<Value = Value> + 'static) -> BoxedStrategy<Value> {
    vec(items, 0..3).prop_map_into().boxed()
}

fn object(values: impl Strategy<Value = Value> + 'static) -> BoxedStrategy<Value> {
    btree_map(text(), values, 0..3).prop_map(Value::from_iter).boxed()
}

fn value() -> BoxedStrategy<Value> {
    let numbers = prop_oneof![any::<i32>().prop_map_into(), prop::num::f64::NORMAL | prop::num::f64::SUBNORMAL];
    let leaves = prop_oneof![Just(Value::Null), single(&Kind::Bool), single(&Kind::String), numbers.prop_map_into()];
    leaves.prop_recursive(3, 8, 3, |inner| prop_oneof![list(inner.clone()), object(inner)]).boxed()
}

fn timestamp() -> BoxedStrategy<Value> {
    let nanos = (0..1_000_000_000, select(&[1, 1_000, 1_000_000, 1_000_000_000][..]));
    let times = (SECONDS, nanos.prop_map(|(nanos, unit)| nanos - nanos % unit));
    times
        .prop_map(|(seconds, nanos)| json!(prost_reflect::prost_types::Timestamp { seconds, nanos }.to_string()))
        .boxed()
}
