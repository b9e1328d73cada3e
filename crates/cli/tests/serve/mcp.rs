//! The official Python SDK's client, calling agents through `triwire mcp`.

use std::process::Stdio;

use serde_json::Value;
use tokio::process::Command;
use triwire::prelude::*;
use triwire::{AgentCapabilities, ListTasksRequest, Running};
use triwire_agents::Demo;
use triwire_tests::eventually;

use crate::ROOT;
use crate::support::Process;

struct Host(Process);

impl Host {
    /// A host, and the tools that it found.
    async fn start(mode: &str, agents: &[&Running]) -> (Self, Value) {
        Self::start_with(mode, agents, "").await
    }

    async fn start_with(mode: &str, agents: &[&Running], elicits: &str) -> (Self, Value) {
        let mut command = Command::new(format!("{ROOT}/target/peers/mcp/bin/python"));
        command.args([&format!("{ROOT}/tests/peers/mcp/host.py"), mode, env!("CARGO_BIN_EXE_triwire"), "mcp"]);
        command.args(agents.iter().flat_map(|agent| ["-a".into(), agent.url()]));
        command.env("ELICIT", elicits);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true);
        let mut host = Self(Process::spawn(&mut command));
        let tools = host.read().await["tools"].take();
        (host, tools)
    }

    async fn read(&mut self) -> Value {
        serde_json::from_str(&self.0.stdout_until("\n").await).unwrap()
    }

    async fn perform(&mut self, call: Value) -> Value {
        self.0.write(&format!("{call}\n")).await;
        self.read().await
    }

    async fn demo(&mut self, arguments: Value) -> Value {
        self.perform(json!({ "name": "triwire_demo", "arguments": arguments })).await["result"].take()
    }
}

async fn serve(card: AgentCard, agent: impl Agent) -> Running {
    Server::new(card, agent).bind("127.0.0.1:0").await.unwrap()
}

async fn calls_the_demo_agent(mode: &str, card: AgentCard) {
    let demo = serve(card, Demo).await;
    let (mut host, tools) = Host::start(mode, &[&demo]).await;
    assert_eq!(
        (&tools[0]["name"], &tools[0]["inputSchema"]["required"]),
        (&json!("triwire_demo"), &json!(["message"]))
    );
    assert!(tools[0]["description"].as_str().unwrap().contains("stream 5 200"));

    for (message, is_error, text) in [
        ("hello", false, "hello"),
        ("reply hi", false, "hi"),
        ("stream 2 100", false, "00000000000000000000000000000001"),
        ("fail", true, "Failed, as asked."),
    ] {
        let result = host.demo(json!({ "message": message })).await;
        assert_eq!((&result["isError"], &result["content"][0]["text"]), (&json!(is_error), &json!(text)), "{result}");
    }

    let asked = host.demo(json!({ "message": "ask" })).await;
    let task_id = &asked["structuredContent"]["task_id"];
    assert_eq!(asked["content"][0]["text"], "What should I echo?");
    assert!(asked["content"][1]["text"].as_str().unwrap().contains(&format!("task_id {task_id}")), "{asked}");
    let answered = host.demo(json!({ "message": "this", "task_id": task_id })).await["structuredContent"].take();
    assert_eq!(
        (&answered["text"], &answered["state"], &answered["task_id"]),
        (&json!("this"), &json!("COMPLETED"), task_id)
    );

    host.perform(json!({ "name": "triwire_demo", "arguments": { "message": "sleep 600000" }, "cancel": true })).await;
    let (agent, canceled) =
        (Client::new(demo.handler().clone()), ListTasksRequest::new().with_status(TaskState::Canceled));
    eventually("the task is canceled", async || agent.list_tasks(canceled.clone()).await.unwrap().tasks.pop()).await;
}

#[tokio::test]
async fn a_present_day_host_calls_the_demo_agent() {
    calls_the_demo_agent("auto", Demo::card()).await;
}

#[tokio::test]
async fn a_host_with_the_older_handshake_calls_an_agent_that_cannot_stream() {
    calls_the_demo_agent("legacy", Demo::card().with_capabilities(AgentCapabilities::new().with_streaming(false)))
        .await;
}

#[tokio::test]
async fn files_go_both_ways_and_mistakes_are_results() {
    let demo = serve(Demo::card(), Demo).await;
    let (mut host, _) = Host::start("auto", &[&demo]).await;
    let files = json!([
        { "raw": "/w==", "mediaType": "image/png" },
        { "raw": "/w==", "filename": "a b.pdf", "mediaType": "application/pdf" },
        { "raw": "aGk=", "mediaType": "text/csv" },
        { "url": "https://example.com/c.zip", "filename": "c.zip" },
    ]);
    let result =
        host.demo(json!({ "message": "echo", "data": { "n": 1 }, "files": files, "context_id": "talk" })).await;
    let content = &result["content"];
    assert_eq!(
        (&content[1]["text"], &result["structuredContent"]["context_id"]),
        (&json!("{\"n\":1}"), &json!("talk"))
    );
    assert_eq!(content[2], json!({ "type": "image", "data": "/w==", "mimeType": "image/png" }));
    assert_eq!(
        content[3]["resource"],
        json!({ "uri": "a2a://files/a%20b.pdf", "mimeType": "application/pdf", "blob": "/w==" })
    );
    assert_eq!((&content[4]["resource"]["text"], &content[5]["uri"]), (&json!("hi"), &files[3]["url"]));

    for (arguments, problem) in [
        (json!({}), "message"),
        (json!({ "message": "a", "task_id": "unknown" }), "not found"),
        (json!({ "message": "a", "files": [{ "path": "notes.txt" }] }), "raw or url"),
    ] {
        let result = host.demo(arguments).await;
        assert!(
            result["isError"] == true && result["content"][0]["text"].as_str().unwrap().contains(problem),
            "{result}"
        );
    }
}

#[tokio::test]
async fn each_agent_is_a_tool_that_reports_its_progress() {
    let worker = |answer: &'static str| {
        serve(AgentCard::new("工人", "Works"), move |turn: Turn| async move {
            turn.progress("Half way").await?;
            Ok(answer)
        })
    };
    let (first, second) = (worker("first").await, worker("second").await);
    let (mut host, tools) = Host::start("auto", &[&first, &second]).await;
    assert_eq!((&tools[0]["name"], &tools[1]["name"]), (&json!("agent"), &json!("agent_2")));
    let called = host.perform(json!({ "name": "agent_2", "arguments": { "message": "go" } })).await;
    assert_eq!(called["result"]["content"][0]["text"], "second");
    assert_eq!(called["progress"][1], "Half way");
}

#[tokio::test]
async fn a_typed_skill_is_a_typed_tool() {
    let demo = serve(Demo::card(), Demo).await;
    let (mut host, tools) = Host::start("auto", &[&demo]).await;
    let add = &tools[1];
    assert_eq!((&add["name"], &add["inputSchema"]["required"]), (&json!("triwire_demo_add"), &json!(["a", "b"])));
    assert_eq!(add["outputSchema"]["properties"]["sum"]["type"], "integer");
    let mut add = async |b: Value| {
        host.perform(json!({ "name": "triwire_demo_add", "arguments": { "a": 1, "b": b } })).await["result"].take()
    };
    assert_eq!(add(json!(2)).await["structuredContent"], json!({ "sum": 3 }));
    for (b, problem) in [(json!("2"), "input.b"), (json!(i64::MAX), "too large")] {
        let result = add(b).await;
        assert!(
            result["isError"] == true && result["content"][0]["text"].as_str().unwrap().contains(problem),
            "{result}"
        );
    }
}

#[tokio::test]
async fn a_form_goes_to_the_hosts_user_until_it_fits_or_is_declined() {
    let demo = serve(Demo::card(), Demo).await;
    for mode in ["auto", "legacy"] {
        let (mut host, _) = Host::start_with(mode, &[&demo], "yes").await;
        let mut form = async |filled| {
            host.perform(json!({ "name": "triwire_demo", "arguments": { "message": "form" }, "filled": filled })).await
        };
        let called = form(json!([{ "name": "Ann", "nights": 0 }, { "name": "Ann", "nights": 2 }])).await;
        assert_eq!(called["result"]["content"][0]["text"], r#"{"name":"Ann","nights":2}"#, "{mode}: {called}");
        assert_eq!(called["asked"][0]["requestedSchema"]["properties"]["nights"]["type"], "integer");
        assert!(called["asked"][1]["message"].as_str().unwrap().contains("nights: must be >=1"), "{called}");
        assert_eq!(form(json!([null])).await["result"]["structuredContent"]["state"], "INPUT_REQUIRED");
    }
}

#[tokio::test]
async fn a_model_may_fill_in_a_form_unless_it_is_for_a_person() {
    let asking = async |turn: Turn| {
        let first: Value = turn.ask("first", "Anything?").await?;
        Ok(json!([first, turn.ask_person::<Value>("second", "Sure?").await?]))
    };
    let agent = serve(AgentCard::new("Triwire demo", "Asks"), asking).await;
    let (mut host, _) = Host::start("auto", &[&agent]).await;
    let task_id = host.demo(json!({ "message": "go" })).await["structuredContent"]["task_id"].take();
    let answer = json!({ "message": "", "task_id": task_id, "data": { "yes": true } });
    assert_eq!(host.demo(answer.clone()).await["content"][0]["text"], "Sure?");
    assert!(host.demo(answer).await["content"][0]["text"].as_str().unwrap().contains("only a person"));
}
