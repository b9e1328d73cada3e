//! What the Rust peers share.

pub mod relay;

use std::time::Duration;

use serde::de::DeserializeOwned;
use serde_json::json;
use tokio::net::TcpListener;

pub fn token() -> Option<String> {
    std::env::var("TOKEN").ok()
}

/// The benchmark measures an SDK without the guards and hooks that only the matrix needs.
pub fn is_benchmark() -> bool {
    std::env::var_os("BENCH").is_some()
}

/// The port after a flag of the command line, or else 0.
pub fn port(flag: &str) -> u16 {
    std::env::args().skip_while(|argument| argument != flag).nth(1).map_or(0, |port| port.parse().expect("a port"))
}

pub async fn listen(flag: &str) -> std::io::Result<TcpListener> {
    // Accepted sockets inherit this.
    let socket = tokio::net::TcpSocket::new_v4()?;
    socket.set_nodelay(true)?;
    socket.set_reuseaddr(true)?;
    socket.bind(([127, 0, 0, 1], port(flag)).into())?;
    socket.listen(1024)
}

pub fn card<Card: DeserializeOwned>(name: &str, url: &str, grpc: &TcpListener) -> anyhow::Result<Card> {
    let addresses =
        [("JSONRPC", format!("{url}/")), ("HTTP+JSON", url.into()), ("GRPC", grpc.local_addr()?.to_string())];
    let interfaces =
        addresses.map(|(binding, url)| json!({ "url": url, "protocolBinding": binding, "protocolVersion": "1.0" }));
    let modes = ["text/plain", "application/json", "image/png", "application/octet-stream"];
    let mut card = json!({
        "name": name,
        "description": "Echoes, streams, sleeps or asks, as the first words tell it.",
        "version": "1.0.0",
        "supportedInterfaces": interfaces,
        "capabilities": { "streaming": true, "pushNotifications": true, "extendedAgentCard": true },
        "defaultInputModes": modes,
        "defaultOutputModes": modes,
        "skills": [{ "id": "echo", "name": "Echo", "description": "Returns the message's parts.", "tags": ["test"] }],
    });
    if token().is_some() {
        card["securitySchemes"] = json!({ "token": { "httpAuthSecurityScheme": { "scheme": "Bearer" } } });
        card["securityRequirements"] = json!([{ "schemes": { "token": { "list": [] } } }]);
    }
    Ok(serde_json::from_value(card)?)
}

/// What the first text of a new task asks for.
pub enum Command {
    Stream(u64, Duration),
    Ask,
    Reply(String),
    /// After this long.
    Echo(Duration),
}

impl Command {
    pub fn read(text: &str) -> Self {
        let (name, rest) = text.split_once(' ').unwrap_or((text, ""));
        let numbers: Vec<u64> = rest.split(' ').map_while(|word| word.parse().ok()).collect();
        match (name, &numbers[..]) {
            ("stream", &[count]) => Self::Stream(count, Duration::ZERO),
            ("stream", &[count, pause]) => Self::Stream(count, Duration::from_millis(pause)),
            ("sleep", &[millis]) => Self::Echo(Duration::from_millis(millis)),
            ("ask", []) => Self::Ask,
            ("reply", _) => Self::Reply(rest.into()),
            _ => Self::Echo(Duration::ZERO),
        }
    }
}

/// The JSON-RPC code of the error that a task's id names.
pub fn error_code(task_id: &str) -> Option<i32> {
    Some(match task_id {
        "PushNotificationNotSupportedError" => -32003,
        "UnsupportedOperationError" => -32004,
        "ContentTypeNotSupportedError" => -32005,
        "InvalidAgentResponseError" => -32006,
        "ExtendedAgentCardNotConfiguredError" => -32007,
        "ExtensionSupportRequiredError" => -32008,
        "VersionNotSupportedError" => -32009,
        "InvalidParamsError" => -32602,
        _ => return None,
    })
}
