//! Where a client's credentials go, and how its tokens are kept fresh.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use axum::{Form, Json};
use futures_util::future::join_all;
use http::{HeaderMap, StatusCode};
use parking_lot::Mutex;
use triwire::ErrorKind::{self, Unauthenticated};
use triwire::{Auth, Credential, OAuth2, ServiceParameters, Token, json, read_card};
use triwire_tests::{Setup, Site, behaviours};

use crate::support::{ann_and_bob, assert_refused, factory, showing, whoami};

/// Gives these tokens in turn, the last for ever, and counts.
fn tokens(tokens: &'static [&str], lifetime: Duration) -> (Credential, Arc<AtomicUsize>) {
    let fetches = Arc::new(AtomicUsize::new(0));
    let counted = fetches.clone();
    let fetch = move || {
        let token = tokens[counted.fetch_add(1, SeqCst).min(tokens.len() - 1)];
        async move { Ok(Token::new(token).expiring_in(lifetime)) }
    };
    (Credential::from_fn(fetch), fetches)
}

async fn serving_card(card: serde_json::Value) -> Site {
    Site::start(|_| axum::Router::new().fallback(async move || Json(card))).await
}

const HOUR: Duration = Duration::from_secs(3600);

behaviours!(
    async fn credentials_go_to_another_origin_only_with_consent(setup: Setup) {
        let agent = setup.demo_with(|server| server.accept(ann_and_bob())).await;
        let elsewhere = serving_card(json!(agent.running.card())).await;
        let mut header = ServiceParameters::default();
        header.insert("Authorization", "Bearer ann's token").unwrap();
        for factory in [factory(setup).credential(Credential::bearer("ann's token")), factory(setup).parameters(header)]
        {
            assert_refused(factory.connect(&elsewhere.url).await, ErrorKind::Setup, &agent.url());
            for consenting in
                [factory.clone().allow_credentials_at(&agent.url()).unwrap(), factory.endpoint(agent.url())]
            {
                assert_eq!(whoami(&consenting.connect(&elsewhere.url).await.unwrap()).await, Ok("ann".into()));
            }
        }
    }

    async fn after_a_401_one_new_token_serves_all_waiting_calls(setup: Setup) {
        let agent = setup.demo_with(|server| server.accept(ann_and_bob())).await;
        let (credential, fetches) = tokens(&["revoked", "ann's token"], HOUR);
        let client = showing(setup, &agent, [credential]).await;
        assert_eq!(join_all((0..16).map(|_| whoami(&client))).await, vec![Ok("ann".into()); 16]);
        assert_eq!(client.stream("whoami").await.unwrap().finish().await.unwrap().text(), "ann");
        assert_eq!(fetches.load(SeqCst), 2);
    }

    async fn a_token_that_is_refused_twice_is_an_error(setup: Setup) {
        let agent = setup.demo_with(|server| server.accept(ann_and_bob())).await;
        let (credential, fetches) = tokens(&["wrong"], HOUR);
        assert_eq!(whoami(&showing(setup, &agent, [credential]).await).await, Err(Unauthenticated));
        assert_eq!(fetches.load(SeqCst), 2);
    }
);

#[tokio::test]
async fn a_token_is_replaced_when_it_expires() {
    let (setup, (credential, _)) = (Setup::default(), tokens(&["ann's token", "bob's token"], Duration::ZERO));
    let agent = setup.demo_with(|server| server.accept(ann_and_bob())).await;
    let client = showing(setup, &agent, [credential]).await;
    assert_eq!((whoami(&client).await, whoami(&client).await), (Ok("ann".into()), Ok("bob".into())));
}

#[tokio::test]
async fn a_command_prints_the_token_and_no_shell_sees_it() {
    let setup = Setup::default();
    let agent = setup.demo_with(|server| server.accept(Auth::bearer([("ann", "$HOME; true")]))).await;
    let by = async |command: &str| {
        showing(setup, &agent, [Credential::command(command).unwrap()]).await.send("whoami").await
    };
    assert_eq!(by("echo $HOME; 'true'").await.unwrap().text(), "ann");
    assert_refused(by("false").await, Unauthenticated, "false failed");
    assert_refused(by("true").await, Unauthenticated, "one line");
    assert_refused(by("no-such-program").await, Unauthenticated, "cannot be run");
    assert_refused(Credential::command("echo 'open"), ErrorKind::Setup, "quote");
}

#[tokio::test]
async fn only_the_credential_that_the_card_asks_for_is_sent() {
    let setup = Setup::default();
    let tell = |turn: triwire::Turn| async move { Ok(format!("{:?}", turn.parameters().get("x-api-key"))) };
    let agent = setup.serve_with(tell, |server| server.accept(ann_and_bob())).await;
    let client = showing(setup, &agent, [Credential::api_key("for others"), Credential::bearer("ann's token")]).await;
    assert_eq!(client.send("hi").await.unwrap().text(), "None");
}

#[tokio::test]
async fn the_request_for_a_guarded_card_carries_credentials() {
    let card = json!(Setup::default().demo().await.running.card());
    let guarded = async move |headers: HeaderMap| match headers.get("authorization") {
        Some(token) if token == "Bearer token" => Ok(Json(card)),
        _ => Err(StatusCode::UNAUTHORIZED),
    };
    let (site, factory) = (Site::start(|_| axum::Router::new().fallback(guarded)).await, factory(Setup::default()));
    assert_eq!(
        factory.clone().credential(Credential::bearer("token")).card(&site.url).await.unwrap().card.name,
        "Triwire demo"
    );
    assert_refused(factory.card(&site.url).await, Unauthenticated, "401");
}

#[tokio::test]
async fn an_oauth2_client_asks_once_for_the_cards_scopes_in_any_shape() {
    let agent = Setup::default().demo_with(|server| server.accept(ann_and_bob())).await;
    let asked = Arc::new(Mutex::new(Vec::new()));
    let record = asked.clone();
    let grant = async move |Form(form): Form<HashMap<String, String>>| {
        record.lock().push(json!(form));
        Json(json!({ "access_token": "ann's token", "expires_in": "3600" }))
    };
    let provider = Site::start(|_| axum::Router::new().fallback(grant)).await;
    let client = OAuth2::new("id", "secret").secret_in_body().parameter("audience", "agent");
    let factory = factory(Setup::default()).credential(client).allow_credentials_at(&provider.url).unwrap();
    let card_with = |field: &str, requirement: serde_json::Value| {
        let flow = json!({ "clientCredentials": { "tokenUrl": provider.url, "scopes": {} } });
        let mut card = json!({ "name": "A", "supportedInterfaces": agent.running.card().supported_interfaces });
        (card["securitySchemes"], card[field]) =
            (json!({ "o": { "oauth2SecurityScheme": { "flows": flow } } }), json!([requirement]));
        read_card(card.to_string().as_bytes())
    };
    for card in [
        card_with("securityRequirements", json!({ "schemes": { "o": { "list": ["r"] } } })),
        card_with("securityRequirements", json!({ "schemes": { "o": ["r"] } })),
        card_with("securityRequirements", json!({ "o": ["r"] })),
        card_with("security", json!({ "o": ["r"] })),
    ] {
        assert_eq!(whoami(&factory.client(card.unwrap()).unwrap()).await, Ok("ann".into()));
    }
    let form = json!({ "grant_type": "client_credentials", "scope": "r", "audience": "agent", "client_id": "id", "client_secret": "secret" });
    assert_eq!(*asked.lock(), [form]);
    assert_refused(card_with("securityRequirements", json!({ "o": 1 })), ErrorKind::InvalidCard, "security");
}
