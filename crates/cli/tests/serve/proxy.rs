use triwire::prelude::*;
use triwire::{ListTasksRequest, Running};
use triwire_agents::Demo;
use triwire_tests::{Gate, soon};

use crate::Serving;

async fn upstream_tasks(upstream: &Running) -> Vec<Task> {
    Client::new(upstream.handler().clone()).list_tasks(ListTasksRequest::new()).await.unwrap().tasks
}

#[tokio::test]
async fn an_agent_with_one_binding_gains_three_and_is_called_with_our_credential() {
    let upstream = Server::new(Demo::card(), Demo).accept(Auth::api_key([("proxy", "key")]));
    let upstream =
        upstream.options(ServerOptions::parse(["--bindings=REST"]).unwrap()).bind("127.0.0.1:0").await.unwrap();
    let serving =
        Serving::start(&["--proxy", &upstream.url(), "--transport=REST", "--api-key=key", "--name=Front"]).await;
    let card = serving.agent.card().unwrap();
    assert_eq!((card.name.as_str(), &card.skills), ("Front", &upstream.card().skills));
    for &binding in Binding::ALL {
        let agent = ClientFactory::new().prefer([binding]).connect(&serving.url).await.unwrap();
        assert_eq!(agent.interface().unwrap().protocol_binding, binding.name());
        assert_eq!(agent.send("whoami").await.unwrap().text(), "proxy");
    }
}

#[tokio::test]
async fn after_a_crash_or_a_restart_it_attaches_to_the_same_remote_task() {
    for signal in ["KILL", "TERM"] {
        let gate = Gate::new();
        let waiting = gate.clone();
        let halves = move |turn: Turn| {
            let gate = waiting.clone();
            async move {
                let mut chunks = turn.chunks("story");
                chunks.send("before, ").await?;
                gate.cancelled().await;
                chunks.finish("after").await
            }
        };
        // It would run a message that was sent again, so one task shows that none was.
        let upstream = Server::new(AgentCard::new("Teller", "Tells"), halves).allow_repeated_messages();
        let upstream = upstream.bind("127.0.0.1:0").await.unwrap();
        let arguments = ["--proxy", &upstream.url(), "--shutdown-grace=0s"];

        let Serving { agent, process, directory, .. } = Serving::start(&arguments).await;
        let mut stream = agent.stream("go").await.unwrap();
        while soon("a chunk comes", stream.next()).await.unwrap().unwrap().text().is_empty() {}
        process.signal(signal).await;
        process.finish().await;

        let serving = Serving::start_in(directory, &arguments).await;
        gate.cancel();
        let task = soon("the task ends", serving.agent.wait(&stream.task().unwrap().id)).await.unwrap();
        assert_eq!((task.state(), task.text().as_str()), (TaskState::Completed, "before, after"), "{signal}");
        assert_eq!(upstream_tasks(&upstream).await.len(), 1, "{signal}");
    }
}

#[tokio::test]
async fn a_question_can_be_answered_after_a_crash() {
    let upstream = Server::new(Demo::card(), Demo).bind("127.0.0.1:0").await.unwrap();
    let arguments = ["--proxy", &upstream.url()];
    let Serving { agent, mut process, directory, .. } = Serving::start(&arguments).await;
    let question = agent.send("ask").await.unwrap();
    process.child.kill().await.unwrap();

    let serving = Serving::start_in(directory, &arguments).await;
    assert_eq!(serving.agent.send(question.answer("this")).await.unwrap().completed().unwrap().text(), "this");
    assert_eq!(upstream_tasks(&upstream).await.len(), 1);
}

#[tokio::test]
async fn text_goes_to_an_agent_whose_card_lists_only_json() {
    let upstream = Server::new(Demo::card(), Demo).bind("127.0.0.1:0").await.unwrap();
    let card = upstream.card().with_default_input_modes(["application/json"]);
    let directory = tempfile::TempDir::new().unwrap();
    std::fs::write(directory.path().join("card.json"), json!(card).to_string()).unwrap();
    let serving = Serving::start_in(directory, &["--proxy=card.json", "--name=Front"]).await;
    assert_eq!(serving.agent.card().unwrap().default_input_modes, ["application/json"]);
    assert_eq!(serving.agent.send("hello").await.unwrap().completed().unwrap().text(), "hello");
}
