//! The test command: peers first, then cargo.

use std::process::Command;

use anyhow::Result;

use crate::{peers, shell};

pub(crate) fn run(filter: Option<&str>) -> Result<()> {
    peers::install_all()?;
    shell::run(Command::new(env!("CARGO")).args(["test", "--workspace", "--all-features", "--locked"]).args(filter))
}
