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

#[tokio::test]
async fn authentication_tells_callers_apart() {
    let expected = ["Hello, Ann", "Hello, Bob", "An impostor is refused: Unauthenticated", "Ann's task: TaskNotFound"];
    assert_prints(env!("CARGO_BIN_EXE_authentication"), &expected).await;
}

#[tokio::test]
async fn interceptors_carry_a_request_id_and_give_up_in_time() {
    let expected = ["server: SendMessage", "client: SendMessage", "Awake", "Gave up: the agent did not answer in time"];
    let printed = assert_prints(env!("CARGO_BIN_EXE_interceptors"), &expected).await;
    let id = printed.split(' ').nth(2).unwrap();
    assert_eq!((id.len(), printed.matches(id).count()), (36, 3), "{printed}");
}

#[tokio::test]
async fn extensions_stamp_each_event_only_when_asked() {
    let printed = assert_prints(env!("CARGO_BIN_EXE_extensions"), &["Without", "hello", "With it:", "hello"]).await;
    let (plain, stamped) = printed.split_once("With it:\n").unwrap();
    assert!(plain.lines().skip(1).all(|line| line.ends_with('-')), "{printed}");
    assert!(stamped.lines().all(|line| line.ends_with('Z')), "{printed}");
}

#[tokio::test]
async fn signed_card_verifies_and_refuses_a_forgery() {
    assert_prints(env!("CARGO_BIN_EXE_signed-card"), &["Verified: Welcome.", "The forgery is refused"]).await;
}

#[tokio::test]
async fn travel_books_once_after_approval_and_passes_on_a_cancel() {
    let expected = [
        "Found flights over GRPC",
        "Found rooms over HTTP+JSON",
        "manager: approved (Delivered)",
        "assistant: Sea view or garden view?",
        "booked a room",
        "assistant: A flight to Lisbon; A room in Lisbon, sea view",
        "flights: WORKING\n  rooms: INPUT_REQUIRED",
        "flights: CANCELED\n  rooms: CANCELED",
    ];
    let printed = assert_prints(env!("CARGO_BIN_EXE_travel"), &expected).await;
    assert_eq!(printed.matches("booked").count(), 2, "{printed}");
}

#[test]
fn the_shouter_is_the_program_that_the_readme_shows() {
    let (_comment, program) = include_str!("../../shouter/main.rs").split_once("\n\n").unwrap();
    assert!(include_str!("../../../README.md").contains(program));
}
