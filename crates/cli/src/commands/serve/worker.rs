//! `triwire serve --python` and `--node`.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use clap::builder::BoolishValueParser;
use clap::{ArgGroup, Args};
use triwire::{Error, ErrorKind, read_file};
use triwire_agents::{Program, Worker};

use super::with_env;
use crate::failure::Failure;

#[derive(Args)]
#[command(group = ArgGroup::new("worker").args(["python", "node"]))]
pub(super) struct WorkerOptions {
    /// Serve this Python agent: an executor of a2a-sdk, an ADK or Strands agent, or an async function
    #[arg(long, env = "TRIWIRE_PYTHON", value_name = "MODULE:NAME")]
    python: Option<String>,

    /// Serve this file's default export: an executor of @a2a-js/sdk, or an async function
    #[arg(long, env = "TRIWIRE_NODE", value_name = "FILE")]
    node: Option<PathBuf>,

    /// Describe the agent by the card in this file, in place of the one in its code
    #[arg(long, env = "TRIWIRE_CARD", requires = "worker", value_name = "FILE")]
    card: Option<PathBuf>,

    /// How many processes run the agent; each context stays with one (default 1)
    #[arg(long, env = "TRIWIRE_WORKERS", requires = "worker", value_name = "N")]
    workers: Option<NonZeroUsize>,

    /// How long one may take to start, or block its event loop, before it is replaced (default 2m)
    #[arg(long, env = "TRIWIRE_WORKER_TIMEOUT", requires = "worker", value_name = "TIME", value_parser = parse_timeout)]
    worker_timeout: Option<Duration>,

    /// Replace them when a source file under the working directory changes
    #[arg(long, env = "TRIWIRE_RELOAD", requires = "worker", value_parser = BoolishValueParser::new())]
    reload: bool,

    /// What runs the agent (default: the Python beside this command, or python3; node)
    #[arg(long, env = "TRIWIRE_INTERPRETER", requires = "worker", value_name = "COMMAND")]
    interpreter: Option<Program>,
}

impl WorkerOptions {
    pub(super) fn worker(&self, env: &[String]) -> Result<Option<Worker>, Failure> {
        let mut worker = match (&self.python, &self.node) {
            (Some(agent), _) => Worker::python(self.interpreter(python(), env)?, agent),
            (_, Some(file)) => Worker::node(self.interpreter("node".into(), env)?, file),
            _ => return Ok(None),
        };
        if let Some(path) = &self.card {
            let about = |cause| Error::caused_by(ErrorKind::Setup, path.display(), &cause);
            worker = worker.card(serde_json::from_slice(&read_file(path)?).map_err(about)?);
        }
        if let Some(processes) = self.workers {
            worker = worker.processes(processes.get());
        }
        if let Some(limit) = self.worker_timeout {
            worker = worker.timeout(limit);
        }
        Ok(Some(if self.reload { worker.reload(".") } else { worker }))
    }

    /// It gets the variables that the agent would have on a server of its own, and none of ours, which hold secrets.
    fn interpreter(&self, default: PathBuf, env: &[String]) -> Result<Program, Failure> {
        let program = self.interpreter.clone().map_or_else(|| Program::new(default), Ok)?;
        let names = std::env::vars_os().filter_map(|(name, _)| name.into_string().ok());
        let theirs = names.filter(|name| !name.starts_with("TRIWIRE_"));
        with_env(theirs.fold(program, |program, name| program.inherit(&name)), env)
    }
}

/// The Python of the virtual environment that the wheel was installed in, whether or not that is activated.
fn python() -> PathBuf {
    let name = format!("python{}", std::env::consts::EXE_SUFFIX);
    let beside = std::env::current_exe().map(|command| command.with_file_name(&name));
    beside
        .ok()
        .filter(|python| python.exists())
        .unwrap_or_else(|| if cfg!(windows) { name } else { "python3".into() }.into())
}

fn parse_timeout(text: &str) -> Result<Duration, String> {
    let time = humantime::parse_duration(text).map_err(|error| error.to_string())?;
    // A worker gives a sign of life only once a second.
    if time < Duration::from_secs(2) { Err("must be at least 2s".into()) } else { Ok(time) }
}
