//! Calling webhooks.

use std::time::Duration;

use triwire::TaskState::*;
use triwire::push::NOTIFICATION_ID;
use triwire::{AuthenticationInfo, DeleteTaskPushNotificationConfigRequest, Message, StreamResponse};
use triwire_tests::{Answer, Gate, Notification, Setup, Webhook, behaviours, events_of, eventually};

use crate::support::{counted, states, with_webhook};

fn text(events: &[StreamResponse]) -> String {
    events.iter().map(StreamResponse::text).collect()
}

behaviours!(
    async fn a_webhook_in_the_first_message_hears_every_event_however_it_was_sent(setup: Setup) {
        let agent = setup.demo().await;
        let [blocking, immediate, streaming] = [Webhook::start().await, Webhook::start().await, Webhook::start().await];
        agent.task(with_webhook("stream 3", blocking.config())).await;
        agent.submitted(with_webhook("stream 3", immediate.config())).await;
        let streamed = events_of(&mut agent.stream(with_webhook("stream 3", streaming.config())).await.unwrap()).await;
        assert_eq!(streaming.events_until(Completed).await, streamed);
        for webhook in [blocking, immediate] {
            let events = webhook.events_until(Completed).await;
            assert_eq!((states(&events), text(&events)), (vec![Submitted, Working, Completed], counted(3)));
        }
    }

    async fn two_webhooks_without_ids_get_two_and_hear_what_follows(setup: Setup) {
        let agent = setup.demo().await;
        let (task, first, second) = (agent.task("ask").await, Webhook::start().await, Webhook::start().await);
        let add = |webhook: &Webhook| agent.create_push_config(webhook.config().with_task_id(&task.id));
        assert_ne!(add(&first).await.unwrap().id, add(&second).await.unwrap().id);
        agent.task(task.answer("blue")).await;
        for webhook in [first, second] {
            assert_eq!(states(&webhook.events_until(Completed).await), [Working, Completed]);
        }
    }

    async fn a_webhook_gets_its_token_and_its_credentials(setup: Setup) {
        let (agent, webhook) = (setup.demo().await, Webhook::start().await);
        let config = webhook.config().with_url(format!("{}?key=a%20b", webhook.url())).with_token("tok");
        agent
            .task(with_webhook(
                "hi",
                config.with_authentication(AuthenticationInfo::new("Bearer").with_credentials("abc")),
            ))
            .await;
        for Notification { uri, headers, .. } in webhook.at_least(4).await {
            assert_eq!(uri, "/hook?key=a%20b");
            assert_eq!(headers["x-a2a-notification-token"], "tok");
            assert_eq!(headers["authorization"], "Bearer abc");
            assert_eq!(headers["content-type"], "application/a2a+json");
        }
    }

    async fn a_slow_webhook_keeps_its_order_and_delays_nobody(setup: Setup) {
        let agent = setup.demo_with(|server| server.push(|push| push.timeout = triwire_tests::PATIENCE)).await;
        let gate = Gate::new();
        let (slow, quick) = (Webhook::scripted([Answer::After(gate.clone())]).await, Webhook::start().await);
        let task = agent.task(with_webhook("ask", slow.config())).await;
        slow.at_least(1).await;
        assert_eq!(agent.task(with_webhook(task.answer("blue"), quick.config())).await.state(), Completed);
        quick.events_until(Completed).await;
        assert_eq!(slow.received().len(), 1);
        gate.cancel();
        assert_eq!(
            states(&slow.events_until(Completed).await),
            [Submitted, Working, InputRequired, Working, Completed]
        );
    }

    async fn a_failing_webhook_is_tried_again_after_growing_pauses(setup: Setup) {
        let agent = setup.demo().await;
        let webhook = Webhook::scripted([Answer::Status(503), Answer::Status(503)]).await;
        agent.task(with_webhook("hi", webhook.config())).await;
        assert_eq!(
            states(&webhook.events_until(Completed).await),
            [Submitted, Submitted, Submitted, Working, Completed]
        );
        let tries = webhook.received();
        assert!(tries[1].time - tries[0].time >= Duration::from_millis(20));
        assert!(tries[2].time - tries[1].time >= Duration::from_millis(40));
    }

    async fn large_events_that_are_read_again_for_each_try_arrive_whole_and_in_order(setup: Setup) {
        let agent = setup.demo().await;
        let webhook = Webhook::answering(|index| Answer::Status(if index % 2 == 0 { 503 } else { 200 })).await;
        let request = with_webhook("x".repeat(300_000), webhook.config());
        let streamed = events_of(&mut agent.stream(request).await.unwrap()).await;
        let tries = webhook.at_least(2 * streamed.len()).await;
        for (pair, event) in tries.chunks(2).zip(&streamed) {
            assert!(pair.iter().all(|each| each.event() == *event));
            assert_eq!(pair[0].headers[NOTIFICATION_ID], pair[1].headers[NOTIFICATION_ID]);
        }
    }

    async fn a_webhook_that_asks_for_a_pause_gets_it(setup: Setup) {
        let agent = setup.demo().await;
        let webhook = Webhook::scripted([Answer::Header(429, "retry-after", "1".into())]).await;
        agent.task(with_webhook("hi", webhook.config())).await;
        let tries = webhook.at_least(2).await;
        assert!(tries[1].time - tries[0].time >= Duration::from_secs(1));
    }

    async fn a_webhook_that_never_replies_is_given_up_on(setup: Setup) {
        let brief = |push: &mut triwire::push::PushPolicy| {
            push.timeout = Duration::from_millis(400);
            push.give_up_after = Duration::from_millis(600);
        };
        let agent = setup.demo_with(|server| server.push(brief)).await;
        let webhook = Webhook::answering(|_| Answer::Never).await;
        // On a slow machine every try may time out before it arrives, and such a round shows nothing.
        let round = async || {
            let task = agent.task(with_webhook("stream 50", webhook.config())).await;
            assert_eq!(task.state(), Completed);
            tokio::time::sleep(Duration::from_millis(1500)).await;
            let events = webhook.received().into_iter().map(|notification| notification.event());
            let tries: Vec<_> = events.filter(|event| event.task_id() == Some(&task.id)).collect();
            (!tries.is_empty()).then_some(tries)
        };
        // The first event gets the tries that fit in its time, and the backlog gets none.
        let tries = eventually("the webhook is called", round).await;
        assert!(tries.len() <= 2 && tries.iter().all(|event| event.state() == Some(Submitted)), "{tries:?}");
    }

    async fn an_event_that_is_refused_for_good_is_not_sent_again(setup: Setup) {
        let (agent, webhook) = (setup.demo().await, Webhook::scripted([Answer::Status(400)]).await);
        agent.task(with_webhook("hi", webhook.config())).await;
        assert_eq!(states(&webhook.events_until(Completed).await), [Submitted, Working, Completed]);
    }

    async fn a_redirect_is_not_followed(setup: Setup) {
        let (agent, target) = (setup.demo().await, Webhook::start().await);
        let redirect = Answer::Header(307, "location", target.url());
        let webhook = Webhook::answering(move |_| redirect.clone()).await;
        agent.task(with_webhook("hi", webhook.config())).await;
        webhook.events_until(Completed).await;
        assert_eq!(target.received().len(), 0);
    }

    async fn a_deleted_webhook_hears_no_more_and_the_others_hear_of_a_cancel(setup: Setup) {
        let (agent, deleted, kept) = (setup.demo().await, Webhook::start().await, Webhook::start().await);
        let task = agent.task(with_webhook("ask", deleted.config().with_id("old"))).await;
        deleted.events_until(InputRequired).await;
        agent.delete_push_config(DeleteTaskPushNotificationConfigRequest::new(&task.id, "old")).await.unwrap();
        agent.create_push_config(kept.config().with_task_id(&task.id)).await.unwrap();
        agent.cancel_task(&task.id).await.unwrap();
        assert_eq!(states(&kept.events_until(Canceled).await), [Canceled]);
        agent.running.shutdown().await;
        assert_eq!(deleted.received().len(), 3);
    }

    async fn a_repeated_message_does_not_add_its_webhook_again(setup: Setup) {
        let (agent, webhook) = (setup.demo().await, Webhook::start().await);
        let request = with_webhook(Message::user("ask"), webhook.config());
        agent.task(request.clone()).await;
        let task = agent.task(request).await;
        let listed = agent.list_push_configs(triwire::ListTaskPushNotificationConfigsRequest::new(task.id)).await;
        assert_eq!(listed.unwrap().configs.len(), 1);
    }
);

#[tokio::test]
async fn webhooks_at_a_silent_host_leave_sockets_for_a_healthy_one() {
    // No attempt times out, so a socket that the silent host gets never comes back.
    let patient = |push: &mut triwire::push::PushPolicy| push.timeout = 10 * triwire_tests::PATIENCE;
    let agent = Setup::default().demo_with(|server| server.push(patient)).await;
    let silent = Webhook::answering(|_| Answer::Never).await;
    for _ in 0..600 {
        agent.task(with_webhook("hi", silent.config())).await;
    }
    silent.at_least(100).await;
    let healthy = Webhook::start().await;
    agent.task(with_webhook("stream 3", healthy.config())).await;
    assert_eq!(text(&healthy.events_until(Completed).await), counted(3));
}

#[tokio::test]
async fn more_webhooks_at_one_host_than_it_gets_sockets_are_all_served() {
    let patient = |push: &mut triwire::push::PushPolicy| push.timeout = triwire_tests::PATIENCE;
    let agent = Setup::default().demo_with(|server| server.push(patient)).await;
    let gate = Gate::new();
    let answer = Answer::After(gate.clone());
    let slow = Webhook::answering(move |_| answer.clone()).await;
    for _ in 0..220 {
        agent.task(with_webhook("hi", slow.config())).await;
    }
    gate.cancel();
    let events_of_each = 4;
    slow.at_least(220 * events_of_each).await;
}
