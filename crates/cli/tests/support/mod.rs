//! Running the `triwire` binary. Each process is killed when its handle is dropped.

#![allow(dead_code, reason = "each test binary uses a part")]

use std::process::Stdio;

use serde_json::Value;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::{Child, ChildStderr, ChildStdout, Command};
use triwire_tests::soon;

/// The command with these arguments, and none of the settings in the environment of whoever runs the tests.
pub(crate) fn triwire(arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_triwire"));
    command.args(arguments).env_clear().envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true);
    command
}

/// Runs the command to its end, with no input.
pub(crate) async fn run(arguments: &[&str]) -> Ran {
    Process::spawn(&mut triwire(arguments)).finish().await
}

/// Runs the command to its end, with this on its standard input.
pub(crate) async fn run_with_input(arguments: &[&str], input: &str) -> Ran {
    let mut process = Process::spawn(&mut triwire(arguments));
    process.write(input).await;
    process.finish().await
}

/// What a process left behind.
#[derive(Debug)]
pub(crate) struct Ran {
    /// `None` if a signal ended it.
    pub(crate) status: Option<i32>,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl Ran {
    /// Asserts the exit status.
    #[track_caller]
    pub(crate) fn exited(self, status: i32) -> Self {
        assert_eq!(self.status, Some(status), "{self:#?}");
        self
    }

    /// Standard output, of a run that must have succeeded.
    #[track_caller]
    pub(crate) fn text(self) -> String {
        self.exited(0).stdout
    }

    /// Standard output as one JSON document.
    #[track_caller]
    pub(crate) fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:#?}"))
    }

    /// Standard output as a JSON document on each line.
    pub(crate) fn json_lines(&self) -> Vec<Value> {
        self.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }
}

/// A process that is still running.
pub(crate) struct Process {
    pub(crate) child: Child,
    pub(crate) stdout: BufReader<ChildStdout>,
    pub(crate) stderr: BufReader<ChildStderr>,
}

impl Process {
    pub(crate) fn spawn(command: &mut Command) -> Self {
        let mut child = command.spawn().unwrap();
        let (stdout, stderr) = (child.stdout.take().unwrap(), child.stderr.take().unwrap());
        Self { child, stdout: BufReader::new(stdout), stderr: BufReader::new(stderr) }
    }

    /// Starts a server, which must have been given `--port=0`, and gives its URL once it listens.
    pub(crate) async fn server(command: &mut Command) -> (Self, String) {
        const LISTENING: &str = " is listening at ";
        let mut server = Self::spawn(command);
        let announcement = server.stderr_until(LISTENING).await;
        let url = format!("http://{}", announcement.rsplit(LISTENING).next().unwrap().trim());
        (server, url)
    }

    pub(crate) async fn write(&mut self, input: &str) {
        self.child.stdin.as_mut().unwrap().write_all(input.as_bytes()).await.unwrap();
    }

    /// Reads standard output through the next line that holds these words.
    pub(crate) async fn stdout_until(&mut self, words: &str) -> String {
        read_until(&mut self.stdout, words).await
    }

    /// Reads standard error through the next line that holds these words.
    pub(crate) async fn stderr_until(&mut self, words: &str) -> String {
        read_until(&mut self.stderr, words).await
    }

    /// Sends a signal, such as `TERM`.
    pub(crate) async fn signal(&self, name: &str) {
        let kill = format!("kill -{name} {}", self.child.id().unwrap());
        assert!(Command::new("sh").args(["-c", &kill]).status().await.unwrap().success());
    }

    /// Closes its input, and waits for its end. Gives the output that has not been read yet.
    pub(crate) async fn finish(mut self) -> Ran {
        let (mut stdout, mut stderr) = (String::new(), String::new());
        let (out, err) = (self.stdout.read_to_string(&mut stdout), self.stderr.read_to_string(&mut stderr));
        let ended = soon("the command ends", async { tokio::try_join!(self.child.wait(), out, err) }).await;
        Ran { status: ended.unwrap().0.code(), stdout, stderr }
    }
}

async fn read_until(reader: &mut BufReader<impl AsyncRead + Unpin>, words: &str) -> String {
    let mut text = String::new();
    while !text.contains(words) {
        let read = soon(&format!("it prints {words:?}"), reader.read_line(&mut text)).await.unwrap();
        assert_ne!(read, 0, "it ended without printing {words:?}: {text}");
    }
    text
}
