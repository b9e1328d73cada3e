use triwire::{Part, Struct};
use triwire_tests::{Setup, behaviours, events_of};

behaviours!(
    async fn a_caller_that_keeps_only_the_last_chunk_gets_the_whole_artifact_in_it(setup: Setup) {
        let agent = setup.demo().await;
        let as_adk_sends = Part::text("stream 3").with_metadata(Struct::from([("is_user_input", true)]));
        let mut stream = agent.stream(as_adk_sends).await.unwrap();
        let last = events_of(&mut stream).await.iter().rev().find_map(|event| event.artifact().cloned());
        let task = stream.finish().await.unwrap().into_task().unwrap();
        assert_eq!(task.artifacts, agent.get_task(&task.id).await.unwrap().artifacts);
        assert_eq!((task.text().len(), last.as_ref()), (3 * 16, task.artifacts.first()));
    }
);
