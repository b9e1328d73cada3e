//! Agents that are plain functions, with skills, steps, forms and files.

use std::time::Duration;

use triwire::prelude::*;
use triwire::{Credential, ErrorKind};
use triwire_tests::soon;

use super::{FUNCTIONS, ending, on_each, progress_of};
use crate::Serving;
use crate::support::run;

const ADMIN: &str = "--admin-key=olga=key-o";
/// A turn that only waits is dropped after two seconds or so.
const UNTIL_SUSPENDED: Duration = Duration::from_secs(5);

async fn signal(serving: &Serving, id: &str, name: &str) {
    run(&["admin", "signal", id, name, "\"olga\"", "-a", &serving.url, "--bearer=key-o"]).await.exited(0);
}

#[tokio::test]
async fn a_function_streams_and_ends_its_task_in_each_way_whatever_it_prints() {
    on_each(FUNCTIONS, async |source| {
        let mut serving = source.serve(&[]).await;
        for (text, state, said) in [
            ("zoë\u{2028}", TaskState::Completed, "ZOË\u{2028}"),
            ("fail", TaskState::Failed, "A public cause."),
            ("reject", TaskState::Rejected, "Not for us."),
            ("no json", TaskState::Failed, "The agent failed."),
            ("raise", TaskState::Failed, "The agent failed."),
            ("impatient", TaskState::Completed, "timed out"),
        ] {
            assert_eq!(ending(&serving.task_for(text).await), (state, said.into()), "{source:?}");
        }
        assert_eq!(serving.task_for("no json in a step").await.state(), TaskState::Failed);
        assert_eq!(std::fs::read_to_string(serving.directory.path().join("effects")).unwrap(), "odd\n", "one attempt");
        assert!(serving.process.stderr_until("a private cause").await.contains("forged"));
        let numbers: String = (0..3000).map(|number| format!("{number:1000}")).collect();
        assert!(serving.task_for("count").await.text() == numbers);

        let id = serving.working_on("forever").await;
        serving.agent.cancel_task(&*id).await.unwrap();
        serving.until_effect("stopped").await;
    })
    .await;
}

#[tokio::test]
async fn a_function_knows_its_caller_and_trace_and_none_of_the_servers_variables() {
    on_each(FUNCTIONS, async |source| {
        let serving = source.serve(&["--accept-api-key=ann=key", "--tenant=north"]).await;
        let trace = "0af7651916cd43dd8448eb211c80319c";
        let ann = ClientFactory::new().credential(Credential::api_key("key")).connect(&serving.url).await.unwrap();
        let ann = ann.with_tenant("north").with_parameter("x-tide", "high").unwrap();
        let ann = ann.with_parameter("traceparent", &format!("00-{trace}-b7ad6b7169203331-01")).unwrap();
        let seen: serde_json::Value = ann.send("who").await.unwrap().data().unwrap();
        assert_eq!([&seen["caller"], &seen["tenant"], &seen["headers"]["x-tide"]], ["ann", "north", "high"]);
        assert!(seen["headers"]["traceparent"].as_str().unwrap().contains(trace));
        assert_eq!(seen["variables"], json!(["SHARED"]));
    })
    .await;
}

#[tokio::test]
async fn the_server_checks_a_skills_input_and_permissions() {
    on_each(FUNCTIONS, async |source| {
        let serving = source.serve(&[]).await;
        let sum: serde_json::Value = serving.agent.call_skill("add", &json!({ "a": 2, "b": 3 })).await.unwrap();
        assert_eq!(sum, json!({ "sum": 5 }));
        let misfit = serving.agent.send(r#"add {"a": 2, "b": "three"}"#).await.unwrap_err();
        assert_eq!((misfit.kind(), misfit.field()), (ErrorKind::InvalidParams, Some("message.parts[0].text.b")));
        assert_eq!(serving.agent.send(r#"pay {"salary": 1}"#).await.unwrap_err().kind(), ErrorKind::Unauthenticated);
    })
    .await;
}

#[tokio::test]
async fn a_function_that_only_waits_is_dropped_and_goes_on_in_the_next_server() {
    on_each(FUNCTIONS, async |source| {
        let mut serving = source.serve(&[ADMIN]).await;
        let form = serving.task_for("story").await;
        assert_eq!(ending(&form), (TaskState::InputRequired, "Which numbers?".into()));
        let again = serving.task_for(form.answer(json!({ "a": 2 }))).await;
        assert_eq!(again.state(), TaskState::InputRequired);
        serving.agent.submit(form.answer(json!({ "a": 2, "b": 3 }))).await.unwrap();
        tokio::time::sleep(UNTIL_SUSPENDED).await;
        // It is not resumable, so a turn that still ran would fail.
        serving.process.child.kill().await.unwrap();

        let serving = source.serve_in(serving.directory, &[ADMIN]).await;
        signal(&serving, &form.id, "approval").await;
        let task = soon("it ends", serving.agent.wait(&*form.id)).await.unwrap();
        assert_eq!(ending(&task), (TaskState::Completed, "first 5 olga".into()));
        let (runs, steps): (Vec<_>, Vec<_>) = serving.effects().into_iter().partition(|effect| effect == "run");
        assert_eq!((runs.len() > 1, steps), (true, vec!["first".into(), "pay".into()]));
    })
    .await;
}

#[tokio::test]
async fn a_race_has_the_same_winner_in_a_replay() {
    on_each(FUNCTIONS, async |source| {
        let serving = source.serve(&[ADMIN]).await;
        let id = serving.agent.submit("race").await.unwrap().into_task().unwrap().id;
        signal(&serving, &id, "right").await;
        signal(&serving, &id, "left").await;
        tokio::time::sleep(UNTIL_SUSPENDED).await;
        signal(&serving, &id, "end").await;
        assert_eq!(soon("it ends", serving.agent.wait(&*id)).await.unwrap().text(), "right");
    })
    .await;
}

#[tokio::test]
async fn a_function_retries_a_step_reads_its_inbox_and_passes_files() {
    on_each(FUNCTIONS, async |source| {
        let serving = source.serve(&["--files=files"]).await;
        let mut flaky = serving.agent.stream("flaky").await.unwrap();
        assert_eq!(progress_of(&mut flaky).await, ["Attempt 1", "Attempt 2", "Attempt 3"]);
        assert_eq!(flaky.task().unwrap().text(), "1 key");

        let listening = serving.agent.submit("listen").await.unwrap().into_task().unwrap();
        assert_eq!(serving.task_for(listening.answer("A correction")).await.text(), "A correction");

        let mut bytes: Vec<u8> = (0..=250).cycle().take(20 << 20).collect();
        let file = serving.agent.upload("large.bin", "application/octet-stream", bytes.clone()).await.unwrap();
        let task = serving.task_for(Message::user(vec![Part::text("copy"), file])).await;
        let copy = serving.agent.download(&task.artifacts[0].parts[0]).await.unwrap();
        bytes.reverse();
        assert!(copy.bytes(usize::MAX).await.unwrap() == bytes);
    })
    .await;
}
