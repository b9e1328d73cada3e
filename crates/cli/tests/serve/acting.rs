//! A proxy or a call that acts for its caller.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::routing::post;
use axum::{Form, Json, Router};
use tempfile::TempDir;
use triwire::prelude::*;
use triwire::{CardSigner, FileStore, Jwt, Keys, OnBehalfOf, Running, SigningKey};
use triwire_tests::{Gate, Site, eventually};

use crate::Serving;

/// Says who its caller is. With the text `wait`, it does so once the gate opens.
async fn upstream(auth: impl Into<Auth>, gate: &Gate) -> Running {
    let gate = gate.clone();
    let whoami = move |turn: Turn| {
        let gate = gate.clone();
        async move {
            if turn.text() == "wait" {
                turn.progress("waiting").await?;
                gate.cancelled().await;
            }
            let caller = turn.caller().ok_or("nobody")?;
            Ok(json!({ "name": caller.name(), "claims": caller.claims() }))
        }
    };
    Server::new(AgentCard::new("Next", "Says who calls."), whoami).accept(auth).bind("127.0.0.1:0").await.unwrap()
}

fn tokens_of(key: &SigningKey, issuer: &str, audience: &str) -> Jwt {
    Jwt::new(issuer, audience, Keys::parse(CardSigner::new([key.clone()]).jwks().to_string()).unwrap())
}

async fn calling(url: &str, credential: Credential) -> Client {
    ClientFactory::new().credential(credential).connect(url).await.unwrap()
}

/// Kills the proxy while the remote task works, and gives our task as the next proxy ends it.
async fn across_a_crash(serving: Serving, arguments: &[&str], credential: Credential, gate: &Gate) -> Task {
    let agent = calling(&serving.url, credential.clone()).await;
    let id = agent.submit("wait").await.unwrap().into_task().unwrap().id;
    eventually("it waits", async || agent.get_task(&id).await.ok()?.status_message().map(drop)).await;
    serving.process.signal("KILL").await;
    serving.process.finish().await;
    gate.cancel();
    let serving = Serving::start_in(serving.directory, arguments).await;
    calling(&serving.url, credential).await.wait(&id).await.unwrap()
}

#[tokio::test]
async fn a_signed_token_names_each_caller_also_after_a_crash_and_no_credential_is_stored() {
    let directory = TempDir::new().unwrap();
    let pem = SigningKey::generate_pem().unwrap();
    std::fs::write(directory.path().join("act.pem"), pem.expose()).unwrap();
    let gate = Gate::new();
    let upstream = upstream(tokens_of(&SigningKey::from_pem(pem.expose()).unwrap(), "front", "next"), &gate).await;
    let proxy = format!("--proxy={}", upstream.url());
    let callers = "--accept-bearer=ann=secret-of-ann,bob=secret-of-bob";
    let arguments = [&*proxy, callers, "--act-for-caller=next", "--act-key=act.pem", "--act-issuer=front"];
    let serving = Serving::start_in(directory, &arguments).await;

    for name in ["ann", "bob"] {
        let agent = calling(&serving.url, Credential::bearer(format!("secret-of-{name}"))).await;
        let seen: Value = agent.send("hi").await.unwrap().data().unwrap();
        let claims = &seen["claims"];
        assert_eq!((&seen["name"], &claims["preferred_username"]), (&json!(format!("bearer {name}")), &json!(name)));
        assert_eq!((&claims["aud"], &claims["act"]), (&json!("next"), &json!({ "sub": "front" })));
        assert_eq!(claims["exp"].as_f64().unwrap() - claims["iat"].as_f64().unwrap(), 60.0);
    }
    for file in serving.directory.path().read_dir().unwrap() {
        assert!(!String::from_utf8_lossy(&std::fs::read(file.unwrap().path()).unwrap()).contains("secret-of"));
    }
    let task = across_a_crash(serving, &arguments, Credential::bearer("secret-of-ann"), &gate).await;
    assert_eq!(task.data::<Value>().unwrap()["name"], "bearer ann");
}

#[tokio::test]
async fn a_proxy_acts_for_nobody_unless_it_is_told_to_and_has_a_caller() {
    let directory = TempDir::new().unwrap();
    std::fs::write(directory.path().join("act.pem"), SigningKey::generate_pem().unwrap().expose()).unwrap();
    let upstream = upstream(Auth::bearer([("ann", "shared-secret")]), &Gate::new()).await;
    let proxy = format!("--proxy={}", upstream.url());

    let plain = Serving::start(&[&proxy, "--accept-bearer=ann=shared-secret"]).await;
    let refused = calling(&plain.url, Credential::bearer("shared-secret")).await.send("hi").await.unwrap();
    assert!(refused.text().contains("Unauthenticated"), "{refused:?}");

    let acting = [&*proxy, "--act-for-caller=next", "--act-key=act.pem", "--act-issuer=front"];
    let anonymous = Serving::start_in(directory, &acting).await.agent.send("hi").await.unwrap();
    assert!(anonymous.text().contains("the task has no authenticated caller"), "{anonymous:?}");
}

#[tokio::test]
async fn an_exchange_sends_the_callers_token_only_to_the_provider_and_a_resumed_run_says_why_it_cannot() {
    let requests = Arc::new(Mutex::new(Vec::new()));
    let heard = requests.clone();
    let exchange = async move |Form(form): Form<HashMap<String, String>>| {
        heard.lock().unwrap().push(form);
        Json(json!({ "access_token": "exchanged", "token_type": "Bearer", "expires_in": 600 }))
    };
    let provider = Site::start(|_| Router::new().route("/token", post(exchange))).await;
    let gate = Gate::new();
    let upstream = upstream(Auth::bearer([("ann-at-next", "exchanged")]), &gate).await;

    let directory = TempDir::new().unwrap();
    let pair = rcgen::KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256).unwrap();
    let jwks = CardSigner::new([SigningKey::from_pem(pair.serialize_pem()).unwrap()]).jwks();
    std::fs::write(directory.path().join("keys.json"), jwks.to_string()).unwrap();
    let claims = json!({ "iss": "login", "aud": "front", "sub": "ann", "exp": u32::MAX });
    let key = jsonwebtoken::EncodingKey::from_ec_der(&pair.serialize_der());
    let own = jsonwebtoken::encode(&jsonwebtoken::Header::new(jsonwebtoken::Algorithm::ES256), &claims, &key).unwrap();
    let addresses = [format!("--proxy={}", upstream.url()), format!("--token-url={}/token", provider.url)];
    let arguments = [&*addresses[0], &addresses[1], "--client-id=front", "--client-secret=s", "--act-for-caller=next"];
    let arguments = [&arguments[..], &["--jwks=keys.json", "--issuer=login", "--audience=front"]].concat();
    let serving = Serving::start_in(directory, &arguments).await;

    let seen = calling(&serving.url, Credential::bearer(&own)).await.send("hi").await.unwrap();
    assert_eq!(seen.data::<Value>().unwrap()["name"], "ann-at-next");
    let expected = [
        ("grant_type", "urn:ietf:params:oauth:grant-type:token-exchange"),
        ("subject_token", &own),
        ("subject_token_type", "urn:ietf:params:oauth:token-type:access_token"),
        ("audience", "next"),
    ];
    assert_eq!(*requests.lock().unwrap(), [expected.map(|(name, value)| (name.to_owned(), value.to_owned())).into()]);

    let task = across_a_crash(serving, &arguments, Credential::bearer(&own), &gate).await;
    assert!(task.state() == TaskState::Failed && task.text().contains("a resumed run does not have"), "{task:?}");
}

#[tokio::test]
async fn a_call_acts_for_its_caller_after_a_wait_and_passes_on_its_scopes() {
    let key = SigningKey::generate().unwrap();
    let upstream = upstream(Auth::new(tokens_of(&key, "front", "next")).scopes(["quotes"]), &Gate::new()).await;
    let next = calling(&upstream.url(), OnBehalfOf::signed("front", "next", key).into()).await;
    let outside_a_task = next.send("hi").await.unwrap_err();
    assert!(outside_a_task.message().contains("not made from a task"), "{outside_a_task}");

    let front = move |turn: Turn| {
        let next = next.clone();
        async move {
            turn.sleep("think", Duration::from_millis(1500)).await?;
            assert!(turn.is_resumed());
            turn.call::<Value>("ask", &next, "hi").await
        }
    };
    let ann = Caller::new("ann").with_realm("staff").with_claims([("scope", "quotes"), ("phone", "555")]);
    let front = Client::new(Handler::new(AgentCard::new("Front", "Calls."), front).as_caller(ann));
    let seen: Value = front.send("hi").await.unwrap().data().unwrap();
    assert_eq!((&seen["name"], &seen["claims"]["phone"]), (&json!("staff ann"), &Value::Null));
}

#[tokio::test]
async fn a_call_uploads_and_downloads_files_as_its_caller() {
    let [ours, theirs] = [(); 2].map(|()| TempDir::new().unwrap());
    let key = SigningKey::generate().unwrap();
    let copy = |turn: Turn| async move {
        let original = turn.open_file(&turn.message().parts[1]).await?;
        turn.write_file("copy", "text/plain", original).await
    };
    let next = Server::new(AgentCard::new("Next", "Copies."), copy).accept(tokens_of(&key, "front", "next"));
    let next = next.files(FileStore::folder(theirs.path())).bind("127.0.0.1:0").await.unwrap();
    let client = calling(&next.url(), OnBehalfOf::signed("front", "next", key).into()).await;
    let measure_copy = move |turn: Turn| {
        let next = client.clone();
        async move {
            let copied = turn.send("copy", &next, "copy").attach(turn.message().parts[0].clone()).await?;
            let copy = &copied.task().ok_or("no task")?.artifacts[0].parts[0];
            Ok(turn.download(&next, copy).await?.bytes(usize::MAX).await?.len().to_string())
        }
    };
    let front = Server::new(AgentCard::new("Front", "Calls."), measure_copy).accept(Auth::bearer([("ann", "key")]));
    let front = front.files(FileStore::folder(ours.path())).limits(|limits| limits.request_bytes = 20_000);
    let front = front.bind("127.0.0.1:0").await.unwrap();
    let ann = calling(&front.url(), Credential::bearer("key")).await;
    let upload = ann.upload("original", "text/plain", vec![b'a'; 50_000]).await.unwrap();
    assert_eq!(ann.send(upload).await.unwrap().text(), "50000");
    assert_eq!(ann.send("no file").await.unwrap().task().unwrap().state(), TaskState::Failed);
}
