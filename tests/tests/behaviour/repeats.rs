//! A message that is sent again.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use futures_util::future::join_all;
use triwire::TaskState::*;
use triwire::{Agent, Binding, ErrorKind, Message, Turn};
use triwire_tests::{Setup, behaviours};

/// An agent that answers with the number of its run.
fn numbering() -> impl Agent {
    let runs = Arc::new(AtomicUsize::new(1));
    move |_: Turn| std::future::ready(Ok(runs.fetch_add(1, Ordering::SeqCst).to_string()))
}

behaviours!(
    async fn one_message_sent_eight_times_at_once_runs_once(setup: Setup) {
        let agent = setup.serve(numbering()).await;
        let message = Message::user("pay");
        let tasks = join_all((0..8).map(|_| agent.task(message.clone()))).await;
        assert!(tasks.iter().all(|task| *task == tasks[0]));
        assert_eq!((tasks[0].text(), agent.task_count().await), ("1".into(), 1));
        assert_eq!(agent.task("next").await.text(), "2");
    }

    async fn the_same_id_with_other_content_is_a_new_message(setup: Setup) {
        let agent = setup.serve(numbering()).await;
        assert_eq!(agent.task(Message::user("one").with_message_id("m")).await.text(), "1");
        assert_eq!(agent.task(Message::user("two").with_message_id("m")).await.text(), "2");
    }

    async fn a_repeat_is_known_on_every_binding_and_as_a_stream(setup: Setup) {
        let agent = setup.serve(numbering()).await;
        let message = Message::user(triwire::json!({ "b": 1, "a": [0.5] })).with_metadata([("n", 2)]);
        let first = agent.send(message.clone()).await.unwrap();
        for &binding in Binding::ALL {
            let client = agent.client_on(binding);
            assert_eq!(client.send(message.clone()).await.unwrap(), first);
            assert_eq!(client.stream(message.clone()).await.unwrap().finish().await.unwrap(), first);
        }
    }

    async fn a_repeat_gets_its_task_as_it_now_stands(setup: Setup) {
        let agent = setup.demo().await;
        let opening = Message::user("ask");
        let answer = agent.task(opening.clone()).await.answer("blue");
        let done = agent.task(answer.clone()).await;
        assert_eq!(done.state(), Completed);
        assert_eq!(agent.task(answer).await, done);
        assert_eq!(agent.task(opening).await, done);
    }

    async fn of_several_answers_at_once_one_is_taken(setup: Setup) {
        let agent = setup.demo().await;
        let asked = agent.task("ask").await;
        let results = join_all((0..8).map(|index| agent.send(asked.answer(index.to_string())))).await;
        let refused = results.iter().filter_map(|result| result.as_ref().err()).map(triwire::Error::kind);
        assert_eq!(refused.collect::<Vec<_>>(), [ErrorKind::UnsupportedOperation; 7]);
        assert_eq!(agent.get_task(&asked.id).await.unwrap().history.len(), 3);
    }

    async fn repeats_can_be_allowed_to_run(setup: Setup) {
        let agent = setup.serve_with(numbering(), |server| server.allow_repeated_messages()).await;
        let message = Message::user("pay");
        assert_eq!(agent.task(message.clone()).await.text(), "1");
        assert_eq!(agent.task(message).await.text(), "2");
    }
);
