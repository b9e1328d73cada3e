//! A task that waits for days, with no run.

use std::time::Duration;

use triwire::TaskState::*;
use triwire::{AgentError, Client, ErrorKind, Handler, Outcome, StreamResponse, Turn, Wake, json};
use triwire_tests::{Setup, behaviours, events_of, events_until, eventually};

use crate::support::{DAY, Restartable, serving};

/// Waits on the key that its message names, and then says what woke it. Each run adds a chunk.
async fn approver(turn: Turn) -> Result<Outcome, AgentError> {
    turn.more_chunks("runs").send("run;").await?;
    let ended = |how: String| Outcome::completed().with_message(how);
    Ok(match (turn.wake(), turn.text()) {
        (Some(Wake::Signal(value)), key) => ended(format!("{key} {value} {:?}", turn.restore::<u8>("order")?)),
        (Some(_), _) => ended("deadline".into()),
        (None, answer) if !turn.is_first() => ended(answer),
        (None, key) if key == "login" => Outcome::auth_required("Log in").or_signal(key, DAY),
        (None, key) => {
            turn.checkpoint("order", &7).await?;
            Outcome::waiting(&key, if key == "soon" { Duration::from_millis(50) } else { DAY }).with_message("waiting")
        }
    })
}

async fn waiting(client: &Client, key: &str) -> String {
    let mut stream = client.stream(key).await.unwrap();
    while stream.task().and_then(|task| task.status_message()).is_none() {
        stream.next().await.unwrap().unwrap();
    }
    stream.task().unwrap().id.clone()
}

async fn outcome(client: &Client, id: &str) -> (String, String) {
    let done = async || client.get_task(id).await.ok().filter(|task| task.state() == Completed);
    let task = eventually("the task completes", done).await;
    (task.artifacts[0].text(), task.status_message().unwrap().text())
}

fn after_two_runs(how: &str) -> (String, String) {
    ("run;run;".into(), how.into())
}

behaviours!(
    async fn a_signal_runs_the_agent_again_while_its_stream_stays_open(setup: Setup) {
        let agent = setup.serve_with(approver, |server| server.limits(|limits| limits.running_tasks = 1)).await;
        let id = waiting(&agent, "order").await;
        let mut stream = agent.subscribe(&id).await.unwrap();
        eventually("the wait holds no run", async || agent.submit("other").await.ok()).await;
        assert_eq!(agent.running.handler().signal("order", json!({ "ok": true })).await.unwrap(), 1);
        assert_eq!(events_of(&mut stream).await.last().and_then(StreamResponse::state), Some(Completed));
        assert_eq!(outcome(&agent, &id).await, after_two_runs(r#"order {"ok":true} Some(7)"#));
    }

    async fn a_waiting_task_takes_no_message(setup: Setup) {
        let agent = setup.serve(approver).await;
        let task = agent.get_task(waiting(&agent, "order").await).await.unwrap();
        assert_eq!(
            (task.state(), agent.refusal(task.answer("x")).await.kind()),
            (Working, ErrorKind::UnsupportedOperation)
        );
    }

    async fn a_deadline_runs_the_agent_again_and_a_blocking_call_waits_for_it(setup: Setup) {
        let agent = setup.serve(approver).await;
        let task = agent.task("soon").await;
        assert_eq!((task.state(), outcome(&agent, &task.id).await), (Completed, after_two_runs("deadline")));
    }

    async fn a_signal_that_comes_before_its_wait_is_kept(setup: Setup) {
        let agent = setup.serve(approver).await;
        assert_eq!(agent.running.handler().signal("order", 1).await.unwrap(), 0);
        assert_eq!(outcome(&agent, &agent.task("order").await.id).await, after_two_runs("order 1 Some(7)"));
    }

    async fn signals_that_race_each_other_and_the_deadline_cause_one_run(setup: Setup) {
        let agent =
            setup.serve_with(approver, |server| server.lifetimes(|all| all.early_signal = Duration::ZERO)).await;
        for millis in [0, 40, 50, 60] {
            let id = waiting(&agent, "soon").await;
            tokio::time::sleep(Duration::from_millis(millis)).await;
            let signals = futures_util::future::join_all((0..4).map(|_| agent.running.handler().signal("soon", 1)));
            let woken: usize = signals.await.into_iter().map(Result::unwrap).sum();
            assert_eq!(outcome(&agent, &id).await, after_two_runs(["deadline", "soon 1 Some(7)"][woken]));
        }
    }

    async fn a_wait_is_untouched_by_a_crash_and_a_deploy_even_of_an_agent_that_cannot_resume(setup: Setup) {
        let mut server = Restartable::start(setup, || serving(approver)).await;
        let id = waiting(&server.client, "order").await;
        server.handler().signal("early", 2).await.unwrap();
        let before = server.client.get_task(&id).await.unwrap();
        server.crash().await;
        server.stop().await;
        server.restart().await;
        assert_eq!(server.task_in(&id, Working).await, before);
        server.handler().signal("order", 1).await.unwrap();
        assert_eq!(outcome(&server.client, &id).await, after_two_runs("order 1 Some(7)"));
        assert_eq!(
            outcome(&server.client, &waiting(&server.client, "early").await).await,
            after_two_runs("early 2 Some(7)")
        );
    }

    async fn auth_required_goes_on_by_a_signal_or_by_an_answer(setup: Setup) {
        let agent = setup.serve(approver).await;
        let (signaled, answered) = (agent.task("login").await, agent.task("login").await);
        assert_eq!(signaled.state(), AuthRequired);
        agent.task(answered.answer("by hand")).await;
        let mut stream = agent.subscribe(&signaled.id).await.unwrap();
        assert_eq!(agent.running.handler().signal("login", true).await.unwrap(), 1);
        events_until(&mut stream, Working).await;
        assert_eq!(outcome(&agent, &signaled.id).await, after_two_runs("login true None"));
        assert_eq!(outcome(&agent, &answered.id).await, after_two_runs("by hand"));
    }
);

#[tokio::test(start_paused = true)]
async fn a_wait_lasts_until_its_deadline() {
    let agent = Client::new(Handler::new(triwire_agents::Demo::card(), approver));
    let began = tokio::time::Instant::now();
    assert_eq!(agent.send("order").await.unwrap().task().unwrap().status_message().unwrap().text(), "deadline");
    assert!(began.elapsed().abs_diff(DAY) < Duration::from_secs(60), "{:?}", began.elapsed());
}
