//! Requests that are still being read share one budget.

use std::convert::Infallible;
use std::sync::Arc;

use futures_util::future::join_all;
use futures_util::{StreamExt, stream};
use http::{Method, Request, Response};
use triwire::ErrorKind::Unavailable;
use triwire::TaskState::Rejected;
use triwire::binding::{Body, ServerBinding};
use triwire::{Binding, Bytes, Part, PushReceiver, SendMessageConfiguration, SendMessageRequest, Service};
use triwire_tests::{HalfSent, PATIENCE, Raw, RawReply, Served, Setup, eventually, soon};

const KIB: usize = 1 << 10;
const MIB: usize = 1 << 20;

struct Empty;

impl ServerBinding for Empty {
    fn name(&self) -> &'static str {
        "urn:empty"
    }

    async fn handle(&self, _: Request<Bytes>, _: Arc<dyn Service>) -> Response<Body> {
        Response::default()
    }
}

async fn with_budget(setup: Setup, bytes: usize) -> Served {
    setup
        .demo_with(|server| server.limits(|limits| limits.pending_bytes = bytes).binding("/empty", Empty).inspector())
        .await
}

/// A send of this size whose reply is small, since replies have a budget too.
fn rejected(bytes: usize) -> SendMessageRequest {
    let request = SendMessageRequest::new([Part::text("reject"), Part::text("x".repeat(bytes))]);
    request.with_configuration(SendMessageConfiguration::new().with_history_length(0))
}

/// Waits until the server answers one of these, and takes that one out.
async fn first_reply(requests: &mut Vec<HalfSent>) -> RawReply {
    let place = eventually("one is refused", async || requests.iter().position(HalfSent::is_answered)).await;
    requests.remove(place).reply().await
}

#[track_caller]
fn assert_told_to_try_again(reply: &RawReply) {
    if reply.header("content-type") == "application/grpc" {
        let status = tonic::Status::from_header_map(&reply.headers).unwrap();
        assert!(status.code() == tonic::Code::Unavailable && status.message().contains("still being read"), "{status}");
    } else {
        assert_eq!((reply.status, reply.header("retry-after")), (503, "1"), "{reply:?}");
        assert!(reply.text.contains("still being read"), "{reply:?}");
    }
}

#[tokio::test]
async fn every_binding_and_the_inspector_draw_on_one_budget() {
    let agent = with_budget(Setup::default(), MIB).await;
    let raw = agent.raw.over_http2();
    let post = |path, media_type| raw.request(Method::POST, path).header("content-type", media_type);
    // Any two of them are past the budget, so only one can stay.
    let sent = 600 * KIB;
    let mut requests = vec![
        HalfSent::of(post("/empty", "application/octet-stream"), sent).await,
        HalfSent::of(post("/empty", "application/json"), sent).await,
        HalfSent::of(post("/inspector/api/call", "application/json").header("inspector-key", ""), sent).await,
    ];
    for &binding in Binding::ALL {
        requests.push(HalfSent::on(&raw, binding, MIB, sent).await);
    }
    while requests.len() > 1 {
        assert_told_to_try_again(&first_reply(&mut requests).await);
    }
}

#[tokio::test]
async fn a_declared_length_takes_none_of_the_budget() {
    for &binding in Binding::ALL {
        let agent = Setup::on(binding).demo_with_flags(&["--max-pending-bytes=1MiB", "--body-timeout=500ms"]).await;
        let raw = agent.raw.over_http2();
        for request in join_all((0..20).map(|_| HalfSent::on(&raw, binding, 15 * MIB, 0))).await {
            let reply = request.reply().await;
            assert!(format!("{reply:?}").contains("500ms"), "{reply:?}");
        }
    }
}

#[tokio::test]
async fn half_sent_bodies_give_way_to_small_requests_and_then_to_large_ones() {
    for &binding in Binding::ALL {
        let agent = with_budget(Setup::on(binding), 2 * MIB).await;
        let raw = agent.raw.over_http2();
        let mut requests = join_all((0..8).map(|_| HalfSent::on(&raw, binding, MIB, 480 * KIB))).await;
        while requests.len() > 4 {
            assert_told_to_try_again(&first_reply(&mut requests).await);
        }
        for size in [10, 100 * KIB] {
            assert_eq!(agent.task("x".repeat(size)).await.text().len(), size);
        }
        let large = eventually("a large one is served", async || agent.send("x".repeat(1500 * KIB)).await.ok()).await;
        assert_eq!(large.text().len(), 1500 * KIB);
    }
}

#[tokio::test]
async fn uploads_that_together_pass_the_budget_are_all_served_in_the_end() {
    for &binding in Binding::ALL {
        let agent = with_budget(Setup::on(binding), MIB).await;
        let upload = async || match agent.send(rejected(700 * KIB)).await {
            Ok(response) => Some(response),
            Err(error) => {
                assert!(error.kind() == Unavailable && error.retry_after().is_some(), "{error:?}");
                None
            }
        };
        for response in join_all((0..6).map(|_| eventually("it is served", upload))).await {
            assert_eq!(response.task().unwrap().state(), Rejected);
        }
        assert_eq!(agent.task_count().await, 6);
    }
}

#[tokio::test]
async fn our_client_sends_again_what_the_budget_refused_and_nothing_runs_twice() {
    let on_binding = async |binding, flag| {
        let agent = Setup::on(binding).demo_with_flags(&["--max-pending-bytes=1MiB", flag]).await;
        // Until this has stalled, it keeps out any newer request of its size.
        let _older = HalfSent::on(&agent.raw.over_http2(), binding, MIB, 600 * KIB).await;
        let patient = agent.with_patience(PATIENCE);
        for response in join_all((0..3).map(|_| patient.send(rejected(700 * KIB)))).await {
            assert_eq!(response.unwrap().task().unwrap().state(), Rejected);
        }
        assert_eq!(agent.task_count().await, 3);
    };
    let flags = ["--allow-repeated-messages=false", "--allow-repeated-messages=true"];
    join_all(Binding::ALL.iter().flat_map(|&binding| flags.map(|flag| Box::pin(on_binding(binding, flag))))).await;
}

#[tokio::test]
async fn a_request_that_is_alone_may_be_larger_than_the_budget() {
    let agent = with_budget(Setup::default(), 64 * KIB).await;
    assert_eq!(agent.task("x".repeat(MIB)).await.text().len(), MIB);
}

#[tokio::test]
async fn a_webhook_receiver_has_the_default_budget() {
    let receiver = PushReceiver::bind("127.0.0.1:0").await.unwrap();
    let config = receiver.config();
    let raw = Raw::new(&config.url, Binding::Rest);
    let notify = || raw.request(Method::POST, "").header("x-a2a-notification-token", &config.token);
    let mut requests = vec![HalfSent::of(notify(), 130 * MIB).await, HalfSent::of(notify(), 130 * MIB).await];
    assert_told_to_try_again(&first_reply(&mut requests).await);
}

#[tokio::test]
async fn reflection_does_not_wait_for_a_request_that_declares_a_great_length() {
    let agent = Setup::default().demo().await;
    let path = "/grpc.reflection.v1.ServerReflection/ServerReflectionInfo";
    let request = agent.raw.over_http2().request(Method::POST, path).header("content-type", "application/grpc");
    let declaring_1_mib = stream::iter([Ok::<_, Infallible>(&b"\x00\x00\x10\x00\x00"[..])]).chain(stream::pending());
    let response = request.body(reqwest::Body::wrap_stream(declaring_1_mib)).send().await.unwrap();
    assert!(soon("the call ends", response.bytes()).await.unwrap().is_empty());
}
