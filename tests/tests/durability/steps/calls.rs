//! Steps on other agents.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use tokio::time::{Instant, sleep};
use triwire::TaskState::{self, *};
use triwire::{
    Agent, AgentError, BoxFuture, CallContext, Calls, Client, Error, ErrorKind, Handler, ListTasksRequest, Outcome,
    Reply, Request, SendMessageRequest, Service, Turn, Value, json, testing,
};
use triwire_agents::{Delegate, Demo};

use super::{Local, resumable, said};
use crate::support::DAY;

/// Another agent, which can be unreachable.
#[derive(Clone)]
struct Peer {
    handler: Handler,
    is_down: Arc<AtomicBool>,
}

impl Service for Peer {
    fn call(&self, context: CallContext, request: Request) -> BoxFuture<'_, triwire::Result<Reply>> {
        if self.is_down.load(Ordering::SeqCst) {
            return Box::pin(async { Err(Error::new(ErrorKind::Unreachable, "connection refused").unsent()) });
        }
        self.handler.call(context, request)
    }
}

impl Peer {
    fn new(agent: impl Agent) -> Self {
        Self { handler: resumable(agent).build(), is_down: Arc::default() }
    }

    fn set_down(&self, is_down: bool) {
        self.is_down.store(is_down, Ordering::SeqCst);
    }

    async fn states(&self) -> Vec<TaskState> {
        let tasks = Client::new(self.handler.clone()).list_tasks(ListTasksRequest::new()).await.unwrap().tasks;
        let mut states: Vec<_> = tasks.iter().map(triwire::Task::state).collect();
        states.sort();
        states
    }

    /// An agent that is given a client of this one.
    fn caller<T: triwire::IntoOutcome, Run: Future<Output = Result<T, AgentError>> + Send>(
        &self,
        run: impl Fn(Turn, Client) -> Run + Send + Sync + 'static,
    ) -> impl Agent {
        let client = Client::new(self.clone());
        move |turn: Turn| run(turn, client.clone())
    }
}

async fn scorer(turn: Turn) -> Result<Value, AgentError> {
    turn.progress("scoring").await?;
    turn.sleep("think", DAY).await?;
    let amount: u32 = turn.ask("amount", "How much?").await?;
    Ok(json!({ "score": amount / 10 }))
}

#[tokio::test(start_paused = true)]
async fn whatever_the_crash_a_call_begins_one_task_passes_its_question_up_and_keeps_its_result_private() {
    for store in testing::crashes() {
        let peer = Peer::new(async |turn: Turn| {
            turn.progress("scoring").await?;
            turn.sleep("think", Duration::from_secs(8)).await?;
            Ok(json!({ "score": turn.ask::<u32>("amount", "How much?").await? / 10 }))
        });
        let agent = peer.caller(async |turn, peer| {
            let verdict: Value = turn.call("fraud", &peer, &json!({ "claim": 1 })).await?;
            Ok(if verdict["score"] == 7 { "fine" } else { "wrong" })
        });
        let agent = Local::of(resumable(agent).store(store));
        let task = agent.task("claim").await;
        let task = agent.task(task.answer("70")).await;
        assert_eq!(agent.events(&task).await, ["INPUT_REQUIRED How much?", "WORKING", "+ fine", "COMPLETED"]);
        assert_eq!(peer.states().await, [Completed]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_relayed_call_that_takes_a_day_holds_no_run_and_shows_each_thing_once() {
    let peer = Peer::new(scorer);
    let agent = Local::new(peer.caller(async |turn, peer| {
        turn.call::<Value>("fraud", &peer, "claim").relay().answer_with(|_| Some("50")).await.map(drop)
    }));
    let began = Instant::now();
    let task = agent.waiting("claim").await;
    assert!(began.elapsed() < Duration::from_secs(10));
    let task = agent.settled(&task).await;
    assert!(began.elapsed() < DAY + DAY / 40);
    assert_eq!(agent.events(&task).await, ["WORKING scoring", "+", "COMPLETED"]);
    assert!(task.artifacts[0].artifact_id.starts_with("fraud/"));
    assert_eq!(task.data::<Value>().unwrap(), json!({ "score": 5 }));
}

#[tokio::test(start_paused = true)]
async fn a_call_outlasts_a_peer_that_is_down_and_a_finished_one_never_calls_again() {
    let peer = Peer::new(Demo);
    let agent = Local::new(peer.caller(async |turn, peer| {
        let slept: String = turn.call("nap", &peer, "sleep 100000").await?;
        turn.wait_for::<()>("approval", DAY).await?;
        Ok(slept)
    }));
    peer.set_down(true);
    let task = agent.submit("go").await;
    for is_down in [false, true, false, false, false, true] {
        sleep(Duration::from_secs(60)).await;
        peer.set_down(is_down);
    }
    agent.handler.signal_task(&task.id, "approval", ()).await.unwrap();
    assert_eq!(agent.settled(&task).await.text(), "Slept 100000 ms.");
    assert_eq!(peer.states().await, [Completed]);
}

#[tokio::test(start_paused = true)]
async fn a_call_that_fails_says_why_and_names_itself() {
    let peer = Peer::new(Demo);
    let agent = Local::new(
        peer.caller(async |turn, peer| said(turn.call::<u32>("peer", &peer, &turn.text()).attempts(2).await)),
    );
    assert_eq!(agent.task("fail").await.text(), "the call \"peer\" failed: the task is FAILED: Failed, as asked.");
    assert!(agent.task("reply many").await.text().starts_with("the call \"peer\" has a result that does not fit"));
    peer.set_down(true);
    assert_eq!(agent.task("7").await.text(), "the step \"peer/send\" failed: connection refused");
}

#[tokio::test(start_paused = true)]
async fn a_cancel_reaches_remote_tasks_in_any_state_although_their_agent_is_down_then() {
    for seconds in [0, 1, 600] {
        for store in testing::crashes().take(30) {
            let peer = Peer::new(Demo);
            let agent = peer.caller(async |turn, peer| {
                let calls = ["sleep 99999999", "ask", "approve 99999999"];
                let calls = calls.map(|text| turn.call::<Value>(text, &peer, text).into_future());
                futures_util::future::try_join_all(calls).await.map(drop)
            });
            let agent = Local::of(resumable(agent).store(store));
            let task = agent.submit("go").await;
            sleep(Duration::from_secs(seconds)).await;
            peer.set_down(true);
            agent.client.cancel_task(&task.id).await.unwrap();
            sleep(Duration::from_secs(600)).await;
            peer.set_down(false);
            agent.handler.until_waiting(&task.id).await.unwrap();
            let states = peer.states().await;
            assert!(states.iter().all(|state| *state == Canceled), "{seconds} s: {states:?}");
            assert!(seconds == 0 || states.len() == 3);
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_call_that_fails_its_task_leaves_no_other_running() {
    let peer = Peer::new(Demo);
    let agent = Local::new(peer.caller(async |turn, peer| {
        tokio::try_join!(turn.call::<String>("slow", &peer, "sleep 99999999"), turn.call::<()>("bad", &peer, "fail"))?;
        Ok(())
    }));
    assert_eq!(agent.task("go").await.state(), Failed);
    sleep(Duration::from_secs(1)).await;
    assert_eq!(peer.states().await, [Failed, Canceled]);
}

#[tokio::test(start_paused = true)]
async fn a_delegate_remembers_a_task_that_has_finished() {
    let peer = Peer::new(Demo);
    let agent = Local::new(peer.caller(async |turn, peer| {
        let echoed = Delegate::new(peer).named("echo").hand_over(&turn, "hello").await?;
        Ok(match turn.wake() {
            None => Outcome::waiting("approval", DAY),
            Some(_) => Outcome::completed().with_message(format!("{:?} {}", echoed.state(), echoed.text())),
        })
    }));
    let task = agent.waiting("go").await;
    peer.set_down(true);
    let task = agent.settled(&task).await;
    assert_eq!(task.status_message().unwrap().text(), "Some(Completed) hello");
    assert_eq!(task.artifacts.len(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_call_that_a_select_drops_and_makes_again_goes_on_with_its_task() {
    let peer = Peer::new(Demo);
    let agent = peer.caller(async |turn, peer| {
        let mut heard = String::new();
        loop {
            tokio::select! {
                message = turn.next_message() => heard += &message?.text(),
                counted = turn.call::<String>("count", &peer, "stream 20 1000").relay() => return Ok(heard + &counted?),
            }
        }
    });
    let agent = Local::of(resumable(agent).inbox());
    let task = agent.submit("go").await;
    for text in ["a", "b"] {
        sleep(Duration::from_millis(4500)).await;
        agent.submit(task.answer(text)).await;
    }
    let counted = crate::support::counted(20);
    assert_eq!(agent.settled(&task).await.text(), format!("{counted}\nab{counted}"));
    assert_eq!(peer.states().await, [Completed]);
}

#[tokio::test(start_paused = true)]
async fn a_question_comes_to_our_caller_when_the_peer_will_not_take_our_answers() {
    struct Picky;
    impl Agent for Picky {
        async fn check_answer(&self, incoming: &triwire::Incoming, _: &triwire::Task) -> Result<(), AgentError> {
            let refusal = AgentError::refusal(Error::invalid("message", "is rude"));
            if incoming.message().text() == "rude" { Err(refusal) } else { Ok(()) }
        }

        async fn run(&self, turn: Turn) -> Result<Outcome, AgentError> {
            Ok(json!(turn.ask::<u32>("amount", "How much?").await?).into())
        }
    }
    let peer = Peer::new(Picky);
    let agent = Local::new(peer.caller(async |turn, peer| {
        Ok(turn.call::<u32>("picky", &peer, "go").answer_with(|_| Some(turn.text())).await?.to_string())
    }));
    for (own_answer, complaint) in [("rude", "is rude"), ("lots", "That does not fit")] {
        let task = agent.task(own_answer).await;
        assert!(task.text().contains(complaint) && task.text().ends_with("How much?"), "{}", task.text());
        assert_eq!(agent.task(task.answer("5")).await.text(), "5");
    }
}

#[tokio::test(start_paused = true)]
async fn a_cancel_finds_the_call_by_the_turns_own_request_and_tenant() {
    let peer = Peer { handler: resumable(Demo).tenant("east").unwrap().build(), is_down: Arc::default() };
    let agent = Local::new(peer.caller(async |turn, peer| {
        let tenant = turn.metadata().and_then(|metadata| metadata["tenant"].as_str()).ok_or("no tenant")?;
        turn.send("far", &peer, SendMessageRequest::new("sleep 99999999").with_tenant(tenant)).await.map(drop)
    }));
    let task = agent.submit(SendMessageRequest::new("go").with_metadata([("tenant", "east")])).await;
    sleep(Duration::from_secs(600)).await;
    assert_eq!(agent.client.cancel_task(&task.id).await.unwrap().state(), Canceled);
    agent.handler.until_waiting(&task.id).await.unwrap();
    let east = Client::new(peer.handler).with_tenant("east").list_tasks(ListTasksRequest::new()).await.unwrap();
    assert_eq!(east.tasks[0].state(), Canceled);
}
