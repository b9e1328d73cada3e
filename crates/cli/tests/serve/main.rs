//! `triwire serve` and `triwire mcp`, run as a user would run them.

#![cfg(unix)]

mod acting;
mod door;
mod exec;
mod mcp;
mod openai;
mod proxy;
#[path = "../support/mod.rs"]
mod support;
mod workers;

use support::Process;
use tempfile::TempDir;
use tokio::process::Command;
use triwire::Client;

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");

/// `triwire serve`, in a directory of its own.
struct Serving {
    url: String,
    agent: Client,
    process: Process,
    directory: TempDir,
}

impl Serving {
    async fn start(arguments: &[&str]) -> Self {
        Self::start_in(TempDir::new().unwrap(), arguments).await
    }

    async fn start_in(directory: TempDir, arguments: &[&str]) -> Self {
        let (process, url) = Process::server(&mut serve(&directory, arguments)).await;
        Self { agent: triwire::connect(&url).await.unwrap(), url, process, directory }
    }
}

fn serve(directory: &TempDir, arguments: &[&str]) -> Command {
    let mut command = support::triwire(&["serve", "--port=0"]);
    command.args(arguments).current_dir(directory).env("OPENAI_API_KEY", "sk-secret").env("SHARED", "shared");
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
        (vec!["--exec=cat", "--api-key=key"], "--api-key says how to call"),
        (vec![model[0]], "--model"),
        (vec!["--openai=localhost", model[1]], "not an http or https URL"),
        (vec![model[0], model[1], "--api-key-env=UNSET_NAME"], "UNSET_NAME, which is not set"),
        (vec![model[0], model[1], "--model-header=no colon"], "--model-header: expected NAME:VALUE"),
        (vec![model[0], model[1], "--model-header=a b: c"], "--model-header: expected NAME:VALUE"),
        (vec![model[0], model[1], "--mcp=true"], "the MCP server true"),
        (vec![model[0], model[1], "--mcp=ws://127.0.0.1:1"], "not an http or https URL"),
        (vec![model[0], model[1], "--mcp=HTTP://127.0.0.1:1", "--mcp-token-env=UNSET_NAME"], "UNSET_NAME, which"),
    ] {
        let directory = TempDir::new().unwrap();
        let ran = Process::spawn(&mut serve(&directory, &arguments)).finish().await.exited(2);
        assert!(ran.stderr.contains(problem), "{arguments:?}: {ran:?}");
        assert_eq!(directory.path().read_dir().unwrap().count(), 0, "{arguments:?}");
    }
}

#[tokio::test]
async fn tasks_go_to_triwire_db_unless_a_flag_or_a_file_names_a_store() {
    for (option, is_made) in [("--name=Cat", true), ("--store=memory", false), ("--config=options.toml", false)] {
        let directory = TempDir::new().unwrap();
        std::fs::write(directory.path().join("options.toml"), "store = 'memory'").unwrap();
        let serving = Serving::start_in(directory, &["--exec=cat", option]).await;
        assert_eq!(serving.directory.path().join("triwire.db").exists(), is_made, "{option}");
    }
}
