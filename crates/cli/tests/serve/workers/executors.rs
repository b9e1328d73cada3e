//! Executors of the official SDKs, which know nothing of us.

use triwire::Credential;
use triwire::prelude::*;
use triwire_tests::soon;

use super::{EXECUTORS, ending, on_each, progress_of};

#[tokio::test]
async fn an_executor_answers_on_each_binding_under_its_own_card() {
    on_each(EXECUTORS, async |source| {
        let serving = source.serve(&[]).await;
        let card = serving.agent.card().unwrap();
        assert_eq!((&*card.name, &*card.version, &*card.skills[0].id), ("Executor", "7", "obey"));
        assert!(card.supported_interfaces.iter().all(|interface| interface.url.contains("127.0.0.1")));

        let parts =
            [Part::text("é\u{2028}\n"), Part::data(json!({ "n": 1.5 })), Part::file("a", "image/png", vec![0, 255])];
        for &binding in Binding::ALL {
            let agent = ClientFactory::new().prefer([binding]).connect(&serving.url).await.unwrap();
            let mut stream = agent.stream(Message::user(parts.to_vec())).await.unwrap();
            assert_eq!(progress_of(&mut stream).await, ["Echoing"]);
            let task = agent.get_task(&*stream.task().unwrap().id).await.unwrap();
            assert_eq!((task.state(), &*task.artifacts[0].parts), (TaskState::Completed, &parts[..]), "{source:?}");
            assert_eq!(task.metadata.unwrap().get("tide").unwrap(), "high");
        }

        let reply = serving.agent.send("reply").await.unwrap();
        let message = reply.message().expect("no task");
        assert_eq!((&*message.text(), &*message.task_id, &message.metadata), ("A plain reply.", "", &None));
        assert_eq!(serving.task_for("nothing").await.state(), TaskState::Failed);
        assert_eq!(ending(&serving.task_for("linger").await), (TaskState::Completed, "linger".into()));
    })
    .await;
}

#[tokio::test]
async fn an_executor_sees_its_caller_and_the_pause_that_is_answered_after_a_crash() {
    on_each(EXECUTORS, async |source| {
        let options = ["--accept-api-key=ann=key"];
        let as_ann =
            async |url: &str| ClientFactory::new().credential(Credential::api_key("key")).connect(url).await.unwrap();
        let mut serving = source.serve(&options).await;
        serving.agent = as_ann(&serving.url).await.with_extension("urn:example:tides").unwrap();
        assert_eq!(serving.task_for("who").await.text(), "ann urn:example:tides");
        let question = serving.task_for("ask").await;
        let sign_in = serving.task_for("sign in").await;
        let form = serving.task_for("form").await;
        assert_eq!(ending(&question), (TaskState::InputRequired, "Which pier?".into()));
        assert_eq!(ending(&sign_in), (TaskState::AuthRequired, "Sign in first.".into()));
        assert_eq!(serving.task_for(form.answer("Nine")).await.text(), "Nine");
        serving.process.child.kill().await.unwrap();

        let mut serving = source.serve_in(serving.directory, &options).await;
        serving.agent = as_ann(&serving.url).await;
        assert_eq!(serving.task_for(question.answer("Nine")).await.text(), "Nine after a pause for input");
        assert_eq!(serving.task_for(sign_in.answer("Done")).await.text(), "Done after a pause for access");
    })
    .await;
}

#[tokio::test]
async fn an_executor_hears_of_cancels_and_can_wait_for_access_while_it_runs() {
    on_each(EXECUTORS, async |source| {
        let serving = source.serve(&[]).await;
        for id in [serving.working_on("forever").await, serving.task_for("ask").await.id] {
            assert_eq!(serving.agent.cancel_task(&*id).await.unwrap().state(), TaskState::Canceled);
            serving.until_effect(&format!("canceled {id}")).await;
        }

        let waiting = serving.task_for("wait for access").await;
        assert_eq!(ending(&waiting), (TaskState::AuthRequired, "Sign in first.".into()));
        std::fs::write(serving.directory.path().join("access"), "").unwrap();
        let task = soon("it goes on", serving.until(&waiting.id, |task| task.state().is_terminal())).await;
        assert_eq!(ending(&task), (TaskState::Completed, "wait for access".into()));
    })
    .await;
}

#[tokio::test]
async fn a_card_file_describes_the_agent_and_its_guards_are_left_out_with_a_warning() {
    let source = EXECUTORS[2];
    let project = source.project();
    let guards = json!({ "key": { "type": "apiKey", "in": "header", "name": "x-key" } });
    let card = json!({ "name": "Filed", "description": "Of 0.3.", "url": "http://elsewhere.invalid", "securitySchemes": guards });
    std::fs::write(project.path().join("card.json"), format!("\u{feff}{card}")).unwrap();
    let mut command = crate::serve(&project, &["--card=card.json"]);
    let mut server = crate::support::Process::spawn(command.args(source.arguments(&[])));
    let said = server.stderr_until(" is listening at ").await;
    assert!(
        said.contains("Filed is listening") && said.contains("security schemes in the agent's card are left out"),
        "{said}"
    );
}
