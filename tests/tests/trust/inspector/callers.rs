//! A visitor can do what their own credentials allow, and no more.

use serde_json::json;
use triwire::{Auth, Caller, ClientFactory, Credential, Inspector, SecurityScheme, Server, ServerOptions, Tls};
use triwire_agents::Demo;
use triwire_tests::{Authority, RawReply, Site};

use super::{INTERFACES, Page, alone, inspected, last, message};
use crate::support::ann_and_bob;

fn in_header(name: &str) -> SecurityScheme {
    SecurityScheme::header(name)
}

#[tokio::test]
async fn a_visitor_is_the_caller_that_their_token_names_on_each_interface() {
    let (agent, own) = inspected(|server| server.accept(ann_and_bob())).await;
    let (_running, other) = alone(Inspector::new(ClientFactory::new(), agent.url())).await;
    for page in [own, other] {
        let [ann, bob] = ["ann", "bob"].map(|name| page.typing("authorization", &format!("Bearer {name}'s token")));
        for interface in INTERFACES {
            let sent = ann.send(interface, "whoami").await;
            assert!(sent.text.contains(r#"["authorization","(secret)"]"#) && !sent.text.contains("ann's token"));
            assert_eq!(ann.whoami(interface).await, "ann");
            assert_eq!(page.whoami(interface).await, "UnauthenticatedError");
            assert_eq!(page.typing("authorization", "Bearer no").whoami(interface).await, "UnauthenticatedError");
            let anns = json!({ "id": last(&sent)["result"]["task"]["id"] });
            assert_eq!(last(&bob.call(interface, "GetTask", anns).await)["error"]["name"], "TaskNotFoundError");
        }
    }
}

#[tokio::test]
async fn a_typed_key_goes_in_the_query_or_cookie_that_the_card_names() {
    let keys = [("ann", "a&b")];
    for auth in [Auth::api_key_in_query("key", keys), Auth::api_key_in_cookie("key", keys)] {
        let (agent, own) = inspected(|server| server.accept(auth)).await;
        let (_running, other) = alone(Inspector::new(ClientFactory::new(), agent.url())).await;
        let scheme = agent.running.card().security_schemes.into_keys().next().unwrap();
        for (page, interface) in [(&own, 0), (&own, 1), (&other, 0), (&other, 1)] {
            assert_eq!(page.with("cookie", "theme=dark").with_key(&scheme, "a&b").whoami(interface).await, "ann");
        }
    }
}

#[tokio::test]
async fn a_visitor_on_loopback_gets_no_trust_that_a_direct_call_would_lack() {
    let behind = |proxy: &str| Auth::ingress("x-user", [proxy.parse().unwrap()], in_header("x-user"));
    let (_agent, page) = inspected(|server| server.accept(behind("10.0.0.0/8"))).await;
    assert_eq!(page.typing("x-user", "root").whoami(0).await, "UnauthenticatedError");

    let (_agent, page) = inspected(|server| server.accept(behind("127.0.0.1/32"))).await;
    for interface in INTERFACES {
        assert_eq!(page.with("x-user", "ann").whoami(interface).await, "ann");
    }
    // The ingress has dropped the header, and does not read the body.
    assert_eq!(page.clone().naming("x-user").whoami(0).await, "SetupError");
    assert_eq!(page.with_key("ingress", "root").whoami(0).await, "SetupError");
}

#[tokio::test]
async fn the_caller_that_an_applications_middleware_found_reaches_a_mounted_agent() {
    let server = Server::new(Demo::card(), Demo).prefix("/a2a").inspector();
    let agent = server.accept(Auth::middleware(in_header("x-session"))).mount().await.unwrap();
    let signed_in = Site::start(|_| agent.router().layer(axum::Extension(Caller::new("ann")))).await;
    let signed_out = Site::start(|_| agent.router()).await;
    for (site, name) in [(signed_in, "ann"), (signed_out, "UnauthenticatedError")] {
        for interface in INTERFACES {
            assert_eq!(Page::at(&format!("{}/a2a/inspector", site.url)).whoami(interface).await, name);
        }
    }
}

#[tokio::test]
async fn a_visitors_client_certificate_names_the_caller() {
    let authority = Authority::new("CA");
    let (own, ann) = (authority.issue("server", None), authority.issue("ann", None));
    let tls = Tls::from_pem(own.certificate, own.key).unwrap().client_ca(authority.pem()).unwrap();
    let (agent, _) = inspected(|server| server.tls(tls)).await;
    let identity = reqwest::Identity::from_pem((ann.certificate + &ann.key).as_bytes()).unwrap();
    let trusted = reqwest::Certificate::from_pem(authority.pem().as_bytes()).unwrap();
    let browser = || reqwest::Client::builder().no_proxy().tls_certs_only([trusted.clone()]);
    for (browser, shown) in [(browser().identity(identity), r#""text":"ann""#), (browser(), "UnauthenticatedError")] {
        let request = browser.build().unwrap().post(format!("{}/inspector/api/call", agent.url()));
        let ask = json!({ "interface": 2, "method": "SendMessage", "params": message("whoami") });
        let reply = RawReply::to(request.header("inspector-key", "none").json(&ask)).await;
        assert!(last(&reply).to_string().contains(shown), "{reply:?}");
    }
}

#[tokio::test]
async fn only_the_holder_of_the_key_calls_with_the_inspectors_credentials() {
    let (agent, _) = inspected(|server| server.accept(ann_and_bob())).await;
    let factory = ClientFactory::new().credential(Credential::bearer("ann's token"));
    let (running, page) = alone(Inspector::new(factory.clone(), agent.url())).await;
    assert_eq!(page.whoami(0).await, "ann");
    assert!(!page.send(0, "hello").await.text.contains("ann's token"));
    let another = Inspector::new(factory, agent.url());
    for key in ["", "none", another.key().unwrap()] {
        assert_eq!(page.with("inspector-key", key).whoami(0).await, "ForbiddenError");
    }
    assert!(!page.raw.get("").await.text.contains(running.url().split_once('#').unwrap().1));
}

#[tokio::test]
async fn another_agent_gets_neither_the_browsers_own_credentials_nor_the_key() {
    let (agent, _) = inspected(|server| server.accept(Auth::api_key_in_cookie("key", [("ann", "1")]))).await;
    let (_running, page) = alone(Inspector::new(ClientFactory::new(), agent.url())).await;
    let page = page.with("cookie", "key=1");
    assert_eq!(page.whoami(0).await, "UnauthenticatedError");
    for name in ["Cookie", "inspector-key"] {
        assert_eq!(page.clone().naming(name).whoami(0).await, "SetupError");
    }
}

#[tokio::test]
async fn callers_whom_an_ingress_names_have_fingerprints_of_their_own() {
    let ingress = Auth::ingress("x-user", ["127.0.0.1/32".parse().unwrap()], in_header("x-user"));
    let (_agent, page) = inspected(|server| server.accept(ingress)).await;
    let fingerprint = async |page: Page| last(&page.post("/api/card", json!({})).await)["card"]["caller"].take();
    let ann = fingerprint(page.with("x-user", "ann")).await;
    assert_eq!(fingerprint(page.with("x-user", "ann").with("x-request-id", "2")).await, ann);
    assert_ne!(fingerprint(page.with("x-user", "bob")).await, ann);
    assert_eq!(fingerprint(page).await, json!({ "typed": "", "ambient": "" }));
}

#[tokio::test]
async fn only_a_typed_header_that_the_inspectors_own_key_replaces_is_named() {
    let (agent, _) = inspected(|server| server.accept(Auth::api_key_in_header("x-pass", [("ann", "1")]))).await;
    let factory = ClientFactory::new().credential(Credential::api_key("1"));
    let (_running, page) = alone(Inspector::new(factory, agent.url())).await;
    let page = page.typing("x-pass", "2").typing("x-api-key", "3");
    assert_eq!(last(&page.post("/api/card", json!({})).await)["card"]["overridden"], json!(["x-pass"]));
}

#[tokio::test]
async fn a_visitor_is_held_to_the_servers_limits() {
    let options = ServerOptions::parse(["--max-request-size=1KiB"]).unwrap();
    let (_agent, page) = inspected(|server| server.options(options)).await;
    assert_eq!(page.send(0, &"x".repeat(2000)).await.status, 413);
}
