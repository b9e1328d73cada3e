use serde_json::{Value, json};
use tokio::process::Command;
use triwire::{Auth, ClientFactory, ErrorKind, FoundCard, Keys, Server, SigningKey};
use triwire_agents::Demo;
use triwire_tests::Setup;

use crate::TOKEN;

const NAME: &str = "Café 😀";

/// Runs a script under `tests/peers` with the Python of one peer.
async fn python(peer: &str, script: &str, arguments: &[&str]) -> String {
    let root = concat!(env!("CARGO_MANIFEST_DIR"), "/..");
    let mut command = Command::new(format!("{root}/target/peers/{peer}/bin/python"));
    command.arg(format!("{root}/tests/peers/{script}")).args(arguments).env("PYTHONUTF8", "1");
    let output = command.output().await.expect("`cargo xtask peers` installs the peers");
    assert!(output.status.success(), "{peer}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

fn found(json: String) -> FoundCard {
    let mut found = FoundCard::from(triwire::read_card(json.as_bytes()).unwrap());
    found.json = Some(json.into());
    found
}

#[tokio::test]
async fn our_signed_card_verifies_in_both_forms_and_in_neither_once_changed() {
    let key = SigningKey::generate().unwrap();
    let jwk = key.jwk();
    let server = Server::new(Demo::card().with_name(NAME), Demo).sign_card(key).accept(Auth::bearer([("ann", TOKEN)]));
    let agent = Setup::default().start(server, |server| server).await;

    let trusting = ClientFactory::new().verify_cards(Keys::parse(json!({ "keys": [jwk] }).to_string()).unwrap());
    for version in ["1.0", "0.3"] {
        let json = trusting.clone().version(version).unwrap().card(&agent.url()).await.unwrap().json.unwrap();
        let changed = found(String::from_utf8_lossy(&json).replace("127.0.0.1", "127.0.0.2"));
        assert_eq!(trusting.verify(&changed).await.unwrap_err().kind(), ErrorKind::InvalidCard);
    }
    for peer in ["python", "python-0.3"] {
        assert_eq!(python(peer, "python/verify_card.py", &[&agent.url(), &jwk.to_string()]).await.trim(), NAME);
    }
}

#[tokio::test]
async fn a_card_that_the_python_sdk_0_3_signed_verifies_until_a_field_is_added() {
    let card = json!({
        "name": NAME, "description": "", "version": "1", "url": "https://agent.invalid/", "capabilities": {},
        "defaultInputModes": ["text"], "defaultOutputModes": [], "skills": [],
        "securitySchemes": { "token": { "type": "http", "scheme": "Bearer" } }, "security": [{ "token": ["read"] }],
    });
    let printed = python("python-0.3", "python-0.3/sign_card.py", &[&card.to_string()]).await;
    let mut signed: Value = serde_json::from_str(&printed).unwrap();
    let trusting =
        ClientFactory::new().verify_cards(Keys::parse(json!({ "keys": signed["keys"] }).to_string()).unwrap());
    trusting.verify(&found(signed["card"].to_string())).await.unwrap();

    signed["card"]["supportedInterfaces"] = json!([{ "url": "https://other.invalid/" }]);
    assert_eq!(trusting.verify(&found(signed["card"].to_string())).await.unwrap_err().kind(), ErrorKind::InvalidCard);
}
