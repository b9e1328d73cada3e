//! Starting a server: a fresh process for each figure, on the first core. The load runs on the second.

use std::ffi::OsStr;
use std::process::Stdio;
use std::time::{Duration, Instant};

use clap::ValueEnum;
use tempfile::TempDir;
use tokio::net::TcpStream;
use tokio::process::{Child, Command};

use crate::Result;

/// Below the ports that the system picks for connections.
const PORT: u16 = 19_000;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Peer {
    Floor,
    Official,
    Community,
    Js,
    Python,
    /// The executor of `js`, on our server
    JsWorker,
    /// The executor of `python`, on our server
    PythonWorker,
    /// Our own command as the `release` profile builds it, where the last column has `dist`
    Release,
    #[value(skip)]
    Triwire,
}

impl Peer {
    pub fn name(self) -> &'static str {
        match self {
            Self::Floor => "Bare axum",
            Self::Official => "Official Rust",
            Self::Community => "Community Rust",
            Self::Js => "JS",
            Self::Python => "Python",
            Self::JsWorker => "JS on Triwire",
            Self::PythonWorker => "Python on Triwire",
            Self::Release => "Triwire, release profile",
            Self::Triwire => "Triwire",
        }
    }

    pub fn is_rival(self) -> bool {
        self != Self::Floor && !self.is_ours()
    }

    pub fn is_ours(self) -> bool {
        matches!(self, Self::JsWorker | Self::PythonWorker | Self::Release | Self::Triwire)
    }

    fn command(self, wrapper: &[&str]) -> Result<Command> {
        let (root, mut command) = (std::env::current_dir()?, Command::new("taskset"));
        command.args(["-c", "0"]).args(wrapper);
        match self {
            Self::Floor => command.arg(std::env::current_exe()?).arg("floor"),
            Self::Official => command.arg(root.join("target/peers/rust/release/lf-agent")),
            Self::Community => command.arg(root.join("target/peers/rust/release/protocol-agent")),
            Self::Js => command.arg("node").arg(root.join("target/peers/js/agent.mjs")).env("NODE_ENV", "production"),
            Self::Python => command
                .args([root.join("target/peers/python/bin/python"), root.join("tests/peers/python/agent.py")])
                .env("OTEL_INSTRUMENTATION_A2A_SDK_ENABLED", "false"),
            Self::JsWorker => command
                .arg(root.join("target/dist/triwire"))
                .args(["serve", "--node=../executor.mjs"])
                .envs([("TRIWIRE_STORE", "memory"), ("NODE_ENV", "production")]),
            Self::PythonWorker => command
                .arg(root.join("target/dist/triwire"))
                .args(["serve", "--python=agent:Agent", "--interpreter=../../python/bin/python"])
                .env(
                    "PYTHONPATH",
                    std::env::join_paths(["packages/python", "tests/peers/python"].map(|at| root.join(at)))?,
                )
                .envs([("TRIWIRE_STORE", "memory"), ("OTEL_INSTRUMENTATION_A2A_SDK_ENABLED", "false")]),
            Self::Release => command.arg(root.join("target/release/triwire")).arg("demo-server"),
            Self::Triwire => command.arg(root.join("target/dist/triwire")).arg("demo-server"),
        };
        Ok(command)
    }
}

pub struct Server {
    pub url: String,
    pub pid: u32,
    /// From the start of the process to its first accepted connection.
    pub start_up: Duration,
    child: Child,
    _home: TempDir,
}

impl Server {
    pub async fn start(
        peer: Peer,
        wrapper: &[&str],
        flags: impl IntoIterator<Item = impl AsRef<OsStr>>,
        settings: &[(&str, u64)],
    ) -> Result<Self> {
        // There Node finds the packages of a worker.
        let home = tempfile::tempdir_in("target/peers/js")?;
        let (mut command, began) = (peer.command(wrapper)?, Instant::now());
        while TcpStream::connect(("127.0.0.1", PORT)).await.is_ok() {
            crate::load::ensure(began.elapsed() < Duration::from_secs(10), "the port is in use")?;
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
        command.args(["--port", &PORT.to_string()]).args(flags).current_dir(&home).env("BENCH", "1");
        command.envs(settings.iter().map(|(name, value)| (name, value.to_string())));
        let began = Instant::now();
        let mut child =
            command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).kill_on_drop(true).spawn()?;
        let url = format!("http://127.0.0.1:{PORT}");
        while TcpStream::connect(("127.0.0.1", PORT)).await.is_err() {
            crate::load::ensure(child.try_wait()?.is_none() && began.elapsed().as_secs() < 60, "it did not start")?;
            std::thread::sleep(Duration::from_micros(200));
        }
        Ok(Self { url, pid: child.id().ok_or("it has ended")?, start_up: began.elapsed(), child, _home: home })
    }

    pub async fn kill(mut self) -> Result<()> {
        Ok(self.child.kill().await?)
    }
}
