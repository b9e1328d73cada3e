//! `triwire demo-server`.

use triwire::{Binding, ClientFactory, TaskState};
use triwire_tests::{events_until, eventually};

use crate::field;
use crate::support::{Process, run, triwire};

async fn started(flags: &[&str]) -> (Process, String) {
    Process::server(triwire(&["demo-server", "--port=0"]).args(flags)).await
}

#[tokio::test]
async fn the_command_that_it_suggests_works_on_each_transport() {
    let (mut server, url) = started(&[]).await;
    assert!(url.starts_with("http://127.0.0.1:"));
    let announcement = server.stderr_until("Try: ").await;
    let suggested: Vec<_> = field(&announcement, "Try").split(' ').skip(1).map(|word| word.trim_matches('"')).collect();
    for transport in ["--transport=JSONRPC", "--transport=REST", "--transport=GRPC"] {
        let text = run(&[&suggested[..], &[transport]].concat()).await.text();
        assert!(text.contains("State: COMPLETED\n") && text.contains("Text:\nhi\n"), "{text}");
    }
}

#[tokio::test]
async fn a_flag_wins_over_the_environment_and_that_over_the_file() {
    let directory = tempfile::tempdir().unwrap();
    let file = directory.path().join("agent.toml");
    std::fs::write(&file, "bindings = 'jsonrpc'\npublic-url = 'http://file.test'\npublic-grpc-url = 'file.test:1'")
        .unwrap();
    let mut command = triwire(&["demo-server", "--bindings=rest,grpc"]);
    command.env("PORT", "0").env("TRIWIRE_CONFIG", file);
    command.env("TRIWIRE_BINDINGS", "grpc").env("TRIWIRE_PUBLIC_URL", "http://environment.test");
    let (_server, url) = Process::server(&mut command).await;
    let card = ClientFactory::new().card(&url).await.unwrap().card;
    assert_eq!(
        card.supported_interfaces[..2],
        [Binding::Rest.at("http://environment.test"), Binding::Grpc.at("file.test:1")]
    );
}

#[tokio::test]
async fn a_port_that_is_taken_is_a_usage_error_that_names_it() {
    let (_first, url) = started(&[]).await;
    let port = url.rsplit(':').next().unwrap();
    assert!(run(&["demo-server", "--port", port]).await.exited(2).stderr.contains(port));
}

#[tokio::test]
async fn sigterm_lets_a_running_task_finish_and_exits_cleanly() {
    let (server, url) = started(&[]).await;
    let stream = triwire::connect(&url).await.unwrap().stream("sleep 500").await.unwrap();
    server.signal("TERM").await;
    assert_eq!(stream.finish().await.unwrap().text(), "Slept 500 ms.");
    server.finish().await.exited(0);
}

#[tokio::test]
async fn a_second_signal_cuts_the_grace_period_short() {
    let (server, url) = started(&["--shutdown-grace=1h"]).await;
    let mut stream = triwire::connect(&url).await.unwrap().stream("sleep 3600000").await.unwrap();
    events_until(&mut stream, TaskState::Working).await;
    server.signal("TERM").await;
    let address = url.trim_start_matches("http://");
    eventually("the port is closed", async || tokio::net::TcpStream::connect(address).await.err()).await;
    server.signal("INT").await;
    assert!(stream.finish().await.and_then(|response| response.completed()).is_err());
    server.finish().await.exited(0);
}
