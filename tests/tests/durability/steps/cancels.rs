//! Steps at the end of a task: those that run on past a cancel, and what was deferred.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::sleep;
use triwire::TaskState::*;
use triwire::{Agent, AgentError, MemoryStore, Outcome, Turn, testing};
use triwire_tests::FaultyStore;

use super::{Effects, Local, resumable};
use crate::support::DAY;

const MINUTE: Duration = Duration::from_secs(60);

/// Pays for a minute beside a chatty branch, and refunds in its clean-up.
struct Payer(Effects);

impl Agent for Payer {
    async fn run(&self, turn: Turn) -> Result<Outcome, AgentError> {
        let pay = async |_| {
            sleep(MINUTE).await;
            turn.progress("nearly there").await?;
            self.0.note("paid");
            Ok("receipt 7".to_owned())
        };
        let pay = turn.step("pay", pay);
        let pay = if turn.text() == "interruptible" { pay } else { pay.at_most_once() };
        let chatter = async {
            for second in 0..100 {
                turn.progress(second.to_string()).await?;
                sleep(Duration::from_secs(1)).await;
            }
            Ok(())
        };
        turn.cancellation().run_until_cancelled(async { tokio::try_join!(pay, chatter) }).await.ok_or("canceled")??;
        turn.step("ship", async |_| self.0.done("shipped")).await.map(Outcome::from)
    }

    async fn clean_up(&self, turn: Turn) -> Result<(), AgentError> {
        self.0.note(format!("refund {:?}", turn.step_result::<String>("pay")?));
        Ok(())
    }
}

#[tokio::test(start_paused = true)]
async fn a_cancel_is_stored_at_once_and_the_clean_up_gets_the_result_of_an_uninterruptible_step() {
    let receipt = ["paid", "refund Some(\"receipt 7\")"];
    for (text, expected) in [("at most once", &receipt[..]), ("interruptible", &["refund None"])] {
        let effects = Effects::default();
        let durable = FaultyStore::new(Arc::new(MemoryStore::new())).durable();
        let agent = Local::of(resumable(Payer(effects.clone())).store(durable));
        let task = agent.submit(text).await;
        sleep(MINUTE / 10).await;
        assert_eq!(agent.client.cancel_task(&task.id).await.unwrap().state(), Canceled);
        assert_eq!(effects.count("paid"), 0);
        sleep(DAY).await;
        assert_eq!(effects.all(), expected);
        assert!(agent.events(&task).await.last().unwrap().starts_with("CANCELED"));
    }
}

#[tokio::test(start_paused = true)]
async fn a_time_limit_lets_an_uninterruptible_step_end_too() {
    let effects = Effects::default();
    let agent = Local::of(resumable(Payer(effects.clone())).lifetimes(|it| it.run = Some(MINUTE / 10)));
    assert_eq!((agent.task("at most once").await.state(), effects.count("paid")), (Failed, 0));
    sleep(DAY).await;
    assert_eq!(effects.all(), ["paid", "refund Some(\"receipt 7\")"]);
}

/// Books a room that it releases at the end, unless it has kept it. Releasing fails twice.
struct Booker(Effects);

impl Agent for Booker {
    async fn run(&self, turn: Turn) -> Result<Outcome, AgentError> {
        let effects = self.0.clone();
        let release = move |turn: Turn| {
            let effects = effects.clone();
            async move {
                effects.note("tried");
                if effects.count("tried") <= 2 {
                    return Err("the hotel is down".into());
                }
                effects.note(format!("released {:?}", turn.step_result::<u32>("book")?));
                Ok(())
            }
        };
        let release = turn.defer("release", release).await?;
        turn.step("book", async |_| Ok(12)).await?;
        turn.sleep("think", DAY).await?;
        turn.step("later", async |_| self.0.done("later")).await?;
        match &*turn.text() {
            "fail" => return Err("no".into()),
            "keep" => release.dismiss(),
            _ => {}
        }
        Ok(Outcome::completed())
    }

    async fn clean_up(&self, _: Turn) -> Result<(), AgentError> {
        self.0.note("cleaned up");
        Ok(())
    }
}

#[tokio::test(start_paused = true)]
async fn what_is_deferred_is_done_however_the_task_ends_unless_it_was_dismissed() {
    for (text, state) in [("forget", Completed), ("fail", Failed), ("keep", Completed), ("cancel", Canceled)] {
        for store in testing::crashes() {
            let effects = Effects::default();
            let agent = Local::of(resumable(Booker(effects.clone())).store(store));
            let task = agent.waiting(text).await;
            if state == Canceled {
                agent.client.cancel_task(&task.id).await.unwrap();
            }
            sleep(2 * DAY).await;
            assert_eq!(agent.handler.until_waiting(&task.id).await.unwrap().state(), state);
            assert_eq!(effects.count("released Some(12)"), usize::from(text != "keep"), "{text}");
            assert_eq!(effects.count("cleaned up"), usize::from(state == Canceled), "{text}");
            assert_eq!(effects.count("later") == 0, state == Canceled, "{text}");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn what_is_deferred_is_done_when_a_crash_fails_an_agent_that_cannot_resume() {
    let mut failures = 0;
    for (round, store) in testing::crashes().enumerate() {
        let effects = Effects::default();
        let card = triwire::AgentCard::new("Test", "Books");
        let agent = Local::of(triwire::Handler::builder(card, Booker(effects.clone())).store(store));
        let task = agent.task("forget").await;
        agent.handler.until_waiting(&task.id).await.unwrap();
        failures += usize::from(task.state() == Failed);
        // The first crash comes before anything is deferred or booked.
        assert_eq!(effects.all().iter().filter(|each| each.starts_with("released")).count(), usize::from(round > 0));
    }
    assert!(failures > 0);
}
