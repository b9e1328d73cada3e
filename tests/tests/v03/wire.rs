//! The JSON itself, with no client of ours.

use http::Method;
use serde_json::{Value, json};
use triwire_tests::{RawReply, Served, Setup, sse_data};

async fn rpc(agent: &Served, method: &str, params: Value) -> RawReply {
    agent.raw.post("/", json!({ "jsonrpc": "2.0", "id": 7, "method": method, "params": params }).to_string()).await
}

fn tagged(parts: Value) -> Value {
    json!({ "message": { "kind": "message", "messageId": triwire::new_id(), "role": "user", "parts": parts } })
}

#[tokio::test]
async fn json_rpc_has_tags_short_names_and_final() {
    let agent = Setup::default().demo().await;
    let parts = json!([
        { "kind": "text", "text": "hello" },
        { "kind": "file", "file": { "bytes": "+/8=", "name": "a.bin", "mimeType": "application/octet-stream" } },
        { "kind": "data", "data": { "id": 9_007_199_254_740_993_u64 } },
    ]);
    let events = sse_data(&rpc(&agent, "message/stream", tagged(parts.clone())).await.text);
    let outline =
        |event: &Value| json!([event["result"]["kind"], event["result"]["status"]["state"], event["result"]["final"]]);
    let expected = json!([
        ["task", "submitted", null],
        ["status-update", "working", false],
        ["artifact-update", null, null],
        ["status-update", "completed", true],
    ]);
    assert_eq!(events.iter().map(outline).collect::<Value>(), expected);
    assert_eq!(events[2]["result"]["artifact"]["parts"], parts);
}

#[tokio::test]
async fn what_0_3_lacks_is_in_the_metadata() {
    let agent = Setup::default().demo().await;
    let task =
        agent.task([triwire::Part::text("hi").with_media_type("text/markdown"), triwire::Part::data(json!(5))]).await;
    let expected = json!([
        { "kind": "text", "text": "hi", "metadata": { "triwire/1.0": { "mediaType": "text/markdown" } } },
        { "kind": "data", "data": { "value": 5 }, "metadata": { "data_part_compat": true } },
    ]);
    assert_eq!(
        rpc(&agent, "tasks/get", json!({ "id": task.id })).await.json()["result"]["artifacts"][0]["parts"],
        expected
    );
}

#[tokio::test]
async fn a_faulty_part_is_refused_by_its_place() {
    let agent = Setup::default().demo().await;
    for part in [
        json!({ "kind": "video", "text": "a" }),
        json!({ "kind": "file", "file": {} }),
        json!({ "kind": "text", "text": 1 }),
    ] {
        let error = rpc(&agent, "message/send", tagged(json!([part]))).await.json()["error"].take();
        assert!(
            error["code"] == -32602 && error["message"].as_str().unwrap().starts_with("message.parts[0]"),
            "{error}"
        );
    }
}

#[tokio::test]
async fn a_streaming_call_that_fails_at_once_gets_its_error_as_an_event() {
    let agent = Setup::default().demo().await;
    let reply = rpc(&agent, "tasks/resubscribe", json!({ "id": "none" })).await;
    assert_eq!(
        (reply.header("content-type"), &sse_data(&reply.text)[0]["error"]["code"]),
        ("text/event-stream", &json!(-32001))
    );
}

#[tokio::test]
async fn rest_has_the_json_of_the_protobuf_under_v1() {
    let agent = Setup::default().demo().await;
    let content =
        json!([{ "text": "ask" }, { "file": { "fileWithUri": "urn:a" } }, { "data": { "data": { "a": 1 } } }]);
    let send = json!({ "request": { "message_id": "m", "role": "ROLE_USER", "content": content } });
    let task = agent.raw.post("/v1/message:send", send.to_string()).await.json()["task"].take();
    assert_eq!(
        (&task["history"][0]["content"], &task["status"]["state"]),
        (&content, &json!("TASK_STATE_INPUT_REQUIRED"))
    );

    let path = format!("/v1/tasks/{}", task["id"].as_str().unwrap());
    assert_eq!(agent.raw.post(&format!("{path}:cancel"), "").await.json()["status"]["state"], "TASK_STATE_CANCELLED");
    for method in [Method::GET, Method::POST] {
        let refusal = RawReply::to(agent.raw.request(method, &format!("{path}:subscribe"))).await;
        assert_eq!((refusal.status, &refusal.json()["code"]), (400, &json!(-32004)));
    }
    assert_eq!(agent.raw.get("/v1/tasks").await.json()["error"], "UnsupportedOperationError");
}

#[tokio::test]
async fn a_webhook_is_read_in_each_layout_with_the_first_of_its_schemes() {
    let (agent, url) = (Setup::default().demo().await, triwire_tests::Webhook::start().await.url());
    let task = agent.task("hello").await.id;
    let settings = |authentication| json!({ "id": "h", "url": url, "authentication": authentication });
    let several = settings(json!({ "schemes": ["Bearer", "Basic"], "credentials": "c" }));
    for (body, authentication) in [
        (json!({ "pushNotificationConfig": several }), json!({ "schemes": ["Bearer"], "credentials": "c" })),
        (json!({ "config": { "push_notification_config": settings(json!({ "schemes": [] })) } }), Value::Null),
    ] {
        let made = agent.raw.post(&format!("/v1/tasks/{task}/pushNotificationConfigs"), body.to_string()).await.json();
        assert_eq!(made["name"], format!("tasks/{task}/pushNotificationConfigs/h"));
        assert_eq!(made["pushNotificationConfig"]["authentication"], authentication);
    }
}

#[tokio::test]
async fn a_version_header_must_fit_the_method() {
    let agent = Setup::default().demo().await;
    for (method, version, code) in
        [("tasks/get", "0.3.0", -32001), ("tasks/get", "1.0", -32009), ("GetTask", "0.3", -32009)]
    {
        let call = json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": { "id": "none" } });
        let reply = RawReply::to(agent.raw.request(Method::POST, "/").header("A2A-Version", version).json(&call)).await;
        assert_eq!(reply.json()["error"]["code"], code, "{method} in {version}");
    }
}

#[tokio::test]
async fn it_can_be_switched_off() {
    let agent = Setup::default().demo_with_flags(&["--no-v03"]).await;
    assert_eq!(rpc(&agent, "tasks/get", json!({ "id": "none" })).await.json()["error"]["code"], -32601);
    assert_eq!(agent.raw.get("/v1/card").await.status, 404);
    assert!(!agent.raw.get("/.well-known/agent-card.json").await.text.contains("0.3"));
}
