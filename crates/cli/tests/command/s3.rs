//! Files in a real S3 server.
#![cfg(target_os = "linux")]

use std::io::{Read, Write};
use std::time::{Duration, Instant};

use serde_json::Value;
use tokio::process::Command;
use triwire::{Binding, ErrorKind, FileStore, Server};
use triwire_agents::Demo;
use triwire_tests::files::{downloaded, first_result, held_at, pattern};
use triwire_tests::{Gate, Raw, S3Server, Schema, Setup, eventually};

use crate::support::{Process, triwire};

const BYTES: &str = "application/octet-stream";
const MIB: usize = 1 << 20;
/// More than one part of a multipart upload.
const LARGE: usize = 6 * MIB;

/// One test, since SeaweedFS waits for 15 s before it stores anything.
#[tokio::test]
async fn postgres_replicas_share_files_through_seaweedfs_and_a_server_survives_its_faults() {
    let s3 = S3Server::start().await;
    pass_between_replicas(&s3, 12).await;
    survive_a_cut_upload_and_a_slow_or_dead_bucket(s3).await;
}

#[tokio::test]
#[ignore = "it takes more than a minute, and 8 GiB of disk"]
async fn two_gibibytes_pass_between_replicas_in_little_memory() {
    pass_between_replicas(&S3Server::start().await, 2048).await;
}

async fn pass_between_replicas(s3: &S3Server, mebibytes: usize) {
    let schema = Schema::new();
    let replica = async || {
        let mut server = triwire(&["demo-server", "--port=0", "--accept-bearer=ann=token"]);
        Process::server(server.args(["--store", &schema.url(), "--files", S3Server::PLACE]).envs(s3.settings())).await
    };
    let ((first, first_url), (second, second_url)) = tokio::join!(replica(), replica());

    let home = tempfile::tempdir().unwrap();
    let mut original = std::fs::File::create(home.path().join("large.bin")).unwrap();
    for number in 0..mebibytes {
        original.write_all(&numbered_mebibyte(number)).unwrap();
    }
    let client = |url: &str, arguments: &[&str]| {
        let mut command = triwire(arguments);
        command.args(["--bearer=token", "-o", "json", "-a", url]).current_dir(&home);
        command
    };
    let (sent, sender_peak) = measured("up", client(&first_url, &["send", "--file=large.bin"])).await;
    let id = sent["task"]["id"].as_str().unwrap();
    let (_, receiver_peak) = measured("down", client(&second_url, &["task", "download", id, "--dir=saved"])).await;

    let mut saved = std::fs::File::open(home.path().join("saved/large.bin")).unwrap();
    assert_eq!(saved.metadata().unwrap().len(), (mebibytes * MIB) as u64);
    let mut read = vec![0; MIB];
    for number in 0..mebibytes {
        saved.read_exact(&mut read).unwrap();
        assert!(read == numbered_mebibyte(number), "mebibyte {number} differs");
    }
    let get =
        Raw::new(second_url, Binding::JsonRpc).operation(triwire::Operation::GetTask, triwire::json!({ "id": id }));
    let task = triwire_tests::RawReply::to(get.bearer_auth("token")).await.text;
    let [first_peak, second_peak] = [first, second].map(|server| peak_memory(server.child.id().unwrap()).unwrap());
    let peaks = [sender_peak, first_peak, second_peak, receiver_peak].map(|bytes| bytes / MIB);
    println!("GetTask: {} bytes. Peak MiB of the sender, the two replicas and the receiver: {peaks:?}", task.len());
    assert!(task.contains("/files/") && task.len() < 2000 && peaks.iter().all(|peak| *peak < 100));
}

fn numbered_mebibyte(number: usize) -> Vec<u8> {
    (number as u64).to_be_bytes().repeat(MIB / 8)
}

/// Runs a command for however long it takes. Gives its JSON, and the most memory that it was seen to hold.
async fn measured(name: &str, mut command: Command) -> (Value, usize) {
    let began = Instant::now();
    let process = Process::spawn(&mut command);
    let mut peak = 0;
    while let Some(bytes) = peak_memory(process.child.id().unwrap()) {
        peak = bytes;
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
    println!("{name}: {:.1?}", began.elapsed());
    (process.finish().await.exited(0).json(), peak)
}

/// The most that has been resident. `None` once the process has ended.
fn peak_memory(pid: u32) -> Option<usize> {
    let status = std::fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
    let kibibytes = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.trim().strip_suffix(" kB"))?;
    Some(kibibytes.parse::<usize>().ok()? * 1024)
}

async fn survive_a_cut_upload_and_a_slow_or_dead_bucket(s3: S3Server) {
    let store = FileStore::s3(S3Server::PLACE, s3.settings()).unwrap();
    let agent = Setup::default().demo_with(|server| server.files(store)).await;
    let task = agent.task("file 100").await;
    let path = first_result(&task).as_url().unwrap().strip_prefix(&agent.url()).unwrap();
    let range = agent.raw.request(http::Method::GET, path).header("range", "bytes=65-67");
    assert_eq!(triwire_tests::RawReply::to(range).await.text, "ABC");

    let gate = Gate::new();
    let open_uploads = async |count| (s3.open_uploads().await == count).then_some(());
    let cut = async {
        eventually("the upload has begun", async || open_uploads(1).await).await;
        gate.cancel();
    };
    tokio::join!(agent.upload("a", BYTES, held_at(LARGE, &gate).with_size(2 * LARGE as u64)), cut).0.unwrap_err();
    eventually("the upload is aborted", async || open_uploads(0).await).await;

    s3.signal("STOP");
    let meanwhile = async {
        assert_eq!(agent.send("hello").await.unwrap().text(), "hello");
        assert_eq!(agent.get_task(&task.id).await.unwrap(), task);
        s3.signal("CONT");
    };
    let upload = tokio::join!(agent.upload("a", BYTES, pattern(LARGE)), meanwhile).0.unwrap();
    assert!(downloaded(&agent, &upload).await.unwrap() == pattern(LARGE));

    let wrong_key = s3.settings().map(|(name, value)| (name, if name.contains("SECRET") { "wrong" } else { value }));
    let refused = Server::new(Demo::card(), Demo).files(FileStore::s3(S3Server::PLACE, wrong_key).unwrap());
    let error = refused.bind("127.0.0.1:0").await.unwrap_err();
    assert!(error.message().starts_with("cannot keep files in s3://agents/some/prefix"), "{error}");

    drop(s3);
    let (down, up) = tokio::join!(downloaded(&agent, &upload), agent.upload("a", BYTES, "a"));
    assert_eq!([down.unwrap_err().kind(), up.unwrap_err().kind()], [ErrorKind::Unavailable; 2]);
}
