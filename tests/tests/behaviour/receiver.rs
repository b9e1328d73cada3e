//! The other end of a webhook.

use http::Method;
use triwire::{Binding, Message, PushReceiver, StreamResponse, TaskState};
use triwire_tests::{Raw, RawReply, Setup, events_of, soon};

use crate::support::with_webhook;

async fn post(url: &str, token: Option<&str>, body: &str) -> u16 {
    let request = Raw::new(url, Binding::Rest).request(Method::POST, "").header("content-type", "application/json");
    let request = token.into_iter().fold(request, |request, token| request.header("x-a2a-notification-token", token));
    RawReply::to(request.body(body.to_owned())).await.status
}

fn event(text: &str) -> String {
    triwire::json!(StreamResponse::new().with_message(Message::agent(text))).to_string()
}

#[tokio::test]
async fn a_receiver_yields_the_events_that_a_stream_does() {
    let (agent, mut receiver) = (Setup::default().demo().await, PushReceiver::bind("127.0.0.1:0").await.unwrap());
    let streamed = events_of(&mut agent.stream(with_webhook("stream 40", receiver.config())).await.unwrap()).await;
    assert_eq!(streamed.last().unwrap().state(), Some(TaskState::Completed));
    for expected in streamed {
        assert_eq!(soon("the event is pushed", receiver.next()).await, Some(expected));
    }
}

#[tokio::test]
async fn a_receiver_yields_nothing_with_a_wrong_token_or_a_faulty_body() {
    let mut receiver = PushReceiver::bind("127.0.0.1:0").await.unwrap();
    let triwire::TaskPushNotificationConfig { url, token, .. } = receiver.config();
    for wrong in [None, Some(""), Some(&token[1..])] {
        assert_eq!(post(&url, wrong, &event("forged")).await, 401);
    }
    for faulty in ["{", "{}", r#"{"task":1}"#] {
        assert_eq!(post(&url, Some(&token), faulty).await, 400);
    }
    assert_eq!(post(&url, Some(&token), &event("real")).await, 204);
    assert_eq!(receiver.next().await.unwrap().text(), "real");
}

#[tokio::test]
async fn a_receiver_mounts_in_a_router_and_asks_for_a_retry_once_nobody_reads() {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/hooks/a2a", listener.local_addr().unwrap());
    let (mut receiver, endpoint) = PushReceiver::new(&url, "kept");
    tokio::spawn(axum::serve(listener, axum::Router::new().route_service("/hooks/a2a", endpoint)).into_future());
    assert_eq!(post(&url, Some("kept"), &event("first")).await, 204);
    assert_eq!(receiver.next().await.unwrap().text(), "first");
    drop(receiver);
    assert_eq!(post(&url, Some("kept"), &event("second")).await, 503);
}
