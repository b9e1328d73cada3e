//! The chat agent against real MCP servers, which `cargo xtask peers` installs.

use std::process::Stdio;

use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::Command;
use triwire::prelude::*;
use triwire_agents::{McpServer, Tool};
use triwire_tests::{events_of, eventually, soon};

use crate::model::{Model, calls, says};
use crate::{assert_ends, progress, task};

const PEERS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../target/peers/mcp");
const SERVER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/peers/mcp/server.py");

async fn tools(server: &str) -> Vec<Tool> {
    McpServer::stdio(server.parse().expect("run `cargo xtask peers`")).tools().await.unwrap()
}

#[tokio::test]
async fn the_reference_server_gives_text_progress_and_an_image() {
    let tools = tools(&format!("'{PEERS}/node_modules/.bin/mcp-server-everything' stdio")).await;
    let wanted = [
        ("get-sum", r#"{"a":2,"b":40}"#),
        ("trigger-long-running-operation", r#"{"duration":1,"steps":4}"#),
        ("get-tiny-image", ""),
        ("get-env", ""),
        ("echo", "{}"),
    ];
    let model = Model::replying([calls(&wanted), says("42.")]).await;
    let mut stream = model.agent(|chat| chat.tools(tools)).stream("Go").await.unwrap();
    let reports = progress(&events_of(&mut stream).await);
    assert!(reports.contains(&"trigger-long-running-operation: 2 of 4".into()), "{reports:?}");

    let done = stream.task().unwrap();
    assert_ends(done, TaskState::Completed, "42.");
    assert!(done.artifacts[0].parts[0].as_raw().unwrap().starts_with(b"\x89PNG"));
    let results = &model.conversation()[2..];
    assert!(results[0].contains("42") && results[2].contains("image/png was given to the user"), "{results:?}");
    assert!(results[3].contains("\"PATH\"") && !results[3].contains("CARGO_PKG"), "{results:?}");
    assert!(results[4].starts_with("tool: Error:"), "{results:?}");
}

#[tokio::test]
async fn a_server_over_http_gets_its_token_and_a_cancel() {
    let mut command = Command::new(format!("{PEERS}/bin/python"));
    let mut server = command.args([SERVER, "http"]).stdout(Stdio::piped()).kill_on_drop(true).spawn().unwrap();
    let mut printed = BufReader::new(server.stdout.take().unwrap()).lines();
    let url = soon("it listens", printed.next_line()).await.unwrap().unwrap();
    let tools = McpServer::http(&url, Some("open-sesame")).unwrap().tools().await.unwrap();

    let model = Model::replying([calls(&[("authorization", "")]), calls(&[("wait", "")])]).await;
    let agent = model.agent(|chat| chat.tools(tools));
    let id = agent.submit("Go").await.unwrap().into_task().unwrap().id;
    let is_waiting = async || (agent.get_task(&id).await.unwrap().text() == "wait: still here").then_some(());
    eventually("the tool reports", is_waiting).await;
    assert_eq!(model.conversation()[2], "tool: Bearer open-sesame");

    agent.cancel_task(&id).await.unwrap();
    assert_eq!(soon("the tool is canceled", printed.next_line()).await.unwrap().unwrap(), "canceled");
}

#[tokio::test]
async fn a_server_that_dies_is_started_again() {
    let tools = tools(&format!("'{PEERS}/bin/python' '{SERVER}' stdio")).await;
    let model = Model::replying([calls(&[("die", "")]), calls(&[("ping", "")]), says("Back.")]).await;
    assert_ends(&task(&model.agent(|chat| chat.tools(tools)), "Go").await, TaskState::Completed, "Back.");
    let conversation = model.conversation();
    assert!(conversation[2].starts_with("tool: Error:"), "{conversation:?}");
    assert_eq!(conversation[4], "tool: pong");
}

#[tokio::test]
async fn a_command_that_is_no_server_is_named() {
    let error =
        McpServer::stdio(triwire_agents::Program::new("true").unwrap().arg("--secret")).tools().await.unwrap_err();
    assert!(error.message().starts_with("the MCP server true:") && !error.message().contains("secret"), "{error}");
}
