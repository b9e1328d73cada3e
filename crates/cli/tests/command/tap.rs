//! `triwire tap` and `triwire serve --replay`.

use crate::support::{Process, run, triwire};
use crate::{demo, field};

#[tokio::test]
async fn a_talk_is_shown_and_recorded_and_then_played_with_the_agent_gone() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("agent.jsonl").display().to_string();
    let agent = demo().await;
    let (mut tap, url) = Process::server(&mut triwire(&["tap", &agent.url(), "--port=0", "--record", &file])).await;
    let first = run(&["send", "-a", &url, "--transport=GRPC", "hello \u{1b}[2J"]).await.text();
    let shown = tap.stdout_until("artifact").await;
    assert!(shown.contains(r#"over GRPC 1.0: "hello \u{1b}[2J""#) && !shown.contains('\u{1b}'), "{shown}");
    tap.signal("INT").await;
    tap.finish().await.exited(0);
    drop(agent);

    let mut serve = triwire(&["serve", "--replay", &file, "--port=0", "--fault", "fail=FORBIDDEN,times=1"]);
    let (_fake, url) = Process::server(serve.current_dir(folder.path())).await;
    let send = async |text| run(&["send", "-a", &url, "--transport=REST", text]).await;
    assert!(send("hello \u{1b}[2J").await.stderr.contains("the fake was asked to fail"));
    let again = send("hello \u{1b}[2J").await.text();
    for id in ["Task", "Context", "Artifact"] {
        assert_ne!(field(&again, id), field(&first, id));
    }
    assert_eq!(again.lines().last(), first.lines().last());
    assert!(send("hullo").await.stderr.contains("The nearest, at line"));
    assert_eq!(std::fs::read_dir(folder.path()).unwrap().count(), 1, "a fake leaves no store behind");
}

#[tokio::test]
async fn a_file_that_is_no_recording_stops_both_commands_at_their_start() {
    let notes = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&notes, "notes").unwrap();
    let path = notes.path().to_str().unwrap();
    for command in [["tap", "--port=0", "--record", path], ["serve", "--port=0", "--replay", path]] {
        let ran = run(&command).await;
        assert!(
            ran.status != Some(0) && ran.stderr.contains(path) && ran.stderr.contains("not a recording"),
            "{ran:?}"
        );
    }
}
