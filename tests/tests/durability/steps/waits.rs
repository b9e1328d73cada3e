//! Sleeping, and waiting for signals.

use std::time::Duration;

use futures_util::future::try_join_all;
use tokio::time::{Instant, sleep};
use triwire::Signaled::*;
use triwire::TaskState::*;
use triwire::{AgentError, ErrorKind, Outcome, Turn, Value, Wake, json};
use triwire_agents::Demo;

use super::{Effects, Local};
use crate::support::DAY;

#[tokio::test(start_paused = true)]
async fn sleeps_that_are_joined_each_end_on_time_and_hold_no_run() {
    let effects = Effects::default();
    let began = Instant::now();
    let agent = Local::new(effects.agent(move |turn, effects| async move {
        let after = async |days: u32| {
            turn.sleep(&format!("sleep {days}"), days * DAY).await?;
            let note = async |_| {
                effects.note(format!("{days} at {}", began.elapsed().as_secs() / 86_400));
                Ok(())
            };
            turn.step(format!("note {days}"), note).await
        };
        tokio::try_join!(after(3), after(1), after(2)).map(drop)
    }));
    let task = agent.waiting("go").await;
    assert_eq!((began.elapsed(), agent.handler.load().running_tasks), (Duration::ZERO, 0));
    agent.settled(&task).await;
    assert_eq!(effects.all(), ["1 at 1", "2 at 2", "3 at 3"]);
    assert_eq!(agent.events(&task).await, ["COMPLETED"]);
}

#[tokio::test(start_paused = true)]
async fn a_run_is_kept_while_another_branch_works_in_a_step_or_outside_one() {
    let effects = Effects::default();
    let agent = Local::new(effects.agent(async |turn, effects| {
        let work = async {
            sleep(Duration::from_secs(3600)).await;
            let slow = async |_| {
                sleep(Duration::from_secs(3600)).await;
                effects.note("worked");
                Ok(())
            };
            turn.step("slow", slow).await
        };
        tokio::select! {
            () = turn.canceled() => Ok(()),
            both = async { tokio::try_join!(turn.wait_for::<()>("go on", DAY), work) } => both.map(drop),
        }
    }));
    let task = agent.waiting("go").await;
    assert_eq!((task.state(), effects.all()), (Working, vec!["worked".into()]));
}

#[tokio::test(start_paused = true)]
async fn waits_in_spawned_tasks_and_in_large_joins_suspend_the_run_too() {
    let agent = Local::new(async |turn: Turn| {
        let theirs = turn.clone();
        let spawned = tokio::spawn(async move { theirs.wait_for::<u32>("spawned", DAY).await });
        let names: Vec<String> = (0..100).map(|number| number.to_string()).collect();
        let joined = try_join_all(names.iter().map(|name| turn.wait_for::<u32>(name, DAY))).await?;
        Ok((spawned.await?? + joined.iter().sum::<u32>()).to_string())
    });
    let task = agent.waiting("go").await;
    assert_eq!(task.state(), Working);
    for name in (0..100).rev().map(|number| number.to_string()).chain(["spawned".into()]) {
        assert_eq!(agent.handler.signal_task(&task.id, &name, 1).await.unwrap(), Delivered, "{name}");
    }
    assert_eq!(agent.settled(&task).await.text(), "101");
}

#[tokio::test(start_paused = true)]
async fn the_sender_of_a_signal_learns_what_became_of_it() {
    let agent = Local::new(async |turn: Turn| {
        let first: u32 = turn.wait_for("first", DAY).await?;
        let second: u32 = turn.wait_for("second", DAY).await?;
        let is_late = turn.wait_for::<u32>("third", DAY).await.is_err_and(|error| error.is_timeout());
        turn.sleep("linger", 5 * DAY).await?;
        Ok(json!([first, second, is_late]))
    });
    let task = agent.waiting("go").await;
    let signal = async |name: &str, value: u32| agent.handler.signal_task(&task.id, name, value).await.unwrap();
    assert_eq!([signal("second", 2).await, signal("second", 9).await], [Kept, AlreadyGiven]);
    assert_eq!([signal("first", 1).await, signal("first", 9).await], [Delivered, AlreadyGiven]);
    sleep(2 * DAY).await;
    assert_eq!(signal("third", 3).await, TooLate);
    assert_eq!(agent.settled(&task).await.data::<Value>().unwrap(), json!([1, 2, true]));
    assert_eq!([signal("first", 9).await, signal("fourth", 4).await], [AlreadyGiven, TooLate]);
    assert_eq!(agent.handler.signal_task("nothing", "first", 1).await.unwrap(), NoSuchTask);

    let large = agent.handler.signal_task(&task.id, "first", "x".repeat(2 << 20)).await;
    assert_eq!(large.unwrap_err().kind(), ErrorKind::TooLarge);
    assert_eq!(agent.handler.signal_task(&task.id, "", 1).await.unwrap_err().kind(), ErrorKind::InvalidParams);
}

#[tokio::test(start_paused = true)]
async fn a_select_takes_the_same_branch_in_every_run() {
    let agent = Local::new(async |turn: Turn| {
        let winner = tokio::select! {
            early = turn.wait_for::<()>("early", 9 * DAY) => early.map(|()| "signal")?,
            slept = turn.sleep("nap", DAY) => slept.map(|()| "nap")?,
        };
        let first: String = turn.step("remember", async |_| Ok(winner.to_owned())).await?;
        for day in 0..20 {
            turn.sleep(&format!("day {day}"), DAY).await?;
            assert_eq!(first, winner);
        }
        Ok(winner)
    });
    let signaled = agent.waiting("go").await;
    let napping = agent.waiting("go").await;
    assert_eq!(agent.handler.signal_task(&signaled.id, "early", ()).await.unwrap(), Delivered);
    sleep(2 * DAY).await;
    assert_eq!(agent.handler.signal_task(&napping.id, "early", ()).await.unwrap(), Kept);
    assert_eq!([agent.settled(&signaled).await.text(), agent.settled(&napping).await.text()], ["signal", "nap"]);
}

#[tokio::test(start_paused = true)]
async fn a_wait_by_outcome_and_its_wake_are_left_alone_by_steps_and_their_signals() {
    let agent = Local::new(async |turn: Turn| {
        let Some(Wake::Signal(value)) = turn.wake() else { return Ok(Outcome::waiting("by key", DAY)) };
        let kept: u32 = turn.wait_for("by name", DAY).await?;
        turn.sleep("nap", DAY).await?;
        Ok::<_, AgentError>(json!([value, kept]).into())
    });
    let task = agent.waiting("go").await;
    assert_eq!(agent.handler.signal_task(&task.id, "by name", 2).await.unwrap(), Kept);
    assert_eq!(agent.handler.signal("by key", 1).await.unwrap(), 1);
    assert_eq!(agent.settled(&task).await.data::<[u32; 2]>().unwrap(), [1, 2]);
}

#[tokio::test(start_paused = true)]
async fn the_demo_agent_takes_steps_and_waits_for_approval() {
    let demo = Local::new(Demo);
    let steps = demo.task("steps 3 2000").await;
    assert_eq!(demo.events(&steps).await, ["WORKING Step 0", "WORKING Step 1", "WORKING Step 2", "+ 3", "COMPLETED"]);

    let approved = demo.waiting("approve 60000").await;
    demo.handler.signal_task(&approved.id, "approval", json!({ "by": "ann" })).await.unwrap();
    assert_eq!(demo.settled(&approved).await.data::<Value>().unwrap(), json!({ "by": "ann" }));
    assert_eq!(demo.task("approve 60000").await.state(), Rejected);
}

#[tokio::test(start_paused = true)]
async fn a_replay_waits_for_a_branch_that_is_on_its_way_to_the_step_that_won() {
    let agent = Local::new(async |turn: Turn| {
        let work = async {
            sleep(Duration::from_millis(100)).await;
            turn.step("work", async |_| Ok("worked".to_owned())).await
        };
        let winner = tokio::select! {
            worked = work => worked?,
            slept = turn.sleep("time limit", DAY) => slept.map(|()| "late".into())?,
        };
        turn.sleep("then", 2 * DAY).await.map(|()| winner)
    });
    assert_eq!(agent.task("go").await.text(), "worked");
}
