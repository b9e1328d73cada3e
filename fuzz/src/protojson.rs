//! ProtoJSON, and the protobuf of `Struct` and `Value`.

use prost::Message;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use triwire_core::{
    AgentCard, ListTasksRequest, SendMessageRequest, StreamResponse, Task, TaskPushNotificationConfig, WriteJson,
    from_json,
};

/// What is read can be written, alike by both of our writers, and reads back as what was written.
pub fn check(input: &[u8]) {
    check_as::<SendMessageRequest>(input);
    check_as::<ListTasksRequest>(input);
    check_as::<TaskPushNotificationConfig>(input);
    check_as::<Task>(input);
    check_as::<StreamResponse>(input);
    check_as::<AgentCard>(input);
}

fn check_as<T: Message + Default + WriteJson + Serialize + DeserializeOwned>(input: &[u8]) {
    for read in from_json::<T>(input).into_iter().chain(T::decode(input)) {
        let mut written = Vec::new();
        read.write_json(&mut written);
        let written: Value = serde_json::from_slice(&written).unwrap();
        assert_eq!(written, json!(read));
        assert_eq!(written, json!(serde_json::from_value::<T>(written.clone()).unwrap()));

        let protobuf = read.encode_to_vec();
        assert_eq!(protobuf.len(), read.encoded_len());
        if let Err(error) = T::decode(&*protobuf) {
            assert!(error.to_string().contains("recursion limit"), "{error}");
        }
    }
}
