//! The other SDKs, and how to start their programs. `tests/peers/README.md` says what those do.

use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result};
use serde_json::Value;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines};
use tokio::process::{Child, ChildStdout, Command};
use tokio::time::{sleep, timeout};
use triwire::{Binding, Client};
use triwire_jsonrpc::JsonRpcClient;
use triwire_tests::PATIENCE;

use crate::report::Side;

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/..");
const LOG: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../target/peers/interop.log");
const START_TIME: Duration = PATIENCE.saturating_mul(3);

pub(crate) struct Sdk {
    pub(crate) name: &'static str,
    /// What `cargo xtask interop` installs it as.
    pub(crate) group: &'static str,
    /// Whether it speaks 0.3.
    pub(crate) is_old: bool,
    /// Whether its client is checked too.
    pub(crate) has_relay: bool,
    pub(crate) label: fn(Side) -> String,
    /// Starts its `agent` or its `relay`.
    pub(crate) command: fn(&str) -> Command,
}

pub(crate) const SDKS: [Sdk; 7] = [
    Sdk {
        name: "js",
        group: "js",
        is_old: false,
        has_relay: true,
        label: |_| pinned("js/package.json", "@a2a-js/sdk", "\"@a2a-js/sdk\":"),
        command: |program| node("js", program),
    },
    Sdk {
        name: "js-0.3",
        group: "js",
        is_old: true,
        has_relay: true,
        label: |_| pinned("js/package.json", "@a2a-js/sdk", "npm:@a2a-js/sdk@"),
        command: |program| node("js", &format!("{program}-0.3")),
    },
    Sdk {
        name: "python",
        group: "python",
        is_old: false,
        has_relay: true,
        label: |_| pinned("python/requirements.txt", "a2a-sdk", "]=="),
        command: |program| python("python", program),
    },
    Sdk {
        name: "python-compat",
        group: "python",
        is_old: true,
        has_relay: false,
        label: |_| pinned("python/requirements.txt", "a2a-sdk", "]==") + ", serving 0.3",
        command: |program| {
            let mut command = python("python", program);
            command.env("PROTOCOL_VERSION", "0.3");
            command
        },
    },
    Sdk {
        name: "python-0.3",
        group: "python",
        is_old: true,
        has_relay: true,
        label: |_| pinned("python-0.3/requirements.txt", "a2a-sdk", "]=="),
        command: |program| python("python-0.3", program),
    },
    Sdk {
        name: "lf",
        group: "rust",
        is_old: false,
        has_relay: true,
        label: |side| pinned_crate(&format!("a2a-{side}-lf")),
        command: |program| Command::new(format!("{ROOT}/target/peers/rust/debug/lf-{program}")),
    },
    Sdk {
        name: "protocol",
        group: "rust",
        is_old: false,
        has_relay: true,
        label: |side| pinned_crate(&format!("a2a-protocol-{side}")),
        command: |program| Command::new(format!("{ROOT}/target/peers/rust/debug/protocol-{program}")),
    },
];

/// A package with its version, which is the first after `marker` in a list of packages.
pub(crate) fn pinned(list: &str, package: &str, marker: &str) -> String {
    let text = std::fs::read_to_string(format!("{ROOT}/tests/peers/{list}")).unwrap();
    let (_, after) = text.split_once(marker).expect("the package is listed");
    let version = after.split(|c: char| !c.is_ascii_alphanumeric() && c != '.').find(|piece| piece.contains('.'));
    format!("`{package}` {}", version.unwrap_or_default())
}

fn pinned_crate(name: &str) -> String {
    pinned("rust/Cargo.toml", name, name)
}

/// A program with none of the user's environment, whose keys and settings could send it off this machine.
fn isolated(program: &str) -> Command {
    let names = ["PATH", "HOME", "TMPDIR", "LD_LIBRARY_PATH", "CHROMIUM"];
    let kept = names.into_iter().filter_map(|name| Some((name, std::env::var_os(name)?)));
    let mut command = Command::new(program);
    command.env_clear().envs(kept);
    command
}

pub(crate) fn node(peer: &str, program: &str) -> Command {
    let mut command = isolated("node");
    command.arg(format!("{ROOT}/target/peers/{peer}/{program}.mjs"));
    command
}

pub(crate) fn python(peer: &str, program: &str) -> Command {
    let mut command = isolated(&format!("{ROOT}/target/peers/{peer}/bin/python"));
    command.arg(format!("{ROOT}/tests/peers/{peer}/{program}.py"));
    command.env("PYTHONPATH", format!("{ROOT}/tests/peers/python"));
    command
}

/// The scripted model, which needs no packages.
pub(crate) fn model() -> Command {
    let mut command = isolated("python3");
    command.arg(format!("{ROOT}/tests/peers/python/model.py"));
    command
}

/// Our own command, which `cargo xtask interop` builds and names.
pub(crate) fn triwire_path() -> String {
    std::env::var("INTEROP_TRIWIRE").unwrap_or_else(|_| format!("{ROOT}/target/debug/triwire"))
}

pub(crate) fn triwire(arguments: &[&str]) -> Command {
    let mut command = isolated(&triwire_path());
    command.args(arguments);
    command
}

/// Waits for a server that tells its address before it listens.
pub(crate) async fn until_it_answers(url: &str) -> Result<()> {
    let asking = async {
        while reqwest::get(url).await.is_err() {
            sleep(Duration::from_millis(100)).await;
        }
    };
    timeout(START_TIME, asking).await.with_context(|| format!("nothing answers at {url}. See {LOG}"))
}

/// A running program, which ends when this is dropped.
pub(crate) struct Program {
    process: Child,
    output: Lines<BufReader<ChildStdout>>,
    /// What to say if it gives no output.
    advice: String,
}

impl Program {
    /// Peers log each error that the checks provoke, so their logs go to a file.
    pub(crate) fn spawn(command: &mut Command) -> Result<Self> {
        let advice = format!("no word from {command:?}: has `cargo xtask interop` installed it? See {LOG}");
        let log = std::fs::File::options().create(true).append(true).open(LOG).context(advice.clone())?;
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(log).kill_on_drop(true);
        let mut process = command.spawn().context(advice.clone())?;
        let output = BufReader::new(process.stdout.take().context("no output")?).lines();
        Ok(Self { process, output, advice })
    }

    pub(crate) async fn read_line(&mut self) -> Result<String> {
        let line = timeout(START_TIME, self.output.next_line()).await.context(self.advice.clone())?;
        line?.context(self.advice.clone())
    }

    /// Writes a line of JSON, and reads one.
    pub(crate) async fn ask(&mut self, request: &Value) -> Result<Value> {
        let input = self.process.stdin.as_mut().context("no input")?;
        input.write_all(format!("{request}\n").as_bytes()).await?;
        Ok(serde_json::from_str(&self.read_line().await?)?)
    }
}

/// A peer's server, which prints its URL as its first line, and ends when this is dropped.
pub(crate) struct Listening {
    pub(crate) url: String,
    _process: Child,
}

impl Listening {
    pub(crate) async fn start(command: &mut Command) -> Result<Self> {
        let mut program = Program::spawn(command)?;
        let url = program.read_line().await?;
        let Program { process, mut output, .. } = program;
        tokio::spawn(async move { while let Ok(Some(_)) = output.next_line().await {} });
        Ok(Self { url, _process: process })
    }

    /// A client whose calls this relay makes with its SDK.
    pub(crate) fn client(&self, agent: &str, binding: Binding, is_old: bool) -> Result<Client> {
        let url = reqwest::Url::parse_with_params(&self.url, [("agent", agent), ("binding", binding.name())])?;
        let client = JsonRpcClient::new(url.as_str())?;
        Ok(Client::new(if is_old { client.with_dialect(&triwire_v03::JSONRPC) } else { client }))
    }
}
