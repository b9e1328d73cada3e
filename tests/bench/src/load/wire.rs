//! The few A2A fields the scenarios need. One set of types serves JSON and protobuf;
//! a protobuf `oneof` is written as optional fields, which is the same on the wire.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use bytes::Bytes;
use prost::Message as Proto;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error};

pub const WORKING: i32 = 2;
pub const COMPLETED: i32 = 3;
pub const CANCELED: i32 = 5;
pub const INPUT_REQUIRED: i32 = 6;
pub const ROLE_USER: i32 = 1;
pub const CHUNK_BYTES: usize = 16;

const STATES: [&str; 9] = [
    "UNSPECIFIED",
    "SUBMITTED",
    "WORKING",
    "COMPLETED",
    "FAILED",
    "CANCELED",
    "INPUT_REQUIRED",
    "REJECTED",
    "AUTH_REQUIRED",
];

fn read_state<'de, D: Deserializer<'de>>(input: D) -> Result<i32, D::Error> {
    let name = String::deserialize(input)?;
    let index = STATES.iter().position(|state| name.strip_prefix("TASK_STATE_") == Some(state));
    index.map(|i| i as i32).ok_or_else(|| D::Error::custom(format!("unknown state {name}")))
}

fn read_raw<'de, D: Deserializer<'de>>(input: D) -> Result<Option<Bytes>, D::Error> {
    let bytes = STANDARD.decode(String::deserialize(input)?).map_err(D::Error::custom)?;
    Ok(Some(bytes.into()))
}

fn write_raw<S: Serializer>(raw: &Option<Bytes>, output: S) -> Result<S::Ok, S::Error> {
    output.serialize_str(&STANDARD.encode(raw.as_deref().unwrap_or_default()))
}

fn write_role<S: Serializer>(_: &i32, output: S) -> Result<S::Ok, S::Error> {
    output.serialize_str("ROLE_USER")
}

#[derive(Clone, PartialEq, Proto, Serialize, Deserialize)]
#[serde(default)]
pub struct Part {
    #[prost(string, optional, tag = "1")]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
    #[prost(bytes = "bytes", optional, tag = "2")]
    #[serde(skip_serializing_if = "Option::is_none", serialize_with = "write_raw", deserialize_with = "read_raw")]
    pub raw: Option<Bytes>,
}

impl Part {
    pub fn of_text(text: impl Into<String>) -> Self {
        Self { text: Some(text.into()), raw: None }
    }
}

#[derive(Proto, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Message {
    #[prost(string, tag = "1")]
    pub message_id: String,
    #[prost(string, tag = "2")]
    #[serde(skip_serializing_if = "String::is_empty")]
    pub context_id: String,
    #[prost(string, tag = "3")]
    #[serde(skip_serializing_if = "String::is_empty")]
    pub task_id: String,
    #[prost(int32, tag = "4")]
    #[serde(serialize_with = "write_role")]
    pub role: i32,
    #[prost(message, repeated, tag = "5")]
    pub parts: Vec<Part>,
}

#[derive(Proto, Serialize)]
pub struct SendRequest {
    #[prost(message, optional, tag = "2")]
    pub message: Option<Message>,
}

/// The request to get, cancel or subscribe to a task.
#[derive(Proto, Serialize)]
pub struct IdRequest {
    #[prost(string, tag = "2")]
    pub id: String,
}

#[derive(Proto, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ListRequest {
    #[prost(int32, tag = "4")]
    pub page_size: i32,
}

#[derive(Proto, Deserialize)]
#[serde(default)]
pub struct Status {
    #[prost(int32, tag = "1")]
    #[serde(deserialize_with = "read_state")]
    pub state: i32,
}

#[derive(Proto, Deserialize)]
#[serde(default)]
pub struct Artifact {
    #[prost(message, repeated, tag = "4")]
    pub parts: Vec<Part>,
}

#[derive(Proto, Deserialize)]
#[serde(default)]
pub struct Task {
    #[prost(string, tag = "1")]
    pub id: String,
    #[prost(message, optional, tag = "3")]
    pub status: Option<Status>,
    #[prost(message, repeated, tag = "4")]
    pub artifacts: Vec<Artifact>,
}

impl Task {
    /// By length, since a snapshot may hold its chunks joined into one part.
    pub fn chunks(&self) -> u64 {
        let parts = self.artifacts.iter().flat_map(|artifact| &artifact.parts);
        (parts.flat_map(|part| &part.text).map(String::len).sum::<usize>() / CHUNK_BYTES) as u64
    }

    pub fn state(&self) -> i32 {
        self.status.as_ref().map_or(0, |status| status.state)
    }
}

#[derive(Proto, Deserialize)]
#[serde(default)]
pub struct StatusUpdate {
    #[prost(message, optional, tag = "3")]
    pub status: Option<Status>,
}

#[derive(Proto, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ArtifactUpdate {
    #[prost(message, optional, tag = "3")]
    pub artifact: Option<Artifact>,
    #[prost(bool, tag = "4")]
    pub append: bool,
    #[prost(bool, tag = "5")]
    pub last_chunk: bool,
}

/// `StreamResponse`, and `SendMessageResponse`, which is a subset of it.
#[derive(Proto, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Event {
    #[prost(message, optional, tag = "1")]
    pub task: Option<Task>,
    #[prost(message, optional, tag = "3")]
    pub status_update: Option<StatusUpdate>,
    #[prost(message, optional, tag = "4")]
    pub artifact_update: Option<ArtifactUpdate>,
}

impl Event {
    /// The task state this event announces, if any.
    pub fn state(&self) -> Option<i32> {
        let updated = || Some(self.status_update.as_ref()?.status.as_ref()?.state);
        self.task.as_ref().map(Task::state).or_else(updated)
    }
}

#[derive(Proto, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Page {
    #[prost(message, repeated, tag = "1")]
    pub tasks: Vec<Task>,
    #[prost(int32, tag = "4")]
    pub total_size: i32,
}
