//! The examples that play both sides and then exit.

use crate::program::assert_prints;

#[tokio::test]
async fn hello_greets_the_world() {
    assert_prints(env!("CARGO_BIN_EXE_hello"), &["Greeter is listening", "Hello, world!"]).await;
}

#[tokio::test]
async fn polling_fetches_the_artifact() {
    let expected = ["Found Counter", "Submitted task", "It is COMPLETED", r#"report: {"words":3}"#];
    assert_prints(env!("CARGO_BIN_EXE_polling"), &expected).await;
}

#[tokio::test]
async fn streaming_shows_each_chunk_and_then_the_whole() {
    let expected = ["WORKING Clearing", "\"3, \"", "\"2, \"", "\"1, \"", "COMPLETED", "Whole: 3, 2, 1, liftoff!"];
    assert_prints(env!("CARGO_BIN_EXE_streaming"), &expected).await;
}

#[tokio::test]
async fn cancellation_lets_the_agent_clean_up() {
    let printed = assert_prints(env!("CARGO_BIN_EXE_cancellation"), &["3 m deep", "the task is CANCELED"]).await;
    assert!(printed.contains("filling in the hole"), "{printed}");
}

#[tokio::test]
async fn push_notifications_reach_the_receiver() {
    let expected = ["Notified: WORKING", "Notified: Your bread is ready.", "Notified: COMPLETED"];
    assert_prints(env!("CARGO_BIN_EXE_push-notifications"), &expected).await;
}

#[tokio::test]
async fn multi_transport_answers_on_each_binding_in_both_layouts() {
    let answers = "HELLO OVER JSONRPC\nHELLO OVER HTTP+JSON\nHELLO OVER GRPC";
    let expected = [answers, "/a2a/jsonrpc", "/a2a/rest", "GRPC       127.0.0.1:", answers];
    assert_prints(env!("CARGO_BIN_EXE_multi-transport"), &expected).await;
}

#[tokio::test]
async fn mount_serves_the_application_and_the_agent() {
    let expected =
        ["Welcome to the shop", "JSONRPC: Yes", "HTTP+JSON: Yes", "GRPC: Yes", "In process: Yes, we have pears."];
    assert_prints(env!("CARGO_BIN_EXE_mount"), &expected).await;
}
