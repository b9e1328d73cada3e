//! What a web page can do to an agent.

use http::Method;
use triwire_tests::{RawReply, Served, Setup};

use crate::support::ann_and_bob;

const PAGE: &str = "https://app.example.com";

async fn status_as(agent: &Served, host: &str) -> [u16; 2] {
    let get = |path: &str| RawReply::to(agent.raw.request(Method::GET, path).header("host", host));
    [get("/tasks").await.status, get("/.well-known/agent-card.json").await.status]
}

async fn preflight(agent: &Served, origin: &str) -> RawReply {
    let request = agent.raw.request(Method::OPTIONS, "/").header("origin", origin);
    let request = request.header("access-control-request-method", "POST");
    RawReply::to(request.header("access-control-request-headers", "authorization,a2a-version")).await
}

#[tokio::test]
async fn a_server_on_loopback_answers_only_to_its_own_names() {
    let agent = Setup::default().demo_with_flags(&["--public-url=https://agent.example.com", "--allow-host=box"]).await;
    for own in ["localhost:1", "LOCALHOST.", "a.localhost", "127.0.0.2:80", "[::1]:80", "Agent.example.com:443", "box"]
    {
        assert_eq!(status_as(&agent, own).await, [200; 2], "{own}");
    }
    for rebound in ["evil.example.com", "127.0.0.1.example.com", "localhost.example.com:80", "notlocalhost", "0.0.0.0"]
    {
        assert_eq!(status_as(&agent, rebound).await, [403; 2], "{rebound}");
    }
}

#[tokio::test]
async fn no_page_is_let_in_by_default() {
    let agent = Setup::default().demo().await;
    let read = RawReply::to(agent.raw.request(Method::GET, "/tasks").header("origin", PAGE)).await;
    for reply in [preflight(&agent, PAGE).await, read] {
        assert_eq!(reply.header("access-control-allow-origin"), "");
    }
}

#[tokio::test]
async fn a_named_origin_passes_its_preflight_and_can_read_a_401() {
    let agent =
        Setup::default().demo_with(|server| server.allow_origin(format!("{PAGE}/")).accept(ann_and_bob())).await;
    let allowed = preflight(&agent, PAGE).await;
    assert_eq!((allowed.status, allowed.header("access-control-allow-origin")), (200, PAGE));
    assert_eq!(allowed.header("access-control-allow-headers"), "authorization,a2a-version");
    assert_eq!(preflight(&agent, "https://evil.example.com").await.header("access-control-allow-origin"), "");
    let refused = RawReply::to(agent.raw.request(Method::GET, "/tasks").header("origin", PAGE)).await;
    assert_eq!((refused.status, refused.header("access-control-allow-origin")), (401, PAGE));
    assert!(refused.header("access-control-expose-headers").contains("www-authenticate"));
}

#[tokio::test]
async fn any_origin_is_let_in_without_the_visitors_cookies() {
    let reply = preflight(&Setup::default().demo_with_flags(&["--cors-origin=*"]).await, PAGE).await;
    assert_eq!(
        [reply.header("access-control-allow-origin"), reply.header("access-control-allow-credentials")],
        ["*", ""]
    );
}
