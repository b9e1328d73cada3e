//! A server under the system's limits on memory and on open files.
#![cfg(target_os = "linux")]

use std::process::Stdio;

use futures_util::StreamExt;
use futures_util::future::join_all;
use tokio::net::TcpStream;
use triwire::{
    Binding, Client, ClientFactory, ListTasksRequest, Operation, Part, SendMessageConfiguration, SendMessageRequest,
    ServiceExt, Task,
};
use triwire_tests::{Answer, HalfSent, Raw, Site, Webhook, eventually, soon, unread};

use crate::support::Process;

const MIB: usize = 1 << 20;
/// 1.25 GiB of address space.
const MEMORY_CAP: &str = "-v 1310720";
/// 256 MiB of data, which leaves out the program itself.
const TIGHT_MEMORY_CAP: &str = "-d 262144";

async fn server_under(ulimit: &str, flags: &str) -> (Process, String) {
    command_under(ulimit, &format!("demo-server {flags}")).await
}

async fn command_under(ulimit: &str, arguments: &str) -> (Process, String) {
    let script = format!("ulimit {ulimit} && exec \"$0\" {arguments} --port=0");
    let mut command = tokio::process::Command::new("/bin/sh");
    command.args(["-c", &script, env!("CARGO_BIN_EXE_triwire")]).kill_on_drop(true);
    // Each thread and each of the allocator's arenas takes memory, so their numbers must not depend on the machine.
    command.env_clear().env("TOKIO_WORKER_THREADS", "2").env("MALLOC_ARENA_MAX", "1");
    Process::server(command.stdout(Stdio::piped()).stderr(Stdio::piped())).await
}

async fn assert_serves_every_binding(url: &str) {
    for &binding in Binding::ALL {
        let agent = ClientFactory::new().prefer([binding]).connect(url).await.unwrap();
        assert_eq!(agent.send("hi").await.unwrap().text(), "hi");
    }
}

/// gRPC, since JSON is slow in a build for tests.
async fn quick_client(url: &str) -> Client {
    ClientFactory::new().prefer([Binding::Grpc]).connect(url).await.unwrap()
}

/// Has the demo agent obey a command, in a task that holds so many bytes. The reply leaves them out.
async fn large_task(agent: &Client, command: &str, bytes: usize) -> Task {
    let request = SendMessageRequest::new([Part::text(command), Part::text("x".repeat(bytes))]);
    let request = request.with_configuration(SendMessageConfiguration::new().with_history_length(0));
    agent.send(request).await.unwrap().into_task().unwrap()
}

#[tokio::test]
async fn half_sent_bodies_that_would_pass_a_memory_cap_leave_the_server_serving() {
    let (_server, url) = server_under(MEMORY_CAP, "").await;
    let http1 = Raw::new(&url, Binding::JsonRpc);
    let http2 = http1.over_http2();
    let mut requests = Vec::new();
    for &binding in Binding::ALL.iter().cycle().take(100) {
        let raw = if binding == Binding::Grpc { &http2 } else { &http1 };
        requests.push(HalfSent::on(raw, binding, 16 * MIB, 15 * MIB).await);
        // Lets the bodies so far stall, so that each newer one is read in full, and displaces one of those.
        if requests.len() % 17 == 0 {
            tokio::time::sleep(std::time::Duration::from_secs(1)).await;
        }
    }
    assert_serves_every_binding(&url).await;
    let waiting = || requests.iter().filter(|request| !request.is_answered()).count();
    eventually("no more wait than fit in 256 MiB", async || (waiting() <= 17).then_some(())).await;
}

#[tokio::test]
async fn grpc_calls_that_only_declare_a_length_take_no_memory_for_it() {
    let (_server, url) = server_under(MEMORY_CAP, "--body-timeout=2s").await;
    let raw = Raw::new(&url, Binding::Grpc).over_http2();
    let calls = join_all((0..400).map(|_| HalfSent::on(&raw, Binding::Grpc, 15 * MIB, 0))).await;
    assert_serves_every_binding(&url).await;
    for call in calls {
        let deadline_exceeded = "4";
        assert_eq!(call.reply().await.header("grpc-status"), deadline_exceeded);
    }
}

/// Stores 100 tasks that together pass the cap, and lists them without their messages, and then with.
async fn assert_lists_large_tasks_under_a_memory_cap(store: &str) {
    let (_server, url) = server_under(TIGHT_MEMORY_CAP, &format!("'--store={store}'")).await;
    let agent = quick_client(&url).await;
    for _ in 0..100 {
        large_task(&agent, "reject", 3 * MIB).await;
    }
    let all = ListTasksRequest::new().with_page_size(100);
    let brief = async || agent.list_tasks(all.clone().with_history_length(0)).await.unwrap();
    eventually("one page has them all", async || (brief().await.tasks.len() == 100).then_some(())).await;
    let page = agent.list_tasks(all).await.unwrap();
    assert!(page.tasks.len() == 21 && !page.next_page_token.is_empty(), "{}", page.tasks.len());
}

#[tokio::test]
async fn a_hundred_large_tasks_in_sqlite_are_listed_under_a_memory_cap() {
    let home = tempfile::tempdir().unwrap();
    assert_lists_large_tasks_under_a_memory_cap(&format!("sqlite:{}", home.path().join("tasks.db").display())).await;
}

#[tokio::test]
async fn a_hundred_large_tasks_in_postgres_are_listed_under_a_memory_cap() {
    let schema = triwire_tests::Schema::new();
    assert_lists_large_tasks_under_a_memory_cap(&schema.url()).await;
}

#[tokio::test]
async fn a_full_memory_store_refuses_new_work_and_keeps_the_old_under_a_memory_cap() {
    let (_server, url) = server_under(TIGHT_MEMORY_CAP, "--store=memory:32MiB").await;
    let agent = quick_client(&url).await;
    let paused = large_task(&agent, "ask", 3 * MIB).await;
    for _ in 0..100 {
        large_task(&agent, "reject", 3 * MIB).await;
    }
    let mut accepted = 0;
    for _ in 0..100 {
        match agent.send([Part::text("ask"), Part::text("x".repeat(3 * MIB))]).await {
            Ok(_) => accepted += 1,
            Err(error) => assert!(error.message().contains("limit of 33554432 bytes"), "{error:?}"),
        }
    }
    assert!((8..=10).contains(&accepted), "{accepted}");
    assert_eq!(agent.get_task(&paused.id).await.unwrap().status, paused.status);
}

#[tokio::test]
async fn unread_replies_that_would_pass_a_memory_cap_leave_the_server_serving() {
    let (_server, url) = server_under(TIGHT_MEMORY_CAP, "--max-pending-bytes=32MiB").await;
    let task = large_task(&quick_client(&url).await, "ask", 12 * MIB).await;
    let mut replies = Vec::new();
    for &binding in Binding::ALL.iter().cycle().take(60) {
        let raw = Raw::new(&url, binding);
        let raw = if binding == Binding::Grpc { raw.over_http2() } else { raw };
        for operation in [Operation::GetTask, Operation::SubscribeToTask] {
            replies.push(unread(&raw, binding, operation, &task.id).await);
        }
    }
    assert_serves_every_binding(&url).await;
}

#[tokio::test]
async fn open_streams_do_not_keep_the_memory_of_the_large_events_that_they_sent() {
    let (_server, url) = server_under(TIGHT_MEMORY_CAP, "").await;
    let agent = quick_client(&url).await;
    let task = large_task(&agent, "ask", 12 * MIB).await;
    let mut streams = Vec::new();
    for _ in 0..30 {
        let mut events = agent.subscribe_to_task(&task.id).await.unwrap();
        events.next().await.unwrap().unwrap();
        streams.push(events);
    }
    assert_serves_every_binding(&url).await;
}

#[tokio::test]
async fn webhooks_that_wait_to_try_again_do_not_keep_their_large_events_in_memory() {
    let (_server, url) = server_under(TIGHT_MEMORY_CAP, "--push-allow=127.0.0.1").await;
    let agent = quick_client(&url).await;
    let webhook = Webhook::answering(|_| Answer::Header(503, "retry-after", "3600".into())).await;
    for round in 1..=10 {
        let task = large_task(&agent, "ask", 0).await;
        for _ in 0..16 {
            agent.create_push_config(webhook.config().with_task_id(&task.id)).await.unwrap();
        }
        agent.send(task.answer("x".repeat(3 * MIB))).await.unwrap();
        webhook.at_least(16 * round).await;
    }
    assert_serves_every_binding(&url).await;
}

#[tokio::test]
async fn a_server_takes_more_connections_than_its_soft_limit_on_open_files() {
    let (_server, url) = server_under("-S -n 64", "--header-timeout=1h").await;
    let mut connections = Vec::new();
    for _ in 0..100 {
        connections.push(TcpStream::connect(url.trim_start_matches("http://")).await.unwrap());
    }
    soon("one more connection is served", assert_serves_every_binding(&url)).await;
}

#[tokio::test]
async fn a_stream_that_is_larger_than_the_taps_memory_passes_and_is_recorded() {
    const EVENTS: usize = 300;
    let artifact = triwire::Artifact::named("text", "x".repeat(MIB / 4));
    let event = format!("data: {}\n\n", triwire::json!({ "artifactUpdate": { "taskId": "t", "artifact": artifact } }));
    let size = EVENTS * event.len();
    let events =
        futures_util::stream::iter(std::iter::repeat_n(Ok::<_, String>(axum::body::Bytes::from(event)), EVENTS));
    let stream =
        move || async move { ([("content-type", "text/event-stream")], axum::body::Body::from_stream(events)) };
    let agent = Site::start(|_| axum::Router::new().route("/tasks/t:subscribe", axum::routing::get(stream))).await;
    let recording = tempfile::NamedTempFile::new().unwrap();
    let tap = format!("tap {} --quiet --record {}", agent.url, recording.path().display());
    let (_tap, url) = command_under("-d 49152", &tap).await;

    let reply = Raw::new(url, Binding::Rest).request(http::Method::GET, "/tasks/t:subscribe").send().await.unwrap();
    assert_eq!(reply.bytes_stream().fold(0, async |sum, chunk| sum + chunk.unwrap().len()).await, size);
    // Each event is there twice: as it came, and as it was read.
    let is_whole = async || (recording.path().metadata().unwrap().len() > 2 * size as u64).then_some(());
    eventually("all of it is recorded", is_whole).await;
}
