//! Streaming sends and subscriptions.

use std::time::Duration;

use triwire::TaskState::*;
use triwire::stream_response::Payload;
use triwire::{AgentCapabilities, Client, ErrorKind, Message, Server, ServiceExt, Task, TaskStream, Turn};
use triwire_agents::Demo;
use triwire_tests::{Gate, Setup, behaviours, events_of, events_until, eventually};

use crate::support::{assert_fails, counted, gated, states};

async fn folded(stream: TaskStream) -> Task {
    stream.finish().await.unwrap().into_task().unwrap()
}

behaviours!(
    async fn a_stream_gives_the_task_and_then_each_event_in_order(setup: Setup) {
        let agent = setup.demo().await;
        let mut stream = agent.stream("stream 3").await.unwrap();
        let events = events_of(&mut stream).await;
        let task = folded(stream).await;
        assert!(matches!(events[0].payload, Some(Payload::Task(_))));
        assert_eq!(states(&events), [Submitted, Working, Completed]);
        assert!(events.iter().all(|event| event.task_id() == Some(&task.id)));
        let chunks = events.iter().filter_map(|event| match &event.payload {
            Some(Payload::ArtifactUpdate(update)) => Some((update.append, update.last_chunk)),
            _ => None,
        });
        assert_eq!(chunks.collect::<Vec<_>>(), [(false, false), (true, false), (true, true)]);
        assert_eq!(task.text(), counted(3));
        assert_eq!(agent.get_task(&task.id).await.unwrap(), task);
    }

    async fn an_event_arrives_while_the_agent_still_works(setup: Setup) {
        let (_never_opened, waiting) = gated();
        let agent = setup.serve(waiting).await;
        let mut stream = agent.stream("work").await.unwrap();
        while stream.task().map(Task::text).as_deref() != Some("waiting") {
            stream.next().await.unwrap().unwrap();
        }
        assert_eq!(stream.task().unwrap().state(), Working);
    }

    async fn a_direct_reply_is_a_stream_of_one_message(setup: Setup) {
        let agent = setup.demo().await;
        let mut stream = agent.stream("reply hi").await.unwrap();
        assert_eq!(events_of(&mut stream).await.len(), 1);
        assert_eq!(stream.finish().await.unwrap().message().map(Message::text), Some("hi".into()));
    }

    async fn a_task_outlives_the_stream_that_began_it(setup: Setup) {
        let agent = setup.demo().await;
        let mut stream = agent.stream("stream 20 5").await.unwrap();
        let first = stream.next().await.unwrap().unwrap();
        drop(stream);
        assert_eq!(agent.task_in(first.task_id().unwrap(), Completed).await.text(), counted(20));
    }

    async fn the_stream_of_a_send_closes_when_its_task_pauses(setup: Setup) {
        let agent = setup.demo().await;
        for (text, state) in [("ask", InputRequired), ("auth", AuthRequired)] {
            let mut stream = agent.stream(text).await.unwrap();
            assert_eq!(states(&events_of(&mut stream).await), [Submitted, Working, state]);
            let done = folded(agent.stream(folded(stream).await.answer("blue")).await.unwrap()).await;
            assert_eq!((done.state(), done.history.len()), (Completed, 3));
            assert_eq!(agent.get_task(&done.id).await.unwrap(), done);
        }
    }

    async fn a_subscription_gives_a_snapshot_and_stays_open_through_pauses(setup: Setup) {
        let agent = setup
            .serve(|turn: Turn| async move {
                Ok(match turn.task().history.len() {
                    1 => triwire::Outcome::input_required("Which?"),
                    3 => triwire::Outcome::auth_required("May I?"),
                    _ => "done".into(),
                })
            })
            .await;
        let task = agent.task("begin").await;
        let mut subscription = agent.subscribe(&task.id).await.unwrap();
        assert_eq!(subscription.next().await.unwrap().unwrap().payload, Some(Payload::Task(task.clone())));
        agent.task(task.answer("that")).await;
        assert_eq!(states(&events_until(&mut subscription, AuthRequired).await), [Working, AuthRequired]);
        agent.task(task.answer("yes")).await;
        assert_eq!(states(&events_of(&mut subscription).await), [Working, Completed]);
        assert_eq!(subscription.task().unwrap().text(), "done");
    }

    async fn a_snapshot_and_the_events_after_it_make_the_final_task(setup: Setup) {
        let stop = Gate::new();
        let stopped = stop.clone();
        let counter = move |turn: Turn| {
            let stopped = stopped.clone();
            async move {
                let mut chunks = turn.chunks("count");
                for index in (0..).take_while(|_| !stopped.is_cancelled()) {
                    chunks.send(format!("{index} ")).await?;
                    tokio::time::sleep(Duration::from_millis(1)).await;
                }
                chunks.finish("end").await
            }
        };
        let agent = setup.serve(counter).await;
        let id = agent.submitted("count").await.id;
        agent.task_when(&id, |task| !task.artifacts.is_empty()).await;
        let mut subscriptions = Vec::new();
        for _ in 0..8 {
            subscriptions.push(agent.subscribe(&id).await.unwrap());
        }
        stop.cancel();
        let done = agent.task_in(&id, Completed).await;
        for subscription in subscriptions {
            assert_eq!(folded(subscription).await, done);
        }
    }

    async fn a_subscriber_that_does_not_read_delays_nobody_and_misses_nothing(setup: Setup) {
        // Far more than the sockets' buffers hold.
        let chunk = |index: usize| format!("{index:01000}");
        let flood = move |turn: Turn| async move {
            if turn.is_first() {
                return Ok(triwire::Outcome::input_required("Ready?"));
            }
            Ok(turn.stream_text("flood", futures_util::stream::iter((0..10_000).map(chunk))).await?.into())
        };
        let agent = setup.serve(flood).await;
        let task = agent.task("begin").await;
        let stalled = agent.client_on(setup.binding).subscribe(&task.id).await.unwrap();
        let read = folded(agent.stream(task.answer("go")).await.unwrap()).await;
        let whole: String = (0..10_000).map(chunk).collect();
        assert!(read.text() == whole);
        assert!(folded(stalled).await.text() == whole);
    }

    async fn a_finished_or_unknown_task_takes_no_subscription(setup: Setup) {
        let agent = setup.demo().await;
        let task = agent.task("hello").await;
        assert_fails(agent.subscribe(&task.id).await, ErrorKind::UnsupportedOperation, "COMPLETED");
        assert_fails(agent.subscribe("nowhere").await, ErrorKind::TaskNotFound, "not found");
    }

    async fn an_agent_whose_card_says_so_does_not_stream(setup: Setup) {
        let card = Demo::card().with_capabilities(AgentCapabilities::new().with_streaming(false));
        let agent = setup.start(Server::new(card, Demo), |server| server).await;
        let task = agent.task("ask").await;
        assert_fails(agent.send_streaming_message("hello").await, ErrorKind::UnsupportedOperation, "stream");
        assert_fails(agent.subscribe_to_task(&task.id).await, ErrorKind::UnsupportedOperation, "stream");
        assert_eq!(agent.task_count().await, 1);
    }

    /// The permit and the watcher belong to one value, so a permit that comes back shows that both were freed.
    async fn dropped_subscriptions_give_back_their_places(setup: Setup) {
        const PLACES: usize = 8;
        let agent = setup.demo_with(|server| server.limits(|limits| limits.open_streams = PLACES)).await;
        let id = agent.task("ask").await.id;
        let in_process = Client::new(agent.running.handler().clone());
        for _ in 0..10_000 {
            drop(in_process.subscribe(&id).await.unwrap());
        }
        for _ in 0..16 {
            let mut open = Vec::new();
            while open.len() < PLACES {
                open.push(eventually("a place is free", async || agent.subscribe(&id).await.ok()).await);
            }
            assert_fails(agent.subscribe(&id).await, ErrorKind::Unavailable, "limit of 8 open streams");
        }
    }
);
