//! Tokens, their keys, and a real provider.

use std::process::Stdio;
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use jsonwebtoken::{Algorithm, EncodingKey};
use tokio::io::{AsyncBufReadExt, BufReader};
use triwire::ErrorKind::{self, Forbidden, TaskNotFound, Unauthenticated, Unavailable};
use triwire::{Binding, Client, Jwt, Keys, OAuth2, json};
use triwire_tests::{Served, Setup, behaviours, soon};

use crate::issuer::{AUDIENCE, Issuer, Key, now};
use crate::support::{assert_refused, factory, in_workspace, whoami};

fn bearing(agent: &Served, token: &str) -> Client {
    agent.with_parameter("authorization", &format!("Bearer {token}")).unwrap()
}

async fn trusting(issuer: &Issuer, refresh_interval: Duration) -> Served {
    let keys = Keys::from_url(&format!("{}/jwks", issuer.url)).unwrap().with_refresh_interval(refresh_interval);
    Setup::default().demo_with(|server| server.accept(Jwt::new(&issuer.url, AUDIENCE, keys))).await
}

fn ann() -> Result<String, ErrorKind> {
    Ok("ann".into())
}

behaviours!(
    async fn every_claim_of_a_token_is_checked(setup: Setup) {
        let issuer = Issuer::start().await;
        let agent = setup.demo_with_flags(&["--oidc-issuer", &issuer.url, "--audience", AUDIENCE]).await;
        for right in [json!({}), json!({ "aud": ["other", AUDIENCE], "nbf": now() + 5, "exp": now() as f64 + 60.5 })] {
            assert_eq!(whoami(&bearing(&agent, &issuer.token(right))).await, ann());
        }
        for (wrong, words) in [
            (json!({ "iss": "https://other.example.com" }), "not from"),
            (json!({ "iss": null }), "not from"),
            (json!({ "aud": "other" }), "audience"),
            (json!({ "aud": null }), "audience"),
            (json!({ "exp": now() - 60 }), "expired"),
            (json!({ "exp": null }), "no expiry"),
            (json!({ "exp": "never" }), "no expiry"),
            (json!({ "nbf": now() + 300 }), "not valid yet"),
            (json!({ "nbf": "soon" }), "not valid yet"),
            (json!({ "sub": null }), "no subject"),
            (json!({ "sub": "" }), "no subject"),
        ] {
            assert_refused(bearing(&agent, &issuer.token(wrong)).send("hi").await, Unauthenticated, words);
        }
    }

    async fn equal_subjects_from_two_issuers_are_two_callers(setup: Setup) {
        let (one, two) = (Issuer::start().await, Issuer::start().await);
        let agent = setup
            .demo_with_flags(&["--oidc-issuer", &one.url, "--oidc-issuer", &two.url, "--audience", AUDIENCE])
            .await;
        assert_eq!(Vec::from_iter(agent.running.card().security_schemes.into_keys()), ["oidc", "oidc2"]);
        let second = bearing(&agent, &two.token(json!({})));
        assert_eq!((whoami(&second).await, one.published.lock().fetches), (ann(), 0));
        let task = bearing(&agent, &one.token(json!({}))).send("hi").await.unwrap().into_task().unwrap();
        assert_refused(second.get_task(&task.id).await, TaskNotFound, "");
        assert_eq!(whoami(&bearing(&agent, &two.key.sign(&one.claims()))).await, Err(Unauthenticated));
    }

    async fn a_token_from_an_ingress_names_its_caller_by_any_claim(setup: Setup) {
        let issuer = Issuer::start().await;
        let claims = "--require-claim=groups=cn=staff,dc=example\nemail_verified=true";
        let ingress = ["--jwt-header=X-Assertion", "--caller-claim=email", claims];
        let agent = setup
            .demo_with_flags(&[&["--oidc-issuer", &issuer.url, "--audience", AUDIENCE][..], &ingress].concat())
            .await;
        let with = |claims| agent.with_parameter("x-assertion", &issuer.token(claims)).unwrap();
        let groups = ["all", "cn=staff,dc=example"];
        let staff = json!({ "email": "ann@example.com", "email_verified": true, "groups": groups });
        assert_eq!(whoami(&with(staff.clone())).await, Ok("ann@example.com".into()));
        assert_eq!(whoami(&with(json!({ "email": "a@example.com", "groups": ["all"] }))).await, Err(Forbidden));
        assert_eq!(whoami(&with(json!({ "groups": groups }))).await, Err(Unauthenticated));
        assert_eq!(whoami(&bearing(&agent, &issuer.token(staff))).await, Err(Unauthenticated));
    }
);

#[tokio::test]
async fn the_key_fixes_the_algorithm() {
    let issuer = Issuer::start().await;
    let rsa = rcgen::KeyPair::generate_for(&rcgen::PKCS_RSA_SHA256).unwrap().serialize_der();
    // PKCS #8 has 26 bytes before the PKCS #1 key inside it.
    let rsa = EncodingKey::from_rsa_der(&rsa[26..]);
    let (declared, other) = (Key::of("rsa", Algorithm::PS256, rsa.clone()), Key::of("rsa", Algorithm::RS256, rsa));
    issuer.published.lock().keys.push(declared.clone());
    let agent = trusting(&issuer, Duration::ZERO).await;
    assert_eq!(whoami(&bearing(&agent, &declared.sign(&issuer.claims()))).await, ann());

    let public_as_secret = EncodingKey::from_secret(issuer.key.jwk().to_string().as_bytes()).unwrap();
    let (good, encode) = (issuer.token(json!({})), |json: serde_json::Value| URL_SAFE_NO_PAD.encode(json.to_string()));
    let mut critical = issuer.key.clone();
    critical.header.crit = Some(vec!["unknown".into()]);
    for forged in [
        other.sign(&issuer.claims()),
        Key::of("first", Algorithm::HS256, public_as_secret).sign(&issuer.claims()),
        Key::new("first").sign(&issuer.claims()),
        critical.sign(&issuer.claims()),
        format!("{}.{}.", encode(json!({ "alg": "none", "kid": "first" })), encode(issuer.claims())),
        good[..good.len() - 4].into(),
        "not.a.jwt".into(),
    ] {
        assert_eq!(whoami(&bearing(&agent, &forged)).await, Err(Unauthenticated), "{forged}");
    }
}

#[tokio::test]
async fn unknown_key_ids_cost_the_key_server_one_request() {
    let issuer = Issuer::start().await;
    let agent = trusting(&issuer, Duration::from_secs(3600)).await;
    let tokens = (0..20).map(|id| Key::new(&id.to_string()).sign(&issuer.claims())).chain([issuer.token(json!({}))]);
    let answers =
        futures_util::future::join_all(tokens.map(async |token| whoami(&bearing(&agent, &token)).await)).await;
    assert_eq!((answers.iter().flatten().count(), issuer.published.lock().fetches), (1, 1));
}

#[tokio::test]
async fn a_new_key_is_learned_and_an_outage_keeps_the_last_good_ones() {
    let issuer = Issuer::start().await;
    let (agent, next) = (trusting(&issuer, Duration::ZERO).await, Key::new("next"));
    let (old, new) = (bearing(&agent, &issuer.token(json!({}))), bearing(&agent, &next.sign(&issuer.claims())));
    issuer.published.lock().is_down = true;
    assert_eq!(whoami(&old).await, Err(Unavailable));
    issuer.published.lock().is_down = false;
    assert_eq!(whoami(&old).await, ann());
    issuer.published.lock().is_down = true;
    assert_eq!((whoami(&new).await, whoami(&old).await), (Err(Unauthenticated), ann()));
    *issuer.published.lock() = crate::issuer::Published { keys: vec![next], ..Default::default() };
    assert_eq!((whoami(&new).await, whoami(&old).await), (ann(), Err(Unauthenticated)));
}

#[tokio::test]
async fn an_issuer_that_describes_another_is_not_believed() {
    let issuer = Issuer::start().await;
    let claimed = format!("{}/other", issuer.url);
    let agent = Setup::default().demo_with(|server| server.accept(Jwt::oidc(&claimed, AUDIENCE).unwrap())).await;
    assert_eq!(whoami(&bearing(&agent, &issuer.token(json!({ "iss": claimed })))).await, Err(Unavailable));
}

#[tokio::test]
async fn a_jwks_file_is_read_as_people_save_it() {
    let (issuer, home) = (Issuer::start().await, tempfile::tempdir().unwrap());
    let (path, unusable) = (home.path().join("keys.json"), json!({ "kty": "oct", "k": "c2VjcmV0" }));
    let text = format!("\u{feff}{:#}\n", json!({ "keys": [unusable, issuer.key.jwk()] })).replace('\n', "\r\n");
    std::fs::write(&path, text).unwrap();
    let flags = ["--jwks", path.to_str().unwrap(), "--issuer", &issuer.url, "--audience", AUDIENCE];
    let agent = Setup::default().demo_with_flags(&flags).await;
    assert_eq!(whoami(&bearing(&agent, &issuer.token(json!({})))).await, ann());
    std::fs::write(&path, b"\xff\xfe{\0}\0").unwrap();
    assert_refused(Keys::from_file(&path), ErrorKind::Setup, "UTF-8");
}

#[tokio::test]
async fn a_real_providers_token_is_fetched_by_our_client_and_accepted_by_our_server() {
    const SECRET: &str = "a secret: with +/% in it";
    let mut provider = tokio::process::Command::new("node");
    provider.arg(in_workspace("target/peers/oidc/provider.mjs")).args(["billing", SECRET, AUDIENCE]);
    let mut provider = provider.stdin(Stdio::piped()).stdout(Stdio::piped()).kill_on_drop(true).spawn().unwrap();
    let mut lines = BufReader::new(provider.stdout.take().unwrap()).lines();
    let issuer = soon("the provider listens", lines.next_line()).await.unwrap().expect("run `cargo xtask peers`");

    let agent = Setup::default()
        .demo_with_flags(&["--oidc-issuer", &issuer, "--audience", AUDIENCE, "--require-scope=tasks"])
        .await;
    let connect = async |binding: Binding, secret: &str| {
        let factory = factory(Setup::on(binding)).credential(OAuth2::new("billing", secret));
        factory.allow_credentials_at(&issuer).unwrap().connect(&agent.url()).await.unwrap()
    };
    for &binding in Binding::ALL {
        assert_eq!(whoami(&connect(binding, SECRET).await).await, Ok("billing".into()));
    }
    assert_refused(connect(Binding::Rest, "wrong").await.send("hi").await, Unauthenticated, "invalid_client");
    let unasked = factory(Setup::default()).credential(OAuth2::new("billing", SECRET)).connect(&agent.url()).await;
    assert_refused(unasked, ErrorKind::Setup, &issuer);
}

#[tokio::test]
async fn the_leeway_for_the_issuers_clock_can_be_changed() {
    let issuer = Issuer::start().await;
    let token = issuer.token(json!({ "exp": triwire::Timestamp::now().unix_millis() / 1000 - 600 }));
    for (seconds, outcome) in [(300, Err(Unauthenticated)), (3600, ann())] {
        let jwt = Jwt::oidc(&issuer.url, AUDIENCE).unwrap().leeway(Duration::from_secs(seconds));
        let agent = Setup::default().demo_with(|server| server.accept(jwt)).await;
        assert_eq!(whoami(&bearing(&agent, &token)).await, outcome);
    }
}
