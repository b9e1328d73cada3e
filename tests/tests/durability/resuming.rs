//! Streams that go on where they broke, and sends that are safe to repeat.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use futures_util::{StreamExt, TryStreamExt};
use triwire::TaskState::*;
use triwire::{
    Call, CallContext, ClientFactory, Error, ErrorKind, EventStream, Interceptor, Operation, Reply, Request, Response,
    Result, Service, ServiceExt, StreamResponse, json, resume,
};
use triwire_tests::{RawReply, Setup, behaviours, events_of, json_behaviours};

use crate::support::{Restartable, counted, demo};

/// Ends each stream after a few events, as a proxy's timeout does.
struct Cut(usize);

impl Interceptor for Cut {
    async fn after(&self, _: &Call, result: &mut Result<Reply>) {
        if let Ok(Reply { response: Response::Stream(events), .. }) = result {
            *events = EventStream::new(
                std::mem::replace(events, EventStream::new(futures_util::stream::empty())).take(self.0),
            );
        }
    }
}

/// Makes a server look like one that knows no positions.
struct Foreign;

impl Interceptor for Foreign {
    async fn before(&self, context: &mut CallContext, _: &mut Request) -> Result<Option<Response>> {
        assert_eq!(context.parameters.get("last-event-id"), None);
        context.parameters.headers_mut().remove("a2a-extensions");
        Ok(None)
    }
}

/// Loses the replies to the first sends, after the agent has had them.
struct Lossy(Arc<AtomicUsize>);

impl Interceptor for Lossy {
    async fn after(&self, call: &Call, result: &mut Result<Reply>) {
        let is_send = matches!(call.operation, Operation::SendMessage | Operation::SendStreamingMessage);
        if is_send && self.0.fetch_update(SeqCst, SeqCst, |left| left.checked_sub(1)).is_ok() {
            *result = Err(Error::new(ErrorKind::Unreachable, "the reply was lost"));
        }
    }
}

fn printed(events: &[StreamResponse]) -> String {
    events.iter().map(StreamResponse::text).collect()
}

behaviours!(
    async fn a_subscription_from_a_position_gets_exactly_what_came_after_also_once_the_task_has_ended(setup: Setup) {
        let agent = setup.demo().await;
        let (mut stream, mut seen) = (agent.stream("stream 4").await.unwrap(), Vec::new());
        while let Some(event) = stream.next().await {
            seen.push((stream.position().unwrap(), event.unwrap()));
        }
        let id = &stream.task().unwrap().id;
        for (index, (position, _)) in seen.iter().enumerate() {
            let rest = events_of(&mut agent.subscribe_after(id, *position).await.unwrap()).await;
            assert_eq!(rest, Vec::from_iter(seen[index + 1..].iter().map(|(_, event)| event.clone())));
        }
        assert_eq!(stream.task(), Some(&agent.get_task(id).await.unwrap()));
        assert_eq!(agent.subscribe(id).await.unwrap_err().kind(), ErrorKind::UnsupportedOperation);
        for junk in ["99", "-1", "soon"] {
            let error = agent.with_parameter("Last-Event-ID", junk).unwrap().subscribe(id).await.unwrap_err();
            assert_eq!(error.field(), Some("Last-Event-ID"));
        }
    }

    async fn a_caller_that_does_not_ask_for_positions_gets_plain_events(setup: Setup) {
        let agent = setup.demo().await;
        let events: Vec<_> = agent.send_streaming_message("hi").await.unwrap().try_collect().await.unwrap();
        assert!(
            events.iter().all(|event| event.position.is_none() && !json!(event.response).to_string().contains("urn:"))
        );
        let reply = agent.call(CallContext::default(), Request::SendMessage("hi".into())).await.unwrap();
        assert_eq!(reply.parameters.get("a2a-extensions"), None);
    }

    async fn the_callers_loop_sees_each_chunk_once_however_often_the_stream_is_cut(setup: Setup) {
        let agent = setup.demo_with(|server| server.interceptor(Cut(7))).await;
        let client = agent.with_patience(Duration::from_secs(60));
        let events = events_of(&mut client.stream("stream 40").await.unwrap()).await;
        assert_eq!((events.len(), printed(&events)), (43, counted(40)));
    }

    async fn a_stream_that_is_picked_up_again_still_ends_when_its_task_pauses(setup: Setup) {
        let agent = setup.demo_with(|server| server.interceptor(Cut(2))).await;
        let events = events_of(&mut agent.with_patience(Duration::from_secs(60)).stream("ask").await.unwrap()).await;
        assert_eq!(
            Vec::from_iter(events.iter().filter_map(StreamResponse::state)),
            [Submitted, Working, InputRequired]
        );
    }

    async fn a_stream_goes_on_through_a_crash(setup: Setup) {
        let mut server = Restartable::start(setup, demo).await;
        let mut stream = server.client.stream("stream 100 5").await.unwrap();
        let mut events: Vec<_> = stream.by_ref().take(10).try_collect().await.unwrap();
        server.crash().await;
        events.extend(events_of(&mut stream).await);
        assert_eq!((events.len(), printed(&events)), (103, counted(100)));
    }

    async fn against_a_server_without_positions_a_fresh_snapshot_follows_a_cut(setup: Setup) {
        let agent = setup.demo_with(|server| server.interceptor(Foreign).interceptor(Cut(4))).await;
        let mut stream = agent.with_patience(Duration::from_secs(60)).stream("stream 30 10").await.unwrap();
        let events = events_of(&mut stream).await;
        assert!(json!(events[4])["task"].is_object() && stream.position().is_none());
        assert_eq!(stream.finish().await.unwrap().completed().unwrap().text(), counted(30));
    }

    async fn a_server_that_stays_away_is_an_error_that_names_the_task(setup: Setup) {
        let mut server = Restartable::start(setup, demo).await;
        let mut stream = server.client.with_patience(Duration::from_millis(200)).stream("sleep 600000").await.unwrap();
        let id = stream.next().await.unwrap().unwrap().task_id().unwrap().to_owned();
        server.kill().await;
        let error = stream.finish().await.unwrap_err();
        assert_eq!((error.kind(), error.metadata().get("taskId")), (ErrorKind::Unreachable, Some(&id)));
    }

    async fn a_lost_send_is_repeated_only_where_the_card_or_the_caller_allows(setup: Setup) {
        for detects in [true, false] {
            let agent = setup.demo_with(|server| if detects { server } else { server.allow_repeated_messages() }).await;
            assert_eq!(resume::detects_duplicates(&agent.running.card()), detects);
            let losses = Arc::new(AtomicUsize::new(2));
            let factory = ClientFactory::new().prefer([setup.binding]).interceptor(Lossy(losses.clone()));
            let client = factory.client(agent.running.card()).unwrap();
            assert_eq!((client.send("hi").await.is_ok(), agent.task_count().await), (detects, 1));
            losses.store(1, SeqCst);
            let stream = client.with_unsafe_resending().stream("again").await.unwrap();
            assert_eq!(stream.finish().await.unwrap().text(), "again");
            assert_eq!(agent.task_count().await, if detects { 2 } else { 3 });
        }
    }
);

json_behaviours!(
    async fn each_event_has_an_sse_id_that_last_event_id_takes(setup: Setup) {
        let agent = setup.demo().await;
        let id = agent.task("stream 2").await.id;
        let request = agent.raw.operation(Operation::SubscribeToTask, json!({ "id": id })).header("last-event-id", "2");
        let text = RawReply::to(request).await.text;
        assert_eq!(Vec::from_iter(text.lines().filter(|line| line.starts_with("id:"))), ["id: 3", "id: 4", "id: 5"]);
    }
);
