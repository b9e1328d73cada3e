//! Whatever comes goes on as it came.

use std::io::Write;
use std::time::Duration;

use axum::Router;
use axum::body::{Body, Bytes};
use axum::http::header::{CONTENT_ENCODING, CONTENT_TYPE, LOCATION};
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::routing::{get, post};
use futures_util::{StreamExt, TryStreamExt, stream};
use tokio::sync::mpsc;
use tonic_reflection::pb::v1::ServerReflectionRequest;
use tonic_reflection::pb::v1::server_reflection_client::ServerReflectionClient;
use tonic_reflection::pb::v1::server_reflection_request::MessageRequest;
use triwire::{Binding, ClientFactory, ErrorKind, Server, ServerOptions, ServiceExt, TaskState, json};
use triwire_agents::Demo;
use triwire_tests::{Authority, Site, soon, steady_port};

use crate::{Tapped, VERSIONS, client, demo, message, scripted, serve, task};

const STREAM: [(axum::http::HeaderName, &str); 1] = [(CONTENT_TYPE, "text/event-stream")];

#[tokio::test]
async fn each_binding_and_version_passes_with_streams_and_errors_and_is_named_in_the_record() {
    let agent =
        serve(Server::new(Demo::card(), Demo).extended_card(Demo::card()).allow_anonymous_extended_card()).await;
    for (&binding, version) in Binding::ALL.iter().flat_map(|binding| VERSIONS.map(|version| (binding, version))) {
        let tap = Tapped::start(&agent.url()).await;
        let caller = client(&tap.url, binding, version).await;
        assert_eq!(caller.send_message("hello").await.unwrap().text(), "hello");
        let events: Vec<_> = caller.send_streaming_message("stream 3").await.unwrap().try_collect().await.unwrap();
        assert_eq!(events.iter().filter(|event| event.response.artifact().is_some()).count(), 3);
        assert_eq!(caller.get_task("none").await.unwrap_err().kind(), ErrorKind::TaskNotFound);
        let extended = caller.extended_card().await.unwrap().supported_interfaces;
        assert!(!extended.is_empty() && extended.iter().all(|each| each.url.starts_with(&tap.url)), "{extended:?}");

        let calls = tap.lines("call").await;
        let operations: Vec<_> = calls.iter().map(|call| call["operation"].as_str().unwrap()).collect();
        assert_eq!(operations, ["SendMessage", "SendStreamingMessage", "GetTask", "GetExtendedAgentCard"]);
        assert!(calls.iter().all(|call| call["binding"] == binding.name() && call["version"] == version), "{calls:?}");
        assert_eq!(tap.lines("result").await[0]["result"]["task"]["artifacts"][0]["parts"][0]["text"], "hello");
        assert_eq!(tap.lines("event").await.len(), events.len());
        assert_eq!(tap.lines("error").await[0]["reason"], "TASK_NOT_FOUND");
        assert_eq!(tap.lines("finding").await, Vec::<serde_json::Value>::new(), "{binding} {version}");
        assert!(tap.lines("end").await.iter().all(|end| end["ending"] == "complete"), "{}", tap.text());
    }
}

#[tokio::test]
async fn a_card_changes_in_its_addresses_alone_and_each_leads_to_its_own_origin() {
    let other = Site::start(|_| Router::new().fallback(async |uri: Uri| format!("other {uri}"))).await;
    let card = |own: &str, other: &str, grpc: &str, site: &str| {
        format!(
            r#"{{ "zeta": 1.50, "name": "A", "documentationUrl": "{site}", "provider": {{"url": "{site}"}},
            "supportedInterfaces": [{{"url": "{own}", "protocolBinding": "JSONRPC", "protocolVersion": "1.0", "x": 1}},
              {{"protocolBinding": "HTTP+JSON", "url": "{other}/a2a", "protocolVersion": "1.0"}},
              {{"url": "{grpc}", "protocolBinding": "GRPC", "protocolVersion": "1.0"}},
              {{"url": "ws://127.0.0.1:1", "protocolBinding": "WS", "protocolVersion": "1.0"}}], "url": "{own}/old" }}"#
        )
    };
    let agent = Site::start(|url| {
        let card = card(url, &other.url, "127.0.0.1:1", url);
        Router::new().route("/shop/.well-known/agent-card.json", get(async || card))
    })
    .await;
    let tap = Tapped::start(&format!("{}/shop", agent.url)).await;
    let fetch = async |path: &str| reqwest::get(format!("{}{path}", tap.url)).await.unwrap().text().await.unwrap();

    let expected = card(&tap.url, &format!("{}/.tap/0", tap.url), &tap.url["http://".len()..], &agent.url);
    assert_eq!(fetch("/.well-known/agent-card.json").await, expected);
    assert_eq!(fetch("/shop/.well-known/agent-card.json").await, expected);
    assert_eq!(fetch("/.tap/0/a2a/tasks?pageSize=1").await, "other /a2a/tasks?pageSize=1");
}

#[tokio::test]
async fn a_caller_that_has_kept_the_card_reaches_grpc_on_the_agents_other_port() {
    let mut options = ServerOptions::default();
    options.grpc_port = Some(0);
    let agent = serve(Server::new(Demo::card(), Demo).options(options)).await;
    let tap = Tapped::start(&agent.url()).await;
    let caller = triwire_grpc::GrpcClient::new(&tap.url).unwrap();
    assert_eq!(caller.send_message("hello").await.unwrap().text(), "hello");
    let url = tap.lines("request").await[0]["url"].to_string();
    assert!(url.contains("/SendMessage") && !url.contains(&agent.url()), "{url}");
    assert_eq!(tap.lines("card").await[0]["exchange"], 0);
}

#[tokio::test]
async fn unknown_fields_headers_and_redirects_pass_both_ways() {
    let echo = async |headers: HeaderMap, body: String| {
        let mut names: Vec<&str> = headers.keys().map(|name| name.as_str()).collect();
        names.sort_unstable();
        (StatusCode::IM_A_TEAPOT, [("x-seen", names.join(" "))], body)
    };
    let moved = get(async || (StatusCode::FOUND, [(LOCATION, "/rpc")]));
    let agent = scripted(Router::new().route("/rpc", post(echo)).route("/moved", moved)).await;
    let tap = Tapped::start(&agent.url).await;
    let http = reqwest::Client::builder().redirect(reqwest::redirect::Policy::none()).build().unwrap();
    let body = r#"{"jsonrpc":"2.0", "id":7,"method":"GetTask","params":{"id":"t","future":1e400},"z":[]}"#;
    let mut seen = Vec::new();
    for url in [&agent.url, &tap.url] {
        let reply = http.post(format!("{url}/rpc")).header("x-own", "1").body(body).send().await.unwrap();
        seen.push((reply.status(), reply.headers()["x-seen"].clone(), reply.text().await.unwrap()));
    }
    assert_eq!(seen[0], seen[1]);
    let reply = http.get(format!("{}/moved", tap.url)).send().await.unwrap();
    assert_eq!((reply.status(), &reply.headers()[LOCATION]), (StatusCode::FOUND, &"/rpc".parse().unwrap()));
}

#[tokio::test]
async fn a_grpc_service_that_answers_before_its_request_ends_passes_too() {
    let agent = demo().await;
    let tap = Tapped::start(&agent.url()).await;
    let channel = tonic::transport::Endpoint::from_shared(tap.url.clone()).unwrap().connect().await.unwrap();
    let list = ServerReflectionRequest {
        host: String::new(),
        message_request: Some(MessageRequest::ListServices(String::new())),
    };
    let mut reflection = ServerReflectionClient::new(channel);
    let asking = reflection.server_reflection_info(stream::iter([list]).chain(stream::pending()));
    let answer = soon("it answers", async { asking.await.unwrap().into_inner().message().await.unwrap() }).await;
    assert!(format!("{answer:?}").contains("A2AService"));
}

#[tokio::test]
async fn an_agent_that_is_down_gives_a_bad_gateway_until_it_is_up() {
    let address = format!("127.0.0.1:{}", steady_port());
    let tap = Tapped::start(&address).await;
    let reply = reqwest::get(format!("{}/.well-known/agent-card.json", tap.url)).await.unwrap();
    assert_eq!(reply.status(), StatusCode::BAD_GATEWAY);
    assert!(reply.text().await.unwrap().contains(&address));
    let grpc = triwire_grpc::GrpcClient::new(&tap.url).unwrap();
    assert_eq!(grpc.send_message("hello").await.unwrap_err().kind(), ErrorKind::Unavailable);
    assert!(tap.lines("end").await.iter().all(|end| end["ending"] == "unreachable"));

    let _agent = Server::new(Demo::card(), Demo).bind(&address).await.unwrap();
    assert_eq!(grpc.send_message("hello").await.unwrap().text(), "hello");
}

#[tokio::test]
async fn a_stream_that_breaks_off_breaks_for_the_caller_after_its_last_event() {
    let breaking = async || {
        let event = stream::iter([Ok(format!("data: {}\n\n", json!({ "task": task("TASK_STATE_WORKING") })))]);
        let crash = stream::once(async {
            tokio::task::yield_now().await;
            Err("crashed")
        });
        (STREAM, Body::from_stream(event.chain(crash)))
    };
    let agent = scripted(Router::new().route("/message:stream", post(breaking))).await;
    let tap = Tapped::start(&agent.url).await;
    let caller = client(&tap.url, Binding::Rest, "1.0").await;
    let events: Vec<_> = caller.send_streaming_message("hello").await.unwrap().collect().await;
    assert_eq!(events[0].as_ref().unwrap().response.state(), Some(TaskState::Working));
    assert_eq!(events[1].as_ref().unwrap_err().kind(), ErrorKind::Unreachable);
    assert_eq!(tap.lines("end").await[1]["ending"], "brokeOff");
    assert_eq!(tap.lines("finding").await.len(), 0);
}

#[tokio::test]
async fn an_event_passes_at_once_and_a_caller_that_leaves_ends_the_agents_stream() {
    let (open, mut opened) = mpsc::unbounded_channel();
    let endless = async move || {
        let (events, mut body) = mpsc::unbounded_channel::<Result<String, String>>();
        events.send(Ok(format!("data: {}\n\n", json!({ "task": task("TASK_STATE_WORKING") })))).unwrap();
        open.send(events).unwrap();
        (STREAM, Body::from_stream(stream::poll_fn(move |cx| body.poll_recv(cx))))
    };
    let agent = scripted(Router::new().route("/message:stream", post(endless))).await;
    let tap = Tapped::start(&agent.url).await;
    let mut events = client(&tap.url, Binding::Rest, "1.0").await.send_streaming_message("hello").await.unwrap();
    soon("the first event passes", events.next()).await.unwrap().unwrap();
    drop(events);
    soon("the agent hears of it", opened.recv().await.unwrap().closed()).await;
    assert_eq!(tap.lines("end").await[1]["ending"], "callerLeft");
    assert_eq!(tap.lines("finding").await.len(), 0);
}

#[tokio::test]
async fn a_compressed_reply_passes_compressed_and_is_read_if_it_is_gzip() {
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    gzip.write_all(task("TASK_STATE_COMPLETED").to_string().as_bytes()).unwrap();
    let compressed = Bytes::from(gzip.finish().unwrap());
    for (coding, results, errors) in [("gzip", 1, 0), ("br", 0, 1)] {
        let reply = ([(CONTENT_ENCODING, coding)], compressed.clone());
        let agent = scripted(Router::new().route("/tasks/t", get(async || reply))).await;
        let tap = Tapped::start(&agent.url).await;
        assert_eq!(reqwest::get(format!("{}/tasks/t", tap.url)).await.unwrap().bytes().await.unwrap(), compressed);
        assert_eq!((tap.lines("result").await.len(), tap.lines("error").await.len()), (results, errors));
        assert_eq!(tap.lines("finding").await.len(), 0);
    }
}

#[tokio::test]
async fn what_is_too_large_to_read_still_passes_whole() {
    let echo = async |body: Body| axum::body::to_bytes(body, usize::MAX).await.unwrap();
    let agent = scripted(Router::new().route("/message:send", post(echo))).await;
    let tap = Tapped::start(&agent.url).await;
    let body = message("TEXT").to_string().replace("TEXT", &"x".repeat(17 << 20));
    let reply = reqwest::Client::new().post(format!("{}/message:send", tap.url)).body(body.clone()).send();
    assert!(reply.await.unwrap().text().await.unwrap() == body);
    assert_eq!(tap.lines("end").await[0]["ending"], "complete");
    assert!(tap.text().len() < 100_000);
}

#[tokio::test]
async fn an_agent_with_tls_is_reached_with_the_given_authority_alone() {
    let authority = Authority::new("Agents");
    let certified = authority.issue("127.0.0.1", None);
    let tls = triwire::Tls::from_pem(&certified.certificate, &certified.key).unwrap();
    let agent = serve(Server::new(Demo::card(), Demo).tls(tls)).await;
    let untrusting = Tapped::start(&agent.url()).await;
    let factory = ClientFactory::new().timeout(Duration::from_secs(30));
    assert!(factory.card(&untrusting.url).await.unwrap_err().message().contains("502"));

    let http = triwire::HttpClient::new().with_ca(authority.pem().as_bytes()).unwrap();
    let tap = triwire::tap::Tap::new(&agent.url()).unwrap().http_client(http);
    let tap = triwire::tap::RunningTap::bind(tap, "127.0.0.1:0").await.unwrap();
    for &binding in Binding::ALL {
        assert_eq!(client(&tap.url(), binding, "1.0").await.send("hello").await.unwrap().text(), "hello");
    }
}

#[tokio::test]
async fn a_page_that_has_rebound_its_name_is_refused() {
    let agent = demo().await;
    let tap = Tapped::start(&agent.url()).await;
    let request = reqwest::Client::new().get(format!("{}/tasks", tap.url)).header("host", "rebound.test");
    assert_eq!(request.send().await.unwrap().status(), StatusCode::FORBIDDEN);
}

#[tokio::test]
async fn a_redirect_within_the_agent_keeps_the_caller_on_the_tap() {
    let moved = |to: String| axum::routing::any(async || (StatusCode::TEMPORARY_REDIRECT, [(LOCATION, to)]));
    let other =
        Site::start(|_| Router::new().route("/rpc", moved("/rpc/".into())).route("/rpc/", post(async || "other")))
            .await;
    let card =
        json!(Demo::card().with_supported_interfaces([Binding::JsonRpc.at(format!("{}/rpc", other.url))])).to_string();
    let agent = Site::start(|url| {
        Router::new()
            .route("/.well-known/agent-card.json", moved(format!("{url}/card")))
            .route("/card", get(async || card))
    })
    .await;
    let tap = Tapped::start(&agent.url).await;
    let address = ClientFactory::new().card(&tap.url).await.unwrap().card.supported_interfaces.remove(0).url;
    assert_eq!(address, format!("{}/.tap/0/rpc", tap.url));
    assert_eq!(reqwest::Client::new().post(address).send().await.unwrap().text().await.unwrap(), "other");
}
