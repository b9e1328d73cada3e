//! The command in a real pseudo-terminal.

use pty_process::{Pty, Size};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use triwire::{ListTasksRequest, TaskState};
use triwire_tests::soon;

use crate::demo;

const UP: &str = "\x1b[A";
const LEFT: &str = "\x1b[D";
/// The line editor switches bracketed paste on when it begins to read.
const READY: &str = "\x1b[?2004h";

struct Terminal {
    pty: Pty,
    child: tokio::process::Child,
    unread: Vec<u8>,
}

impl Terminal {
    fn run(arguments: &[&str]) -> Self {
        let (pty, other_end) = pty_process::open().unwrap();
        pty.resize(Size::new(24, 120)).unwrap();
        let command = pty_process::Command::new(env!("CARGO_BIN_EXE_triwire")).args(arguments);
        let child = command.env_clear().env("TERM", "xterm").kill_on_drop(true).spawn(other_end).unwrap();
        Self { pty, child, unread: Vec::new() }
    }

    /// Reads through these words.
    async fn shows(&mut self, words: &str) -> String {
        loop {
            if let Some(at) = self.unread.windows(words.len()).position(|window| window == words.as_bytes()) {
                return String::from_utf8(self.unread.drain(..at + words.len()).collect()).unwrap();
            }
            let waiting = format!("it shows {words:?} after {:?}", String::from_utf8_lossy(&self.unread));
            assert_ne!(soon(&waiting, self.pty.read_buf(&mut self.unread)).await.expect(&waiting), 0);
        }
    }

    async fn press(&mut self, keys: &str) {
        self.pty.write_all(keys.as_bytes()).await.unwrap();
    }

    /// Types at the prompt, and gives what is shown until the next.
    async fn enter(&mut self, keys: &str) -> String {
        self.press(&format!("{keys}\r")).await;
        self.shows("\n").await;
        self.shows(READY).await
    }
}

#[tokio::test]
async fn a_person_has_a_talk_of_two_turns_on_each_transport() {
    for transport in ["JSONRPC", "REST", "GRPC"] {
        let agent = demo().await;
        let mut chat = Terminal::run(&["chat", "--transport", transport, &agent.url()]);
        let card = chat.shows(READY).await;
        assert!(card.contains("Triwire demo") && card.contains("Try: stream 5 200"), "{card}");
        assert!(chat.enter("ask").await.contains("What should I echo?"));
        chat.shows("answer> ").await;
        assert!(chat.enter("blue").await.contains("blue"));
        chat.press("\x04").await;
        assert!(soon("it ends", chat.child.wait()).await.unwrap().success());
        assert_eq!(agent.task_count().await, 1);
    }
}

#[tokio::test]
async fn lines_are_edited_and_recalled_and_a_file_goes_along() {
    let (agent, folder) = (demo().await, tempfile::tempdir().unwrap());
    let path = folder.path().join("my notes.txt");
    std::fs::write(&path, "abc").unwrap();
    let mut chat = Terminal::run(&["chat", &agent.url()]);
    chat.shows(READY).await;
    assert!(chat.enter(&format!("helo{LEFT}l")).await.contains("hello"));
    assert!(chat.enter(&format!("{UP} again")).await.contains("hello again"));
    assert!(chat.enter("/file nowhere.txt").await.contains("cannot read nowhere.txt"));
    chat.enter(&format!("/file {}", path.display())).await;
    assert!(chat.enter("look").await.contains("File: my notes.txt, text/plain, 3 bytes"));
}

#[tokio::test]
async fn ctrl_c_cancels_the_task_and_keeps_the_context() {
    let agent = demo().await;
    let mut chat = Terminal::run(&["chat", &agent.url()]);
    chat.shows(READY).await;
    for _ in 0..2 {
        chat.press("stream 100000 50\r").await;
        chat.shows("0000000000000001").await;
        chat.press("\x03").await;
        assert!(chat.shows(READY).await.contains("[CANCELED]"));
    }
    chat.press("half a line\x03").await;
    chat.shows(READY).await;
    assert!(chat.enter("still here").await.contains("still here"));
    let tasks = agent.list_tasks(ListTasksRequest::new()).await.unwrap().tasks;
    assert_eq!(tasks.iter().filter(|task| task.state() == TaskState::Canceled).count(), 2);
    assert!(tasks.len() == 3 && tasks.iter().all(|task| task.context_id == tasks[0].context_id));
}

#[tokio::test]
async fn long_work_shows_progress_and_ctrl_c_says_how_to_get_back() {
    let agent = demo().await;
    let mut send = Terminal::run(&["send", "sleep 600000", "-a", &agent.url()]);
    send.shows("WORKING").await;
    send.press("\x03").await;
    let id = agent.list_tasks(ListTasksRequest::new()).await.unwrap().tasks.remove(0).id;
    send.shows(&format!("triwire task get -a {} --wait {id}", agent.url())).await;
    assert_eq!(soon("it ends", send.child.wait()).await.unwrap().code(), Some(130));
}
