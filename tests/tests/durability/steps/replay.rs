//! A function that runs again from the top repeats no finished step and no report.

use std::sync::atomic::{AtomicU32, Ordering};

use triwire::TaskState::*;
use triwire::{AgentError, Outcome, Skill, Skills, Turn, testing};

use super::{Effects, Local, resumable};
use crate::support::DAY;

#[tokio::test(start_paused = true)]
async fn whatever_the_crash_each_report_is_shown_once_and_only_the_last_step_is_repeated() {
    let mut rounds = 0;
    for store in testing::crashes() {
        let effects = Effects::default();
        let agent = effects.agent(async |turn, effects| {
            turn.progress("begun").await?;
            let mut log = turn.chunks("log");
            for (step, text) in [("0", "a"), ("1", "b"), ("2", "a")] {
                let work = async |_| effects.done(step);
                turn.step(step, work).await?;
                turn.progress(text).await?;
                log.send(text).await?;
                turn.sleep(&format!("after {step}"), DAY).await?;
            }
            log.finish("").await?;
            turn.artifact("whole").await?;
            turn.sleep("last", DAY).await
        });
        let agent = Local::of(resumable(agent).store(store));
        let task = agent.task("go").await;
        let expected = "WORKING begun|WORKING a|+ a|WORKING b|+ b|WORKING a|+ a|+|+ whole|COMPLETED";
        assert_eq!(agent.events(&task).await.join("|"), expected);
        let mut done = effects.all();
        assert!(done.len() <= 4, "{done:?}");
        done.dedup();
        assert_eq!(done, ["0", "1", "2"]);
        rounds += 1;
    }
    assert!(rounds > 10, "{rounds}");
}

#[tokio::test(start_paused = true)]
async fn a_skills_first_progress_is_stored_with_its_first_step_however_slow_the_machine() {
    for store in testing::crashes() {
        let skill = Skill::new("wait", "Waits.", async |turn: Turn, _: String| {
            std::thread::sleep(std::time::Duration::from_millis(2));
            turn.progress("begun").await?;
            turn.sleep("first", DAY).await
        });
        let agent = Local::of(resumable(Skills::new().skill(skill)).store(store));
        let task = agent.task("go").await;
        assert_eq!(agent.events(&task).await, ["WORKING", "WORKING begun", "COMPLETED"]);
    }
}

#[tokio::test(start_paused = true)]
async fn branches_that_replay_in_another_order_lose_and_repeat_no_report() {
    for store in testing::crashes() {
        let agent = async |turn: Turn| {
            let branch = async |name: &str, days: [u32; 2]| {
                for day in days {
                    turn.sleep(&format!("{name}{day}"), day * DAY).await?;
                    turn.artifact(format!("{name}{day}")).await?;
                }
                Ok::<_, AgentError>(())
            };
            tokio::try_join!(branch("a", [2, 3]), branch("b", [1, 5])).map(drop)
        };
        let agent = Local::of(resumable(agent).store(store));
        let task = agent.task("go").await;
        assert_eq!(agent.events(&task).await, ["+ b1", "+ a2", "+ a3", "+ b5", "COMPLETED"]);
    }
}

#[tokio::test(start_paused = true)]
async fn progress_that_differs_in_each_run_is_not_shown_again() {
    static RUNS: AtomicU32 = AtomicU32::new(0);
    let agent = Local::new(async |turn: Turn| {
        let run = RUNS.fetch_add(1, Ordering::SeqCst);
        for day in 0..3 {
            turn.progress(format!("day {day} in run {run}")).await?;
            turn.sleep(&day.to_string(), DAY).await?;
        }
        Ok(())
    });
    let task = agent.task("go").await;
    let expected = ["WORKING day 0 in run 0", "WORKING day 1 in run 1", "WORKING day 2 in run 2", "COMPLETED"];
    assert_eq!(agent.events(&task).await, expected);
}

#[tokio::test(start_paused = true)]
async fn chunks_that_differ_in_a_later_run_replace_what_the_earlier_one_wrote() {
    let agent = Local::new(async |turn: Turn| {
        turn.step("first", async |_| Ok(())).await?;
        let later = turn.text();
        let pieces = if turn.is_resumed() { later.split(',') } else { "Ok ,it ,rains".split(',') };
        turn.stream_text("text", futures_util::stream::iter(pieces.map(str::to_owned).collect::<Vec<_>>())).await?;
        turn.sleep("nap", DAY).await
    });
    for later in ["Ok ,it ,snows", "Ok ,it", "Ok ,it ,rains, a lot", "No", "Ok it rains"] {
        assert_eq!(agent.task(later).await.text(), later.replace(',', ""));
    }
}

#[tokio::test(start_paused = true)]
async fn after_a_deploy_new_steps_run_and_those_that_are_gone_are_passed_over() {
    let effects = Effects::default();
    let agent = Local::new(effects.agent(async |turn, effects| {
        for name in if turn.is_resumed() { ["new", "kept"] } else { ["gone", "kept"] } {
            let work = async |_| effects.done(name);
            turn.step(name, work).await?;
        }
        turn.sleep("deploy", DAY).await
    }));
    assert_eq!(agent.task("go").await.state(), Completed);
    assert_eq!(effects.all(), ["gone", "kept", "new"]);
}

#[tokio::test(start_paused = true)]
async fn a_step_keeps_its_result_in_a_later_turn_whose_reports_are_new() {
    let effects = Effects::default();
    let agent = Local::new(effects.agent(async |turn, effects| {
        let work = async |_| {
            effects.note("worked");
            Ok(turn.text())
        };
        let first = turn.step("once", work).await?;
        turn.progress("thinking").await?;
        Ok(if turn.is_first() { Outcome::input_required("Sure?") } else { first.into() })
    }));
    let task = agent.task("first").await;
    let task = agent.task(task.answer("second")).await;
    let expected = "WORKING thinking|INPUT_REQUIRED Sure?|WORKING|WORKING thinking|+ first|COMPLETED";
    assert_eq!((&*agent.events(&task).await.join("|"), effects.count("worked")), (expected, 1));
}

#[tokio::test(start_paused = true)]
async fn a_run_after_a_wait_by_outcome_reports_anew_and_adds_to_an_earlier_artifact_once() {
    let agent = Local::new(async |turn: Turn| {
        let is_woken = turn.wake().is_some();
        turn.progress("looking").await?;
        turn.step("look", async |_| Ok(())).await?;
        turn.more_chunks("log").send(if is_woken { "later" } else { "first " }).await?;
        turn.sleep(if is_woken { "second nap" } else { "first nap" }, DAY).await?;
        Ok(if is_woken { Outcome::completed() } else { Outcome::waiting("never", DAY) })
    });
    let task = agent.task("go").await;
    let expected = ["WORKING looking", "+ first", "WORKING", "WORKING looking", "+ later", "COMPLETED"];
    assert_eq!(agent.events(&task).await, expected);
}

#[tokio::test(start_paused = true)]
async fn a_step_that_a_deploy_adds_leaves_the_order_of_those_after_it() {
    let agent = Local::new(async |turn: Turn| {
        if turn.restore::<bool>("deployed")?.is_some() {
            turn.step("added", async |_| Ok(())).await?;
        }
        let mut order = String::new();
        for round in 0..20 {
            let slow = format!("slow {round}");
            let quick = format!("quick {round}");
            tokio::select! {
                slept = turn.sleep(&slow, 2 * DAY) => order += slept.map(|()| "s")?,
                slept = turn.sleep(&quick, DAY) => order += slept.map(|()| "q")?,
            }
            turn.sleep(&slow, 2 * DAY).await?;
        }
        turn.checkpoint("deployed", &true).await?;
        turn.sleep("deploy", DAY).await.map(|()| order)
    });
    assert_eq!(agent.task("go").await.text(), "q".repeat(20));
}
