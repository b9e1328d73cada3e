//! Whether a server lives and is ready, over HTTP and gRPC.

use axum::Router;
use http::Method;
use tonic::transport::{Channel, Endpoint};
use tonic_health::pb::HealthCheckRequest;
use tonic_health::pb::health_check_response::ServingStatus::{self, *};
use tonic_health::pb::health_client::HealthClient;
use triwire::{Binding, ErrorKind, Server, ServerOptions};
use triwire_agents::Demo;
use triwire_tests::{FaultyStore, Raw, RawReply, Setup, Site, behaviours, eventually, soon};

use crate::support::assert_fails;

async fn health(url: String) -> HealthClient<Channel> {
    HealthClient::new(Endpoint::from_shared(url).unwrap().connect().await.unwrap())
}

fn of(service: &str) -> HealthCheckRequest {
    HealthCheckRequest { service: service.into() }
}

async fn check(url: String, service: &str) -> Result<ServingStatus, tonic::Code> {
    let answer = health(url).await.check(of(service)).await;
    answer.map(|answer| answer.get_ref().status()).map_err(|status| status.code())
}

async fn statuses<const N: usize>(raw: &Raw, paths: [&str; N]) -> Vec<u16> {
    futures_util::future::join_all(paths.map(async |path| raw.get(path).await.status)).await
}

async fn until_draining(raw: &Raw) {
    let unready =
        eventually("it is unready", async || Some(raw.get("/readyz").await).filter(|r| r.status != 200)).await;
    assert_eq!((unready.status, &*unready.text), (503, "draining\n"));
}

behaviours!(
    async fn a_server_without_its_store_lives_and_is_not_ready(setup: Setup) {
        let agent = setup.demo().await;
        for (failing, ready, status) in [(false, 200, Serving), (true, 503, NotServing), (false, 200, Serving)] {
            agent.store.set_failing(failing);
            assert_eq!(statuses(&agent.raw, ["/healthz", "/health", "/readyz"]).await, [200, 200, ready]);
            assert!(!agent.raw.get("/readyz").await.text.contains(FaultyStore::CAUSE));
            assert_eq!(check(agent.url(), "").await, Ok(status));
        }
    }
);

#[tokio::test]
async fn a_draining_server_is_not_ready_and_serves_on() {
    let agent = Setup::default().demo_with_flags(&["--drain-delay=10m"]).await;
    let url = agent.url();
    let stopping = tokio::spawn(agent.running.shutdown());
    until_draining(&agent.raw).await;
    assert_eq!(check(url, "lf.a2a.v1.A2AService").await, Ok(NotServing));
    assert_eq!(agent.raw.get("/healthz").await.status, 200);
    assert_eq!(agent.client.send("hi").await.unwrap().text(), "hi");
    stopping.abort();
}

#[tokio::test]
async fn a_watch_tells_of_each_change_and_ends_with_the_server() {
    let agent = Setup::default().demo().await;
    let mut watch = health(agent.url()).await.watch(of("")).await.unwrap().into_inner();
    let mut next = async || soon("it changes", watch.message()).await.unwrap().map(|change| change.status());
    assert_eq!(next().await, Some(Serving));
    agent.store.set_failing(true);
    assert_eq!(next().await, Some(NotServing));
    agent.store.set_failing(false);
    assert_eq!(next().await, Some(Serving));
    let ((), rest) = tokio::join!(agent.running.shutdown(), async { [next().await, next().await] });
    assert_eq!(rest, [Some(NotServing), None]);
}

#[tokio::test]
async fn only_so_many_watches_are_open_at_once_and_they_take_no_streams_place() {
    let agent = Setup::default().demo_with_flags(&["--max-open-streams=1000"]).await;
    let client = health(agent.url()).await;
    let watch = async || client.clone().watch(of("")).await;
    let mut open = futures_util::future::try_join_all((0..1000).map(|_| watch())).await.unwrap();
    assert_eq!(watch().await.unwrap_err().code(), tonic::Code::Unavailable);
    assert_eq!(check(agent.url(), "").await, Ok(Serving));
    assert_eq!(agent.stream("hi").await.unwrap().finish().await.unwrap().text(), "hi");
    open.pop();
    eventually("there is a place", async || watch().await.ok()).await;
}

#[tokio::test]
async fn an_unknown_service_and_a_wrong_method_are_refused() {
    let agent = Setup::default().demo().await;
    assert_eq!(check(agent.url(), "other").await, Err(tonic::Code::NotFound));
    assert_eq!(check(agent.url(), &"long".repeat(1000)).await, Err(tonic::Code::OutOfRange));
    let mut watch = health(agent.url()).await.watch(of("other")).await.unwrap().into_inner();
    assert_eq!(watch.message().await.unwrap().unwrap().status(), ServiceUnknown);
    let posted = agent.raw.post("/readyz", "{}").await;
    assert_eq!((posted.status, posted.header("allow")), (405, "GET, HEAD"));
    assert_eq!(RawReply::to(agent.raw.request(Method::HEAD, "/readyz")).await.status, 200);
}

#[tokio::test]
async fn health_needs_neither_credentials_nor_a_binding_and_follows_a_prefix() {
    let options = ServerOptions::parse(["--accept-bearer=ann=secret", "--bindings=jsonrpc"]).unwrap();
    let agent = Setup::default().demo_with(|server| server.options(options).prefix("/health")).await;
    assert_eq!(statuses(&agent.raw, ["/healthz", "/readyz", "/health/readyz"]).await, [200; 3]);
    assert_eq!(check(agent.url(), "").await, Ok(Serving));
}

#[tokio::test]
async fn a_mounted_agent_has_probes_only_where_they_are_put() {
    let with = |flag| Server::new(Demo::card(), Demo).options(ServerOptions::parse([flag]).unwrap());
    assert_fails(with("--metrics-port=0").mount().await, ErrorKind::Setup, "Mounted::monitoring");
    let agent = with("--drain-delay=10m").mount().await.unwrap();
    let public = Site::start(|_| agent.router().nest("/agent", agent.monitoring())).await;
    let private = Site::start(|_| Router::new().merge(agent.monitoring())).await;
    let [outside, inside] = [&public, &private].map(|site| Raw::new(&site.url, Binding::Rest));
    assert_eq!(statuses(&outside, ["/healthz", "/metrics", "/agent/readyz"]).await, [404, 404, 200]);

    triwire::connect(&public.url).await.unwrap().send("hi").await.unwrap();
    assert!(inside.get("/metrics").await.text.contains(r#"triwire_tasks{state="COMPLETED"} 1"#));
    assert_eq!(check(private.url.clone(), "").await, Ok(Serving));
    let stopping = tokio::spawn(async move { agent.shutdown().await });
    until_draining(&inside).await;
    stopping.abort();
}
