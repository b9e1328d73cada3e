//! Our statement of the protocol, against the one inside the official Python SDK.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;

use prost_reflect::{DescriptorPool, FieldDescriptor};

const PACKAGE: &str = "lf.a2a.v1";
/// In `google.api.FieldBehavior`.
const REQUIRED: i32 = 2;
const PRINT_DESCRIPTORS: &str = "
import sys
from a2a.types import a2a_pb2
from google.protobuf.descriptor_pb2 import FileDescriptorSet

def imported(file):
    return {name: each for dependency in file.dependencies for name, each in imported(dependency).items()} | {file.name: file}

files = FileDescriptorSet()
for file in imported(a2a_pb2.DESCRIPTOR).values():
    files.file.add().ParseFromString(file.serialized_pb)
sys.stdout.buffer.write(files.SerializeToString())
";

/// One line for each fact that two peers must agree on.
fn facts(pool: &DescriptorPool, is_required: impl Fn(&FieldDescriptor) -> bool) -> BTreeSet<String> {
    let mut facts = BTreeSet::new();
    for message in pool.all_messages().filter(|message| message.package_name() == PACKAGE) {
        facts.insert(format!("message {} map entry: {}", message.full_name(), message.is_map_entry()));
        facts.extend(message.fields().map(|field| {
            let (name, json, number) = (field.full_name(), field.json_name(), field.number());
            let (kind, label, presence) = (field.kind(), field.cardinality(), field.supports_presence());
            let (oneof, required) = (field.containing_oneof().map(|oneof| oneof.name().to_owned()), is_required(&field));
            format!("{name} {json} = {number}: {label:?} {kind:?} presence: {presence} oneof: {oneof:?} required: {required}")
        }));
    }
    for names in pool.all_enums().filter(|names| names.package_name() == PACKAGE) {
        facts
            .extend(names.values().map(|value| format!("{}.{} = {}", names.full_name(), value.name(), value.number())));
    }
    for service in pool.services().filter(|service| service.package_name() == PACKAGE) {
        facts.extend(service.methods().map(|method| {
            let streams = (method.is_client_streaming(), method.is_server_streaming());
            format!(
                "rpc {} {} {} {streams:?}",
                method.full_name(),
                method.input().full_name(),
                method.output().full_name()
            )
        }));
    }
    facts
}

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

fn ours() -> DescriptorPool {
    protox::Compiler::new([root().join("proto")]).unwrap().open_file("lf/a2a/v1/a2a.proto").unwrap().descriptor_pool()
}

#[test]
fn our_protocol_is_the_one_in_the_python_sdk() {
    let python = Command::new(root().join("target/peers/python/bin/python")).args(["-c", PRINT_DESCRIPTORS]).output();
    let python = python.expect("`cargo xtask test` installs the Python SDK");
    assert!(python.status.success(), "{}", String::from_utf8_lossy(&python.stderr));
    let (ours, theirs) = (ours(), DescriptorPool::decode(&*python.stdout).unwrap());

    let required = ours.get_extension_by_name("triwire.required").unwrap();
    let ours = facts(&ours, |field| field.options().get_extension(&required).as_bool() == Some(true));
    let behaviour = theirs.get_extension_by_name("google.api.field_behavior").unwrap();
    let theirs = facts(&theirs, |field| {
        let behaviours = field.options().get_extension(&behaviour).into_owned();
        behaviours.as_list().unwrap().iter().any(|each| each.as_enum_number() == Some(REQUIRED))
    });
    assert_eq!(theirs.iter().filter(|fact| fact.starts_with("rpc ")).count(), 11);
    let only_in = |a: &BTreeSet<String>, b| a.difference(b).cloned().collect::<Vec<_>>();
    assert!(ours == theirs, "only ours: {:#?}\nonly theirs: {:#?}", only_in(&ours, &theirs), only_in(&theirs, &ours));
}

#[test]
fn grpc_reflection_describes_the_same_protocol() {
    let reflected = DescriptorPool::decode(triwire_grpc::GrpcServer::DESCRIPTOR).unwrap();
    assert_eq!(facts(&reflected, |_| false), facts(&ours(), |_| false));
}
