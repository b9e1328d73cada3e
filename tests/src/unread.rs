//! A call whose reply is never read.

use http::{Method, header};
use prost::Message;
use serde_json::json;
use triwire::{Binding, GetTaskRequest, Operation};

use crate::Raw;

/// Gets a task or subscribes to it, and returns once the reply's headers are there. gRPC needs [`Raw::over_http2`].
pub async fn unread(raw: &Raw, binding: Binding, operation: Operation, task_id: &str) -> reqwest::Response {
    let request = if binding == Binding::Grpc {
        // A subscription's request has the same fields.
        let message = GetTaskRequest::new(task_id).encode_to_vec();
        let frame = [&[0][..], &u32::try_from(message.len()).unwrap().to_be_bytes(), &message].concat();
        let request = raw.request(Method::POST, &format!("/lf.a2a.v1.A2AService/{}", operation.name()));
        request.header(header::CONTENT_TYPE, "application/grpc").body(frame)
    } else {
        raw.operation(operation, json!({ "id": task_id }))
    };
    request.send().await.unwrap()
}
