use triwire::prelude::*;
use triwire_tests::soon;

use crate::{ROOT, Serving};

#[tokio::test]
async fn a_command_answers_on_all_three_transports() {
    let serving = Serving::start(&["--exec", "tr a-z A-Z", "--name", "Shouter", "--description", "Shouts"]).await;
    for &binding in Binding::ALL {
        let agent = ClientFactory::new().prefer([binding]).connect(&serving.url).await.unwrap();
        assert_eq!(agent.interface().unwrap().protocol_binding, binding.name());
        assert_eq!(agent.send("hello").await.unwrap().text(), "HELLO");
    }
    let card = serving.agent.card().unwrap();
    assert_eq!((card.name.as_str(), card.skills[0].description.as_str()), ("Shouter", "Shouts"));
}

#[tokio::test]
async fn a_python_script_holds_a_two_turn_talk() {
    let serving = Serving::start(&["--json-lines", "--exec", &format!("python3 '{ROOT}/examples/greeter.py'")]).await;
    let question = serving.agent.send("hi").await.unwrap();
    assert_eq!(question.text(), "What is your name?");
    assert_eq!(serving.agent.send(question.answer("Zoë")).await.unwrap().completed().unwrap().text(), "Hello, Zoë!");
}

#[tokio::test]
async fn only_the_variables_that_are_named_are_passed_on() {
    let serving = Serving::start(&["--exec=env", "--env=SHARED", "--env=SET=a=b", "--env=EMPTY="]).await;
    let printed = serving.agent.send("").await.unwrap().text();
    for line in ["SHARED=shared", "SET=a=b", "EMPTY="] {
        assert!(printed.lines().any(|each| each == line), "{printed}");
    }
    assert!(!printed.contains("sk-secret"));
}

#[tokio::test]
async fn killing_the_server_ends_the_process_and_its_children() {
    let family = r#"sh -c 'exec 3>pipe; trap "" TERM HUP; sleep 600 & echo started; sleep 600'"#;
    let mut serving = Serving::start(&["--exec", family]).await;
    let pipe = serving.directory.path().join("pipe");
    assert!(std::process::Command::new("mkfifo").arg(&pipe).status().unwrap().success());
    let held = tokio::spawn(tokio::fs::read(pipe));

    let mut stream = serving.agent.stream("").await.unwrap();
    while soon("it starts", stream.next()).await.unwrap().unwrap().text().is_empty() {}
    serving.process.child.kill().await.unwrap();
    soon("no process holds the pipe", held).await.unwrap().unwrap();
}

#[tokio::test]
async fn turns_that_were_only_queued_run_after_the_server_is_killed_or_stopped() {
    let script = r#"sh -c 'text=$(cat); echo "$text" >> ran; echo "$text"; [ "$text" != slow ] || sleep 600'"#;
    let arguments = ["--exec", script, "--exec-concurrency=1", "--shutdown-grace=0s"];
    for signal in ["KILL", "TERM"] {
        let Serving { agent, process, directory, .. } = Serving::start(&arguments).await;
        let mut slow = agent.stream("slow").await.unwrap();
        while soon("it starts", slow.next()).await.unwrap().unwrap().text().is_empty() {}
        let queued = [agent.submit("a").await.unwrap(), agent.submit("b").await.unwrap()];
        process.signal(signal).await;
        process.finish().await;

        let serving = Serving::start_in(directory, &arguments).await;
        let end = async |task: Option<&Task>| soon("it ends", serving.agent.wait(&task.unwrap().id)).await.unwrap();
        assert_eq!(end(slow.task()).await.state(), TaskState::Failed);
        for (sent, text) in queued.iter().zip(["a\n", "b\n"]) {
            let task = end(sent.task()).await;
            assert_eq!((task.state(), task.text()), (TaskState::Completed, text.into()), "{signal}");
        }
        assert_eq!(std::fs::read_to_string(serving.directory.path().join("ran")).unwrap().lines().count(), 3);
    }
}

#[tokio::test]
async fn a_script_has_a_typed_skill_and_asks_with_a_form() {
    let (script, skills) = (format!("python3 '{ROOT}/examples/booking.py'"), format!("{ROOT}/examples/booking.json"));
    let serving = Serving::start(&["--json-lines", "--exec", &script, "--skills", &skills]).await;
    let agent = &serving.agent;
    assert_eq!(agent.send(json!({ "town": 7 })).await.unwrap_err().field(), Some("message.parts[0].data.town"));
    let asked = agent.send(agent.skill_message("book", &json!({ "town": "Porto" })).await.unwrap()).await.unwrap();
    for _ in 0..2 {
        let again = agent.send(asked.answer(json!({ "nights": 0 }))).await.unwrap().text();
        assert_eq!(again, "That does not fit: nights: must be >=1, but got 0\nFor how long?");
    }
    let booked = agent.send(asked.answer(json!({ "nights": 2 }))).await.unwrap().into_task().unwrap();
    let typed = Part::data(json!({ "town": "Porto", "euros": 160 }))
        .with_media_type("application/vnd.triwire.book.output.v1+json");
    assert_eq!(booked.artifacts[0].parts, [typed]);

    let part = json!({ "data": { "euros": "many" }, "mediaType": "application/vnd.triwire.book.output.v1+json" });
    for line in [json!({ "data": part["data"] }), json!({ "artifact": { "parts": [part] } })] {
        let careless =
            Serving::start(&["--json-lines", "--exec", &format!("echo '{line}'"), "--skills", &skills]).await;
        let failed = careless.agent.send(json!({ "town": "Porto" })).await.unwrap().text();
        assert_eq!(failed, "Line 1 of the command's output has a wrong value at output.euros.");
    }
}
