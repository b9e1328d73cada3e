//! `send --file` and `task download`, against servers that keep files.

use std::path::Path;

use axum::routing::get;
use triwire::{FileStore, Part};
use triwire_tests::files::{files_in, first_result, held_at, objects_in, pattern, until_empty};
use triwire_tests::{Gate, Served, Setup, Site, eventually, steady_port};

use crate::support::{Process, run_with_input, triwire};
use crate::{call, call_json, demo, field};

const MIB: usize = 1 << 20;

async fn keeping_files(folder: &Path) -> Served {
    let store = FileStore::folder(folder.join("kept"));
    Setup::default().demo_with(|server| server.files(store).file_policy(|policy| policy.inline_bytes = 1000)).await
}

#[tokio::test]
async fn a_large_file_is_uploaded_once_a_small_one_is_not_and_both_come_back() {
    let home = tempfile::tempdir().unwrap();
    let agent = keeping_files(home.path()).await;
    let [large, small, saved] = ["large.bin", "small.bin", "saved"].map(|name| home.path().join(name));
    std::fs::write(&large, pattern(17 * MIB)).unwrap();
    std::fs::write(&small, pattern(1000)).unwrap();
    let send = ["send", "--message-id=1", "--file", large.to_str().unwrap(), "--file", small.to_str().unwrap()];
    let task = call_json(&agent, &send).await["task"].take();
    let parts = &task["history"][0]["parts"];
    assert!(parts[0]["url"].is_string() && parts[1]["raw"].is_string(), "{parts}");
    assert_eq!(call_json(&agent, &send).await["task"]["id"], task["id"]);
    assert_eq!(files_in(&home.path().join("kept")), 1);

    call(&agent, &["task", "download", task["id"].as_str().unwrap(), "--dir", saved.to_str().unwrap()]).await.exited(0);
    assert!(std::fs::read(saved.join("large.bin")).unwrap() == pattern(17 * MIB));
    assert_eq!(std::fs::read(saved.join("small.bin")).unwrap(), pattern(1000));

    let piped = run_with_input(&["send", "--file=-", "-a", &agent.url()], &"x".repeat(5000)).await.text();
    assert!(piped.contains("/files/"), "{piped}");
    assert!(call(&agent, &["send", "--file", saved.to_str().unwrap()]).await.exited(2).stderr.contains("a folder"));
}

#[tokio::test]
async fn a_foreign_link_is_fetched_only_on_request_and_a_broken_one_leaves_no_file() {
    let broken = async || {
        let chunks = futures_util::stream::iter([Ok(pattern(MIB)), Err("broken")]);
        axum::body::Body::from_stream(chunks)
    };
    let routes = axum::Router::new().route("/whole", get(async || "theirs")).route("/broken", get(broken));
    let site = Site::start(|_| routes).await;
    let agent = demo().await;
    let folder = tempfile::tempdir().unwrap();
    let download = async |path: &str, flags: &[&str]| {
        let id = agent.task(Part::url(format!("{}/{path}", site.url)).with_filename(path)).await.id;
        call(&agent, &[&["task", "download", &id, "--dir", folder.path().to_str().unwrap()], flags].concat()).await
    };
    assert_eq!(field(&download("whole", &[]).await.text(), "Link"), format!("{}/whole", site.url));
    assert!(download("whole", &["--fetch-links"]).await.stderr.contains("private address"));
    let allowed = ["--fetch-links", "--fetch-allow=127.0.0.1"];
    assert_ne!(download("broken", &allowed).await.status, Some(0));
    assert!(objects_in(folder.path()).is_empty());
    download("whole", &allowed).await.exited(0);
    assert_eq!(std::fs::read(folder.path().join("whole")).unwrap(), b"theirs");
}

#[tokio::test]
async fn a_download_goes_on_through_sigkill_and_a_half_written_upload_is_removed() {
    let home = tempfile::tempdir().unwrap();
    let folder = home.path().join("files");
    let port = format!("--port={}", steady_port());
    let mut server = triwire(&["demo-server", "--store=sqlite:tasks.db", "--keep-unused-files=1s", &port]);
    let (running, url) = Process::server(server.current_dir(&home).env("TRIWIRE_FILES", "files")).await;
    let agent = triwire::connect(&url).await.unwrap();
    let task = agent.send(format!("file {}", 30 * MIB)).await.unwrap().into_task().unwrap();
    let mut download = agent.download(first_result(&task)).await.unwrap();
    let mut received = download.chunk().await.unwrap().unwrap().to_vec();

    let gate = Gate::new();
    let half_written = || objects_in(&folder).into_iter().find(|path| path.ends_with("content#1"));
    let kill = async {
        eventually("a file is half written", async || half_written()).await;
        running.signal("KILL").await;
        running.finish().await;
        gate.cancel();
    };
    tokio::join!(agent.upload("a", "text/plain", held_at(6 * MIB, &gate)), kill).0.unwrap_err();
    assert!(half_written().is_some());

    let (running, _) = Process::server(&mut server).await;
    download.write_to(&mut received).await.unwrap();
    assert!(received == pattern(30 * MIB));
    eventually("the upload is removed", async || half_written().is_none().then_some(())).await;
    assert_eq!(files_in(&folder), 1);

    running.signal("KILL").await;
    running.finish().await;
    let _running = Process::server(server.arg("--keep-finished=1ms")).await;
    until_empty(&folder).await;
}
