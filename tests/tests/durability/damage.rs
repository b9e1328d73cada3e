//! An entry that cannot be read. Only its own task suffers.

use std::sync::Arc;
use std::time::Duration;

use triwire::TaskState::*;
use triwire::{
    Client, ErrorKind, Handler, ListTasksRequest, Message, SendMessageConfiguration, SendMessageRequest, TaskState,
    Turn,
};
use triwire_agents::Demo;
use triwire_tests::{Answer, LoopbackNetwork, Webhook, eventually, soon};

use crate::database::{Database, on_databases};
use crate::snapshots::{demo_on, task};

/// Harms the first entry of each task so far.
const HARM: &str = "UPDATE entries SET json = $junk WHERE $position = 1";

async fn until_states(agent: &Client, wanted: &[TaskState]) {
    eventually("the tasks are in these states", async || {
        let mut tasks = agent.list_tasks(ListTasksRequest::new()).await.unwrap().tasks;
        tasks.sort_by(|a, b| a.id.cmp(&b.id));
        tasks.iter().map(|task| task.state()).eq(wanted.iter().copied()).then_some(())
    })
    .await;
}

on_databases!(
    async fn a_damaged_task_says_so_and_is_listed_as_unreadable_and_can_be_deleted(database: Database) {
        let (handler, agent) = demo_on(database.open().await);
        let damaged = task(&agent, "one").await;
        database.execute(HARM).await;
        let sound = task(&agent, "two").await;

        let error = agent.get_task(&damaged.id).await.unwrap_err();
        assert!(error.kind() == ErrorKind::Internal && error.message().contains("damaged"), "{error:?}");
        let page = agent.list_tasks(ListTasksRequest::new().with_include_artifacts(true)).await.unwrap();
        assert!(page.tasks.contains(&sound));
        let listed = page.tasks.iter().find(|task| task.id == damaged.id).unwrap();
        assert_eq!((&listed.context_id, listed.state()), (&damaged.context_id, Completed));
        assert_eq!(listed.metadata.as_ref().unwrap()["triwire/unreadable"], true);
        assert_eq!(handler.delete_tasks_of(None).await.unwrap(), 2);
    }

    async fn a_damaged_task_fails_when_it_should_resume_or_expire_and_others_go_on(database: Database) {
        let store = database.open().await;
        let (handler, agent) = demo_on(store.clone());
        task(&agent, "ask").await;
        agent.submit("sleep 600000").await.unwrap();
        database.execute(HARM).await;
        task(&agent, "ask").await;
        handler.shutdown(Duration::ZERO).await;

        let next = Handler::builder(Demo::card(), Demo).shared_store(store);
        let next = next.lifetimes(|lifetimes| lifetimes.paused = Some(Duration::from_millis(50))).build();
        until_states(&Client::new(next), &[Failed, Failed, Canceled]).await;
    }

    async fn a_checkpoint_is_looked_for_past_a_damaged_task(database: Database) {
        let remember = |turn: Turn| async move {
            turn.checkpoint("word", &turn.text()).await?;
            Ok(turn.restore_from_context::<String>("word").await?.unwrap_or("none".into()))
        };
        let agent = Client::new(Handler::builder(Demo::card(), remember).shared_store(database.open().await).build());
        let say = async |word| task(&agent, Message::user(word).with_context_id("talk")).await.text();
        say("one").await;
        assert_eq!(say("two").await, "one");
        database.execute(&format!("{HARM} AND json LIKE '%\"two\"%'")).await;
        assert_eq!(say("three").await, "one");
    }

    async fn a_webhook_is_told_the_rest_and_the_loss_is_reported(database: Database) {
        let store = database.open().await;
        let webhook = Webhook::scripted([Answer::Header(503, "retry-after", "3600".into())]).await;
        let (report, mut reports) = tokio::sync::mpsc::unbounded_channel();
        let start = || {
            let report = report.clone();
            let handler = Handler::builder(Demo::card(), Demo).shared_store(store.clone()).push(|push| {
                push.allow_private = vec!["127.0.0.1".parse().unwrap()];
                push.network = Arc::new(LoopbackNetwork);
                push.on_loss(move |_, cause| drop(report.send(cause.to_owned())));
            });
            handler.build()
        };
        let first = start();
        let configuration = SendMessageConfiguration::new().with_task_push_notification_config(webhook.config());
        Client::new(first.clone()).send(SendMessageRequest::new("hi").with_configuration(configuration)).await.unwrap();
        webhook.at_least(1).await;
        first.shutdown(Duration::ZERO).await;

        database.execute("UPDATE entries SET json = $junk WHERE $position = 2").await;
        let _second = start();
        assert!(webhook.events_until(Completed).await.iter().any(|event| event.text() == "hi"));
        assert!(soon("the loss", reports.recv()).await.unwrap().contains("cannot be read"));
    }
);
