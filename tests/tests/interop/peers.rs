//! The other SDKs, and how to start their programs. `tests/peers/README.md` says what those do.

use std::process::Stdio;

use anyhow::{Context, Result};
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{Child, Command};
use triwire_tests::PATIENCE;

use crate::report::Side;

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/..");

pub(crate) struct Sdk {
    pub(crate) name: &'static str,
    /// What `cargo xtask interop` installs it as.
    pub(crate) group: &'static str,
    /// Whether it speaks 0.3.
    pub(crate) is_old: bool,
    pub(crate) label: fn(Side) -> String,
    /// Starts its `agent` or its `relay`.
    pub(crate) command: fn(&str) -> Command,
}

pub(crate) const SDKS: [Sdk; 6] = [
    Sdk {
        name: "js",
        group: "js",
        is_old: false,
        label: |_| pinned("js/package.json", "@a2a-js/sdk", "\"@a2a-js/sdk\":"),
        command: |program| node(&format!("{program}.mjs")),
    },
    Sdk {
        name: "js-0.3",
        group: "js",
        is_old: true,
        label: |_| pinned("js/package.json", "@a2a-js/sdk", "npm:@a2a-js/sdk@"),
        command: |program| node(&format!("{program}-0.3.mjs")),
    },
    Sdk {
        name: "python",
        group: "python",
        is_old: false,
        label: |_| pinned("python/requirements.txt", "a2a-sdk", "]=="),
        command: |program| python("python", program),
    },
    Sdk {
        name: "python-0.3",
        group: "python",
        is_old: true,
        label: |_| pinned("python-0.3/requirements.txt", "a2a-sdk", "]=="),
        command: |program| python("python-0.3", program),
    },
    Sdk {
        name: "lf",
        group: "rust",
        is_old: false,
        label: |side| pinned_crate(&format!("a2a-{side}-lf")),
        command: |program| Command::new(format!("{ROOT}/target/peers/rust/debug/lf-{program}")),
    },
    Sdk {
        name: "protocol",
        group: "rust",
        is_old: false,
        label: |side| pinned_crate(&format!("a2a-protocol-{side}")),
        command: |program| Command::new(format!("{ROOT}/target/peers/rust/debug/protocol-{program}")),
    },
];

/// A package with its version, which is the first after `marker` in a list of packages.
pub(crate) fn pinned(list: &str, package: &str, marker: &str) -> String {
    let text = std::fs::read_to_string(format!("{ROOT}/tests/peers/{list}")).unwrap();
    let (_, after) = text.split_once(marker).expect("the package is listed");
    let version = after.split(|c: char| !c.is_ascii_digit() && c != '.').find(|piece| !piece.is_empty());
    format!("`{package}` {}", version.unwrap_or_default())
}

fn pinned_crate(name: &str) -> String {
    pinned("rust/Cargo.toml", name, name)
}

fn node(script: &str) -> Command {
    let mut command = Command::new("node");
    command.arg(format!("{ROOT}/target/peers/js/{script}"));
    command
}

pub(crate) fn python(peer: &str, program: &str) -> Command {
    let mut command = Command::new(format!("{ROOT}/target/peers/{peer}/bin/python"));
    command.arg(format!("{ROOT}/tests/peers/{peer}/{program}.py"));
    command.env("PYTHONPATH", format!("{ROOT}/tests/peers/python"));
    command
}

/// A peer's running program, which ends when this is dropped.
pub(crate) struct Program {
    pub(crate) url: String,
    _process: Child,
}

impl Program {
    /// Peers log each error that the checks provoke, so their logs go to a file.
    pub(crate) async fn start(command: &mut Command) -> Result<Self> {
        let log_path = format!("{ROOT}/target/peers/interop.log");
        let log = std::fs::File::options().create(true).append(true).open(&log_path);
        let failed = format!("cannot start {command:?}: has `cargo xtask interop` installed it? See {log_path}");
        command.stdout(Stdio::piped()).stderr(log.context(failed.clone())?).kill_on_drop(true);
        let mut process = command.spawn().context(failed.clone())?;
        let mut lines = BufReader::new(process.stdout.take().context("no output")?).lines();
        let url = tokio::time::timeout(PATIENCE * 3, lines.next_line()).await??.context(failed)?;
        tokio::spawn(async move { while let Ok(Some(_)) = lines.next_line().await {} });
        Ok(Self { url, _process: process })
    }
}
