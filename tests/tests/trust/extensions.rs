//! Extensions: declared, asked for, echoed, and wrapped around the agent.

use triwire::stream_response::Payload;
use triwire::{
    AgentError, AgentExtension, CallContext, ErrorKind, Extension, Next, Outcome, Request, Service, Struct, Turn, json,
};
use triwire_tests::{Setup, behaviours, events_of};

use crate::support::assert_refused;

const STAMP: &str = "https://example.com/stamp/v1";
const OTHER: &str = "https://example.com/other/v1";

struct Stamp;

impl Extension for Stamp {
    fn declaration(&self) -> AgentExtension {
        AgentExtension::new().with_uri(STAMP)
    }

    fn add_metadata(&self, metadata: &mut Struct) {
        metadata.insert(STAMP.into(), true.into());
    }

    async fn run(&self, turn: Turn, next: Next) -> Result<Outcome, AgentError> {
        if turn.text() == "forbidden" {
            return Ok(Outcome::rejected("by the extension"));
        }
        turn.progress("stamping").await?;
        next.run(turn).await
    }
}

struct Broken;

impl Extension for Broken {
    fn declaration(&self) -> AgentExtension {
        AgentExtension::new().with_uri(OTHER)
    }

    fn add_metadata(&self, _: &mut Struct) {
        panic!("a fault of the extension");
    }
}

#[tokio::test]
async fn an_extension_that_panics_over_its_metadata_strands_no_task() {
    let agent = Setup::default().demo_with(|server| server.extension(Broken)).await;
    assert_eq!(agent.with_extension(OTHER).unwrap().send("hi").await.unwrap().completed().unwrap().text(), "hi");
}

behaviours!(
    async fn an_active_extension_wraps_the_agent_and_marks_every_event(setup: Setup) {
        let agent = setup.demo_with(|server| server.extension(Stamp)).await;
        assert!(agent.running.card().extension(STAMP).is_some());
        let asking = agent.with_extension(STAMP).unwrap();
        let events = events_of(&mut asking.stream("stream 2").await.unwrap()).await;
        assert_eq!(events.len(), 6);
        for event in events.into_iter().chain([asking.send("reply hi").await.unwrap().into()]) {
            let metadata = match event.payload.unwrap() {
                Payload::Task(task) => task.metadata,
                Payload::Message(message) => message.metadata,
                Payload::StatusUpdate(update) => update.metadata,
                Payload::ArtifactUpdate(update) => update.metadata,
                _ => None,
            };
            assert_eq!(json!(metadata), json!({ STAMP: true }));
        }
        assert_eq!(asking.send("forbidden").await.unwrap().text(), "by the extension");
        let plain = agent.task("forbidden").await;
        assert_eq!((plain.text(), plain.metadata), ("forbidden".into(), None));
    }

    async fn the_extensions_that_are_active_are_echoed_on_a_stream_too(setup: Setup) {
        let tell = |turn: Turn| async move { Ok(Vec::from_iter(turn.extensions()).join(" ")) };
        let agent = setup
            .serve_with(tell, |server| server.extension(Stamp).extension(AgentExtension::new().with_uri(OTHER)))
            .await;
        let asking = agent.with_parameter("A2A-Extensions", &format!("https://example.com/unknown , {OTHER}")).unwrap();
        for request in [Request::SendMessage("hi".into()), Request::SendStreamingMessage("hi".into())] {
            let reply = asking.call(CallContext::default(), request).await.unwrap();
            assert_eq!(reply.parameters.get("a2a-extensions"), Some(OTHER));
        }
        assert_eq!(asking.stream("hi").await.unwrap().finish().await.unwrap().text(), OTHER);
    }

    async fn a_required_extension_that_is_missing_is_refused(setup: Setup) {
        let agent =
            setup.demo_with(|server| server.extension(AgentExtension::new().with_uri(OTHER).with_required(true))).await;
        let newer = agent.with_extension("https://example.com/other/v2").unwrap();
        assert_refused(newer.send("hi").await, ErrorKind::ExtensionSupportRequired, OTHER);
        assert_eq!(agent.stream("hi").await.unwrap_err().kind().jsonrpc_code(), -32008);
        assert_eq!(agent.with_extension(OTHER).unwrap().send("hi").await.unwrap().text(), "hi");
    }
);
