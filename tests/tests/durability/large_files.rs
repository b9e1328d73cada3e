//! A file lasts exactly as long as a task that holds it, whatever fails.

use std::path::Path;
use std::time::Duration;

use tempfile::TempDir;
use triwire::FileStore;
use triwire::prelude::*;
use triwire_agents::Demo;
use triwire_tests::files::{downloaded, files_in, first_result, held_at, objects_in, pattern, until_empty};
use triwire_tests::{Gate, Served, Setup, StoreKind, eventually};

use crate::support::Restartable;

const BYTES: &str = "application/octet-stream";
/// More than one part of a multipart upload.
const LARGE: usize = 6 << 20;
const SQLITE: Setup = Setup { binding: Binding::JsonRpc, store: StoreKind::Sqlite };

/// Keeps files in this folder, and unused ones for as short a time as it can.
fn quick_to_sweep(server: Server, folder: &Path) -> Server {
    server.files(FileStore::folder(folder)).file_policy(|policy| policy.keep_unused = Duration::from_secs(1))
}

async fn demo() -> (Served, TempDir) {
    let folder = tempfile::tempdir().unwrap();
    (Setup::default().demo_with(|server| server.files(FileStore::folder(folder.path()))).await, folder)
}

/// Waits until a sweep has judged all that is stored now, by leaving it an upload to remove.
async fn until_swept(agent: &Client, folder: &Path) {
    let upload = agent.upload("unused", BYTES, "unused").await.unwrap();
    let id = upload.as_url().unwrap().rsplit('/').next().unwrap();
    let is_there = || objects_in(folder).iter().any(|path| path.parent().unwrap().ends_with(id));
    eventually("the upload is removed", async || (!is_there()).then_some(())).await;
    assert_eq!(agent.send(upload).await.unwrap_err().kind(), ErrorKind::InvalidParams);
}

async fn until_half_written(folder: &Path) {
    let half_written = async || objects_in(folder).into_iter().find(|path| path.ends_with("content#1"));
    eventually("a file is half written", half_written).await;
}

#[tokio::test]
async fn a_file_goes_with_the_last_task_that_holds_it() {
    let (agent, folder) = demo().await;
    let first = agent.task("file 100").await;
    let file = first_result(&first);
    let second = agent.task(file.clone()).await;
    agent.running.handler().delete_task("", None, &first.id).await.unwrap();
    let is_held = || objects_in(folder.path()).iter().any(|path| path.ends_with(format!("task-{}", first.id)));
    eventually("the first task lets go", async || (!is_held()).then_some(())).await;
    assert_eq!(downloaded(&agent, file).await.unwrap(), pattern(100));

    agent.running.handler().delete_task("", None, &second.id).await.unwrap();
    assert_eq!(downloaded(&agent, file).await.unwrap_err().kind(), ErrorKind::TaskNotFound);
    until_empty(folder.path()).await;
}

#[tokio::test]
async fn retention_and_erasure_remove_files() {
    let (agent, folder) = demo().await;
    agent.task("file 100").await;
    assert_eq!(agent.running.handler().delete_tasks_of(None).await.unwrap(), 1);
    until_empty(folder.path()).await;

    let agent = Setup::default().demo_with(|server| {
        server.files(FileStore::folder(folder.path())).lifetimes(|it| it.finished = Some(Duration::from_millis(200)))
    });
    let agent = agent.await;
    first_result(&agent.task("file 100").await);
    until_empty(folder.path()).await;
}

#[tokio::test]
async fn an_unused_upload_expires_but_a_slow_one_and_a_tasks_file_do_not() {
    let folder = tempfile::tempdir().unwrap();
    let agent = Setup::default().demo_with(|server| quick_to_sweep(server, folder.path())).await;
    let task = agent.task("file 100").await;
    let gate = Gate::new();
    let meanwhile = async {
        until_half_written(folder.path()).await;
        until_swept(&agent, folder.path()).await;
        gate.cancel();
    };
    tokio::join!(agent.upload("slow", BYTES, held_at(LARGE, &gate)), meanwhile).0.unwrap();
    assert_eq!(downloaded(&agent, first_result(&task)).await.unwrap(), pattern(100));
}

#[tokio::test]
async fn a_sweep_removes_nothing_while_the_task_store_is_down_or_is_another() {
    let folder = tempfile::tempdir().unwrap();
    let agent = SQLITE.demo_with(|server| quick_to_sweep(server, folder.path())).await;
    let task = agent.task("file 100").await;
    agent.store.set_failing(true);
    eventually("a sweep has asked the store twice", async || (agent.store.failures() >= 2).then_some(())).await;
    agent.store.set_failing(false);

    let without_its_store = Setup::default().demo_with(|server| quick_to_sweep(server, folder.path())).await;
    until_swept(&without_its_store, folder.path()).await;
    assert_eq!(downloaded(&agent, first_result(&task)).await.unwrap(), pattern(100));
}

#[tokio::test]
async fn a_file_whose_event_was_lost_in_a_crash_goes_with_its_task() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().to_owned();
    let write = |turn: Turn| async move {
        let part = turn.write_file("a", BYTES, pattern(100)).await?;
        if !turn.is_resumed() {
            std::future::pending::<()>().await;
        }
        Ok(part)
    };
    let server = move || quick_to_sweep(Server::new(Demo::card(), write).resumable(), &path);
    let mut agent = Restartable::start(SQLITE, server).await;
    let id = agent.client.submit("go").await.unwrap().into_task().unwrap().id;
    eventually("the file is stored", async || (files_in(folder.path()) == 1).then_some(())).await;
    agent.crash().await;

    let task = agent.task_in(&id, TaskState::Completed).await;
    assert_eq!(downloaded(&agent.client, first_result(&task)).await.unwrap(), pattern(100));
    agent.handler().delete_task("", None, &id).await.unwrap();
    until_empty(folder.path()).await;
}

#[tokio::test]
async fn a_replay_of_steps_stores_and_shows_no_file_twice() {
    let folder = tempfile::tempdir().unwrap();
    let work = |turn: Turn| async move {
        turn.artifact(Part::file("moved", BYTES, pattern(2 << 20))).await?;
        let written: Part = turn.step("write", |_| turn.write_file("written", BYTES, pattern(100))).await?;
        turn.artifact(written).await?;
        turn.ask_message("go on", "Shall I go on?").await.map(drop)
    };
    let agent = Setup::default().serve_with(work, |server| server.files(FileStore::folder(folder.path()))).await;
    let asked = agent.task("go").await;
    let task = agent.task(Message::user("yes").with_task_id(asked.id)).await;
    assert_eq!((task.state(), task.artifacts.len(), files_in(folder.path())), (TaskState::Completed, 2, 2));
}

#[tokio::test]
async fn the_files_of_a_task_that_went_unnoticed_stop_working_at_once_and_go_in_time() {
    let folder = tempfile::tempdir().unwrap();
    let agent = SQLITE.demo_with(|server| quick_to_sweep(server, folder.path())).await;
    let task = agent.task("file 100").await;
    // As when the server dies right after the deletion.
    let key = triwire::store::TaskKey::new(Default::default(), &task.id);
    assert_eq!(triwire::Store::delete(&*agent.store, &[key]).await.unwrap(), 1);
    assert_eq!(downloaded(&agent, first_result(&task)).await.unwrap_err().kind(), ErrorKind::TaskNotFound);
    until_empty(folder.path()).await;
}

#[tokio::test]
async fn an_upload_outlasts_a_send_that_the_task_store_refused() {
    let (agent, _folder) = demo().await;
    let upload = agent.upload("a", BYTES, "content").await.unwrap();
    agent.store.set_failing(true);
    assert_eq!(agent.refusal(upload.clone()).await.kind(), ErrorKind::Unavailable);
    agent.store.set_failing(false);
    assert_eq!(downloaded(&agent, first_result(&agent.task(upload).await)).await.unwrap(), b"content");
}

#[tokio::test]
async fn while_the_folder_is_unusable_sends_are_refused_and_results_stay_in_the_log() {
    let folder = tempfile::tempdir().unwrap();
    let large = || Part::file("a", BYTES, pattern(2 << 20));
    let give = move |_: Turn| async move { Ok(large()) };
    let agent = Setup::default().serve_with(give, |server| server.files(FileStore::folder(folder.path()))).await;
    let area = folder.path().join("memory");
    std::fs::write(&area, "in the way").unwrap();
    for error in [agent.refusal(large()).await, agent.upload("a", BYTES, "a").await.unwrap_err()] {
        assert_eq!((error.kind(), error.message()), (ErrorKind::Unavailable, "the file store is not working"));
    }
    assert_eq!(agent.task_count().await, 0);
    assert!(*first_result(&agent.task("go").await) == large());

    std::fs::remove_file(area).unwrap();
    assert!(agent.is_own_link(first_result(&agent.task("go").await)));
}

#[tokio::test]
async fn a_cut_upload_and_a_canceled_task_leave_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let write = |turn: Turn| async move { turn.write_file("a", BYTES, held_at(LARGE, &Gate::new())).await };
    let agent = Setup::default().serve_with(write, |server| quick_to_sweep(server, folder.path())).await;
    let id = agent.submitted("go").await.id;
    until_half_written(folder.path()).await;
    agent.cancel_task(&*id).await.unwrap();
    until_empty(folder.path()).await;

    let gate = Gate::new();
    let cut = async {
        until_half_written(folder.path()).await;
        gate.cancel();
    };
    tokio::join!(agent.upload("a", BYTES, held_at(LARGE, &gate).with_size(2 * LARGE as u64)), cut).0.unwrap_err();
    until_empty(folder.path()).await;
}
