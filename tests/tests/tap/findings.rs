//! What breaks the specification is flagged, once, and still passes.

use axum::Router;
use axum::http::header::CONTENT_TYPE;
use triwire::{Value, json};

use crate::{Tapped, message, scripted, task};

/// The checks that fail when this request gets this reply, with status 200.
async fn broken(path: &str, request: Value, reply: String) -> Vec<String> {
    let media_type = if path.contains("stream") { "text/event-stream" } else { "application/json" };
    let answer = ([(CONTENT_TYPE, media_type)], reply.clone());
    let agent = scripted(Router::new().fallback(async || answer)).await;
    let tap = Tapped::start(&agent.url).await;
    let sent = reqwest::Client::new().post(format!("{}{path}", tap.url)).json(&request).send();
    assert_eq!(sent.await.unwrap().text().await.unwrap(), reply);
    tap.lines("finding").await.iter().map(|finding| finding["check"].as_str().unwrap().into()).collect()
}

fn events(events: &[Value]) -> String {
    events.iter().map(|event| format!("data: {event}\n\n")).collect()
}

#[tokio::test]
async fn each_fault_of_a_reply_is_flagged() {
    let sent = |state| json!({ "task": task(state) });
    let call = json!({ "jsonrpc": "2.0", "id": "a", "method": "SendMessage", "params": message("hi") });
    let result = |id| json!({ "jsonrpc": "2.0", "id": id, "result": sent("TASK_STATE_COMPLETED") }).to_string();
    assert_eq!(broken("/rpc", call.clone(), result("a")).await, [""; 0]);
    assert_eq!(broken("/rpc", call.clone(), result("b")).await, ["Envelope"]);
    assert_eq!(broken("/rpc", call, "<html>".into()).await, ["ReadableReply"]);

    for (reply, expected) in [
        (json!({ "error": { "code": 404, "message": "No" } }), &["ErrorStatus"][..]),
        (sent("TASK_STATE_PONDERING"), &["KnownState"]),
        (sent("TASK_STATE_WORKING"), &["Blocking"]),
        (sent("completed"), &["ReplyJson"]),
    ] {
        assert_eq!(broken("/message:send", message("hi"), reply.to_string()).await, expected, "{reply}");
    }

    let update = |id| json!({ "statusUpdate": { "taskId": id, "contextId": "c", "status": { "state": "TASK_STATE_COMPLETED" } } });
    let working = || sent("TASK_STATE_WORKING");
    assert_eq!(broken("/message:stream", message("hi"), events(&[working(), update("t")])).await, [""; 0]);
    for stream in [&[][..], &[working()], &[update("t"), update("t")], &[working(), update("other")]] {
        assert_eq!(broken("/message:stream", message("hi"), events(stream)).await, ["StreamOrder"], "{stream:?}");
    }
}

#[tokio::test]
async fn a_call_that_no_server_could_read_is_flagged() {
    let call = |method| json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": { "id": 5 } });
    assert_eq!(broken("/rpc", call("GetTask"), "{}".into()).await, ["ReadableCall"]);
    assert_eq!(broken("/rpc", call("vendor/own"), "{}".into()).await, [""; 0]);
    assert_eq!(broken("/message:send", json!({ "message": 5 }), "{}".into()).await, ["ReadableCall"]);
    assert_eq!(broken("/mcp", call("GetTask"), "{}".into()).await, [""; 0]);
}
