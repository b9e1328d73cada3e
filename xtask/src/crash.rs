//! The crash command.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;

use crate::{baseline, shell};

const RELEASED: &str = "target/released";

pub(crate) fn run(upgrade: bool, options: &[String]) -> Result<()> {
    let target = std::env::var_os("CARGO_TARGET_DIR").unwrap_or_else(|| "target".into());
    let mut crash = Command::new(build(Path::new("."), Path::new(&target))?);
    if upgrade {
        // A folder for each release, since cargo could take what it built from one for up to date with the next.
        let work = Path::new(RELEASED).join(baseline::commit()?);
        crash.arg("--from").arg(build(&baseline::check_out(&work)?, &work.join("target"))?);
    }
    shell::run(crash.args(options))
}

/// Built as the tests are, so that nothing is compiled twice. Gives the program's path.
fn build(checkout: &Path, target: &Path) -> Result<PathBuf> {
    let mut build = Command::new(env!("CARGO"));
    build.args(["build", "--workspace", "--all-features", "--locked", "--bin", "crash"]);
    shell::run(build.arg("--manifest-path").arg(checkout.join("Cargo.toml")).arg("--target-dir").arg(target))?;
    Ok(target.join("debug/crash"))
}
