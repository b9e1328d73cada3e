//! Every operation, on every binding, with every kind of credential. A new operation is in it without a word here.

use triwire::{CallContext, Client, ErrorKind, Operation, Request, Response, Result, Service, Task, json, new_id};
use triwire_agents::Demo;
use triwire_tests::{Setup, behaviours};

use crate::support::{ann_and_bob, as_caller};

/// The fields of every request at once, all about this task. Its webhook has the task's own id.
fn request(operation: Operation, task: &str) -> Request {
    let message = json!({ "messageId": new_id(), "taskId": task, "role": "ROLE_USER", "parts": [{ "text": "hi" }] });
    let fields = json!({ "id": task, "taskId": task, "url": "http://127.0.0.1:9/", "message": message });
    operation.request_from_json(fields.to_string().as_bytes()).unwrap()
}

async fn call(client: &Client, operation: Operation, task: &str) -> Result<Response> {
    Ok(client.call(CallContext::default(), request(operation, task)).await?.response)
}

async fn paused_with_webhook(ann: &Client) -> Task {
    let task = ann.send("ask").await.unwrap().into_task().unwrap();
    call(ann, Operation::CreateTaskPushNotificationConfig, &task.id).await.unwrap();
    task
}

behaviours!(
    async fn every_operation_is_guarded(setup: Setup) {
        let agent = setup.demo_with(|server| server.accept(ann_and_bob()).extended_card(Demo::card())).await;
        let (ann, bob) = (as_caller(setup, &agent, "ann").await, as_caller(setup, &agent, "bob").await);
        let wrong = as_caller(setup, &agent, "nobody").await;
        for &operation in Operation::ALL {
            let task = paused_with_webhook(&ann).await;
            for stranger in [&agent.client, &wrong] {
                let error = call(stranger, operation, &task.id).await.unwrap_err();
                assert_eq!(error.kind(), ErrorKind::Unauthenticated, "{operation:?}");
            }
            match call(&bob, operation, &task.id).await {
                Ok(Response::Tasks(page)) => assert_eq!((page.total_size, page.tasks), (0, vec![])),
                Ok(Response::Card(_)) => {}
                other => assert_eq!(other.unwrap_err(), triwire::Error::task_not_found(&task.id), "{operation:?}"),
            }
            assert_eq!(ann.get_task(&task.id).await.unwrap(), task, "{operation:?}");
            call(&ann, Operation::GetTaskPushNotificationConfig, &task.id).await.unwrap();
            call(&ann, operation, &task.id).await.unwrap_or_else(|error| panic!("{operation:?}: {error}"));
        }
    }

    async fn another_callers_task_is_as_unknown_while_it_runs_and_after(setup: Setup) {
        let agent = setup.demo_with(|server| server.accept(ann_and_bob())).await;
        let (ann, bob) = (as_caller(setup, &agent, "ann").await, as_caller(setup, &agent, "bob").await);
        let running = ann.submit("sleep 600000").await.unwrap().into_task().unwrap().id;
        let finished = ann.send("hello").await.unwrap().into_task().unwrap().id;
        let about_a_task =
            |operation: &&Operation| !matches!(operation, Operation::ListTasks | Operation::GetExtendedAgentCard);
        for &operation in Operation::ALL.iter().filter(about_a_task) {
            for id in [&running, &finished, &new_id()] {
                assert_eq!(call(&bob, operation, id).await.unwrap_err(), triwire::Error::task_not_found(id));
            }
        }
        assert!(!ann.get_task(&running).await.unwrap().state().is_settled());
    }
);
