//! Canceling a task.

use std::time::Duration;

use triwire::TaskState::*;
use triwire::{Call, Error, ErrorKind, Interceptor, Operation, Reply, Turn, json};
use triwire_tests::{Gate, Setup, behaviours, events_of, events_until, json_behaviours, soon};

use crate::support::{gated, states};

/// Lets a send through, and times out on whatever follows its task.
struct ImpatientProxy;

impl Interceptor for ImpatientProxy {
    async fn after(&self, call: &Call, result: &mut triwire::Result<Reply>) {
        if matches!(call.operation, Operation::SubscribeToTask | Operation::GetTask) {
            *result = Err(Error::new(ErrorKind::Timeout, "Gateway Timeout"));
        }
    }
}

#[tokio::test]
async fn a_timeout_that_is_not_the_callers_cancels_nothing() {
    let agent = Setup::default().demo().await;
    let proxied = agent.with_interceptor(ImpatientProxy).with_patience(Duration::ZERO);
    let failed = proxied.send_or_cancel("sleep 600000", Duration::from_secs(600)).await.unwrap_err();
    assert_eq!(failed.message(), "Gateway Timeout");
    assert!(!agent.get_task(&failed.metadata()["taskId"]).await.unwrap().state().is_settled());
}

behaviours!(
    async fn a_send_that_runs_out_of_time_can_take_its_task_with_it(setup: Setup) {
        let agent = setup.demo().await;
        let late = agent.send_or_cancel("sleep 600000", Duration::from_secs(2)).await.unwrap_err();
        assert_eq!(late.kind(), ErrorKind::Timeout);
        assert_eq!(agent.get_task(&late.metadata()["taskId"]).await.unwrap().state(), Canceled);
        let brief = triwire::SendMessageConfiguration::new().with_history_length(0);
        let brief = triwire::SendMessageRequest::new("sleep 20").with_configuration(brief);
        assert_eq!(agent.send_or_cancel(brief, Duration::MAX).await.unwrap().into_task().unwrap().history, []);
        for (text, state) in [("sleep 20", Some(Completed)), ("ask", Some(InputRequired)), ("reply hi", None)] {
            assert_eq!(agent.send_or_cancel(text, Duration::from_secs(60)).await.unwrap().state(), state);
        }
    }

    async fn canceling_a_paused_task_is_stored_and_announced(setup: Setup) {
        let agent = setup.demo().await;
        let task = agent.task("ask").await;
        let mut subscription = agent.subscribe(&task.id).await.unwrap();
        let canceled = agent.cancel_task(&task.id).await.unwrap();
        assert_eq!(canceled.state(), Canceled);
        assert_eq!(states(&events_of(&mut subscription).await), [InputRequired, Canceled]);
        assert_eq!(agent.get_task(&task.id).await.unwrap(), canceled);
    }

    async fn an_agent_that_ignores_cancellation_is_canceled_all_the_same(setup: Setup) {
        let (gate, stubborn) = gated();
        let agent = setup.serve(stubborn).await;
        let mut stream = agent.stream("work").await.unwrap();
        events_until(&mut stream, Working).await;
        let id = stream.task().unwrap().id.clone();
        agent.task_when(&id, |task| task.text() == "waiting").await;

        let canceled = agent.cancel_task(&id).await.unwrap();
        assert_eq!((canceled.state(), canceled.text()), (Canceled, "waiting".into()));
        assert_eq!(states(&events_of(&mut stream).await).last(), Some(&Canceled));

        gate.cancel();
        agent.running.handler().shutdown(triwire_tests::PATIENCE).await;
        assert_eq!(agent.get_task(&id).await.unwrap(), canceled);
    }

    async fn a_cancel_that_races_completion_has_one_winner(setup: Setup) {
        let agent = setup.demo().await;
        for round in 0..24 {
            let mut stream = agent.stream(format!("sleep {}", round % 8)).await.unwrap();
            stream.next().await.unwrap().unwrap();
            let id = stream.task().unwrap().id.clone();
            let winner = match agent.cancel_task(&id).await {
                Ok(task) => task.state(),
                Err(error) => {
                    assert_eq!(error.kind(), ErrorKind::TaskNotCancelable);
                    Completed
                }
            };
            assert_eq!(states(&events_of(&mut stream).await), [Working, winner]);
            assert_eq!(agent.get_task(&id).await.unwrap().state(), winner);
        }
    }

    async fn canceling_twice_gives_the_canceled_task_again(setup: Setup) {
        let agent = setup.demo().await;
        let task = agent.submitted("sleep 600000").await;
        let first = agent.cancel_task(&task.id).await.unwrap();
        assert_eq!(first.state(), Canceled);
        assert_eq!(agent.cancel_task(&task.id).await.unwrap(), first);
    }

    async fn a_finished_task_cannot_be_canceled(setup: Setup) {
        let agent = setup.demo().await;
        for text in ["hello", "fail", "reject"] {
            let task = agent.task(text).await;
            assert_eq!(agent.cancel_task(&task.id).await.unwrap_err().kind(), ErrorKind::TaskNotCancelable);
            assert_eq!(agent.get_task(&task.id).await.unwrap(), task);
        }
    }

    async fn a_blocking_send_returns_when_its_task_is_canceled(setup: Setup) {
        let agent = setup.demo().await;
        let message = triwire::Message::user("sleep 600000");
        let task = agent.submitted(message.clone()).await;
        let (blocked, canceled) = tokio::join!(agent.task(message), agent.cancel_task(&task.id));
        assert_eq!(blocked, canceled.unwrap());
    }

    async fn a_canceled_run_is_told_cannot_report_and_is_dropped_after_its_grace(setup: Setup) {
        let (tell, mut told) = tokio::sync::mpsc::unbounded_channel();
        let dropped = Gate::new();
        let on_drop = dropped.clone();
        let run = move |turn: Turn| {
            let (tell, guard) = (tell.clone(), on_drop.clone().drop_guard());
            async move {
                let _guard = guard;
                turn.canceled().await;
                tell.send((turn.is_canceled(), turn.artifact("late").await.is_err()))?;
                std::future::pending::<()>().await;
                Ok(())
            }
        };
        let agent = setup.serve_with(run, |server| server.cancel_grace(Duration::from_millis(50))).await;
        let task = agent.submitted("work").await;
        agent.cancel_task(&task.id).await.unwrap();
        assert_eq!(told.recv().await, Some((true, true)));
        soon("the run is dropped", dropped.cancelled()).await;
        assert_eq!(agent.get_task(&task.id).await.unwrap().artifacts, []);
    }
);

json_behaviours!(
    async fn a_cancel_that_comes_too_late_has_its_own_code(setup: Setup) {
        let agent = setup.demo().await;
        let task = agent.task("hello").await;
        agent.raw.call(Operation::CancelTask, json!({ "id": task.id })).await.refused(-32002, 400);
    }
);
