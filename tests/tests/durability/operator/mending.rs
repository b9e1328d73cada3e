//! Canceling, signaling, resuming, settling, retrying and redelivering.

use std::collections::HashSet;
use std::time::Duration;

use triwire::admin::{Action, Status};
use triwire::prelude::*;
use triwire::{SendMessageConfiguration, Signaled};
use triwire_tests::{Answer, Operated, Setup, Webhook, eventually, store_behaviours};

use super::assert_says;

fn retry(redo: &[&str]) -> Action {
    Action::retry_redoing(redo.iter().copied())
}

/// A task's clean-up may still be going on, which the server says to try again for.
async fn retried(on: &Operated, id: &str, redo: &[&str]) -> String {
    let attempt = async || match on.admin.act(id, &retry(redo)).await {
        Err(error) if error.kind() == ErrorKind::Unavailable => None,
        acted => Some(acted.unwrap().task.unwrap().id),
    };
    eventually("it is retried", attempt).await
}

fn with_webhook(text: &str, webhook: &Webhook) -> SendMessageRequest {
    let configuration = SendMessageConfiguration::new().with_task_push_notification_config(webhook.config());
    SendMessageRequest::new(Message::user(text)).with_configuration(configuration)
}

store_behaviours!(
    async fn a_cancel_and_a_signal_need_no_callers_identity(setup: Setup) {
        let on = Operated::start(setup).await;
        let parked = on.task("park", Status::Parked).await;
        assert_eq!(on.admin.act(&parked, &Action::cancel()).await.unwrap().outcome, "canceled");
        assert_eq!(on.ann.get_task(&parked).await.unwrap().state(), TaskState::Canceled);

        let [waiting, beside] =
            [on.task("wait order-1", Status::Waiting).await, on.task("wait order-1", Status::Waiting).await];
        assert_eq!(on.admin.signal_task(&waiting, "order-1", 1).await.unwrap(), Signaled::Delivered);
        on.until(&waiting, Status::Completed).await;
        assert_eq!(on.found("state=waiting").await, [beside], "the other task on that key is not woken");
        assert_eq!(on.admin.act(&waiting, &Action::cancel()).await.unwrap_err().kind(), ErrorKind::TaskNotCancelable);
    }

    async fn a_step_in_doubt_is_settled_and_is_resumed_only_by_its_name(setup: Setup) {
        let on = Operated::start(setup).await;
        let [settled, resumed] = [on.task("doubt", Status::Parked).await, on.task("doubt", Status::Parked).await];
        assert!(on.admin.task(&settled).await.unwrap().steps[1].is_in_doubt);
        on.desk.mend();
        assert_says(on.admin.act(&settled, &Action::resume(None)).await, "is in doubt");
        on.admin.act(&settled, &Action::settle("charge", "by hand")).await.unwrap();
        assert_eq!(on.ann.wait(&settled).await.unwrap().text(), "by hand");
        let shown = on.admin.task(&settled).await.unwrap();
        assert_eq!((shown.steps[1].attempts.len(), on.desk.keys_of("charge").len()), (1, 2));
        assert!(shown.timeline.iter().any(|event| event.text == "settled charge"));

        on.admin.act(&resumed, &Action::resume(Some("charge"))).await.unwrap();
        assert_eq!(on.ann.wait(&resumed).await.unwrap().text(), "receipt");
    }

    async fn a_retry_is_a_new_task_of_the_caller_that_repeats_no_finished_step(setup: Setup) {
        let on = Operated::start(setup).await;
        let webhook = Webhook::start().await;
        let failed = on.task(with_webhook("pay", &webhook), Status::Failed).await;
        let second = retried(&on, &failed, &[]).await;
        on.until(&second, Status::Failed).await;
        on.desk.mend();
        let again = on.admin.act(&failed, &retry(&["reserve"])).await.unwrap();
        assert_eq!((&*again.outcome, &again.task.unwrap().id), ("alreadyRetried", &second));
        let third = retried(&on, &second, &[]).await;

        let done = on.ann.wait(&third).await.unwrap();
        let first = on.ann.get_task(&failed).await.unwrap();
        assert_eq!(
            (done.text(), &done.context_id, first.state()),
            ("receipt".into(), &first.context_id, TaskState::Failed)
        );
        assert_eq!(on.admin.task(&third).await.unwrap().retry_of, Some(second));
        assert_eq!(on.bob.get_task(&third).await.unwrap_err().kind(), ErrorKind::TaskNotFound);
        let charges = on.desk.keys_of("charge");
        assert_eq!((on.desk.keys_of("reserve").len(), charges.len()), (1, 5));
        assert_eq!(HashSet::<String>::from_iter(charges).len(), 1, "the bank knows a repeat by its key");
        webhook.events_until(TaskState::Completed).await;
        assert_says(on.admin.act(&third, &retry(&[])).await, "the task is COMPLETED");
    }

    async fn a_retry_goes_on_from_the_callers_answer(setup: Setup) {
        let on = Operated::start(setup).await;
        let asking = on.ann.send("ask").await.unwrap().into_task().unwrap();
        assert_says(on.admin.act(&asking.id, &retry(&[])).await, "INPUT_REQUIRED");
        on.ann.send(asking.answer("yes")).await.unwrap();
        let timeline = on.admin.task(&asking.id).await.unwrap().timeline;
        let answer = timeline.iter().position(|event| event.text == "yes").unwrap();
        assert_eq!((&*timeline[answer + 1].kind, timeline[answer + 1].time), ("working", timeline[answer].time));
        on.desk.mend();
        let done = on.ann.wait(&retried(&on, &asking.id, &[]).await).await.unwrap();
        assert_eq!((done.text(), done.history.last().unwrap().text()), ("receipt".into(), "yes".into()));
    }

    async fn a_retry_keeps_the_signal_that_woke_its_task_or_the_wait_that_it_was_canceled_in(setup: Setup) {
        let on = Operated::start(setup).await;
        let canceled = on.task("order one", Status::Waiting).await;
        on.admin.act(&canceled, &Action::cancel()).await.unwrap();
        let second = retried(&on, &canceled, &[]).await;
        assert_eq!(on.until(&second, Status::Waiting).await.waits[0].name, "one");
        assert_eq!(on.served.running.handler().signal("one", true).await.unwrap(), 1);
        on.until(&second, Status::Failed).await;
        on.desk.mend();
        on.until(&retried(&on, &second, &[]).await, Status::Completed).await;
        assert_eq!(on.desk.keys_of("reserve").len(), 1);
    }

    async fn a_remote_task_whose_end_was_not_seen_is_looked_at_before_another_begins(setup: Setup) {
        let on = Operated::start(setup).await;
        let remote_of = async |id: &str| {
            eventually("it has called", async || on.admin.task(id).await.unwrap().remote_tasks.pop()).await.id
        };
        let canceled = on.ann.submit("call approve").await.unwrap().into_task().unwrap().id;
        let remote = remote_of(&canceled).await;
        on.admin.act(&canceled, &Action::cancel()).await.unwrap();
        let second = retried(&on, &canceled, &[]).await;
        assert!(on.until(&second, Status::Failed).await.cause.unwrap().to_lowercase().contains("canceled"));
        assert_eq!(remote_of(&second).await, remote);
        assert_ne!(remote_of(&retried(&on, &second, &[]).await).await, remote);
    }

    async fn a_retry_does_not_run_a_step_in_doubt_a_second_time(setup: Setup) {
        let on = Operated::start(setup).await;
        let id = on.task("doubt", Status::Parked).await;
        on.admin.act(&id, &Action::cancel()).await.unwrap();
        on.desk.mend();
        on.until(&retried(&on, &id, &[]).await, Status::Parked).await;
        assert_eq!(on.desk.keys_of("charge").len(), 1);
    }

    async fn a_task_that_has_undone_its_steps_is_retried_only_with_those_named(setup: Setup) {
        let on = Operated::start(setup).await;
        let id = on.task("undo", Status::Failed).await;
        on.desk.mend();
        assert_says(on.admin.act(&id, &retry(&[])).await, r#"["booking/cancel"] have run"#);
        assert_says(on.admin.act(&id, &retry(&["reserv"])).await, "has no step");
        assert_eq!(on.ann.wait(&retried(&on, &id, &["reserve"]).await).await.unwrap().text(), "receipt");
        assert_eq!(HashSet::<String>::from_iter(on.desk.keys_of("reserve")).len(), 2);
    }

    async fn naming_a_deferred_action_itself_says_that_it_undid_no_step(setup: Setup) {
        let on = Operated::start(setup).await;
        let id = on.task("undo", Status::Failed).await;
        on.desk.mend();
        on.until(&retried(&on, &id, &["booking/cancel"]).await, Status::Completed).await;
        assert_eq!(on.desk.keys_of("reserve").len(), 1);
    }

    async fn a_call_whose_remote_task_failed_is_shown_and_is_made_anew_in_a_retry(setup: Setup) {
        let on = Operated::start(setup).await;
        let id = on.task("call", Status::Failed).await;
        let remote = on.admin.task(&id).await.unwrap().remote_tasks;
        assert_eq!((&*remote[0].name, remote[0].ended.as_deref()), ("payment", Some("failed")));
        on.desk.mend();
        let again = on.until(&retried(&on, &id, &[]).await, Status::Completed).await.remote_tasks;
        assert!(again[0].id != remote[0].id && again[0].ended.as_deref() == Some("completed"), "{again:?}");
    }

    async fn a_webhook_that_was_given_up_gets_its_events_in_a_redelivery(setup: Setup) {
        let on =
            Operated::start_with(setup, |server| server.push(|push| push.give_up_after = Duration::from_millis(50)))
                .await;
        let is_back = triwire_tests::Gate::new();
        let seen = is_back.clone();
        let webhook = Webhook::answering(move |_| Answer::Status(if seen.is_cancelled() { 200 } else { 503 })).await;
        let id = on.task(with_webhook("hello", &webhook), Status::Completed).await;
        let given_up =
            async || on.admin.task(&id).await.unwrap().webhooks.pop().filter(|it| it.lost.is_some() && it.pending == 0);
        let shown = eventually("it is given up", given_up).await;
        assert_eq!(shown.origin, format!("http://{}", webhook.address));
        assert!(shown.lost.unwrap().cause.contains("503"));

        let refused = webhook.received().len();
        is_back.cancel();
        eventually("it is redelivered", async || on.admin.act(&id, &Action::redeliver()).await.ok()).await;
        let again = async || Some(Vec::from_iter(webhook.received()[refused..].iter().map(|it| it.event())));
        let has_end =
            |events: &Vec<triwire::StreamResponse>| events.iter().any(|it| it.state() == Some(TaskState::Completed));
        let events = eventually("it has all", async || again().await.filter(has_end)).await;
        assert_eq!((events[0].clone(), events.len() > 1), (webhook.received()[0].event(), true));
        assert_says(on.admin.act(&id, &Action::redeliver()).await, "no webhook of the task has lost");
    }

    async fn a_filter_acts_on_its_tasks_alone_and_a_dry_run_on_none(setup: Setup) {
        let on = Operated::start(setup).await;
        let ids = [on.task("park", Status::Parked).await, on.task("doubt", Status::Parked).await];
        let other = on.bob.submit("park").await.unwrap().into_task().unwrap().id;
        on.until(&other, Status::Parked).await;
        on.desk.mend();
        let (filter, resume) = (Operated::filter("state=parked&caller=ann"), Action::resume(None));
        assert_says(on.admin.act_on_all(&Operated::filter("limit=5"), &Action::cancel(), false).await, "no condition");
        let dry = on.admin.act_on_all(&filter, &resume, true).await.unwrap().results;
        assert_eq!((dry.len(), on.found("state=parked").await.len()), (2, 3));

        let results = on.admin.act_on_all(&filter, &resume, false).await.unwrap().results;
        assert!(results[0].error.as_ref().unwrap().contains("in doubt") && results[1].result.is_some(), "{results:?}");
        on.until(&ids[0], Status::Completed).await;
        assert_eq!(on.found("state=parked").await, [other, ids[1].clone()]);
    }
);

#[tokio::test]
async fn a_proxys_task_is_retried_by_a_new_remote_task_unless_that_would_get_only_an_answer() {
    let desk = triwire_tests::Desk::default();
    let upstream = Client::new(Handler::new(AgentCard::new("Desk", "Pays"), desk.clone()));
    let proxy = Server::new(AgentCard::new("Proxy", "Passes on"), triwire_agents::Delegate::new(upstream));
    let proxy = proxy.admin(Auth::bearer([("olga", "olga-key")])).bind("127.0.0.1:0").await.unwrap();
    let (agent, admin) = (Client::new(proxy.handler().clone()), Operated::admin_of(&proxy));
    let plain = agent.send("pay").await.unwrap().into_task().unwrap();
    let asked = agent.send("ask").await.unwrap();
    let answered = agent.send(asked.answer("yes")).await.unwrap().into_task().unwrap();
    let failed = admin.tasks(&triwire::admin::Filter::in_states([Status::Failed])).await.unwrap();
    assert_eq!(failed.tasks.len(), 2);

    desk.mend();
    let again = admin.act(&plain.id, &retry(&[])).await.unwrap().task.unwrap();
    assert_eq!(agent.wait(&again.id).await.unwrap().text(), "receipt");
    assert_says(admin.act(&answered.id, &retry(&[])).await, "only the last answer");
}
