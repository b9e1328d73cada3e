//! What `send` takes in, and how it waits.

use triwire::{Auth, TaskState};
use triwire_tests::Setup;

use crate::support::{run, run_with_input};
use crate::{call, call_json, demo, field};

#[tokio::test]
async fn text_and_files_come_from_standard_input() {
    let agent = demo().await;
    let send = async |words: &[&str]| {
        run_with_input(&[&["send", "-o", "json", "-a", &agent.url()], words].concat(), "a\nb").await
    };
    assert_eq!(send(&["-"]).await.json()["task"]["artifacts"][0]["parts"][0]["text"], "a\nb");
    assert_eq!(send(&["--file", "-"]).await.json()["task"]["artifacts"][0]["parts"][0]["raw"], "YQpi");
    send(&["-", "--file", "-"]).await.exited(2);
}

#[tokio::test]
async fn a_poll_interval_makes_send_ask_again_and_again() {
    let ran = call(&demo().await, &["send", "sleep 50", "--poll-interval=10ms", "--debug"]).await.exited(0);
    assert_eq!(field(&ran.stdout, "State"), "COMPLETED");
    assert!(ran.stderr.contains("> GetTask") && !ran.stderr.contains("Streaming"), "{ran:?}");
}

#[tokio::test]
async fn a_timeout_names_the_task_that_goes_on() {
    let agent = demo().await;
    let id = agent.submitted("sleep 600000").await.id;
    let ran = call(&agent, &["task", "get", &id, "--wait", "--timeout=3s", "-o", "json"]).await.exited(5);
    assert!(ran.json()["error"]["hint"].as_str().unwrap().ends_with(&format!("--wait {id}")), "{ran:?}");
    assert_eq!(agent.get_task(&id).await.unwrap().state(), TaskState::Working);
}

#[tokio::test]
async fn verbose_adds_the_history_and_media_types() {
    let (agent, words) = (demo().await, ["send", "--text=hi", "--media-type=text/markdown", "--verbose"]);
    assert!(!call(&agent, &words[..3]).await.text().contains("text/markdown"));
    let text = call(&agent, &words).await.text();
    assert_eq!((field(&text, "Media type"), field(&text, "From")), ("text/markdown", "user"));
}

#[tokio::test]
async fn debug_shows_the_wire_of_each_transport_without_secrets() {
    let agent = Setup::default().demo_with(|server| server.accept(Auth::bearer([("ann", "s3cr3t")]))).await;
    let task = call_json(&agent, &["send", "ask", "--bearer=s3cr3t"]).await;
    let create = ["task", "push-config", "create", task["task"]["id"].as_str().unwrap(), "--debug", "--bearer=s3cr3t"];
    let hook = ["--url", &agent.url(), "--webhook-token=s3cr3t", "--webhook-auth=Bearer s3cr3t"];
    for (transport, sign) in
        [("JSONRPC", "\"jsonrpc\""), ("REST", "/pushNotificationConfigs"), ("GRPC", "grpc-status: 0")]
    {
        let ran = call(&agent, &[&create[..], &hook, &["--transport", transport]].concat()).await.exited(0);
        assert!(ran.stderr.lines().any(|line| line.starts_with("wire: ") && line.contains(sign)), "{ran:?}");
        assert!(ran.stderr.contains("> authorization: (secret)") && !ran.stderr.contains("s3cr3t"), "{ran:?}");
    }
}

#[tokio::test]
async fn a_completion_script_knows_the_commands() {
    for shell in ["bash", "zsh", "fish"] {
        assert!(run(&["completion", shell]).await.text().contains("push-config"));
    }
}
