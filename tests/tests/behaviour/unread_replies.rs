//! Replies that callers have yet to read share one budget.

use std::sync::Arc;

use futures_util::future::join_all;
use http::{Method, Request, Response};
use triwire::ErrorKind::Unavailable;
use triwire::binding::{Body, ServerBinding};
use triwire::{Binding, Bytes, Operation, Part, Service, Task};
use triwire_tests::{PATIENCE, Served, Setup, eventually, soon, unread};

use crate::support::assert_fails;

/// More than a connection's buffers hold.
const LARGE: usize = 12 << 20;
const FULL: &str = "replies that callers have yet to read";

/// Answers anything with [`LARGE`] bytes.
struct Verbose;

impl ServerBinding for Verbose {
    fn name(&self) -> &'static str {
        "urn:verbose"
    }

    async fn handle(&self, _: Request<Bytes>, _: Arc<dyn Service>) -> Response<Body> {
        Response::new(Body::whole(vec![0; LARGE]))
    }
}

/// A server whose budget holds one large reply and not two, and a paused task of that size.
async fn with_large_task(binding: Binding) -> (Served, Task) {
    let setup = Setup::on(binding);
    let agent =
        setup.demo_with(|server| server.limits(|limits| limits.pending_bytes = 16 << 20).binding("/v", Verbose));
    let agent = agent.await;
    let task = agent.task([Part::text("ask"), Part::text("x".repeat(LARGE))]).await;
    (agent, task)
}

#[tokio::test]
async fn an_unread_reply_keeps_out_large_ones_until_it_has_stalled_and_is_dropped() {
    let on_binding = async |binding, operation| {
        let (agent, task) = with_large_task(binding).await;
        let ignored = unread(&agent.raw.over_http2(), binding, operation, &task.id).await;
        // A slow machine may get here only after the reply has stalled.
        if let refused @ Err(_) = agent.subscribe(&task.id).await {
            assert!(assert_fails(refused, Unavailable, FULL).retry_after().is_some());
        }
        assert_eq!(agent.task("small").await.text(), "small");
        assert!(agent.with_patience(PATIENCE).get_task(&task.id).await.unwrap() == task);
        assert!(soon("it ends", ignored.bytes()).await.is_err());
    };
    let operations = [Operation::GetTask, Operation::SubscribeToTask];
    join_all(
        Binding::ALL.iter().flat_map(|&binding| operations.map(|operation| Box::pin(on_binding(binding, operation)))),
    )
    .await;
}

#[tokio::test]
async fn a_custom_bindings_reply_counts_too() {
    let (agent, task) = with_large_task(Binding::Grpc).await;
    let ignored = agent.raw.over_http2().request(Method::GET, "/v").send().await.unwrap();
    assert_eq!(ignored.content_length(), Some(LARGE as u64));
    eventually("there is room", async || agent.get_task(&task.id).await.ok()).await;
    assert!(ignored.bytes().await.is_err());
}

#[tokio::test]
async fn readers_who_together_pass_the_budget_are_all_served_by_our_client() {
    let (agent, task) = with_large_task(Binding::Grpc).await;
    let patient = agent.with_patience(PATIENCE);
    for got in join_all((0..4).map(|_| patient.get_task(&task.id))).await {
        assert!(got.unwrap() == task);
    }
}
