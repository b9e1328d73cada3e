//! Steps on each real store, through restarts, and across replicas.

use std::time::Duration;

use futures_util::future::{join_all, try_join_all};
use triwire::Signaled::*;
use triwire::TaskState::*;
use triwire::store::{Scope, Selection, TaskKey};
use triwire::{Agent, AgentError, Message, Outcome, Store, Turn, json};
use triwire_tests::{Gate, Replica, Schema, Setup, behaviours, events_of, eventually, store_behaviours};

use super::{Effects, events};
use crate::support::{DAY, Restartable, demo, serving};

/// Pays once its gate opens, and then gives the messages and the signal that came meanwhile.
#[derive(Clone, Default)]
struct Teller {
    effects: Effects,
    gate: Gate,
}

impl Agent for Teller {
    async fn run(&self, turn: Turn) -> Result<Outcome, AgentError> {
        let pay = async |_| {
            self.effects.note("begun");
            self.gate.cancelled().await;
            Ok(7)
        };
        let receipt = turn.step("pay", pay).uninterruptible().await?;
        let approval: u32 = turn.wait_for("approval", DAY).await?;
        let mut heard = Vec::new();
        while let Some(message) = turn.try_next_message().await? {
            heard.push(message.text());
        }
        Ok(format!("{receipt} {approval} {}", heard.join(" ")).into())
    }

    fn is_resumable(&self) -> bool {
        true
    }

    fn takes_messages(&self, _: &triwire::Task) -> bool {
        true
    }

    async fn clean_up(&self, turn: Turn) -> Result<(), AgentError> {
        self.effects.note(format!("refund {:?}", turn.step_result::<u32>("pay")?));
        Ok(())
    }
}

impl Teller {
    async fn has(&self, effect: &str, times: usize) {
        eventually(effect, async || (self.effects.count(effect) == times).then_some(())).await;
    }
}

async fn paying(setup: Setup) -> (Teller, Restartable, triwire::Task) {
    let teller = Teller::default();
    let agent = teller.clone();
    let server = Restartable::start(setup, move || serving(agent.clone())).await;
    let task = server.client.submit("pay").await.unwrap().into_task().unwrap();
    teller.has("begun", 1).await;
    (teller, server, task)
}

behaviours!(
    async fn messages_and_a_signal_reach_a_running_task_and_leave_its_step_going(setup: Setup) {
        let (teller, server, task) = paying(setup).await;
        for text in ["one", "two"] {
            server.client.submit(task.answer(text)).await.unwrap();
        }
        assert_eq!(server.handler().signal_task(&task.id, "approval", 1).await.unwrap(), Kept);
        teller.gate.cancel();
        let task = server.task_in(&task.id, Completed).await;
        assert_eq!((&*task.text(), task.history.len(), teller.effects.count("begun")), ("7 1 one two", 3, 1));
    }
);

store_behaviours!(
    async fn mail_that_comes_around_a_crash_is_kept_and_the_task_is_resumed(setup: Setup) {
        let (teller, mut server, task) = paying(setup).await;
        server.client.submit(task.answer("before")).await.unwrap();
        server.crash().await;
        server.handler().signal_task(&task.id, "approval", 1).await.unwrap();
        server.client.submit(task.answer("after")).await.unwrap();
        teller.has("begun", 2).await;
        teller.gate.cancel();
        assert_eq!(server.task_in(&task.id, Completed).await.text(), "7 1 before after");
    }

    async fn a_result_that_comes_after_a_cancel_is_stored_and_makes_no_event(setup: Setup) {
        let (teller, server, task) = paying(setup).await;
        server.client.submit(task.answer("mail first")).await.unwrap();
        let mut stream = server.client.subscribe(&task.id).await.unwrap();
        server.client.cancel_task(&task.id).await.unwrap();
        events_of(&mut stream).await;
        teller.gate.cancel();
        teller.has("refund Some(7)", 1).await;
        assert_eq!(server.handler().until_waiting(&task.id).await.unwrap().state(), Canceled);

        let key = TaskKey::new(Scope::default(), &task.id);
        let stored = server.store().select(&key, Selection::RUN_STATE).await.unwrap().run_state;
        assert_eq!(stored.checkpoints["triwire/step/pay"].value["result"], 7);
        let mut rest = server.client.subscribe_after(&task.id, stream.position().unwrap()).await.unwrap();
        assert_eq!(events_of(&mut rest).await, []);
    }

    async fn of_signals_that_race_each_other_and_the_deadline_the_one_that_is_told_so_counts(setup: Setup) {
        let server = Restartable::start(setup, demo).await;
        let race = async |millis: u64| {
            let task = server.client.submit(format!("approve {millis}")).await.unwrap().into_task().unwrap();
            tokio::time::sleep(Duration::from_millis(20)).await;
            let told = try_join_all((0..3).map(|value| server.handler().signal_task(&task.id, "approval", value)));
            let told = told.await.unwrap();
            let winners: Vec<_> = (0..3).filter(|value| matches!(told[*value], Delivered | Kept)).collect();
            let task = server.client.wait(&task.id).await.unwrap();
            assert_eq!(Vec::from_iter(task.data::<usize>().ok()), winners, "{told:?}");
        };
        join_all((0..40).chain([60_000]).map(race)).await;
    }

    async fn no_message_is_missed_by_a_run_that_is_about_to_wait(setup: Setup) {
        let server = Restartable::start(setup, demo).await;
        let task = server.client.submit("listen").await.unwrap().into_task().unwrap();
        let mut expected = String::new();
        for number in 0..60 {
            expected += &format!("{number},");
            server.client.submit(task.answer(format!("{number},"))).await.unwrap();
            if number % 3 == 2 {
                server.task_when(&task.id, |task| task.text() == expected).await;
            }
        }
        let done = server.client.send(task.answer("done")).await.unwrap().into_task().unwrap();
        assert_eq!((done.text(), done.history.len()), (expected, 62));
        let latest = server.client.get_task(triwire::GetTaskRequest::new(&task.id).with_history_length(40)).await;
        assert_eq!(latest.unwrap().history, done.history[22..]);
    }

    async fn a_question_and_a_wait_outlive_their_server(setup: Setup) {
        let agent = async |turn: Turn| {
            turn.progress("begun").await?;
            let name: String = turn.ask("name", "Name?").await?;
            Ok(json!([turn.text(), name, turn.wait_for::<u64>("approval", DAY).await?.to_string()]))
        };
        let mut server = Restartable::start(setup, move || serving(agent)).await;
        let task = server.client.send("claim").await.unwrap().into_task().unwrap();
        server.crash().await;
        server.client.submit(task.answer(Message::user("Bob"))).await.unwrap();
        server.handler().until_waiting(&task.id).await.unwrap();
        server.crash().await;
        assert_eq!(server.handler().signal_task(&task.id, "approval", u64::MAX).await.unwrap(), Delivered);
        let done = server.task_in(&task.id, Completed).await;
        assert_eq!(done.data::<triwire::Value>().unwrap(), json!(["claim", "Bob", u64::MAX.to_string()]));
        let expected = ["WORKING begun", "INPUT_REQUIRED Name?", "WORKING", "+", "COMPLETED"];
        assert_eq!(events(&server.client, &task.id).await, expected);
    }
);

#[tokio::test(flavor = "multi_thread")]
async fn mail_and_a_cancel_through_another_replica_leave_the_step_with_its_own() {
    let schema = Schema::new();
    let teller = Teller::default();
    let own = Replica::start(serving(teller.clone()), &schema.url(), &[]).await;
    let other = Replica::start(serving(teller.clone()), &schema.url(), &[]).await;
    let [by_own, by_other] = [&own, &other].map(|replica| triwire::Client::new(replica.running().handler().clone()));
    let kept = by_own.submit("pay").await.unwrap().into_task().unwrap();
    let canceled = by_own.submit("pay").await.unwrap().into_task().unwrap();
    teller.has("begun", 2).await;

    by_other.submit(kept.answer("one")).await.unwrap();
    other.running().handler().signal_task(&kept.id, "approval", 1).await.unwrap();
    by_other.cancel_task(&canceled.id).await.unwrap();
    eventually("the run has taken its clean-up back", async || {
        let store = triwire::PostgresStore::open(&schema.url()).await.unwrap();
        let head = store.select(&TaskKey::new(Scope::default(), &canceled.id), Selection::STATUS).await.unwrap().head;
        (head.epoch == 3).then_some(())
    })
    .await;
    other.stop().await;
    teller.gate.cancel();
    assert_eq!(by_own.wait(&kept.id).await.unwrap().text(), "7 1 one");
    teller.has("refund Some(7)", 1).await;
    assert_eq!(teller.effects.all().len(), 3);
}
