use std::sync::{Arc, Mutex};

use triwire::prelude::*;
use triwire::{
    AgentCapabilities, CallContext, Interceptor, ListTasksRequest, Request, Response, Running, SendMessageRequest,
};
use triwire_agents::{Delegate, Demo};
use triwire_tests::{events_of, eventually, soon};

use crate::{assert_ends, chunks, client, progress, task};

/// Keeps each request's headers and body as text.
#[derive(Clone, Default)]
struct Recorder(Arc<Mutex<String>>);

impl Interceptor for Recorder {
    async fn before(&self, context: &mut CallContext, request: &mut Request) -> triwire::Result<Option<Response>> {
        self.0.lock().unwrap().push_str(&format!("{:?} {}\n", context.parameters.headers(), json!(request)));
        Ok(None)
    }
}

struct Proxied {
    proxy: Client,
    upstream: Client,
    server: Running,
}

impl Proxied {
    async fn new(server: Server) -> Self {
        let server = server.bind("127.0.0.1:0").await.unwrap();
        let upstream = ClientFactory::new().patience(Default::default()).connect(&server.url()).await.unwrap();
        let delegate = Delegate::new(upstream.clone());
        Self { proxy: client(delegate.card(), delegate), upstream, server }
    }

    /// The demo agent: one that streams, and one that must be polled.
    async fn demos() -> [Self; 2] {
        let polled = Demo::card().with_capabilities(AgentCapabilities::new().with_streaming(false));
        [Self::new(Server::new(Demo::card(), Demo)).await, Self::new(Server::new(polled, Demo)).await]
    }

    async fn upstream_tasks(&self) -> Vec<Task> {
        self.upstream.list_tasks(ListTasksRequest::new()).await.unwrap().tasks
    }

    async fn upstream_task_in(&self, state: TaskState) -> Task {
        let look = async || self.upstream_tasks().await.into_iter().find(|task| task.state() == state);
        eventually(&format!("an upstream task is {state}"), look).await
    }
}

#[tokio::test]
async fn each_outcome_comes_back() {
    for proxied in Proxied::demos().await {
        for (text, state, result) in [
            ("hello", TaskState::Completed, "hello"),
            ("reply plain", TaskState::Completed, "plain"),
            ("fail", TaskState::Failed, "Failed, as asked."),
            ("reject", TaskState::Rejected, "Rejected, as asked."),
            ("auth", TaskState::AuthRequired, "Send any message to this task to go on."),
        ] {
            assert_ends(&task(&proxied.proxy, text).await, state, result);
        }
        let parts = vec![Part::data(json!({ "a": 1 })), Part::file("a.bin", "application/x-a", vec![0, 255])];
        assert_eq!(task(&proxied.proxy, parts.clone()).await.artifacts[0].parts, parts);
    }
}

#[tokio::test]
async fn each_chunk_comes_once_whether_streamed_or_polled() {
    for proxied in Proxied::demos().await {
        let events = events_of(&mut proxied.proxy.stream("stream 12 40").await.unwrap()).await;
        assert_eq!(chunks(&events).concat(), (0..12).map(|index| format!("{index:016}")).collect::<String>());
    }
}

#[tokio::test]
async fn progress_and_questions_come_back_and_answers_go_to_the_same_task() {
    let interviewer = |turn: Turn| async move {
        turn.progress(format!("Heard {}", turn.text())).await?;
        turn.artifact(turn.text()).await?;
        Ok(if turn.text() == "done" { Outcome::completed() } else { Outcome::input_required("And?") })
    };
    let proxied = Proxied::new(Server::new(AgentCard::new("Interviewer", "Asks on"), interviewer)).await;
    let paused = task(&proxied.proxy, "one").await;
    assert_ends(&task(&proxied.proxy, paused.answer("two")).await, TaskState::InputRequired, "And?");

    let mut stream = proxied.proxy.stream(paused.answer("done")).await.unwrap();
    let events = events_of(&mut stream).await;
    assert_eq!((progress(&events), chunks(&events)), (vec!["Heard done".into()], vec!["done".into()]));
    assert_ends(stream.task().unwrap(), TaskState::Completed, "one\ntwo\ndone");
    assert_eq!(proxied.upstream_tasks().await.len(), 1);
}

#[tokio::test]
async fn a_cancel_goes_on_from_a_running_task_and_from_a_paused_one() {
    for (text, state) in [("sleep 600000", TaskState::Working), ("ask", TaskState::InputRequired)] {
        for proxied in Proxied::demos().await {
            let ours = proxied.proxy.submit(text).await.unwrap().into_task().unwrap();
            proxied.upstream_task_in(state).await;
            proxied.proxy.cancel_task(&ours.id).await.unwrap();
            proxied.upstream_task_in(TaskState::Canceled).await;
        }
    }
}

#[tokio::test]
async fn an_answer_to_a_task_that_ended_upstream_shows_how_it_ended() {
    for proxied in Proxied::demos().await {
        let paused = task(&proxied.proxy, "ask").await;
        proxied.upstream.cancel_task(proxied.upstream_tasks().await.remove(0).id).await.unwrap();
        let ended = task(&proxied.proxy, paused.answer("late")).await;
        assert_ends(&ended, TaskState::Failed, "The other agent's task was canceled.");
    }
}

#[tokio::test]
async fn ids_and_credentials_stay_on_their_own_side() {
    let recorder = Recorder::default();
    let proxied = Proxied::new(Server::new(Demo::card(), Demo).interceptor(recorder.clone())).await;
    let delegate = Delegate::new(proxied.upstream.clone());
    let front =
        Server::new(delegate.card(), delegate).accept(Auth::bearer([("ann", "private-1"), ("bob", "private-2")]));
    let front = front.bind("127.0.0.1:0").await.unwrap();

    let mut ours = Vec::new();
    for (index, token) in ["private-1", "private-1", "private-2"].into_iter().enumerate() {
        let caller = ClientFactory::new().credential(Credential::bearer(token)).connect(&front.url()).await.unwrap();
        let message = Message::user("ask").with_message_id(format!("private-{index}")).with_context_id("private-talk");
        let request = SendMessageRequest::new(message.with_reference_task_ids(["private-task"]));
        let paused = caller.send(request.with_metadata([("tone", "dry")])).await.unwrap();
        ours.push(task(&caller, paused.answer("this")).await);
    }

    let sent = recorder.0.lock().unwrap().clone();
    assert!(
        sent.contains("dry") && !sent.contains("private") && ours.iter().all(|task| !sent.contains(&task.id)),
        "{sent}"
    );
    let mut theirs = proxied.upstream_tasks().await;
    theirs.sort_by_key(|task| task.id.clone());
    let shown = json!(ours).to_string();
    assert!(theirs.iter().all(|task| !shown.contains(&task.id) && !shown.contains(&task.context_id)), "{shown}");
    assert_eq!(theirs[0].context_id, theirs[1].context_id);
    assert_ne!(theirs[0].context_id, theirs[2].context_id);
}

#[tokio::test]
async fn the_card_has_the_upstreams_skills_and_not_its_guards() {
    let proxied = Proxied::new(Server::new(Demo::card(), Demo).accept(Auth::api_key([("proxy", "key")]))).await;
    let card = Delegate::new(proxied.upstream).card();
    let theirs = proxied.server.card();
    assert_eq!((&card.name, &card.skills), (&theirs.name, &theirs.skills));
    assert!(card.security_schemes.is_empty() && card.supported_interfaces.is_empty());
    let refused = task(&proxied.proxy, "hello").await;
    assert_ends(&refused, TaskState::Failed, "The call to the other agent failed (UnauthenticatedError).");
}

#[tokio::test]
async fn an_upstream_that_is_down_fails_the_task_without_naming_it() {
    let Proxied { proxy, server, .. } = Proxied::new(Server::new(Demo::card(), Demo)).await;
    soon("it stops", server.shutdown()).await;
    assert_ends(
        &task(&proxy, "hello").await,
        TaskState::Failed,
        "The call to the other agent failed (UnreachableError).",
    );
}
