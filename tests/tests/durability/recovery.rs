//! A task whose runner died is never left running.

use std::future::pending;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;

use triwire::TaskState::*;
use triwire::{AgentError, AgentExtension, Auth, Caller, ErrorKind, Message, Outcome, SendMessageRequest, Turn, json};
use triwire_tests::{Setup, behaviours};

use crate::support::{Restartable, demo, serving};

/// Counts its runs in a checkpoint, says the count, and finishes only in its fourth.
async fn counting(turn: Turn) -> Result<Outcome, AgentError> {
    let run = turn.restore::<u32>("runs")?.unwrap_or_default() + 1;
    assert_eq!(turn.is_resumed(), run > 1);
    turn.checkpoint("runs", &run).await?;
    turn.progress(format!("run {run}")).await?;
    if run < 4 { pending().await } else { Ok(Outcome::completed().with_message("done")) }
}

behaviours!(
    async fn by_default_a_task_whose_server_died_fails_and_says_why(setup: Setup) {
        let mut server = Restartable::start(setup, || serving(counting)).await;
        let id = server.begun("work", "run 1").await;
        let stream = server.client.subscribe(&id).await.unwrap();
        server.crash().await;
        let task = stream.finish().await.unwrap().into_task().unwrap();
        assert!(task.state() == Failed && task.text().contains("server stopped"), "{task:?}");
    }

    async fn a_resumed_run_has_its_checkpoint_its_caller_and_all_that_was_stored(setup: Setup) {
        const EXTENSION: &str = "https://example.com/ext";
        let agent = |turn: Turn| async move {
            if !turn.is_resumed() {
                turn.checkpoint("step", "the checkpoint").await?;
                turn.chunks("text").send("after it").await?;
                return pending().await;
            }
            let caller = turn.caller().unwrap();
            Ok(json!([
                [turn.restore::<String>("step")?.unwrap(), turn.task().text(), turn.text()],
                [caller.id(), caller.claim("plan"), turn.metadata(), turn.has_extension(EXTENSION), turn.is_first()],
                turn.parameters().get("authorization"),
            ]))
        };
        let mut server = Restartable::start(setup, move || {
            let ann = Auth::bearer([(Caller::new("ann").with_claims([("plan", "gold")]), "token")]);
            serving(agent).resumable().accept(ann).extension(AgentExtension::new().with_uri(EXTENSION))
        })
        .await;
        server.client =
            server.client.with_parameter("authorization", "Bearer token").unwrap().with_extension(EXTENSION).unwrap();
        let id = server.begun(SendMessageRequest::new("work").with_metadata([("trace", 1)]), "after it").await;
        assert!(!json!(server.client.get_task(&id).await.unwrap()).to_string().contains("the checkpoint"));
        server.crash().await;
        let task = server.task_in(&id, Completed).await;
        let expected =
            json!([["the checkpoint", "after it", "work"], ["bearer ann", "gold", { "trace": 1 }, true, true], null]);
        assert_eq!(task.artifacts[1].parts[0].as_data(), Some(&expected));
    }

    async fn attempts_are_bounded(setup: Setup) {
        let server = || serving(counting).resumable().lifetimes(|lifetimes| lifetimes.resume_attempts = 1);
        let mut server = Restartable::start(setup, server).await;
        let id = server.begun("work", "run 1").await;
        server.crash().await;
        server.task_when(&id, |task| task.text() == "run 2").await;
        server.crash().await;
        assert!(server.task_in(&id, Failed).await.text().contains("stopped 2 times"));
    }

    async fn an_orderly_handover_spends_no_attempt_and_a_stream_goes_on_through_it(setup: Setup) {
        let server = || serving(counting).resumable().lifetimes(|lifetimes| lifetimes.resume_attempts = 0);
        let mut server = Restartable::start(setup, server).await;
        let (client, message) = (server.client.clone(), Message::user("work"));
        let id = server.begun(message.clone(), "run 1").await;
        let mut stream = client.stream(message).await.unwrap();
        for run in 1..4 {
            server.task_when(&id, |task| task.text() == format!("run {run}")).await;
            server.stop().await;
            server.restart().await;
        }
        assert_eq!(triwire_tests::events_of(&mut stream).await.len(), 5);
        assert_eq!(stream.finish().await.unwrap().text(), "done");
    }

    async fn a_run_can_tell_a_handover_from_a_cancel(setup: Setup) {
        let handed_over = Arc::new(AtomicBool::new(false));
        let seen = handed_over.clone();
        let agent = move |turn: Turn| {
            let seen = seen.clone();
            async move {
                turn.progress("running").await?;
                turn.canceled().await;
                seen.store(turn.is_handed_over(), SeqCst);
                Ok(())
            }
        };
        let mut server = Restartable::start(setup, move || serving(agent.clone()).resumable()).await;
        let id = server.begun("work", "running").await;
        server.stop().await;
        assert!(handed_over.load(SeqCst));
        server.restart().await;
        let mut log = server.client.subscribe_after(&id, 3).await.unwrap();
        triwire_tests::events_until(&mut log, Working).await;
        server.client.cancel_task(&id).await.unwrap();
        server.stop().await;
        assert!(!handed_over.load(SeqCst));
    }

    async fn a_paused_task_and_the_memory_of_its_messages_carry_on(setup: Setup) {
        let mut server = Restartable::start(setup, demo).await;
        let message = Message::user("ask");
        let paused = server.client.send(message.clone()).await.unwrap().into_task().unwrap();
        server.crash().await;
        assert_eq!(server.task_in(&paused.id, InputRequired).await, paused);
        assert_eq!(server.client.send(message).await.unwrap().task(), Some(&paused));
        assert_eq!(server.client.send(paused.answer("blue")).await.unwrap().text(), "blue");
    }

    async fn checkpoints_outlive_a_pause_and_can_be_read_from_the_context(setup: Setup) {
        let agent = |turn: Turn| async move {
            let (own, earlier) = (turn.restore::<String>("word")?, turn.restore_from_context::<String>("word").await?);
            turn.checkpoint("word", &turn.text()).await?;
            assert_eq!(turn.restore("word")?, Some(turn.text()));
            Ok(Outcome::input_required(json!([own, earlier]).to_string()))
        };
        let agent = setup.serve(agent).await;
        let first = agent.task("one").await;
        assert_eq!(agent.task(first.answer("two")).await.text(), r#"["one",null]"#);
        assert_eq!(
            agent.task(Message::user("three").with_context_id(&first.context_id)).await.text(),
            r#"[null,"two"]"#
        );
    }

    async fn a_checkpoint_or_signal_past_the_limit_is_refused(setup: Setup) {
        let agent =
            |turn: Turn| async move { Ok(turn.checkpoint("big", &"x".repeat(2000)).await.unwrap_err().to_string()) };
        let agent = setup.serve_with(agent, |server| server.limits(|limits| limits.checkpoint_bytes = 1000)).await;
        assert!(agent.task("work").await.text().contains("limit of 1000 bytes"));
        assert_eq!(
            agent.running.handler().signal("key", "x".repeat(2000)).await.unwrap_err().kind(),
            ErrorKind::TooLarge
        );
    }
);
