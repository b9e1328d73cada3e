//! Signed cards, among ourselves and with the official SDKs.

use std::process::Stdio;

use axum::Json;
use serde_json::Value;
use tokio::io::AsyncWriteExt;
use triwire::ErrorKind::{self, InvalidCard};
use triwire::{
    AgentCard, AgentExtension, CardSigner, ClientFactory, HttpClient, Keys, Result, Server, SigningKey, TrustStore,
    json, read_card,
};
use triwire_agents::Demo;
use triwire_tests::{RawReply, Setup, Site, behaviours};

use crate::support::{ann_and_bob, as_caller, assert_refused, factory, in_workspace};

/// Each kind of key, as PEM.
fn pems() -> [String; 3] {
    let [ec, rsa] = [&rcgen::PKCS_ECDSA_P256_SHA256, &rcgen::PKCS_RSA_SHA256]
        .map(|algorithm| rcgen::KeyPair::generate_for(algorithm).unwrap().serialize_pem());
    // As OpenSSL writes one, since Node cannot read rcgen's newer form: a fixed header, and 32 random bytes.
    let seed = String::from_iter(std::iter::repeat_with(fastrand::alphanumeric).take(42));
    [ec, rsa, format!("-----BEGIN PRIVATE KEY-----\nMC4CAQAwBQYDK2VwBCIEIA{seed}\n-----END PRIVATE KEY-----\n")]
}

/// With all that canonical forms disagree on.
fn awkward() -> AgentCard {
    let params = [("𝄞", json!(0.000001)), ("\u{fb33}", json!(1e21)), ("é", json!([1, "\u{7f}\n"]))];
    let mut card = AgentCard::new("Café", "").with_version("1");
    card.capabilities.get_or_insert_default().extensions =
        vec![AgentExtension::new().with_uri("urn:x").with_params(params)];
    card
}

fn trusting(key: &SigningKey) -> TrustStore {
    Keys::parse(key.jwk().to_string()).unwrap().into()
}

async fn verify(trust: &TrustStore, card: &Value) -> Result<String> {
    let json = card.to_string();
    trust.verify(&read_card(json.as_bytes())?, Some(json.as_bytes()), &HttpClient::new()).await
}

async fn served(card: AgentCard, change: impl FnOnce(Server) -> Server) -> Value {
    let agent = Setup::default().start(Server::new(card, Demo), change).await;
    RawReply::to(agent.raw.request(http::Method::GET, "/.well-known/agent-card.json").header("a2a-version", "1.0"))
        .await
        .json()
}

/// The JSON pointers of all values that hold no others.
fn leaves(json: &Value, at: String) -> Vec<String> {
    match json {
        Value::Object(fields) => {
            fields.iter().flat_map(|(name, value)| leaves(value, format!("{at}/{name}"))).collect()
        }
        Value::Array(list) => {
            list.iter().zip(0..).flat_map(|(item, index)| leaves(item, format!("{at}/{index}"))).collect()
        }
        _ => vec![at],
    }
}

#[tokio::test]
async fn a_served_card_verifies_with_each_kind_of_key_until_any_field_changes() {
    for (pem, algorithm) in pems().into_iter().zip(["ES256", "RS256", "EdDSA"]) {
        let key = SigningKey::from_pem(pem).unwrap();
        let card = served(awkward(), |server| server.sign_card(key.clone()).accept(ann_and_bob())).await;
        assert_eq!(
            (verify(&trusting(&key), &card).await.unwrap(), &key.jwk()["alg"]),
            (key.id().into(), &json!(algorithm))
        );
        for pointer in leaves(&card, String::new()).into_iter().filter(|at| !at.starts_with("/signatures")) {
            let mut changed = card.clone();
            let value = changed.pointer_mut(&pointer).unwrap();
            *value = value.as_bool().map_or(json!("changed"), |truth| json!(!truth));
            assert_eq!(verify(&trusting(&key), &changed).await.unwrap_err().kind(), InvalidCard, "{pointer}");
        }
    }
}

/// Stripping what is empty would leave the signed bytes as they were.
#[tokio::test]
async fn our_signatures_cannot_be_downgraded_to_the_stripped_form() {
    let key = SigningKey::generate().unwrap();
    let mut guarded = served(Demo::card(), |server| server.sign_card(key.clone()).accept(ann_and_bob())).await;
    guarded.as_object_mut().unwrap().remove("securityRequirements").unwrap();
    let mut open = served(Demo::card(), |server| server.sign_card(key.clone())).await;
    open["securityRequirements"] = json!([{ "schemes": { "added": {} } }]);
    for tampered in [guarded, open] {
        assert_refused(verify(&trusting(&key), &tampered).await, InvalidCard, "no valid signature");
    }
}

#[tokio::test]
async fn during_a_rotation_either_key_verifies() {
    let [old, new, other] = [(); 3].map(|()| SigningKey::generate().unwrap());
    let card = served(Demo::card(), |server| server.sign_card(old.clone()).sign_card(new.clone())).await;
    for key in [&old, &new] {
        assert_eq!(verify(&trusting(key), &card).await.unwrap(), key.id());
    }
    assert_refused(verify(&trusting(&other.with_id(old.id())), &card).await, InvalidCard, "trusted key");
    assert_refused(verify(&trusting(&old), &json!(Demo::card())).await, InvalidCard, "not signed");
}

#[tokio::test]
async fn keys_come_from_a_jku_only_at_a_trusted_origin() {
    let agent =
        Setup::default().demo_with(|server| server.prefix("/a2a").sign_card(SigningKey::generate().unwrap())).await;
    let connect = async |server: &str| {
        ClientFactory::new().verify_cards(TrustStore::new().key_server(server).unwrap()).connect(&agent.url()).await
    };
    assert_eq!(connect(&agent.url()).await.unwrap().send("hi").await.unwrap().text(), "hi");
    assert_refused(connect("http://127.0.0.1:9").await, InvalidCard, "trusted key");
}

#[tokio::test]
async fn a_jku_may_serve_pem_keys_by_id() {
    let pair = rcgen::KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256).unwrap();
    let keys = json!({ "key-1": pair.public_key_pem() });
    let site = Site::start(|_| axum::Router::new().fallback(async move || Json(keys))).await;
    let (mut card, key) = (awkward(), SigningKey::from_pem(pair.serialize_pem()).unwrap().with_id("key-1"));
    CardSigner::new([key]).with_key_url(format!("{}/keys", site.url)).sign(&mut card).unwrap();
    assert_eq!(verify(&TrustStore::new().key_server(&site.url).unwrap(), &json!(card)).await.unwrap(), "key-1");
}

#[tokio::test]
async fn only_a_fixed_address_is_signed() {
    let signing = |server: Server| server.sign_card(SigningKey::generate().unwrap());
    assert_refused(signing(Server::new(Demo::card(), Demo)).mount().await, ErrorKind::Setup, "--public-url");
    let any_host = triwire::ServerOptions::parse(["--allow-host=*"]).unwrap();
    let agent = Setup::default().demo_with(|server| signing(server).options(any_host)).await;
    let path = "/.well-known/agent-card.json";
    let asked = RawReply::to(agent.raw.request(http::Method::GET, path).header("host", "evil.example.com")).await;
    assert_eq!(asked.text, agent.raw.get(path).await.text);
}

behaviours!(
    async fn the_extended_card_is_signed_too(setup: Setup) {
        let key = SigningKey::generate().unwrap();
        let agent = setup
            .demo_with(|server| server.sign_card(key.clone()).accept(ann_and_bob()).extended_card(awkward()))
            .await;
        let card = as_caller(setup, &agent, "ann").await.extended_card().await.unwrap();
        factory(setup).verify_cards(trusting(&key)).verify(&card.into()).await.unwrap();
    }
);

/// What the SDK printed, unless it refused.
async fn sdk(program: &str, script: &str, job: Value) -> Option<Vec<u8>> {
    let mut command = tokio::process::Command::new(program);
    command.arg(in_workspace(script)).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().expect("run `cargo xtask peers`");
    child.stdin.take().unwrap().write_all(job.to_string().as_bytes()).await.unwrap();
    let output = child.wait_with_output().await.unwrap();
    let complaint = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success() || complaint.contains("No valid signature"), "{complaint}");
    output.status.success().then_some(output.stdout)
}

async fn cards_verify_both_ways_with(program: &str, script: &str) {
    for pem in pems() {
        let key = SigningKey::from_pem(&pem).unwrap();
        let mut ours = served(awkward(), |server| server.sign_card(key.clone()).accept(ann_and_bob())).await;
        assert!(sdk(program, script, json!({ "card": ours, "jwk": key.jwk() })).await.is_some());
        ours["name"] = json!("Cafe");
        if key.jwk()["alg"] == "ES256" {
            assert!(sdk(program, script, json!({ "card": ours, "jwk": key.jwk() })).await.is_none());
        }

        ours["signatures"] = json!([]);
        let job = json!({ "card": ours, "privateKey": pem, "alg": key.jwk()["alg"], "kid": key.id() });
        let mut theirs: Value = serde_json::from_slice(&sdk(program, script, job).await.unwrap()).unwrap();
        assert_eq!(verify(&trusting(&key), &theirs).await.unwrap(), key.id());
        theirs["name"] = json!("Café");
        assert_refused(verify(&trusting(&key), &theirs).await, InvalidCard, "no valid signature");
    }
}

#[tokio::test]
async fn cards_verify_both_ways_with_the_js_sdk() {
    cards_verify_both_ways_with("node", "target/peers/js/signatures.mjs").await;
}

#[tokio::test]
async fn cards_verify_both_ways_with_the_python_sdk() {
    let python = in_workspace("target/peers/python/bin/python");
    cards_verify_both_ways_with(python.to_str().unwrap(), "tests/peers/python/signatures.py").await;
}

#[tokio::test(start_paused = true)]
async fn a_key_that_was_withdrawn_during_a_quiet_time_does_not_work_even_once() {
    let (file, mut card) = (tempfile::NamedTempFile::new().unwrap(), Demo::card());
    let signer = || triwire::CardSigner::new([SigningKey::generate().unwrap()]);
    let old = signer();
    old.sign(&mut card).unwrap();
    std::fs::write(&file, old.jwks().to_string()).unwrap();
    let trust = TrustStore::from(Keys::from_file(file.path()).unwrap());
    let holds = async || trust.verify(&card, None, &triwire::HttpClient::new()).await.is_ok();
    assert!(holds().await);
    std::fs::write(&file, signer().jwks().to_string()).unwrap();
    tokio::time::advance(std::time::Duration::from_secs(3600)).await;
    assert!(!holds().await);
}
