//! Typed skills and forms, in `card get`, `send` and `chat`, and from the official Python SDK.

use triwire::prelude::*;
use triwire_tests::Setup;

use crate::support::{Process, run_with_input};
use crate::{call, call_json, demo, field};

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");

#[tokio::test]
async fn the_card_shows_each_skills_input_and_permissions() {
    let skills = Skills::new()
        .skill(Skill::new("shout", "Shouts.", async |_, text: String| Ok(text.to_uppercase())).scope("loud"));
    let guarded = Setup::default().serve_with(skills, |server| server.accept(Auth::bearer([("ann", "token")]))).await;
    let card = call(&guarded, &["card", "get"]).await.text();
    assert!(card.contains("Skill id: shout\nInput: value (text)\nNeeds: bearer with loud\n"), "{card}");
    let card = call(&demo().await, &["card", "get"]).await.text();
    assert!(
        card.contains("Input: a (a whole number)\nInput: b (a whole number)\nOutput: sum (a whole number)\n"),
        "{card}"
    );
}

#[tokio::test]
async fn send_checks_a_skills_input_before_it_sends() {
    let agent = demo().await;
    for (skill, data, problem) in
        [("add", r#"{"a":1,"b":"2"}"#, "input.b: want integer"), ("echo", "{}", "with types it has add")]
    {
        let ran = call(&agent, &["send", "--skill", skill, "--data", data, "--debug"]).await;
        assert!(ran.status != Some(0) && ran.stderr.contains(problem) && !ran.stderr.contains("> POST"), "{ran:?}");
    }
    let sent = call_json(&agent, &["send", "--skill", "add", "--data", r#"{"a":1,"b":2}"#]).await;
    assert_eq!(sent["task"]["artifacts"][0]["parts"][0]["data"], json!({ "sum": 3 }));
}

#[tokio::test]
async fn send_shows_a_forms_fields_and_answers_for_a_person_only_when_told_to() {
    let asked = call(&demo().await, &["send", "form"]).await.text();
    assert!(
        asked.contains("Field: nights (a whole number, at least 1): How long they stay.\n") && !asked.contains("Data"),
        "{asked}"
    );

    let deploy = async |turn: Turn| Ok(json!(turn.ask_person::<Vec<u8>>("go", "Which?").await?));
    let agent =
        Setup::default().serve_with(deploy, |server| server.extension(triwire::schema::Form::extension())).await;
    let asked = call(&agent, &["send", "go"]).await.text();
    let answer = ["send", "--task-id", field(&asked, "Task"), "--data", "[1]"];
    assert!(call(&agent, &answer).await.exited(2).stderr.contains("--by-person"));
    assert_eq!(field(&call(&agent, &[&answer[..], &["--by-person"]].concat()).await.text(), "State"), "COMPLETED");
    let piped = crate::support::run_with_input(&["chat", "-a", &agent.url()], "go\n[1]\n").await;
    assert!(piped.status != Some(0) && piped.stderr.contains("a person must answer"), "{piped:?}");
}

#[tokio::test]
async fn chat_takes_a_form_and_a_skills_input_field_by_field() {
    let agent = demo().await;
    let lines = "form\n/say why?\nAnn\n2\n/skill add\n1\n2\nform\n{\"name\": \"Bob\", \"nights\": 3}\n";
    let ran = run_with_input(&["chat", &agent.url()], lines).await.exited(0);
    for shown in ["the answer must be JSON", "\"name\": \"Ann\"", "\"sum\": 3", "\"nights\": 3"] {
        assert!(ran.stdout.contains(shown), "{ran:?}");
    }
    assert!(
        ran.stderr.contains("[nights (a whole number, at least 1)]") && !ran.stdout.contains("properties"),
        "{ran:?}"
    );
    let stopped = run_with_input(&["chat", &agent.url()], "form\nAnn\nnone\nhello\n").await.exited(2);
    assert!(stopped.stderr.contains("nights takes a whole number, at least 1"), "{stopped:?}");
}

#[tokio::test]
async fn the_official_python_client_calls_a_skill_and_fills_a_form_by_the_drafts_alone() {
    let agent = demo().await;
    let mut python = tokio::process::Command::new(format!("{ROOT}/target/peers/python/bin/python"));
    python.args([&format!("{ROOT}/tests/peers/python/typed.py"), &agent.url()]).kill_on_drop(true);
    let ran =
        Process::spawn(python.stdout(std::process::Stdio::piped()).stderr(std::process::Stdio::piped())).finish().await;
    let expected = json!({ "skill": "add", "result": { "sum": 2.0 }, "errors": ["/nights"], "filled": { "name": "x", "nights": 1.0 } });
    assert_eq!(ran.exited(0).json(), expected);
}
