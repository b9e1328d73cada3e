//! Only the inspector's own page can use it.

use http::Method;
use triwire::{ClientFactory, Inspector};
use triwire_tests::RawReply;

use super::{alone, inspected};

#[tokio::test]
async fn another_origin_is_refused_although_it_may_call_the_agent() {
    let (agent, own) = inspected(|server| server.allow_origin("*")).await;
    let (_running, other) = alone(Inspector::new(ClientFactory::new(), agent.url())).await;
    for page in [own, other] {
        let mut without_header = page.clone();
        without_header.headers.clear();
        let strangers = [
            page.with("origin", "https://evil.example.com"),
            page.with("origin", "http://127.0.0.1:1"),
            page.with("origin", "null"),
            page.with("sec-fetch-site", "cross-site"),
            page.with("sec-fetch-site", "same-site"),
            without_header,
        ];
        for stranger in strangers {
            let reply = stranger.send(0, "hello").await;
            assert_eq!(
                (reply.status, reply.header("access-control-allow-origin")),
                (403, ""),
                "{:?}",
                stranger.headers
            );
        }
        let preflight = page.raw.request(Method::OPTIONS, "/api/call").header("origin", "https://evil.example.com");
        let preflight = preflight.header("access-control-request-method", "POST");
        let reply = RawReply::to(preflight.header("access-control-request-headers", "inspector-key")).await;
        assert_eq!(reply.header("access-control-allow-origin"), "");
    }
    assert_eq!(agent.task_count().await, 0);
}

#[tokio::test]
async fn its_own_origin_is_let_in_also_behind_a_proxy() {
    let (agent, page) = inspected(|server| server).await;
    assert_eq!(page.with("origin", &agent.url()).whoami(0).await, "anonymous");
    let proxied = page.with("origin", "https://agent.example.com").with("sec-fetch-site", "same-origin");
    assert_eq!(proxied.whoami(0).await, "anonymous");
}

#[tokio::test]
async fn a_name_that_was_rebound_to_loopback_gets_neither_the_page_nor_a_call() {
    let (agent, own) = inspected(|server| server).await;
    let (_running, other) = alone(Inspector::new(ClientFactory::new(), agent.url())).await;
    for page in [own, other] {
        let rebound = page.with("host", "evil.example.com").with("sec-fetch-site", "same-origin");
        assert_eq!(rebound.with("origin", "http://evil.example.com").send(0, "hello").await.status, 403);
        assert_eq!(RawReply::to(page.raw.request(Method::GET, "").headers(rebound.headers)).await.status, 403);
    }
    assert_eq!(agent.task_count().await, 0);
}

#[tokio::test]
async fn the_page_cannot_be_framed_and_loads_only_its_own_files() {
    let (_agent, page) = inspected(|server| server).await;
    let reply = page.raw.get("").await;
    let policy: Vec<&str> = reply.header("content-security-policy").split("; ").collect();
    for rule in ["default-src 'none'", "script-src 'self'", "img-src data:", "frame-ancestors 'none'"] {
        assert!(policy.contains(&rule), "{policy:?}");
    }
}
