//! `triwire auth`.

use std::collections::HashMap;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use axum::routing::{get, post};
use axum::{Form, Json, Router};
use http::HeaderMap;
use triwire::{Auth, Binding, json};
use triwire_agents::Demo;
use triwire_tests::{Served, Setup, Site};

use crate::field;
use crate::support::{Process, Ran, triwire};

/// Its device grant is pending once, and then gives a token that no agent takes, with a refresh token that works once.
async fn provider() -> Site {
    let (polls, refreshes) = (Arc::new(AtomicUsize::new(0)), Arc::new(AtomicUsize::new(0)));
    let token = async move |headers: HeaderMap, Form(form): Form<HashMap<String, String>>| {
        Json(match &*form["grant_type"] {
            "client_credentials" if headers["authorization"] == "Basic YXBwOnMzY3IzdA==" => {
                json!({ "access_token": "token-of-app", "expires_in": "3600" })
            }
            "refresh_token" if form["refresh_token"] == "again" && refreshes.fetch_add(1, Relaxed) == 0 => {
                json!({ "access_token": "token-of-ann" })
            }
            "client_credentials" | "refresh_token" => json!({ "error": "invalid_grant" }),
            _ if form["client_id"] == "denied" => json!({ "error": "access_denied" }),
            _ if polls.fetch_add(1, Relaxed) == 0 => json!({ "error": "authorization_pending" }),
            _ => json!({ "access_token": "stale", "refresh_token": "again" }),
        })
    };
    Site::start(|url| {
        let about = json!({ "token_endpoint": format!("{url}/token"), "device_authorization_endpoint": format!("{url}/device") });
        let offer = json!({ "device_code": "d", "user_code": "WDJB", "verification_uri": url, "interval": 1 });
        Router::new()
            .route("/.well-known/openid-configuration", get(Json(about)))
            .route("/device", post(Json(offer)))
            .route("/token", post(token))
    })
    .await
}

async fn agent() -> Served {
    let tokens = [("ann", "token-of-ann"), ("app", "token-of-app")];
    Setup::default().demo_with(|server| server.accept(Auth::bearer(tokens))).await
}

async fn at(home: &Path, agent: &str, words: &[&str]) -> Ran {
    Process::spawn(triwire(words).args(["-a", agent]).env("HOME", home)).finish().await
}

#[tokio::test]
async fn a_device_login_is_kept_privately_renewed_and_used_for_its_agent_alone() {
    let (provider, other, agent, home) = (provider().await, agent().await, agent().await, tempfile::tempdir().unwrap());
    let run = async |words: &[&str]| at(home.path(), &agent.url(), words).await;
    let denied = run(&["auth", "login", "--issuer", &provider.url, "--client-id=denied"]).await.exited(4);
    assert!(denied.stderr.contains("access_denied"), "{denied:?}");
    let ran = run(&["auth", "login", "--issuer", &provider.url, "--client-id=cli", "--debug"]).await.exited(0);
    assert!(ran.stderr.contains("enter the code WDJB") && !ran.stderr.contains("stale"), "{ran:?}");
    assert_eq!(std::fs::metadata(field(&ran.stdout, "Saved")).unwrap().permissions().mode() & 0o777, 0o600);
    for _ in 0..2 {
        assert!(run(&["send", "whoami"]).await.text().contains("ann"));
    }
    at(home.path(), &other.url(), &["send", "whoami"]).await.exited(4);
    run(&["send", "whoami", "--endpoint", &other.url()]).await.exited(4);
    run(&["auth", "logout"]).await.exited(0);
    run(&["send", "whoami"]).await.exited(4);
}

#[tokio::test]
async fn a_client_secret_goes_where_the_card_says_only_if_that_is_allowed() {
    let (provider, agent, home) = (provider().await, agent().await, tempfile::tempdir().unwrap());
    let mut card = json!(Demo::card().with_supported_interfaces([Binding::Rest.at(agent.url())]));
    let discovery = format!("{}/.well-known/openid-configuration", provider.url);
    card["securitySchemes"] = json!({ "sso": { "openIdConnectSecurityScheme": { "openIdConnectUrl": discovery } } });
    let site = Site::start(|_| Router::new().route("/.well-known/agent-card.json", get(Json(card)))).await;
    let run = async |words: &[&str]| at(home.path(), &site.url, words).await;
    let login = ["auth", "login", "--client-id=app", "--client-secret=s3cr3t", "--allow-credentials-at", &provider.url];
    assert!(run(&login[..4]).await.exited(2).stderr.contains("--allow-credentials-at"));
    run(&login).await.exited(0);
    assert!(run(&["send", "whoami", "--allow-credentials-at", &agent.url()]).await.text().contains("app"));
}

#[tokio::test]
async fn a_login_in_the_first_format_still_works() {
    let (agent, home) = (agent().await, tempfile::tempdir().unwrap());
    let (url, folder) = (agent.url(), home.path().join(".config/a2a-cli/triwire-logins"));
    let login = json!({
        "token_url": "https://login.test/token", "client_id": "cli", "client_secret": null, "own_scope": null,
        "access_token": "token-of-ann", "refresh_token": "again", "expires": "9999-01-01T00:00:00Z",
    });
    let name = format!("{:032x}.json", xxhash_rust::xxh3::xxh3_128(url.as_bytes()));
    std::fs::create_dir_all(&folder).unwrap();
    std::fs::write(folder.join(name), json!({ "agent": url, "login": login }).to_string()).unwrap();
    assert!(at(home.path(), &url, &["send", "whoami"]).await.text().contains("ann"));
}
