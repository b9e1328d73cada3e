//! What only an operator may do and see.

use http::Method;
use triwire::admin::{Action, Route, Status};
use triwire::prelude::*;
use triwire::{Operation, SendMessageConfiguration, Tls};
use triwire_tests::{Authority, Certified, Desk, Operated, Raw, RawReply, Setup, Webhook, behaviours, events_of};

use crate::issuer::{AUDIENCE, Issuer};
use crate::support::assert_refused;

#[tokio::test]
async fn no_callers_credential_reaches_any_route_and_a_signalers_only_one() {
    let issuer = Issuer::start().await;
    let flags = [
        "--accept-api-key=ann=ann-api-key",
        "--admin-key=oscar=oscar-key",
        "--signal-key=shop=shop-key",
        &format!("--oidc-issuer={}", issuer.url),
        &format!("--audience={AUDIENCE}"),
        "--admin-scope=operate",
        "--signal-scope=signal",
        "--caller-header=x-user",
        "--trusted-proxy=127.0.0.1",
        "--cors-origin=*",
        "--failed-login-rate=0",
    ];
    let on = Operated::start_with(Setup::default(), |server| {
        let server = server.options(ServerOptions::parse(flags).unwrap()).tenant("north").unwrap();
        server
            .accept(Auth::basic([("ann", "password")]))
            .accept(Auth::anonymous())
            .accept_for("north", Auth::bearer([("nils", "nils-key")]))
    });
    let on = on.await;
    let id = on.task("park", Status::Parked).await;
    let jwt = |claims: Value| ("authorization", format!("Bearer {}", issuer.token(claims)));
    let header = |name, value: &str| (name, value.to_owned());
    let callers = [
        header("x-nothing", "at all"),
        header("authorization", "Bearer ann-key"),
        header("authorization", "Bearer nils-key"),
        header("authorization", "Basic YW5uOnBhc3N3b3Jk"),
        header("x-api-key", "ann-api-key"),
        header("x-api-key", "oscar"),
        header("x-user", "oscar"),
        jwt(json!({})),
        jwt(json!({ "sub": "oscar", "scope": "operate:not other" })),
        jwt(json!({ "scope": "operate", "aud": "another" })),
        jwt(json!({ "scope": "read", "roles": ["operate"] })),
    ];
    let signalers = [
        header("x-api-key", "shop-key"),
        header("authorization", "Bearer shop-key"),
        jwt(json!({ "scope": "signal" })),
    ];
    let operators = [
        header("x-api-key", "oscar-key"),
        header("authorization", "Bearer olga-key"),
        jwt(json!({ "scope": "operate" })),
    ];

    let before = json!(on.admin.task(&id).await.unwrap());
    let is_let_in = async |route: Route, (name, value): &(&str, String), id: &str| {
        let request = on.served.raw.request(route.method(), &format!("/admin{}", route.path().replace("{id}", id)));
        let reply =
            RawReply::to(request.header(*name, value).header("origin", "https://example.com").json(&json!({}))).await;
        assert!(
            !reply.headers.contains_key("access-control-allow-origin") && reply.status != 405,
            "{route:?} {reply:?}"
        );
        !matches!(reply.status, 401 | 403)
    };
    assert_eq!(Route::all().count(), 18);
    for route in Route::all() {
        for credential in &callers {
            assert!(!is_let_in(route, credential, &id).await, "{route:?} {credential:?}");
        }
        for credential in &signalers {
            assert_eq!(
                is_let_in(route, credential, &id).await,
                route == Route::Act("signal"),
                "{route:?} {credential:?}"
            );
        }
        for credential in &operators {
            assert!(is_let_in(route, credential, "nothing").await, "{route:?} {credential:?}");
        }
    }
    assert_eq!(json!(on.admin.task(&id).await.unwrap()), before);
}

#[tokio::test]
async fn a_callers_client_certificate_is_no_operators() {
    let authority = Authority::new("CA");
    let Certified { certificate, key } = authority.issue("server", None);
    let tls = Tls::from_pem(certificate, key).unwrap().client_ca(authority.pem()).unwrap();
    let agent =
        Setup::default().demo_with(|server| server.tls(tls).signalers(Auth::bearer([("shop", "shop-key")]))).await;
    let Certified { certificate, key } = authority.issue("ann", None);
    let factory = ClientFactory::new().trust_ca(authority.pem()).unwrap().client_certificate(certificate, key).unwrap();
    let admin = triwire::Admin::new(factory, &agent.url()).unwrap();
    assert_refused(admin.task("any").await, ErrorKind::Unauthenticated, "");
}

#[tokio::test]
async fn a_key_or_a_scope_that_callers_have_too_is_refused_at_the_start() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, "ann = same\r\n").unwrap();
    let in_file = format!("--accept-api-key=@{}", file.path().display());
    for (flags, why) in [
        (&["--admin-key=olga=same", "--accept-bearer=ann=same"][..], "two share one"),
        (&["--signal-key=shop=same", &in_file], "two share one"),
        (&["--signal-key=shop=same", "--admin-key=olga=same"], "two share one"),
        (
            &["--admin-scope=a", "--require-scope=a", "--oidc-issuer=http://127.0.0.1:1", "--audience=x"],
            "two share one",
        ),
        (&["--admin-scope=operate"], "--admin-scope"),
    ] {
        let server = Operated::server(&Desk::default()).options(ServerOptions::parse(flags.iter().copied()).unwrap());
        assert_refused(server.bind("127.0.0.1:0").await, ErrorKind::Setup, why);
    }
}

#[tokio::test]
async fn a_misspelt_dry_run_or_a_post_from_another_page_does_nothing() {
    let on = Operated::start(Setup::default()).await;
    let id = on.task("park", Status::Parked).await;
    let post = |path: &str| on.served.raw.request(Method::POST, path).bearer_auth("olga-key");
    let cancel = format!("/admin/tasks/{id}/cancel");
    for (request, status) in [
        (post("/admin/batch/cancel?state=parked").json(&json!({ "dry_run": true })), 400),
        (post("/admin/batch/cancel?state=parked&dryRun=true"), 400),
        (post("/admin/batch/cancel?state=parked&calller=bob"), 400),
        (post("/admin/erase?dryRun=true").json(&json!({ "caller": "ann" })), 400),
        (post(&cancel).json(&json!({ "dryRun": true })), 400),
        (post(&cancel).header("origin", "https://example.com"), 403),
        (post(&cancel).header("content-type", "text/plain").body("{}"), 415),
        (on.served.raw.request(Method::GET, &cancel).bearer_auth("olga-key"), 405),
        (post("/admin/nothing"), 404),
    ] {
        let reply = RawReply::to(request).await;
        assert_eq!(reply.status, status, "{reply:?}");
    }
    assert_eq!(on.found("state=parked").await, [id]);
    assert_eq!(RawReply::to(post(&cancel)).await.json(), json!({ "outcome": "canceled" }));
}

behaviours!(
    async fn no_private_cause_or_checkpoint_reaches_a_caller(setup: Setup) {
        let on = Operated::start(setup).await;
        let webhook = Webhook::start().await;
        let configuration = SendMessageConfiguration::new().with_task_push_notification_config(webhook.config());
        let request = SendMessageRequest::new(Message::user("pay")).with_configuration(configuration);
        let mut seen = vec![json!(events_of(&mut on.ann.stream(request).await.unwrap()).await)];
        let failed = on.found("").await.remove(0);
        let retry = on.admin.act(&failed, &Action::retry()).await.unwrap().task.unwrap().id;
        on.until(&retry, Status::Failed).await;
        let called = on.task("call", Status::Failed).await;
        let parked = on.task("park", Status::Parked).await;

        for id in [&failed, &retry, &called, &parked] {
            assert!(id == &called || json!(on.admin.task(id).await.unwrap()).to_string().contains(Desk::PRIVATE));
            seen.push(json!(on.ann.get_task(id).await.unwrap()));
            seen.push(json!(format!("{:?}", on.ann.send(Message::user("more").with_task_id(id)).await)));
            seen.push(json!(format!("{:?}", on.ann.cancel_task(id).await)));
            seen.push(json!(events_of(&mut on.ann.subscribe_after(id, 0).await.unwrap()).await));
            let raw = Raw::new(on.served.url(), setup.binding);
            for operation in Operation::ALL {
                let request = raw.operation(*operation, json!({ "id": id })).header("a2a-version", "1.0");
                seen.push(RawReply::to(request.bearer_auth("ann-key")).await.text.into());
            }
            let in_v03 = json!({ "jsonrpc": "2.0", "id": 1, "method": "tasks/get", "params": { "id": id } });
            seen.push(RawReply::to(raw.request(Method::POST, "/").json(&in_v03).bearer_auth("ann-key")).await.json()["result"]["status"].take());
        }
        seen.push(json!(on.ann.list_tasks(ListTasksRequest::new().with_include_artifacts(true)).await.unwrap()));
        seen.push(json!(webhook.events_until(TaskState::Failed).await));
        for shown in seen.iter().map(Value::to_string) {
            let private = [Desk::PRIVATE, "ledger", "triwire/step", "triwire/cause", "triwire/tokens"];
            assert!(shown != "null" && !private.iter().any(|text| shown.contains(text)), "{shown}");
        }
    }
);
