//! Listing tasks.

use std::time::Duration;

use triwire::TaskState::*;
use triwire::{ListTasksRequest, Message, Operation, Task, Timestamp, json};
use triwire_tests::{Served, Setup, behaviours, json_behaviours};

use crate::support::assert_invalid;

async fn listed(agent: &Served, request: ListTasksRequest) -> Vec<String> {
    let page = agent.list_tasks(request).await.unwrap();
    assert_eq!((page.total_size as usize, page.next_page_token.as_str()), (page.tasks.len(), ""));
    page.tasks.into_iter().map(|task| task.id).collect()
}

/// A task whose status is in a later millisecond than any before it.
async fn later(agent: &Served, message: impl Into<Message>) -> Task {
    tokio::time::sleep(Duration::from_millis(2)).await;
    agent.task(message.into()).await
}

behaviours!(
    async fn the_task_with_the_newest_status_comes_first(setup: Setup) {
        let agent = setup.demo().await;
        let (a, b) = (later(&agent, "ask").await, later(&agent, "hello").await);
        assert_eq!(listed(&agent, ListTasksRequest::new()).await, [&*b.id, &a.id]);
        later(&agent, a.answer("blue")).await;
        assert_eq!(listed(&agent, ListTasksRequest::new().with_status(Unspecified)).await, [a.id, b.id]);
    }

    async fn tasks_are_filtered_by_context_state_and_time(setup: Setup) {
        let agent = setup.demo().await;
        let context = "a b&c=d/é";
        let a = later(&agent, Message::user("ask").with_context_id(context)).await;
        let b = later(&agent, Message::user("hello").with_context_id(context)).await;
        let c = later(&agent, "hello").await;
        let all = ListTasksRequest::new;
        assert_eq!(listed(&agent, all().with_context_id(context)).await, [&*b.id, &a.id]);
        assert_eq!(listed(&agent, all().with_status(Completed)).await, [&*c.id, &b.id]);
        assert_eq!(listed(&agent, all().with_status(Completed).with_context_id(context)).await, [&*b.id]);
        assert_eq!(listed(&agent, all().with_context_id("unknown")).await, [""; 0]);

        let time = b.status.unwrap().timestamp.unwrap();
        assert_eq!(listed(&agent, all().with_status_timestamp_after(time)).await, [&*c.id, &b.id]);
        let just_after = Timestamp::from(std::time::SystemTime::from(time) + Duration::from_micros(1));
        assert_eq!(listed(&agent, all().with_status_timestamp_after(just_after)).await, [c.id]);
    }

    async fn pages_hold_each_task_once_while_new_tasks_arrive(setup: Setup) {
        let agent = setup.demo().await;
        futures_util::future::join_all((0..12).map(|_| agent.task("hello"))).await;
        let all = listed(&agent, ListTasksRequest::new()).await;
        let (mut seen, mut token) = (Vec::new(), String::new());
        for arrived in 0..3 {
            let page =
                agent.list_tasks(ListTasksRequest::new().with_page_size(4).with_page_token(token)).await.unwrap();
            assert_eq!((page.page_size, page.total_size), (4, 12 + arrived));
            seen.extend(page.tasks.into_iter().map(|task| task.id));
            token = page.next_page_token;
            later(&agent, "newer").await;
        }
        assert_eq!((seen, token), (all, String::new()));
    }

    async fn a_page_holds_fifty_unless_told_otherwise(setup: Setup) {
        let agent = setup.demo().await;
        futures_util::future::join_all((0..51).map(|_| agent.task("hello"))).await;
        assert_eq!(agent.list_tasks(ListTasksRequest::new()).await.unwrap().tasks.len(), 50);
        assert_eq!(listed(&agent, ListTasksRequest::new().with_page_size(100)).await.len(), 51);
    }

    async fn artifacts_are_listed_only_on_request(setup: Setup) {
        let agent = setup.demo().await;
        let task = agent.task("hello").await;
        let first = async |request| agent.list_tasks(request).await.unwrap().tasks.remove(0);
        assert_eq!(first(ListTasksRequest::new().with_include_artifacts(true)).await, task);
        let bare = first(ListTasksRequest::new().with_history_length(0)).await;
        assert_eq!((bare.artifacts.len(), bare.history.len(), bare.status), (0, 0, task.status));
    }

    async fn a_faulty_query_is_refused_by_its_field(setup: Setup) {
        let agent = setup.demo().await;
        let all = ListTasksRequest::new;
        let mut unknown_state = all();
        unknown_state.status = 99;
        for (request, field) in [
            (all().with_page_token("junk"), "pageToken"),
            (all().with_page_size(0), "pageSize"),
            (all().with_page_size(101), "pageSize"),
            (all().with_page_size(-1), "pageSize"),
            (all().with_history_length(-1), "historyLength"),
            (unknown_state, "status"),
        ] {
            assert_invalid(agent.list_tasks(request).await, field);
        }
    }
);

json_behaviours!(
    async fn a_page_always_has_its_four_fields(setup: Setup) {
        let agent = setup.demo().await;
        let empty = agent.raw.call(Operation::ListTasks, json!({})).await.result();
        assert_eq!(empty, json!({ "tasks": [], "nextPageToken": "", "pageSize": 50, "totalSize": 0 }));
        agent.task("hello").await;
        for params in [json!({}), json!({ "status": "TASK_STATE_UNSPECIFIED" })] {
            let page = agent.raw.call(Operation::ListTasks, params).await.result();
            assert_eq!((&page["totalSize"], &page["nextPageToken"]), (&json!(1), &json!("")));
            assert_eq!(page["tasks"][0].get("artifacts"), None);
        }
        let misspelt = agent.raw.call(Operation::ListTasks, json!({ "status": "DONE" })).await;
        assert!(misspelt.refused(-32602, 400).contains("status"));
    }
);
