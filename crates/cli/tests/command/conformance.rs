//! Each check of `triwire_conformance` passes a Triwire server, and fails one whose JSON is tampered with.

use std::collections::HashSet;

use axum::body::{Body, Bytes, to_bytes};
use axum::extract::Request;
use axum::middleware::{Next, from_fn};
use futures_util::TryStreamExt;
use triwire::{AgentCapabilities, AgentCard, AgentExtension, Auth, Binding, ClientFactory, FoundCard, Server, json};
use triwire_agents::Demo;
use triwire_conformance::{Check, Conformance, Report, Verdict, check_card};
use triwire_tests::{Setup, Site};

use crate::support::run;
use crate::{call, demo, field};

/// Where a request has the first words, the reply's second words become the third.
type Fault = (&'static str, &'static str, &'static str);

const CARD: &str = "agent-card.json";
const FAULTS: &[(Check, Fault)] = &[
    (Check::CardFields, (CARD, "\"tags\"", "\"labels\"")),
    (Check::CardSkills, (CARD, "\"skills\"", "\"others\"")),
    (Check::CardJson, (CARD, "\"defaultInputModes\"", "\"default_input_modes\"")),
    (Check::CardInterfaces, (CARD, "\"protocolVersion\":\"1.0\"", "\"protocolVersion\":\"2.0\"")),
    (Check::CardSchemes, (CARD, "\"skills\"", r#""securityRequirements":[{"schemes":{"key":{}}}],"skills""#)),
    (Check::SkillTypes, (CARD, "\"skillId\":\"add\"", "\"skillId\":\"sum\"")),
    (Check::CardCaching, (CARD, "etag", "")),
    (Check::Send, ("\"SendMessage\"", "\"artifactId\"", "\"other\"")),
    (Check::Blocking, ("\"SendMessage\"", "TASK_STATE_COMPLETED", "TASK_STATE_WORKING")),
    (Check::ReplyJson, ("message:send", "Z\"", "+00:00\"")),
    (Check::Envelope, ("\"SendMessage\"", "\"id\":1,", "\"id\":\"1\",")),
    (Check::GetTask, ("\"GetTask\"", "TASK_STATE_COMPLETED", "TASK_STATE_FAILED")),
    (Check::HistoryLength, ("historyLength", "\"status\"", r#""history":[{"messageId":"m"}],"status""#)),
    (Check::ListTasks, ("ListTasks", "nextPageToken", "next")),
    (Check::PageSize, ("pageSize", "\"tasks\":[", r#""tasks":[{"id":"t"},"#)),
    (Check::StreamOrder, ("message:stream", "TASK_STATE_WORKING", "TASK_STATE_FAILED")),
    (Check::StreamOrder, ("message:stream", "TASK_STATE_COMPLETED", "TASK_STATE_WORKING")),
    (Check::StreamOrder, ("message:stream", "{\"task\":", "{\"other\":")),
    (Check::Subscribe, (":subscribe", "{\"task\":", "{\"message\":{},\"other\":")),
    (Check::Streaming, (CARD, "\"streaming\":true", "\"streaming\":false")),
    (Check::Push, (CARD, "\"pushNotifications\":true", "\"pushNotifications\":false")),
    (Check::ExtendedCard, ("GetExtendedAgentCard", "-32004", "-32601")),
    (Check::RequiredExtension, (CARD, "\"extensions\":[", r#""extensions":[{"uri":"urn:x","required":true},"#)),
    (Check::Stranger, (CARD, "\"skills\"", r#""securityRequirements":[{"schemes":{"key":{}}}],"skills""#)),
    (Check::GetUnknown, ("\"GetTask\"", "-32001", "-32603")),
    (Check::ErrorInfo, ("/tasks/", "google.rpc.ErrorInfo", "Other")),
    (Check::CancelUnknown, ("CancelTask", "-32001", "-32603")),
    (Check::SubscribeToUnknown, ("SubscribeToTask", "-32001", "-32603")),
    (Check::SendToUnknown, ("\"SendMessage\"", "-32001", "-32603")),
    (Check::CancelFinished, (":cancel", "TASK_NOT_CANCELABLE", "UNSUPPORTED_OPERATION")),
    (Check::SendToFinished, ("\"SendMessage\"", "-32004", "-32602")),
    (Check::SubscribeToFinished, ("SubscribeToTask", "-32004", "-32602")),
    (Check::WrongContext, ("\"SendMessage\"", "\"error\":", r#""result":{"task":{"id":"t"}},"was":"#)),
    (Check::Validation, ("\"SendMessage\"", "-32602", "-32603")),
    (Check::Version, ("\"GetTask\"", "-32009", "-32600")),
    (Check::ParseError, ("not json", "-32700", "-32600")),
    (Check::UnknownMethod, ("NoSuchMethod", "-32601", "-32600")),
    (Check::Agreement, ("/tasks/", "Hello", "Bye")),
];

/// The demo agent, with a fault in its JSON or a header less.
async fn tampered((when, from, to): Fault) -> Site {
    let tamper = move |request: Request, next: Next| async move {
        if request.uri().path().contains("A2AService") {
            return next.run(request).await;
        }
        let (head, body) = request.into_parts();
        let body = to_bytes(body, usize::MAX).await.unwrap();
        let applies = format!("{} {}", head.uri, String::from_utf8_lossy(&body)).contains(when);
        let mut response = next.run(Request::from_parts(head, body.into())).await;
        if !applies {
            return response;
        }
        response.headers_mut().remove(from);
        response.headers_mut().remove("content-length");
        // A server writes no less than a whole event at once.
        let changed = move |chunk: Bytes| String::from_utf8_lossy(&chunk).replace(from, to);
        response.map(|body| Body::from_stream(body.into_data_stream().map_ok(changed)))
    };
    let agent = Server::new(Demo::card(), Demo).mount().await.unwrap();
    Site::start(|_| agent.router().layer(from_fn(tamper))).await
}

async fn report(url: &str, message: &str) -> Report {
    let factory = ClientFactory::new();
    let card = factory.card(url).await.unwrap();
    Conformance::new(factory).message(message).run(&card).await.unwrap()
}

#[tokio::test]
async fn each_check_finds_the_fault_that_it_is_for() {
    for (check, fault) in FAULTS {
        let needs_pause = matches!(check, Check::Subscribe | Check::WrongContext);
        let report = report(&tampered(*fault).await.url, if needs_pause { "ask" } else { "Hello" }).await;
        let found = report.findings.iter().find(|each| each.check == *check && each.verdict == Verdict::Failed);
        let found = found.unwrap_or_else(|| panic!("{check:?} missed {fault:?}"));
        assert!(found.sent.starts_with("> ") && !found.received.is_empty() && !found.detail.is_empty(), "{found:?}");
    }
    // This card is only read, and its address is never called.
    let remote = FoundCard::from(Demo::card().with_supported_interfaces([Binding::Rest.at("http://agent.test")]));
    assert!(check_card(&remote).iter().any(|each| each.check == Check::CardTls && each.verdict == Verdict::Failed));
    let of_observer = [Check::KnownState, Check::ErrorStatus, Check::ReadableCall, Check::ReadableReply];
    let tested: HashSet<Check> =
        FAULTS.iter().map(|(check, _)| *check).chain([Check::CardTls]).chain(of_observer).collect();
    assert_eq!(tested, Check::ALL.iter().copied().collect());
}

#[tokio::test]
async fn a_triwire_server_passes_whatever_it_answers_and_is_left_with_no_open_task() {
    let needy = AgentCapabilities::new().with_streaming(false).with_push_notifications(false);
    let needy = needy.with_extensions([AgentExtension::new().with_uri("urn:x").with_required(true)]);
    let needy = Setup::default().start(Server::new(Demo::card().with_capabilities(needy), Demo), |server| server).await;
    let agent = demo().await;
    for (url, message) in [(agent.url(), "ask"), (agent.url(), "reply hi"), (agent.url(), "fail"), (needy.url(), "hi")]
    {
        let mut findings = report(&url, message).await.findings;
        findings.retain(|each| each.verdict == Verdict::Failed);
        assert!(findings.is_empty(), "{message}: {findings:#?}");
    }
    let tasks = agent.list_tasks(triwire::ListTasksRequest::new()).await.unwrap().tasks;
    assert!(tasks.iter().all(|task| task.state().is_terminal()));
}

#[tokio::test]
async fn the_command_reports_in_three_formats_and_exits_1_on_a_broken_must() {
    assert_eq!(
        field(&call(&demo().await, &["conformance"]).await.text(), "Result"),
        "71 passed, 0 skipped, 0 warned, 0 failed"
    );
    run(&["conformance", "-a", &tampered((CARD, "etag", "")).await.url]).await.exited(0);

    let broken = tampered(("not json", "-32700", "-1, \"x\": \"<&\u{7f}\u{9b}\"")).await;
    let output = async |format| run(&["conformance", "-a", &broken.url, "-o", format]).await.exited(1);
    let text = output("text").await.stdout;
    assert!(field(&text, "Failed").starts_with("JSONRPC §9.5") && text.contains("> {not json"), "{text}");
    let failed = |each: &&serde_json::Value| each["verdict"] == "failed";
    assert_eq!(
        output("json").await.json()["findings"].as_array().unwrap().iter().find(failed).unwrap()["section"],
        json!("9.5")
    );
    let xml = output("junit").await.stdout;
    assert!(xml.contains("failures=\"1\"") && xml.contains("&lt;&amp;") && !(xml + &text).contains('\u{9b}'));
}

#[tokio::test]
async fn an_agent_that_wants_credentials_is_checked_only_with_them() {
    let guarded =
        |server: Server| server.accept(Auth::bearer([("ann", "key")])).extended_card(AgentCard::new("More", "Yes"));
    let agent = Setup::default().demo_with(guarded).await;
    call(&agent, &["conformance"]).await.exited(4);
    let text = call(&agent, &["conformance", "--bearer=key", "--transport=REST"]).await.text();
    assert!(text.contains("Passed: HTTP+JSON §3.3.2 A caller without") && !text.contains("JSONRPC"), "{text}");
}

#[tokio::test]
async fn a_run_that_can_check_nothing_is_no_pass() {
    let agent = Setup::default().demo_with_flags(&["--bindings=JSONRPC"]).await;
    assert!(call(&agent, &["conformance", "--transport=GRPC"]).await.exited(1).stderr.contains("none of GRPC"));
}
