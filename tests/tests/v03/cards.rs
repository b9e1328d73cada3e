use http::Method;
use serde_json::json;
use triwire::{Auth, Binding, ClientFactory, Credential, ErrorKind, Server};
use triwire_agents::Demo;
use triwire_tests::{RawReply, Setup, behaviours};

use crate::{TOKEN, old_client};

const CARD: &str = "/.well-known/agent-card.json";

#[tokio::test]
async fn a_request_with_no_version_gets_the_card_that_both_generations_read() {
    let agent = Setup::default().demo_with(|server| server.accept(Auth::bearer([("ann", TOKEN)]))).await;
    let both = agent.raw.get(CARD).await;
    let plain = RawReply::to(agent.raw.request(Method::GET, CARD).header("A2A-Version", "1.0")).await;
    assert_eq!(plain.json(), json!(agent.running.card()));
    assert_eq!(triwire::read_card(both.text.as_bytes()).unwrap(), agent.running.card());
    assert!(
        both.header("etag") != plain.header("etag")
            && [&both, &plain].iter().all(|each| each.header("vary") == "a2a-version")
    );

    let card = both.json();
    assert_eq!([&card["url"], &card["preferredTransport"]], [&format!("{}/", agent.url()), "JSONRPC"]);
    assert_eq!(card["additionalInterfaces"][2], json!({ "url": agent.url(), "transport": "GRPC" }));
    assert_eq!(
        (&card["security"], &card["securitySchemes"]["bearer"]["type"]),
        (&json!([{ "bearer": [] }]), &json!("http"))
    );
}

behaviours!(
    async fn callers_of_0_3_are_authenticated_and_get_the_extended_card(setup: Setup) {
        let guarded = |server: Server| server.accept(Auth::bearer([("ann", TOKEN)]));
        let agent = setup.demo_with(|server| guarded(server).extended_card(Demo::card().with_name("Extended"))).await;
        assert_eq!(old_client(&agent, setup).await.send("hello").await.unwrap_err().kind(), ErrorKind::Unauthenticated);

        let factory = ClientFactory::new().version("0.3").unwrap().prefer([setup.binding]);
        let ann = factory.credential(Credential::bearer(TOKEN)).connect(&agent.url()).await.unwrap();
        assert_eq!(ann.send("whoami").await.unwrap().text(), "ann");
        let (extended, public) = (ann.extended_card().await.unwrap(), agent.running.card());
        assert_eq!((&*extended.name, &extended.security_requirements), ("Extended", &public.security_requirements));
    }
);

#[tokio::test]
async fn a_mounted_agent_serves_0_3_under_its_prefix() {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/a2a", listener.local_addr().unwrap());
    let app = Server::new(Demo::card(), Demo).prefix("/a2a").mount().await.unwrap().router();
    tokio::spawn(async { axum::serve(listener, app).await });
    for &binding in Binding::ALL {
        let client = ClientFactory::new().version("0.3").unwrap().prefer([binding]).connect(&url).await.unwrap();
        let id = client.send("hello").await.unwrap().into_task().unwrap().id;
        assert_eq!(client.get_task(id).await.unwrap().text(), "hello");
    }
}

#[tokio::test]
async fn a_tonic_server_takes_the_service_of_0_3_too() {
    let incoming = tonic::transport::server::TcpIncoming::bind(([127, 0, 0, 1], 0).into()).unwrap();
    let interface = Binding::Grpc.at(incoming.local_addr().unwrap().to_string()).with_protocol_version("0.3");
    let agent = Server::new(Demo::card(), Demo).mount().await.unwrap();
    let tonic =
        tonic::transport::Server::builder().add_service(agent.grpc_service()).add_service(agent.grpc_service_v03());
    tokio::spawn(tonic.serve_with_incoming(incoming));
    let client = ClientFactory::new().client(Demo::card().with_supported_interfaces([interface])).unwrap();
    assert_eq!(client.send("hello").await.unwrap().text(), "hello");
}
