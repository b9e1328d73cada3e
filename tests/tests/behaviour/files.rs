//! Files go up and come down beside the log, which holds only references to them.

use http::Method;
use tempfile::TempDir;
use triwire::prelude::*;
use triwire::{Calls, FileStore, FileStream, FilesExtension, TaskState::Completed};
use triwire_agents::{Delegate, Demo};
use triwire_tests::files::{downloaded, files_in, first_result, held_at, pattern};
use triwire_tests::{Gate, RawReply, Served, Setup, Site, Webhook, behaviours, events_of, eventually};

use crate::support::{assert_invalid, with_webhook};

const BYTES: &str = "application/octet-stream";
const INLINE: usize = 1000;

async fn keeping_files(setup: Setup, agent: impl Agent, flags: &[&str]) -> (Served, TempDir) {
    let folder = tempfile::tempdir().unwrap();
    let ours = [format!("--files={}", folder.path().display()), format!("--max-inline-size={INLINE}")];
    let options = ServerOptions::parse(ours.iter().map(String::as_str).chain(flags.iter().copied())).unwrap();
    (setup.serve_with(agent, |server| server.options(options)).await, folder)
}

/// Says how long each part is, and the sum of its bytes.
async fn measure(turn: Turn) -> Result<String, AgentError> {
    let mut measured = Vec::new();
    for part in &turn.message().parts {
        measured.push(measurement(&turn.read_file(part).await?));
    }
    Ok(measured.join(", "))
}

fn measurement(bytes: &[u8]) -> String {
    format!("{} bytes of {}", bytes.len(), bytes.iter().map(|&byte| u64::from(byte)).sum::<u64>())
}

fn path_of<'a>(agent: &Served, part: &'a Part) -> &'a str {
    part.as_url().and_then(|link| link.strip_prefix(&agent.url())).expect("a link to the agent")
}

behaviours!(
    async fn a_file_goes_up_and_every_view_of_its_task_has_the_link(setup: Setup) {
        let (agent, folder) = keeping_files(setup, Demo, &[]).await;
        let upload = agent.upload("in.bin", BYTES, pattern(70_000)).await.unwrap();
        let events = events_of(&mut agent.stream(upload.clone()).await.unwrap()).await;
        let streamed = events.iter().find_map(|event| event.artifact()).unwrap();
        let task = agent.get_task(events[0].task_id().unwrap()).await.unwrap();
        let listed = agent.list_tasks(ListTasksRequest::new().with_include_artifacts(true)).await.unwrap().tasks;
        for part in [&streamed.parts[0], &task.history[0].parts[0], first_result(&task), first_result(&listed[0])] {
            assert_eq!(*part, upload);
        }
        assert!(downloaded(&agent, &upload).await.unwrap() == pattern(70_000));
        assert_eq!(files_in(folder.path()), 1);
    }
);

#[tokio::test]
async fn an_agent_streams_out_a_file_that_no_task_could_hold() {
    let (agent, _folder) = keeping_files(Setup::default(), Demo, &["--max-task-size=10kB"]).await;
    for size in [0, 1, 11 << 20] {
        let task = agent.task(format!("file {size}")).await;
        assert!(json!(task).to_string().len() < 2000);
        assert!(downloaded(&agent, first_result(&task)).await.unwrap() == pattern(size));
    }
}

#[tokio::test]
async fn without_a_place_for_files_they_stay_inline_and_nothing_takes_uploads() {
    let agent = Setup::default().demo().await;
    let task = agent.task("file 2000000").await;
    assert!(*first_result(&task).as_raw().unwrap() == pattern(2_000_000));
    assert!(downloaded(&agent, first_result(&task)).await.unwrap() == pattern(2_000_000));
    assert!(agent.task("file 99999999999").await.status_message().unwrap().text().contains("larger than the limit"));
    assert_eq!(FilesExtension::of(&agent.running.card()), None);
    assert_eq!(agent.upload("a", BYTES, "a").await.unwrap_err().kind(), ErrorKind::UnsupportedOperation);
    assert_eq!(RawReply::to(agent.raw.request(Method::PUT, "/files/a").body("a")).await.status, 404);
}

#[tokio::test]
async fn an_agent_reads_a_part_alike_whether_it_is_inline_moved_or_uploaded() {
    let (agent, folder) = keeping_files(Setup::default(), measure, &[]).await;
    let inline = |size| Part::file("a", BYTES, pattern(size));
    let upload = agent.upload("b", BYTES, pattern(5000)).await.unwrap();
    let task = agent.task([inline(INLINE), inline(INLINE + 1), upload, Part::text("x".repeat(5000))]).await;
    let expected = [pattern(INLINE), pattern(INLINE + 1), pattern(5000), vec![b'x'; 5000]];
    assert_eq!(first_result(&task).as_text().unwrap(), expected.map(|bytes| measurement(&bytes)).join(", "));
    let are_links = Vec::from_iter(task.history[0].parts.iter().map(|part| agent.is_own_link(part)));
    assert_eq!((are_links, files_in(folder.path())), (vec![false, true, true, false], 2));
}

#[tokio::test]
async fn large_results_questions_and_answers_move_out_of_the_log_but_chunks_stay() {
    let large = |name: &str| Part::file(name, BYTES, pattern(5000));
    let talk = move |turn: Turn| async move {
        if !turn.is_first() {
            return Ok(large("outcome").into());
        }
        turn.artifact(large("artifact")).await?;
        let mut chunks = turn.chunks("chunks");
        chunks.send(large("chunk")).await?;
        chunks.finish(large("chunk")).await?;
        Ok(Outcome::input_required(large("question")))
    };
    let (agent, _folder) = keeping_files(Setup::default(), talk, &[]).await;
    let asked = agent.task("go").await;
    let task = agent.task(Message::user(large("answer")).with_task_id(asked.id)).await;
    let parts = task.history.iter().flat_map(|it| &it.parts).chain(task.artifacts.iter().flat_map(|it| &it.parts));
    let moved = Vec::from_iter(parts.filter(|part| agent.is_own_link(part)));
    assert_eq!(Vec::from_iter(moved.iter().map(|part| &part.filename)), ["question", "answer", "artifact", "outcome"]);
    for part in moved {
        assert!(downloaded(&agent, part).await.unwrap() == pattern(5000));
    }
}

#[tokio::test]
async fn a_repeated_message_or_upload_stores_its_file_once() {
    let (agent, folder) = keeping_files(Setup::default(), measure, &["--max-caller-file-bytes=250kB"]).await;
    let message = Message::user(Part::file("a", BYTES, pattern(100_000)));
    assert_eq!(agent.task(message.clone()).await.id, agent.task(message).await.id);
    let first = agent.upload_once("1", "b", BYTES, pattern(100_000)).await.unwrap();
    assert_eq!(agent.upload_once("1", "b", BYTES, pattern(100_000)).await.unwrap(), first);
    assert_eq!(files_in(folder.path()), 2);
}

#[tokio::test]
async fn a_webhook_gets_links_in_either_version() {
    let (agent, _folder) = keeping_files(Setup::default(), Demo, &[]).await;
    for version in ["1.0", "0.3"] {
        let webhook = Webhook::start().await;
        let client = ClientFactory::new().version(version).unwrap().connect(&agent.url()).await.unwrap();
        let sent = client.send(with_webhook("file 10", webhook.config())).await.unwrap();
        let link = first_result(sent.task().unwrap()).as_url().unwrap();
        let has_link = async || webhook.received().iter().any(|each| each.body.contains(link)).then_some(());
        eventually("the webhook has the link", has_link).await;
    }
}

#[tokio::test]
async fn a_range_gives_those_bytes() {
    let (agent, _folder) = keeping_files(Setup::default(), Demo, &[]).await;
    let upload = agent.upload("digits", "text/plain", "0123456789").await.unwrap();
    let get = |range: &str| agent.raw.request(Method::GET, path_of(&agent, &upload)).header("range", range);
    for (range, status, content_range, text) in [
        ("bytes=2-4", 206, "bytes 2-4/10", "234"),
        ("bytes=7-", 206, "bytes 7-9/10", "789"),
        ("bytes=-2", 206, "bytes 8-9/10", "89"),
        ("bytes=-99", 206, "bytes 0-9/10", "0123456789"),
        ("bytes=9-18446744073709551615", 206, "bytes 9-9/10", "9"),
        ("bytes=10-", 416, "bytes */10", ""),
        ("bytes=-0", 416, "bytes */10", ""),
        ("bytes=4-2", 200, "", "0123456789"),
        ("bytes=0-1,4-5", 200, "", "0123456789"),
        ("lines=1-2", 200, "", "0123456789"),
    ] {
        let reply = RawReply::to(get(range)).await;
        assert_eq!((reply.status, reply.header("content-range"), &*reply.text), (status, content_range, text));
    }
    let head = RawReply::to(agent.raw.request(Method::HEAD, path_of(&agent, &upload))).await;
    assert_eq!((head.header("content-length"), head.header("accept-ranges")), ("10", "bytes"));
    assert_eq!(RawReply::to(get("bytes=9-").header("if-range", head.header("etag"))).await.status, 206);
    assert_eq!(RawReply::to(get("bytes=9-").header("if-range", "\"other\"")).await.status, 200);
}

#[tokio::test]
async fn a_bad_upload_is_refused_with_the_reason_and_stores_nothing() {
    let (agent, folder) = keeping_files(Setup::default(), Demo, &["--max-file-size=50kB"]).await;
    let put = |path: &str| agent.raw.request(Method::PUT, path).body("content");
    for (request, status, words) in [
        (put(&format!("/files/{}", "a".repeat(256))), 400, "255 bytes"),
        (put("/files/%ff"), 400, "UTF-8"),
        (put("/files/a?tenant=nobody"), 400, "no such tenant"),
        (put("/files/a").header("content-type", "multipart/form-data; boundary=x"), 400, "is a form"),
        (put("/files/a").header("content-range", "bytes 0-6/99"), 400, "whole file"),
        (put("/files/a").header("content-encoding", "gzip"), 400, "as it is"),
        (put("/files/a").body(pattern(50_001)), 413, "50000 bytes"),
        (agent.raw.request(Method::POST, "/files").body("content"), 405, "by PUT"),
    ] {
        let reply = RawReply::to(request).await;
        assert!(reply.status == status && reply.text.contains(words), "{reply:?}");
    }
    // Neither of these would ever end.
    let never = Gate::new();
    for content in [held_at(50_001, &never), held_at(1, &never).with_size(1 << 40)] {
        assert_eq!(agent.upload("a", BYTES, content).await.unwrap_err().kind(), ErrorKind::TooLarge);
    }
    assert!(agent.task("file 50001").await.status_message().unwrap().text().contains("50000 bytes"));
    assert_eq!(files_in(folder.path()), 0);
}

#[tokio::test]
async fn an_upload_that_stalls_is_ended() {
    let (agent, folder) = keeping_files(Setup::default(), Demo, &["--body-timeout=300ms"]).await;
    let error = agent.upload("a", BYTES, held_at(10, &Gate::new())).await.unwrap_err();
    assert_eq!((error.kind(), files_in(folder.path())), (ErrorKind::Timeout, 0));
}

#[tokio::test]
async fn a_source_that_fails_or_ends_early_fails_the_task_and_leaves_no_file() {
    let write = |turn: Turn| async move {
        let content = match &*turn.text() {
            "short" => FileStream::from("abc").with_size(4),
            _ => FileStream::new(futures_util::stream::iter([Ok(pattern(6 << 20)), Err("the disk is on fire")])),
        };
        turn.write_file("a", BYTES, content).await
    };
    let (agent, folder) = keeping_files(Setup::default(), write, &[]).await;
    for text in ["short", "broken"] {
        let task = agent.task(text).await;
        assert_eq!((task.state(), task.artifacts.len(), files_in(folder.path())), (TaskState::Failed, 0, 0));
    }
}

#[tokio::test]
async fn a_message_with_too_many_files_is_refused() {
    let (agent, _folder) = keeping_files(Setup::default(), Demo, &[]).await;
    let upload = agent.upload("a", BYTES, "a").await.unwrap();
    assert_invalid(agent.send(vec![upload; 101]).await, "message.parts");
}

#[tokio::test]
async fn a_proxy_passes_a_file_on_as_bytes_or_as_a_signed_link() {
    let fetch = |turn: Turn| async move {
        let part = &turn.message().parts[0];
        let content = turn.fetch_file(part).await?.bytes(usize::MAX).await?;
        Ok(format!("{}, linked: {}", measurement(&content), part.as_url().is_some()))
    };
    let upstream = Setup::default().serve(fetch).await;
    let flags = ["--max-request-size=20kB", "--accept-bearer=ann=token"];
    let (proxy, _folder) = keeping_files(Setup::default(), Delegate::new(upstream.client.clone()), &flags).await;
    let ann = ClientFactory::new().credential(Credential::bearer("token")).connect(&proxy.url()).await.unwrap();
    for (size, is_linked) in [(5000, false), (50_000, true)] {
        let upload = ann.upload("a", BYTES, pattern(size)).await.unwrap();
        let text = ann.send(upload).await.unwrap().text();
        assert_eq!(text, format!("{}, linked: {is_linked}", measurement(&pattern(size))));
    }
}

#[tokio::test]
async fn a_proxy_uploads_what_does_not_fit_in_a_request_once_to_an_agent_that_keeps_files() {
    let (upstream, theirs) = keeping_files(Setup::default(), measure, &["--sign-links=1h"]).await;
    let delegate = Delegate::new(upstream.client.clone());
    let (proxy, _ours) = keeping_files(Setup::default(), delegate, &["--max-request-size=20kB"]).await;
    let upload = proxy.upload("a", BYTES, pattern(50_000)).await.unwrap();
    for _ in 0..2 {
        assert_eq!(proxy.send(upload.clone()).await.unwrap().text(), measurement(&pattern(50_000)));
    }
    assert_eq!(files_in(theirs.path()), 1);
}

#[tokio::test]
async fn a_call_asks_again_when_the_other_agent_refuses_the_file_of_an_answer() {
    let asks = async |turn: Turn| {
        let answer = turn.ask_message("scan", "The scan, please.").await?;
        Ok::<_, AgentError>(measurement(&turn.read_file(&answer.parts[0]).await?))
    };
    let (upstream, _theirs) = keeping_files(Setup::default(), asks, &["--max-file-size=40kB"]).await;
    let other = upstream.client.clone();
    let calls = move |turn: Turn| {
        let other = other.clone();
        async move { turn.call::<String>("measure", &other, "go").await }
    };
    let (agent, _ours) = keeping_files(Setup::default(), calls, &["--max-request-size=20kB"]).await;

    let asked = agent.task("go").await;
    let asked = agent.task(asked.answer(agent.upload("a", BYTES, pattern(50_000)).await.unwrap())).await;
    assert_eq!(asked.state(), TaskState::InputRequired, "{}", asked.text());
    assert!(asked.text().contains("40000"), "{}", asked.text());
    let task = agent.task(asked.answer(agent.upload("b", BYTES, pattern(30_000)).await.unwrap())).await;
    assert_eq!(task.text(), measurement(&pattern(30_000)));
}

#[tokio::test]
async fn a_mounted_agent_serves_files_under_its_prefix() {
    let folder = tempfile::tempdir().unwrap();
    let server = Server::new(Demo::card(), Demo).prefix("/a2a").files(FileStore::folder(folder.path()));
    let mounted = server.mount().await.unwrap();
    let site = Site::start(|_| mounted.router()).await;
    let agent = triwire::connect(&site.url).await.unwrap();
    let upload = agent.upload("", BYTES, "content").await.unwrap();
    assert!(upload.as_url().unwrap().starts_with(&format!("{}/a2a/files/", site.url)));
    assert_eq!(agent.send(upload.clone()).await.unwrap().task().unwrap().state(), Completed);
    assert_eq!(downloaded(&agent, &upload).await.unwrap(), b"content");
}

#[tokio::test]
async fn a_server_does_not_start_with_a_place_that_it_cannot_use() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("taken"), "").unwrap();
    let [usable, taken] = ["new", "taken"].map(|name| format!("--files={}", folder.path().join(name).display()));
    for (flags, words) in [
        (&["--files=gs://bucket"][..], "expected a folder or s3://"),
        (&["--files=s3://"], "expected s3://BUCKET"),
        (&["--files=s3://key:secret@bucket"], "expected s3://BUCKET"),
        (&[&taken], "cannot keep files in"),
        (&[&usable, "--tenant=files"], "cannot be called files"),
        (&[&usable, "--keep-unused-files=0s"], "at least 1s"),
    ] {
        let server = Server::new(Demo::card(), Demo).options(ServerOptions::parse(flags.iter().copied()).unwrap());
        let error = server.bind("127.0.0.1:0").await.unwrap_err().to_string();
        assert!(error.contains(words) && !error.contains("secret"), "{error}");
    }
    let keyless = FileStore::s3("s3://bucket", [("AWS_REGION", "eu-west-1")]).unwrap_err();
    assert!(keyless.message().contains("AWS_ACCESS_KEY_ID"));
}
