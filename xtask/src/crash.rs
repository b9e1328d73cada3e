//! The crash command.

use std::path::Path;
use std::process::Command;

use anyhow::Result;

use crate::shell;

/// Built as the tests are, so that nothing is compiled twice.
pub(crate) fn run(options: &[String]) -> Result<()> {
    let build = ["build", "--workspace", "--all-features", "--locked", "--bin", "crash"];
    shell::run(Command::new(env!("CARGO")).args(build))?;
    let target = std::env::var_os("CARGO_TARGET_DIR").unwrap_or_else(|| "target".into());
    shell::run(Command::new(Path::new(&target).join("debug/crash")).args(options))
}
