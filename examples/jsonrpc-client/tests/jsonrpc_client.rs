//! Runs the example, and checks what it is built from.

use tokio::process::Command;
use triwire::prelude::*;

#[tokio::test]
async fn prints_the_agents_answer() {
    let shout = |turn: Turn| async move { Ok(turn.text().to_uppercase()) };
    let server = Server::new(AgentCard::new("Shouter", "Shouts"), shout).bind("127.0.0.1:0").await.unwrap();
    let output = Command::new(env!("CARGO_BIN_EXE_jsonrpc-client")).arg(server.url()).output().await.unwrap();
    assert_eq!(String::from_utf8_lossy(&output.stdout), "HELLO\n", "{output:?}");
}

#[tokio::test]
async fn depends_on_no_server_no_database_and_no_other_binding() {
    let arguments = ["tree", "--offline", "--edges=normal", "--prefix=none", "--package", env!("CARGO_PKG_NAME")];
    let output = Command::new(env!("CARGO")).args(arguments).output().await.unwrap();
    let tree = String::from_utf8_lossy(&output.stdout);
    let packages: Vec<_> = tree.lines().filter_map(|line| line.split(' ').next()).collect();
    assert!(packages.contains(&"triwire-jsonrpc"), "{output:?}");
    for unwanted in ["axum", "tonic", "triwire-server", "triwire-rest", "triwire-grpc", "sql", "postgres"] {
        assert!(!packages.iter().any(|name| name.contains(unwanted)), "it depends on {unwanted}");
    }
}
