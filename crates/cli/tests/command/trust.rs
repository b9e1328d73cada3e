//! Credentials, TLS and signatures from the command line.

use std::collections::HashMap;
use std::path::Path;

use axum::routing::{get, post};
use axum::{Form, Json};
use http::{HeaderMap, StatusCode};
use triwire::{Auth, Server, ServerOptions, json};
use triwire_agents::Demo;
use triwire_tests::{Authority, Setup, Site};

use crate::support::{Process, run, triwire};

fn save(home: &Path, name: &str, text: impl AsRef<[u8]>) -> String {
    std::fs::write(home.join(name), text).unwrap();
    home.join(name).to_str().unwrap().into()
}

#[tokio::test]
async fn a_credential_lets_the_command_in_and_a_missing_one_is_status_4() {
    let mut server = triwire(&["demo-server", "--port=0", "--accept-api-key=app=the-key"]);
    let (_server, url) = Process::server(server.env("TRIWIRE_ACCEPT_BEARER", "ann=the-token")).await;
    for transport in ["JSONRPC", "REST", "GRPC"] {
        let whoami = async |flags: &[&str]| {
            run(&[&["send", "-a", &url, "--transport", transport, "whoami"], flags].concat()).await
        };
        assert!(whoami(&["--api-key=the-key"]).await.text().contains("app"));
        for flag in
            ["--bearer=the-token\r\n", "--svc-param=Authorization: Bearer the-token", "--token-command=echo the-token"]
        {
            assert!(whoami(&[flag]).await.text().contains("ann"), "{flag}");
        }
        whoami(&["--bearer=wrong"]).await.exited(4);
    }
}

#[tokio::test]
async fn debug_shows_the_calls_and_no_secret() {
    let agent =
        Setup::default().demo_with(|server| server.accept(Auth::api_key_in_query("key", [("ann", "s3cr3t")]))).await;
    let ran = run(&["send", "-a", &agent.url(), "--debug", "--api-key=s3cr3t", "--svc-param=x-own:s3cr3t", "hi"])
        .await
        .exited(0);
    assert!(ran.stderr.contains("SendStreamingMessage") && ran.stderr.contains("TASK_STATE_COMPLETED"), "{ran:?}");
    assert!(ran.stderr.contains("x-own") && !ran.stderr.contains("s3cr3t"), "{ran:?}");
}

#[tokio::test]
async fn mutual_tls_and_a_signed_card_work_from_files() {
    let (authority, home) = (Authority::new("CA"), tempfile::tempdir().unwrap());
    let (own, ann, home) = (authority.issue("server", None), authority.issue("ann", None), home.path());
    let (ca, key) =
        (save(home, "ca.pem", authority.pem()), rcgen::KeyPair::generate_for(&rcgen::PKCS_ED25519).unwrap());
    let flags = [
        format!("--tls-cert={}", save(home, "cert.pem", own.certificate)),
        format!("--tls-key={}", save(home, "key.pem", own.key)),
        format!("--sign-key={}", save(home, "sign.pem", key.serialize_pem())),
        format!("--client-ca={ca}"),
    ];
    let agent = Server::new(Demo::card(), Demo)
        .options(ServerOptions::parse(flags).unwrap())
        .bind("127.0.0.1:0")
        .await
        .unwrap();
    let (url, identity) = (agent.url(), save(home, "ann.pem", ann.certificate + &ann.key));
    let call = async |words: &[&str]| run(&[words, &["-a", &url, "--ca-cert", &ca]].concat()).await;
    assert!(call(&["send", "whoami", "--client-cert", &identity]).await.text().contains("ann"));
    call(&["send", "whoami"]).await.exited(4);

    let public = save(home, "public.pem", key.public_key_pem());
    call(&["card", "get", "--verify", &format!("{url}/.well-known/jwks.json")]).await.exited(0);
    let card = call(&["card", "get", "--verify", &public, "-o", "json"]).await.text();
    run(&["card", "get", "--verify", &public, "-a", &save(home, "card.json", format!("\u{feff}{card}"))])
        .await
        .exited(0);
    let forged = save(home, "forged.json", card.replace("Triwire demo", "Forged"));
    assert!(
        run(&["card", "get", "--verify", &public, "-a", &forged]).await.exited(1).stderr.contains("no valid signature")
    );
}

/// The service account's own token server is here, so nothing asks Google or a metadata server.
#[tokio::test]
async fn agent_engine_uses_application_default_credentials_and_its_card_path() {
    let options = ServerOptions::parse(["--accept-bearer=robot=from-google"]).unwrap();
    let agent = Server::new(Demo::card(), Demo).options(options).mount().await.unwrap();
    let token = async |Form(form): Form<HashMap<String, String>>| {
        assert_eq!(form["grant_type"], "urn:ietf:params:oauth:grant-type:jwt-bearer");
        Json(json!({ "access_token": "from-google", "expires_in": 3600 }))
    };
    let site = Site::start(|url| {
        let card = Demo::card().with_supported_interfaces([triwire::Binding::Rest.at(url)]);
        let card = async move |headers: HeaderMap| match headers.get("authorization") {
            Some(token) if token == "Bearer from-google" => Ok(Json(card)),
            _ => Err(StatusCode::UNAUTHORIZED),
        };
        agent.router().route("/token", post(token)).route("/engines/1/a2a/extendedAgentCard", get(card))
    });
    let (site, home) = (site.await, tempfile::tempdir().unwrap());
    let key = rcgen::KeyPair::generate_for(&rcgen::PKCS_RSA_SHA256).unwrap().serialize_pem();
    let account = json!({ "type": "service_account", "client_email": "robot@example.com", "private_key": key, "token_uri": format!("{}/token", site.url) });
    let mut command = triwire(&["send", "--agent-engine", "-a", &format!("{}/engines/1", site.url), "whoami"]);
    command.env("GOOGLE_APPLICATION_CREDENTIALS", save(home.path(), "account.json", account.to_string()));
    assert!(Process::spawn(&mut command).finish().await.text().contains("robot"));
}
