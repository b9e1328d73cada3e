//! Who decides which media types a proxy takes.

use triwire::prelude::*;
use triwire_agents::Delegate;

use crate::{assert_ends, client, task};

/// A delegate for an agent that takes one media type and whose card says `application/json`.
async fn delegate(takes: &str) -> (triwire::Running, Delegate) {
    let echo = async |turn: Turn| Ok(turn.text());
    let card = AgentCard::new("Echo", "Echoes").with_default_input_modes([takes]);
    let upstream = Server::new(card, echo).bind("127.0.0.1:0").await.unwrap();
    let card = upstream.card().with_default_input_modes(["application/json"]);
    (upstream, Delegate::new(ClientFactory::new().client(card).unwrap()))
}

#[tokio::test]
async fn upstream_decides_whatever_its_card_lists() {
    let (_upstream, proxy) = delegate("text/plain").await;
    assert_eq!(proxy.card().default_input_modes, ["application/json"]);
    let proxy = client(proxy.card(), proxy);
    assert_ends(&task(&proxy, "hello").await, TaskState::Completed, "hello");
    let refused = task(&proxy, Part::file("a.png", "image/png", vec![1])).await;
    assert!(refused.state() == TaskState::Failed && refused.text().contains("does not take"), "{refused:?}");
}

#[tokio::test]
async fn modes_that_the_program_chose_are_kept_to() {
    let (_upstream, proxy) = delegate("*/*").await;
    let proxy = client(proxy.card().with_default_input_modes(["image/*"]), proxy);
    assert_eq!(proxy.send("hello").await.unwrap_err().kind(), ErrorKind::ContentTypeNotSupported);
}
