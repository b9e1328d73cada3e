use std::process::Stdio;

use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{Child, Command};
use triwire_tests::soon;

/// Runs a program to its end, checks that it prints each of these in this order, and gives all that it printed.
pub(crate) async fn assert_prints(program: &str, expected: &[&str]) -> String {
    let output = soon("it ends", Command::new(program).kill_on_drop(true).output()).await.unwrap();
    assert!(output.status.success(), "{output:?}");
    let printed = String::from_utf8(output.stdout).unwrap();
    expected.iter().fold(printed.as_str(), |rest, piece| {
        rest.split_once(piece).unwrap_or_else(|| panic!("{piece:?} is missing or out of order in:\n{printed}")).1
    });
    printed
}

/// An example that serves until it is dropped.
pub(crate) struct Serving {
    pub(crate) url: String,
    process: Child,
}

impl Serving {
    pub(crate) async fn start(command: &mut Command) -> Self {
        let mut process = command.args(["--port", "0"]).stderr(Stdio::piped()).kill_on_drop(true).spawn().unwrap();
        let mut lines = BufReader::new(process.stderr.take().unwrap()).lines();
        let first = lines.next_line().await.unwrap().unwrap();
        let (_, address) = first.split_once("listening at ").unwrap_or_else(|| panic!("it said {first:?}"));
        tokio::spawn(async move { while let Ok(Some(_)) = lines.next_line().await {} });
        Self { url: format!("http://{address}"), process }
    }

    /// Sends SIGTERM, and waits for a clean exit.
    pub(crate) async fn stop(mut self) {
        let kill = format!("kill -TERM {}", self.process.id().unwrap());
        assert!(Command::new("sh").args(["-c", &kill]).status().await.unwrap().success());
        assert!(soon("it exits", self.process.wait()).await.unwrap().success());
    }
}
