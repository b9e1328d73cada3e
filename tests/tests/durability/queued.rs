//! A turn that has only waited in its agent's queue outlives its server.

use std::future::pending;

use triwire::TaskState::*;
use triwire::{Agent, AgentError, Outcome, SendMessageRequest, Skill, Skills, Turn, json};
use triwire_tests::{Setup, behaviours};

use crate::support::{Restartable, serving};

/// Not resumable. `queue` leaves the queue only in a later run, `stuck` never, and the rest at once.
struct Queueing;

impl Agent for Queueing {
    async fn run(&self, turn: Turn) -> Result<Outcome, AgentError> {
        let text = turn.text();
        if text == "stuck" || text == "queue" && !turn.is_resumed() {
            turn.progress(if turn.is_resumed() { "queued again" } else { "queued" }).await?;
            return pending().await;
        }
        turn.leave_queue().await?;
        turn.progress("running").await?;
        match &*text {
            "ask" => Ok(Outcome::input_required("Well?")),
            "queue" => Ok(json!(turn.metadata()).to_string().into()),
            _ => pending().await,
        }
    }

    fn queues_turns(&self) -> bool {
        true
    }
}

behaviours!(
    async fn queued_turns_run_after_a_crash_or_a_restart_and_begun_ones_fail(setup: Setup) {
        for crashes in [true, false] {
            let mut server = Restartable::start(setup, || serving(Queueing)).await;
            let running = server.begun("work", "running").await;
            let first = server.begun(SendMessageRequest::new("queue").with_metadata(json!({ "n": 1 })), "queued").await;
            let question = server.client.send("ask").await.unwrap();
            let answer = server.begun(question.answer("queue"), "queued").await;
            if crashes {
                server.kill().await
            } else {
                server.stop().await
            }
            server.restart().await;
            assert_eq!(server.task_in(&first, Completed).await.text(), r#"{"n":1}"#);
            server.task_in(&answer, Completed).await;
            let reason = server.task_in(&running, Failed).await.text();
            assert!(reason.contains(if crashes { "was running" } else { "shut down" }), "{reason}");
        }
    }

    async fn skills_queue_beside_a_fallback_that_does_not(setup: Setup) {
        let agent = || {
            let queued = Skill::new("count", "Waits", |turn: Turn, _: Vec<u8>| async move {
                if !turn.is_resumed() {
                    turn.progress("queued").await?;
                    pending::<()>().await;
                }
                turn.leave_queue().await
            });
            Skills::new().queued().skill(queued).otherwise(async |turn: Turn| {
                turn.progress("running").await?;
                pending::<Result<(), AgentError>>().await
            })
        };
        let mut server = Restartable::start(setup, move || serving(agent())).await;
        let queued = server.begun("count [1]", "queued").await;
        let running = server.begun("anything else", "running").await;
        server.crash().await;
        server.task_in(&queued, Completed).await;
        server.task_in(&running, Failed).await;
    }

    async fn attempts_are_bounded_for_a_queued_turn_too(setup: Setup) {
        let server = || serving(Queueing).lifetimes(|lifetimes| lifetimes.resume_attempts = 1);
        let mut server = Restartable::start(setup, server).await;
        let id = server.begun("stuck", "queued").await;
        server.crash().await;
        server.task_when(&id, |task| task.text() == "queued again").await;
        server.crash().await;
        assert_eq!(server.task_in(&id, Failed).await.text(), "The server stopped 2 times while the task was queued.");
    }
);
