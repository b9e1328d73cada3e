//! Making clients, and what they do by themselves.

use std::time::Duration;

use triwire::TaskState::*;
use triwire::{AgentInterface, Binding, Client, ClientFactory, Endpoint, ErrorKind, Handler, ServiceParameters, Turn};
use triwire_agents::Demo;
use triwire_tests::{Setup, behaviours, events_until, eventually};

use crate::support::{assert_fails, counted};

fn chosen(client: triwire::Result<Client>) -> String {
    client.unwrap().interface().unwrap().protocol_binding.clone()
}

#[tokio::test]
async fn the_callers_preference_wins_over_the_order_of_the_card() {
    let agent = Setup::default().demo_with_flags(&["--bindings=grpc,rest"]).await;
    assert_eq!(chosen(triwire::connect(&agent.url()).await), "GRPC");
    for (preferred, binding) in
        [(&["rest", "grpc"][..], "HTTP+JSON"), (&["JSONRPC", "http+json"], "HTTP+JSON"), (&["JSONRPC"], "GRPC")]
    {
        assert_eq!(chosen(ClientFactory::new().prefer(preferred.to_vec()).connect(&agent.url()).await), binding);
    }
}

#[tokio::test]
async fn an_agent_is_found_by_its_url_its_bare_host_or_the_url_of_its_card() {
    let agent = Setup::default().demo().await;
    let url = agent.url();
    for address in [format!("{url}/"), agent.running.address().to_string(), format!("{url}/.well-known/agent.json")] {
        assert_eq!(triwire::connect(&address).await.unwrap().send("hi").await.unwrap().text(), "hi");
    }
    assert_fails(triwire::connect(&format!("{url}/else/where")).await, ErrorKind::CardNotFound, "/else/where");
}

#[tokio::test]
async fn a_third_party_registers_a_transport() {
    let pigeon = AgentInterface::new("pigeon://loft", "PIGEON", "1.0");
    let card = Demo::card().with_supported_interfaces([pigeon]);
    assert_fails(ClientFactory::new().client(card.clone()), ErrorKind::InvalidCard, "PIGEON");

    let factory = ClientFactory::new().register("pigeon", |endpoint: Endpoint<'_>| {
        let url = endpoint.url.to_owned();
        Ok(Handler::new(Demo::card(), move |_: Turn| std::future::ready(Ok(url.clone()))))
    });
    assert_eq!(factory.client(card).unwrap().send("where").await.unwrap().text(), "pigeon://loft");
}

#[tokio::test]
async fn an_interface_of_a_later_version_is_passed_over() {
    let agent = Setup::default().demo().await;
    let later = AgentInterface::new(agent.url(), "JSONRPC", "2.0");
    let card = Demo::card().with_supported_interfaces([later, Binding::Rest.at(agent.url())]);
    assert_eq!(chosen(ClientFactory::new().prefer(["JSONRPC"]).client(card)), "HTTP+JSON");
}

#[tokio::test]
async fn a_handler_in_this_process_is_called_like_any_agent() {
    let client = Client::new(Handler::new(Demo::card(), Demo));
    let asked = client.send("ask").await.unwrap();
    assert_eq!(client.send(asked.answer("blue")).await.unwrap().completed().unwrap().text(), "blue");
    assert_eq!(client.stream("stream 3").await.unwrap().finish().await.unwrap().text(), counted(3));
    assert_fails(
        client.with_timeout(Duration::from_millis(20)).send("sleep 600000").await,
        ErrorKind::Timeout,
        "in time",
    );
}

behaviours!(
    async fn a_call_that_runs_out_of_time_leaves_its_task_running(setup: Setup) {
        let agent = setup.demo().await;
        let factory = ClientFactory::new().prefer([setup.binding]).timeout(Duration::from_millis(100));
        let (hasty, message) = (factory.client(agent.running.card()).unwrap(), triwire::Message::user("sleep 600000"));
        let stored = async || {
            assert_fails(hasty.send(message.clone()).await, ErrorKind::Timeout, "in time");
            agent.list_tasks(triwire::ListTasksRequest::new()).await.unwrap().tasks.pop()
        };
        assert_eq!(eventually("the message has arrived", stored).await.state(), Working);
    }

    async fn a_timeout_covers_only_the_opening_of_a_stream(setup: Setup) {
        let agent = setup.demo().await;
        let hasty = agent.with_timeout(Duration::from_millis(200));
        let stream = eventually("the stream opens in time", async || hasty.stream("sleep 500").await.ok()).await;
        assert_eq!(stream.finish().await.unwrap().task().unwrap().state(), Completed);
    }

    async fn a_stream_is_folded_into_its_task_as_it_is_read(setup: Setup) {
        let agent = setup.demo().await;
        let mut stream = agent.stream("stream 2").await.unwrap();
        assert_eq!(stream.task(), None);
        events_until(&mut stream, Working).await;
        stream.next().await.unwrap().unwrap();
        assert_eq!(stream.task().map(|task| (task.state(), task.text())), Some((Working, counted(1))));
        assert_eq!(stream.finish().await.unwrap().text(), counted(2));
    }

    async fn a_calls_own_parameters_win_over_those_of_its_factory(setup: Setup) {
        let tell = |turn: Turn| async move {
            Ok(["x-a", "x-b", "a2a-version"].map(|name| turn.parameters().get(name).unwrap()).join(" "))
        };
        let agent = setup.serve(tell).await;
        let mut parameters = ServiceParameters::default();
        ["x-a", "x-b"].iter().for_each(|name| parameters.insert(name, "factory").unwrap());
        let client =
            ClientFactory::new().prefer([setup.binding]).parameters(parameters).connect(&agent.url()).await.unwrap();
        assert_eq!(client.with_parameter("X-B", "own").unwrap().send("hi").await.unwrap().text(), "factory own 1.0");
        assert!(client.with_parameter("x-b", "a\r\nb").is_err());
    }

    async fn an_endpoint_overrides_a_wrong_address_in_the_card(setup: Setup) {
        let agent = setup.demo().await;
        // Bound and not listening, so nobody else can have the port.
        let closed = tokio::net::TcpSocket::new_v4().unwrap();
        closed.bind("127.0.0.1:0".parse().unwrap()).unwrap();
        let wrong = closed.local_addr().unwrap().to_string();
        let card = Demo::card().with_supported_interfaces([setup.binding.at(format!("http://{wrong}"))]);
        assert_fails(
            ClientFactory::new().client(card.clone()).unwrap().send("hi").await,
            ErrorKind::Unreachable,
            &wrong,
        );
        let client = ClientFactory::new().endpoint(agent.url()).client(card).unwrap();
        assert_eq!(client.send("hi").await.unwrap().text(), "hi");
    }

    async fn the_tenant_of_an_interface_goes_into_each_request(setup: Setup) {
        let agent = setup.demo().await;
        let card = Demo::card().with_supported_interfaces([setup.binding.at(agent.url()).with_tenant("acme")]);
        let client = ClientFactory::new().client(card).unwrap();
        assert_fails(client.send("hi").await, ErrorKind::InvalidParams, "tenant");
        assert_fails(client.get_task("any").await, ErrorKind::InvalidParams, "tenant");
    }
);
