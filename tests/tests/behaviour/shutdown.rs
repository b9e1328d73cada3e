//! Stopping a server.

use std::time::Duration;

use triwire::TaskState::*;
use triwire::{Client, ErrorKind, ServerOptions};
use triwire_tests::{Answer, Setup, Webhook, behaviours, events_until, eventually};

use crate::support::{assert_fails, gated, states, with_webhook};

behaviours!(
    async fn a_shutdown_stops_listening_and_lets_a_running_task_finish(setup: Setup) {
        let (gate, waiting) = gated();
        let agent = setup.serve(waiting).await;
        let (address, local) = (agent.running.address(), Client::new(agent.running.handler().clone()));
        let (client, stream) = (agent.client.clone(), agent.stream("streaming").await.unwrap());
        let blocked = tokio::spawn(async move { client.send("blocking").await });
        eventually("both run", async || (agent.task_count().await == 2).then_some(())).await;

        let stopping = tokio::spawn(agent.running.shutdown());
        eventually("the port is closed", async || tokio::net::TcpStream::connect(address).await.err()).await;
        let refusal = eventually("new work is refused", async || local.submit("late").await.err()).await;
        assert_eq!(refusal.kind(), ErrorKind::Unavailable);
        assert!(!stopping.is_finished());
        gate.cancel();
        assert_eq!(stream.finish().await.unwrap().text(), "done");
        assert_eq!(blocked.await.unwrap().unwrap().text(), "done");
        stopping.await.unwrap();
    }

    async fn a_task_that_outlasts_the_grace_period_is_never_reported_as_done(setup: Setup) {
        let (options, (_gate, waiting)) = (ServerOptions::parse(["--shutdown-grace=50ms"]).unwrap(), gated());
        let agent = setup.serve_with(waiting, |server| server.options(options)).await;
        let mut stream = agent.stream("work").await.unwrap();
        events_until(&mut stream, Working).await;
        let (result, ()) = tokio::join!(stream.finish(), agent.running.shutdown());
        let task = result.unwrap().into_task().unwrap();
        assert!(task.state() == Failed && task.text().contains("shut down"), "{task:?}");
    }

    async fn a_shutdown_ends_a_subscription_with_a_retryable_error(setup: Setup) {
        let agent = setup.demo().await;
        let subscription = agent.subscribe(agent.task("ask").await.id).await.unwrap();
        let (result, ()) = tokio::join!(subscription.finish(), agent.running.shutdown());
        assert_fails(result, ErrorKind::Unavailable, "shutting down");
    }

    async fn webhooks_hear_of_a_task_that_ends_during_a_shutdown(setup: Setup) {
        let (agent, webhook) = (setup.demo().await, Webhook::scripted([Answer::Status(204)]).await);
        agent.submitted(with_webhook("sleep 200", webhook.config())).await;
        agent.running.shutdown().await;
        assert_eq!(states(&webhook.events_until(Completed).await), [Submitted, Working, Completed]);
    }

    async fn a_server_serves_on_through_its_drain_delay(setup: Setup) {
        let agent = setup.demo_with_flags(&["--drain-delay=10m"]).await;
        let stopping = tokio::spawn(agent.running.shutdown());
        tokio::time::sleep(Duration::from_millis(50)).await;
        assert_eq!(agent.client.send("hi").await.unwrap().text(), "hi");
        stopping.abort();
    }

    async fn a_stream_that_is_cut_is_an_error(setup: Setup) {
        let agent = setup.demo().await;
        let mut stream = agent.stream("sleep 600000").await.unwrap();
        events_until(&mut stream, Working).await;
        drop(agent.running);
        assert_eq!(stream.finish().await.unwrap_err().kind(), ErrorKind::Unreachable);
    }
);
