//! Retention, expiry, time limits and deletion.

use std::time::Duration;

use tokio::sync::mpsc;
use triwire::TaskState::*;
use triwire::{Agent, AgentError, Auth, Caller, ErrorKind, ListTasksRequest, Message, Outcome, ServerOptions, Turn};
use triwire_tests::{Setup, behaviours, eventually, soon};

use crate::support::DAY;

/// Books something, and gives it back when its task is called off.
struct Booker(mpsc::UnboundedSender<String>);

impl Agent for Booker {
    async fn run(&self, turn: Turn) -> Result<Outcome, AgentError> {
        turn.checkpoint("booking", &turn.text()).await?;
        turn.progress("booked").await?;
        match &*turn.text() {
            "pause" => Ok(Outcome::input_required("booked")),
            "wait" => Ok(Outcome::waiting("never", DAY)),
            _ => std::future::pending().await,
        }
    }

    async fn clean_up(&self, turn: Turn) -> Result<(), AgentError> {
        Ok(self.0.send(turn.restore("booking")?.unwrap_or_default())?)
    }
}

async fn booker(setup: Setup, flags: &[&str]) -> (triwire_tests::Served, mpsc::UnboundedReceiver<String>) {
    let ((tell, told), options) = (mpsc::unbounded_channel(), ServerOptions::parse(flags.iter().copied()).unwrap());
    (
        setup.serve_with(Booker(tell), |server| server.options(options).cancel_grace(Duration::from_millis(50))).await,
        told,
    )
}

behaviours!(
    async fn finished_tasks_are_deleted_in_time_and_others_stay(setup: Setup) {
        let agent = setup.demo_with_flags(&["--keep-finished=200ms"]).await;
        let (paused, message) = (agent.task("ask").await, Message::user("hello"));
        let finished = agent.task(message.clone()).await;
        eventually("it is deleted", async || agent.get_task(&finished.id).await.err()).await;
        assert_eq!((agent.get_task(&paused.id).await.unwrap(), agent.task_count().await), (paused, 1));
        assert_ne!(agent.task(message).await.id, finished.id);
    }

    async fn a_question_that_gets_no_answer_expires(setup: Setup) {
        let (agent, mut given_back) = booker(setup, &["--expire-paused=100ms"]).await;
        let (waiting, paused) = (agent.submitted("wait").await, agent.task("pause").await);
        assert!(agent.task_in(&paused.id, Canceled).await.text().contains("expired"));
        assert_eq!(soon("the agent hears", given_back.recv()).await.unwrap(), "pause");
        assert_eq!(agent.get_task(&waiting.id).await.unwrap().state(), Working);
    }

    async fn a_run_past_its_time_limit_fails_and_is_cleaned_up_after(setup: Setup) {
        let (agent, mut given_back) = booker(setup, &["--max-run-time=200ms"]).await;
        let task = agent.task("work").await;
        assert!(task.state() == Failed && task.text().contains("limit of 200ms"), "{task:?}");
        assert_eq!(soon("the agent hears", given_back.recv()).await.unwrap(), "work");
    }

    async fn the_agent_hears_once_of_each_cancel_whether_or_not_it_was_running(setup: Setup) {
        let (agent, mut given_back) = booker(setup, &[]).await;
        for text in ["work", "pause", "wait"] {
            let id = agent.submitted(text).await.id;
            agent.task_when(&id, |task| task.text() == "booked").await;
            agent.cancel_task(&id).await.unwrap();
            agent.cancel_task(&id).await.unwrap();
            assert_eq!(soon("the agent hears", given_back.recv()).await.unwrap(), text);
        }
        agent.running.shutdown().await;
        assert!(given_back.try_recv().is_err());
    }

    async fn deleting_a_task_stops_its_run_and_ends_its_streams(setup: Setup) {
        let agent = setup.demo().await;
        let (handler, id) = (agent.running.handler(), agent.submitted("sleep 600000").await.id);
        let stream = agent.subscribe(&id).await.unwrap();
        let stranger = handler.delete_task("", Some(&Caller::new("bob")), &id).await;
        assert_eq!(stranger.unwrap_err().kind(), ErrorKind::TaskNotFound);
        handler.delete_task("", None, &id).await.unwrap();
        assert_eq!(stream.finish().await.unwrap_err().kind(), ErrorKind::TaskNotFound);
        soon("no run is left", handler.shutdown(DAY)).await;
    }

    async fn all_of_one_callers_tasks_are_deleted_in_every_tenant(setup: Setup) {
        let ann = Caller::new("ann").with_realm("staff");
        let tokens = Auth::bearer([(ann.clone(), "ann"), ("bob".into(), "bob")]);
        let agent = setup.demo_with(|server| server.accept(tokens).tenant("acme").unwrap()).await;
        let [as_ann, as_bob] =
            ["Bearer ann", "Bearer bob"].map(|token| agent.with_parameter("authorization", token).unwrap());
        futures_util::future::try_join_all((0..120).map(|_| as_ann.send("hello"))).await.unwrap();
        as_ann.with_tenant("acme").send("ask").await.unwrap();
        as_bob.send("hello").await.unwrap();
        assert_eq!(agent.running.handler().delete_tasks_of(Some(&ann)).await.unwrap(), 121);
        for (client, left) in [(as_ann.with_tenant("acme"), 0), (as_ann, 0), (as_bob, 1)] {
            assert_eq!(client.list_tasks(ListTasksRequest::new()).await.unwrap().total_size, left);
        }
    }
);
