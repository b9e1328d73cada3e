use axum::http::HeaderMap;
use axum::{Json, Router};
use serde_json::{Value, json};

use crate::{ROOT, Serving};

/// A model that answers with the request that it got.
async fn mirror(headers: HeaderMap, Json(mut request): Json<Value>) -> impl axum::response::IntoResponse {
    request["authorization"] = headers["authorization"].to_str().unwrap().into();
    let chunk = json!({ "choices": [{ "delta": { "content": request.to_string() }, "finish_reason": "stop" }] });
    ([("content-type", "text/event-stream")], format!("data: {chunk}\n\n"))
}

#[tokio::test]
async fn the_options_and_the_key_reach_the_model() {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let base_url = format!("--openai=http://{}/v1/", listener.local_addr().unwrap());
    let model = Router::new().route("/v1/chat/completions", axum::routing::post(mirror));
    tokio::spawn(axum::serve(listener, model).into_future());

    let mcp = format!("--mcp='{ROOT}/target/peers/mcp/bin/python' '{ROOT}/tests/peers/mcp/server.py' stdio");
    let options = ["--model=small", "--system=Be brief.", "--model-option=temperature=0.5", "--no-ask"];
    let serving = Serving::start(&[&[&*base_url, &mcp], &options[..]].concat()).await;
    let request: Value = serde_json::from_str(&serving.agent.send("Hi").await.unwrap().text()).unwrap();

    assert_eq!(request["authorization"], "Bearer sk-secret");
    assert_eq!((&request["model"], &request["temperature"]), (&json!("small"), &json!(0.5)));
    assert_eq!(request["messages"][0]["content"], "Be brief.");
    let names: Vec<_> = request["tools"].as_array().unwrap().iter().map(|tool| &tool["function"]["name"]).collect();
    assert_eq!(names, ["ping", "authorization", "die", "wait"]);
}
