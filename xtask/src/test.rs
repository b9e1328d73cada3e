//! The test command: peers first, then cargo.

use std::process::Command;

use anyhow::Result;

use crate::{peers, shell};

pub(crate) fn run(filter: Option<&str>) -> Result<()> {
    peers::install_all()?;
    shell::run(Command::new(env!("CARGO")).args(["test", "--workspace", "--all-features", "--locked"]).args(filter))
}

/// Built as the tests are, so that nothing is compiled twice.
pub(crate) fn crash(options: &[String]) -> Result<()> {
    let build = ["build", "--workspace", "--all-features", "--locked", "--bin", "crash"];
    shell::run(Command::new(env!("CARGO")).args(build))?;
    let target = std::env::var_os("CARGO_TARGET_DIR").unwrap_or_else(|| "target".into());
    shell::run(Command::new(std::path::Path::new(&target).join("debug/crash")).args(options))
}
