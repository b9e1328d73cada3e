//! Webhooks are delivered from the log.

use std::time::Duration;

use http::Method;
use triwire::TaskState::*;
use triwire::push::NOTIFICATION_ID;
use triwire::{PushReceiver, SendMessageConfiguration, SendMessageRequest, TaskPushNotificationConfig, json};
use triwire_tests::{Answer, Raw, RawReply, Setup, Webhook, behaviours, soon};

use crate::support::{Restartable, demo};

fn with_webhook(text: &str, webhook: TaskPushNotificationConfig) -> SendMessageRequest {
    SendMessageRequest::new(text)
        .with_configuration(SendMessageConfiguration::new().with_task_push_notification_config(webhook))
}

behaviours!(
    async fn a_webhook_that_was_down_gets_the_rest_after_a_restart_under_the_same_ids(setup: Setup) {
        let later = Answer::Header(503, "retry-after", "3600".into());
        let webhook = Webhook::scripted([Answer::Status(200), later]).await;
        let mut server = Restartable::start(setup, demo).await;
        server.client.send(with_webhook("stream 2", webhook.config())).await.unwrap();
        webhook.at_least(2).await;
        server.crash().await;
        let events = webhook.events_until(Completed).await;
        let ids: Vec<_> = webhook.received().iter().map(|each| each.headers[NOTIFICATION_ID].clone()).collect();
        assert_eq!((events.len(), &events[1], &ids[1]), (6, &events[2], &ids[2]));
        assert_eq!(std::collections::HashSet::<_>::from_iter(ids).len(), 5);
    }

    async fn giving_up_on_a_webhook_is_reported(setup: Setup) {
        let (webhook, (report, mut reports)) =
            (Webhook::answering(|_| Answer::Status(503)).await, tokio::sync::mpsc::unbounded_channel());
        let agent = setup.demo_with(|server| {
            server.push(|push| {
                push.give_up_after = Duration::from_millis(50);
                push.on_loss(move |config, cause| drop(report.send((config.url.clone(), cause.to_owned()))));
            })
        });
        let agent = agent.await;
        agent.task(with_webhook("hi", webhook.config())).await;
        assert_eq!(soon("it is reported", reports.recv()).await.unwrap().0, webhook.url());
    }
);

#[tokio::test]
async fn a_receiver_drops_a_notification_that_it_has_had() {
    let mut receiver = PushReceiver::bind("127.0.0.1:0").await.unwrap();
    let (config, raw) = (receiver.config(), Raw::new(receiver.config().url, triwire::Binding::Rest));
    for id in ["a", "a", "b", "a", "c"] {
        let request = raw.request(Method::POST, "").header(NOTIFICATION_ID, id).json(&json!({ "task": { "id": id } }));
        assert_eq!(RawReply::to(request.header("x-a2a-notification-token", &config.token)).await.status, 204);
    }
    for id in ["a", "b", "c"] {
        assert_eq!(receiver.next().await.unwrap().task_id(), Some(id));
    }
}
