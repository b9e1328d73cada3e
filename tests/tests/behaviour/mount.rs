//! An agent inside somebody else's server, and gRPC on a port of its own.

use axum::routing::get;
use axum::{Extension, Router};
use tokio::net::TcpListener;
use tonic::transport::server::TcpIncoming;
use triwire::{
    AgentCard, Binding, Caller, Client, ClientFactory, ErrorKind, Handler, Server, ServerOptions, TaskState, Turn,
};
use triwire_agents::Demo;
use triwire_grpc::{GrpcClient, GrpcServer};
use triwire_jsonrpc::{JsonRpcClient, JsonRpcServer};
use triwire_rest::{RestClient, RestServer};
use triwire_tests::{Gate, Raw, Setup, soon};

use crate::support::{addresses, assert_fails};

async fn listen() -> (TcpListener, String) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    (listener, url)
}

async fn serve(app: Router) -> String {
    let (listener, url) = listen().await;
    tokio::spawn(async { axum::serve(listener, app).await });
    url
}

async fn connect(url: &str, binding: Binding) -> Client {
    let client = ClientFactory::new().prefer([binding]).connect(url).await.unwrap();
    assert_eq!(client.interface().unwrap().protocol_binding, binding.name());
    client
}

/// Uses the routes that a router finds hardest to match.
async fn exercise(client: &Client) {
    let task = client.stream("ask").await.unwrap().finish().await.unwrap().into_task().unwrap();
    let subscription = client.subscribe(&task.id).await.unwrap();
    assert_eq!(client.cancel_task(&task.id).await.unwrap().state(), TaskState::Canceled);
    assert_eq!(subscription.finish().await.unwrap().task(), Some(&client.get_task(&task.id).await.unwrap()));
    assert_ne!(client.list_tasks(triwire::ListTasksRequest::new()).await.unwrap().total_size, 0);
    assert_eq!(client.send("hi").await.unwrap().text(), "hi");
}

#[tokio::test]
async fn an_agent_mounts_in_an_axum_router_beside_its_own_routes() {
    for prefix in ["", "/agents/demo"] {
        let agent = Server::new(Demo::card(), Demo).prefix(prefix).mount().await.unwrap();
        let own = Router::new().route("/", get("home")).fallback(async || "ours");
        let url = serve(own.merge(agent.router())).await;
        for &binding in Binding::ALL {
            exercise(&connect(&url, binding).await).await;
        }
        let under_prefix = connect(&format!("{url}{prefix}"), Binding::Rest).await;
        assert_eq!(under_prefix.interface().unwrap().url, format!("{url}{prefix}"));
        let raw = Raw::new(url, Binding::Rest);
        assert_eq!((raw.get("/").await.text, raw.get("/other").await.text), ("home".into(), "ours".into()));
    }
}

#[tokio::test]
async fn the_json_bindings_can_each_have_a_path() {
    let agent = Setup::default().demo_with(|server| server.jsonrpc_path("/rpc").rest_path("api/v2/")).await;
    let url = agent.url();
    assert_eq!(
        addresses(&agent.running.card())[..2],
        [("JSONRPC", &*format!("{url}/rpc")), ("HTTP+JSON", &format!("{url}/api/v2"))]
    );
    for &binding in Binding::ALL {
        exercise(&connect(&url, binding).await).await;
    }
}

#[tokio::test]
async fn middleware_gives_a_turn_its_caller_and_other_values() {
    let tell =
        |turn: Turn| async move { Ok(format!("{:?} {:?}", turn.caller().map(Caller::name), turn.local::<u8>())) };
    let agent = Server::new(AgentCard::new("Teller", "Tells"), tell).mount().await.unwrap();
    let url = serve(agent.router().layer(Extension(Caller::new("ann"))).layer(Extension(7_u8))).await;
    for &binding in Binding::ALL {
        assert_eq!(connect(&url, binding).await.send("who").await.unwrap().text(), r#"Some("ann") Some(7)"#);
    }
}

#[tokio::test]
async fn the_shutdown_handle_closes_the_streams_that_would_keep_axum_open() {
    let agent = Server::new(Demo::card(), Demo).mount().await.unwrap();
    let ((listener, url), stop) = (listen().await, Gate::new());
    let serving = axum::serve(listener, agent.router()).with_graceful_shutdown(stop.clone().cancelled_owned());
    let serving = tokio::spawn(serving.into_future());
    let client = connect(&url, Binding::JsonRpc).await.with_patience(std::time::Duration::ZERO);
    let subscription = client.subscribe(&client.send("ask").await.unwrap().task().unwrap().id).await.unwrap();
    agent.shutdown().await;
    stop.cancel();
    assert_fails(subscription.finish().await, ErrorKind::Unavailable, "shutting down");
    soon("axum stops", serving).await.unwrap().unwrap();
}

#[tokio::test]
async fn grpc_mounts_in_a_tonic_server_and_shares_its_tasks_with_axum() {
    let (listener, _) = listen().await;
    let options = ServerOptions::parse([format!("--grpc-port={}", listener.local_addr().unwrap().port())]).unwrap();
    let agent = Server::new(Demo::card(), Demo).options(options).mount().await.unwrap();
    let tonic = tonic::transport::Server::builder().add_service(agent.grpc_service());
    tokio::spawn(tonic.serve_with_incoming(TcpIncoming::from(listener)));
    let url = serve(agent.router()).await;

    let grpc = connect(&url, Binding::Grpc).await;
    assert!(!url.ends_with(&grpc.interface().unwrap().url));
    exercise(&grpc).await;
    let asked = grpc.send("ask").await.unwrap();
    assert_eq!(connect(&url, Binding::Rest).await.send(asked.answer("blue")).await.unwrap().text(), "blue");
}

#[tokio::test]
async fn grpc_on_a_port_of_its_own_is_advertised_as_host_and_port() {
    let agent = Setup::default().demo_with_flags(&["--grpc-port=0"]).await;
    let grpc = connect(&agent.url(), Binding::Grpc).await;
    let own: std::net::SocketAddr = grpc.interface().unwrap().url.parse().unwrap();
    assert!(own.ip().is_loopback() && own.port() != agent.running.address().port());
    exercise(&grpc).await;
    exercise(&Client::new(GrpcClient::new(&agent.url()).unwrap())).await;
}

#[tokio::test]
async fn each_binding_crate_serves_and_calls_by_itself() {
    let handler = Handler::new(Demo::card(), Demo);
    let app = Router::new()
        .route_service("/rpc", JsonRpcServer::new(handler.clone()))
        .nest_service("/rest", RestServer::new(handler.clone()))
        .fallback_service(GrpcServer::new(handler));
    let url = serve(app).await;
    exercise(&Client::new(JsonRpcClient::new(&format!("{url}/rpc")).unwrap())).await;
    exercise(&Client::new(RestClient::new(&format!("{url}/rest")).unwrap())).await;
    exercise(&Client::new(GrpcClient::new(&url).unwrap())).await;
}
