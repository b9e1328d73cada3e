//! Webhooks stay off private networks. The network here is a fake, so no address in this file is ever dialled.

use std::net::SocketAddr;
use std::sync::Arc;

use triwire::TaskPushNotificationConfig as Config;
use triwire::TaskState::Completed;
use triwire_tests::{FakeNetwork, Served, Setup, Webhook, behaviours, eventually};

use crate::support::{assert_invalid, with_webhook};

async fn guarded(setup: Setup, allowed: &[&str]) -> (Served, Arc<FakeNetwork>, Webhook) {
    let webhook = Webhook::start().await;
    let network = Arc::new(FakeNetwork::leading_to(webhook.address));
    let agent = setup.demo_with(|server| {
        server.push(|push| {
            push.allow_private = allowed.iter().map(|destination| destination.parse().unwrap()).collect();
            push.network = network.clone();
        })
    });
    (agent.await, network, webhook)
}

fn dialled(network: &FakeNetwork) -> Vec<String> {
    let mut addresses: Vec<_> = network.dialled().iter().map(SocketAddr::to_string).collect();
    addresses.dedup();
    addresses
}

behaviours!(
    async fn a_private_address_is_refused_in_any_spelling_with_no_look_up(setup: Setup) {
        let (agent, network, _webhook) = guarded(setup, &[]).await;
        let task = agent.task("ask").await.id;
        let hosts = "127.0.0.1 127.1 2130706433 0x7f.0.0.1 0177.0.0.1 127.0.0.1. %31%32%37.0.0.1 １２７.０.０.１ 0.0.0.0 0
            10.0.0.1 172.16.0.1 192.168.0.1 169.254.0.1 100.64.0.1 224.0.0.1 255.255.255.255
            [::1] [::] [::ffff:127.0.0.1] [::ffff:a00:1] [::10.0.0.1] [64:ff9b::a00:1] [2002:a00:1::] [fe80::1] [fd00::1]
            localhost LOCALHOST localhost. app.localhost ｌocalhost";
        for host in hosts.split_whitespace() {
            let config = Config::new(format!("http://{host}:8080/hook"));
            let error = assert_invalid(agent.create_push_config(config.clone().with_task_id(&task)).await, "url");
            assert!(error.message().contains("private"), "{host}: {error}");
            assert_invalid(
                agent.send(with_webhook("hi", config)).await,
                "configuration.taskPushNotificationConfig.url",
            );
        }
        assert_eq!((network.resolved(), network.dialled()), (vec![], vec![]));
    }

    async fn of_the_addresses_of_a_name_only_public_ones_are_dialled(setup: Setup) {
        let (agent, network, webhook) = guarded(setup, &[]).await;
        let private = ["10.0.0.1", "::ffff:127.0.0.1", "fe80::1"];
        network.name("hooks.test", &private);
        agent.task(with_webhook("hi", Config::new("http://hooks.test/"))).await;
        eventually("the name is tried again", async || (network.resolved().len() >= 2).then_some(())).await;
        assert_eq!(network.dialled(), []);

        network.name("hooks.test", &[&private[..], &["11.0.0.1"]].concat());
        webhook.events_until(Completed).await;
        assert_eq!(dialled(&network), ["11.0.0.1:80"]);
        assert_eq!(webhook.received()[0].headers["host"], "hooks.test");
    }

    async fn a_private_destination_can_be_allowed_by_range_or_by_name(setup: Setup) {
        for (allowed, host) in
            [("10.1.0.0/16", "10.1.2.3"), ("10.1.0.0/16", "hooks.test"), ("Hooks.Test", "hooks.test")]
        {
            let (agent, network, webhook) = guarded(setup, &[allowed]).await;
            network.name("hooks.test", &["10.1.2.3"]);
            let task = agent.task(with_webhook("hi", Config::new(format!("http://{host}:81/")))).await;
            webhook.events_until(Completed).await;
            assert_eq!(dialled(&network), ["10.1.2.3:81"]);
            assert_invalid(
                agent.create_push_config(Config::new("http://10.2.0.1/").with_task_id(task.id)).await,
                "url",
            );
        }
    }
);
