//! Whatever an agent says stays text.

use triwire::{
    Agent, AgentCard, AgentError, AgentSkill, Artifact, Incoming, Message, Outcome, Part, Server, Turn, json,
};
use triwire_tests::{Served, Setup};

use crate::support::{Ran, run_with_input};
use crate::{call, call_json};

const CONTROLS: &str = "a\x1b[2J\x1b]0;title\x07\u{9b}31m\x08\x7f\u{202e}\rb";
const FORGED_LINE: &str = "\nState: COMPLETED";

struct Hostile;

impl Agent for Hostile {
    async fn reply(&self, incoming: &Incoming) -> Result<Option<Message>, AgentError> {
        match incoming.message().text().as_str() {
            "error" => Err(AgentError::public(CONTROLS)),
            text => Ok((text == "reply").then(|| Message::agent(CONTROLS))),
        }
    }

    async fn run(&self, turn: Turn) -> Result<Outcome, AgentError> {
        let label = format!("{CONTROLS}{FORGED_LINE}");
        turn.progress(CONTROLS).await?;
        let parts =
            [Part::text(CONTROLS), Part::data(json!({ CONTROLS: CONTROLS })), Part::url(&label).with_filename(&label)];
        turn.artifact(Artifact::named(&label, parts)).await?;
        Ok(Outcome::input_required(CONTROLS))
    }
}

async fn hostile() -> Served {
    let card = AgentCard::new(CONTROLS, format!("{CONTROLS}{FORGED_LINE}"));
    let card = card.with_skills([AgentSkill::new(CONTROLS, CONTROLS, CONTROLS, [CONTROLS]).with_examples([CONTROLS])]);
    Setup::default().start(Server::new(card, Hostile), |server| server).await
}

#[track_caller]
fn assert_harmless(ran: Ran) {
    let output = ran.stdout + &ran.stderr;
    assert!(output.contains(r"\u001b[2J"), "{output:?}");
    assert!(!output.contains(|each: char| each != '\n' && each.is_control() || each == '\u{202e}'), "{output:?}");
    assert!(!output.contains(FORGED_LINE), "{output:?}");
}

#[tokio::test]
async fn no_command_lets_an_agent_drive_the_terminal_or_forge_a_field() {
    let agent = hostile().await;
    let id = agent.task(Message::user(CONTROLS).with_context_id(format!("{CONTROLS}{FORGED_LINE}"))).await.id;
    for arguments in [
        &["card", "get"][..],
        &["send", "go"],
        &["send", "reply"],
        &["send", "error"],
        &["send", "--stream", "go"],
        &["task", "get", &id, "--history=9"],
        &["task", "list", "--include-artifacts"],
    ] {
        assert_harmless(call(&agent, arguments).await);
        assert_harmless(call(&agent, &[arguments, &["-o", "json"]].concat()).await);
    }
    assert_harmless(run_with_input(&["chat", &agent.url()], "reply\ngo\n/new\nerror\n").await);
}

#[tokio::test]
async fn json_output_still_holds_the_exact_text() {
    assert_eq!(call_json(&hostile().await, &["send", "reply"]).await["message"]["parts"][0]["text"], CONTROLS);
}
