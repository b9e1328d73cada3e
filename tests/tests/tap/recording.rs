//! The file.

use axum::Router;
use axum::http::{HeaderMap, StatusCode};
use axum::routing::post;
use triwire::tap::{Recorder, Replay};
use triwire::{Auth, Binding, Part, SendMessageConfiguration, SendMessageRequest, Server, ServiceExt, json};
use triwire_agents::Demo;
use triwire_tests::Webhook;

use crate::{Tapped, VERSIONS, client, demo, scripted, serve};

/// Format 1, as a person might cut it down.
const SAMPLE: &str = r#"{"kind":"recording","format":1}
{"exchange":1,"kind":"call","binding":"GRPC","version":"1.0","operation":"SendMessage","request":{"message":{"messageId":"1","parts":[{"text":"ping"}]}}}
{"exchange":1,"message":{},"kind":"some later kind"}
{"exchange":1,"kind":"result","result":{"message":{"messageId":"2","role":"ROLE_AGENT","parts":[{"text":"pong"}]}}}
"#;

async fn answer_to_ping(file: &[u8]) -> String {
    let fake = serve(Server::replaying(Replay::read(file).unwrap())).await;
    triwire::connect(&fake.url()).await.unwrap().send("ping").await.unwrap().text()
}

#[tokio::test]
async fn no_credential_is_recorded_on_any_binding_and_content_is() {
    let agent = serve(Server::new(Demo::card(), Demo).accept(Auth::bearer([("ann", "s3cr3t-bearer")]))).await;
    let (tap, webhook) = (Tapped::start(&agent.url()).await, Webhook::start().await);
    for (&binding, version) in Binding::ALL.iter().flat_map(|binding| VERSIONS.map(|version| (binding, version))) {
        let caller = client(&tap.url, binding, version).await;
        let caller = caller.with_parameter("authorization", "Bearer s3cr3t-bearer").unwrap();
        let caller = caller.with_parameter("x-own-key", "s3cr3t-key").unwrap();
        let config = webhook.config().with_token("s3cr3t-token");
        let task = caller.send_message(Part::data(json!({ "token": "ETH" }))).await.unwrap().into_task().unwrap();
        // Whether the agent takes these webhooks does not matter.
        let _ = caller.create_push_config(config.clone().with_task_id(task.id)).await;
        let configuration = SendMessageConfiguration::new().with_task_push_notification_config(config);
        let _ = caller.send_message(SendMessageRequest::new("hi").with_configuration(configuration)).await;
    }
    let calls = tap.lines("call").await;
    assert_eq!(calls.iter().filter(|call| call["request"]["message"]["parts"][0]["data"]["token"] == "ETH").count(), 6);
    assert_eq!(calls.iter().filter(|call| call["request"]["token"] == "(secret)").count(), 6);
    assert!(!tap.text().contains("s3cr3t"));
}

#[tokio::test]
async fn a_login_at_the_agents_host_passes_and_leaves_only_its_path() {
    let agent = scripted(Router::new().route("/rpc", post(async || r#"{"access_token":"s3cr3t"}"#))).await;
    let tap = Tapped::start(&agent.url).await;
    let login = reqwest::Client::new().post(format!("{}/rpc?key=s3cr3t", tap.url)).body("client_secret=s3cr3t");
    assert!(login.send().await.unwrap().text().await.unwrap().contains("s3cr3t"));
    assert_eq!(tap.lines("request").await[0]["url"], format!("{}/rpc?key=(secret)", agent.url));
    assert!(!tap.text().contains("s3cr3t"));
}

#[tokio::test]
async fn a_recording_plays_as_editors_save_it_and_after_a_tap_that_was_killed() {
    let cut = format!("{SAMPLE}{{\"exchange\":2,\"kind\":\"ca");
    for file in [SAMPLE.into(), SAMPLE.replace('\n', "\r\n\r\n"), format!("\u{feff}{}", SAMPLE.trim()), cut] {
        assert_eq!(answer_to_ping(file.as_bytes()).await, "pong", "{file}");
    }
}

#[test]
fn a_file_that_cannot_be_played_is_refused_with_the_cause() {
    let utf16: Vec<u8> = format!("\u{feff}{SAMPLE}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for (file, cause) in [
        (utf16, "UTF-16"),
        (Vec::new(), "no card and no message"),
        (b"{\n  \"kind\": \"recording\"\n}".to_vec(), "one JSON object to a line"),
        (SAMPLE.replace("\"format\":1", "\"format\":2").into(), "only recordings of format 1"),
        (SAMPLE.replace("kind\"}", "kind\"").into(), "line 3"),
        (SAMPLE.replace("\"ping\"", "7").into(), "line 2"),
    ] {
        let error = Replay::read(&*file).unwrap_err();
        assert!(error.message().contains(cause), "{error}");
    }
}

#[tokio::test]
async fn a_recording_is_added_to_and_no_other_file_is_touched() {
    let agent = demo().await;
    let tap = Tapped::start(&agent.url()).await;
    triwire::connect(&tap.url).await.unwrap().send_message("first").await.unwrap();
    tap.lines("end").await;
    #[cfg(unix)]
    assert_eq!(std::os::unix::fs::MetadataExt::mode(&tap.file.metadata().unwrap()) & 0o777, 0o600);

    assert!(Recorder::open(&tap.file).unwrap_err().message().contains("another tap"));

    let copy = tap.file.with_extension("copy");
    std::fs::write(&copy, tap.text() + r#"{"exchange":3,"ki"#).unwrap();
    drop(Recorder::open(&copy).unwrap());
    let both = std::fs::read_to_string(&copy).unwrap() + SAMPLE.split_once('\n').unwrap().1;
    assert_eq!(answer_to_ping(both.as_bytes()).await, "pong");
    let fake = serve(Server::replaying(Replay::read(both.as_bytes()).unwrap())).await;
    assert_eq!(triwire::connect(&fake.url()).await.unwrap().send("first").await.unwrap().text(), "first");

    std::fs::write(&copy, "notes").unwrap();
    assert!(Recorder::open(&copy).unwrap_err().message().contains("is not a recording"));
    assert_eq!(std::fs::read_to_string(&copy).unwrap(), "notes");
}

#[tokio::test]
async fn a_credential_that_an_error_quotes_is_hidden_there_too() {
    let refuse = async |headers: HeaderMap, body: String| {
        let message = format!("bad {} in {body}", headers["authorization"].to_str().unwrap());
        (
            StatusCode::UNAUTHORIZED,
            [("www-authenticate", message.clone())],
            axum::Json(json!({ "error": { "message": message } })),
        )
    };
    let agent = scripted(Router::new().fallback(refuse)).await;
    let tap = Tapped::start(&agent.url).await;
    let caller =
        client(&tap.url, Binding::Rest, "1.0").await.with_parameter("authorization", "Bearer s3cr3t-bearer").unwrap();
    let webhook =
        triwire::TaskPushNotificationConfig::new("http://127.0.0.1:1/").with_task_id("t").with_token("s3cr3t-token");
    assert!(caller.create_push_config(webhook).await.unwrap_err().message().contains("s3cr3t-token"));
    assert!(tap.lines("error").await[0]["message"].as_str().unwrap().contains("bad Bearer (secret)"));
    assert!(!tap.text().contains("s3cr3t"), "{}", tap.text());
}
