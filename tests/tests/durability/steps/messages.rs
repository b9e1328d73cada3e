//! Questions from inside a run, and the inbox.

use std::time::Duration;

use tokio::time::sleep;
use triwire::TaskState::*;
use triwire::{Caller, Client, ErrorKind, Message, Turn, json, testing};
use triwire_agents::Demo;

use super::{Local, resumable};
use crate::support::DAY;

fn texts(messages: &[Message]) -> Vec<String> {
    messages.iter().map(Message::text).collect()
}

#[tokio::test(start_paused = true)]
async fn answers_go_to_their_questions_in_turn_and_the_first_message_stays_the_turns() {
    for store in testing::crashes() {
        let agent = async |turn: Turn| {
            let asked = tokio::try_join!(turn.ask("nights", "Nights?"), turn.ask("name", "Name?"))?;
            let (nights, name): (u32, String) = asked;
            Ok(format!("{name}: {nights} in {} for {}", turn.text(), turn.caller().map_or("", Caller::name)))
        };
        let mut agent = Local::of(resumable(agent).store(store));
        agent.client = Client::new(agent.handler.as_caller("ann"));
        let task = agent.task("Lisbon").await;
        assert_eq!((task.state(), &*task.text()), (InputRequired, "Nights?"));
        let three = task.answer("3");
        assert_eq!(agent.task(three.clone()).await.text(), "Name?");
        assert_eq!(agent.task(three).await.text(), "Name?", "a repeat answers nothing");
        let task = agent.task(task.answer("Bob")).await;
        assert_eq!(task.text(), "Bob: 3 in Lisbon for ann");
        assert_eq!(texts(&task.history), ["Lisbon", "Nights?", "3", "Name?", "Bob"]);
    }
}

#[tokio::test(start_paused = true)]
async fn an_answer_that_does_not_fit_gets_the_question_again() {
    #[derive(serde::Deserialize, schemars::JsonSchema)]
    struct Account {
        iban: String,
    }
    let agent = Local::new(async |turn: Turn| Ok(turn.ask::<Account>("account", "Where to?").await?.iban));
    let task = agent.task("pay me").await;
    let task = agent.task(task.answer(json!({ "iban": 7 }))).await;
    let again = task.text();
    assert!(task.state() == InputRequired && again.contains("iban") && again.ends_with("Where to?"), "{again}");
    assert_eq!(agent.task(task.answer(json!({ "iban": "PT50" }))).await.text(), "PT50");
}

#[tokio::test(start_paused = true)]
async fn a_question_stays_open_while_another_branch_goes_on_and_its_answer_stops_no_step() {
    let agent = Local::new(async |turn: Turn| {
        let chores = async {
            turn.sleep("first", DAY).await?;
            turn.progress("not worth the question").await?;
            turn.sleep("second", DAY).await?;
            let slow = async |_| {
                sleep(DAY).await;
                Ok("paid".to_owned())
            };
            turn.step("pay", slow).at_most_once().await
        };
        let (answer, paid): (String, _) = tokio::try_join!(turn.ask("name", "Name?"), chores)?;
        Ok(format!("{answer} {paid}"))
    });
    let task = agent.task("go").await;
    sleep(DAY * 5 / 2).await;
    assert_eq!(agent.handler.load().running_tasks, 1);
    let task = agent.task(task.answer("Bob")).await;
    assert_eq!(agent.events(&task).await, ["INPUT_REQUIRED Name?", "WORKING", "+ Bob paid", "COMPLETED"]);
}

#[tokio::test(start_paused = true)]
async fn a_question_that_loses_a_select_is_withdrawn() {
    let agent = Local::new(async |turn: Turn| {
        let name = tokio::select! {
            name = turn.ask::<String>("name", "Name?") => name?,
            slept = turn.sleep("patience", DAY) => slept.map(|()| "nobody".into())?,
        };
        turn.sleep("then", DAY).await?;
        Ok(name)
    });
    let task = agent.task("go").await;
    sleep(DAY * 3 / 2).await;
    assert_eq!(agent.client.send(task.answer("Bob")).await.unwrap_err().kind(), ErrorKind::UnsupportedOperation);
    agent.settled(&task).await;
    assert_eq!(agent.events(&task).await, ["INPUT_REQUIRED Name?", "WORKING", "+ nobody", "COMPLETED"]);
}

#[tokio::test(start_paused = true)]
async fn a_task_that_waits_only_for_an_answer_expires_like_any_paused_one() {
    let agent = async |turn: Turn| {
        tokio::try_join!(turn.ask_for_auth("access", "Sign in."), turn.sleep("nap", Duration::from_secs(5))).map(drop)
    };
    let agent = Local::of(resumable(agent).lifetimes(|it| it.paused = Some(Duration::from_millis(400))));
    let task = agent.task("go").await;
    assert_eq!(task.state(), AuthRequired);
    // Expiry goes by the wall clock.
    std::thread::sleep(Duration::from_millis(450));
    sleep(Duration::from_secs(10)).await;
    assert_eq!(agent.client.get_task(&task.id).await.unwrap().state(), Canceled);
}

#[tokio::test(start_paused = true)]
async fn corrections_are_read_in_order_and_once_until_the_approval_whatever_the_crash() {
    for store in testing::crashes() {
        let agent = async |turn: Turn| {
            let slow = async |_| {
                sleep(Duration::from_secs(10)).await;
                Ok(())
            };
            turn.step("assess", slow).await?;
            let mut heard = Vec::from_iter(turn.try_next_message().await?.map(|first| first.text()));
            loop {
                tokio::select! {
                    message = turn.next_message() => heard.push(message?.text()),
                    approval = turn.wait_for::<()>("approval", 9 * DAY) => break approval?,
                }
            }
            turn.sleep("cool off", DAY).await?;
            Ok(heard.join(" "))
        };
        let agent = Local::of(resumable(agent).inbox().store(store));
        let task = agent.submit("claim").await;
        for correction in ["one", "two", "three"].map(|text| task.answer(text)) {
            assert_eq!(agent.submit(correction.clone()).await.state(), Working);
            agent.submit(correction).await;
            sleep(DAY).await;
        }
        agent.handler.signal_task(&task.id, "approval", ()).await.unwrap();
        agent.handler.until_waiting(&task.id).await.unwrap();
        agent.submit(task.answer("unread")).await;
        let task = agent.settled(&task).await;
        assert_eq!(task.text(), "one two three");
        assert_eq!(texts(&task.history), ["claim", "one", "two", "three", "unread"]);
    }
}

#[tokio::test(start_paused = true)]
async fn only_the_demo_task_that_listens_takes_messages() {
    let demo = Local::new(Demo);
    let other = demo.waiting("approve 60000").await;
    assert_eq!(demo.client.send(other.answer("hi")).await.unwrap_err().kind(), ErrorKind::UnsupportedOperation);

    let task = demo.submit("listen").await;
    for text in ["a", "a", "b"] {
        demo.waiting(task.answer(text)).await;
    }
    assert_eq!(demo.task(task.answer("done")).await.text(), "aab");
    assert_eq!(demo.events(&task).await, ["+ a", "+ a", "+ b", "+", "COMPLETED"]);
    assert_eq!(demo.client.send(task.answer("more")).await.unwrap_err().kind(), ErrorKind::UnsupportedOperation);
}

#[tokio::test(start_paused = true)]
async fn mail_that_has_piled_up_is_taken_in_the_order_that_it_came() {
    let agent = async |turn: Turn| {
        turn.sleep("away", DAY).await?;
        let mut heard = String::new();
        loop {
            tokio::select! {
                message = turn.next_message() => heard += &message?.text(),
                approval = turn.wait_for::<()>("approval", DAY) => return approval.map(|()| heard),
            }
        }
    };
    let agent = Local::of(resumable(agent).inbox());
    for _ in 0..20 {
        let task = agent.waiting("claim").await;
        agent.submit(task.answer("a")).await;
        agent.submit(task.answer("b")).await;
        agent.handler.signal_task(&task.id, "approval", ()).await.unwrap();
        agent.submit(task.answer("c")).await;
        assert_eq!(agent.settled(&task).await.text(), "ab");
    }
}

#[tokio::test(start_paused = true)]
async fn a_question_is_shown_while_a_step_runs_and_the_task_is_idle_after_that() {
    for store in testing::crashes() {
        let agent = async |turn: Turn| {
            let slow = async |_| {
                sleep(DAY).await;
                Ok(())
            };
            tokio::try_join!(turn.ask::<String>("name", "Name?"), turn.step("slow", slow)).map(|(name, ())| name)
        };
        let agent = Local::of(resumable(agent).store(store));
        let began = tokio::time::Instant::now();
        let task = agent.task("go").await;
        assert!(task.state() == InputRequired && began.elapsed() < DAY);
        agent.handler.until_waiting(&task.id).await.unwrap();
        let task = agent.task(task.answer("Bob")).await;
        assert_eq!(agent.events(&task).await, ["INPUT_REQUIRED Name?", "WORKING", "+ Bob", "COMPLETED"]);
    }
}
