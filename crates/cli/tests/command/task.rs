//! `triwire task`.

use triwire::{Message, json};

use crate::support::{Process, triwire};
use crate::{call, call_json, demo, field};

#[tokio::test]
async fn get_shows_a_task_and_on_request_its_history() {
    let agent = demo().await;
    let task = agent.task(agent.task("ask").await.answer("blue")).await;
    assert_eq!(call_json(&agent, &["task", "get", &task.id]).await, json!(task));
    let text = call(&agent, &["task", "get", &task.id, "--history=2"]).await.text();
    assert_eq!(field(&text, "State"), "COMPLETED");
    assert!(text.ends_with("From: agent\nText:\nWhat should I echo?\n\nFrom: user\nText:\nblue\n\n"), "{text}");
}

#[tokio::test]
async fn a_task_that_was_sent_without_waiting_is_waited_for() {
    let agent = demo().await;
    let sent = call(&agent, &["send", "--async", "sleep 300"]).await.exited(0);
    let id = field(&sent.stdout, "Task");
    assert!(sent.stderr.contains(&format!("--wait {id}")), "{sent:?}");
    let text = call(&agent, &["task", "get", "--wait", "--poll-interval=20ms", id]).await.text();
    assert_eq!(field(&text, "State"), "COMPLETED");
}

#[tokio::test]
async fn list_filters_and_pages() {
    let agent = demo().await;
    let asked = agent.task(Message::user("ask").with_context_id("talk")).await;
    agent.task("hello").await;
    for filter in ["--status=input-required", "--status=TASK_STATE_INPUT_REQUIRED", "--context-id=talk"] {
        let page = call_json(&agent, &["task", "list", filter]).await;
        assert_eq!((&page["totalSize"], &page["tasks"][0]["id"]), (&json!(1), &json!(asked.id)));
    }
    assert_eq!(call_json(&agent, &["task", "list", "--since=9000-01-01T00:00:00Z"]).await["tasks"], json!([]));

    let first = call(&agent, &["task", "list", "--page-size=1"]).await.text();
    let second = call(&agent, &["task", "list", "--page-token", field(&first, "Next page")]).await.text();
    assert_eq!((field(&first, "Total"), field(&second, "Task")), ("2", &*asked.id));
}

#[tokio::test]
async fn a_subscriber_sees_a_cancel_from_another_transport_and_ends() {
    let agent = demo().await;
    let id = agent.submitted("sleep 600000").await.id;
    let mut subscriber =
        Process::spawn(&mut triwire(&["task", "subscribe", &id, "--transport=grpc", "-a", &agent.url()]));
    subscriber.stdout_until("State: WORKING").await;
    assert_eq!(field(&call(&agent, &["task", "cancel", &id, "--transport=rest"]).await.text(), "State"), "CANCELED");
    assert_eq!(field(&subscriber.finish().await.text(), "State"), "CANCELED");
}

#[tokio::test]
async fn a_list_in_json_lines_says_how_to_get_its_next_page() {
    let agent = demo().await;
    let ids = [agent.task("one").await.id, agent.task("two").await.id];
    let list = ["task", "list", "--page-size=1", "--stream", "-o", "json"];
    let first = call(&agent, &list).await.exited(0);
    let second = call(&agent, &[&list[..], &[first.stderr.split_whitespace().last().unwrap()]].concat()).await;
    assert_eq!([&second.json_lines()[0]["id"], &first.json_lines()[0]["id"]], [&*ids[0], &*ids[1]]);
    assert_eq!(second.stderr, "");
}
