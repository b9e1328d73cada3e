//! Copying a store into one of the other kind, and finding damage.

use std::sync::Arc;
use std::time::Duration;

use triwire::admin::{check, copy};
use triwire::prelude::*;
use triwire::store::operator::Piece;
use triwire::{MemoryStore, Store};
use triwire_tests::{Gate, Schema, events_of};

use super::assert_says;
use crate::database::{Database, on_databases};
use crate::formats::{carries_on, restore_format_1};
use crate::snapshots::{demo_on, task};

/// Sends each message to the demo agent, and gives the tasks once its server has stopped.
async fn filled(database: &Database, messages: &[Message]) -> Vec<Task> {
    let (handler, agent) = demo_on(database.open().await);
    let mut tasks = Vec::new();
    for message in messages {
        tasks.push(task(&agent, message.clone()).await);
    }
    handler.shutdown(Duration::ZERO).await;
    tasks
}

on_databases!(
    async fn a_store_of_format_1_that_is_copied_there_and_back_carries_on_in_postgres_or_sqlite(database: Database) {
        restore_format_1(&database).await;
        let there = database.other_kind();
        let back = there.other_kind();
        let (first, second) = (there.open().await, back.open().await);
        let copied = copy(&*database.open().await, &*first, |_| {}).await.unwrap();
        assert!(copied.copied == copied.total && copied.total > 5 && copied.signals == 1, "{copied:?}");
        assert_eq!(database.oldest_format().await, 1);
        copy(&*first, &*second, |_| {}).await.unwrap();
        carries_on(second).await;
        carries_on(first).await;
    }

    async fn a_message_that_is_sent_again_after_a_copy_to_postgres_or_sqlite_is_not_run_again(database: Database) {
        let messages = ["pay once".into(), "stream 100000".into(), "x".repeat(3 << 20)].map(Message::user);
        let tasks = filled(&database, &messages).await;
        let to = database.other_kind();
        let store = to.open().await;
        copy(&*database.open().await, &*store, |_| {}).await.unwrap();
        assert!(check(&*store, |_| {}).await.unwrap().damaged.is_empty());
        let (_handler, agent) = demo_on(store);
        for (message, before) in messages.into_iter().zip(&tasks) {
            assert!(task(&agent, message).await == *before);
        }
        assert_eq!(events_of(&mut agent.subscribe_after(&tasks[1].id, 99_000).await.unwrap()).await.len(), 1003);
        assert_eq!(agent.list_tasks(ListTasksRequest::new()).await.unwrap().total_size, 3);
    }

    async fn an_interrupted_copy_to_postgres_or_sqlite_is_found_by_a_check_and_is_run_again(database: Database) {
        let messages = Vec::from_iter((0..60).map(|index| Message::user(format!("stream {}", index + 1))));
        let tasks = filled(&database, &messages).await;
        let target = database.other_kind();
        let (from, to) = (database.open().await, target.open().await);
        let interrupted = Gate::new();
        let copying = copy(&*from, &*to, |done| {
            if done.copied == 20 {
                interrupted.cancel();
            }
        });
        interrupted.run_until_cancelled(copying).await;
        let record = Arc::new(from.portable().unwrap().records(0, 60).await.unwrap().pop().unwrap());
        let entries = from.read(&record.key, 0).await.unwrap()[..2].to_vec();
        to.portable().unwrap().restore(Piece { record, after: 0, entries, is_last: false, wait: None }).await.unwrap();
        let damaged = check(&*to, |_| {}).await.unwrap().damaged;
        assert!(!damaged.is_empty() && damaged.iter().all(|it| it.cause.contains("interrupted")), "{damaged:?}");

        assert_says(copy(&*to, &*from, |_| {}).await, "an unfinished copy");
        drop(to);
        let server = Server::new(triwire_agents::Demo::card(), triwire_agents::Demo);
        let options = ServerOptions::parse(["--store", &target.option()]).unwrap();
        assert_says(server.options(options).bind("127.0.0.1:0").await, "an unfinished copy");

        let to = target.open().await;
        let again = copy(&*from, &*to, |_| {}).await.unwrap();
        assert!(again.already_there >= 20 && again.already_there + again.copied == 60, "{again:?}");
        assert!(check(&*to, |_| {}).await.unwrap().damaged.is_empty());
        let (_handler, agent) = demo_on(to);
        for before in tasks {
            assert_eq!(agent.get_task(&before.id).await.unwrap(), before);
        }
    }

    async fn a_second_copy_to_postgres_or_sqlite_takes_a_task_on_but_replaces_none_that_went_another_way(
        database: Database,
    ) {
        let asking = filled(&database, &["ask", "ask"].map(Message::user)).await;
        let target = database.other_kind();
        let copied = async || {
            let (from, to) = (database.open().await, target.open().await);
            let copied = copy(&*from, &*to, |_| {}).await.unwrap();
            tokio::join!(from.end(), to.end());
            copied
        };
        copied().await;
        let in_source = filled(&database, &[asking[0].answer("one"), asking[1].answer("one")]).await;
        let in_target = filled(&target, &[asking[1].answer("other")]).await;
        let again = copied().await;
        assert_eq!((again.copied, again.damaged.len(), &again.damaged[0].task_id), (1, 1, &Some(asking[1].id.clone())));
        let (_handler, agent) = demo_on(target.open().await);
        for wanted in [&in_source[0], &in_target[0]] {
            assert_eq!(agent.get_task(&wanted.id).await.unwrap(), *wanted);
        }
    }

    async fn damage_is_found_and_stops_no_copy_of_the_rest_to_postgres_or_sqlite(database: Database) {
        let damaged = filled(&database, &[Message::user("one")]).await.remove(0);
        assert!(check(&*database.open().await, |_| {}).await.unwrap().damaged.is_empty());
        database.execute("UPDATE entries SET json = $junk WHERE $position = 1").await;
        filled(&database, &[Message::user("two")]).await;
        let target = database.other_kind();
        let (from, to) = (database.open().await, target.open().await);
        let checked = check(&*from, |_| {}).await.unwrap();
        let copied = copy(&*from, &*to, |_| {}).await.unwrap();
        for found in [checked.damaged, copied.damaged] {
            assert_eq!(Vec::from_iter(found.into_iter().map(|it| it.task_id)), [Some(damaged.id.clone())]);
        }
        assert_eq!((checked.tasks, copied.copied, target.rows("tasks").await), (2, 1, 1));

        database.execute("DELETE FROM entries WHERE $position > 1; UPDATE counts SET tasks = tasks + 1").await;
        let causes = Vec::from_iter(check(&*from, |_| {}).await.unwrap().damaged.into_iter().map(|it| it.cause));
        assert!(causes.len() == 3 && causes[0].contains("counts"), "{causes:?}");
    }

    async fn a_damaged_webhook_or_early_signal_is_named_and_stops_no_copy_to_postgres_or_sqlite(database: Database) {
        restore_format_1(&database).await;
        database.execute("UPDATE webhooks SET config = $junk; UPDATE signals SET json = $junk").await;
        let target = database.other_kind();
        let copied = copy(&*database.open().await, &*target.open().await, |_| {}).await.unwrap();
        let (signal, tasks) = copied.damaged.split_last().unwrap();
        assert!(signal.cause.contains("early signal") && !tasks.is_empty(), "{copied:?}");
        assert_eq!(copied.copied + tasks.len() as u64, copied.total);
    }
);

#[tokio::test]
async fn a_postgres_store_that_a_server_uses_is_not_copied_and_nor_is_memory() {
    let database = Database::Postgres(Schema::new());
    let (_handler, agent) = demo_on(database.open().await);
    task(&agent, "hello").await;
    let other = database.other_kind();
    let (used, idle): (Arc<dyn Store>, _) = (database.open().await, other.open().await);
    assert_says(copy(&*used, &*idle, |_| {}).await, "a server is using the source");
    assert_says(copy(&*idle, &*used, |_| {}).await, "a server is using the destination");
    assert_says(copy(&*idle, &MemoryStore::new(), |_| {}).await, "only a store on SQLite or PostgreSQL");
}
