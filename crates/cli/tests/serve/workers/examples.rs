//! The examples, with a scripted model. `cargo xtask interop` installs the frameworks, and runs their tests.

use std::process::Stdio;

use tokio::process::Command;
use triwire::prelude::*;

use super::{JS_SDK, Source, ending};
use crate::support::Process;
use crate::{ROOT, Serving};

struct Example {
    source: Source,
    model_url: String,
    _model: Process,
}

impl Example {
    async fn start(file: &'static str, name: &'static str, sdk: &'static str) -> (Self, Serving) {
        let mut command = Command::new("python3");
        command.arg(format!("{ROOT}/tests/peers/python/model.py")).kill_on_drop(true);
        let mut model = Process::spawn(command.stdout(Stdio::piped()).stderr(Stdio::piped()));
        let model_url = format!("--env=MODEL_URL={}", model.stdout_until("http").await.trim());
        let source = Source { directory: "examples/workers", file, name, sdk };
        let example = Self { source, model_url, _model: model };
        let serving = source.serve(&example.options()).await;
        (example, serving)
    }

    fn options(&self) -> [&str; 3] {
        [&self.model_url, "--env=MODEL=scripted", "--resumable"]
    }

    /// Kills the server and its worker at once, and starts another.
    async fn after_killing(&self, mut serving: Serving) -> Serving {
        let server = serving.process.child.id().unwrap().to_string();
        let children = Command::new("pgrep").args(["-P", &server, "-f", "triwire"]).output().await.unwrap().stdout;
        let kill = format!("kill -KILL {server} {}", String::from_utf8(children).unwrap().trim());
        assert!(Command::new("sh").args(["-c", &kill]).status().await.unwrap().success());
        serving.process.child.wait().await.unwrap();
        self.source.serve_in(serving.directory, &self.options()).await
    }

    /// The model books only if it is shown its own question, which came before the crash.
    async fn remembers_a_conversation(&self, serving: Serving) {
        assert_eq!(serving.agent.card().unwrap().description, "Books ferries.");
        assert_eq!(serving.task_for("ferry").await.text(), "The ferry leaves at nine");
        assert_eq!(serving.task_for("storm").await.state(), TaskState::Failed);
        let question = serving.task_for("book").await;
        assert_eq!(question.text(), "Which pier?");

        let serving = self.after_killing(serving).await;
        assert_eq!(serving.agent.get_task(&*question.id).await.unwrap(), question);
        let booked = serving.task_for(Message::user("9").with_context_id(question.context_id)).await;
        assert_eq!(booked.text(), "Booked from pier 9");
    }
}

#[tokio::test]
async fn the_javascript_executor_answers_with_its_model() {
    let (_example, serving) = Example::start("tutorial.mjs", "", JS_SDK).await;
    assert_eq!(serving.agent.card().unwrap().name, "Harbour");
    assert_eq!(serving.task_for("ferry").await.text(), "The ferry leaves at nine");
    assert_eq!(serving.task_for("storm").await.state(), TaskState::Failed);
}

#[tokio::test]
#[ignore = "needs ADK"]
async fn adk_remembers_a_conversation_after_a_crash() {
    let (example, serving) = Example::start("adk_agent.py", "root_agent", "frameworks/adk").await;
    example.remembers_a_conversation(serving).await;
}

#[tokio::test]
#[ignore = "needs Strands"]
async fn strands_remembers_a_conversation_after_a_crash() {
    let (example, serving) = Example::start("strands_agent.py", "server", "frameworks/strands").await;
    example.remembers_a_conversation(serving).await;
}

#[tokio::test]
#[ignore = "needs LangGraph"]
async fn langgraph_goes_on_from_its_interrupt_after_a_crash() {
    let (example, serving) = Example::start("langgraph_agent.py", "agent", "frameworks/langgraph").await;
    let question = serving.task_for("book").await;
    assert_eq!(ending(&question), (TaskState::InputRequired, "Which pier?".into()));
    let serving = example.after_killing(serving).await;
    assert_eq!(serving.task_for(question.answer("9")).await.text(), "Booked from pier 9");
}
