//! `triwire serve --exec`.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use clap::Args;
use clap::builder::BoolishValueParser;
use triwire::ServerOptions;
use triwire_agents::{Exec, Program};

use super::with_env;
use crate::failure::Failure;

#[derive(Args)]
pub(super) struct ExecOptions {
    /// Run this for each turn, with the message on its standard input; it is split into words, and no shell sees it
    #[arg(long, env = "TRIWIRE_EXEC", hide_env_values = true, value_name = "COMMAND")]
    exec: Option<Program>,

    /// Give it the whole turn as JSON, and read progress, files, data and questions from its JSON lines
    #[arg(long, env = "TRIWIRE_JSON_LINES", requires = "exec", value_parser = BoolishValueParser::new())]
    json_lines: bool,

    /// Give it the typed skills that this JSON file declares, with their schemas and scopes
    #[arg(long, env = "TRIWIRE_SKILLS", requires = "json_lines", value_name = "FILE")]
    pub(super) skills: Option<PathBuf>,

    /// How long one process may run (default 10m)
    #[arg(long, env = "TRIWIRE_EXEC_TIMEOUT", requires = "exec", value_name = "TIME")]
    #[arg(value_parser = humantime::parse_duration)]
    exec_timeout: Option<Duration>,

    /// How many run at once; further turns wait (default 16)
    #[arg(long, env = "TRIWIRE_EXEC_CONCURRENCY", requires = "exec", value_name = "N")]
    exec_concurrency: Option<NonZeroUsize>,

    /// How much one may print (default 16MiB)
    #[arg(long, env = "TRIWIRE_EXEC_MAX_OUTPUT", requires = "exec", value_name = "SIZE", value_parser = ServerOptions::parse_size)]
    exec_max_output: Option<usize>,
}

impl ExecOptions {
    pub(super) fn agent(&self, env: &[String]) -> Result<Option<Exec>, Failure> {
        let Some(program) = &self.exec else { return Ok(None) };
        let mut exec = Exec::new(with_env(program.clone(), env)?);
        if let Some(limit) = self.exec_timeout {
            exec = exec.timeout(limit);
        }
        if let Some(processes) = self.exec_concurrency {
            exec = exec.concurrency(processes.get());
        }
        if let Some(bytes) = self.exec_max_output {
            exec = exec.max_output(bytes);
        }
        Ok(Some(if self.json_lines { exec.json_lines() } else { exec }))
    }
}
