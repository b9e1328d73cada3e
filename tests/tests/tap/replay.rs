//! A fake answers as the recorded agent did.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use futures_util::{StreamExt, TryStreamExt};
use triwire::tap::{Fault, Replay};
use triwire::{
    AgentCard, Binding, Client, ErrorKind, Message, Part, SendMessageConfiguration, SendMessageRequest, Server,
    ServiceExt, Task, TaskState, Turn, Value, json,
};
use triwire_tests::eventually;

use crate::{Tapped, VERSIONS, client, demo, serve};

async fn task(agent: &Client, message: impl Into<SendMessageRequest>) -> Task {
    agent.send_message(message).await.unwrap().into_task().unwrap()
}

async fn begun(agent: &Client, text: &str) -> Task {
    let at_once = SendMessageConfiguration::new().with_return_immediately(true);
    task(agent, SendMessageRequest::new(text).with_configuration(at_once)).await
}

async fn chunks(agent: &Client, text: &str) -> Vec<String> {
    let events: Vec<_> = agent.send_streaming_message(text).await.unwrap().try_collect().await.unwrap();
    events.iter().filter_map(|event| Some(event.response.artifact()?.text())).collect()
}

/// Talks with the demo agent or its fake. Gives what that said, and the ids that it made.
async fn talk(agent: &Client) -> (Vec<String>, Vec<String>) {
    let mut tasks = vec![task(agent, "hello").await, task(agent, Part::data(json!({ "n": 1 }))).await];
    for answer in ["red", "blue"] {
        let asked = task(agent, "ask").await;
        tasks.extend([task(agent, asked.answer(answer)).await, asked]);
    }
    tasks.extend([task(agent, "fail").await, task(agent, "reject").await]);
    let mut said: Vec<String> = tasks.iter().map(|task| format!("{}: {}", task.state(), task.text())).collect();
    said.push(agent.send_message("reply hi").await.unwrap().message().unwrap().text());
    said.extend(chunks(agent, "stream 3").await);
    (said, tasks.into_iter().flat_map(|task| [task.id, task.context_id]).collect())
}

#[tokio::test]
async fn a_talk_recorded_on_one_binding_plays_on_every_other_with_fresh_ids_and_the_agent_gone() {
    for (binding, version) in [(Binding::JsonRpc, "0.3"), (Binding::Rest, "1.0"), (Binding::Grpc, "1.0")] {
        let agent = demo().await;
        let tap = Tapped::start(&agent.url()).await;
        let (said, mut ids) = talk(&client(&tap.url, binding, version).await).await;
        drop(agent);
        let fake = tap.into_fake().await;
        assert_eq!(fake.card().name, "Triwire demo");
        for (&binding, version) in Binding::ALL.iter().flat_map(|binding| VERSIONS.map(|version| (binding, version))) {
            let (said_again, new_ids) = talk(&client(&fake.url(), binding, version).await).await;
            assert_eq!(said_again, said, "{binding} {version}");
            assert!(new_ids.iter().all(|id| !ids.contains(id)));
            ids.extend(new_ids);
        }
    }
}

#[tokio::test]
async fn a_message_that_was_not_recorded_is_refused_with_the_nearest_and_its_task_waits_on() {
    let agent = demo().await;
    let tap = Tapped::start(&agent.url()).await;
    let caller = triwire::connect(&tap.url).await.unwrap();
    for text in ["book a table", "when does the ferry leave?", "cancel my order"] {
        task(&caller, text).await;
    }
    task(&caller, task(&caller, "ask").await.answer("pier nine")).await;
    let fake = tap.into_fake().await;
    let caller = triwire::connect(&fake.url()).await.unwrap();

    let error = caller.send_message("when does the ferry arrive?").await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::InvalidParams);
    assert!(
        error.message().contains(r#"is "when does the ferry leave?""#) && error.message().contains("at line"),
        "{error}"
    );
    let asked = task(&caller, "ask").await;
    let error = caller.send_message(asked.answer("pier ten")).await.unwrap_err();
    assert!(error.message().contains(r#"is "pier nine" after "ask""#), "{error}");
    assert_eq!(task(&caller, asked.answer("pier nine")).await.text(), "pier nine");
}

#[tokio::test]
async fn the_same_words_get_their_answers_in_order_and_by_their_context() {
    static CALLS: AtomicUsize = AtomicUsize::new(0);
    let counter = |turn: Turn| async move { turn.artifact(CALLS.fetch_add(1, Ordering::Relaxed).to_string()).await };
    let agent = serve(Server::new(AgentCard::new("Counter", "Counts."), counter)).await;
    let tap = Tapped::start(&agent.url()).await;
    let and_then = async |agent: &Client, first: &str| {
        let context = task(agent, first).await.context_id;
        task(agent, Message::user("and then?").with_context_id(context)).await.text()
    };
    let caller = triwire::connect(&tap.url).await.unwrap();
    assert_eq!([task(&caller, "next").await.text(), task(&caller, "next").await.text()], ["0", "1"]);
    assert_eq!([and_then(&caller, "cats").await, and_then(&caller, "dogs").await], ["3", "5"]);

    let fake = tap.into_fake().await;
    let caller = triwire::connect(&fake.url()).await.unwrap();
    for expected in ["0", "1", "0"] {
        assert_eq!(task(&caller, "next").await.text(), expected);
    }
    assert_eq!([and_then(&caller, "dogs").await, and_then(&caller, "cats").await], ["5", "3"]);
}

#[tokio::test]
async fn a_task_that_was_polled_and_followed_twice_at_once_plays_each_chunk_once() {
    let agent = demo().await;
    let tap = Tapped::start(&agent.url()).await;
    let caller = triwire::connect(&tap.url).await.unwrap();
    let id = begun(&caller, "stream 10 30").await.id;
    let polling = eventually("it ends", async || caller.get_task(&id).await.unwrap().completed().ok());
    let (recorded, ..) = tokio::join!(polling, caller.wait(&id), caller.wait(&id));

    let fake = tap.into_fake().await;
    let caller = triwire::connect(&fake.url()).await.unwrap();
    assert_eq!(task(&caller, "stream 10 30").await.text(), recorded.text());
}

#[tokio::test]
async fn a_task_works_until_its_caller_has_looked_or_canceled_as_the_recorded_one_did() {
    let script = async |agent: &Client| {
        let id = begun(agent, "stream 1000 20").await.id;
        let mut events = agent.subscribe_to_task(&id).await.unwrap();
        while events.next().await.unwrap().unwrap().response.artifact().is_none() {}
        assert_eq!(agent.cancel_task(&id).await.unwrap().state(), TaskState::Canceled);
        let paused = task(agent, "ask").await;
        assert_eq!(paused.state(), TaskState::InputRequired);
        agent.cancel_task(&paused.id).await.unwrap();
    };
    let agent = demo().await;
    let tap = Tapped::start(&agent.url()).await;
    script(&triwire::connect(&tap.url).await.unwrap()).await;
    let fake = tap.into_fake().await;
    script(&triwire::connect(&fake.url()).await.unwrap()).await;
}

#[tokio::test]
async fn a_recorded_refusal_is_played_and_a_task_whose_end_was_not_recorded_fails_and_says_so() {
    let agent = serve(Server::new(
        AgentCard::new("Picky", "Takes text.").with_default_input_modes(["text/plain"]),
        triwire_agents::Demo,
    ))
    .await;
    let tap = Tapped::start(&agent.url()).await;
    let caller = triwire::connect(&tap.url).await.unwrap();
    let picture = || Part::file("a.png", "image/png", &b"png"[..]);
    let refusal = caller.send_message(picture()).await.unwrap_err();
    begun(&caller, "sleep 60000").await;

    let fake = tap.into_fake().await;
    let caller = triwire::connect(&fake.url()).await.unwrap();
    let again = caller.send_message(picture()).await.unwrap_err();
    assert_eq!((again.kind(), again.message()), (ErrorKind::ContentTypeNotSupported, refusal.message()));
    let cut_short = task(&caller, "sleep 60000").await;
    assert!(cut_short.state() == TaskState::Failed && cut_short.text().contains("The recording ends"), "{cut_short:?}");
}

#[tokio::test]
async fn a_fake_fails_cuts_and_delays_when_its_owner_or_a_call_asks() {
    let agent = demo().await;
    let tap = Tapped::start(&agent.url()).await;
    let whole = chunks(&triwire::connect(&tap.url).await.unwrap(), "stream 5").await;
    let replay = tap.into_replay().await;
    let fake = serve(Server::replaying(replay.clone())).await;
    for &binding in Binding::ALL {
        let caller = client(&fake.url(), binding, "1.0").await;
        replay.inject(Fault::new().fail(ErrorKind::Internal).times(2));
        for _ in 0..2 {
            assert_eq!(caller.send_message("stream 5").await.unwrap_err().kind(), ErrorKind::Internal);
        }
        replay.inject("cut=2,times=2".parse().unwrap());
        assert_eq!(task(&caller, "stream 5").await.text(), whole.concat());
        assert_eq!(caller.send_streaming_message("stream 5").await.unwrap().count().await, 2);
        // Our own client takes the cut stream up again.
        assert_eq!(caller.stream("stream 5").await.unwrap().finish().await.unwrap().text(), whole.concat());

        let asking = |fault| caller.clone().with_parameter(Fault::HEADER, fault).unwrap();
        let events: Vec<_> =
            asking("cut=1,fail=INTERNAL_ERROR").send_streaming_message("stream 5").await.unwrap().collect().await;
        assert!(matches!(&*events, [Ok(_), Err(error)] if error.kind() == ErrorKind::Internal), "{events:?}");
        let late = asking("delay=1h").with_timeout(Duration::from_millis(50)).send_message("stream 5").await;
        assert_eq!(late.unwrap_err().kind(), ErrorKind::Timeout);
        assert!(asking("slow").send_message("stream 5").await.unwrap_err().message().contains("is no fault like"));
        assert_eq!(chunks(&caller, "stream 5").await, whole);
    }
}

#[tokio::test]
async fn a_question_that_the_caller_never_saw_and_a_stream_that_it_left_spoil_nothing() {
    let agent = demo().await;
    let tap = Tapped::start(&agent.url()).await;
    let caller = triwire::connect(&tap.url).await.unwrap();
    let asked = begun(&caller, "ask").await;
    triwire::connect(&agent.url()).await.unwrap().wait(&asked.id).await.unwrap();
    task(&caller, asked.answer("blue")).await;
    caller.send_streaming_message("stream 3 100").await.unwrap().next().await;
    let whole = task(&caller, "stream 3 100").await.text();

    let fake = tap.into_fake().await;
    let caller = triwire::connect(&fake.url()).await.unwrap();
    assert_eq!(task(&caller, task(&caller, "ask").await.answer("blue")).await.text(), "blue");
    for _ in 0..2 {
        assert_eq!(task(&caller, "stream 3 100").await.text(), whole);
    }
}

#[tokio::test]
async fn replies_go_by_their_context_and_equal_progress_is_played_each_time() {
    let line = |exchange: u32, kind: &str, value: Value| {
        let mut line = json!({ "exchange": exchange, "kind": kind, "operation": if exchange < 5 { "SendMessage" } else { "SendStreamingMessage" } });
        line[if kind == "call" { "request" } else { kind }] = value;
        format!("{line}\n")
    };
    let said = |text: &str, context: &str| json!({ "message": Message::user(text).with_context_id(context) });
    let mut file = String::from("{\"kind\":\"recording\",\"format\":1}\n");
    for (first, town) in [(1, "Paris"), (3, "Rome")] {
        file += &(line(first, "call", said(town, "")) + &line(first, "result", said("Noted", town)));
        file += &(line(first + 1, "call", said("weather?", town))
            + &line(first + 1, "result", said(&format!("sun in {town}"), town)));
    }
    file +=
        &(line(5, "call", said("joke", "")) + &line(5, "event", json!({ "task": crate::task("TASK_STATE_WORKING") })));
    for (state, text) in [("WORKING", "ha"), ("WORKING", "ha"), ("COMPLETED", "!")] {
        let status = json!({ "state": format!("TASK_STATE_{state}"), "message": Message::agent(text) });
        file += &line(5, "event", json!({ "statusUpdate": { "taskId": "t", "status": status } }));
    }

    let fake = serve(Server::replaying(Replay::read(file.as_bytes()).unwrap())).await;
    let caller = triwire::connect(&fake.url()).await.unwrap();
    for town in ["Rome", "Rome", "Paris"] {
        let noted = caller.send(town).await.unwrap();
        assert_eq!(caller.send(noted.answer("weather?")).await.unwrap().text(), format!("sun in {town}"));
    }
    let events: Vec<_> = caller.send_streaming_message("joke").await.unwrap().try_collect().await.unwrap();
    let said: String =
        events.iter().filter_map(|event| Some(event.response.status()?.message.as_ref()?.text())).collect();
    assert_eq!(said, "haha!");
}
