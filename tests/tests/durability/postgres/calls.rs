//! Any call on any replica.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;

use futures_util::future::join_all;
use triwire::TaskState::*;
use triwire::{AgentError, ErrorKind, ListTasksRequest, Message, Outcome, Server, Turn, Wake};
use triwire_tests::{Gate, Replica, Schema, Webhook, events_of, events_until, soon};

use super::{LONG_LEASE, said, submitted};
use crate::support::{DAY, counted, demo, serving};

async fn pair(server: impl Fn() -> Server) -> (Replica, Replica, Schema) {
    let schema = Schema::new();
    let start = async || Replica::start(server(), &schema.url(), LONG_LEASE).await;
    (start().await, start().await, schema)
}

#[tokio::test]
async fn a_task_is_got_listed_followed_and_answered_on_either_replica() {
    let (a, b, _schema) = pair(demo).await;
    let (paused, webhook) = (a.send("ask").await.unwrap().into_task().unwrap(), Webhook::start().await);
    assert_eq!(b.get_task(&paused.id).await.unwrap(), paused);
    assert_eq!(b.list_tasks(ListTasksRequest::new()).await.unwrap().tasks[0].id, paused.id);
    a.create_push_config(webhook.config().with_task_id(&paused.id)).await.unwrap();
    let stream = a.subscribe(&paused.id).await.unwrap();
    let answered = b.send(paused.answer("blue")).await.unwrap();
    assert_eq!((answered.text(), stream.finish().await.unwrap().text()), ("blue".into(), "blue".into()));
    assert_eq!(webhook.events_until(Completed).await.len(), 3);
}

#[tokio::test]
async fn a_stream_goes_on_at_another_replica_with_each_event_once() {
    let (a, b, _schema) = pair(demo).await;
    let (mut first, mut events) = (a.stream("stream 300 1").await.unwrap(), Vec::new());
    while events.len() < 10 {
        events.push(first.next().await.unwrap().unwrap());
    }
    let id = &first.task().unwrap().id.clone();
    let mut second = b.subscribe_after(id, first.position().unwrap()).await.unwrap();
    let rest = events_of(&mut second).await;
    assert!(rest == events_of(&mut first).await && events.len() + rest.len() == 303);
    assert_eq!(first.task().unwrap().text(), counted(300));
}

#[tokio::test]
async fn a_cancel_or_a_deletion_stops_a_run_on_another_replica() {
    for deletes in [false, true] {
        let stopped = Gate::new();
        let (a, b, _schema) = pair(|| {
            let stopped = stopped.clone();
            serving(move |turn: Turn| {
                let stopped = stopped.clone();
                async move {
                    turn.canceled().await;
                    stopped.cancel();
                    Ok::<_, AgentError>(())
                }
            })
        })
        .await;
        let mut stream = a.stream("work").await.unwrap();
        events_until(&mut stream, Working).await;
        let id = stream.task().unwrap().id.clone();
        if deletes {
            b.running().handler().delete_task("", None, &id).await.unwrap();
            assert_eq!(soon("it ends", stream.finish()).await.unwrap_err().kind(), ErrorKind::TaskNotFound);
        } else {
            b.cancel_task(&id).await.unwrap();
            events_until(&mut stream, Canceled).await;
        }
        soon("the run stops", stopped.cancelled()).await;
    }
}

#[tokio::test]
async fn a_signal_on_one_replica_ends_a_wait_that_began_on_another() {
    const KEY: &str = "approve\0/'%";
    let agent = |turn: Turn| async move {
        match turn.wake() {
            Some(Wake::Signal(value)) => Ok::<_, AgentError>(Outcome::completed().with_message(value.to_string())),
            _ => Ok(Outcome::waiting(KEY, DAY).with_message("waiting")),
        }
    };
    let (a, b, _schema) = pair(|| serving(agent)).await;
    let id = submitted(&a, "work").await.id;
    said(&b, &id, "waiting").await;
    let stream = a.subscribe(&id).await.unwrap();
    assert_eq!(b.running().handler().signal(KEY, 7).await.unwrap(), 1);
    assert_eq!(soon("it ends", stream.finish()).await.unwrap().text(), "7");
}

#[tokio::test]
async fn a_message_that_reaches_both_replicas_at_once_runs_once() {
    let runs = Arc::new(AtomicUsize::new(0));
    let (a, b, _schema) = pair(|| {
        let runs = runs.clone();
        serving(move |_: Turn| std::future::ready(Ok::<_, AgentError>(runs.fetch_add(1, SeqCst).to_string())))
    })
    .await;
    for round in 0..20 {
        let message = Message::user("once");
        let replies = join_all([&a, &b, &a, &b].map(|replica| replica.send(message.clone()))).await;
        assert!(replies.iter().all(|reply| *reply == replies[0]), "{replies:?}");
        assert_eq!(replies[0].as_ref().unwrap().text(), round.to_string());
    }
    assert_eq!(runs.load(SeqCst), 20);
}

#[tokio::test]
async fn a_replica_that_hears_no_notifications_is_only_late() {
    let (schema, nowhere) = (Schema::new(), tempfile::tempdir().unwrap());
    let deaf = format!("{}&listen={}", schema.url(), nowhere.path().to_str().unwrap().replace('/', "%2F"));
    let a = Replica::start(demo(), &schema.url(), LONG_LEASE).await;
    let b = Replica::start(demo(), &deaf, LONG_LEASE).await;
    let (kept, deleted) = (submitted(&a, "ask").await, submitted(&a, "ask").await);
    let streams = (b.subscribe(&kept.id).await.unwrap(), b.subscribe(&deleted.id).await.unwrap());
    a.send(said(&a, &kept.id, "What should I echo?").await.answer("blue")).await.unwrap();
    a.running().handler().delete_task("", None, &deleted.id).await.unwrap();
    assert_eq!(soon("it ends", streams.0.finish()).await.unwrap().text(), "blue");
    assert_eq!(soon("it ends", streams.1.finish()).await.unwrap_err().kind(), ErrorKind::TaskNotFound);
}

/// Too long for an index, even compressed, and not what a `text` column can hold.
#[tokio::test]
async fn long_ids_with_nul_come_back_unchanged() {
    let (schema, webhook) = (Schema::new(), Webhook::start().await);
    let replica = Replica::start(demo(), &schema.url(), &["--max-id-size=64KiB"]).await;
    let mut random = fastrand::Rng::with_seed(1);
    let id = String::from_iter((0..20_000).map(|index| if index % 100 == 0 { '\0' } else { random.alphanumeric() }));
    let task = submitted(&replica, Message::user("ask").with_message_id(&id).with_context_id(&id)).await;
    let config = replica.create_push_config(webhook.config().with_task_id(&task.id).with_id(&id)).await.unwrap();
    let listed = replica.list_tasks(ListTasksRequest::new().with_context_id(&id)).await.unwrap().tasks;
    assert!(config.id == id && listed[0].context_id == id && listed[0].history[0].message_id == id);
    assert!(
        replica
            .list_push_configs(triwire::ListTaskPushNotificationConfigsRequest::new(&task.id))
            .await
            .unwrap()
            .configs
            == [config]
    );
    assert_eq!(replica.get_task(&id).await.unwrap_err().kind(), ErrorKind::TaskNotFound);
}
