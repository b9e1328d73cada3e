//! The four operations on a task's webhooks.

use triwire::{
    AgentCapabilities, AuthenticationInfo, DeleteTaskPushNotificationConfigRequest as Delete, ErrorKind,
    GetTaskPushNotificationConfigRequest as Get, ListTaskPushNotificationConfigsRequest as List, Server,
    TaskPushNotificationConfig as Config,
};
use triwire_agents::Demo;
use triwire_tests::{Served, Setup, behaviours};

use crate::support::{assert_invalid, with_webhook};

/// No event follows in these tests, and the harness's network knows no such name.
fn config(task_id: &str) -> Config {
    Config::new("https://hooks.test/a").with_task_id(task_id)
}

async fn refusals(agent: &Served, task_id: &str) -> [ErrorKind; 4] {
    [
        agent.create_push_config(config(task_id)).await.unwrap_err(),
        agent.get_push_config(Get::new(task_id, "a")).await.unwrap_err(),
        agent.list_push_configs(List::new(task_id)).await.unwrap_err(),
        agent.delete_push_config(Delete::new(task_id, "a")).await.unwrap_err(),
    ]
    .map(|error| error.kind())
}

behaviours!(
    async fn a_webhook_is_created_read_replaced_and_deleted_even_on_a_finished_task(setup: Setup) {
        let agent = setup.demo().await;
        let (task, id) = (agent.task("hello").await.id, "mine/1: é?");
        let mine = config(&task).with_id(id).with_token("tok");
        assert_eq!(agent.create_push_config(mine.clone()).await.unwrap(), mine);
        assert_eq!(agent.get_push_config(Get::new(&task, id)).await.unwrap(), mine);

        let moved = mine.with_url("https://hooks.test/b");
        agent.create_push_config(moved.clone()).await.unwrap();
        assert_eq!(agent.list_push_configs(List::new(&task)).await.unwrap().configs, [moved]);

        for _twice in 0..2 {
            agent.delete_push_config(Delete::new(&task, id)).await.unwrap();
        }
        assert_eq!(agent.get_push_config(Get::new(&task, id)).await.unwrap_err().kind(), ErrorKind::TaskNotFound);
        assert_eq!(agent.list_push_configs(List::new(&task)).await.unwrap().configs, []);
    }

    async fn webhooks_are_listed_in_pages(setup: Setup) {
        let agent = setup.demo().await;
        let task = agent.task("hello").await.id;
        for id in ["c", "a", "b"] {
            agent.create_push_config(config(&task).with_id(id)).await.unwrap();
        }
        let page = |token: &str| agent.list_push_configs(List::new(&task).with_page_size(2).with_page_token(token));
        let first = page("").await.unwrap();
        let second = page(&first.next_page_token).await.unwrap();
        assert_eq!(first.configs.iter().chain(&second.configs).map(|each| &*each.id).collect::<String>(), "abc");
        assert_eq!(second.next_page_token, "");
        assert_invalid(page("junk").await, "pageToken");
    }

    async fn an_unknown_task_has_no_webhooks_to_work_on(setup: Setup) {
        assert_eq!(refusals(&setup.demo().await, "nowhere").await, [ErrorKind::TaskNotFound; 4]);
    }

    async fn an_agent_whose_card_says_so_takes_no_webhooks(setup: Setup) {
        let card = Demo::card().with_capabilities(AgentCapabilities::new().with_push_notifications(false));
        let agent = setup.start(Server::new(card, Demo), |server| server).await;
        let task = agent.task("hello").await;
        assert_eq!(refusals(&agent, &task.id).await, [ErrorKind::PushNotificationNotSupported; 4]);
        assert_eq!(agent.refusal(with_webhook("hi", config(""))).await.kind(), ErrorKind::PushNotificationNotSupported);
    }

    async fn a_webhook_that_could_not_be_called_is_refused_at_creation(setup: Setup) {
        let agent = setup.demo().await;
        let task = agent.task("hello").await.id;
        let plain = || config(&task);
        let bearer = |credentials| AuthenticationInfo::new("Bearer").with_credentials(credentials);
        for (faulty, field) in [
            (plain().with_url(""), "url"),
            (plain().with_url("hooks.test/a"), "url"),
            (plain().with_url("file:///a"), "url"),
            (plain().with_url("https://ann:secret@hooks.test/"), "url"),
            (plain().with_token("a\r\nx-more: b"), "token"),
            (plain().with_token("a\n"), "token"),
            (plain().with_authentication(bearer("a\rb")), "authentication"),
            (plain().with_authentication(AuthenticationInfo::new("a\nb")), "authentication"),
            (plain().with_authentication(bearer("a").with_scheme("")), "authentication.scheme"),
        ] {
            assert_invalid(agent.create_push_config(faulty.clone()).await, field);
            let inside = format!("configuration.taskPushNotificationConfig.{field}");
            assert_invalid(agent.send(with_webhook("hi", faulty)).await, &inside);
        }
        assert_eq!(agent.list_push_configs(List::new(&task)).await.unwrap().configs, []);
        assert_eq!(agent.task_count().await, 1);
    }
);
