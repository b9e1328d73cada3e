//! `triwire send`.

use triwire::{Binding, Turn, json};
use triwire_tests::Setup;

use crate::support::{Process, run_with_input, triwire};
use crate::{call, call_json, demo, field};

#[tokio::test]
async fn the_transport_that_is_asked_for_is_the_one_used() {
    for (binding, name) in
        [(Binding::JsonRpc, "jsonrpc"), (Binding::Rest, "Rest"), (Binding::Rest, "HTTP+JSON"), (Binding::Grpc, "GRPC")]
    {
        // The card lists all three, and only this one answers.
        let agent = Setup::on(binding).demo_with_flags(&["--bindings", name]).await;
        let directory = tempfile::tempdir().unwrap();
        let card = agent.running.card().with_supported_interfaces(Binding::ALL.iter().map(|each| each.at(agent.url())));
        let path = directory.path().join("card.json");
        std::fs::write(&path, json!(card).to_string()).unwrap();
        let ran =
            crate::support::run(&["send", "-a", path.to_str().unwrap(), "--transport", name, "hi", "there"]).await;
        assert_eq!(ran.stderr, "");
        assert!(ran.text().ends_with("Text:\nhi there\n\n"));
    }
}

#[tokio::test]
async fn a_transport_that_the_card_lacks_is_skipped_with_a_warning() {
    let agent = Setup::default().demo_with_flags(&["--bindings=jsonrpc,rest"]).await;
    let ran = call(&agent, &["send", "--transport=grpc", "--transport=rest", "hi"]).await.exited(0);
    assert!(ran.stderr.contains("GRPC") && ran.stderr.contains("using HTTP+JSON"), "{ran:?}");
}

#[tokio::test]
async fn a_task_begun_on_one_transport_is_continued_on_another() {
    let agent = demo().await;
    for (first, second) in [("JSONRPC", "GRPC"), ("GRPC", "REST"), ("REST", "JSONRPC")] {
        let asked = call(&agent, &["send", "--transport", first, "ask"]).await.exited(0);
        let id = field(&asked.stdout, "Task");
        assert_eq!(field(&asked.stdout, "State"), "INPUT_REQUIRED");
        assert!(asked.stderr.contains(&format!("triwire send -a {} --task-id {id}", agent.url())), "{asked:?}");
        let task = &call_json(&agent, &["send", "--transport", second, "--task-id", id, "blue"]).await["task"];
        assert_eq!((&task["id"], &task["artifacts"][0]["parts"]), (&json!(id), &json!([{ "text": "blue" }])));
    }
}

#[tokio::test]
async fn json_output_is_the_protocols_own_response() {
    let agent = demo().await;
    let sent = call_json(&agent, &["send", "hi"]).await;
    assert_eq!(sent, json!({ "task": agent.get_task(sent["task"]["id"].as_str().unwrap()).await.unwrap() }));
    assert_eq!(call_json(&agent, &["send", "reply hi"]).await["message"]["parts"], json!([{ "text": "hi" }]));
}

#[tokio::test]
async fn a_stream_is_one_block_of_text_or_one_event_to_a_line() {
    let agent = demo().await;
    let text = call(&agent, &["send", "--stream", "stream 2"]).await.text();
    assert!(text.contains("Text:\n00000000000000000000000000000001\n\n"), "{text}");
    assert_eq!(field(&text, "State"), "COMPLETED");

    let events = call(&agent, &["send", "--stream", "-o", "json", "stream 2"]).await.exited(0).json_lines();
    let kinds: Vec<_> = events.iter().flat_map(|event| event.as_object().unwrap().keys()).collect();
    assert_eq!(kinds, ["task", "statusUpdate", "artifactUpdate", "artifactUpdate", "statusUpdate"]);
}

#[tokio::test]
async fn parts_are_sent_in_the_order_of_the_command_line() {
    let (agent, directory) = (demo().await, tempfile::tempdir().unwrap());
    let picture = directory.path().join("cat.png");
    std::fs::write(&picture, [0xfb, 0xff]).unwrap();
    let (url, link) = (agent.url(), "https://example.com/a.pdf");
    let parts =
        ["--data", "-", "--file", picture.to_str().unwrap(), "--text-part", "-x", "--media-type", "text/markdown"];
    let arguments =
        [&["send", "-a", &url, "-o", "json"][..], &parts, &["--file-part", link, "--data-part", "[1]"]].concat();
    let sent = run_with_input(&arguments, "\u{feff}{\"id\": 9007199254740993}\r\n").await.exited(0).json();
    let expected = json!([
        { "data": { "id": 9_007_199_254_740_993_u64 } },
        { "raw": "+/8=", "filename": "cat.png", "mediaType": "image/png" },
        { "text": "-x", "mediaType": "text/markdown" },
        { "url": link, "mediaType": "application/pdf" },
        { "data": [1] },
    ]);
    assert_eq!(sent["task"]["artifacts"][0]["parts"], expected);
}

#[tokio::test]
async fn a_retry_with_the_same_message_id_gets_the_same_task() {
    let agent = Setup::default().serve(|turn: Turn| async move { Ok(json!(turn.metadata())) }).await;
    let arguments = ["send", "--message-id=m", "--context-id=talk", r#"--metadata={"a":1}"#, "pay"];
    let first = call_json(&agent, &arguments).await;
    assert_eq!(
        (&first["task"]["contextId"], &first["task"]["artifacts"][0]["parts"][0]["data"]),
        (&json!("talk"), &json!({ "a": 1 }))
    );
    assert_eq!(call_json(&agent, &arguments).await, first);
}

#[tokio::test]
async fn the_environment_names_the_agent_and_the_format() {
    let agent = demo().await;
    let mut command = triwire(&["send", "hi"]);
    command.env("A2ACLI_AGENT_CARD", agent.url()).env("A2ACLI_OUTPUT", "json");
    assert_eq!(Process::spawn(&mut command).finish().await.json()["task"]["status"]["state"], "TASK_STATE_COMPLETED");
}

#[tokio::test]
async fn a_reader_that_leaves_ends_the_command_quietly() {
    let agent = demo().await;
    let Process { mut child, stdout, stderr: _kept } =
        Process::spawn(&mut triwire(&["send", "-a", &agent.url(), "--stream", "stream 100000 10"]));
    drop(stdout);
    assert_eq!(triwire_tests::soon("it ends", child.wait()).await.unwrap().code(), Some(0));
}
