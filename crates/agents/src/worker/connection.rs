//! One worker process, and the socket that its scopes share.
//!
//! A socket leaves the worker's standard output to whatever its code prints, on every system.

use std::collections::HashMap;
use std::net::Ipv4Addr;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use futures_util::FutureExt;
use parking_lot::Mutex;
use serde_json::value::RawValue;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::tcp::{OwnedReadHalf, OwnedWriteHalf};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::mpsc;
use tokio::task::JoinHandle;
use tokio::time::timeout;
use triwire_core::{Error, ErrorKind, Result, Value, from_json, new_id, read_json};

use super::frames::{Hello, MAX_LINE_BYTES, ToWorker, VERSION};
use crate::Program;
use crate::program::Process;

/// How many frames of one scope wait to be stored. Then the socket is not read, and the worker has to wait.
const QUEUED_FRAMES: usize = 64;
const MOMENT: Duration = Duration::from_secs(1);

type Reader = BufReader<OwnedReadHalf>;

#[derive(Clone, Debug)]
pub(super) struct Launcher {
    pub(super) program: Program,
    pub(super) timeout: Duration,
}

pub(super) struct Launched {
    pub(super) connection: Arc<Connection>,
    pub(super) hello: Hello,
    /// Gives what became of the worker, such as "has exited".
    pub(super) ended: JoinHandle<String>,
}

/// The process ends when this is dropped, which each of its channels puts off.
#[derive(Debug)]
pub(super) struct Connection {
    outgoing: mpsc::UnboundedSender<Vec<u8>>,
    scopes: Arc<Scopes>,
    last_scope: AtomicU64,
    pub(super) is_v03: bool,
}

#[derive(Debug, Default)]
struct Scopes {
    open: Mutex<HashMap<u64, mpsc::Sender<Box<RawValue>>>>,
    /// Set before the last of them is closed.
    fate: OnceLock<String>,
}

impl Launcher {
    pub(super) async fn launch(&self) -> Result<Launched> {
        let cannot_listen = |cause| Error::caused_by(ErrorKind::Setup, "cannot listen for a worker", &cause);
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await.map_err(cannot_listen)?;
        let port = listener.local_addr().map_err(cannot_listen)?.port();
        let secret = new_id();
        let program = self.program.clone().env("TRIWIRE_WORKER", format!("{port} {secret}"));
        let mut process = program.start_printing()?;

        let greeting = async {
            let socket = accept(&listener, &secret).await.map_err(cannot_listen)?;
            let (reader, writer) = socket.into_split();
            let mut reader = BufReader::with_capacity(64 << 10, reader);
            let hello = read_hello(&mut reader).await?;
            Ok::<_, Error>((reader, writer, hello))
        };
        let (reader, writer, hello) = tokio::select! {
            greeted = timeout(self.timeout, greeting) => greeted.map_err(|_| {
                Error::setup(format!("the worker has not loaded its agent in {:?}; does that start a server of its own?", self.timeout))
            })??,
            status = process.wait() => {
                let status = status.map_or_else(|error| error.to_string(), |status| status.to_string());
                let name = self.program.name();
                return Err(Error::setup(format!("the worker {name} ended before it had loaded its agent ({status})")));
            }
        };

        let (outgoing, lines) = mpsc::unbounded_channel();
        let scopes = Arc::new(Scopes::default());
        let ended = tokio::spawn(carry(process, (reader, writer), lines, scopes.clone(), self.timeout));
        let connection = Connection { outgoing, scopes, last_scope: AtomicU64::new(0), is_v03: hello.v03 };
        Ok(Launched { connection: Arc::new(connection), hello, ended })
    }
}

/// Any program of this machine can connect, and only our child knows the secret.
async fn accept(listener: &TcpListener, secret: &str) -> std::io::Result<TcpStream> {
    loop {
        let (mut socket, _) = listener.accept().await?;
        let mut said = vec![0; secret.len()];
        if matches!(timeout(5 * MOMENT, socket.read_exact(&mut said)).await, Ok(Ok(_))) && said == secret.as_bytes() {
            socket.set_nodelay(true)?;
            return Ok(socket);
        }
    }
}

async fn read_hello(reader: &mut Reader) -> Result<Hello> {
    let unreadable = |cause| Error::caused_by(ErrorKind::Setup, "the worker's greeting cannot be read", &cause);
    let mut line = Vec::new();
    read_line(reader, &mut line).await.map_err(|fate| Error::setup(format!("the worker {fate}")))?;
    let hello: Value = from_json(&line).map_err(unreadable)?;
    if hello["version"] != VERSION {
        let theirs = &hello["version"];
        return Err(Error::setup(format!(
            "the worker speaks version {theirs} and this server {VERSION}; install the package that came with this command"
        )));
    }
    read_json(hello).map_err(unreadable)
}

async fn read_line(reader: &mut Reader, line: &mut Vec<u8>) -> Result<(), String> {
    line.clear();
    line.shrink_to(1 << 20);
    match reader.take(MAX_LINE_BYTES).read_until(b'\n', line).await {
        Ok(_) if line.ends_with(b"\n") => Ok(()),
        Ok(size) if size as u64 == MAX_LINE_BYTES => Err(format!("sent a line of more than {MAX_LINE_BYTES} bytes")),
        _ => Err("has exited".into()),
    }
}

/// Carries lines both ways until the worker fails or is no longer needed, and then ends it.
async fn carry(
    mut process: Process,
    (reader, writer): (Reader, OwnedWriteHalf),
    lines: mpsc::UnboundedReceiver<Vec<u8>>,
    scopes: Arc<Scopes>,
    patience: Duration,
) -> String {
    // What a worker wrote before it exited still counts. Waiting for it ends its children, which may hold the socket.
    let reap = process.wait().then(|_| std::future::pending());
    let mut fate = tokio::select! {
        fate = deliver(reader, &scopes, patience) => fate,
        () = write(writer, lines) => "is no longer needed".into(),
        () = reap => unreachable!("it is pending for ever"),
    };
    if let Ok(Ok(status)) = timeout(MOMENT, process.wait()).await {
        fate = format!("{fate} ({status})");
    }
    // Its turns may run again once they hear of this, so it must be gone first.
    process.stop().await;
    scopes.fate.get_or_init(|| fate.clone());
    scopes.open.lock().clear();
    fate
}

async fn deliver(mut reader: Reader, scopes: &Scopes, patience: Duration) -> String {
    let mut line = Vec::new();
    loop {
        // A worker says every second that it is alive.
        match timeout(patience, read_line(&mut reader, &mut line)).await {
            Ok(Ok(())) => {}
            Ok(Err(fate)) => return fate,
            Err(_) => return format!("was silent for {patience:?}"),
        }
        let Ok((scope, frame)) = serde_json::from_slice::<(u64, Box<RawValue>)>(&line) else {
            return "sent a line that is no frame".into();
        };
        let queue = scopes.open.lock().get(&scope).cloned();
        if let Some(queue) = queue {
            let _may_have_closed_since = queue.send(frame).await;
        }
    }
}

/// Returns once the connection is dropped. A broken socket is for the reader to report.
async fn write(mut writer: OwnedWriteHalf, mut lines: mpsc::UnboundedReceiver<Vec<u8>>) {
    let mut batch = Vec::new();
    while lines.recv_many(&mut batch, 64).await > 0 {
        let _the_reader_reports_it = writer.write_all(&batch.concat()).await;
        batch.clear();
    }
}

impl Connection {
    pub(super) fn is_alive(&self) -> bool {
        self.scopes.fate.get().is_none()
    }

    /// What became of a worker that is not alive.
    pub(super) fn fate(&self) -> &str {
        self.scopes.fate.get().map_or("has gone", String::as_str)
    }

    /// Opens a scope with this frame. If the worker has gone, the channel is closed from the start.
    pub(super) fn open(self: &Arc<Self>, first: &ToWorker) -> Channel {
        let id = self.last_scope.fetch_add(1, Ordering::Relaxed) + 1;
        let (queue, frames) = mpsc::channel(QUEUED_FRAMES);
        let mut open = self.scopes.open.lock();
        if self.is_alive() {
            open.insert(id, queue);
        }
        drop(open);
        let channel = Channel { id, connection: self.clone(), frames, farewell: Some(ToWorker::Stop(())) };
        channel.send(first);
        channel
    }
}

/// The frames of one scope.
pub(super) struct Channel {
    id: u64,
    connection: Arc<Connection>,
    pub(super) frames: mpsc::Receiver<Box<RawValue>>,
    /// What the worker is told when this is dropped.
    pub(super) farewell: Option<ToWorker<'static>>,
}

impl Channel {
    pub(super) fn send(&self, frame: &ToWorker) {
        let mut line = serde_json::to_vec(&(self.id, frame)).expect("a frame has only keys that are text");
        line.push(b'\n');
        let _the_worker_may_have_gone = self.connection.outgoing.send(line);
    }
}

impl Drop for Channel {
    fn drop(&mut self) {
        self.connection.scopes.open.lock().remove(&self.id);
        if let Some(farewell) = &self.farewell {
            self.send(farewell);
        }
    }
}
