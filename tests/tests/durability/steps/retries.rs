//! A step's attempts, and what becomes of it when they run out.

use std::time::Duration;

use tokio::time::{Instant, sleep};
use triwire::TaskState::*;
use triwire::{AgentError, Error, ErrorKind, Turn, json, testing};

use super::{Effects, Local, resumable, said};
use crate::support::DAY;

#[tokio::test(start_paused = true)]
async fn a_step_is_tried_again_with_the_same_key_and_long_pauses_hold_no_run() {
    let effects = Effects::default();
    let agent = Local::new(effects.agent(async |turn, effects| {
        let flaky = async |key: String| {
            effects.note(&key);
            if effects.count(&key) < 6 { Err("down".into()) } else { Ok(key) }
        };
        Ok(json!([turn.step("one", flaky).await?, turn.step("other", async |key| Ok(key)).await?]))
    }));
    let task = agent.waiting("go").await;
    assert_eq!((task.state(), agent.handler.load().running_tasks), (Working, 0));
    assert!(effects.all().len() < 6);

    let [one, other]: [String; 2] = agent.settled(&task).await.data().unwrap();
    assert_eq!(effects.all(), [&*one; 6]);
    let [of_another_task, _]: [String; 2] = agent.task("go").await.data().unwrap();
    assert!(one.len() == 32 && one != other && one != of_another_task);
    assert_eq!(agent.events(&task).await, ["+", "COMPLETED"]);
}

#[tokio::test(start_paused = true)]
async fn a_step_that_runs_out_of_attempts_fails_its_task_and_keeps_the_cause_from_the_caller() {
    let effects = Effects::default();
    let agent = Local::new(effects.agent(async |turn, effects| {
        let down = async |_| {
            effects.note("tried");
            Err::<(), _>(std::io::Error::other("the bank is down").into())
        };
        let error = turn.step("pay", down).await.unwrap_err();
        turn.sleep("then", DAY).await?;
        effects.note(error.to_string());
        Err::<(), _>(error)
    }));
    let task = agent.task("go").await;
    assert_eq!((task.state(), &*task.text()), (Failed, "The agent failed."));
    assert_eq!(effects.count("tried"), 10);
    assert_eq!(effects.count("the step \"pay\" failed: the bank is down"), 1, "a later run gets the stored cause");
}

#[tokio::test(start_paused = true)]
async fn a_final_or_public_error_is_not_tried_again() {
    let effects = Effects::default();
    let agent = Local::new(effects.agent(async |turn, effects| {
        let refuse = async |_| {
            effects.note(turn.text());
            let is_public = turn.text() == "public";
            Err::<(), _>(if is_public { AgentError::public("Declined.") } else { AgentError::from("no").into_final() })
        };
        turn.step("pay", refuse).or_park().await
    }));
    assert_eq!(agent.task("public").await.text(), "Declined.");
    assert_eq!(agent.task("final").await.text(), "The agent failed.");
    assert_eq!(effects.all(), ["public", "final"]);
}

#[tokio::test(start_paused = true)]
async fn the_next_attempt_comes_no_sooner_than_the_error_asks() {
    let effects = Effects::default();
    let agent = Local::new(effects.agent(async |turn, effects| {
        let limited = async |_| {
            effects.note("tried");
            let busy = Error::new(ErrorKind::RateLimited, "slow down").with_retry_after(Duration::from_secs(100));
            if effects.count("tried") == 1 { Err(busy.into()) } else { Ok(()) }
        };
        turn.step("ask", limited).await
    }));
    let began = Instant::now();
    assert_eq!(agent.task("go").await.state(), Completed);
    assert_eq!(began.elapsed().as_secs(), 100);
}

#[tokio::test(start_paused = true)]
async fn an_attempt_past_its_time_limit_is_a_timeout_or_else_in_doubt() {
    let agent = Local::new(async |turn: Turn| {
        let slow = async |_| {
            sleep(DAY).await;
            Ok(())
        };
        let retried = turn.step("retried", slow).timeout(Duration::from_secs(5)).attempts(2).await.unwrap_err();
        let once = turn.step("once", slow).timeout(Duration::from_secs(5)).at_most_once().await.unwrap_err();
        Ok(json!([retried.is_timeout(), retried.is_in_doubt(), once.is_timeout(), once.is_in_doubt()]))
    });
    assert_eq!(agent.task("go").await.data::<[bool; 4]>().unwrap(), [true, false, false, true]);
}

#[tokio::test(start_paused = true)]
async fn a_parked_step_waits_until_an_operator_resumes_or_settles_it() {
    let effects = Effects::default();
    let agent = Local::new(effects.agent(async |turn, effects| {
        let down = async |_| {
            effects.note("tried");
            Err::<String, _>("down".into())
        };
        turn.step("pay", down).attempts(2).or_park().await
    }));
    let task = agent.submit("go").await;
    let refusal = agent.handler.resume_step(&task.id, "pay").await.unwrap_err();
    assert_eq!(refusal.kind(), ErrorKind::UnsupportedOperation);
    sleep(365 * DAY).await;
    assert_eq!(effects.count("tried"), 2);

    agent.handler.resume_step(&task.id, "pay").await.unwrap();
    sleep(DAY).await;
    assert_eq!(effects.count("tried"), 4);
    agent.handler.settle_step(&task.id, "pay", "paid by hand").await.unwrap();
    assert!(agent.handler.resume_step(&task.id, "pay").await.is_err());
    assert_eq!(agent.settled(&task).await.text(), "paid by hand");
    assert_eq!(agent.handler.resume_step("nothing", "pay").await.unwrap_err().kind(), ErrorKind::TaskNotFound);
}

#[tokio::test(start_paused = true)]
async fn a_step_that_runs_at_most_once_is_in_doubt_after_a_crash_and_never_repeated() {
    let mut endings = Vec::new();
    for store in testing::crashes() {
        let effects = Effects::default();
        let agent = effects.agent(async |turn, effects| {
            let pay = async |_| effects.done("paid");
            Ok(match turn.step("pay", pay).at_most_once().await {
                Err(error) if error.is_in_doubt() => "in doubt",
                paid => paid.map(|()| "paid")?,
            })
        });
        let ending = Local::of(resumable(agent).store(store)).task("go").await.text();
        endings.push((ending, effects.count("paid")));
    }
    endings.sort();
    endings.dedup();
    assert_eq!(endings, [("in doubt".into(), 0), ("in doubt".into(), 1), ("paid".into(), 1)]);
}

#[tokio::test(start_paused = true)]
async fn a_step_that_is_misused_gives_an_error_that_names_it() {
    let agent = Local::new(async |turn: Turn| {
        let seven = async |_| Ok(7);
        turn.step("first", seven).await?;
        match &*turn.text() {
            "twice" => said(turn.sleep("first", DAY).await),
            "nested" => said(turn.step("outer", async |_| turn.step("inner", seven).await).await),
            "lossy" => said(turn.step("nan", async |_| Ok(f64::NAN)).await),
            _ if turn.is_resumed() => said(turn.step("changed", async |_| Ok(String::new())).await),
            _ => {
                turn.step("changed", seven).await?;
                said(turn.sleep("deploy", DAY).await)
            }
        }
    });
    for (case, expected) in [
        ("twice", "the step \"first\" is used twice"),
        ("nested", "the step \"inner\" is inside another step"),
        ("lossy", "the step \"nan\" has a value that does not fit its type"),
        ("deploy", "the step \"changed\" has a value that does not fit its type"),
    ] {
        let said = agent.task(case).await.text();
        assert!(said.contains(expected), "{said}");
    }
}
