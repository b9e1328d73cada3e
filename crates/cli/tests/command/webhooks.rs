//! `triwire task push-config` and `triwire webhook`.

use triwire::{AgentCapabilities, Server, json};
use triwire_agents::Demo;
use triwire_tests::Setup;

use crate::support::{Process, triwire};
use crate::{call, call_json, demo, field};

#[tokio::test]
async fn a_webhook_is_made_shown_and_removed_and_its_events_are_received() {
    let agent = demo().await;
    let mut receiver = Process::spawn(&mut triwire(&["webhook"]));
    let announcement = receiver.stderr_until("--url").await;
    let flags: Vec<&str> = announcement.split_whitespace().skip_while(|word| *word != "--url").collect();
    for transport in ["--transport=JSONRPC", "--transport=REST", "--transport=GRPC"] {
        let task = agent.task("ask").await;
        let config =
            async |words: &[&str]| call_json(&agent, &[&["task", "push-config"], words, &[transport]].concat()).await;
        let made = config(&[&["create", &task.id, "--id=mine"], &flags[..]].concat()).await;
        assert_eq!(config(&["get", &task.id, "mine"]).await["url"], made["url"]);
        assert_eq!(field(&call(&agent, &["task", "push-config", "list", &task.id]).await.text(), "Webhook"), "mine");
        config(&[&["create", &task.id, "--id=spare"], &flags[..]].concat()).await;
        assert_eq!(config(&["delete", &task.id, "spare"]).await, json!({}));
        assert_eq!(config(&["list", &task.id]).await["configs"].as_array().unwrap().len(), 1);
        agent.task(task.answer("blue")).await;
        assert!(receiver.stdout_until("State: COMPLETED").await.contains(&task.id));
    }
}

#[tokio::test]
async fn the_receiver_follows_one_task_to_its_end() {
    let agent = demo().await;
    let task = agent.task("ask").await;
    let arguments = ["webhook", &task.id, "-o", "json", "-a", &agent.url()];
    let mut receiver = Process::spawn(&mut triwire(&arguments));
    receiver.stderr_until("Listening").await;
    agent.task(task.answer("blue")).await;
    let events = receiver.finish().await.exited(0).json_lines();
    assert_eq!(events.last().unwrap()["statusUpdate"]["status"]["state"], "TASK_STATE_COMPLETED");
}

#[tokio::test]
async fn a_receiver_that_gives_up_takes_its_webhook_away() {
    let agent = demo().await;
    let id = agent.task("ask").await.id;
    call(&agent, &["webhook", &id, "--timeout=2s"]).await.exited(5);
    let left = agent.list_push_configs(triwire::ListTaskPushNotificationConfigsRequest::new(id)).await;
    assert_eq!(left.unwrap().configs, []);
}

#[tokio::test]
async fn a_capability_that_the_card_lacks_is_not_tried() {
    let card = Demo::card().with_capabilities(AgentCapabilities::new().with_push_notifications(false));
    let agent = Setup::default().start(Server::new(card, Demo), |server| server).await;
    for words in [&["task", "push-config", "list", "any", "--debug"][..], &["card", "get", "--extended", "--debug"]] {
        let ran = call(&agent, words).await.exited(1);
        assert!(ran.stderr.contains("the card offers no") && !ran.stderr.contains("POST"), "{ran:?}");
    }
}
