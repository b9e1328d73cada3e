//! The card, the addresses in it, and the extended card.

use http::Method;
use triwire::{AgentCapabilities, AgentCard, Binding, ClientFactory, ErrorKind, Server};
use triwire_agents::Demo;
use triwire_tests::{RawReply, Served, Setup, behaviours};

use crate::support::{addresses, assert_fails};

const CARD: &str = "/.well-known/agent-card.json";
const FORWARDED: [(&str, &str); 3] =
    [("x-forwarded-host", "agents.example.com"), ("x-forwarded-proto", "https"), ("x-forwarded-prefix", "/team/")];

async fn fetch(agent: &Served, headers: &[(&str, &str)]) -> RawReply {
    let request = agent.raw.request(Method::GET, CARD).header("a2a-version", "1.0");
    RawReply::to(headers.iter().fold(request, |request, &(name, value)| request.header(name, value))).await
}

async fn urls(agent: &Served, headers: &[(&str, &str)]) -> Vec<String> {
    let card = triwire::read_card(fetch(agent, headers).await.text.as_bytes()).unwrap();
    addresses(&card).into_iter().map(|(_, url)| url.into()).collect()
}

#[tokio::test]
async fn a_plain_card_is_valid_and_lists_what_is_switched_on() {
    let agent = Setup::default().serve(Demo).await;
    let card = ClientFactory::new().card(&agent.url()).await.unwrap().card;
    let url = agent.url();
    assert_eq!(addresses(&card), [("JSONRPC", &*format!("{url}/")), ("HTTP+JSON", &url), ("GRPC", &url)]);
    assert_eq!(card.missing_fields(), [""; 0]);
    assert_eq!((card.can_stream(), card.can_push(), card.has_extended_card()), (true, true, false));
    assert_eq!(agent.raw.get("/.well-known/agent.json").await.json(), agent.raw.get(CARD).await.json());
}

#[tokio::test]
async fn a_card_that_has_not_changed_is_not_sent_again() {
    let agent = Setup::default().demo_with_flags(&["--allow-host=other.example.com"]).await;
    let first = fetch(&agent, &[]).await;
    assert!(first.header("cache-control").contains("max-age="));
    let weak = format!("\"other\", W/{}", first.header("etag"));
    let (same_tag, same_time) =
        (("if-none-match", first.header("etag")), ("if-modified-since", first.header("last-modified")));
    for condition in [same_tag, ("if-none-match", &weak), same_time] {
        let again = fetch(&agent, &[condition]).await;
        assert_eq!((again.status, again.text.as_str(), again.header("etag")), (304, "", first.header("etag")));
    }
    assert_eq!(fetch(&agent, &[("if-none-match", "\"other\""), same_time]).await.text, first.text);
    assert_eq!(fetch(&agent, &[same_tag, ("host", "other.example.com")]).await.status, 200);
}

#[tokio::test]
async fn the_card_takes_get_and_head_alone() {
    let agent = Setup::default().demo().await;
    let (head, get) = (RawReply::to(agent.raw.request(Method::HEAD, CARD)).await, agent.raw.get(CARD).await);
    assert_eq!((head.status, head.header("etag")), (200, get.header("etag")));
    let post = agent.raw.post(CARD, "{}").await;
    assert_eq!((post.status, post.header("allow")), (405, "GET, HEAD"));
}

#[tokio::test]
async fn the_card_names_the_host_that_was_asked_and_never_a_wildcard() {
    let agent = Setup::default().demo_with_flags(&["--allow-host=*"]).await;
    assert_eq!(urls(&agent, &[("host", "agent.example.com:8080")]).await[1], "http://agent.example.com:8080");
    for host in ["0.0.0.0:8080", "[::]:8080", "ann@example.com"] {
        assert_eq!(urls(&agent, &[("host", host)]).await[1], agent.url());
    }
}

#[tokio::test]
async fn forwarded_headers_count_only_from_a_trusted_proxy() {
    for flags in [&[][..], &["--trusted-proxy=10.0.0.0/8"]] {
        let agent = Setup::default().demo_with_flags(flags).await;
        assert_eq!(urls(&agent, &FORWARDED).await[1], agent.url());
    }
    let agent = Setup::default().demo_with_flags(&["--trusted-proxy=127.0.0.1"]).await;
    let origin = "https://agents.example.com";
    assert_eq!(urls(&agent, &FORWARDED).await, [&format!("{origin}/team/"), &format!("{origin}/team"), origin]);
    assert_eq!(
        urls(&agent, &[("forwarded", "for=192.0.2.1;host=\"agents.example.com\";proto=https")]).await[1],
        origin
    );
    assert!(fetch(&agent, &[]).await.header("vary").contains("x-forwarded-host"));
}

#[tokio::test]
async fn a_public_address_wins_over_every_header() {
    let flags =
        ["--public-url=https://example.com/a/", "--public-grpc-url=rpc.example.com:443", "--trusted-proxy=127.0.0.1"];
    let agent = Setup::default().demo_with_flags(&flags).await;
    assert_eq!(
        urls(&agent, &FORWARDED).await,
        ["https://example.com/a/", "https://example.com/a", "rpc.example.com:443"]
    );
}

behaviours!(
    async fn the_extended_card_is_refused_unless_it_is_offered_to_this_caller(setup: Setup) {
        assert_fails(setup.demo().await.extended_card().await, ErrorKind::UnsupportedOperation, "extended card");

        let promising = Demo::card().with_capabilities(AgentCapabilities::new().with_extended_agent_card(true));
        let agent = setup.start(Server::new(promising, Demo), |server| server).await;
        assert_fails(agent.extended_card().await, ErrorKind::ExtendedAgentCardNotConfigured, "extended card");

        let agent = setup.demo_with(|server| server.extended_card(AgentCard::new("More", "For friends"))).await;
        assert_fails(agent.extended_card().await, ErrorKind::Unauthenticated, "needs authentication");
    }

    async fn the_extended_card_has_the_same_interfaces_and_capabilities(setup: Setup) {
        let more = AgentCard::new("More", "For friends");
        let agent = setup.demo_with(|server| server.extended_card(more).allow_anonymous_extended_card()).await;
        let (public, extended) = (agent.running.card(), agent.extended_card().await.unwrap());
        assert!(public.has_extended_card());
        assert_eq!((extended.name.as_str(), addresses(&extended)), ("More", addresses(&public)));
        assert_eq!(extended.capabilities, public.capabilities);
    }

    async fn a_binding_that_is_switched_off_is_neither_listed_nor_served(setup: Setup) {
        let agent = setup.demo_with_flags(&["--bindings", setup.binding.name()]).await;
        let card = ClientFactory::new().card(&agent.url()).await.unwrap().card;
        assert_eq!(addresses(&card).iter().map(|(name, _)| *name).collect::<Vec<_>>(), [setup.binding.name()]);
        for &binding in Binding::ALL {
            let forced = card.clone().with_supported_interfaces([binding.at(agent.url())]);
            let result = ClientFactory::new().client(forced).unwrap().send("hi").await;
            assert_eq!(
                result.err().map(|error| error.kind()),
                (binding != setup.binding).then_some(ErrorKind::MethodNotFound)
            );
        }
    }
);
