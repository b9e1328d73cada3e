//! What HTTP alone costs: it reads the body, and gives a constant answer to the `send` scenario.

use axum::body::Bytes;
use axum::routing::{get, post};
use axum::serve::ListenerExt;
use serde_json::{Value, json};

use crate::Result;
use crate::load::TEXT;

pub async fn serve(port: u16) -> Result<()> {
    let (id, parts) = ("00000000-0000-7000-8000-000000000001", json!([{ "text": TEXT }]));
    let answer = json!({ "task": {
        "id": id,
        "contextId": id,
        "status": { "state": "TASK_STATE_COMPLETED", "timestamp": "2026-01-01T00:00:00.000Z" },
        "artifacts": [{ "artifactId": "out", "parts": parts }],
        "history": [{ "messageId": id, "role": "ROLE_USER", "parts": parts }],
    } });
    let url = format!("http://127.0.0.1:{port}");
    let interfaces =
        ["JSONRPC", "HTTP+JSON"].map(|name| json!({ "url": url, "protocolBinding": name, "protocolVersion": "1.0" }));
    let constant = |json: Value| {
        let body: &str = json.to_string().leak();
        async move |_: Bytes| ([("content-type", "application/json")], body)
    };
    let app = axum::Router::new()
        .route("/.well-known/agent-card.json", get(constant(json!({ "supportedInterfaces": interfaces }))))
        .route("/", post(constant(json!({ "jsonrpc": "2.0", "id": 1, "result": answer }))))
        .route("/message:send", post(constant(answer)));
    let listener = tokio::net::TcpListener::bind(("127.0.0.1", port)).await?;
    Ok(axum::serve(listener.tap_io(|socket| drop(socket.set_nodelay(true))), app).await?)
}
