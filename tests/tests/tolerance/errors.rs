use std::time::Duration;

use axum::response::IntoResponse;
use serde_json::{Value, json};
use triwire::ErrorKind::*;
use triwire::{Binding, Error, ErrorKind};
use triwire_tests::{Setup, behaviours, json_behaviours};

use crate::scripted::{Scripted, framed, with_status};

/// The error that this reply gives, which must be the same for a plain call and for a stream.
async fn error_of(binding: Binding, reply: impl IntoResponse + Clone + Send + Sync + 'static) -> Error {
    let agent = Scripted::start(move |_, _| reply.clone()).await;
    let client = agent.client(binding).with_patience(Duration::ZERO);
    let (plain, streaming) = (client.send("go").await.unwrap_err(), client.stream("go").await.unwrap_err());
    assert_eq!(plain.kind(), streaming.kind(), "{plain}, but {streaming}");
    plain
}

async fn assert_kinds(binding: Binding, cases: impl IntoIterator<Item = (u16, Value, ErrorKind)>) {
    for (status, body, kind) in cases {
        let error = error_of(binding, (http::StatusCode::from_u16(status).unwrap(), axum::Json(body.clone()))).await;
        assert_eq!((error.kind(), error.message().ends_with("no")), (kind, true), "{body}: {error}");
    }
}

fn info(reason: &str) -> Value {
    json!({ "@type": "type.googleapis.com/google.rpc.ErrorInfo", "reason": reason })
}

#[tokio::test]
async fn a_rest_error_is_known_by_its_info_then_its_code_then_its_status() {
    let problem = "https://a2a-protocol.org/errors/extension-support-required";
    let cases = [
        (409, json!({ "error": { "code": 409, "message": "no", "details": [info("TASK_NOT_FOUND")] } }), TaskNotFound),
        (400, json!({ "code": -32003, "message": "no", "data": info("TASK_NOT_FOUND") }), TaskNotFound),
        (400, json!({ "code": -32003, "message": "no" }), PushNotificationNotSupported),
        (400, json!({ "type": problem, "title": "Required", "status": 400, "detail": "no" }), ExtensionSupportRequired),
        (400, json!({ "error": { "code": 400, "status": "UNIMPLEMENTED", "message": "no" } }), UnsupportedOperation),
        (409, json!({ "error": { "code": 409, "message": "no" } }), TaskNotCancelable),
        (415, json!({ "type": "about:blank", "title": "no" }), ContentTypeNotSupported),
        (404, json!({ "message": "no" }), TaskNotFound),
        (422, json!({ "message": "no" }), InvalidParams),
        (501, json!({ "message": "no" }), UnsupportedOperation),
        (401, json!({ "error": "no" }), Unauthenticated),
    ];
    assert_kinds(Binding::Rest, cases).await;
}

#[tokio::test]
async fn a_json_rpc_error_is_known_by_its_info_then_its_code_then_its_status() {
    let error = |code: i32, data: Value| json!({ "jsonrpc": "2.0", "id": 1, "error": { "code": code, "message": "no", "data": data } });
    let cases = [
        (200, error(-32603, json!([info("TASK_NOT_CANCELABLE")])), TaskNotCancelable),
        (200, error(-32005, json!("any text")), ContentTypeNotSupported),
        (500, error(-32001, json!([info("FROM_A_LATER_VERSION")])), TaskNotFound),
        (401, error(-32600, Value::Null), Unauthenticated),
        (403, error(-32000, Value::Null), Forbidden),
        (200, error(-32099, Value::Null), Internal),
    ];
    assert_kinds(Binding::JsonRpc, cases).await;
}

#[tokio::test]
async fn a_grpc_error_is_known_by_its_info_then_its_name_then_its_code() {
    let cases = [
        ("12", "no", UnsupportedOperation),
        ("12", "TaskNotCancelableError: no", TaskNotCancelable),
        ("5", "no", TaskNotFound),
        ("16", "no", Unauthenticated),
    ];
    for (code, message, kind) in cases {
        let headers = [("content-type", "application/grpc"), ("grpc-status", code), ("grpc-message", message)];
        let error = error_of(Binding::Grpc, headers).await;
        assert_eq!((error.kind(), error.message().ends_with("no")), (kind, true), "{error}");
    }
}

behaviours!(
    async fn a_page_from_a_proxy_is_quoted_with_the_url_and_the_binding(setup: Setup) {
        let page = (http::StatusCode::UNAUTHORIZED, "<h1>Sign in</h1>");
        let error = error_of(setup.binding, page).await;
        assert_eq!(error.kind(), Unauthenticated);
        for part in ["http://127.0.0.1:", setup.binding.name(), "401", "<h1>Sign in</h1>"] {
            assert!(error.message().contains(part), "{error}");
        }
    }
);

json_behaviours!(
    async fn a_result_of_the_wrong_shape_names_the_url_the_binding_and_the_field(setup: Setup) {
        let result = framed(setup.binding, json!({ "id": "t", "status": "completed" }));
        let agent = Scripted::start(move |_, _| with_status(200, &result)).await;
        let error = agent.client(setup.binding).get_task("t").await.unwrap_err();
        assert_eq!(error.kind(), InvalidAgentResponse);
        for part in [&agent.url, setup.binding.name(), "status: "] {
            assert!(error.message().contains(part), "{error}");
        }
    }

    async fn a_delay_in_the_headers_reaches_the_caller(setup: Setup) {
        let reply =
            (http::StatusCode::TOO_MANY_REQUESTS, [("retry-after", "7")], r#"{"error":{"message":"slow down"}}"#);
        let error = error_of(setup.binding, reply).await;
        assert_eq!((error.kind(), error.retry_after()), (RateLimited, Some(Duration::from_secs(7))));
    }
);
