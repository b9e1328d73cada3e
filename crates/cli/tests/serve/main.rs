//! `triwire serve` and `triwire mcp`, run as a user would run them.

#![cfg(unix)]

mod exec;
mod mcp;
mod openai;

use std::process::Stdio;

use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{Child, Command};
use triwire::Client;
use triwire_tests::soon;

const TRIWIRE: &str = env!("CARGO_BIN_EXE_triwire");
const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");

/// `triwire serve`, in a directory of its own.
struct Serving {
    url: String,
    agent: Client,
    process: Child,
    directory: TempDir,
}

impl Serving {
    async fn start(arguments: &[&str]) -> Self {
        Self::start_in(TempDir::new().unwrap(), arguments).await
    }

    async fn start_in(directory: TempDir, arguments: &[&str]) -> Self {
        let mut process = serve(&directory, arguments).stderr(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(process.stderr.take().unwrap()).lines();
        let url = loop {
            let line = soon("it listens", lines.next_line()).await.unwrap().expect("it should not exit");
            match line.split_once(" is listening at ") {
                Some((_, address)) => break format!("http://{address}"),
                None => eprintln!("{line}"),
            }
        };
        tokio::spawn(async move { while let Ok(Some(_)) = lines.next_line().await {} });
        Self { agent: triwire::connect(&url).await.unwrap(), url, process, directory }
    }
}

fn serve(directory: &TempDir, arguments: &[&str]) -> Command {
    let mut command = Command::new(TRIWIRE);
    command.args(["serve", "--port=0"]).args(arguments).current_dir(directory).kill_on_drop(true);
    command.env("OPENAI_API_KEY", "sk-secret").env("SHARED", "shared");
    command
}

#[tokio::test]
async fn a_mistake_in_the_options_is_named_before_anything_is_served() {
    let model = ["--openai=http://127.0.0.1:1/v1", "--model=m"];
    for (arguments, problem) in [
        (vec![], "--exec"),
        (vec!["--exec=no-such-program"], "there is no executable file"),
        (vec!["--exec=cat", model[0], model[1]], "cannot be used with"),
        (vec!["--exec=cat", "--env=UNSET_NAME"], "UNSET_NAME, which is not set"),
        (vec!["--exec=cat", "--exec-concurrency=0"], "--exec-concurrency"),
        (vec!["--exec=cat", "--system=Hello"], "--openai"),
        (vec![model[0]], "--model"),
        (vec!["--openai=localhost", model[1]], "not an http or https URL"),
        (vec![model[0], model[1], "--api-key-env=UNSET_NAME"], "UNSET_NAME, which is not set"),
        (vec![model[0], model[1], "--mcp=true"], "the MCP server true"),
    ] {
        let directory = TempDir::new().unwrap();
        let output = soon("it exits", serve(&directory, &arguments).output()).await.unwrap();
        let said = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.code() == Some(2) && said.contains(problem), "{arguments:?}: {said}");
        assert_eq!(directory.path().read_dir().unwrap().count(), 0, "{arguments:?}");
    }
}
