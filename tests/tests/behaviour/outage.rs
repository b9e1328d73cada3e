//! A store that fails.

use triwire::TaskState::*;
use triwire::{ErrorKind, ListTasksRequest, Operation, json};
use triwire_tests::{FaultyStore, Setup, Webhook, behaviours, events_until, eventually, json_behaviours, sse_data};

use crate::support::{assert_fails, gated, with_webhook};

behaviours!(
    async fn a_failing_store_is_a_retryable_error_that_hides_its_cause(setup: Setup) {
        let agent = setup.demo().await;
        let task = agent.task("ask").await;
        agent.store.set_failing(true);
        for error in [
            agent.refusal("hello").await,
            agent.refusal(task.answer("blue")).await,
            agent.stream("hello").await.unwrap_err(),
            agent.get_task(&task.id).await.unwrap_err(),
            agent.list_tasks(ListTasksRequest::new()).await.unwrap_err(),
            agent.cancel_task(&task.id).await.unwrap_err(),
            agent.subscribe(&task.id).await.unwrap_err(),
        ] {
            assert_eq!((error.kind(), error.kind().jsonrpc_code()), (ErrorKind::Unavailable, -32603));
            assert!(error.retry_after().is_some() && !error.message().contains(FaultyStore::CAUSE));
        }
        agent.store.set_failing(false);
        assert_eq!(agent.task(task.answer("blue")).await.state(), Completed);
        assert_eq!(agent.task_count().await, 1);
    }

    async fn a_result_is_shown_only_once_it_is_stored(setup: Setup) {
        let (gate, waiting) = gated();
        let (agent, webhook) = (setup.serve(waiting).await, Webhook::start().await);
        let mut stream = agent.stream(with_webhook("work", webhook.config())).await.unwrap();
        events_until(&mut stream, Working).await;
        let id = stream.task().unwrap().id.clone();
        webhook.at_least(3).await;

        agent.store.set_failing(true);
        gate.cancel();
        assert_fails(stream.finish().await, ErrorKind::Unavailable, "store");
        assert_eq!(webhook.received().len(), 3);

        agent.store.set_failing(false);
        assert_eq!(agent.task_in(&id, Completed).await.text(), "done");
        assert_eq!(webhook.events_until(Completed).await.len(), 5);
    }
);

json_behaviours!(
    async fn an_error_in_a_stream_is_one_frame_and_then_the_end(setup: Setup) {
        let (gate, waiting) = gated();
        let agent = setup.serve(waiting).await;
        let id = agent.submitted("work").await.id;
        agent.task_when(&id, |task| task.text() == "waiting").await;
        let response = agent.raw.operation(Operation::SubscribeToTask, json!({ "id": id })).send().await.unwrap();
        agent.store.set_failing(true);
        gate.cancel();
        eventually("the store is tried", async || (agent.store.failures() > 0).then_some(())).await;

        assert_eq!(response.status(), 200);
        let text = response.text().await.unwrap();
        let frames = sse_data(&text);
        assert_eq!(frames.iter().map(|frame| frame.get("error").is_some()).collect::<Vec<_>>(), [false, true]);
        assert!(text.ends_with("\n\n") && text.contains("UNAVAILABLE"), "{text}");
    }
);
