//! Exit statuses, and errors for people and for programs.

use triwire::{AgentCard, json};
use triwire_tests::Setup;

use crate::support::run;
use crate::{call, demo, field};

/// Asserts how a command fails in both formats.
async fn fails(arguments: &[&str], status: i32, code: &str) {
    let text = run(arguments).await.exited(status);
    assert!(text.stdout.is_empty() && text.stderr.starts_with("error: "), "{text:?}");
    let error = &run(&[arguments, &["-o", "json"]].concat()).await.exited(status).json()["error"];
    assert_eq!(error["code"], code, "{arguments:?}");
    assert_ne!(error["message"].as_str().unwrap(), "");
}

#[tokio::test]
async fn a_task_that_went_badly_is_still_a_command_that_worked() {
    let agent = demo().await;
    for (text, state) in [("fail", "FAILED"), ("reject", "REJECTED")] {
        let ran = call(&agent, &["send", text]).await.exited(0);
        assert_eq!(field(&ran.stdout, "State"), state);
        assert!(ran.stderr.contains(state), "{ran:?}");
    }
}

#[tokio::test]
async fn an_error_from_the_agent_exits_1_with_its_code_on_every_transport() {
    let agent = demo().await;
    fails(&["send", "hi", "--a2a-version=9.9", "-a", &agent.url()], 1, "VersionNotSupportedError").await;
    for transport in ["JSONRPC", "REST", "GRPC"] {
        let ran = call(&agent, &["task", "get", "nowhere", "--transport", transport, "-o", "json"]).await.exited(1);
        let error = &ran.json()["error"];
        assert_eq!((&error["code"], &error["a2aCode"]), (&json!("TaskNotFoundError"), &json!(-32001)));
    }
}

#[tokio::test]
async fn a_mistake_on_the_command_line_exits_2_and_sends_nothing() {
    let agent = demo().await;
    let url = agent.url();
    for mistake in [
        &[][..],
        &["hi", "--transport=soap"],
        &["hi", "--task-id="],
        &["hi", "--async", "--stream"],
        &["hi", "--metadata=[]"],
        &["--data", "{"],
        &["--file", "missing.txt"],
        &["--media-type=text/plain", "hi"],
    ] {
        fails(&[&["send", "-a", &url], mistake].concat(), 2, "A2ACLI_ERR_USAGE").await;
    }
    assert_eq!(agent.task_count().await, 0);
}

#[tokio::test]
async fn an_agent_that_is_not_there_exits_3() {
    // Bound and not listening, so nobody else can have the port.
    let closed = tokio::net::TcpSocket::new_v4().unwrap();
    closed.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    fails(&["send", "hi", "-a", &closed.local_addr().unwrap().to_string()], 3, "A2ACLI_ERR_UNREACHABLE").await;
    let agent = demo().await;
    fails(&["send", "hi", "-a", &agent.url(), "--card-path=/else/where"], 3, "A2ACLI_ERR_CARD_NOT_FOUND").await;
}

#[tokio::test]
async fn a_call_without_the_credentials_that_it_needs_exits_4() {
    let agent = Setup::default().demo_with(|server| server.extended_card(AgentCard::new("More", "For friends"))).await;
    let ran = call(&agent, &["card", "get", "--extended", "-o", "json"]).await.exited(4);
    assert_eq!(ran.json()["error"]["code"], "A2ACLI_ERR_CREDENTIALS_MISSING");
    let ran = call(&agent, &["card", "get", "--extended", "--bearer=wrong", "-o", "json"]).await.exited(4);
    assert_eq!(ran.json()["error"]["code"], "A2ACLI_ERR_AUTH_FAILED");
}

#[tokio::test]
async fn running_out_of_time_exits_5() {
    let agent = demo().await;
    fails(&["send", "sleep 600000", "--timeout=100ms", "-a", &agent.url()], 5, "A2ACLI_ERR_TIMEOUT").await;
}

#[tokio::test]
async fn a_stream_that_breaks_is_not_a_success() {
    let agent = demo().await;
    let arguments = ["send", "--stream", "--patience=0s", "sleep 600000", "-a", &agent.url()];
    let mut sender = crate::support::Process::spawn(&mut crate::support::triwire(&arguments));
    sender.stdout_until("State: WORKING").await;
    drop(agent);
    sender.finish().await.exited(3);
}

#[tokio::test]
async fn a_closed_standard_error_changes_neither_the_work_nor_the_status() {
    let agent = demo().await;
    for (arguments, status) in [(["send", "--debug", "hi"], 0), (["task", "get", "unknown"], 1)] {
        let (_, closed) = std::io::pipe().unwrap();
        let mut command = crate::support::triwire(&arguments);
        command.args(["-a", &agent.url()]).stdout(std::process::Stdio::null()).stderr(closed);
        assert_eq!(command.status().await.unwrap().code(), Some(status));
    }
    assert_eq!(agent.task_count().await, 1);
}
