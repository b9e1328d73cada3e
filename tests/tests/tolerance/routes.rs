use std::time::Duration;

use triwire::{AgentInterface, Binding, Client, ClientFactory, ErrorKind, FoundCard};
use triwire_agents::Demo;
use triwire_tests::{Setup, behaviours};

use crate::scripted::{Scripted, closed_port, with_status};

fn client_of(interfaces: impl IntoIterator<Item = AgentInterface>) -> Client {
    let client = ClientFactory::new().client(Demo::card().with_supported_interfaces(interfaces));
    client.unwrap().with_patience(Duration::ZERO)
}

behaviours!(
    async fn the_next_interface_is_used_when_one_cannot_be_reached(setup: Setup) {
        let (agent, (closed, _socket)) = (setup.demo().await, closed_port());
        let working = Binding::Rest.at(agent.url());
        let client = client_of([Binding::JsonRpc.at("${URL}"), setup.binding.at(closed), working.clone()]);
        assert_eq!(client.send("hello").await.unwrap().text(), "hello");
        assert_eq!((client.interface(), agent.task_count().await), (Some(&working), 1));
    }

    async fn an_interface_that_has_seen_the_call_is_not_passed_over(setup: Setup) {
        let agent = setup.demo().await;
        let failing = Scripted::start(|_, _| with_status(503, &serde_json::json!({}))).await;
        let client = client_of([setup.binding.at(&failing.url), Binding::Rest.at(agent.url())]);
        assert_eq!(client.send("hello").await.unwrap_err().kind(), ErrorKind::Unavailable);
        assert_eq!(agent.task_count().await, 0);
    }
);

#[tokio::test]
async fn when_nothing_can_be_reached_the_error_lists_each_try() {
    let ((first, _first), (second, _second)) = (closed_port(), closed_port());
    let error = client_of([Binding::JsonRpc.at(&first), Binding::Grpc.at(&second)]).send("hello").await.unwrap_err();
    assert!(error.kind() == ErrorKind::Unreachable && error.is_unsent());
    for part in [&first, "JSONRPC", &second, "GRPC", "refused"] {
        assert!(error.message().contains(part), "{error}");
    }
}

#[tokio::test]
async fn a_grpc_address_is_dialled_with_a_scheme_or_by_that_of_its_card() {
    let agent = Setup::default().demo().await;
    let bare = agent.url().replace("http://", "");
    for (address, card_scheme, is_plain) in [
        (bare.clone(), "http", true),
        (bare.clone(), "https", false),
        (format!("http://{bare}"), "https", true),
        (format!("https://{bare}"), "http", false),
    ] {
        let mut found = FoundCard::from(Demo::card().with_supported_interfaces([Binding::Grpc.at(&address)]));
        found.url = Some(format!("{card_scheme}://{bare}/card.json").parse().unwrap());
        match ClientFactory::new().client(found).unwrap().send("hello").await {
            Ok(response) => assert!(is_plain && response.text() == "hello", "{address}"),
            // This server has no TLS, so the failed handshake shows what was dialled.
            Err(error) => assert!(!is_plain && error.message().contains(&format!("https://{bare}")), "{error}"),
        }
    }
}
