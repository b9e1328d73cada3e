//! What an agent is told, and what becomes of its results.

use anyhow::Context;
use triwire::TaskState::*;
use triwire::{
    Agent, AgentError, ErrorKind, Incoming, Message, Outcome, Role, SendMessageConfiguration, SendMessageRequest, Task,
    Turn, json,
};
use triwire_tests::{Setup, behaviours, events_of};

use crate::support::{assert_fails, said};

const SECRET: &str = "/home/ann/.secrets";

struct BadReplies;

impl Agent for BadReplies {
    async fn reply(&self, incoming: &Incoming) -> Result<Option<Message>, AgentError> {
        match incoming.message().text().as_str() {
            "error" => Err(SECRET.into()),
            "panic" => panic!("{SECRET}"),
            "empty" => Ok(Some(Message::agent(Vec::new()))),
            _ => Ok(None),
        }
    }

    async fn run(&self, _: Turn) -> Result<Outcome, AgentError> {
        Ok("fine".into())
    }
}

fn openings(tasks: &[Task]) -> String {
    tasks.iter().map(|task| task.history[0].text()).collect::<Vec<_>>().join(",")
}

behaviours!(
    async fn a_turn_sees_what_came_beside_its_message(setup: Setup) {
        let agent = setup
            .serve(|turn: Turn| async move {
                Ok(json!({
                    "metadata": turn.metadata(),
                    "modes": turn.configuration().map(|configuration| &configuration.accepted_output_modes),
                    "trace": turn.parameters().get("X-Trace"),
                    "anonymous": turn.caller().is_none(),
                    "task": turn.task().id,
                }))
            })
            .await;
        let request = SendMessageRequest::new("hello")
            .with_metadata([("priority", 3)])
            .with_configuration(SendMessageConfiguration::new().with_accepted_output_modes(["text/html"]));
        let task = agent.with_parameter("x-trace", "abc").unwrap().send(request).await.unwrap().into_task().unwrap();
        let seen = json!({
            "metadata": { "priority": 3 }, "modes": ["text/html"], "trace": "abc", "anonymous": true, "task": task.id,
        });
        assert_eq!(task.artifacts[0].parts[0].as_data(), Some(&seen));
    }

    async fn a_turn_reads_the_latest_tasks_of_its_context_oldest_first(setup: Setup) {
        let agent = setup.serve(|turn: Turn| async move { Ok(openings(&turn.earlier_tasks(2).await?)) }).await;
        agent.task("elsewhere").await;
        for (text, earlier) in [("a", ""), ("b", "a"), ("c", "a,b"), ("d", "b,c")] {
            assert_eq!(agent.task(Message::user(text).with_context_id("talk")).await.text(), earlier);
        }
    }

    async fn a_turn_reads_each_referenced_task_that_exists_once(setup: Setup) {
        let agent = setup.serve(|turn: Turn| async move { Ok(openings(&turn.referenced_tasks().await?)) }).await;
        let (a, b) = (agent.task("a").await.id, agent.task("b").await.id);
        let message = Message::user("compare").with_reference_task_ids([&b, "gone", &a, &b]);
        assert_eq!(agent.task(message).await.text(), "b,a");
    }

    async fn progress_is_announced_and_stays_out_of_the_history(setup: Setup) {
        let agent = setup
            .serve(|turn: Turn| async move {
                turn.progress("reading").await?;
                turn.merge_metadata([("pages", 3)]).await?;
                Ok(Outcome::completed().with_message("all read"))
            })
            .await;
        let mut stream = agent.stream("go").await.unwrap();
        let events = events_of(&mut stream).await;
        let messages: Vec<_> = events.iter().filter_map(|event| event.status()?.message.as_ref()).collect();
        assert_eq!(
            messages.iter().map(|message| message.text()).collect::<Vec<_>>(),
            ["reading", "reading", "all read"]
        );
        assert!(messages.iter().all(|message| message.role() == Role::Agent));
        let task = agent.get_task(&stream.task().unwrap().id).await.unwrap();
        assert_eq!(said(&task), [(Role::User, "go".into()), (Role::Agent, "all read".into())]);
    }

    async fn a_panic_before_the_first_event_leaves_a_failed_task(setup: Setup) {
        let agent = setup.demo().await;
        let task = agent.task("panic").await;
        assert_eq!((task.state(), task.text()), (Failed, "The agent failed.".into()));
        assert_eq!(agent.get_task(&task.id).await.unwrap(), task);
        assert_eq!(agent.task("hello").await.state(), Completed);
    }

    async fn only_an_error_meant_for_the_caller_goes_on_the_wire(setup: Setup) {
        let agent = setup
            .serve(|turn: Turn| async move {
                match turn.text().as_str() {
                    "io" => Err(std::io::Error::other(SECRET))?,
                    "anyhow" => None.context(SECRET)?,
                    "panic" => panic!("{SECRET}"),
                    _ => Err::<(), _>(AgentError::public("Out of paper.")),
                }
            })
            .await;
        for text in ["io", "anyhow", "panic"] {
            let task = agent.task(text).await;
            assert_eq!((task.state(), task.text()), (Failed, "The agent failed.".into()));
            assert!(!json!(task).to_string().contains(SECRET));
        }
        assert_eq!(agent.task("public").await.text(), "Out of paper.");
    }

    async fn a_direct_reply_that_goes_wrong_is_an_error_that_tells_nothing(setup: Setup) {
        let agent = setup.serve(BadReplies).await;
        for text in ["error", "panic"] {
            let error = agent.refusal(text).await;
            assert_eq!((error.kind(), error.message()), (ErrorKind::Internal, "The agent failed."));
        }
        assert_fails(agent.send("empty").await, ErrorKind::InvalidAgentResponse, "parts");
        assert_eq!(agent.task_count().await, 0);
        assert_eq!(agent.task("hello").await.text(), "fine");
    }

    async fn a_turn_that_is_over_can_add_nothing(setup: Setup) {
        let (keep, mut kept) = tokio::sync::mpsc::unbounded_channel();
        let agent = setup.serve(move |turn: Turn| std::future::ready(keep.send(turn).map_err(AgentError::from))).await;
        let task = agent.task("go").await;
        assert!(kept.recv().await.unwrap().artifact("late").await.is_err());
        assert_eq!(agent.get_task(&task.id).await.unwrap(), task);
    }
);

#[tokio::test]
async fn json_goes_in_and_out_as_the_users_own_types() {
    #[derive(Debug, PartialEq, serde::Deserialize, serde::Serialize)]
    struct Stay {
        nights: u32,
    }
    let longer = |turn: Turn| async move { Ok(triwire::json!(Stay { nights: turn.data::<Stay>()?.nights + 1 })) };
    let agent = triwire::Client::new(triwire::Handler::new(triwire::AgentCard::new("Hotel", "Adds a night"), longer));
    let reply = agent.send(triwire::json!({ "nights": 2 })).await.unwrap();
    assert_eq!(reply.data::<Stay>().unwrap(), Stay { nights: 3 });
    let refused = agent.send(triwire::json!({ "nights": "two" })).await.unwrap();
    let why = refused.data::<Stay>().unwrap_err();
    assert!(why.kind() == triwire::ErrorKind::TaskNotCompleted && why.message().contains("nights: "), "{why:?}");
    assert_eq!(agent.send(r#" {"nights": 4}"#).await.unwrap().data(), Ok(Stay { nights: 5 }));
    assert!(agent.send(r#"{"nights": 4} or 5"#).await.unwrap().text().starts_with("invalid JSON"));
    assert_eq!(
        triwire::Message::user("[urgent]").data::<Stay>().unwrap_err().kind(),
        triwire::ErrorKind::InvalidParams
    );
    let long = format!(r#"{{"nights": 4{}}}"#, " ".repeat(1 << 20));
    assert!(agent.send(long).await.unwrap().text().ends_with("1048576 bytes; send it as a data part"));
    assert_eq!(agent.send("two").await.unwrap().text(), "expected a part with JSON data");
}

#[tokio::test]
async fn a_turn_can_report_from_a_function_that_returns_anyhows_result() {
    async fn work(turn: Turn) -> anyhow::Result<&'static str> {
        turn.progress("busy").await.map_err(triwire::AgentError::into_error)?;
        Ok("done")
    }
    let agent = Setup::default().serve(|turn: Turn| async move { Ok(work(turn).await?) }).await;
    assert_eq!(agent.send("go").await.unwrap().completed().unwrap().text(), "done");
}
