//! Every store keeps the contract, and the memory store keeps within its limit.

use std::sync::Arc;

use triwire::store::MessageKey;
use triwire::{Artifact, Client, ErrorKind, Handler, MemoryStore, Message, Outcome, Part, TaskState, Turn, json};
use triwire_agents::Demo;
use triwire_tests::{Gate, eventually};

mod memory {
    triwire::store_contract!(async { (triwire::MemoryStore::new(), ()) });
}

mod sqlite {
    triwire::store_contract!(async {
        let home = tempfile::tempdir().unwrap();
        (triwire::SqliteStore::open(home.path().join("tasks.db")).await.unwrap(), home)
    });
}

mod postgres {
    triwire::store_contract!(async {
        let home = triwire_tests::Schema::new();
        (triwire::PostgresStore::open(&home.url()).await.unwrap(), home)
    });
}

const LIMIT: usize = 100_000;

fn small() -> (Arc<MemoryStore>, Handler, Client) {
    let store = Arc::new(MemoryStore::with_limit(LIMIT));
    let handler = Handler::builder(Demo::card(), Demo).shared_store(store.clone()).build();
    (store, handler.clone(), Client::new(handler))
}

#[tokio::test]
async fn the_oldest_finished_tasks_leave_a_full_memory_store() {
    let (store, _, agent) = small();
    let paused = agent.send("ask").await.unwrap().into_task().unwrap();
    let mut ids = Vec::new();
    for _ in 0..200 {
        ids.push(agent.send("hello").await.unwrap().into_task().unwrap().id);
        assert!(store.used_bytes() <= LIMIT);
    }
    assert_eq!(agent.get_task(&ids[0]).await.unwrap_err().kind(), ErrorKind::TaskNotFound);
    assert_eq!(agent.get_task(&ids[190]).await.unwrap().text(), "hello");
    assert_eq!(agent.get_task(&paused.id).await.unwrap(), paused);
}

#[tokio::test]
async fn a_memory_store_full_of_unfinished_tasks_refuses_new_ones_until_some_end() {
    let (store, handler, agent) = small();
    let mut paused = Vec::new();
    let refusal = loop {
        assert!(paused.len() < 1000);
        match agent.send("ask").await {
            Ok(response) => paused.extend(response.into_task().filter(|task| task.state() != TaskState::Failed)),
            Err(error) => break error,
        }
    };
    assert!(refusal.kind() == ErrorKind::Unavailable && refusal.message().contains("100000"), "{refusal:?}");
    for task in &paused[..5] {
        agent.cancel_task(&task.id).await.unwrap();
    }
    assert_eq!(agent.send("hello").await.unwrap().text(), "hello");
    handler.delete_tasks_of(None).await.unwrap();
    assert_eq!(store.used_bytes(), 0);
}

/// Stores keep these, so a build that hashed otherwise would run old messages again.
#[test]
fn the_key_of_a_message_never_changes() {
    let parts = [Part::text("hi"), Part::data(json!({ "a": [1, 0.5, null, true] })), Part::file("f", "x/y", vec![1])];
    let message = Message::user(parts).with_message_id("m").with_context_id("c").with_metadata([("k", "v")]);
    assert_eq!(MessageKey::of(&message), MessageKey(101538131360061317702984050687538169445));
}

/// Has every field of protocol 1.0, and every kind of part and of JSON value.
fn full_message() -> Message {
    let data = json!({ "z": [1, -2, 0.5, 3.0, null, false, "é"], "a": { "b": {} } });
    let parts = [
        Part::text("hi").with_metadata([("k", 1)]),
        Part::file("f.bin", "x/y", vec![0, 255]),
        Part::default().with_url("https://example.com/f").with_media_type("a/b"),
        Part::default().with_data(data),
        Part::default(),
    ];
    Message::agent(parts)
        .with_message_id("m")
        .with_context_id("c")
        .with_task_id("t")
        .with_extensions(["urn:a", "urn:b"])
        .with_reference_task_ids(["r1", "r2"])
        .with_metadata(json!({}))
}

#[test]
fn every_field_keeps_its_place_in_the_key_of_a_message() {
    assert_eq!(MessageKey::of(&full_message()), MessageKey(275487565748169402239916447730219158851));
    assert_eq!(MessageKey::of(&Message::default()), MessageKey(296296474731384456587136553850280405837));
}

#[tokio::test]
async fn a_full_memory_store_lets_running_tasks_finish_and_their_senders_read_them() {
    let store = Arc::new(MemoryStore::with_limit(LIMIT));
    let gate = Gate::new();
    let opened = gate.clone();
    let agent = move |turn: Turn| {
        let opened = opened.clone();
        async move {
            if turn.text() == "ask" {
                return Ok(Outcome::input_required("What?"));
            }
            opened.cancelled().await;
            for name in ["one", "two"] {
                turn.artifact(Artifact::named(name, "x".repeat(5000))).await?;
                turn.checkpoint("stored", &true).await?;
            }
            Ok(Outcome::completed())
        }
    };
    let handler = Handler::builder(Demo::card(), agent).shared_store(store.clone()).build();
    let agent = Client::new(handler.clone()).with_patience(std::time::Duration::ZERO);
    let sends = futures_util::future::join_all((0..5).map(|_| agent.send("work")));
    let fill = async {
        eventually("all run", async || (handler.load().running_tasks == 5).then_some(())).await;
        eventually("it is full", async || agent.send("ask").await.err()).await;
        gate.cancel();
    };
    for sent in tokio::join!(sends, fill).0 {
        let task = sent.unwrap().into_task().unwrap();
        assert_eq!((task.state(), task.artifacts.len()), (TaskState::Completed, 2));
    }
    assert!(store.used_bytes() <= 2 * LIMIT);
}

#[tokio::test]
async fn a_memory_store_keeps_small_chunks_in_about_the_space_of_their_text() {
    let store = Arc::new(MemoryStore::new());
    let agent = Client::new(Handler::builder(Demo::card(), Demo).shared_store(store.clone()).build());
    let text = agent.send("stream 20000").await.unwrap().text();
    eventually("it is packed", async || (store.used_bytes() < 4 * text.len()).then_some(())).await;
}

#[tokio::test]
async fn a_memory_store_keeps_a_finished_echo_in_a_kilobyte() {
    let (store, _, agent) = small();
    let task = agent.send("x".repeat(64)).await.unwrap().into_task().unwrap();
    assert!(store.used_bytes() <= 1000, "{}", store.used_bytes());
    assert_eq!(agent.get_task(&task.id).await.unwrap(), task);
}
