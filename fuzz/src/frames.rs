//! What a worker says of a turn. This process is the worker, so that no program has to start for each input.

use std::sync::LazyLock;
use std::time::Duration;

use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;
use tokio::sync::Mutex;
use triwire_agents::{Program, Worker};
use triwire_core::send_message_response::Payload;
use triwire_core::{ServiceExt, Task, from_json};
use triwire_server::Handler;

use crate::{block_on, lines, promptly};

/// Fewer than the server queues for a scope, so that it has the last before it acts on the first.
const MOST_FRAMES: usize = 32;

struct Pair {
    handler: Handler,
    worker: BufReader<TcpStream>,
}

static PAIR: LazyLock<Mutex<Pair>> = LazyLock::new(|| Mutex::new(block_on(Pair::start())));

/// Each line is a frame. Whatever they say, the task ends or pauses, and can be written and read back.
pub fn check(input: &[u8]) {
    let frames = lines(input).filter_map(|line| serde_json::from_slice::<Value>(line).ok());
    let frames: Vec<Value> = frames.filter(|frame| !names_a_path(frame)).take(MOST_FRAMES).collect();
    let pair = &*PAIR;
    block_on(async {
        let Pair { handler, worker } = &mut *pair.lock().await;
        let (sent, ()) = promptly(async { tokio::join!(handler.send_message("go"), answer(worker, &frames)) }).await;
        let Some(Payload::Task(task)) = sent.unwrap().payload else { panic!("a worker's turn has a task") };
        assert!(task.state().is_settled(), "{task:?}");
        let written = serde_json::to_vec(&task).unwrap();
        assert_eq!(from_json::<Task>(&written).unwrap().id, task.id);
        handler.delete_task("", None, &task.id).await.unwrap();
    });
}

/// The server trusts its worker with the disk, and a fuzzer must not have that.
fn names_a_path(frame: &Value) -> bool {
    let text = frame.to_string();
    text.contains("saveFile") || text.contains("writeFile")
}

/// Waits for a turn, and sends these frames in its scope, and then its end.
async fn answer(worker: &mut BufReader<TcpStream>, frames: &[Value]) {
    let scope = loop {
        let mut line = String::new();
        worker.read_line(&mut line).await.unwrap();
        // Replies to the frames of an earlier input may be nested too deeply to parse.
        if let Ok((scope, frame)) = serde_json::from_str::<(u64, Value)>(&line)
            && frame.get("run").is_some()
        {
            break scope;
        }
        assert!(!line.is_empty(), "the server has given its worker up");
    };
    let end = json!({ "end": { "value": null } });
    let text: String = frames.iter().chain([&end]).map(|frame| format!("[{scope},{frame}]\n")).collect();
    worker.write_all(text.as_bytes()).await.unwrap();
}

impl Pair {
    async fn start() -> Self {
        let file = tempfile::NamedTempFile::new().unwrap();
        let tell_and_stay = r#"echo "$TRIWIRE_WORKER" > "$0"; exec sleep 86400"#;
        let program = Program::new("sh").unwrap().arg("-c").arg(tell_and_stay).arg(file.path());
        let connect = async {
            let told = loop {
                match tokio::fs::read_to_string(file.path()).await.unwrap() {
                    told if told.ends_with('\n') => break told,
                    _ => tokio::time::sleep(Duration::from_millis(10)).await,
                }
            };
            let (port, secret) = told.trim().split_once(' ').unwrap();
            let mut socket = TcpStream::connect(format!("127.0.0.1:{port}")).await.unwrap();
            socket.set_nodelay(true).unwrap();
            let card = json!({ "name": "Fuzzed", "description": "Says anything", "version": "1" });
            let hello = json!({ "version": 1, "card": card, "takesAnyMessage": true, "inbox": true });
            socket.write_all(format!("{secret}{hello}\n").as_bytes()).await.unwrap();
            socket
        };
        let (workers, socket) = promptly(async { tokio::join!(Worker::new(program).start(), connect) }).await;
        let workers = workers.unwrap();
        Self { handler: Handler::new(workers.card(), workers), worker: BufReader::new(socket) }
    }
}
