//! `triwire chat`, fed from a pipe.

use triwire::{AgentCapabilities, Artifact, ListTasksRequest, Outcome, Server, TaskState, Turn};
use triwire_agents::Demo;
use triwire_tests::{Served, Setup};

use crate::demo;
use crate::support::{Process, Ran, run_with_input, triwire};

async fn chat(agent: &Served, input: &str) -> Ran {
    run_with_input(&["chat", &agent.url()], input).await
}

#[tokio::test]
async fn each_line_is_answered_once_on_every_transport_and_without_streaming() {
    let plain = Demo::card().with_capabilities(AgentCapabilities::new().with_streaming(false));
    let (streaming, plain) = (demo().await, Setup::default().start(Server::new(plain, Demo), |server| server).await);
    let input = "\u{feff}hello\r\n\r\nask\r\nblue\r\nreply hi\r\nstream 2";
    for (agent, transport) in [(&streaming, "JSONRPC"), (&streaming, "REST"), (&streaming, "GRPC"), (&plain, "REST")] {
        let text = run_with_input(&["chat", "--transport", transport, &agent.url()], input).await.text();
        assert_eq!(text, "hello\nWhat should I echo?\nblue\nhi\n00000000000000000000000000000001\n");
    }
}

#[tokio::test]
async fn an_artifact_that_was_replaced_between_polls_is_shown_whole() {
    let revise = |turn: Turn| async move {
        turn.artifact(Artifact::named("answer", turn.text())).await?;
        Ok(Outcome::input_required("Better?"))
    };
    let plain = Demo::card().with_capabilities(AgentCapabilities::new().with_streaming(false));
    let agent = Setup::default().start(Server::new(plain, revise), |server| server).await;
    let text = chat(&agent, "a first draft\nfinal\n").await.stdout;
    assert_eq!(text.replace("Better?\n", ""), "a first draft\nfinal\n");
}

#[tokio::test]
async fn lines_share_a_context_until_new_and_stop_at_exit() {
    let agent =
        Setup::default().serve(|turn: Turn| async move { Ok(turn.earlier_tasks(9).await?.len().to_string()) }).await;
    assert_eq!(chat(&agent, "a\nb\n/new\nc\n/exit\nd\n").await.text(), "0\n1\n0\n");
}

#[tokio::test]
async fn cancel_ends_the_task_that_waits() {
    let agent = demo().await;
    let ran = chat(&agent, "/cancel\nask\n/cancel\nnext\n").await.exited(0);
    assert!(ran.stderr.contains("No task is waiting.") && ran.stderr.contains("[CANCELED]"), "{ran:?}");
    let canceled = agent.list_tasks(ListTasksRequest::new().with_status(TaskState::Canceled)).await.unwrap();
    assert_eq!((canceled.total_size, agent.task_count().await), (1, 2));
}

#[tokio::test]
async fn ctrl_c_cancels_the_running_task_and_the_chat_goes_on() {
    let slow = |turn: Turn| async move {
        if turn.text() == "work" {
            turn.progress("working").await?;
            turn.canceled().await;
        }
        Ok(turn.text())
    };
    let agent = Setup::default().serve(slow).await;
    let mut chat = Process::spawn(&mut triwire(&["chat", &agent.url()]));
    chat.write("work\n").await;
    chat.stderr_until("[working]").await;
    chat.signal("INT").await;
    chat.stderr_until("[CANCELED]").await;
    chat.write("again\n").await;
    assert!(chat.finish().await.text().ends_with("again\n"));
}

#[tokio::test]
async fn a_line_that_is_refused_stops_a_script() {
    let agent = Setup::default().demo_with_flags(&["--max-request-size=1KiB"]).await;
    let ran = chat(&agent, &format!("one\n{}\nthree\n", "x".repeat(2000))).await.exited(1);
    assert!(ran.stdout == "one\n" && ran.stderr.contains("1024"), "{ran:?}");
}

#[tokio::test]
async fn ctrl_c_is_heard_while_chunks_pour_in() {
    let pour = |turn: Turn| async move {
        turn.progress("pouring").await?;
        let mut chunks = turn.chunks("nothing");
        while !turn.is_canceled() {
            for _ in 0..20 {
                chunks.send("").await?;
            }
            tokio::time::sleep(std::time::Duration::from_millis(1)).await;
        }
        Ok(())
    };
    let agent = Setup::default().serve(pour).await;
    let mut chat = Process::spawn(&mut triwire(&["chat", &agent.url()]));
    for _ in 0..12 {
        chat.write("go\n").await;
        chat.stderr_until("[pouring]").await;
        chat.signal("INT").await;
        assert!(chat.stderr_until("ED]").await.ends_with("[CANCELED]\n"));
    }
}

#[tokio::test]
async fn ctrl_c_is_heard_while_an_agent_that_does_not_stream_works() {
    let plain = Demo::card().with_capabilities(AgentCapabilities::new().with_streaming(false));
    let agent = Setup::default().start(Server::new(plain, Demo), |server| server).await;
    let mut chat = Process::spawn(&mut triwire(&["chat", &agent.url()]));
    chat.write("hello\n").await;
    chat.stdout_until("hello").await;
    chat.write("sleep 600000\n").await;
    triwire_tests::eventually("the task runs", async || (agent.task_count().await == 2).then_some(())).await;
    chat.signal("INT").await;
    chat.finish().await.exited(0);
}
