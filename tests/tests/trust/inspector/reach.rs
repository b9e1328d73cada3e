//! The back end talks only to the agent that it was started for.

use axum::Json;
use axum::routing::get;
use serde_json::json;
use triwire::{Binding, ClientFactory, Inspector, Server, ServerOptions};
use triwire_agents::Demo;
use triwire_tests::{Setup, Site};

use super::{Bystander, INTERFACES, Page, alone, inspected, last, message};

#[tokio::test]
async fn a_request_cannot_name_an_address() {
    let (bystander, (agent, _)) = (Bystander::start().await, inspected(|server| server).await);
    let (_running, page) = alone(Inspector::new(ClientFactory::new(), agent.url())).await;
    let url = &bystander.site.url;
    for field in ["url", "interface"] {
        let ask = json!({ field: url, "method": "SendMessage", "params": message("hello") });
        assert_eq!(page.post("/api/call", ask).await.status, 400);
    }
    assert_eq!(page.whoami(INTERFACES.end).await, "InvalidCardError");
    assert_eq!(last(&page.post("/api/card", json!({ "keys": url })).await)["card"]["signature"]["state"], "badKeys");
    assert_eq!(page.typing("host", url.trim_start_matches("http://")).whoami(0).await, "SetupError");
    assert_eq!((bystander.requests(), agent.task_count().await), (0, 0));
}

#[tokio::test]
async fn an_agents_own_inspector_dials_no_address_that_a_header_puts_in_the_card() {
    let bystander = Bystander::start().await;
    let host = bystander.site.url.trim_start_matches("http://");
    let options = ServerOptions::parse(["--trusted-proxy=127.0.0.1"]).unwrap();
    let (_agent, page) = inspected(|server| server.options(options)).await;
    for page in [page.with("host", host), page.with("x-forwarded-host", host).with("x-forwarded-prefix", "/a")] {
        for interface in INTERFACES {
            assert!(page.send(interface, "hello").await.text.contains(host));
            assert_eq!(page.whoami(interface).await, "anonymous");
        }
    }
    assert_eq!(bystander.requests(), 0);
}

#[tokio::test]
async fn an_agents_own_inspector_does_not_follow_its_card_to_another_server() {
    let bystander = Bystander::start().await;
    let card = Demo::card().with_supported_interfaces([Binding::JsonRpc.at(&bystander.site.url)]);
    let agent = Setup::default().start(Server::new(card, Demo), Server::inspector).await;
    let reply = Page::at(&format!("{}/inspector", agent.url())).send(3, "hello").await;
    assert!(last(&reply)["error"]["message"].as_str().unwrap().contains("only its own server"), "{reply:?}");
    assert_eq!((bystander.requests(), agent.task_count().await), (0, 0));
}

#[tokio::test]
async fn a_card_cannot_send_a_typed_header_to_another_origin() {
    let bystander = Bystander::start().await;
    let card = Json(Demo::card().with_supported_interfaces([Binding::JsonRpc.at(&bystander.site.url)]));
    let site = Site::start(|_| axum::Router::new().route("/.well-known/agent-card.json", get(card))).await;
    let (_running, page) = alone(Inspector::new(ClientFactory::new(), &site.url)).await;
    let reply = page.typing("x-own-token", "secret").send(0, "hello").await;
    assert!(last(&reply)["error"]["message"].as_str().unwrap().contains("--allow-credentials-at"), "{reply:?}");
    assert_eq!(bystander.requests(), 0);
}
