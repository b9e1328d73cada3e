//! `triwire card get`.

use triwire::{AgentCard, json};
use triwire_tests::Setup;

use crate::support::run;
use crate::{call, call_json, demo, field};

#[tokio::test]
async fn a_card_is_shown_as_text_or_as_its_own_json() {
    let agent = demo().await;
    let text = call(&agent, &["card", "get", "--validate"]).await.text();
    assert_eq!((field(&text, "Name"), field(&text, "Streaming")), ("Triwire demo", "yes"));
    assert!(text.contains(&format!("Interface: GRPC 1.0 {}\n", agent.url())), "{text}");
    assert_eq!(call_json(&agent, &["card", "get"]).await, json!(agent.running.card()));
}

#[tokio::test]
async fn the_extended_card_is_fetched_on_request() {
    let more = AgentCard::new("More", "For friends");
    let agent = Setup::default().demo_with(|server| server.extended_card(more).allow_anonymous_extended_card()).await;
    assert_eq!(call_json(&agent, &["card", "get", "--extended"]).await["name"], "More");
}

#[tokio::test]
async fn a_card_file_is_read_however_it_was_saved_or_refused_with_the_cause() {
    let (agent, directory) = (demo().await, tempfile::tempdir().unwrap());
    let path = directory.path().join("my card.json");
    let (file, card) =
        (path.to_str().unwrap(), format!("\u{feff}{:#}", json!(agent.running.card())).replace('\n', "\r\n"));
    std::fs::write(file, &card).unwrap();
    assert_eq!(field(&run(&["send", "-a", file, "hi"]).await.text(), "State"), "COMPLETED");

    std::fs::write(file, card.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>()).unwrap();
    assert!(run(&["card", "get", "-a", file]).await.exited(1).stderr.contains("UTF-16"));
}

#[tokio::test]
async fn validation_names_each_field_that_is_missing() {
    let (agent, directory) = (demo().await, tempfile::tempdir().unwrap());
    let path = directory.path().join("card.json");
    let mut card = agent.running.card().with_description("");
    card.skills[1].tags.clear();
    std::fs::write(&path, json!(card).to_string()).unwrap();
    let arguments = ["card", "get", "-a", path.to_str().unwrap(), "--validate"];
    run(&arguments[..4]).await.exited(0);
    assert!(run(&arguments).await.exited(1).stderr.contains("description, skills[1].tags"));
}
